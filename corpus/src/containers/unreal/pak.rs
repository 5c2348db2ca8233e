//! Unreal's pak files, versions 1 to 15.
//!
//! A footer leads to an index, which lists the members (see `pak_index`). Each member is a copy of its entry and then
//! its data, stored or in blocks that are compressed one by one.

use sha1::{Digest, Sha1};

use super::pak_index::{self, Entry};
use super::{codec_numbered, looks_like_hashes, payload};
use crate::containers::codecs::Codec;
use crate::containers::codecs::blocks::{Block, Blocks};
use crate::containers::fault::{Fault, Parsed, damaged, require};
use crate::containers::fields::{Cursor, Fields, text_of};
use crate::containers::formats::Edges;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const MAGIC: [u8; 4] = 0x5a6f_12e1_u32.to_le_bytes();
/// The magic, the version, and the index's offset, length and hash. Later versions put more after these.
const MIN_FOOTER_BYTES: usize = 44;
pub(super) const HASH_BYTES: usize = 20;
const METHOD_NAME_BYTES: u64 = 32;
const MAX_METHOD_NAMES: u64 = 5;

/// The first version with each feature.
pub(super) mod version {
    pub const NO_TIMESTAMPS: u32 = 2;
    pub const BLOCKS: u32 = 3;
    pub const INDEX_ENCRYPTION: u32 = 4;
    pub const RELATIVE_BLOCKS: u32 = 5;
    pub const NAMED_METHODS: u32 = 8;
    /// This version alone has it.
    pub const FROZEN_INDEX: u32 = 9;
    pub const ENCODED_ENTRIES: u32 = 10;
    pub const ENCRYPTION_METHODS: u32 = 15;
    pub const LATEST: u32 = 15;
}

pub(super) struct Footer {
    pub version: u32,
    pub index_at: u64,
    index_bytes: u64,
    /// The index's SHA-1. Some tools leave it zero.
    index_hash: [u8; HASH_BYTES],
    is_index_encrypted: bool,
    is_index_frozen: bool,
    method_names: Vec<String>,
    /// Whether each encrypted entry has an initialisation vector.
    pub has_counter_mode: bool,
}

impl Footer {
    /// Finds the footer in a file's last bytes. Its length depends on the version, so its magic is searched for.
    fn find(tail: &[u8]) -> Option<Self> {
        let last_start = tail.len().checked_sub(MIN_FOOTER_BYTES)?;
        let candidates = memchr::memrchr_iter(MAGIC[0], &tail[..=last_start]);
        candidates
            .filter(|&at| at > 0 && tail[at..].starts_with(&MAGIC))
            .find_map(|at| Self::parse(&tail[at - 1..]).ok())
    }

    /// `bytes` start with the flag before the magic, and end where the file does.
    fn parse(bytes: &[u8]) -> Parsed<Self> {
        const MAX_LIKELY_VERSION: u32 = 64;
        const ENCRYPTION_METHOD_AT: u64 = 4;
        const COUNTER_MODE: u8 = 2;
        let mut fields = Cursor::new(Region::of(bytes));
        let encryption_flag = fields.u8()?;
        let _magic = fields.u32()?;
        let version = fields.u32()?;
        require((1..=MAX_LIKELY_VERSION).contains(&version), "it has no likely version")?;
        let index_at = fields.u64()?;
        let index_bytes = fields.u64()?;
        let index_hash = fields.array()?;
        let is_index_frozen = version == version::FROZEN_INDEX && fields.u8()? != 0;

        let mut method_names = Vec::new();
        if version >= version::NAMED_METHODS {
            for _ in 0..MAX_METHOD_NAMES.min(fields.rest().len() / METHOD_NAME_BYTES) {
                method_names.push(text_of(&fields.take(METHOD_NAME_BYTES)?.load()?));
            }
        }
        let encryption_method = fields.rest().load()?.u8_at(ENCRYPTION_METHOD_AT).unwrap_or(0);
        Ok(Self {
            version,
            index_at,
            index_bytes,
            index_hash,
            is_index_encrypted: version >= version::INDEX_ENCRYPTION && encryption_flag != 0,
            is_index_frozen,
            method_names,
            has_counter_mode: version >= version::ENCRYPTION_METHODS && encryption_method == COUNTER_MODE,
        })
    }

    /// Unreal 4.22 wrote version 8 with four method names, and one byte for an entry's method.
    pub fn has_short_methods(&self) -> bool {
        self.version == version::NAMED_METHODS && (self.method_names.len() as u64) < MAX_METHOD_NAMES
    }

