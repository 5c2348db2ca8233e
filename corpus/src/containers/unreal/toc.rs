//! The table of contents of an IoStore container (`.utoc`), versions 1 to 10.
//!
//! A container is a set of *chunks*, each a range of one long stream. The stream is cut into blocks of one size, which
//! are compressed one by one and lie in the container's `.ucas` files.

use rustc_hash::FxHashMap;

use super::read_string;
use crate::containers::fault::{Parsed, require, unless_damaged};
use crate::containers::fields::{Cursor, Fields, text_of};
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;

pub(in crate::containers) const MAGIC: &[u8] = b"-==--==--==--==-";

const VERSION_AT: u64 = 16;
const SIZES_AT: u64 = 20;
const FLAGS_AT: u64 = 80;
const SEED_COUNT_AT: u64 = 84;
const PARTITION_SIZE_AT: u64 = 88;
const OVERFLOW_COUNT_AT: u64 = 96;

const IS_ENCRYPTED: u8 = 2;
const IS_SIGNED: u8 = 4;
const HAS_DIRECTORY: u8 = 8;

/// The first version with each feature. Unreal 5 starts at the perfect hash, and numbers the types of chunks anew.
const PARTITIONS: u8 = 3;
const PERFECT_HASH: u8 = 4;
const HASH_OVERFLOW: u8 = 5;
const LATEST_VERSION: u8 = 10;

const CHUNK_ID_BYTES: usize = 12;
const CHUNK_RANGE_BYTES: u64 = 10;
const BLOCK_RECORD_BYTES: u64 = 12;
const BLOCK_SIGNATURE_BYTES: u64 = 20;

/// Names a chunk in all containers of a game. Its last byte is the chunk's type.
pub(in crate::containers) type ChunkId = [u8; CHUNK_ID_BYTES];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ChunkKind {
    ShaderLibrary,
    /// A group of shaders, or in Unreal 4 one shader, compressed by itself.
    ShaderCode,
    Other,
}

pub(super) struct Chunk {
    pub id: ChunkId,
    pub kind: ChunkKind,
    /// Where it lies in the stream.
    pub offset: u64,
    pub bytes: u64,
}

pub(super) struct BlockRecord {
    /// Counted through all partitions, as if each were of the full size.
    pub position: u64,
    pub stored_bytes: u64,
    pub unpacked_bytes: u64,
    pub method: u8,
}

pub(super) struct Toc {
    pub chunks: Vec<Chunk>,
    block_records: Vec<u8>,
    pub block_bytes: u64,
    pub partition_count: u64,
    pub partition_bytes: u64,
    pub method_names: Vec<String>,
    /// The file name of each chunk that has one, by the chunk's number.
    pub file_names: FxHashMap<usize, String>,
}

