//! The two tables at the end of a library, the index and the pairs, held in memory while the library is open.

use std::io;

use memmap2::MmapMut;

use super::format::{self, ENTRY_BYTES, Header, PAIR_BYTES};
use super::storage::Storage;
use super::{Entry, Error, Key};

type Record = [u8; ENTRY_BYTES];

/// How many records on each side of a guess are searched first.
const FIRST_REACH: usize = 8;

/// Tables that have passed their checksum.
pub(super) struct Tables {
    bytes: MmapMut,
    index_bytes: usize,
}

impl Tables {
    /// Reads the tables, which take the last `length` bytes of the storage.
    pub fn read(storage: &Storage, header: &Header, length: u64) -> Result<Self, Error> {
        let mut bytes = allocate(length)?;
        let is_whole = storage.fill(header.index_offset, &mut bytes)?;
        if !is_whole || format::checksum(&bytes) != header.tables_checksum {
            return Err(Error::Damaged("its index fails its checksum"));
        }
        Ok(Self { bytes, index_bytes: header.entries as usize * ENTRY_BYTES })
    }

    pub fn index(&self) -> &[Record] {
        self.bytes[..self.index_bytes].as_chunks().0
    }

    pub fn records_of(&self, key: Key) -> impl Iterator<Item = &Record> {
        let index = self.index();
        index[lower_bound(index, key)..].iter().take_while(move |record| Entry::key_of(record) == key)
    }

    pub fn pairs(&self) -> &[[u8; PAIR_BYTES]] {
        self.bytes[self.index_bytes..].as_chunks().0
    }
}

/// Allocates zeroed memory, in huge pages where the system has them.
///
/// The index of a large game takes 16 MB. With small pages, half of the time to open it goes to page faults.
fn allocate(length: u64) -> io::Result<MmapMut> {
    let length = usize::try_from(length).map_err(|_| io::ErrorKind::OutOfMemory)?;
    let memory = MmapMut::map_anon(length)?;
    // This is only advice, which a kernel without huge pages refuses.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

/// Returns the position of the first record whose key is not less than `key`.
///
/// This is an interpolation search. Keys are hashes, so a key's value says about where it lies, and a few guesses
/// touch far less memory than a binary search does. Keys that are spread unevenly only cost a wider search.
fn lower_bound(index: &[Record], key: Key) -> usize {
    let Some(last) = index.len().checked_sub(1) else { return 0 };
    let expected_position = |key: Key| ((u128::from(key.0) * index.len() as u128) >> u64::BITS) as usize;
    let mut guess = expected_position(key);
    for _ in 0..2 {
        let found = Entry::key_of(&index[guess]);
        guess = (guess + expected_position(key)).saturating_sub(expected_position(found)).min(last);
    }

    let is_before = |record: &Record| Entry::key_of(record) < key;
    let mut reach = FIRST_REACH;
    loop {
        let low = guess.saturating_sub(reach);
        let high = guess.saturating_add(reach).min(index.len());
        let starts_early_enough = low == 0 || is_before(&index[low]);
        let ends_late_enough = high == index.len() || !is_before(&index[high]);
        if starts_early_enough && ends_late_enough {
            return low + index[low..high].partition_point(is_before);
        }
        reach = reach.saturating_mul(4);
    }
}

#[cfg(test)]
#[path = "../../tests/unit/tables.rs"]
mod tests;
