//! Reads `library.shl`: every translation of a game, found by key. `docs/library.md` gives the format.
//!
//! Opening reads the header and the index, and checks both. An entry is read, checked and decompressed when it is
//! asked for. So damage anywhere in the file is an error, and is never taken for a missing or a different entry.

pub mod archive;
#[doc(hidden)]
pub mod codec;
#[doc(hidden)]
pub mod format;
mod host;
#[doc(hidden)]
pub mod instructions;
mod key;
#[doc(hidden)]
pub mod storage;
mod tables;
#[doc(hidden)]
pub mod words;

use std::fs::File;
use std::path::Path;
use std::{fmt, io};

use codec::Codec;
pub use format::{Entry, LibraryParts, Part};
use format::{HEADER_BYTES, Header};
pub use host::AssumedHost;
pub use key::{Key, ParseKeyError};
use storage::Storage;
use tables::Tables;

use crate::abi;

/// Why a library, or one entry of it, cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system could not read the file.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not start as a library does.
    #[error("not a shaderlift library")]
    NotALibrary,
    /// The file has this version of the format, which is from a later release.
    #[error("the library has format {0}, which needs a later release of shaderlift")]
    Newer(u32),
    /// The header or the index is damaged in the way that is named.
    #[error("the library is damaged ({0}); build it again")]
    Damaged(&'static str),
    /// An entry of this shader is not what the index says.
    #[error("the library's entry for shader {0} is damaged, or was overwritten while it was open; build it again")]
    DamagedEntry(Key),
    /// The archive does not belong to the library.
    #[error("the archive was made of another build of the library; run `shaderlift archive` again")]
    StaleArchive,
    /// A pipeline archive is damaged, or its file is something else.
    #[error("the archive is damaged; run `shaderlift archive` again")]
    DamagedArchive,
    /// The library's shaders are for this version of the ABI, and this release binds another.
    #[error("the library's shaders are for ABI {0}, and this release binds ABI {current}; build it again", current = abi::VERSION)]
    OtherAbi(u32),
}

/// The id of the compiler chain that built a library, written as 12 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChainId(pub [u8; 6]);

impl fmt::Display for ChainId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.0 {
            write!(out, "{byte:02x}")?;
        }
        Ok(())
    }
}

/// What a runtime must know to tell whether it can bind a library's shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stamp {
    /// The compiler that built the shaders.
    pub chain: ChainId,
    /// The version of the binding layout that the shaders were built for.
    pub abi_version: u32,
    /// Whether the shaders take guest addresses for the host's own (`raw_memory = "direct"`).
    pub direct_memory: bool,
}

impl Stamp {
    /// A stamp with these fields.
    pub fn new(chain: ChainId, abi_version: u32, direct_memory: bool) -> Self {
        Self { chain, abi_version, direct_memory }
    }

    /// Fails unless this release can bind the library's shaders. A library of any ABI can still be read.
    pub fn check_abi(&self) -> Result<(), Error> {
        if self.abi_version == abi::VERSION { Ok(()) } else { Err(Error::OtherAbi(self.abi_version)) }
    }
}

/// An open library. It may be shared between threads.
pub struct Library {
    storage: Storage,
    header: Header,
    host: String,
    tables: Tables,
}

impl Library {
    /// Opens a library file, and keeps it open.
    ///
    /// A build may replace the file meanwhile, since it does so by renaming. If something writes into the file, as
    /// `cp` does, the entries that changed give [`Error::DamagedEntry`] until the library is opened again.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Storage::File(File::open(path)?))
    }

    /// Opens a library that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Storage::Memory(bytes))
    }

    fn new(storage: Storage) -> Result<Self, Error> {
        const WRONG_LENGTH: Error = Error::Damaged("its length is not the one in its header");
        let length = storage.len()?;
        let header = Header::decode(&storage.read(0, length.min(HEADER_BYTES as u64))?.ok_or(WRONG_LENGTH)?)?;
        if header.file_bytes() != Some(length) {
            return Err(WRONG_LENGTH);
        }
        let tables = Tables::read(&storage, &header, length - header.index_offset)?;
        let host = storage.read(HEADER_BYTES as u64, header.index_offset.min(header.host_bytes.into()))?;
        let host = host.filter(|text| format::host_checksum(text) == header.host_checksum);
        let host = host.and_then(|text| String::from_utf8(text).ok());
        let host = host.ok_or(Error::Damaged("its host's description fails its checksum"))?;
        Ok(Self { storage, header, host, tables })
    }

    /// The chain, the ABI and the memory mode that it was built with.
    pub fn stamp(&self) -> Stamp {
        self.header.stamp
    }

    /// The rest of its stamp: the Vulkan host that it was built for. Release 0.1.0 did not record that.
    pub fn assumed_host(&self) -> AssumedHost {
        AssumedHost::decode(&self.host)
    }

    /// One part of one variant of a shader, or `None` if the library lacks it. Variant 0 is the default translation.
    ///
    /// A shader that failed in the build has no code. It has the message of its failure as a part instead.
    pub fn get(&self, key: Key, variant: u16, part: Part) -> Result<Option<Vec<u8>>, Error> {
        let entry = self.entries_of(key).find(|entry| entry.variant == variant && entry.part == part);
        entry.map(|entry| self.read(&entry)).transpose()
    }

    /// Every entry, ordered by key, variant and part.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        self.tables.index().iter().filter_map(Entry::decode)
    }

    /// The entries of one shader, ordered by variant and part.
    pub fn entries_of(&self, key: Key) -> impl Iterator<Item = Entry> + '_ {
        self.tables.records_of(key).filter_map(Entry::decode)
    }

    /// Reads, checks and decompresses an entry.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        let codec = Codec::of(self.header.version, entry.part);
        codec.unpack(self.stored(entry)?, entry.bytes()).ok_or(Error::DamagedEntry(entry.key))
    }

    /// The stages that are known to run together, as (producer, consumer), in order.
    pub fn pairs(&self) -> impl Iterator<Item = (Key, Key)> + '_ {
        self.tables.pairs().iter().map(format::decode_pair)
    }

    /// Checks every entry. This reads the whole file.
    pub fn verify(&self) -> Result<(), Error> {
        for entry in self.entries() {
            self.stored(&entry)?;
        }
        Ok(())
    }

    /// An entry's bytes as they lie in the file, checked.
    #[doc(hidden)]
    pub fn stored(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        let length = u64::from(entry.blob.stored_bytes);
        if entry.offset.saturating_add(length) > self.header.index_offset {
            return Err(Error::DamagedEntry(entry.key));
        }
        let stored = self.storage.read(entry.offset, length)?;
        stored.filter(|stored| entry.blob.matches(stored)).ok_or(Error::DamagedEntry(entry.key))
    }

    /// Fills `buffer` from an offset in the file, unchecked.
    #[doc(hidden)]
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.storage.fill(offset, buffer)?.then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    /// The version of its format.
    #[doc(hidden)]
    pub fn version(&self) -> u32 {
        self.header.version
    }

    /// Stands for all of its entries and pairs.
    #[doc(hidden)]
    pub fn id(&self) -> String {
        self.header.library_id()
    }
}
