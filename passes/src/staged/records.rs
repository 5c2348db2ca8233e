//! The records in which a kernel leaves a stage's outputs. A record has just the rows that its writer uses, in order.

use shaderlift_host::abi::row;
use shaderlift_ir::{Builder, Slot, Space, Value};

use crate::support::epilogue::{row_of, slots_in_row};
use crate::support::words::{element_address, root_address};

/// The records that a stage writes.
#[derive(Clone, Copy)]
pub struct Layout {
    rows: u64,
    of_patch: bool,
}

impl Layout {
    /// The layout for those of `slots` that belong to a patch, or for the others.
    pub fn new(slots: &[Slot], of_patch: bool) -> Self {
        let rows = slots.iter().filter(|slot| slot.is_per_patch() == of_patch).filter_map(|&slot| row_of(slot));
        Self { rows: rows.fold(0, |rows, (row, _)| rows | 1 << row), of_patch }
    }

    /// As the reflection has it.
    pub fn words(self) -> [u32; 2] {
        [self.rows as u32, (self.rows >> 32) as u32]
    }

    /// The rows that a record has, in order.
    pub fn rows(self) -> impl Iterator<Item = u32> {
        (0..row::COUNT).filter(move |row| self.rows >> row & 1 != 0)
    }

    /// The address of a record, in the array whose own address is at `array` in the root block.
    pub fn record(self, b: &Builder, array: u32, index: Value) -> Value {
        element_address(b, root_address(b, array), index, b.i32(self.bytes()))
    }

    /// The size of a record.
    pub fn bytes(self) -> u32 {
        16 * self.rows.count_ones()
    }

    /// A slot's place in a record, if it has one.
    pub fn offset(self, slot: Slot) -> Option<u32> {
        let (row, word) = row_of(slot).filter(|(row, _)| self.rows >> row & 1 != 0)?;
        Some(16 * (self.rows & ((1 << row) - 1)).count_ones() + 4 * word)
    }

    /// Stores a whole record. `word` gives each slot's `i32`.
    pub fn store(self, b: &Builder, record: Value, word: impl Fn(Slot) -> Value) {
        for (place, row) in (0u32..).zip(self.rows()) {
            let mut words = [b.i32(0); 4];
            for (own, slot) in words.iter_mut().zip(slots_in_row(row, self.of_patch)) {
                *own = word(slot);
            }
            b.store(Space::Host, b.iadd(record, 16 * place), b.vector(&words));
        }
    }
}
