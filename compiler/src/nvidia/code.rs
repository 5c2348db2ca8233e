//! A program's instruction words, and how its generation lays them out.
//!
//! Ampere's code is a plain array of 16-byte instructions. Maxwell's words have 8 bytes, and every fourth is a
//! scheduling word, which stepping and branching must skip.

use std::fmt::Write;

use shaderlift_host::Isa;

use super::encoding::{Instruction, Table};
use super::generation::{BUNDLE_BYTES, Generation};
use crate::Error;

/// Offsets have 32 bits. Any code past this size is ignored, which leaves room to step beyond the end.
const MAX_CODE_BYTES: usize = 1 << 30;

/// A program's code, with the means to decode it.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub generation: &'static Generation,
    table: &'static Table,
    bytes: &'a [u8],
    // These follow from the generation. Each step from one instruction to the next needs them.
    log2_word_bytes: u32,
    word_bytes: u32,
    /// The offset of a scheduling word has none of these bits. Where there are no such words, all are set.
    bundle_mask: u32,
}

impl<'a> Code<'a> {
    pub fn new(isa: Isa, bytes: &'a [u8]) -> Result<Self, Error> {
        let generation = Generation::of(isa).ok_or_else(|| Error::internal(format!("{isa} is not NVIDIA's")))?;
        Ok(Self {
            generation,
            table: generation.table(),
            bytes: &bytes[..bytes.len().min(MAX_CODE_BYTES)],
            log2_word_bytes: generation.log2_instruction_bytes,
            word_bytes: generation.instruction_bytes(),
            bundle_mask: if generation.has_scheduling_words { BUNDLE_BYTES - 1 } else { u32::MAX },
        })
    }

    /// Returns the number of words, counting scheduling words.
    pub fn word_count(&self) -> usize {
        self.bytes.len() >> self.log2_word_bytes
    }

    #[inline]
    pub fn word_number(&self, offset: u32) -> usize {
        (offset >> self.log2_word_bytes) as usize
    }

    #[inline]
    fn is_scheduling_word(&self, offset: u32) -> bool {
        self.generation.has_scheduling_words && offset.is_multiple_of(BUNDLE_BYTES)
    }

    /// Returns the offset of the first instruction at or after a word's offset.
    #[inline]
    pub fn first_instruction_from(&self, offset: u32) -> u32 {
        if self.is_scheduling_word(offset) { offset + self.word_bytes } else { offset }
    }

    /// Returns the offset of the instruction that follows the one at `offset`.
    #[inline]
    pub fn next(&self, offset: u32) -> u32 {
        let next = offset + self.word_bytes;
        if next & self.bundle_mask == 0 { next + self.word_bytes } else { next }
    }

    /// Returns the offset of the instruction that a branch to `target` reaches, if the target is a word of the code.
    pub fn resolve_target(&self, target: i64) -> Option<u32> {
        let target = u32::try_from(target).ok()?;
        if !target.is_multiple_of(self.word_bytes) {
            return None;
        }
        let offset = self.first_instruction_from(target);
        (self.word_number(offset) < self.word_count()).then_some(offset)
    }

    /// Returns the offset of every word that could be an instruction.
    pub fn offsets(&self) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        self.offsets_below(self.bytes.len() as u32)
    }

    /// Returns every word that decodes, whether or not control flow reaches it.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        self.offsets().filter_map(|offset| self.try_decode(offset))
    }

    pub fn offsets_below(&self, end: u32) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        let code = *self;
        let size = code.word_bytes;
        (0..end / size).map(move |number| number * size).filter(move |&offset| !code.is_scheduling_word(offset))
    }

    #[inline(always)]
    fn word(&self, offset: u32) -> Option<u128> {
        let start = offset as usize;
        match self.word_bytes {
            8 => self.bytes.get(start..start + 8)?.first_chunk().map(|&bytes| u64::from_le_bytes(bytes).into()),
            _ => self.bytes.get(start..start + 16)?.first_chunk().map(|&bytes| u128::from_le_bytes(bytes)),
        }
    }

    /// Decodes a word that may well be data.
    pub fn try_decode(&self, offset: u32) -> Option<Instruction> {
        self.table.decode(self.word(offset)?, offset)
    }

    /// Decodes a word that control flow reaches. [`Self::explain`] says why this fails.
    #[inline(always)]
    pub fn decode(&self, offset: u32) -> Option<Instruction> {
        let word = self.word(offset)?;
        if self.has_valid_schedule(offset) { self.table.decode(word, offset) } else { None }
    }

    /// A scheduling word holds three fields of 21 bits, so its top bit is clear. Most instructions have that bit set,
    /// so this soon catches code that is read from the wrong start.
    #[inline]
    fn has_valid_schedule(&self, offset: u32) -> bool {
        let last_byte = (offset - offset % BUNDLE_BYTES) as usize + 7;
        !self.generation.has_scheduling_words || self.bytes[last_byte] & 0x80 == 0
    }

    #[cold]
    pub fn explain(&self, offset: u32) -> Error {
        let error = match self.word(offset) {
            None => Error::invalid("the code ends before the program does"),
            Some(_) if !self.has_valid_schedule(offset) => Error::invalid("no scheduling word starts this group"),
            Some(word) => self.table.explain(word),
        };
        error.at(offset)
    }

    /// Returns the word at `offset` in hexadecimal, and its text if it can be decoded.
    pub fn describe(&self, offset: u32) -> Option<String> {
        let digits = 2 * self.word_bytes as usize;
        let mut text = format!("{:0digits$x}", self.word(offset)?);
        if let Some(inst) = self.try_decode(offset) {
            _ = write!(text, "  {inst}");
        }
        Some(text)
    }

    /// Returns a line for each word, up to the zeros that pad the code.
    pub fn disassemble(&self) -> String {
        let last = self.offsets().rev().find(|&offset| self.word(offset) != Some(0));
        let mut text = String::new();
        for offset in self.offsets().take_while(|&offset| Some(offset) <= last) {
            _ = writeln!(text, "{offset:04x}  {}", self.describe(offset).unwrap_or_default());
        }
        text
    }
}
