//! Arithmetic on pairs of halves.

use shaderlift_ir::{Op, Rounding, Type, Value};

use super::Lifter;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};

/// The swizzle that reads one single for both lanes, and the merge that writes the low lane as one.
const SINGLE: u32 = 1;

impl Lifter<'_> {
    /// The low (0) or high (1) half of a register's bits.
    pub fn half(&self, bits: Value, which: u32) -> Value {
        let b = self.b;
        let def = self.b.def(bits);
        // A pair that `pack_halves` made gives its halves back.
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

    /// Two floats of any type, rounded to halves in one register.
    pub fn pack_halves(&self, pair: [Value; 2], rounding: Rounding) -> Value {
        let [low, high] = pair.map(|value| self.b.half_bits(self.b.fconvert(Type::F16, value, rounding)));
        self.b.or(low, self.b.shl(high, 16))
    }

    /// Halves are computed as singles when an operand or the result is one.
    fn working_type(i: &Instruction) -> Type {
        let fields = [Field::SwizzleA, Field::SwizzleB, Field::SwizzleC, Field::Merge];
        if fields.iter().any(|&field| i.get(field) == SINGLE) { Type::F32 } else { Type::F16 }
    }

    fn half_source(&mut self, i: &Instruction, src: Src, ty: Type) -> [Value; 2] {
        let bits = self.source(i, src, Type::I32);
        let swizzle = i.get(src.swizzle());
        [0, 1].map(|lane| {
            let value = match swizzle {
                0 => self.half(bits, lane),
                SINGLE => self.b.cast(bits, Type::F32),
                both => self.half(bits, both & 1),
            };
            self.b.fconvert(ty, self.flushed(i, self.with_signs(i, src, value)), Rounding::Nearest)
        })
    }

    pub(super) fn half_arithmetic(&mut self, i: &Instruction) {
        let b = self.b;
        let ty = Self::working_type(i);
        let first = self.half_source(i, Src::A, ty);
        let mut second = self.half_source(i, Src::B, ty);
        if i.flag(Field::CrossHalves) {
            second = [b.fneg(second[1]), second[0]];
        }
        let addend = (i.opcode() == Opcode::Hfma2).then(|| self.half_source(i, Src::C, ty));
        let merge = i.get(Field::Merge);
        let lane = |lane: usize| {
            let x = first[lane];
            let y = second[lane];
            let exact = match (i.opcode(), addend) {
                (_, Some(z)) => self.unless_zero_factor(i, [x, y], b.fma(x, y, z[lane]), Some(z[lane])),
                (Opcode::Hmul2, _) => self.unless_zero_factor(i, [x, y], b.fmul(x, y), None),
                (Opcode::Hadd2, _) => b.fadd(x, y),
                _ => self.extreme(i, x, y),
            };
            let rounded = if merge == SINGLE { exact } else { b.fconvert(Type::F16, exact, Rounding::Nearest) };
            let finished = self.finished(i, rounded);
            if i.flag(Field::Relu) { b.select(b.is_nan(finished), finished, b.fmax(finished, 0.0)) } else { finished }
        };
        let result = match merge {
            0 => self.pack_halves([lane(0), lane(1)], Rounding::Nearest),
            SINGLE => lane(0),
            // The other half keeps its bits, whatever they are.
            2 => b.or(b.half_bits(lane(0)), b.and(self.read(i.register(Field::Dst), Type::I32), 0xffff_0000)),
            _ => b.or(b.and(self.read(i.register(Field::Dst), Type::I32), 0xffff), b.shl(b.half_bits(lane(1)), 16)),
        };
        self.set_result(i, result);
    }

    pub(super) fn half_compare(&mut self, i: &Instruction) {
        let b = self.b;
        let ty = Self::working_type(i);
        let first = self.half_source(i, Src::A, ty);
        let second = self.half_source(i, Src::B, ty);
        let [low, high] = [0, 1].map(|lane| self.compare_floats(i, first[lane], second[lane]));
        if i.flag(Field::BothHalves) {
            return self.set_comparison(i, b.and(low, high));
        }
        let [low, high] = [low, high].map(|holds| self.combined(i, holds));
        if i.opcode() == Opcode::Hsetp2 {
            self.write_predicate(i.predicate(Field::PredDst), low);
            self.write_predicate(i.predicate(Field::PredDst2), high);
        } else {
            let truth: u32 = if i.flag(Field::FloatResult) { 0x3c00 } else { 0xffff };
            self.set_result(i, b.or(b.select(low, truth, 0), b.select(high, truth << 16, 0)));
        }
    }
}
