//! Arithmetic on singles and doubles.
//!
//! Nearly every guest instruction flushes denormals (`.FTZ`), and doing that after each operation would double the
//! code. So by default singles are flushed only in immediates, and where a denormal would make a difference that is not
//! tiny: in comparisons and in some conversions. With exact denormals, every operand and result is flushed.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use shaderlift_ir::{Comparison, Op, Rounding, Type, Value};

use super::{Flag, Idiom, Lifter};
use crate::nvidia::encoding::modifiers::{MufuFunction, MultiplyScale};
use crate::nvidia::encoding::{EXPONENT_BIAS, Field, Instruction, Src};

/// The bits of 1 / 2 pi.
const REVOLUTIONS_PER_RADIAN: u32 = 0x3e22_f983;

// The layout of a single.
const FRACTION_BITS: u32 = 23;
const EXPONENT_BITS: u32 = 8;
const SINGLE_BIAS: u32 = 127;

// The exponents with which division's fast path is right. Its remainder lies 24 bits below the dividend. These are
// the limits that published measurements of an sm89 GPU give for FCHK, over every boundary.
const SAFE_DIVIDENDS: RangeInclusive<i32> = -102..=127;
const SAFE_DIVISORS: RangeInclusive<i32> = -125..=124;
const SAFE_QUOTIENTS: RangeInclusive<i32> = -124..=126;

/// The encodings of the comparisons that never hold and that always hold.
const NEVER: u32 = 0;
const ALWAYS: u32 = 0b1111;

/// Returns the power of two by which FMUL scales its product. Each generation has one of the two fields.
#[inline]
fn scale_exponent(inst: &Instruction) -> i32 {
    let from_choice = match inst.choice(Field::Scale) {
        MultiplyScale::Eighth => -3,
        MultiplyScale::Quarter => -2,
        MultiplyScale::Half => -1,
        MultiplyScale::One => 0,
        MultiplyScale::Two => 1,
        MultiplyScale::Four => 2,
        MultiplyScale::Eight => 3,
    };
    from_choice + inst.get(Field::Exponent) as i32 - i32::from(EXPONENT_BIAS)
}

/// Returns whether a factor with this opcode may be the w that undoes perspective.
#[inline]
pub(super) fn may_be_w(op: Op) -> bool {
    matches!(op, Op::FRcp | Op::FFlush | Op::FNeg)
}

