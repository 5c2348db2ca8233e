//! Reads `library.shl`: every translation of a game, found by key. `docs/library.md` gives the format.
//!
//! Opening maps the file and reads its header alone. Each entry is checked and decompressed when it is asked for.

pub mod archive;
#[doc(hidden)]
pub mod format;
mod key;
#[doc(hidden)]
pub mod words;

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use format::{ENTRY_BYTES, Header, PAIR_BYTES};
pub use format::{Entry, Part};
pub use key::{Key, ParseKeyError};

/// Why a library, or one entry of it, cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a shaderlift library")]
    NotALibrary,
    #[error("the library has format {0}, which needs a later release of shaderlift")]
    Newer(u32),
    #[error("the library is damaged ({0}); build it again")]
    Damaged(&'static str),
    #[error("the library's entry for shader {0} is damaged; build it again")]
    DamagedEntry(Key),
    #[error("the archive was made of another build of the library; run `shaderlift archive` again")]
    StaleArchive,
}

/// The id of the compiler chain that built a library, written as 12 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChainId(pub [u8; 6]);

impl fmt::Display for ChainId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

/// What a runtime must know to tell whether it can bind a library's shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stamp {
    pub chain: ChainId,
    /// The version of the binding layout that the shaders were built for.
    pub abi_version: u32,
    /// Whether the shaders take guest addresses for the host's own (`raw_memory = "direct"`).
    pub direct_memory: bool,
}

impl Stamp {
    pub fn new(chain: ChainId, abi_version: u32, direct_memory: bool) -> Self {
        Self { chain, abi_version, direct_memory }
    }
}

/// An open library. It may be shared between threads.
pub struct Library {
    storage: Storage,
    header: Header,
    index: Range<usize>,
    pairs: Range<usize>,
}

enum Storage {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Storage {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl Library {
    /// Maps a library file. A build may replace the file meanwhile, but nothing may write into it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = File::open(path)?;
        // SAFETY: libraries are published by rename and never written in place, so the mapped bytes do not change.
        Self::new(Storage::Mapped(unsafe { memmap2::Mmap::map(&file) }?))
    }

    /// Opens a library that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Storage::Owned(bytes))
    }

    fn new(storage: Storage) -> Result<Self, Error> {
        let header = Header::decode(storage.bytes())?;
        if header.file_bytes() != Some(storage.bytes().len() as u64) {
            return Err(Error::Damaged("its length is not the one in its header"));
        }
        let index_start = header.index_offset as usize;
        let index_end = index_start + header.entries as usize * ENTRY_BYTES;
        Ok(Self { index: index_start..index_end, pairs: index_end..storage.bytes().len(), storage, header })
    }

    pub fn stamp(&self) -> Stamp {
        self.header.stamp
    }

    /// One part of one variant of a shader, or `None` if the library lacks it. Variant 0 is the default translation.
    pub fn get(&self, key: Key, variant: u16, part: Part) -> Result<Option<Vec<u8>>, Error> {
        let entry = self.entries_of(key).find(|entry| entry.variant == variant && entry.part == part);
        entry.map(|entry| self.read(&entry)).transpose()
    }

    /// Every entry, ordered by key, variant and part.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        self.index().iter().filter_map(Entry::decode)
    }

    /// The entries of one shader, ordered by variant and part.
    pub fn entries_of(&self, key: Key) -> impl Iterator<Item = Entry> + '_ {
        let index = self.index();
        index[first_place(index, key)..]
            .iter()
            .take_while(move |record| Entry::key_of(record) == key)
            .filter_map(Entry::decode)
    }

    /// Checks and decompresses an entry.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        entry.blob.unpack(entry.part, self.stored(entry)?).ok_or(Error::DamagedEntry(entry.key))
    }

    /// The stages that are known to run together, as (producer, consumer), in order.
    pub fn pairs(&self) -> impl Iterator<Item = (Key, Key)> + '_ {
        self.storage.bytes()[self.pairs.clone()].as_chunks::<PAIR_BYTES>().0.iter().map(format::decode_pair)
    }

    /// Checks the tables and every entry. This reads the whole file.
    pub fn verify(&self) -> Result<(), Error> {
        if format::checksum(&self.storage.bytes()[self.index.start..]) != self.header.tables_checksum {
            return Err(Error::Damaged("its index fails its checksum"));
        }
        self.entries().try_for_each(|entry| self.stored(&entry).map(drop))
    }

    /// An entry's bytes as they lie in the file, checked.
    #[doc(hidden)]
    pub fn stored(&self, entry: &Entry) -> Result<&[u8], Error> {
        let data = &self.storage.bytes()[..self.index.start];
        usize::try_from(entry.offset)
            .ok()
            .and_then(|offset| data.get(offset..)?.get(..entry.blob.stored_bytes as usize))
            .filter(|stored| entry.blob.matches(stored))
            .ok_or(Error::DamagedEntry(entry.key))
    }

    /// The whole file.
    #[doc(hidden)]
    pub fn as_bytes(&self) -> &[u8] {
        self.storage.bytes()
    }

    fn index(&self) -> &[[u8; ENTRY_BYTES]] {
        self.storage.bytes()[self.index.clone()].as_chunks().0
    }
}

/// Where the records of `key` start, or would. Keys are hashes, so a key's value says about where it lies, and a few
/// guesses touch far less memory than a binary search. Any other spread only costs a wider search.
fn first_place(index: &[[u8; ENTRY_BYTES]], key: Key) -> usize {
    let is_before = |record: &[u8; ENTRY_BYTES]| Entry::key_of(record) < key;
    let expected = |key: Key| ((u128::from(key.0) * index.len() as u128) >> 64) as usize;
    let correct = |guess: usize| match index.get(guess) {
        Some(record) => (guess + expected(key)).saturating_sub(expected(Entry::key_of(record))).min(index.len() - 1),
        None => guess,
    };
    let guess = correct(correct(expected(key)));
    let mut reach = 8usize;
    loop {
        let low = guess.saturating_sub(reach);
        let high = guess.saturating_add(reach).min(index.len());
        if (low == 0 || is_before(&index[low])) && index.get(high).is_none_or(|record| !is_before(record)) {
            return low + index[low..high].partition_point(is_before);
        }
        reach = reach.saturating_mul(4);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guessing_finds_the_place_that_a_binary_search_does_however_keys_are_spread() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, mask) in [(0, 0), (1, u64::MAX), (3000, u64::MAX), (3000, 0xff), (3000, 0xf << 60), (50, 0)] {
            let mut keys: Vec<u64> = (0..count).map(|_| random.u64(..) & mask).collect();
            keys.sort_unstable();
            let record = |key: &u64| std::array::from_fn(|at| key.to_le_bytes().get(at).copied().unwrap_or(0));
            let index: Vec<_> = keys.iter().map(record).collect();
            for key in keys.iter().flat_map(|key| [*key, key.wrapping_add(1), !key]).chain([0, u64::MAX]) {
                assert_eq!(first_place(&index, Key(key)), keys.partition_point(|other| *other < key));
            }
        }
    }
}
