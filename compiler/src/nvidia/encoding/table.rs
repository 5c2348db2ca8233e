//! An instruction set's table, which finds the row of a word in one look-up.
//!
//! Some bits of every word are its *key*, and an index has an entry for each value of the key. Most keys belong to one
//! row. Where several rows share one, each links to the one before it.

use super::row::Row;
use super::{Instruction, Opcode, Piece};
use crate::Error;

/// A row number that is past the end of any table.
pub(super) const NO_ROW: u16 = u16::MAX;

/// The encodings of an instruction set.
pub(crate) struct Table {
    pub(super) rows: Vec<Row>,
    /// The last row that was added for each value of the key.
    index: Vec<u16>,
    key_start: u8,
    /// A one for each bit of the key's width.
    key_mask: u64,
    instruction_bytes: u8,
}

impl Table {
    /// Returns an empty table whose key is the `key_width` bits from `key_start` on, all among the first 64.
    pub fn new(instruction_bytes: u8, key_start: u8, key_width: u8) -> Self {
        let key_mask = (1 << key_width) - 1;
        let index = vec![NO_ROW; 1 << key_width];
        Self { rows: Vec::with_capacity(512), index, key_start, key_mask, instruction_bytes }
    }

    #[inline(always)]
    fn key(&self, word: u128) -> usize {
        (word as u64 >> self.key_start & self.key_mask) as usize
    }

    pub fn add(&mut self, opcode: Opcode, pattern: u128, pieces: impl IntoIterator<Item = Piece>) {
        let mut row = Row::new(opcode, self.instruction_bytes, pattern, pieces);
        let number = self.rows.len() as u16;

        // Where the row has fields within the key, it takes an entry for each value of those bits.
        let fixed_bits = self.key(row.pattern);
        let free_bits = self.key(!row.fixed);
        let mut subset = free_bits;
        loop {
            let earlier = std::mem::replace(&mut self.index[fixed_bits | subset], number);
            if earlier != NO_ROW {
                debug_assert!([NO_ROW, earlier].contains(&row.alternative), "{opcode:?} overlaps two rows");
                row.alternative = earlier;
            }
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free_bits;
        }
        self.rows.push(row);
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Returns the rows that have the word's key.
    fn candidates(&self, word: u128) -> impl Iterator<Item = &Row> {
        std::iter::successors(self.last_candidate(word), |later| self.row(later.alternative))
    }

    #[inline(always)]
    fn last_candidate(&self, word: u128) -> Option<&Row> {
        self.row(*self.index.get(self.key(word))?)
    }

    #[inline(always)]
    fn row(&self, number: u16) -> Option<&Row> {
        self.rows.get(usize::from(number))
    }

    /// Returns `None` if the opcode, a modifier's value or any other bit is not in the table.
    #[inline(always)]
    pub fn decode(&'static self, word: u128, offset: u32) -> Option<Instruction> {
        let mut row = self.last_candidate(word)?;
        while !row.accepts(word) {
            row = self.row(row.alternative)?;
        }
        Some(Instruction::new(word, row, offset))
    }

    /// Says why [`Table::decode`] refuses a word, by the row that comes nearest.
    pub fn explain(&self, word: u128) -> Error {
        let wrong_bits = |row: &Row| (word & row.fixed) ^ row.pattern;
        let Some(row) = self.candidates(word).min_by_key(|row| wrong_bits(row).count_ones()) else {
            return Error::unsupported("unknown opcode");
        };
        let mnemonic = row.opcode.mnemonic();
        match wrong_bits(row) {
            0 => Error::invalid(format!("{mnemonic} with an invalid modifier")),
            bits => Error::unsupported(format!("{mnemonic} with an unknown bit {}", bits.trailing_zeros())),
        }
    }
}