impl Lifter<'_> {
    /// Applies a source's absolute value and negation.
    #[inline(always)]
    pub fn apply_signs(&self, inst: &Instruction, src: Src, mut value: Value) -> Value {
        if inst.flag(src.absolute()) {
            value = self.b.fabs(value);
        }
        if inst.flag(src.negate()) { self.b.fneg(value) } else { value }
    }

    /// Flushes an operand or a result, if the instruction does and the host will not be left to it.
    #[inline(always)]
    pub fn flush_if_ftz(&self, inst: &Instruction, value: Value) -> Value {
        if !inst.flag(Field::Ftz) && !inst.flag(Field::Fmz) {
            return value;
        }
        match self.b.ty(value) {
            Type::F32 if self.module.exact_denormals => self.b.fflush(value),
            Type::F16 => self.b.fflush(value),
            _ => value,
        }
    }

    /// Reads a float source, with its sign modifiers and its flush.
    pub fn float_source(&mut self, inst: &Instruction, src: Src, ty: Type) -> Value {
        let mut value = match inst.source_register(src) {
            Some(register) => self.read(register, ty),
            None => self.source(inst, src, ty),
        };
        if inst.has_signs() {
            value = self.apply_signs(inst, src, value);
        }
        if ty == Type::F32 && !self.module.exact_denormals {
            return self.flush_constant(inst, value);
        }
        self.flush_if_ftz(inst, value)
    }

    /// Flushes a single that is a constant, if the instruction does. That costs nothing, so it is done in every mode.
    #[inline(always)]
    pub(super) fn flush_constant(&self, inst: &Instruction, single: Value) -> Value {
        let is_tiny = self.b.known(single).is_some_and(|bits| bits & Type::F32.exponent_mask() == 0);
        if is_tiny { self.flush_tiny_constant(inst, single) } else { single }
    }

    #[inline(never)]
    fn flush_tiny_constant(&self, inst: &Instruction, single: Value) -> Value {
        let is_denormal = self.known(single).is_some_and(|bits| bits << 1 != 0);
        if is_denormal && (inst.flag(Field::Ftz) || inst.flag(Field::Fmz)) { self.b.fflush(single) } else { single }
    }

    /// Flushes and saturates a result as the instruction says.
    #[inline]
    pub fn flush_and_saturate(&self, inst: &Instruction, value: Value) -> Value {
        let value = self.flush_if_ftz(inst, value);
        if inst.flag(Field::Sat) { self.b.fsat(value) } else { value }
    }

    #[inline]
    pub fn set_float_result(&mut self, inst: &Instruction, value: Value) {
        let is_final = !inst.has_float_modifiers() && !self.module.exact_denormals && self.b.ty(value) == Type::F32;
        self.set_result(inst, if is_final { value } else { self.finish_and_set_flags(inst, value) });
    }

    #[inline(never)]
    fn finish_and_set_flags(&self, inst: &Instruction, value: Value) -> Value {
        let value = self.flush_and_saturate(inst, value);
        self.set_float_flags(inst, value);
        value
    }

    /// Sets the condition code from a float result, if the instruction says so. Zero and sign together stand for NaN.
    #[inline]
    pub fn set_float_flags(&self, inst: &Instruction, value: Value) {
        if inst.flag(Field::WriteCc) {
            self.set_flag(Flag::Zero, self.b.fcompare(Comparison::EqOrNan, value, 0.0));
            self.set_flag(Flag::Sign, self.b.fcompare(Comparison::LtOrNan, value, 0.0));
            self.clear_carry_and_overflow();
        }
    }

    pub(super) fn float_add(&mut self, inst: &Instruction, ty: Type) {
        let a = self.float_source(inst, Src::A, ty);
        let b = self.float_source(inst, Src::B, ty);
        let sum = match inst.rounding() {
            Rounding::Nearest => self.b.fadd(a, b),
            directed => self.b.rounded(Op::FAdd, &[a, b], directed),
        };
        self.set_float_result(inst, sum);
    }

    pub(super) fn float_multiply(&mut self, inst: &Instruction, ty: Type) {
        let b = self.b;
        let mut x = self.float_source(inst, Src::A, ty);
        let y = self.float_source(inst, Src::B, ty);
        let exponent = scale_exponent(inst);
        if exponent != 0 {
            x = b.fmul(x, 2f64.powi(exponent));
        }
        let product = self.product(inst, x, y);
        self.set_float_result(inst, product);
    }

    /// Returns the product of two sources, before it is flushed and saturated.
    pub(super) fn product(&mut self, inst: &Instruction, x: Value, mut y: Value) -> Value {
        let b = self.b;
        if self.is_fragment()
            && (may_be_w(b.op(x)) || may_be_w(b.op(y)))
            && let Some(input) = self.undo_perspective(x, y).or_else(|| self.undo_perspective(y, x))
        {
            return input;
        }
        if inst.rounding() == Rounding::Zero
            && let Some(quotient) = self.estimate_quotient(x, y).or_else(|| self.estimate_quotient(y, x))
        {
            return quotient;
        }
        y = self.lower_reciprocal_scale(x, y).unwrap_or(y);
        let product = match inst.rounding() {
            Rounding::Nearest => b.fmul(x, y),
            directed => b.rounded(Op::FMul, &[x, y], directed),
        };
        let corrected = self.apply_fmz(inst, [x, y], product, None);
        if corrected != product {
            self.idioms.record(corrected, Idiom::ZeroingProduct { a: x, b: y, product });
        }
        corrected
    }

    pub(super) fn without_flush(&self, value: Value) -> Value {
        let def = self.b.def(value);
        if def.op == Op::FFlush { def.arg(0) } else { value }
    }

    pub(super) fn float_multiply_add(&mut self, inst: &Instruction, ty: Type) {
        let a = self.float_source(inst, Src::A, ty);
        let b = self.float_source(inst, Src::B, ty);
        let c = self.float_source(inst, Src::C, ty);
        let sum = match inst.rounding() {
            Rounding::Nearest => self.b.fma(a, b, c),
            directed => self.b.rounded(Op::Fma, &[a, b, c], directed),
        };
        let sum = self.apply_fmz(inst, [a, b], sum, Some(c));
        self.set_float_result(inst, sum);
    }

    /// Returns whether a value is a constant that is neither zero, denormal, infinite nor NaN.
    fn is_normal_constant(&self, value: Value) -> bool {
        let exponent = self.b.ty(value).exponent_mask();
        self.b.known(value).is_some_and(|bits| ![0, exponent].contains(&(bits & exponent)))
    }

    /// Corrects a product for FMZ, under which a zero factor makes it zero even against an infinity or a NaN.
    #[inline(always)]
    pub(super) fn apply_fmz(
        &self,
        inst: &Instruction,
        factors: [Value; 2],
        result: Value,
        addend: Option<Value>,
    ) -> Value {
        if inst.flag(Field::Fmz) { self.correct_zero_product(factors, result, addend) } else { result }
    }

    fn correct_zero_product(&self, factors: [Value; 2], result: Value, addend: Option<Value>) -> Value {
        if factors.iter().any(|&factor| self.is_normal_constant(factor)) {
            return result;
        }
        let b = self.b;
        let [first, second] = factors.map(|factor| b.fcompare(Comparison::Eq, factor, 0.0));
        // Only a NaN can be wrong, so a zero product keeps its sign.
        let is_wrong = b.and(b.or(first, second), b.is_nan(result));
        b.select(is_wrong, addend.unwrap_or_else(|| b.float(b.ty(result), 0.0)), result)
    }

    pub(super) fn float_min_max(&mut self, inst: &Instruction, ty: Type) {
        let a = self.float_source(inst, Src::A, ty);
        let b = self.float_source(inst, Src::B, ty);
        self.set_float_result(inst, self.float_min_or_max(inst, a, b));
    }

    /// Returns the minimum where the instruction's predicate holds, and the maximum elsewhere.
    pub(super) fn float_min_or_max(&self, inst: &Instruction, first: Value, second: Value) -> Value {
        let b = self.b;
        let takes_min = inst.predicate(Field::PredC);
        let mut result = match takes_min {
            _ if takes_min.is_true() => b.fmin(first, second),
            _ if takes_min.is_false() => b.fmax(first, second),
            _ => b.select(self.read_predicate(takes_min), b.fmin(first, second), b.fmax(first, second)),
        };
        let ty = b.ty(result);
        if inst.flag(Field::XorSign) {
            let sign = b.xor(b.float_bits(first), b.float_bits(second));
            result = b.float_from_bits(ty, b.blend_bits(ty.sign_bit() as u32, sign, b.float_bits(result)));
        }
        if inst.flag(Field::KeepNan) {
            let either_is_nan = b.fcompare(Comparison::Unordered, first, second);
            let nan = b.constant(ty, ty.mask() >> 1);
            result = b.select(either_is_nan, nan, result);
        }
        result
    }

    /// Compares two floats as the instruction says.
    ///
    /// Under FTZ a denormal counts as zero in every mode, since code divides by what it has found not to be zero.
    pub fn compare_floats(&self, inst: &Instruction, first: Value, second: Value) -> Value {
        let comparison = Comparison::from_bits(inst.get(Field::Compare));
        let host_flushes = self.shader.leaves_flushing && self.b.ty(first) == Type::F32;
        if inst.flag(Field::Ftz) && !host_flushes {
            self.b.fcompare_flushed(comparison, first, second)
        } else {
            self.b.fcompare(comparison, first, second)
        }
    }

    pub(super) fn float_compare(&mut self, inst: &Instruction, ty: Type) {
        let [a, b] = [Src::A, Src::B].map(|src| self.source(inst, src, ty));
        let holds = self.compare_floats(inst, self.apply_signs(inst, Src::A, a), self.apply_signs(inst, Src::B, b));
        self.set_comparison(inst, holds);
    }

    pub(super) fn double_compare(&mut self, inst: &Instruction) {
        match inst.get(Field::Compare) {
            test @ (NEVER | ALWAYS) if self.shader.generation().has_double_min_max_comparisons => {
                self.choose_extreme_double(inst, test == NEVER);
            }
            _ => self.float_compare(inst, Type::F64),
        }
    }

    /// Lifts DSETP.MIN and DSETP.MAX, from which code builds those functions.
    ///
    /// The first result says that the first source is the one to take. A number wins over a NaN, and -0 lies below +0. The
    /// second result says that both sources are NaNs.
    fn choose_extreme_double(&mut self, inst: &Instruction, is_min: bool) {
        let b = self.b;
        let [x, y] = [Src::A, Src::B].map(|src| self.float_source(inst, src, Type::F64));
        let [x_high, y_high] = [x, y].map(|value| b.high(b.float_bits(value)));
        let is_greater_zero = b.and(b.fcompare(Comparison::Eq, x, y), b.slt(y_high, x_high));
        let is_greater = b.or(b.fcompare(Comparison::Gt, x, y), is_greater_zero);
        let wins = if is_min { b.not(is_greater) } else { is_greater };
        let takes_first = b.and(b.not(b.is_nan(x)), b.or(wins, b.is_nan(y)));
        let first = self.combine_with_predicate(inst, takes_first);
        self.write_predicate(inst.predicate(Field::PredDst2), b.and(b.is_nan(x), b.is_nan(y)));
        self.write_predicate(inst.predicate(Field::PredDst), first);
    }

    /// Lifts MUFU.
    pub(super) fn special_function(&mut self, inst: &Instruction) {
        use MufuFunction::*;
        let b = self.b;
        let function = inst.choice(Field::Mode);
        let is_double = matches!(function, RcpDouble | RsqDouble);
        let is_half = inst.flag(Field::Packed);
        let x = if is_double {
            let high_word = self.source(inst, Src::B, Type::I32);
            b.cast(b.pack(0, high_word), Type::F64)
        } else if is_half {
            let bits = self.source(inst, Src::B, Type::I32);
            b.fconvert(Type::F32, self.extract_half(bits, inst.get(Field::PartB) % 2), Rounding::Nearest)
        } else {
            self.source(inst, Src::B, Type::F32)
        };
        // The function unit has no denormal singles.
        let flush = |value: Value| if self.module.exact_denormals && !is_double { b.fflush(value) } else { value };
        let x = flush(self.apply_signs(inst, Src::B, x));
        let result = flush(match function {
            Cos => b.fcos(self.angle_in_radians(x)),
            Sin => b.fsin(self.angle_in_radians(x)),
            Exp2 => b.fexp2(self.exponent(x)),
            Log2 => b.flog2(x),
            Rcp | RcpDouble => b.frcp(x),
            Rsq | RsqDouble => b.frsq(x),
            Sqrt => b.fsqrt(x),
            Tanh => self.hyperbolic_tangent(x),
        });
        if is_double {
            self.set_result(inst, b.high(b.float_bits(result)));
        } else if is_half {
            self.set_result(inst, b.half_bits(b.fconvert(Type::F16, result, Rounding::Nearest)));
        } else {
            self.set_float_result(inst, result);
        }
    }

    /// `pow` is `EX2(FMUL.FMZ(LG2 x, y))`. The sign of a zero exponent does not matter, which makes FMZ cheaper.
    fn exponent(&self, value: Value) -> Value {
        let b = self.b;
        let Some(Idiom::ZeroingProduct { a: x, b: y, product }) = self.idioms.find(value) else { return value };
        b.select(b.fcompare(Comparison::Eq, b.fmin(b.fabs(x), b.fabs(y)), 0.0), b.float(Type::F32, 0.0), product)
    }

    /// Maxwell's angle is in radians already, since RRO is lifted as a move. Of Ampere's, only the fraction counts.
    fn angle_in_radians(&self, angle: Value) -> Value {
        let b = self.b;
        if !self.shader.generation().angles_are_revolutions {
            return angle;
        }
        // Compilers convert radians by a product, which NVIDIA's rounds towards zero. Hosts take the radians themselves.
        let product = b.def(self.without_flush(angle));
        if product.op == Op::FMul && matches!(product.rounding(), Rounding::Nearest | Rounding::Zero) {
            for (radians, factor) in [(product.arg(0), product.arg(1)), (product.arg(1), product.arg(0))] {
                if self.known(factor) == Some(REVOLUTIONS_PER_RADIAN) {
                    return radians;
                }
            }
        }
        b.fmul(b.fsub(angle, b.fround(angle)), TAU)
    }

    /// Lifts FCHK, which says whether a quotient or a step towards it may leave the range of normal singles.
    ///
    /// Code then takes a slow path that is right for all operands.
    pub(super) fn check_division(&mut self, inst: &Instruction) {
        let b = self.b;
        let [dividend, divisor] = [Src::A, Src::B].map(|src| {
            let biased = b.extract_u(self.source(inst, src, Type::I32), FRACTION_BITS, EXPONENT_BITS);
            b.isub(biased, SINGLE_BIAS)
        });
        let is_outside = |exponent: Value, range: RangeInclusive<i32>| {
            b.ult(range.end().abs_diff(*range.start()), b.isub(exponent, *range.start() as u32))
        };
        let operand_is_extreme = b.or(is_outside(dividend, SAFE_DIVIDENDS), is_outside(divisor, SAFE_DIVISORS));
        let needs_slow_path = b.or(operand_is_extreme, is_outside(b.isub(dividend, divisor), SAFE_QUOTIENTS));
        self.write_predicate(inst.predicate(Field::PredDst), needs_slow_path);
    }

    /// Computes `1 - 2 / (e^(2x) + 1)`.
    fn hyperbolic_tangent(&self, x: Value) -> Value {
        let b = self.b;
        let growth = b.fexp2(b.fmul(x, 2.0 * std::f64::consts::LOG2_E));
        let general = b.fma(b.frcp(b.fadd(growth, 1.0)), -2.0, 1.0);
        // Near zero that cancels, and the function is its argument to the instruction's 11 bits.
        b.select(b.fcompare(Comparison::Lt, b.fabs(x), 1.0 / 64.0), x, general)
    }
}
