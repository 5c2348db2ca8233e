//! Single and double arithmetic.

use std::f64::consts::TAU;

use shaderlift_ir::{Comparison, Op, Rounding, Space, Type, Value};

use super::{Flag, Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Source, Src};

/// Integer division multiplies a reciprocal by this, two steps below 2^32, so that its estimate is never too high.
const RECIPROCAL_SCALE: u32 = 0x4f7f_fffe;
/// A host's reciprocal may be this many steps higher than NVIDIA's.
pub(super) const RECIPROCAL_MARGIN: u32 = 4;

pub(crate) fn rounding(i: &Instruction) -> Rounding {
    [Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::Zero][i.get(Field::Round) as usize & 3]
}

impl Lifter<'_> {
    /// Applies a source's absolute value and negation.
    #[inline(always)]
    pub fn with_signs(&self, i: &Instruction, src: Src, mut value: Value) -> Value {
        if i.flag(src.absolute()) {
            value = self.b.fabs(value);
        }
        if i.flag(src.negate()) { self.b.fneg(value) } else { value }
    }

    /// Flushes an operand or a result, if the instruction does and the host will not be left to it.
    #[inline(always)]
    pub fn flushed(&self, i: &Instruction, value: Value) -> Value {
        if !i.flag(Field::Ftz) && !i.flag(Field::Fmz) {
            return value;
        }
        match self.b.ty(value) {
            Type::F32 if self.module.exact_denormals => self.b.fflush(value),
            Type::F16 => self.b.fflush(value),
            _ => value,
        }
    }

    #[inline]
    pub fn float(&mut self, i: &Instruction, src: Src, ty: Type) -> Value {
        let (value, may_be_raw) = match i.source(src) {
            Source::Register(register) if ty == Type::F32 && !self.module.exact_denormals => {
                let value = self.read(register, Type::F32);
                // Most sources are the results of float arithmetic, which nothing below would flush.
                (value, matches!(self.b.op(value), Op::Bitcast | Op::Const))
            }
            _ => (self.source(i, src, ty), true),
        };
        let signed = self.with_signs(i, src, value);
        if !may_be_raw || !(i.flag(Field::Ftz) || i.flag(Field::Fmz)) {
            return signed;
        }
        let is_raw = ty == Type::F32 && self.is_raw_word(value);
        if is_raw { self.b.fflush(signed) } else { self.flushed(i, signed) }
    }

    /// Whether a value is an immediate or comes straight from global memory. Those are flushed in every mode: small
    /// integers in a buffer are the usual source of denormals, and beside the load a flush costs little.
    #[inline]
    fn is_raw_word(&self, value: Value) -> bool {
        let mut def = self.b.def(value);
        if def.op != Op::Bitcast {
            return def.op == Op::Const;
        }
        if self.shader.leaves_flushing {
            return false;
        }
        def = self.b.def(def.arg(0));
        if def.op == Op::Element {
            def = self.b.def(def.arg(0));
        }
        def.space() == Some(Space::Global)
    }

    /// Flushes and saturates a result as the instruction says.
    #[inline]
    pub fn finished(&self, i: &Instruction, value: Value) -> Value {
        let value = self.flushed(i, value);
        if i.flag(Field::Sat) { self.b.fsat(value) } else { value }
    }

    #[inline]
    pub fn set_float_result(&mut self, i: &Instruction, value: Value) {
        let is_final = i.is_plain() && !self.module.exact_denormals && self.b.ty(value) == Type::F32;
        self.set_result(i, if is_final { value } else { self.finished_with_flags(i, value) });
    }

    #[inline(never)]
    fn finished_with_flags(&self, i: &Instruction, value: Value) -> Value {
        let value = self.finished(i, value);
        self.set_float_flags(i, value);
        value
    }

    /// Zero and sign together stand for NaN.
    #[inline]
    pub fn set_float_flags(&self, i: &Instruction, value: Value) {
        if i.flag(Field::WriteCc) {
            self.set_flag(Flag::Zero, self.b.fcompare(Comparison::EqOrNan, value, 0.0));
            self.set_flag(Flag::Sign, self.b.fcompare(Comparison::LtOrNan, value, 0.0));
            self.set_flag(Flag::Carry, self.b.bool(false));
            self.set_flag(Flag::Overflow, self.b.bool(false));
        }
    }

    pub(super) fn float_add(&mut self, i: &Instruction, ty: Type) {
        let a = self.float(i, Src::A, ty);
        let b = self.float(i, Src::B, ty);
        let sum = match rounding(i) {
            Rounding::Nearest => self.b.fadd(a, b),
            directed => self.b.rounded(Op::FAdd, &[a, b], directed),
        };
        self.set_float_result(i, sum);
    }

    pub(super) fn float_multiply(&mut self, i: &Instruction, ty: Type) {
        let mut a = self.float(i, Src::A, ty);
        let mut b = self.float(i, Src::B, ty);
        let exponent =
            [0, -1, -2, -3, 3, 2, 1, 0][i.get(Field::Scale) as usize & 7] + i.get(Field::Exponent) as i32 - 4;
        if exponent != 0 {
            a = self.b.fmul(a, 2f64.powi(exponent));
        }
        if self.is_fragment()
            && [a, b].iter().any(|&factor| matches!(self.b.op(factor), Op::FRcp | Op::FFlush))
            && let Some(input) = self.undo_perspective(a, b).or_else(|| self.undo_perspective(b, a))
        {
            return self.set_float_result(i, input);
        }
        if self.known(b) == Some(RECIPROCAL_SCALE) && self.is_integer_reciprocal(a) {
            b = self.b.constant(ty, (RECIPROCAL_SCALE - RECIPROCAL_MARGIN).into());
        }
        let product = match rounding(i) {
            Rounding::Nearest => self.b.fmul(a, b),
            directed => self.b.rounded(Op::FMul, &[a, b], directed),
        };
        let product = self.unless_zero_factor(i, [a, b], product, None);
        self.set_float_result(i, product);
    }

    /// Whether a value is the first step of an integer division.
    pub(super) fn is_integer_reciprocal(&self, value: Value) -> bool {
        let def = self.b.def(self.unflushed(self.uncast(value)));
        def.op == Op::FRcp && def.ty == Type::F32 && matches!(self.b.def(def.arg(0)).op, Op::UToF | Op::SToF)
    }

    pub(super) fn unflushed(&self, value: Value) -> Value {
        let def = self.b.def(value);
        if def.op == Op::FFlush { def.arg(0) } else { value }
    }

    pub(super) fn float_multiply_add(&mut self, i: &Instruction, ty: Type) {
        let a = self.float(i, Src::A, ty);
        let b = self.float(i, Src::B, ty);
        let c = self.float(i, Src::C, ty);
        let sum = match rounding(i) {
            Rounding::Nearest => self.b.fma(a, b, c),
            directed => self.b.rounded(Op::Fma, &[a, b, c], directed),
        };
        let sum = self.unless_zero_factor(i, [a, b], sum, Some(c));
        self.set_float_result(i, sum);
    }

    /// A constant that is neither zero, denormal, infinite nor NaN.
    fn is_normal_constant(&self, value: Value) -> bool {
        let exponent = self.b.ty(value).exponent_mask();
        self.b.known(value).is_some_and(|bits| ![0, exponent].contains(&(bits & exponent)))
    }

    /// Under FMZ a zero factor makes the product zero, even against an infinity or a NaN.
    #[inline(always)]
    pub(super) fn unless_zero_factor(
        &self,
        i: &Instruction,
        factors: [Value; 2],
        result: Value,
        addend: Option<Value>,
    ) -> Value {
        if i.flag(Field::Fmz) { self.zero_if_factor_is(factors, result, addend) } else { result }
    }

    fn zero_if_factor_is(&self, factors: [Value; 2], result: Value, addend: Option<Value>) -> Value {
        if factors.iter().any(|&factor| self.is_normal_constant(factor)) {
            return result;
        }
        let b = self.b;
        let [first, second] = factors.map(|factor| b.fcompare(Comparison::Eq, factor, 0.0));
        // Only a NaN can be wrong, so a zero product keeps its sign.
        let is_wrong = b.and(b.or(first, second), b.is_nan(result));
        b.select(is_wrong, addend.unwrap_or_else(|| b.float(b.ty(result), 0.0)), result)
    }

    pub(super) fn float_extreme(&mut self, i: &Instruction, ty: Type) {
        let a = self.float(i, Src::A, ty);
        let b = self.float(i, Src::B, ty);
        self.set_float_result(i, self.extreme(i, a, b));
    }

    /// The minimum where the instruction's predicate holds, else the maximum.
    pub(super) fn extreme(&self, i: &Instruction, first: Value, second: Value) -> Value {
        let b = self.b;
        let takes_least = i.predicate(Field::PredC);
        let mut result = match takes_least {
            _ if takes_least.is_true() => b.fmin(first, second),
            _ if takes_least.is_false() => b.fmax(first, second),
            _ => b.select(self.read_predicate(takes_least), b.fmin(first, second), b.fmax(first, second)),
        };
        let ty = b.ty(result);
        if i.flag(Field::XorSign) {
            let sign = b.xor(b.float_bits(first), b.float_bits(second));
            result = b.float_from_bits(ty, b.blend_bits(ty.sign_bit() as u32, sign, b.float_bits(result)));
        }
        if i.flag(Field::KeepNan) {
            result = b.select(b.fcompare(Comparison::Unordered, first, second), b.constant(ty, ty.mask() >> 1), result);
        }
        result
    }

    /// The instruction's comparison. Under FTZ a denormal is zero in every mode, since code divides by what it has
    /// found not to be.
    pub fn compare_floats(&self, i: &Instruction, first: Value, second: Value) -> Value {
        let comparison = Comparison::from_bits(i.get(Field::Compare));
        let is_left = self.shader.leaves_flushing && self.b.ty(first) == Type::F32;
        match i.flag(Field::Ftz) && !is_left {
            true => self.b.fcompare_flushed(comparison, first, second),
            false => self.b.fcompare(comparison, first, second),
        }
    }

    pub(super) fn float_compare(&mut self, i: &Instruction, ty: Type) {
        let [a, b] = [Src::A, Src::B].map(|src| self.source(i, src, ty));
        let holds = self.compare_floats(i, self.with_signs(i, Src::A, a), self.with_signs(i, Src::B, b));
        self.set_comparison(i, holds);
    }

    pub(super) fn double_compare(&mut self, i: &Instruction) -> Lifted {
        if self.shader.generation().has_double_min_max_comparisons && matches!(i.get(Field::Compare), 0 | 15) {
            return Err("the MIN and MAX comparisons are not publicly described");
        }
        self.float_compare(i, Type::F64);
        Ok(())
    }

    /// MUFU.
    pub(super) fn function(&mut self, i: &Instruction) {
        let b = self.b;
        let mode = i.get(Field::Mode);
        if matches!(mode, 6 | 7) {
            let high_word = self.source(i, Src::B, Type::I32);
            let x = self.with_signs(i, Src::B, b.cast(b.pack(0, high_word), Type::F64));
            return self.set_result(i, b.high(b.float_bits(if mode == 6 { b.frcp(x) } else { b.frsq(x) })));
        }
        let x = if i.flag(Field::Packed) {
            let bits = self.source(i, Src::B, Type::I32);
            b.fconvert(Type::F32, self.half(bits, i.get(Field::PartB) & 1), Rounding::Nearest)
        } else {
            self.source(i, Src::B, Type::F32)
        };
        // The function unit has no denormals.
        let exact = |value: Value| if self.module.exact_denormals { b.fflush(value) } else { value };
        let x = exact(self.with_signs(i, Src::B, x));
        // Maxwell's angle has come through RRO, which is left out. Ampere's is in turns, of which the fraction counts.
        let radians =
            || if !self.shader.generation().angles_are_revolutions { x } else { b.fmul(b.fsub(x, b.fround(x)), TAU) };
        let result = exact(match mode {
            0 => b.fcos(radians()),
            1 => b.fsin(radians()),
            2 => b.fexp2(x),
            3 => b.flog2(x),
            4 => b.frcp(x),
            5 => b.frsq(x),
            8 => b.fsqrt(x),
            _ => self.hyperbolic_tangent(x),
        });
        if i.flag(Field::Packed) {
            self.set_result(i, b.half_bits(b.fconvert(Type::F16, result, Rounding::Nearest)));
        } else {
            self.set_float_result(i, result);
        }
    }

    fn hyperbolic_tangent(&self, x: Value) -> Value {
        let b = self.b;
        let growth = b.fexp2(b.fmul(x, 2.0 * std::f64::consts::LOG2_E));
        let general = b.fma(b.frcp(b.fadd(growth, 1.0)), -2.0, 1.0);
        // Near zero that cancels, and the function is its argument to the instruction's 11 bits.
        b.select(b.fcompare(Comparison::Lt, b.fabs(x), 1.0 / 64.0), x, general)
    }
}