    /// The codec of an entry's `method`. Before methods had names, it is a set of flags.
    fn codec(&self, method: u32, first_block: Region) -> Parsed<Codec> {
        const METHOD_FLAGS: u32 = 0xf;
        const ZLIB: u32 = 1;
        const GZIP: u32 = 2;
        const CUSTOM: u32 = 4;
        const HEADER_BYTES: u64 = 16;
        if self.version >= version::NAMED_METHODS {
            return codec_numbered(method, &self.method_names);
        }
        let codec = match method & METHOD_FLAGS {
            ZLIB => Some(Codec::Zlib),
            GZIP => Some(Codec::Gzip),
            CUSTOM => payload::codec_by_header(&first_block.head(HEADER_BYTES)?),
            _ => None,
        };
        Ok(codec.ok_or_else(|| Obstacle::UnknownCompression(format!("pak method {method}")))?)
    }
}

pub(in crate::containers) fn has_footer(tail: &[u8]) -> bool {
    Footer::find(tail).is_some()
}

/// Whether `head` starts with the copy of an entry, as a pak does.
pub(in crate::containers) fn starts_with_entry(head: &[u8]) -> bool {
    const MAX_LIKELY_BYTES: u64 = 1 << 40;
    /// Whatever the version, these bytes are part of the member's hash.
    const HASH: std::ops::Range<usize> = 36..45;
    let mut fields = Cursor::new(Region::of(head));
    let is_size = |field: Parsed<u64>| field.is_ok_and(|bytes| (1..MAX_LIKELY_BYTES).contains(&bytes));
    fields.u64().is_ok_and(|offset| offset == 0)
        && is_size(fields.u64())
        && is_size(fields.u64())
        && head.get(HASH).is_some_and(looks_like_hashes)
}

pub(in crate::containers) fn read(scan: &mut Scan, pak: Region) -> Parsed<()> {
    let footer = Footer::find(&pak.tail(Edges::TAIL_BYTES)?).ok_or(Fault::Absent)?;
    let index = pak.part(footer.index_at, footer.index_bytes);
    // An archive whose last member is a pak ends with that footer too, and its offsets count from elsewhere.
    if pak.holds(0, &[0; 8])? {
        scan.confirm();
    }
    if footer.version > version::LATEST {
        return Err(Obstacle::UnknownVersion { format: "pak", version: footer.version }.into());
    }

    let listed = scan.contain(|scan| {
        if footer.is_index_encrypted {
            return Err(Obstacle::Encrypted("pak index").into());
        }
        if footer.is_index_frozen {
            return Err(Fault::Absent);
        }
        let index = index?;
        scan.budget.spend(index.len())?;
        let index = index.load()?;
        let members = pak_index::read(scan, pak, &index, &footer)?;
        // Zeros read as an empty index.
        if members.is_empty() {
            require(!starts_with_entry(&pak.head(Edges::HEAD_BYTES)?), "its index lists none of its members")?;
            return Err(Fault::Absent);
        }
        // Most of such an index is still right, and it alone has the members' names.
        if footer.index_hash != [0; HASH_BYTES] && footer.index_hash != *Sha1::digest(&index) {
            scan.note(&damaged("its index fails its hash, so some members may be missed"));
        }
        Ok(members)
    })?;
    let mut members = match listed {
        Some(members) => {
            scan.claim(pak);
            members
        }
        None if !scan.is_certain() => return Err(Fault::Absent),
        // The members may be encrypted too, and nothing says which are. The usual search finds what is plain.
        None if footer.is_index_encrypted => return Ok(()),
        None => {
            let walk = pak_index::walk(scan, pak, &footer)?;
            if footer.is_index_frozen && walk.end < footer.index_at {
                scan.note(&Obstacle::FrozenIndex.into());
            }
            scan.claim(pak.clipped(0, walk.end));
            walk.members
        }
    };
    members.retain(|member| !member.entry.is_deleted && member.unpacked_bytes > 0);
    members.sort_by_key(|member| member.entry.data_at);
    scan.members(&members, |scan, entry| search_member(scan, pak, &footer, entry))
}

fn search_member(scan: &mut Scan, pak: Region, footer: &Footer, entry: &Entry) -> Parsed<()> {
    if entry.is_encrypted {
        return Err(Obstacle::Encrypted("pak member").into());
    }
    if entry.method == 0 {
        return scan.search_member(pak.part(entry.data_at, entry.unpacked_bytes)?);
    }

    let codec = footer.codec(entry.method, entry.data(pak))?;
    let block_bytes = if entry.blocks.len() == 1 { entry.unpacked_bytes } else { entry.block_bytes };
    let mut left = entry.unpacked_bytes;
    let mut blocks = Vec::new();
    for range in &entry.blocks {
        let packed = pak.part(range.start, range.end.saturating_sub(range.start))?;
        scan.budget.spend(packed.len())?;
        blocks.push(Block { packed, codec, unpacked_bytes: left.min(block_bytes) });
        left = left.saturating_sub(block_bytes);
    }
    require(left == 0, "its blocks are too few for its size")?;
    scan.search_member(Blocks::new(scan.finder, blocks)?.region())
}
