//! The records of a library file, shared by the reader here and the writer in `shaderlift-corpus`.
//!
//! Runtimes need only what the parent module exports; the rest is not a stable interface.

use super::{ChainId, Error, Key, Stamp};

pub const MAGIC: &[u8; 4] = b"SHLB";
/// The latest version. The versions have one layout, and differ in their [codecs](super::codec::Codec).
pub const VERSION: u32 = 2;
pub const HEADER_BYTES: usize = 64;
pub const ENTRY_BYTES: usize = 32;
pub const PAIR_BYTES: usize = 16;

pub fn checksum(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub version: u32,
    pub stamp: Stamp,
    pub index_offset: u64,
    pub entries: u32,
    pub pairs: u32,
    pub tables_checksum: u64,
    /// The length of the [assumed host](super::AssumedHost), which follows the header.
    pub host_bytes: u32,
    pub host_checksum: u32,
}

/// A library that assumes the default host stores no text for it, and 0 here.
pub fn host_checksum(text: &[u8]) -> u32 {
    if text.is_empty() { 0 } else { checksum(text) as u32 }
}

impl Header {
    pub fn encode(&self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        put(&mut bytes, 0, *MAGIC);
        put(&mut bytes, 4, self.version.to_le_bytes());
        put(&mut bytes, 8, self.stamp.abi_version.to_le_bytes());
        put(&mut bytes, 12, u32::from(self.stamp.direct_memory).to_le_bytes());
        put(&mut bytes, 16, self.stamp.chain.0);
        put(&mut bytes, 24, self.index_offset.to_le_bytes());
        put(&mut bytes, 32, self.entries.to_le_bytes());
        put(&mut bytes, 36, self.pairs.to_le_bytes());
        put(&mut bytes, 40, self.tables_checksum.to_le_bytes());
        put(&mut bytes, 48, self.host_bytes.to_le_bytes());
        put(&mut bytes, 52, self.host_checksum.to_le_bytes());
        let own_checksum = checksum(&bytes[..56]);
        put(&mut bytes, 56, own_checksum.to_le_bytes());
        bytes
    }

    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        if file.first_chunk().is_some_and(has_damaged_start) {
            return Err(Error::Damaged("its header fails its checksum"));
        }
        if !file.starts_with(MAGIC) {
            return Err(Error::NotALibrary);
        }
        let bytes = file.first_chunk::<HEADER_BYTES>().ok_or(Error::Damaged("its header is cut short"))?;
        let word = |at| u32::from_le_bytes(field(bytes, at));
        let long = |at| u64::from_le_bytes(field(bytes, at));
        if word(4) > VERSION {
            return Err(Error::Newer(word(4)));
        }
        if long(56) != checksum(&bytes[..56]) {
            return Err(Error::Damaged("its header fails its checksum"));
        }
        Ok(Self {
            version: word(4),
            stamp: Stamp::new(ChainId(field(bytes, 16)), word(8), word(12) == 1),
            index_offset: long(24),
            entries: word(32),
            pairs: word(36),
            tables_checksum: long(40),
            host_bytes: word(48),
            host_checksum: word(52),
        })
    }

    /// Stands for all of a library's entries and pairs.
    pub fn library_id(&self) -> String {
        format!("{:016x}", self.tables_checksum)
    }

    pub fn file_bytes(&self) -> Option<u64> {
        let tables = u64::from(self.entries) * ENTRY_BYTES as u64 + u64::from(self.pairs) * PAIR_BYTES as u64;
        self.index_offset.checked_add(tables)
    }
}

/// Whether a header is a sound one of a known version but for its magic or its version. It is then neither another kind
/// of file nor a later release's, whose checksum would cover what it has there.
fn has_damaged_start(header: &[u8; HEADER_BYTES]) -> bool {
    (1..=VERSION).any(|version| {
        let mut mended = *header;
        put(&mut mended, 0, *MAGIC);
        put(&mut mended, 4, version.to_le_bytes());
        mended != *header && checksum(&mended[..56]) == u64::from_le_bytes(field(header, 56))
    })
}

/// What an entry holds. Each target has its own reflection, since their needs and losses differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Part {
    /// A SPIR-V module, in little-endian words.
    Spirv = 0,
    /// The stored [reflection](crate::Reflection) of that module.
    SpirvReflection = 1,
    /// Metal Shading Language source, in UTF-8.
    Msl = 2,
    /// The stored reflection of that source.
    MslReflection = 3,
    /// Why the build has no SPIR-V module for this variant, in UTF-8.
    SpirvFailure = 4,
    /// Why the build has no MSL source for this variant, in UTF-8.
    MslFailure = 5,
    /// The parts of an [archive](super::archive).
    #[doc(hidden)]
    ArchiveFacts = 16,
    #[doc(hidden)]
    PipelineList = 17,
    #[doc(hidden)]
    VulkanCache = 18,
    #[doc(hidden)]
    Metallib = 19,
}

