//! Arithmetic on pairs of halves.
//!
//! A register holds two halves, and an instruction such as HADD2 does two operations. Each becomes a scalar `f16`
//! operation. A result is packed into its register with shifts, and the next instruction looks through that packing,
//! so a chain of such instructions stays in `f16`.

use shaderlift_ir::{Op, Rounding, Type, Value};

use super::Lifter;
use crate::nvidia::encoding::modifiers::{HalfMerge, HalfSwizzle};
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};

const LOW_HALF: u32 = 0xffff;
const HIGH_HALF: u32 = LOW_HALF << 16;
/// The bits of 1.0 as a half.
const ONE: u32 = 0x3c00;

impl Lifter<'_> {
    /// Returns the low (0) or high (1) half of a register's bits.
    pub fn extract_half(&self, bits: Value, which: u32) -> Value {
        let b = self.b;
        let def = self.b.def(bits);
        // Look through the packing that `pack_halves` builds.
        if def.op == Op::Or {
            let low = def.arg(0);
            let shifted = b.def(def.arg(1));
            let is_high_half = shifted.op == Op::Shl && self.known(shifted.arg(1)) == Some(16);
            if is_high_half && b.def(low).op == Op::HalfBits {
                return b.half_from_bits(if which == 0 { low } else { shifted.arg(0) });
            }
        }
        b.half_from_bits(b.shr_u(bits, 16 * which))
    }

    /// Rounds two floats of any type to halves, and packs them in one word.
    pub fn pack_halves(&self, pair: [Value; 2], rounding: Rounding) -> Value {
        let [low, high] = pair.map(|value| self.b.half_bits(self.b.fconvert(Type::F16, value, rounding)));
        self.b.or(low, self.b.shl(high, 16))
    }

    /// Halves are computed as singles when an operand or the result is one.
    fn working_type(inst: &Instruction) -> Type {
        let swizzles = [Field::SwizzleA, Field::SwizzleB, Field::SwizzleC];
        let reads_single = swizzles.iter().any(|&field| inst.choice::<HalfSwizzle>(field) == HalfSwizzle::Single);
        let writes_single = inst.choice::<HalfMerge>(Field::Merge) == HalfMerge::Single;
        if reads_single || writes_single { Type::F32 } else { Type::F16 }
    }

    /// Reads what a source supplies to each of the two operations.
    fn half_source(&mut self, inst: &Instruction, src: Src, ty: Type) -> [Value; 2] {
        let bits = self.source(inst, src, Type::I32);
        [0, 1].map(|half| {
            let value = match inst.choice(src.swizzle()) {
                HalfSwizzle::Both => self.extract_half(bits, half),
                HalfSwizzle::Single => self.b.cast(bits, Type::F32),
                HalfSwizzle::Low => self.extract_half(bits, 0),
                HalfSwizzle::High => self.extract_half(bits, 1),
            };
            let value = self.flush_if_ftz(inst, self.apply_signs(inst, src, value));
            self.b.fconvert(ty, value, Rounding::Nearest)
        })
    }

    /// Lifts HADD2, HMUL2, HFMA2 and HMNMX2.
    pub(super) fn half_arithmetic(&mut self, inst: &Instruction) {
        let b = self.b;
        let ty = Self::working_type(inst);
        let first = self.half_source(inst, Src::A, ty);
        let mut second = self.half_source(inst, Src::B, ty);
        if inst.flag(Field::CrossHalves) {
            second = [b.fneg(second[1]), second[0]];
        }
        let addend = if inst.opcode() == Opcode::Hfma2 { Some(self.half_source(inst, Src::C, ty)) } else { None };
        let merge = inst.choice(Field::Merge);
        let compute = |half: usize| {
            let x = first[half];
            let y = second[half];
            let exact = match (inst.opcode(), addend) {
                (_, Some(z)) => self.apply_fmz(inst, [x, y], b.fma(x, y, z[half]), Some(z[half])),
                (Opcode::Hmul2, _) => self.apply_fmz(inst, [x, y], b.fmul(x, y), None),
                (Opcode::Hadd2, _) => b.fadd(x, y),
                _ => self.float_min_or_max(inst, x, y),
            };
            let rounded =
                if merge == HalfMerge::Single { exact } else { b.fconvert(Type::F16, exact, Rounding::Nearest) };
            let result = self.flush_and_saturate(inst, rounded);
            if inst.flag(Field::Relu) { b.select(b.is_nan(result), result, b.fmax(result, 0.0)) } else { result }
        };
        // A half that is not written keeps its bits, whatever they are.
        let kept = |mask: u32| b.and(self.read(inst.register(Field::Dst), Type::I32), mask);
        let result = match merge {
            HalfMerge::Both => self.pack_halves([compute(0), compute(1)], Rounding::Nearest),
            HalfMerge::Single => compute(0),
            HalfMerge::Low => b.or(b.half_bits(compute(0)), kept(HIGH_HALF)),
            HalfMerge::High => b.or(kept(LOW_HALF), b.shl(b.half_bits(compute(1)), 16)),
        };
        self.set_result(inst, result);
    }

    /// Lifts HSET2 and HSETP2.
    pub(super) fn half_compare(&mut self, inst: &Instruction) {
        let b = self.b;
        let ty = Self::working_type(inst);
        let first = self.half_source(inst, Src::A, ty);
        let second = self.half_source(inst, Src::B, ty);
        let [low, high] = [0, 1].map(|half| self.compare_floats(inst, first[half], second[half]));
        if inst.flag(Field::BothHalves) {
            return self.set_comparison(inst, b.and(low, high));
        }
        let [low, high] = [low, high].map(|holds| self.combine_with_predicate(inst, holds));
        if inst.opcode() == Opcode::Hsetp2 {
            self.write_predicate(inst.predicate(Field::PredDst), low);
            self.write_predicate(inst.predicate(Field::PredDst2), high);
        } else {
            let truth: u32 = if inst.flag(Field::FloatResult) { ONE } else { LOW_HALF };
            self.set_result(inst, b.or(b.select(low, truth, 0), b.select(high, truth << 16, 0)));
        }
    }
}
