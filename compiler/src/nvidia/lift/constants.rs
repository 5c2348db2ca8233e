//! Reads of the constant banks.
//!
//! A bank is one of three things. The program's own is known now, so `c[1][0x10]` becomes a constant. Some words of the
//! driver's bank describe the launch, and become the host's built-ins. Everything else is read from a buffer.

use shaderlift_ir::{Space, Type, Value};

use super::memory::DataShape;
use super::{LiftResult, Lifter};
use crate::nvidia::encoding::modifiers::BankIndexing;
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::registers::Register;

/// An offset within a bank has this many bits.
const OFFSET_BITS: u32 = 16;
const BANK_BYTES: u32 = 1 << OFFSET_BITS;
/// A bindless constant handle holds an address in this many bits, and a size above them.
const HANDLE_ADDRESS_BITS: u32 = 45;
/// Both count units of 16 bytes.
const HANDLE_UNIT_SHIFT: u32 = 4;

impl Lifter<'_> {
    /// Reads a word or two at a fixed place.
    #[inline(never)]
    pub fn constant(&mut self, bank: u8, offset: u32, ty: Type) -> Value {
        if ty.bits() == 64 { self.constant_pair(bank, offset, ty) } else { self.constant_word(bank, offset, ty) }
    }

    #[inline(always)]
    pub(super) fn constant_word(&mut self, bank: u8, offset: u32, ty: Type) -> Value {
        let b = self.b;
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
        b.read_bank(bank, ty, offset)
    }

    #[inline(never)]
    fn constant_pair(&mut self, bank: u8, offset: u32, ty: Type) -> Value {
        let [low, high] = [0, 4].map(|step| self.constant(bank, offset.saturating_add(step), Type::I32));
        self.b.cast(self.b.pack(low, high), ty)
    }

    /// Reads the word at a computed offset, which is a multiple of 4.
    fn constant_at(&mut self, bank: u8, offset: Value) -> Value {
        let b = self.b;
        if let Some(offset) = self.known(offset) {
            return self.constant(bank, offset, Type::I32);
        }
        let Some(bytes) = self.shader.own_constants(bank) else { return b.read(Space::Bank(bank), Type::I32, offset) };
        let words = bytes.as_chunks().0;
        let start = self.place_in_data(bank, words);
        let clamped = b.umin(offset, 4 * words.len() as u32);
        b.read(Space::Data, Type::I32, b.iadd(clamped, start))
    }

    /// Returns where one of the program's own banks starts in the module's data, and adds it there the first time.
    fn place_in_data(&mut self, bank: u8, words: &[[u8; 4]]) -> u32 {
        if let Some(&(_, start)) = self.notes.data_starts.iter().find(|&&(placed, _)| placed == bank) {
            return start;
        }
        let start = 4 * self.module.data.len() as u32;
        self.module.data.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        // A last zero stands for everything past the end.
        self.module.data.push(0);
        self.notes.data_starts.push((bank, start));
        start
    }

    /// Reads a word or two of the buffer that a pair of uniform registers describes. Past its size they are zero.
    pub fn bindless_constant(&mut self, handle: Register, offset: Value, ty: Type) -> Value {
        let b = self.b;
        if ty.bits() == 64 {
            let [low, high] = [0, 4].map(|step| self.bindless_constant(handle, b.iadd(offset, step), Type::I32));
            return b.cast(b.pack(low, high), ty);
        }
        let handle = self.read(handle, Type::I64);
        let base = b.shl(b.and(handle, b.i64((1 << HANDLE_ADDRESS_BITS) - 1)), HANDLE_UNIT_SHIFT);
        let size = b.shl(b.shr_u(b.high(handle), HANDLE_ADDRESS_BITS - 32), HANDLE_UNIT_SHIFT);
        let load = || b.load(Space::Global, Type::I32, b.iadd(base, b.zext(offset)));
        b.cast(b.branch(b.ult(offset, size), load, || b.i32(0)), ty)
    }

    /// Reads the word at `offset` in bank `first_bank + bank_index`, by selecting among the banks that this can be.
    fn constant_in_any_bank(&mut self, first_bank: u32, bank_index: Value, offset: Value) -> Value {
        let b = self.b;
        let (lowest, highest) = self.known(bank_index).map_or((0, b.upper_bound(bank_index)), |exact| (exact, exact));
        let banks = first_bank + lowest..self.shader.generation().constant_bank_count;
        let mut word = b.i32(0);
        for bank in banks.take_while(|bank| bank - first_bank <= highest) {
            let is_meant = b.ieq(bank_index, bank - first_bank);
            word = b.select(is_meant, self.constant_at(bank as u8, offset), word);
        }
        word
    }

    /// Lifts LDC.
    pub(super) fn load_constant(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let bank = inst.get(Field::Bank);
        let shape = DataShape::of(inst);
        let index = self.read(inst.register(Field::Base), Type::I32);
        let displacement = inst.displacement() as u32;
        let (bank_index, offset) = match inst.choice(Field::BankMode) {
            BankIndexing::OneBank if inst.register(Field::Base).is_zero() => (None, b.i32(displacement % BANK_BYTES)),
            BankIndexing::OneBank => (None, b.iadd(index, displacement)),
            BankIndexing::Linear => {
                let bank_index = b.shr_u(b.iadd(index, displacement), OFFSET_BITS);
                (Some(bank_index), b.and(b.iadd(index, displacement), BANK_BYTES - 1))
            }
            BankIndexing::Segmented | BankIndexing::SegmentedLimited => {
                (Some(b.shr_u(index, OFFSET_BITS)), b.iadd(b.and(index, BANK_BYTES - 1), displacement))
            }
        };
        let is_narrow = shape.bits < 32;
        let aligned = if is_narrow { b.and(offset, !3) } else { offset };
        let mut values = [aligned; 4];
        for (word, value) in (0..).zip(&mut values[..shape.count]) {
            let offset = b.iadd(aligned, 4 * word);
            *value = if inst.flag(Field::BindlessBank) {
                self.bindless_constant(inst.register(Field::BankHandle), offset, Type::I32)
            } else if let Some(bank_index) = bank_index {
                self.constant_in_any_bank(bank, bank_index, offset)
            } else {
                self.constant_at(bank as u8, offset)
            };
        }
        if is_narrow {
            let byte_in_word = b.and(offset, 4 - shape.bits / 8);
            let start = b.shl(byte_in_word, 3);
            values[0] = if shape.signed {
                b.extract_s(values[0], start, shape.bits)
            } else {
                b.extract_u(values[0], start, shape.bits)
            };
        }
        self.write_all(inst.register(Field::Dst), &values[..shape.count]);
        Ok(())
    }
}
