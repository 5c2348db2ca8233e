//! Float arithmetic of the vector unit.
//!
//! Rounding follows the wave's float mode. Denormals are flushed explicitly only under `denormals = exact`.

use std::f64::consts::TAU;

use shaderlift_ir::{Builder, Comparison, Op, Rounding, Type, Value};

use super::{Lifter, two_over_pi};
use crate::rdna2::decode::Instruction;
use crate::rdna2::table::Vector;

/// Where the exponent field of a double starts, within its high word.
const DOUBLE_EXPONENT_START: u32 = 20;
/// Scaling by more than this power of two takes any half to zero or to infinity, and is still exact in a single.
const MAX_HALF_SCALE: u32 = 60;

pub(super) fn exponent_bias(ty: Type) -> u32 {
    (ty.exponent_mask() >> ty.fraction_bits() >> 1) as u32
}

/// Returns a float's biased exponent, as an `i32`.
pub(super) fn exponent_field(b: &Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let bits = b.float_bits(x);
    let shifted = match ty {
        Type::F64 => b.shr_u(b.high(bits), DOUBLE_EXPONENT_START),
        _ => b.shr_u(bits, ty.fraction_bits()),
    };
    b.and(shifted, 2 * exponent_bias(ty) + 1)
}

/// Returns two to the power `exponent`, which must lie in the normal range.
pub(super) fn power_of_two(b: &Builder, ty: Type, exponent: Value) -> Value {
    let field = b.iadd(exponent, exponent_bias(ty));
    let bits = match ty {
        Type::F64 => b.pack(0, b.shl(field, DOUBLE_EXPONENT_START)),
        _ => b.shl(field, ty.fraction_bits()),
    };
    b.float_from_bits(ty, bits)
}

/// Returns `x` times two to the power `exponent`.
///
/// That power may be no float, so `x` is scaled in three steps. A step down stops short of the denormal range by the
/// width of a mantissa, so that only the last step can round.
pub(super) fn ldexp(b: &Builder, mut x: Value, mut exponent: Value, rounding: Rounding) -> Value {
    let ty = b.ty(x);
    let max_exponent = exponent_bias(ty);
    let min_exponent = 1u32.wrapping_sub(max_exponent);
    let scale = |x: Value, exponent: Value| b.rounded(Op::FMul, &[x, power_of_two(b, ty, exponent)], rounding);
    for _ in 0..2 {
        let step_down = b.select(b.slt(exponent, min_exponent), min_exponent.wrapping_add(ty.fraction_bits() + 1), 0);
        let step = b.select(b.slt(max_exponent, exponent), max_exponent, step_down);
        x = scale(x, step);
        exponent = b.isub(exponent, step);
    }
    scale(x, b.smin(b.smax(exponent, min_exponent), max_exponent))
}

/// Returns a mantissa in 0.5..1 and the exponent. For a zero, an infinity or a NaN, returns `x` itself and 0.
fn frexp(b: &Builder, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let bias = exponent_bias(ty);
    // Scaling by this power of two makes any denormal a normal number.
    let denormal_shift = ty.fraction_bits() + 1;
    let is_denormal = b.ieq(exponent_field(b, x), 0);
    let normal = b.select(is_denormal, b.fmul(x, (1u64 << denormal_shift) as f64), x);

    let field = exponent_field(b, normal);
    let bits = b.float_bits(normal);
    // The subtraction wraps for a field of zero, so this one test finds both extremes.
    let is_special = b.ule(2 * bias, b.isub(field, 1));
    let exponent_mask = b.constant(b.ty(bits), ty.exponent_mask());
    let mantissa = b.blend_bits(exponent_mask, b.float_bits(b.float(ty, 0.5)), bits);
    let exponent = b.isub(field, b.select(is_denormal, bias - 1 + denormal_shift, bias - 1));
    (b.select(is_special, x, b.float_from_bits(ty, mantissa)), b.select(is_special, 0, exponent))
}

