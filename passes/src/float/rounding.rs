//! Makes the directed rounding modes, which no host has, exactly.
//!
//! A sum or product in the ordinary range is first rounded to nearest. Its error is then computed exactly, by Knuth's
//! two-sum or by a fused multiply-add. If the error says that the rounding went the wrong way, the result moves by one unit
//! in the last place. Everything else is done in integers.

use shaderlift_ir::{Builder, Comparison, Immediate, Module, Op, Property, Rounding, Type, Value, rewrite};

use super::unpacked::bias;
use super::{Operation, exponent_field};
use crate::Error;
use crate::support::helpers::{Helpers, change_functions};

/// Leaves no instruction that rounds other than to nearest.
pub fn lower_rounding(module: &mut Module, b: &Builder) -> Result<(), Error> {
    change_functions(
        module,
        |function| function.has(Property::DirectedRounding),
        |function, helpers| {
            rewrite(function, b, |r, value| {
                let Immediate::Rounding(rounding) = r.old[value].immediate else { return None };
                let operands = r.args(value);
                let operation = Operation::of(&r.old[value], b.ty(operands[0]));
                Some(match (operation.op, operation.from, operation.to) {
                    (Op::FAdd | Op::FMul, Type::F32, _) => {
                        helpers.call(b, &operation.name("directed"), &operands, |b, operands| {
                            Some(arithmetic(b, helpers, operation, rounding, operands))
                        })
                    }
                    (Op::UToF, Type::I32, Type::F32) => from_unsigned(b, operands[0], rounding),
                    _ => operation.softly(b, helpers, &operands),
                })
            });
        },
    )
}

fn arithmetic(b: &Builder, helpers: &Helpers, operation: Operation, rounding: Rounding, operands: &[Value]) -> Value {
    let x = operands[0];
    let y = operands[1];
    let ty = operation.to;
    let nearest = b.rounded(operation.op, operands, Rounding::Nearest);
    // Far enough from both ends that the error is neither denormal nor infinite.
    let margin = 2 * ty.fraction_bits() + 4;
    let is_ordinary = |number: Value| b.ult(b.isub(exponent_field(b, number), margin), 2 * bias(ty) - 1 - margin);
    let corrected = || {
        let error = if operation.op == Op::FMul {
            b.fma(x, y, b.fneg(nearest))
        } else {
            let y_part = b.fsub(nearest, x);
            b.fadd(b.fsub(x, b.fsub(nearest, y_part)), b.fsub(y, y_part))
        };
        let negative = b.fcompare(Comparison::Lt, nearest, 0.0);
        let is_high = b.fcompare(Comparison::Lt, error, 0.0);
        let is_low = b.fcompare(Comparison::Gt, error, 0.0);
        let up = b.select(negative, u32::MAX, 1);
        let down = b.select(negative, 1, u32::MAX);
        let step = match rounding {
            Rounding::Up => b.select(is_low, up, 0),
            Rounding::Down => b.select(is_high, down, 0),
            _ => b.select(b.select(negative, is_low, is_high), u32::MAX, 0),
        };
        b.cast(b.iadd(b.float_bits(nearest), step), ty)
    };
    let are_ordinary = b.and(is_ordinary(nearest), b.and(is_ordinary(x), is_ordinary(y)));
    b.branch(are_ordinary, corrected, || operation.softly(b, helpers, operands))
}

/// Every integer division starts with one of these.
fn from_unsigned(b: &Builder, integer: Value, rounding: Rounding) -> Value {
    let excess = b.smax(b.isub(b.find_msb(integer), Type::F32.fraction_bits()), 0);
    let kept = b.shl(b.shr_u(integer, excess), excess);
    let below = b.int_to_float(Type::F32, false, kept, Rounding::Nearest);
    let goes_up = b.and(b.ine(kept, integer), rounding == Rounding::Up);
    b.cast(b.iadd(b.float_bits(below), b.bool_to_int(goes_up)), Type::F32)
}
