//! Logic, shifts and bit fields.

use shaderlift_ir::Value;

use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Flag, Funnel, Lifted, Lifter};

const LONG_SHIFT: &str = "shifts through the condition code are not publicly described";

impl Lifter<'_> {
    /// LOP and LOP3.
    pub(super) fn logic(&mut self, i: &Instruction) {
        let b = self.b;
        let result = if i.opcode() == Opcode::Lop3 {
            self.three_way_logic(i)
        } else {
            let x = self.integer(i, Src::A);
            let y = self.integer(i, Src::B);
            if i.get(Field::Mode) == 3 { y } else { self.combine(i.get(Field::Mode), x, y) }
        };
        self.set_predicate(i, Field::PredDst, || {
            let is_zero = b.ieq(result, 0);
            let is_zero = if i.flag(Field::Extended) { b.and(is_zero, self.flag(Flag::Zero)) } else { is_zero };
            [b.bool(false), b.bool(true), is_zero, b.not(is_zero)][i.get(Field::Mode2) as usize]
        });
        self.set_integer_result(i, result);
    }

    /// The first source, reversed if the instruction says so.
    fn reversed_source(&mut self, i: &Instruction) -> Value {
        let value = self.integer(i, Src::A);
        if i.flag(Field::Reverse) { self.b.bit_reverse(value) } else { value }
    }

    pub(super) fn plain_shift(&mut self, i: &Instruction) -> Lifted {
        if i.flag(Field::Extended) || i.flag(Field::Mode) {
            return Err(LONG_SHIFT);
        }
        let value = self.reversed_source(i);
        let count = self.integer(i, Src::B);
        let shifted = self.shift(value, count, i.opcode() == Opcode::Shr, i.flag(Field::Signed), i.flag(Field::Wrap));
        self.set_integer_result(i, shifted);
        Ok(())
    }

    /// SHF. A shift left always gives the high word.
    pub(super) fn maxwell_funnel_shift(&mut self, i: &Instruction) -> Lifted {
        if i.flag(Field::Extended) {
            return Err(LONG_SHIFT);
        }
        let right = i.flag(Field::Right);
        let kind = i.get(Field::Mode);
        let funnel = Funnel {
            right,
            keeps_high: !right || i.flag(Field::High),
            signed: kind == 3,
            width: if kind == 0 { 32 } else { 64 },
            wraps: i.flag(Field::Wrap),
        };
        let [low, count, high] = [Src::A, Src::B, Src::C].map(|src| self.integer(i, src));
        self.set_integer_result(i, self.funnel_shift(funnel, low, high, count));
        Ok(())
    }

    /// The start and length in the second source's two low bytes, cut to the word. The start is at most `last`.
    fn bit_range(&mut self, i: &Instruction, last: u32) -> (Value, Value) {
        let b = self.b;
        let range = self.integer(i, Src::B);
        let start = b.umin(b.and(range, 0xff), last);
        (start, b.umin(b.extract_u(range, 8, 8), b.isub(32, start)))
    }

    pub(super) fn extract_bits(&mut self, i: &Instruction) {
        let b = self.b;
        let value = self.reversed_source(i);
        // A signed field past the word's end is filled with the word's sign.
        let (start, count) = self.bit_range(i, if i.flag(Field::Signed) { 31 } else { 32 });
        let field =
            if i.flag(Field::Signed) { b.extract_s(value, start, count) } else { b.extract_u(value, start, count) };
        self.set_integer_result(i, field);
    }

    pub(super) fn insert_bits(&mut self, i: &Instruction) {
        let b = self.b;
        let field = self.integer(i, Src::A);
        let base = self.integer(i, Src::C);
        let (start, count) = self.bit_range(i, 32);
        self.set_integer_result(i, b.blend_bits(b.shl(self.low_bits(count), start), b.shl(field, start), base));
    }
}
