//! Constant banks: the program's own, the driver's words that the host knows better, and the game's.

use shaderlift_ir::{Space, Type, Value};

use super::memory::Words;
use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::registers::Register;

/// A bank has at most this many bytes.
const BANK_BYTES: u32 = 0x1_0000;
/// A bindless constant handle holds an address in this many bits, and a size above them. Both count 16 bytes.
const HANDLE_ADDRESS_BITS: u32 = 45;

impl Lifter<'_> {
    /// A word or two at a fixed place.
    #[inline]
    pub fn constant(&mut self, bank: u8, offset: u32, ty: Type) -> Value {
        let b = self.b;
        if ty.bits() == 64 {
            let [low, high] = [0, 4].map(|step| self.constant(bank, offset.saturating_add(step), Type::I32));
            return b.cast(b.pack(low, high), ty);
        }
        if let Some(bytes) = self.shader.own_constants(bank) {
            let word = bytes.get(offset as usize..).and_then(|rest| rest.first_chunk());
            return b.constant(ty, word.map_or(0, |&word| u32::from_le_bytes(word).into()));
        }
        if offset >= BANK_BYTES {
            return b.constant(ty, 0);
        }
        if bank == 0
            && let Some(value) = self.launch_word(offset)
        {
            return b.cast(value, ty);
        }
        b.read(Space::Bank(bank), ty, offset)
    }

    /// The word at a computed offset, which is a multiple of 4.
    fn constant_at(&mut self, bank: u8, offset: Value) -> Value {
        let b = self.b;
        if let Some(offset) = self.known(offset) {
            return self.constant(bank, offset, Type::I32);
        }
        let Some(bytes) = self.shader.own_constants(bank) else { return b.read(Space::Bank(bank), Type::I32, offset) };
        let words = bytes.as_chunks().0;
        let start = self.data_starts.iter().find(|entry| entry.0 == bank).map(|entry| entry.1).unwrap_or_else(|| {
            let start = 4 * self.module.data.len() as u32;
            // A last zero stands for everything past the end.
            self.module.data.extend(words.iter().map(|&word| u32::from_le_bytes(word)).chain([0]));
            self.data_starts.push((bank, start));
            start
        });
        b.read(Space::Data, Type::I32, b.iadd(b.umin(offset, 4 * words.len() as u32), start))
    }

    /// A word or two of the buffer that a pair of uniform registers describes. Past its size they are zero.
    pub fn bindless_constant(&mut self, handle: Register, offset: Value, ty: Type) -> Value {
        let b = self.b;
        if ty.bits() == 64 {
            let [low, high] = [0, 4].map(|step| self.bindless_constant(handle, b.iadd(offset, step), Type::I32));
            return b.cast(b.pack(low, high), ty);
        }
        let handle = self.read(handle, Type::I64);
        let base = b.shl(b.and(handle, b.i64((1 << HANDLE_ADDRESS_BITS) - 1)), 4);
        let size = b.shl(b.shr_u(b.high(handle), HANDLE_ADDRESS_BITS - 32), 4);
        let load = || b.load(Space::Global, Type::I32, b.iadd(base, b.zext(offset)));
        b.cast(b.branch(b.ult(offset, size), load, || b.i32(0)), ty)
    }

    /// The word at `offset` in bank `first + more`.
    fn constant_in_any_bank(&mut self, first: u32, more: Value, offset: Value) -> Value {
        let b = self.b;
        let count = self.shader.generation().constant_bank_count;
        let (least, most) = self.known(more).map_or((0, b.upper_bound(more)), |exact| (exact, exact));
        (first + least..count).take_while(|bank| bank - first <= most).fold(b.i32(0), |others, bank| {
            b.select(b.ieq(more, bank - first), self.constant_at(bank as u8, offset), others)
        })
    }

    pub(super) fn load_constant(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let bank = i.get(Field::Bank);
        let words = Words::of(i);
        let index = self.read(i.register(Field::Base), Type::I32);
        let displacement = i.displacement() as u32;
        let (more_banks, offset) = match i.get(Field::BankMode) {
            0 if i.register(Field::Base).is_zero() => (None, b.i32(displacement % BANK_BYTES)),
            0 => (None, b.iadd(index, displacement)),
            // Linear: the banks lie end to end.
            1 => (Some(b.shr_u(b.iadd(index, displacement), 16)), b.and(b.iadd(index, displacement), 0xffff)),
            // Segmented: the register's halves add to the bank and to the offset.
            _ => (Some(b.shr_u(index, 16)), b.iadd(b.and(index, 0xffff), displacement)),
        };
        let aligned = if words.bits < 32 { b.and(offset, !3) } else { offset };
        let mut values = [aligned; 4];
        for (step, value) in (0..).zip(&mut values[..words.count]) {
            let offset = b.iadd(aligned, 4 * step);
            *value = match more_banks {
                _ if i.flag(Field::BindlessBank) => {
                    self.bindless_constant(i.register(Field::BankHandle), offset, Type::I32)
                }
                Some(more) => self.constant_in_any_bank(bank, more, offset),
                None => self.constant_at(bank as u8, offset),
            };
        }
        if words.bits < 32 {
            let start = b.shl(b.and(offset, 4 - words.bits / 8), 3);
            let extract = if words.signed {
                b.extract_s(values[0], start, words.bits)
            } else {
                b.extract_u(values[0], start, words.bits)
            };
            values[0] = extract;
        }
        self.write_all(i.register(Field::Dst), &values[..words.count]);
        Ok(())
    }
}
