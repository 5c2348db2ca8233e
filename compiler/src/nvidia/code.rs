//! A program's instruction words, and how its instruction set lays them out.

use std::fmt::Write;

use shaderlift_host::Isa;

use super::encoding::{Instruction, Row, Table};
use super::fault;
use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub isa: Isa,
    pub table: &'static Table,
    pub bytes: &'a [u8],
}

/// Maxwell starts each group of this many bytes with a scheduling word.
const BUNDLE_BYTES: u32 = 32;

impl<'a> Code<'a> {
    pub fn new(isa: Isa, bytes: &'a [u8]) -> Self {
        let table = match isa {
            Isa::Sm53 => &*crate::nvidia::maxwell::TABLE,
            _ => &*crate::nvidia::ampere::TABLE,
        };
        // Offsets are 32 bits wide, with room to step past the end.
        Self { isa, table, bytes: &bytes[..bytes.len().min(1 << 30)] }
    }

    /// The log2 of an instruction's bytes.
    #[inline]
    fn unit(&self) -> u32 {
        if self.isa == Isa::Sm53 { 3 } else { 4 }
    }

    /// How many words there are, scheduling words included.
    pub fn word_count(&self) -> usize {
        self.bytes.len() >> self.unit()
    }

    #[inline]
    pub fn word_number(&self, offset: u32) -> usize {
        (offset >> self.unit()) as usize
    }

    /// The first instruction at or after a word's offset.
    #[inline]
    pub fn settle(&self, offset: u32) -> u32 {
        if self.isa == Isa::Sm53 && offset.is_multiple_of(BUNDLE_BYTES) { offset + 8 } else { offset }
    }

    #[inline]
    pub fn next(&self, offset: u32) -> u32 {
        self.settle(offset + (1 << self.unit()))
    }

    /// The instruction that a branch to `target` reaches, if that is a word of the code.
    pub fn landing(&self, target: i64) -> Option<u32> {
        let offset = u32::try_from(target).ok().filter(|offset| offset.trailing_zeros() >= self.unit())?;
        Some(self.settle(offset)).filter(|&offset| self.word_number(offset) < self.word_count())
    }

    /// The offset of every word that could be an instruction.
    pub fn offsets(&self) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        self.offsets_below((self.word_count() as u32) << self.unit())
    }

    pub fn offsets_below(&self, end: u32) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        let code = *self;
        (0..end >> code.unit()).map(move |word| word << code.unit()).filter(move |&at| code.settle(at) == at)
    }

    #[inline]
    pub fn word(&self, offset: u32) -> Option<u128> {
        let rest = self.bytes.get(offset as usize..)?;
        match self.isa {
            Isa::Sm53 => rest.first_chunk().map(|&bytes| u64::from_le_bytes(bytes).into()),
            _ => rest.first_chunk().map(|&bytes| u128::from_le_bytes(bytes)),
        }
    }

    /// An instruction whose row is already known.
    #[inline]
    pub fn instruction(&self, offset: u32, row: &'static Row) -> Instruction {
        Instruction::new(self.word(offset).unwrap_or(0), row, offset)
    }

    #[inline]
    pub fn try_decode(&self, offset: u32) -> Option<Instruction> {
        self.table.decode(self.word(offset)?, offset)
    }

    #[inline]
    pub fn decode(&self, offset: u32) -> Result<Instruction, Error> {
        match self.try_decode(offset) {
            Some(instruction) if self.is_scheduled(offset) => Ok(instruction),
            _ => Err(self.explain(offset)),
        }
    }

    /// Three schedules leave their word's top bit clear. Code that is read from the wrong start soon shows it set.
    #[inline]
    fn is_scheduled(&self, offset: u32) -> bool {
        self.isa != Isa::Sm53 || self.bytes[(offset - offset % BUNDLE_BYTES) as usize + 7] & 0x80 == 0
    }

    #[cold]
    fn explain(&self, offset: u32) -> Error {
        match self.word(offset) {
            None => fault(offset, "the code ends before the program does"),
            Some(_) if !self.is_scheduled(offset) => fault(offset, "no scheduling word starts this group"),
            Some(word) => fault(offset, self.table.explain(word)),
        }
    }

    /// The word at `offset` in hex, and its text if it has any.
    pub fn describe(&self, offset: u32) -> Option<String> {
        let word = self.word(offset)?;
        let mut text = format!("{word:0digits$x}", digits = 2 << self.unit());
        if let Some(instruction) = self.try_decode(offset) {
            let _ = write!(text, "  {instruction}");
        }
        Some(text)
    }

    /// A line for each word up to the zeros that pad the code. A word that is no instruction is shown alone.
    pub fn disassemble(&self) -> String {
        let last = self.offsets().rev().find(|&offset| self.word(offset) != Some(0));
        self.offsets().take_while(|&offset| Some(offset) <= last).fold(String::new(), |mut text, offset| {
            let _ = writeln!(text, "{offset:04x}  {}", self.describe(offset).unwrap_or_default());
            text
        })
    }
}
