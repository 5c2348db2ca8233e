//! Makes the directed rounding modes, which no host has, exactly.
//!
//! A sum or product in the ordinary range is first rounded to nearest. Its error is then computed exactly, by Knuth's
//! two-sum or from the significands. If the error says that the rounding went the wrong way, the result moves by one unit
//! in the last place. A single that becomes a half is converted by the host, and moved in the same way. Everything else is
//! done in integers.

use shaderlift_ir::{Builder, Comparison, Function, Immediate, Module, Op, Property, Rounding, Type, Value};

use super::unpacked::bias;
use super::{Operation, exponent_field, replace_operations};
use crate::Error;
use crate::support::helpers::Helpers;

/// Leaves no instruction that rounds other than to nearest.
pub fn lower_rounding(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let may_hold = |function: &Function| function.has(Property::DirectedRounding);
    let is_directed = |operation: Operation| matches!(operation.immediate, Immediate::Rounding(_));
    replace_operations(module, b, may_hold, is_directed, |helpers, operation, operands| {
        match (operation.op, operation.from, operation.to, operation.immediate) {
            (Op::FAdd | Op::FMul, Type::F32, _, Immediate::Rounding(rounding)) => {
                helpers.call(b, &operation.name("directed"), operands, |b, operands| {
                    Some(arithmetic(b, helpers, operation, rounding, operands))
                })
            }
            (Op::UToF, Type::I32, Type::F32, Immediate::Rounding(rounding)) => from_unsigned(b, operands[0], rounding),
            (Op::FConvert, Type::F32, Type::F16, Immediate::Rounding(Rounding::Zero)) => truncated_half(b, operands[0]),
            _ => operation.softly(b, helpers, operands),
        }
    })
}

/// Knuth's two-sum: exactly what `x + y` has beyond `sum`, which is that sum rounded to nearest.
pub(super) fn sum_error(b: &Builder, x: Value, y: Value, sum: Value) -> Value {
    let y_part = b.fsub(sum, x);
    b.fadd(b.fsub(x, b.fsub(sum, y_part)), b.fsub(y, y_part))
}

/// An integer with the sign of `|x * y| - |product|`, for normal singles and their product rounded to nearest.
///
/// A multiply-add would give the error too, but Vulkan lets a host round that twice. The two sides differ by at most half
/// a unit in the last place, so the low words of their significands are enough.
fn product_excess(b: &Builder, x: Value, y: Value, product: Value) -> Value {
    let fraction_bits = Type::F32.fraction_bits();
    let hidden_bit = 1u32 << fraction_bits;
    let significand = |number: Value| b.or(b.and(b.float_bits(number), hidden_bit - 1), hidden_bit);
    let exponents = b.iadd(exponent_field(b, x), exponent_field(b, y));
    let shift = b.isub(b.iadd(exponent_field(b, product), bias(Type::F32) + fraction_bits), exponents);
    b.isub(b.imul(significand(x), significand(y)), b.shl(significand(product), shift))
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
        let negative = b.fcompare(Comparison::Lt, nearest, 0.0);
        let (is_high, is_low) = if operation.op == Op::FMul {
            let excess = product_excess(b, x, y, nearest);
            let error = b.select(negative, b.isub(0, excess), excess);
            (b.slt(error, 0), b.slt(0, error))
        } else {
            let error = sum_error(b, x, y, nearest);
            (b.fcompare(Comparison::Lt, error, 0.0), b.fcompare(Comparison::Gt, error, 0.0))
        };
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

/// The half before a magnitude has its bits less one. That also takes an infinity to the greatest half, and leaves a NaN,
/// which compares as false.
fn truncated_half(b: &Builder, single: Value) -> Value {
    let nearest = b.fconvert(Type::F16, single, Rounding::Nearest);
    let is_beyond =
        b.fcompare(Comparison::Gt, b.fabs(b.fconvert(Type::F32, nearest, Rounding::Nearest)), b.fabs(single));
    b.half_from_bits(b.isub(b.half_bits(nearest), b.bool_to_int(is_beyond)))
}
