//! Searches an IoStore container: a `.utoc` file (see `toc`) and the `.ucas` *partitions* beside it.
//!
//! Unreal 5 compresses shaders in groups, each a chunk. Only a *shader library* chunk says what a group unpacks to,
//! and it may lie in another container. So the libraries of all inputs are read before the search starts.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::payload::{self, Payload};
use super::toc::{BlockRecord, Chunk, ChunkId, ChunkKind, Toc};
use super::{HASH_LENGTHS, codec_numbered};
use crate::containers::codecs::blocks::{Block, Blocks};
use crate::containers::fault::{Fault, Parsed, damaged, require, unless_damaged};
use crate::containers::fields::Cursor;
use crate::containers::finder::Finder;
use crate::containers::members::Member;
use crate::containers::region::{Region, SizedFile};
use crate::containers::scan::Scan;

const MAX_PARTITIONS: u64 = 128;
const MAX_LIBRARY_BYTES: u64 = 256 << 20;

/// The size that each group of shaders unpacks to.
pub(in crate::containers) type GroupSizes = BTreeMap<ChunkId, u64>;

/// The file of partition `index` of the container whose table of contents is `toc`: `X.ucas`, `X_s1.ucas` and so on.
fn partition_path(toc: &Path, index: u64) -> PathBuf {
    let suffix = if index == 0 { ".ucas".into() } else { format!("_s{index}.ucas") };
    with_suffix(toc, toc.file_stem().unwrap_or_default(), &suffix)
}

/// The partitions that lie beside the table of contents `toc`.
pub(in crate::containers) fn partition_paths(toc: &Path) -> impl Iterator<Item = PathBuf> {
    (0..MAX_PARTITIONS).map(|index| partition_path(toc, index)).filter(|path| path.is_file())
}

/// Where the table of contents of a partition would lie.
pub(in crate::containers) fn toc_path(partition: &Path) -> PathBuf {
    let stem = partition.file_stem().unwrap_or_default();
    let as_first = with_suffix(partition, stem, ".utoc");
    let without_number = stem.to_str().and_then(|stem| {
        let marked = stem.trim_end_matches(|character: char| character.is_ascii_digit());
        marked.strip_suffix(['s', 'S'])?.strip_suffix('_').filter(|_| marked.len() < stem.len())
    });
    match without_number {
        Some(stem) if !as_first.exists() => with_suffix(partition, stem.as_ref(), ".utoc"),
        _ => as_first,
    }
}

/// The file `stem` + `suffix` beside `path`. The suffix is in capitals if only such a file exists.
fn with_suffix(path: &Path, stem: &OsStr, suffix: &str) -> PathBuf {
    let [usual, capitals] = [suffix, &suffix.to_uppercase()].map(|suffix| {
        let mut name = stem.to_owned();
        name.push(suffix);
        path.with_file_name(name)
    });
    if !usual.exists() && capitals.exists() { capitals } else { usual }
}

struct Container {
    toc: Toc,
    partitions: Vec<Parsed<SizedFile>>,
}

impl Container {
    fn open(toc: Region, path: &Path) -> Parsed<Self> {
        let toc = Toc::parse(&toc.load()?)?;
        require(toc.partition_count <= MAX_PARTITIONS, "it has more than the limit of 128 partitions")?;
        let open_partition = |index| SizedFile::open_companion(&partition_path(path, index));
        let partitions = (0..toc.partition_count).map(open_partition).collect();
        Ok(Self { toc, partitions })
    }

    fn blocks_of(&self, chunk: &Chunk) -> impl Iterator<Item = Parsed<BlockRecord>> {
        let block_bytes = self.toc.block_bytes;
        let indices = chunk.offset / block_bytes..(chunk.offset + chunk.bytes).div_ceil(block_bytes);
        indices.map(|index| self.toc.block(index))
    }

    /// The bytes that reading a chunk costs beyond its own. Many short chunks may all name one long block.
    fn overhead_of(&self, chunk: &Chunk) -> u64 {
        let cost = |record: BlockRecord| record.stored_bytes + record.unpacked_bytes + size_of::<Block>() as u64;
        self.blocks_of(chunk).map_while(Result::ok).map(cost).sum::<u64>().saturating_sub(chunk.bytes)
    }

    /// Calls `read` with the unpacked bytes of a chunk.
    fn read_chunk<T>(&self, finder: &Finder, chunk: &Chunk, read: impl FnOnce(Region) -> Parsed<T>) -> Parsed<T> {
        let Toc { block_bytes, partition_bytes, .. } = self.toc;
        let mut blocks = Vec::new();
        for record in self.blocks_of(chunk) {
            let record = record?;
            let partition = self.partitions.get((record.position / partition_bytes) as usize);
            let partition = partition.ok_or_else(|| damaged("a block lies in no partition"))?;
            let partition = partition.as_ref().map_err(Fault::clone)?.region();
            blocks.push(Block {
                packed: partition.part(record.position % partition_bytes, record.stored_bytes)?,
                codec: codec_numbered(record.method.into(), &self.toc.method_names)?,
                unpacked_bytes: record.unpacked_bytes,
            });
        }
        read(Blocks::new(finder, blocks)?.region().part(chunk.offset % block_bytes, chunk.bytes)?)
    }