/// Returns the sine or the cosine of an angle in revolutions.
///
/// The angle is first reduced to within a quarter of a revolution of zero, which makes the function's zeros exact.
fn of_revolutions(b: &Builder, revolutions: Value, is_cosine: bool) -> Value {
    let fraction = b.fsub(revolutions, b.fround(revolutions));
    let reduced = if is_cosine {
        b.fsub(0.25, b.fabs(fraction))
    } else {
        b.fmax(b.fmin(fraction, b.fsub(0.5, fraction)), b.fsub(-0.5, fraction))
    };
    b.fsin(b.fmul(reduced, TAU))
}

/// Returns the angle in radians that the code has turned into these revolutions, if it has.
fn radians_of(b: &Builder, revolutions: Value) -> Option<Value> {
    let product = b.def(revolutions);
    let is_conversion = product.op == Op::FMul && product.arg(1) == b.float(Type::F32, 1.0 / TAU);
    is_conversion.then(|| product.arg(0))
}

/// Returns the median of three floats, or their minimum if any is a NaN.
fn median(b: &Builder, sources: [Value; 3]) -> Value {
    let [x, y, z] = sources;
    let lesser = b.fmin(x, y);
    let greater = b.fmax(x, y);
    if let Some(clamped) = median_as_clamp(b, sources) {
        return clamped;
    }
    let has_nan = b.or(b.fcompare(Comparison::Unordered, x, y), b.is_nan(z));
    b.select(has_nan, b.fmin(lesser, z), b.fmax(lesser, b.fmin(greater, z)))
}

/// Compilers write a clamp as a median with two constants. Returns that clamp, if this median is one.
fn median_as_clamp(b: &Builder, [x, y, z]: [Value; 3]) -> Option<Value> {
    let is_constant = |value: Value| b.known(value).is_some();
    let rotations = [[x, y, z], [y, z, x], [z, x, y]];
    let [value, one, other] = rotations.into_iter().find(|&[_, one, other]| is_constant(one) && is_constant(other))?;
    let min = b.fmin(one, other);
    let max = b.fmax(one, other);
    if b.known(b.fcompare(Comparison::Ordered, one, other)) != Some(1) {
        return None;
    }
    let is_unit_range = b.known(min) == Some(0) && max == b.float(b.ty(value), 1.0);
    Some(if is_unit_range { b.fsat(value) } else { b.fmin(b.fmax(value, min), max) })
}