impl Toc {
    pub fn parse(toc: &[u8]) -> Parsed<Self> {
        require(toc.starts_with(MAGIC), "it is not an IoStore table of contents")?;
        let version = toc.u8_at(VERSION_AT)?;
        let flags = toc.u8_at(FLAGS_AT)?;
        if flags & IS_ENCRYPTED != 0 {
            return Err(Obstacle::Encrypted("IoStore container").into());
        }
        if version > LATEST_VERSION {
            return Err(Obstacle::UnknownVersion { format: "IoStore container", version: version.into() }.into());
        }
        let mut sizes = Cursor::new(Region::of(toc)).at(SIZES_AT);
        let header_bytes = sizes.size()?;
        let chunk_count = sizes.size()?;
        let block_count = sizes.size()?;
        let block_record_bytes = sizes.size()?;
        let method_count = sizes.size()?;
        let method_name_bytes = sizes.size()?;
        let block_bytes = sizes.size()?;
        let directory_bytes = sizes.size()?;
        let partition_count = sizes.size()?;
        let is_valid = block_record_bytes == BLOCK_RECORD_BYTES && (block_bytes > 0 || chunk_count == 0);
        require(is_valid && method_count <= u8::MAX.into(), "its header is not valid")?;
        let has_partitions = version >= PARTITIONS && partition_count > 1;
        let seed_count = if version >= PERFECT_HASH { toc.size_at(SEED_COUNT_AT)? } else { 0 };
        let overflow_count = if version >= HASH_OVERFLOW { toc.size_at(OVERFLOW_COUNT_AT)? } else { 0 };

        let mut tables = Cursor::new(Region::of(toc)).at(header_bytes);
        let chunks = read_chunks(&mut tables, chunk_count, version)?;
        tables.skip(4 * (seed_count + overflow_count))?;
        let block_records = tables.take(block_count * BLOCK_RECORD_BYTES)?.load()?.into_owned();
        let mut method_names = Vec::new();
        for _ in 0..method_count {
            method_names.push(text_of(&tables.take(method_name_bytes)?.load()?));
        }
        // The rest holds only names, so the chunks are searched without it too.
        let mut read_names = || {
            if flags & IS_SIGNED != 0 {
                let signature_bytes = tables.size()?;
                tables.skip(2 * signature_bytes + block_count * BLOCK_SIGNATURE_BYTES)?;
            }
            read_file_names(tables.take(if flags & HAS_DIRECTORY != 0 { directory_bytes } else { 0 })?)
        };
        Ok(Self {
            chunks,
            block_records,
            block_bytes,
            partition_count: if has_partitions { partition_count } else { 1 },
            partition_bytes: if has_partitions { toc.u64_at(PARTITION_SIZE_AT)?.max(1) } else { u64::MAX },
            method_names,
            file_names: unless_damaged(read_names())?.unwrap_or_default(),
        })
    }

    pub fn block(&self, index: u64) -> Parsed<BlockRecord> {
        let mut fields = Cursor::new(Region::of(&self.block_records)).at(index * BLOCK_RECORD_BYTES);
        Ok(BlockRecord {
            position: fields.uint::<5>()?,
            stored_bytes: fields.uint::<3>()?,
            unpacked_bytes: fields.uint::<3>()?,
            method: fields.u8()?,
        })
    }
}

fn read_chunks(tables: &mut Cursor, count: u64, version: u8) -> Parsed<Vec<Chunk>> {
    let mut ids = Cursor::new(tables.take(count * CHUNK_ID_BYTES as u64)?);
    let mut ranges = Cursor::new(tables.take(count * CHUNK_RANGE_BYTES)?).big_endian(true);
    let mut chunks = Vec::new();
    for _ in 0..count {
        let id: ChunkId = ids.array()?;
        let [.., chunk_type] = id;
        let kind = match (version >= PERFECT_HASH, chunk_type) {
            (true, 8) => ChunkKind::ShaderLibrary,
            (true, 9) | (false, 12) => ChunkKind::ShaderCode,
            _ => ChunkKind::Other,
        };
        chunks.push(Chunk { id, kind, offset: ranges.uint::<5>()?, bytes: ranges.uint::<5>()? });
    }
    Ok(chunks)
}

/// A directory is a mount point, a tree of folders, a list of files, and the strings that both refer to.
fn read_file_names(directory: Region) -> Parsed<FxHashMap<usize, String>> {
    const FOLDER_BYTES: u64 = 16;
    const FILE_BYTES: u64 = 12;
    let mut fields = Cursor::new(directory);
    let _mount_point = read_string(&mut fields)?;
    let _folders = fields.counted(FOLDER_BYTES)?;
    let files = fields.counted(FILE_BYTES)?.load()?;
    let strings = (0..fields.u32()?).map(|_| read_string(&mut fields)).collect::<Parsed<Vec<_>>>()?;

    let mut names = FxHashMap::default();
    for file in files.chunks(FILE_BYTES as usize) {
        let [name, _next_in_folder, chunk] = file.u32s_at(0)?;
        names.extend(strings.get(name as usize).map(|name| (chunk as usize, name.clone())));
    }
    Ok(names)
}
