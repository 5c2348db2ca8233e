//! The three instructions with which compilers build a correctly rounded division.
//!
//! The division itself is a reciprocal and some Newton-Raphson steps. Around them:
//!
//! 1. `v_div_scale` scales the operands out of the range in which those steps would meet denormals.
//! 2. `v_div_fmas` makes the last step, and scales the quotient back.
//! 3. `v_div_fixup` supplies the results for zeros, infinities and NaNs.

use shaderlift_ir::{Builder, Comparison, Op, Type, Value};

use super::Lifter;
use super::float::{exponent_bias, exponent_field, power_of_two};
use crate::rdna2::decode::{Instruction, VCC};

/// Returns the power of two by which the hardware scales.
fn scale_exponent(ty: Type) -> u32 {
    if ty == Type::F64 { 128 } else { 64 }
}

/// Returns `x * y + z`, scaled up if `z` is at least 1 and otherwise down, and rounded only once.
fn scaled_fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let exponent = scale_exponent(ty);
    let scale_up = |value: Value| b.fmul(value, power_of_two(b, ty, b.i32(exponent)));
    let scale_down = |value: Value| b.fmul(value, power_of_two(b, ty, b.i32(exponent.wrapping_neg())));
    let sum = b.fma(x, y, z);
    let scaled_down = scale_down(sum);

    // Scaling down to a denormal rounds a second time. That is wrong only if the first rounding put the sum exactly
    // half way between two denormals. Then the error of the first rounding says which of the two is nearer.
    let second_error = b.fsub(sum, scale_up(scaled_down));
    let first_error = b.fma(x, y, b.fsub(z, sum));
    let half_denormal = power_of_two(b, ty, b.i32(exponent.wrapping_sub(exponent_bias(ty) + ty.fraction_bits())));
    let is_half_way = b.fcompare(Comparison::Eq, b.fabs(second_error), half_denormal);
    let is_false_tie = b.and(is_half_way, b.fcompare(Comparison::Ne, first_error, 0.0));
    let errors_agree = b.sle(0, b.xor(b.float_bits(second_error), b.float_bits(first_error)));
    let other_neighbour = scale_down(b.fadd(sum, second_error));
    let scaled_down = b.select(b.and(is_false_tie, errors_agree), other_neighbour, scaled_down);

    let scales_up = b.ule(exponent_bias(ty), exponent_field(b, z));
    b.select(scales_up, scale_up(sum), scaled_down)
}

impl Lifter<'_> {
    /// Returns `x`, which is one of the other two sources, scaled; and whether the quotient must be scaled back.
    pub(super) fn divide_scale(&self, [x, denominator, numerator]: [Value; 3]) -> (Value, Value) {
        let b = self.b;
        let ty = b.ty(x);
        let bias = exponent_bias(ty);
        let up = scale_exponent(ty);
        let down = up.wrapping_neg();
        let denominator_exponent = exponent_field(b, denominator);
        let numerator_exponent = exponent_field(b, numerator);
        let x_is = |other: Value| b.ieq(b.float_bits(x), b.float_bits(other));

        let quotient_exponent = b.isub(numerator_exponent, denominator_exponent);
        let quotient_is_huge = b.sle(3 * (bias + 1) / 4, quotient_exponent);
        let quotient_is_denormal = b.slt(quotient_exponent, 2u32.wrapping_sub(bias));
        let reciprocal_is_denormal = b.ule(2 * bias - 1, denominator_exponent);
        // The first case whose condition holds gives the exponent of the scale.
        let cases = [
            (quotient_is_huge, b.select(x_is(denominator), up, 0)),
            (b.ieq(denominator_exponent, 0), b.i32(up)),
            (reciprocal_is_denormal, b.select(b.or(b.not(quotient_is_denormal), x_is(denominator)), down, 0)),
            (quotient_is_denormal, b.select(x_is(numerator), up, 0)),
            (b.ule(numerator_exponent, ty.fraction_bits() + 1), b.i32(up)),
        ];
        let mut exponent = b.i32(0);
        for (condition, case_exponent) in cases.into_iter().rev() {
            exponent = b.select(condition, case_exponent, exponent);
        }

        let has_zero = b.or(b.fcompare(Comparison::Eq, numerator, 0.0), b.fcompare(Comparison::Eq, denominator, 0.0));
        let scaled = b.select(has_zero, f64::NAN, b.fmul(x, power_of_two(b, ty, exponent)));
        let must_scale_back = b.and(b.not(has_zero), b.or(quotient_is_huge, quotient_is_denormal));
        (scaled, must_scale_back)
    }

    /// Returns a multiply-add, which is scaled back in the lanes of VCC.
    pub(super) fn divide_fma(&self, inst: &Instruction, sources: [Value; 3]) -> Value {
        let b = self.b;
        let name = if b.ty(sources[0]) == Type::F64 { "scaled_fma_64" } else { "scaled_fma_32" };
        let body = |b: &Builder, parameters: &[Value]| Some(scaled_fma(b, parameters[0], parameters[1], parameters[2]));
        let scaled = || self.helpers.call(b, name, &sources, body);
        b.branch(self.active_bit(inst, VCC), scaled, || self.rounded(Op::Fma, &sources))
    }

    pub(super) fn divide_fixup(&self, [quotient, denominator, numerator]: [Value; 3]) -> Value {
        let b = self.b;
        let ty = b.ty(quotient);
        let quotient_bits = b.float_bits(quotient);
        let denominator_bits = b.float_bits(denominator);
        let numerator_bits = b.float_bits(numerator);
        let constant = |bits: u64| b.constant(b.ty(quotient_bits), bits);
        let magnitude = |bits: Value| b.and(bits, constant(ty.sign_bit() - 1));
        let has_magnitude = |bits: Value, wanted: Value| b.ieq(magnitude(bits), wanted);
        let infinity = constant(ty.exponent_mask());
        let zero = constant(0);

        let is_infinite = b.or(has_magnitude(denominator_bits, zero), has_magnitude(numerator_bits, infinity));
        let is_zero = b.or(has_magnitude(denominator_bits, infinity), has_magnitude(numerator_bits, zero));
        let exponent = b.isub(exponent_field(b, numerator), exponent_field(b, denominator));
        let underflows = b.slt(exponent, (exponent_bias(ty) + ty.fraction_bits()).wrapping_neg());
        // The Newton-Raphson steps turn a quotient that is too large into a NaN, which the minimum makes an infinity.
        let finite_case = b.select(b.or(is_zero, underflows), 0, b.umin(magnitude(quotient_bits), infinity));
        let unsigned = b.select(is_infinite, infinity, finite_case);
        let sign = b.and(b.xor(denominator_bits, numerator_bits), constant(ty.sign_bit()));
        let result = b.or(unsigned, sign);

        let is_invalid = b.or(b.and(is_infinite, is_zero), b.fcompare(Comparison::Unordered, numerator, denominator));
        b.select(is_invalid, f64::NAN, b.float_from_bits(ty, result))
    }
}
