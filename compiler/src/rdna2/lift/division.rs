//! The three instructions around a correctly rounded division. The first scales its operands out of the range in
//! which the Newton steps would meet denormals, the second scales the quotient back, the third treats special values.

use shaderlift_ir::{Builder, Comparison, Type, Value};

use super::Lifter;
use super::float::{exponent_bias, exponent_field, power_of_two};
use crate::rdna2::decode::{Instruction, VCC};

/// The exponent of the scale.
fn step(ty: Type) -> u32 {
    if ty == Type::F64 { 128 } else { 64 }
}

fn scale_by(b: &Builder, x: Value, exponent: u32) -> Value {
    b.fmul(x, power_of_two(b, b.ty(x), b.i32(exponent)))
}

/// `x * y + z`, scaled up if `z` is at least 1 and else down, and rounded only once.
fn scaled_fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    let ty = b.ty(x);
    let sum = b.fma(x, y, z);
    let down = scale_by(b, sum, step(ty).wrapping_neg());
    // A sum that lands half way between two denormals was rounded there, and its error says which is nearer.
    let dropped = b.fsub(sum, scale_by(b, down, step(ty)));
    let error = b.fma(x, y, b.fsub(z, sum));
    let half_unit = power_of_two(b, ty, b.i32(step(ty).wrapping_sub(exponent_bias(ty) + ty.fraction_bits())));
    let is_tie = b.and(b.fcompare(Comparison::Eq, b.fabs(dropped), half_unit), b.fcompare(Comparison::Ne, error, 0.0));
    let agrees = b.sle(0, b.xor(b.float_bits(dropped), b.float_bits(error)));
    let nearer = scale_by(b, b.fadd(sum, dropped), step(ty).wrapping_neg());
    let down = b.select(b.and(is_tie, agrees), nearer, down);
    b.select(b.ule(exponent_bias(ty), exponent_field(b, z)), scale_by(b, sum, step(ty)), down)
}

impl Lifter<'_> {
    /// Gives the operand, scaled, and whether the quotient must be scaled back.
    pub(super) fn divide_scale(&self, [x, denominator, numerator]: [Value; 3]) -> (Value, Value) {
        let b = self.b;
        let ty = self.b.ty(x);
        let bias = exponent_bias(ty);
        let up = step(ty);
        let down = step(ty).wrapping_neg();
        let below = exponent_field(b, denominator);
        let above = exponent_field(b, numerator);
        let is = |other: Value| b.ieq(b.float_bits(x), b.float_bits(other));
        let gap = b.isub(above, below);
        let is_huge = b.sle(3 * (bias + 1) / 4, gap);
        let is_tiny = b.slt(gap, 2u32.wrapping_sub(bias));
        let has_tiny_inverse = b.ule(2 * bias - 1, below);
        let choices = [
            (is_huge, b.select(is(denominator), up, 0)),
            (b.ieq(below, 0), b.i32(up)),
            (has_tiny_inverse, b.select(b.or(b.not(is_tiny), is(denominator)), down, 0)),
            (is_tiny, b.select(is(numerator), up, 0)),
            (b.ule(above, ty.fraction_bits() + 1), b.i32(up)),
        ];
        let exponent =
            choices.into_iter().rfold(b.i32(0), |rest, (applies, exponent)| b.select(applies, exponent, rest));
        let has_zero = b.or(b.fcompare(Comparison::Eq, numerator, 0.0), b.fcompare(Comparison::Eq, denominator, 0.0));
        let scaled = b.select(has_zero, f64::NAN, b.fmul(x, power_of_two(b, ty, exponent)));
        (scaled, b.and(b.not(has_zero), b.or(is_huge, is_tiny)))
    }

    pub(super) fn divide_fma(&self, i: &Instruction, sources: [Value; 3]) -> Value {
        let b = self.b;
        let name = if self.b.ty(sources[0]) == Type::F64 { "scaled_fma_64" } else { "scaled_fma_32" };
        let scaled = || self.helpers.call(b, name, &sources, |b, x| Some(scaled_fma(b, x[0], x[1], x[2])));
        b.branch(self.active_bit(i, VCC), scaled, || self.rounded(shaderlift_ir::Op::Fma, &sources))
    }

    pub(super) fn divide_fixup(&self, [quotient, denominator, numerator]: [Value; 3]) -> Value {
        let b = self.b;
        let ty = self.b.ty(quotient);
        let [quotient_bits, below, above] = [quotient, denominator, numerator].map(|x| b.float_bits(x));
        let number = |bits: u64| b.constant(b.ty(below), bits);
        let size = |bits: Value| b.and(bits, number(ty.sign_bit() - 1));
        let infinity = number(ty.exponent_mask());
        let is = |bits: Value, wanted: Value| b.ieq(size(bits), wanted);
        let overflows = b.or(is(below, number(0)), is(above, infinity));
        let vanishes = b.or(is(below, infinity), is(above, number(0)));
        let gap = b.isub(exponent_field(b, numerator), exponent_field(b, denominator));
        let underflows = b.slt(gap, (exponent_bias(ty) + ty.fraction_bits()).wrapping_neg());
        // The steps make a NaN of a quotient that is too large.
        let result = b.select(b.or(vanishes, underflows), 0, b.umin(size(quotient_bits), infinity));
        let result = b.or(b.select(overflows, infinity, result), b.and(b.xor(below, above), number(ty.sign_bit())));
        let is_invalid = b.or(b.and(overflows, vanishes), b.fcompare(Comparison::Unordered, numerator, denominator));
        b.select(is_invalid, f64::NAN, b.float_from_bits(ty, result))
    }
}