impl Part {
    const ALL: &[Self] = &[
        Self::Spirv,
        Self::SpirvReflection,
        Self::Msl,
        Self::MslReflection,
        Self::SpirvFailure,
        Self::MslFailure,
        Self::ArchiveFacts,
        Self::PipelineList,
        Self::VulkanCache,
        Self::Metallib,
    ];
}

/// The parts that belong to one target. A variant has either its code and its reflection, or its failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LibraryParts {
    /// Holds the code.
    pub code: Part,
    /// Holds the reflection.
    pub reflection: Part,
    /// Holds the reason why there is no code.
    pub failure: Part,
}

impl LibraryParts {
    /// Those of SPIR-V.
    pub const SPIRV: Self = Self { code: Part::Spirv, reflection: Part::SpirvReflection, failure: Part::SpirvFailure };
    /// Those of MSL.
    pub const MSL: Self = Self { code: Part::Msl, reflection: Part::MslReflection, failure: Part::MslFailure };

    /// Whether a part is one of these.
    pub fn includes(self, part: Part) -> bool {
        [self.code, self.reflection, self.failure].contains(&part)
    }
}

/// How some bytes are stored: compressed, or as they are if that is no longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub stored_bytes: u32,
    pub plain_bytes: u32,
    pub checksum: u32,
}

impl Blob {
    pub fn describe(stored: &[u8], plain_bytes: u32) -> Self {
        Self { stored_bytes: stored.len() as u32, plain_bytes, checksum: Self::checksum_of(stored, plain_bytes) }
    }

    pub fn matches(&self, stored: &[u8]) -> bool {
        stored.len() == self.stored_bytes as usize && Self::checksum_of(stored, self.plain_bytes) == self.checksum
    }

    fn checksum_of(stored: &[u8], plain_bytes: u32) -> u32 {
        checksum(stored) as u32 ^ plain_bytes
    }
}

/// One row of a library's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The shader.
    pub key: Key,
    /// Its variant, where 0 is the default.
    pub variant: u16,
    /// What the entry holds of that variant.
    pub part: Part,
    #[doc(hidden)]
    pub offset: u64,
    #[doc(hidden)]
    pub blob: Blob,
}

impl Entry {
    #[doc(hidden)]
    pub fn new(key: Key, variant: u16, part: Part, offset: u64, blob: Blob) -> Self {
        Self { key, variant, part, offset, blob }
    }

    /// The entry's length once it is decompressed.
    pub fn bytes(&self) -> usize {
        self.blob.plain_bytes as usize
    }

    #[doc(hidden)]
    pub fn encode(&self) -> [u8; ENTRY_BYTES] {
        let mut record = [0; ENTRY_BYTES];
        put(&mut record, 0, self.key.0.to_le_bytes());
        put(&mut record, 8, self.variant.to_le_bytes());
        put(&mut record, 10, (self.part as u16).to_le_bytes());
        let checksum = self.blob.checksum ^ identity_checksum(&record);
        put(&mut record, 12, checksum.to_le_bytes());
        put(&mut record, 16, self.offset.to_le_bytes());
        put(&mut record, 24, self.blob.stored_bytes.to_le_bytes());
        put(&mut record, 28, self.blob.plain_bytes.to_le_bytes());
        record
    }

    /// `None` for a part that this release does not know.
    pub(super) fn decode(record: &[u8; ENTRY_BYTES]) -> Option<Self> {
        let word = |at| u32::from_le_bytes(field(record, at));
        let part = u16::from_le_bytes(field(record, 10));
        Some(Self {
            key: Self::key_of(record),
            variant: u16::from_le_bytes(field(record, 8)),
            part: Part::ALL.iter().copied().find(|known| *known as u16 == part)?,
            offset: u64::from_le_bytes(field(record, 16)),
            blob: Blob {
                stored_bytes: word(24),
                plain_bytes: word(28),
                checksum: word(12) ^ identity_checksum(record),
            },
        })
    }

    pub(super) fn key_of(record: &[u8; ENTRY_BYTES]) -> Key {
        Key(u64::from_le_bytes(field(record, 0)))
    }
}

/// Ties an entry's checksum to its key, variant and part, so that a damaged index cannot serve another's code.
fn identity_checksum(record: &[u8; ENTRY_BYTES]) -> u32 {
    checksum(&record[..12]) as u32
}

pub fn encode_pair((producer, consumer): (Key, Key)) -> [u8; PAIR_BYTES] {
    let mut record = [0; PAIR_BYTES];
    put(&mut record, 0, producer.0.to_le_bytes());
    put(&mut record, 8, consumer.0.to_le_bytes());
    record
}

pub(super) fn decode_pair(record: &[u8; PAIR_BYTES]) -> (Key, Key) {
    (Key(u64::from_le_bytes(field(record, 0))), Key(u64::from_le_bytes(field(record, 8))))
}

fn field<const N: usize>(record: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| record[at + index])
}

fn put<const N: usize>(record: &mut [u8], at: usize, value: [u8; N]) {
    record[at..at + N].copy_from_slice(&value);
}
