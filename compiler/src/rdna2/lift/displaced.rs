//! Interpolation at weights that were moved across the pixel, as compilers do for an offset or a chosen location.
//!
//! An input is affine in its weights. So where i and j are the same affine combination of the launch's weights, the
//! input is that combination of what the host interpolates, and no vertex need be read.

use shaderlift_ir::{Builder, Op, Type, Value};

const MAX_DEPTH: u32 = 8;

/// The input at a place, or its difference between two.
#[derive(Clone, Copy)]
struct Image {
    value: Value,
    is_difference: bool,
}

/// The input at the weights `[i, j]`. `launched` gives it for a pair of the launch's own.
pub(super) fn interpolate_at(
    b: &Builder,
    weights: [Value; 2],
    launched: &dyn Fn([Value; 2]) -> Option<Value>,
) -> Option<Value> {
    image(b, weights, launched, MAX_DEPTH).filter(|image| !image.is_difference).map(|image| image.value)
}

fn image(
    b: &Builder,
    weights: [Value; 2],
    launched: &dyn Fn([Value; 2]) -> Option<Value>,
    depth: u32,
) -> Option<Image> {
    let weights = weights.map(|weight| if b.def(weight).op == Op::Bitcast { b.def(weight).arg(0) } else { weight });
    if let Some(value) = launched(weights) {
        return Some(Image { value, is_difference: false });
    }
    let [i, j] = weights.map(|weight| b.def(weight));
    if depth == 0 || (i.op, i.immediate) != (j.op, j.immediate) {
        return None;
    }
    let part = |index: usize| image(b, [i.arg(index), j.arg(index)], launched, depth - 1);
    // A difference and the factor that scales it alike in i and j.
    let scaled = || {
        let factor = (0..2).find(|&index| i.arg(index) == j.arg(index))?;
        Some((part(1 - factor).filter(|image| image.is_difference)?.value, i.arg(factor)))
    };
    let (value, is_difference) = match i.op {
        Op::QuadBroadcast | Op::QuadSwap => {
            part(0).map(|x| (b.inst(i.op, Type::F32, i.immediate, &[x.value]), x.is_difference))?
        }
        Op::FMul => scaled().map(|(x, factor)| (b.fmul(x, factor), true))?,
        Op::Fma => scaled().zip(part(2)).map(|((x, factor), y)| (b.fma(x, factor, y.value), y.is_difference))?,
        Op::FAdd => {
            let (x, y) = part(0).zip(part(1)).filter(|(x, y)| x.is_difference || y.is_difference)?;
            (b.fadd(x.value, y.value), x.is_difference && y.is_difference)
        }
        Op::FSub => {
            let (x, y) = part(0).zip(part(1)).filter(|(x, y)| !x.is_difference || y.is_difference)?;
            (b.fsub(x.value, y.value), x.is_difference == y.is_difference)
        }
        Op::Select if i.arg(0) == j.arg(0) => {
            let (x, y) = part(1).zip(part(2)).filter(|(x, y)| x.is_difference == y.is_difference)?;
            (b.select(i.arg(0), x.value, y.value), x.is_difference)
        }
        _ => return None,
    };
    Some(Image { value, is_difference })
}