impl Lifter<'_> {
    /// Flushes an operand, if the float mode says so and denormals are exact.
    pub(super) fn flush_input(&self, x: Value) -> Value {
        let ty = self.b.ty(x);
        if self.exact_denormals && ty.is_float() && self.mode.get().flushes_inputs(ty) { self.b.fflush(x) } else { x }
    }

    /// Flushes a result, if the float mode says so and denormals are exact.
    #[inline]
    pub(super) fn flush_result(&self, x: Value) -> Value {
        if self.exact_denormals && self.mode.get().flushes_results(self.b.ty(x)) { self.b.fflush(x) } else { x }
    }

    /// Flushes a single whatever the float mode is, for the instructions that never keep denormals.
    fn flush_single(&self, x: Value) -> Value {
        if self.exact_denormals && self.b.ty(x) == Type::F32 { self.b.fflush(x) } else { x }
    }

    /// Builds an operation that rounds as the float mode says.
    #[inline]
    pub(super) fn rounded(&self, op: Op, operands: &[Value]) -> Value {
        self.b.rounded(op, operands, self.mode.get().rounding(self.b.ty(operands[0])))
    }

    /// Code that starts from radians cannot count on exact zeros, so its angle needs less care.
    fn sine_or_cosine(&self, revolutions: Value, is_cosine: bool) -> Value {
        let b = self.b;
        let angle = match radians_of(b, revolutions) {
            Some(radians) if self.setup.is_relaxed => radians,
            // Hosts promise no accuracy beyond half a revolution.
            Some(_) if !self.setup.is_literal => b.fmul(b.fsub(revolutions, b.fround(revolutions)), TAU),
            _ => return of_revolutions(b, revolutions, is_cosine),
        };
        if is_cosine { b.fcos(angle) } else { b.fsin(angle) }
    }

    /// Computes an operation on floats. Returns `None` for a conversion.
    pub(super) fn float_operation(&self, inst: &Instruction, operation: Vector, sources: [Value; 3]) -> Option<Value> {
        use Vector::*;
        let b = self.b;
        let [x, y, z] = sources;
        let ty = b.ty(x);
        let flush = |value: Value| self.flush_single(value);
        // The IR has its transcendental functions for singles only.
        let as_single = |function: &dyn Fn(Value) -> Value| {
            let argument = flush(b.fconvert(Type::F32, x, Rounding::Nearest));
            b.fconvert(ty, flush(function(argument)), Rounding::Nearest)
        };
        let has_zero_factor = || b.or(b.fcompare(Comparison::Eq, x, 0.0), b.fcompare(Comparison::Eq, y, 0.0));
        let unfused_product = || self.rounded(Op::FMul, &[flush(x), flush(y)]);
        let unfused_add = |product: Value| flush(self.rounded(Op::FAdd, &[flush(product), flush(z)]));

        Some(match operation {
            Add => self.rounded(Op::FAdd, &[x, y]),
            Sub => self.rounded(Op::FAdd, &[x, b.fneg(y)]),
            SubReversed => self.rounded(Op::FAdd, &[y, b.fneg(x)]),
            Mul => self.rounded(Op::FMul, &[x, y]),
            MulLegacy => b.select(has_zero_factor(), 0.0, self.rounded(Op::FMul, &[x, y])),
            MulLighting => {
                let lowest = f64::from(f32::MIN);
                let is_lit = b.and(b.fcompare(Comparison::Gt, y, lowest), b.fcompare(Comparison::Gt, z, 0.0));
                b.select(is_lit, b.select(has_zero_factor(), 0.0, self.rounded(Op::FMul, &[x, y])), lowest)
            }
            TwoOverPi => two_over_pi::segment(b, x, y),
            Fma => self.rounded(Op::Fma, &sources),
            Mad if self.setup.is_relaxed => flush(self.rounded(Op::Fma, &sources.map(flush))),
            Mad => unfused_add(unfused_product()),
            // Code objects are built for gfx1030, which fuses this instruction. The console does not.
            MadLegacy if self.setup.kernel_properties.is_some() => {
                b.select(has_zero_factor(), b.fadd(z, 0.0), self.rounded(Op::Fma, &sources))
            }
            MadLegacy => unfused_add(b.select(has_zero_factor(), 0.0, unfused_product())),
            Median => median(b, sources),
            Trunc => b.ftrunc(x),
            Ceil => b.fceil(x),
            Round => b.fround(x),
            Floor => b.ffloor(x),
            Fract if self.setup.is_relaxed => b.fsub(x, b.ffloor(x)),
            Fract => {
                // For a tiny negative number the subtraction rounds to 1, which the instruction never returns.
                let fraction = b.fsub(x, b.ffloor(x));
                let just_below_one = b.constant(ty, b.known(b.float(ty, 1.0))? - 1);
                b.select(b.fcompare(Comparison::Gt, fraction, just_below_one), just_below_one, fraction)
            }
            Exp => as_single(&|x| b.fexp2(x)),
            Log => as_single(&|x| b.flog2(x)),
            Sin | Cos => as_single(&|x| self.sine_or_cosine(x, operation == Cos)),
            Rcp => flush(b.frcp(flush(x))),
            Rsq => b.frsq(flush(x)),
            Sqrt => b.fsqrt(flush(x)),
            Ldexp if ty == Type::F16 => {
                let exponent = b.smin(b.smax(y, MAX_HALF_SCALE.wrapping_neg()), MAX_HALF_SCALE);
                let scale = power_of_two(b, Type::F32, exponent);
                let exact = b.fmul(b.fconvert(Type::F32, x, Rounding::Nearest), scale);
                b.fconvert(ty, exact, self.mode.get().rounding(ty))
            }
            Ldexp => ldexp(b, x, y, self.mode.get().rounding(ty)),
            Mantissa => frexp(b, x).0,
            Exponent => frexp(b, x).1,
            CubeFace | CubeS | CubeT | CubeMajor => self.project_on_cube(operation, sources),
            DivideFma => self.divide_fma(inst, sources),
            DivideFixup => self.divide_fixup(sources),
            _ => return None,
        })
    }
}
