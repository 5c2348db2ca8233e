//! Interpolates at barycentric weights that the code has moved across the pixel.
//!
//! To interpolate at an offset, a compiler moves the launch's weights along their screen derivatives:
//!
//! ```text
//! i' = i + dx * (i_right - i_left)        j' = j + dx * (j_right - j_left)
//! ```
//!
//! An input is an affine function of its weights. So where `i'` and `j'` are the same affine combination of the
//! launch's weights, the input is that combination of what the host interpolates:
//!
//! ```text
//! input' = input + dx * (input_right - input_left)
//! ```
//!
//! No vertex need then be read, which fewer hosts can do.

use shaderlift_ir::{Builder, Op, Type, Value};

/// How deep an expression of the weights may be.
const MAX_DEPTH: u32 = 8;

/// What an expression of the weights becomes when the input takes their place.
///
/// A combination is affine only if its coefficients sum to 1. So points and vectors are told apart, as in geometry:
/// only a vector may be scaled, and no two points may be added.
#[derive(Clone, Copy)]
enum Affine {
    /// The input at some place.
    Point(Value),
    /// The difference between the input at two places.
    Vector(Value),
}

impl Affine {
    fn value(self) -> Value {
        let (Self::Point(value) | Self::Vector(value)) = self;
        value
    }

    /// Returns another value of the same sort.
    fn with_value(self, value: Value) -> Self {
        match self {
            Self::Point(_) => Self::Point(value),
            Self::Vector(_) => Self::Vector(value),
        }
    }
}

/// Returns the input at the weights `[i, j]`, if they are an affine combination of the launch's.
///
/// `at_launch_weights` returns the input for a pair of weights that is one of the launch's own.
pub(super) fn interpolate_at(
    b: &Builder,
    weights: [Value; 2],
    at_launch_weights: &dyn Fn([Value; 2]) -> Option<Value>,
) -> Option<Value> {
    match substitute(b, weights, at_launch_weights, MAX_DEPTH)? {
        Affine::Point(input) => Some(input),
        Affine::Vector(_) => None,
    }
}

/// Walks the expressions of both weights in step, and rebuilds them once with the input at their leaves.
fn substitute(
    b: &Builder,
    weights: [Value; 2],
    at_launch_weights: &dyn Fn([Value; 2]) -> Option<Value>,
    depth: u32,
) -> Option<Affine> {
    use Affine::{Point, Vector};
    let weights = weights.map(|weight| if b.def(weight).op == Op::Bitcast { b.def(weight).arg(0) } else { weight });
    if let Some(input) = at_launch_weights(weights) {
        return Some(Point(input));
    }
    let [i, j] = weights.map(|weight| b.def(weight));
    if depth == 0 || i.op != j.op || i.immediate != j.immediate {
        return None;
    }
    let operand = |index: usize| substitute(b, [i.arg(index), j.arg(index)], at_launch_weights, depth - 1);
    // Returns the two factors of a product: a vector, and the number that scales it in both weights alike.
    let factors = || {
        let common = (0..2).find(|&index| i.arg(index) == j.arg(index))?;
        match operand(1 - common)? {
            Vector(vector) => Some((vector, i.arg(common))),
            Point(_) => None,
        }
    };

    match i.op {
        Op::QuadBroadcast | Op::QuadSwap => {
            let source = operand(0)?;
            Some(source.with_value(b.inst(i.op, Type::F32, i.immediate, &[source.value()])))
        }
        Op::FMul => {
            let (vector, scale) = factors()?;
            Some(Vector(b.fmul(vector, scale)))
        }
        Op::Fma => {
            let ((vector, scale), addend) = factors().zip(operand(2))?;
            Some(addend.with_value(b.fma(vector, scale, addend.value())))
        }
        Op::FAdd => match operand(0).zip(operand(1))? {
            (Vector(x), Vector(y)) => Some(Vector(b.fadd(x, y))),
            (Point(x), Vector(y)) | (Vector(x), Point(y)) => Some(Point(b.fadd(x, y))),
            (Point(_), Point(_)) => None,
        },
        Op::FSub => match operand(0).zip(operand(1))? {
            (Point(x), Point(y)) | (Vector(x), Vector(y)) => Some(Vector(b.fsub(x, y))),
            (Point(x), Vector(y)) => Some(Point(b.fsub(x, y))),
            (Vector(_), Point(_)) => None,
        },
        Op::Select if i.arg(0) == j.arg(0) => match operand(1).zip(operand(2))? {
            (Point(x), Point(y)) => Some(Point(b.select(i.arg(0), x, y))),
            (Vector(x), Vector(y)) => Some(Vector(b.select(i.arg(0), x, y))),
            _ => None,
        },
        _ => None,
    }
}
