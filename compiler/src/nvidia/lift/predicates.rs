//! Predicates as the results of comparisons, and as bits of a register.
//!
//! A comparison also combines its answer with a predicate. `ISETP.LT.AND P0, P1, R0, R1, P2` writes `R0 < R1 && P2` to
//! P0, and `!(R0 < R1) && P2` to P1.

use shaderlift_ir::{Type, Value};

use super::{Flag, Lifter};
use crate::nvidia::encoding::modifiers::BoolOp;
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::registers::Predicate;

/// What P2R and R2P move to or from one bit of a register.
#[derive(Clone, Copy)]
enum Bit {
    Predicate(Predicate),
    Flag(Flag),
}

/// Returns the bits that P2R or R2P moves, with their positions within a byte.
///
/// They are Maxwell's condition code, or else the predicates of the datapath that the register is in.
fn moved_bits(inst: &Instruction) -> impl Iterator<Item = (u32, Bit)> + use<> {
    let is_uniform = inst.register(Field::RegA).is_uniform();
    let is_condition_code = inst.flag(Field::Mode);
    let count = if is_condition_code { Flag::ALL.len() as u32 } else { Predicate::TRUE_NUMBER.into() };
    (0..count).map(move |position| match is_condition_code {
        true => (position, Bit::Flag(Flag::ALL[position as usize])),
        false => (position, Bit::Predicate(Predicate::numbered(position, is_uniform))),
    })
}

impl Lifter<'_> {
    pub fn combine(&self, operation: BoolOp, x: Value, y: Value) -> Value {
        match operation {
            BoolOp::And => self.b.and(x, y),
            BoolOp::Or => self.b.or(x, y),
            BoolOp::Xor => self.b.xor(x, y),
        }
    }

    /// Combines a comparison with the instruction's last predicate.
    #[inline]
    pub fn combine_with_predicate(&self, inst: &Instruction, holds: Value) -> Value {
        let operation = inst.choice(Field::Combine);
        let other = inst.predicate(Field::PredC);
        if operation == BoolOp::And && other.is_true() {
            holds
        } else {
            self.combine(operation, holds, self.read_predicate(other))
        }
    }

    /// Writes a comparison's answer to a register, or it and its opposite to two predicates.
    pub fn set_comparison(&mut self, inst: &Instruction, holds: Value) {
        let b = self.b;
        let first = self.combine_with_predicate(inst, holds);
        if !inst.has(Field::Dst) {
            self.set_predicate(inst, Field::PredDst2, || self.combine_with_predicate(inst, b.not(holds)));
            self.write_predicate(inst.predicate(Field::PredDst), first);
        } else if inst.flag(Field::FloatResult) {
            let result = b.select(first, b.float(Type::F32, 1.0), 0.0);
            self.set_float_flags(inst, result);
            self.set_result(inst, result);
        } else {
            let result = b.select(first, u32::MAX, 0);
            if inst.flag(Field::WriteCc) {
                self.set_flag(Flag::Zero, b.not(first));
                self.set_flag(Flag::Sign, first);
                self.clear_carry_and_overflow();
            }
            self.set_result(inst, result);
        }
    }

    fn read_bit(&self, bit: Bit) -> Value {
        match bit {
            Bit::Predicate(predicate) => self.read_predicate(predicate),
            Bit::Flag(flag) => self.flag(flag),
        }
    }

    /// Lifts P2R, which replaces the masked bits of one byte of its first source.
    pub(super) fn predicates_to_register(&mut self, inst: &Instruction) {
        let b = self.b;
        let start = 8 * inst.get(Field::Byte);
        let base = self.integer_source(inst, Src::A);
        let mask = self.integer_source(inst, Src::B);
        let mut bits = b.i32(0);
        for (position, bit) in moved_bits(inst) {
            if self.known(mask).is_none_or(|mask| mask & 1 << position != 0) {
                bits = b.or(bits, b.select(self.read_bit(bit), 1 << (start + position), 0));
            }
        }
        let mask_in_word = b.shl(b.and(mask, 0xff), start);
        self.set_result(inst, b.blend_bits(mask_in_word, bits, base));
    }

    /// Lifts R2P, which writes the predicates that its mask names.
    pub(super) fn register_to_predicates(&mut self, inst: &Instruction) {
        let b = self.b;
        let start = 8 * inst.get(Field::Byte);
        let bits = self.integer_source(inst, Src::A);
        let mask = self.integer_source(inst, Src::B);
        for (position, bit) in moved_bits(inst) {
            let is_written = b.ine(b.and(mask, 1 << position), 0);
            let is_set = b.ine(b.and(bits, 1 << (start + position)), 0);
            let value = b.select(is_written, is_set, self.read_bit(bit));
            match bit {
                Bit::Predicate(predicate) => self.write_predicate(predicate, value),
                Bit::Flag(flag) => self.set_flag(flag, value),
            }
        }
    }
}
