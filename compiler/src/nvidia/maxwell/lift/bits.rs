//! Maxwell's logic, shifts and bit fields.
//!
//! BFE and BFI accept any start and length up to 255, and the IR's fields must lie within the word. So the range is cut
//! to the word first: 8 bits from bit 28 on become 4.

use shaderlift_ir::Value;

use crate::Error;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Funnel, LiftResult, Lifter, Shift};
use crate::nvidia::maxwell::modifiers::{FunnelType, LogicOp, LogicTest};

const LONG_SHIFT: &str = "shifts through the condition code are not publicly described";

impl Lifter<'_> {
    /// Lifts LOP and LOP3.
    pub(super) fn logic(&mut self, inst: &Instruction) {
        let b = self.b;
        let result = if inst.opcode() == Opcode::Lop3 {
            self.three_way_logic(inst)
        } else {
            let x = self.integer_source(inst, Src::A);
            let y = self.integer_source(inst, Src::B);
            match inst.choice(Field::Mode) {
                LogicOp::And => b.and(x, y),
                LogicOp::Or => b.or(x, y),
                LogicOp::Xor => b.xor(x, y),
                LogicOp::PassSecond => y,
            }
        };
        self.set_predicate(inst, Field::PredDst, || {
            let is_zero = self.is_zero_so_far(inst, result);
            let is_not_zero = b.not(is_zero);
            match inst.choice(Field::Mode2) {
                LogicTest::False => b.bool(false),
                LogicTest::True => b.bool(true),
                LogicTest::IsZero => is_zero,
                LogicTest::IsNotZero => is_not_zero,
            }
        });
        self.set_integer_result(inst, result);
    }

    /// Reads the first source, and reverses its bits if the instruction says so.
    fn reversed_source(&mut self, inst: &Instruction) -> Value {
        let value = self.integer_source(inst, Src::A);
        if inst.flag(Field::Reverse) { self.b.bit_reverse(value) } else { value }
    }

    /// Lifts SHL and SHR.
    pub(super) fn plain_shift(&mut self, inst: &Instruction) -> LiftResult {
        if inst.flag(Field::Extended) || inst.flag(Field::Mode) {
            return Err(Error::unsupported(LONG_SHIFT));
        }
        let value = self.reversed_source(inst);
        let count = self.integer_source(inst, Src::B);
        let shift = Shift {
            right: inst.opcode() == Opcode::Shr,
            signed: inst.flag(Field::Signed),
            wraps: inst.flag(Field::Wrap),
        };
        self.set_integer_result(inst, self.shift(shift, value, count));
        Ok(())
    }

    /// Lifts SHF. A shift to the left always keeps the high word.
    pub(super) fn maxwell_funnel_shift(&mut self, inst: &Instruction) -> LiftResult {
        if inst.flag(Field::Extended) {
            return Err(Error::unsupported(LONG_SHIFT));
        }
        let right = inst.flag(Field::Right);
        let ty: FunnelType = inst.choice(Field::Mode);
        let funnel = Funnel {
            shift: Shift { right, signed: ty == FunnelType::S64, wraps: inst.flag(Field::Wrap) },
            keeps_high: !right || inst.flag(Field::High),
            width: if ty == FunnelType::U32 { 32 } else { 64 },
        };
        let [low, count, high] = [Src::A, Src::B, Src::C].map(|src| self.integer_source(inst, src));
        self.set_integer_result(inst, self.funnel_shift(funnel, low, high, count));
        Ok(())
    }

    /// Returns the start and the length in the second source's two low bytes, cut to the word.
    fn bit_range(&mut self, inst: &Instruction, max_start: u32) -> (Value, Value) {
        let b = self.b;
        let range = self.integer_source(inst, Src::B);
        let start = b.umin(b.and(range, 0xff), max_start);
        let length = b.umin(b.extract_u(range, 8, 8), b.isub(32, start));
        (start, length)
    }

    /// Lifts BFE.
    pub(super) fn extract_bits(&mut self, inst: &Instruction) {
        let b = self.b;
        let value = self.reversed_source(inst);
        // A signed field past the word's end is filled with the word's sign.
        let (start, count) = self.bit_range(inst, if inst.flag(Field::Signed) { 31 } else { 32 });
        let field =
            if inst.flag(Field::Signed) { b.extract_s(value, start, count) } else { b.extract_u(value, start, count) };
        self.set_integer_result(inst, field);
    }

    /// Lifts BFI.
    pub(super) fn insert_bits(&mut self, inst: &Instruction) {
        let b = self.b;
        let field = self.integer_source(inst, Src::A);
        let base = self.integer_source(inst, Src::C);
        let (start, count) = self.bit_range(inst, 32);
        let mask = b.shl(self.low_bits(count), start);
        self.set_integer_result(inst, b.blend_bits(mask, b.shl(field, start), base));
    }
}