    /// What its own shader libraries say. A library that cannot be read is reported when its chunk is searched.
    fn group_sizes(&self, finder: &Finder) -> GroupSizes {
        let mut sizes = GroupSizes::new();
        let mut bytes_left = MAX_LIBRARY_BYTES;
        for chunk in self.toc.chunks.iter().filter(|chunk| chunk.kind == ChunkKind::ShaderLibrary) {
            let Some(left) = bytes_left.checked_sub(chunk.bytes + self.overhead_of(chunk)) else { break };
            bytes_left = left;
            sizes.extend(self.read_chunk(finder, chunk, |library| read_library(&library.load()?)).unwrap_or_default());
        }
        sizes
    }
}

/// What the shader libraries of the container at `path` say. Faults are left for its search to report.
pub(in crate::containers) fn group_sizes(finder: &Finder, path: &Path) -> GroupSizes {
    let container = SizedFile::open(path).map_err(Fault::from).and_then(|toc| Container::open(toc.region(), path));
    container.map(|container| container.group_sizes(finder)).unwrap_or_default()
}

/// Searches the container whose table of contents is `toc`, which lies at `path`.
pub(in crate::containers) fn read(scan: &mut Scan, toc: Region, path: &Path) -> Parsed<()> {
    let container = Container::open(toc, path)?;
    for partition in container.partitions.iter().flatten() {
        scan.budget.extend(partition.length);
    }
    let mut members = Vec::new();
    for (index, chunk) in container.toc.chunks.iter().enumerate().filter(|(_, chunk)| chunk.bytes > 0) {
        let name = container.toc.file_names.get(&index).cloned().unwrap_or_else(|| hex::encode(chunk.id));
        members.push(Member { name, stored_bytes: chunk.bytes, unpacked_bytes: chunk.bytes, entry: chunk });
    }
    members.sort_by_key(|member| member.entry.offset);

    let finder = scan.finder;
    let own_sizes = container.group_sizes(finder);
    scan.members(&members, |scan, chunk| {
        scan.budget.spend(container.overhead_of(chunk))?;
        container.read_chunk(finder, chunk, |content| {
            match (chunk.kind, own_sizes.get(&chunk.id).or_else(|| finder.group_sizes.get(&chunk.id))) {
                (_, Some(&unpacked_bytes)) => Payload { packed: content, unpacked_bytes }.search(scan),
                (ChunkKind::ShaderCode, None) => payload::search_unsized(scan, content),
                _ => scan.search_member(content),
            }
        })
    })
}

/// A library is a version and seven arrays. The groups' chunks and their sizes are in two of them.
fn read_library(library: &[u8]) -> Parsed<GroupSizes> {
    const MAP_BYTES: u64 = 8;
    const SHADER_BYTES: u64 = 8;
    const GROUP_BYTES: u64 = 16;
    const ID_BYTES: u64 = size_of::<ChunkId>() as u64;
    let parse = |hash_bytes: u64| {
        let mut fields = Cursor::new(Region::of(library));
        let _version = fields.u32()?;
        let _map_hashes = fields.counted(hash_bytes)?;
        let shader_hashes = fields.counted(hash_bytes)?;
        let ids = fields.counted(ID_BYTES)?;
        let _maps = fields.counted(MAP_BYTES)?;
        let shaders = fields.counted(SHADER_BYTES)?;
        let groups = fields.counted(GROUP_BYTES)?;
        let has_a_hash_for_each_shader = shader_hashes.len() / hash_bytes == shaders.len() / SHADER_BYTES;
        let has_an_id_for_each_group = ids.len() / ID_BYTES == groups.len() / GROUP_BYTES;
        require(has_a_hash_for_each_shader && has_an_id_for_each_group && !ids.is_empty(), "its arrays disagree")?;

        let mut ids = Cursor::new(ids);
        let mut groups = Cursor::new(groups);
        let mut sizes = GroupSizes::new();
        while !ids.is_at_end() {
            let _first_index = groups.u32()?;
            let _shader_count = groups.u32()?;
            sizes.insert(ids.array()?, groups.size()?);
            let _stored_bytes = groups.size()?;
        }
        Ok(sizes)
    };
    for hash_bytes in HASH_LENGTHS {
        if let Some(sizes) = unless_damaged(parse(hash_bytes))? {
            return Ok(sizes);
        }
    }
    Err(Fault::Absent)
}
