//! Data that is compressed in independent blocks, as in Unreal's and Unity's archives, read at any offset.
//!
//! A read that covers a whole block unpacks it straight into the reader's buffer. A block that is read in part is
//! kept for a while, since its rest is usually wanted next. Memory is so bounded whatever the data's length.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::Codec;
use crate::containers::Oodle;
use crate::containers::fault::{Fault, Parsed};
use crate::containers::finder::Finder;
use crate::containers::limits::zeroed;
use crate::containers::obstacle::Obstacle;
use crate::containers::region::{Region, Source};
use crate::sync::locked;

const MAX_CACHED_BLOCKS: usize = 128;
const MAX_CACHED_BYTES: u64 = 128 << 20;
/// A search unpacks each block a few times at most. Tables that make it jump to and fro are stopped at this many.
const MAX_UNPACKINGS: u64 = 64;

pub(in crate::containers) struct Block<'a> {
    pub packed: Region<'a>,
    pub codec: Codec,
    pub unpacked_bytes: u64,
}

/// The first thread to need a block unpacks it, and others wait for that.
type CachedBlock = Arc<OnceLock<Parsed<Vec<u8>>>>;

/// The unpacked bytes of some blocks, joined.
pub(in crate::containers) struct Blocks<'a> {
    blocks: Vec<Block<'a>>,
    /// The offset at which each block ends.
    ends: Vec<u64>,
    oodle: Option<&'a dyn Oodle>,
    /// By the block's number, the most recently used last.
    cache: Mutex<VecDeque<(usize, CachedBlock)>>,
    bytes_unpacked: AtomicU64,
}

impl<'a> Blocks<'a> {
    /// Fails if a block needs a decoder that the search lacks.
    pub fn new(finder: &'a Finder, blocks: Vec<Block<'a>>) -> Parsed<Self> {
        let oodle = finder.options.tools.oodle.as_deref();
        if oodle.is_none() && blocks.iter().any(|block| block.codec == Codec::Oodle) {
            return Err(Obstacle::Oodle.into());
        }
        let mut ends = Vec::with_capacity(blocks.len());
        let mut end: u64 = 0;
        for block in &blocks {
            end = end.saturating_add(block.unpacked_bytes);
            ends.push(end);
        }
        Ok(Self { blocks, ends, oodle, cache: Mutex::default(), bytes_unpacked: AtomicU64::new(0) })
    }

    pub fn region(&self) -> Region<'_> {
        Region::over(self, self.ends.last().copied().unwrap_or(0))
    }

    fn unpack(&self, block: &Block, unpacked: &mut [u8]) -> Parsed<()> {
        let so_far = self.bytes_unpacked.fetch_add(block.unpacked_bytes, Ordering::Relaxed);
        if so_far / MAX_UNPACKINGS > self.region().len() {
            return Err(Fault::Limit(format!("its blocks are read more often than the limit of {MAX_UNPACKINGS}")));
        }
        block.codec.unpack(&block.packed.load()?, unpacked, self.oodle)
    }

    fn cached(&self, index: usize) -> CachedBlock {
        let mut cache = locked(&self.cache);
        let position = cache.iter().rposition(|(cached, _)| *cached == index);
        let (_, block) = position.and_then(|position| cache.remove(position)).unwrap_or_default();
        let sizes = cache.iter().map(|(cached, _)| self.blocks[*cached].unpacked_bytes);
        let mut bytes = sizes.fold(0, u64::saturating_add);
        // One other block always stays, so that a read across a seam between two large ones unpacks neither again.
        while (cache.len() >= MAX_CACHED_BLOCKS || (bytes > MAX_CACHED_BYTES && cache.len() > 1))
            && let Some((evicted, _)) = cache.pop_front()
        {
            bytes = bytes.saturating_sub(self.blocks[evicted].unpacked_bytes);
        }
        cache.push_back((index, Arc::clone(&block)));
        block
    }

    /// Fills `buffer` from `offset` in one block.
    fn read_block(&self, index: usize, offset: u64, buffer: &mut [u8]) -> Parsed<()> {
        let block = &self.blocks[index];
        if block.codec == Codec::Stored {
            return block.packed.read_at(offset, buffer);
        }
        if buffer.len() as u64 == block.unpacked_bytes {
            return self.unpack(block, buffer);
        }
        let cached = self.cached(index);
        let unpacked = cached.get_or_init(|| {
            let mut unpacked = zeroed(block.unpacked_bytes)?;
            self.unpack(block, &mut unpacked)?;
            Ok(unpacked)
        });
        Region::of(unpacked.as_ref().map_err(Fault::clone)?).read_at(offset, buffer)
    }
}

impl Source for Blocks<'_> {
    fn read_at(&self, mut at: u64, mut buffer: &mut [u8]) -> Parsed<()> {
        while !buffer.is_empty() {
            let index = self.ends.partition_point(|&end| end <= at);
            let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
            let length = (self.ends[index] - at).min(buffer.len() as u64);
            let (part, rest) = buffer.split_at_mut(length as usize);
            self.read_block(index, at - start, part)?;
            at += length;
            buffer = rest;
        }
        Ok(())
    }
}
