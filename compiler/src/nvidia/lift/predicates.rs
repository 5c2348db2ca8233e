//! Predicates as results and as data.

use shaderlift_ir::{Type, Value};

use super::{Flag, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::registers::{Predicate, UNIFORM_REGISTERS};

const FLAGS: [Flag; 4] = [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow];

impl Lifter<'_> {
    /// `operation` is AND, OR or XOR.
    pub fn combine(&self, operation: u32, x: Value, y: Value) -> Value {
        match operation {
            0 => self.b.and(x, y),
            1 => self.b.or(x, y),
            _ => self.b.xor(x, y),
        }
    }

    /// Combines a comparison with the instruction's last predicate.
    #[inline]
    pub fn combined(&self, i: &Instruction, holds: Value) -> Value {
        let operation = i.get(Field::Combine);
        let other = i.predicate(Field::PredC);
        if operation == 0 && other.is_true() {
            holds
        } else {
            self.combine(operation, holds, self.read_predicate(other))
        }
    }

    /// Gives a comparison to a register, or it and its opposite to two predicates.
    pub fn set_comparison(&mut self, i: &Instruction, holds: Value) {
        let b = self.b;
        let first = self.combined(i, holds);
        if !i.has(Field::Dst) {
            self.set_predicate(i, Field::PredDst2, || self.combined(i, b.not(holds)));
            self.write_predicate(i.predicate(Field::PredDst), first);
        } else if i.flag(Field::FloatResult) {
            let result = b.select(first, b.float(Type::F32, 1.0), 0.0);
            self.set_float_flags(i, result);
            self.set_result(i, result);
        } else {
            let result = b.select(first, u32::MAX, 0);
            if i.flag(Field::WriteCc) {
                for (value, flag) in [b.not(first), first, b.bool(false), b.bool(false)].into_iter().zip(FLAGS) {
                    self.set_flag(flag, value);
                }
            }
            self.set_result(i, result);
        }
    }

    /// P2R and R2P name the file that their register is in, or Maxwell's condition code.
    fn file(i: &Instruction) -> impl Iterator<Item = (u32, Result<Predicate, Flag>)> {
        let uniform = i.register(Field::RegA).index() >= UNIFORM_REGISTERS.into();
        let is_code = i.flag(Field::Mode);
        let member =
            move |bit: u32| if is_code { Err(FLAGS[bit as usize]) } else { Ok(Predicate::numbered(bit, uniform)) };
        (0..if is_code { 4 } else { 7 }).map(move |bit| (bit, member(bit)))
    }

    pub(super) fn predicates_to_register(&mut self, i: &Instruction) {
        let b = self.b;
        let start = 8 * i.get(Field::Byte);
        let base = self.integer(i, Src::A);
        let mask = self.integer(i, Src::B);
        let wanted = Self::file(i).filter(|(bit, _)| self.known(mask).is_none_or(|mask| mask >> bit & 1 != 0));
        let bits = wanted.fold(b.i32(0), |bits, (bit, member)| {
            let value = member.map_or_else(|flag| self.flag(flag), |predicate| self.read_predicate(predicate));
            b.or(bits, b.select(value, 1 << (start + bit), 0))
        });
        self.set_result(i, b.blend_bits(b.shl(b.and(mask, 0xff), start), bits, base));
    }

    pub(super) fn register_to_predicates(&mut self, i: &Instruction) {
        let b = self.b;
        let start = 8 * i.get(Field::Byte);
        let bits = self.integer(i, Src::A);
        let mask = self.integer(i, Src::B);
        for (bit, member) in Self::file(i) {
            let is_written = b.ine(b.and(mask, 1 << bit), 0);
            let value = b.ine(b.and(bits, 1 << (start + bit)), 0);
            match member {
                Ok(predicate) => {
                    self.write_predicate(predicate, b.select(is_written, value, self.read_predicate(predicate)))
                }
                Err(flag) => self.set_flag(flag, b.select(is_written, value, self.flag(flag))),
            }
        }
    }
}
