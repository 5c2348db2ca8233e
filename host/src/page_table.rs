//! The table through which shaders in lookup mode turn guest addresses into the host's.
//!
//! It is one block of device memory that holds offsets into itself, so it can be copied or moved.
//! It has two levels, for 48-bit addresses and 4 KiB pages:
//!
//! | bytes | content |
//! | --- | --- |
//! | [`layout::ZERO_PAGE`] | zeros: where a load that misses goes |
//! | [`layout::SINK_PAGE`] | where a store that misses goes. Nothing reads it |
//! | [`layout::DIRECTORY`] | a `u32` for each 1 GiB of addresses: its leaf's distance from `LEAVES`, in entries |
//! | [`layout::LEAVES`] | leaves of a `u64` for each page. The first is empty, and serves every unused gigabyte |
//!
//! A page's entry is 0 if it is in no pool. Otherwise its top 52 bits are those of the host address
//! less the guest address. Its low 12 bits say how many pages, at least, lie from it to its pool's end:
//! bits 0 to 6, shifted left by bits 7 to 11. That is exact below 128 pages, and stops short of 2 GiB.

use std::collections::BTreeMap;
use std::ops::Range;

/// The numbers that shaders are built with. They are part of the ABI.
pub mod layout {
    /// The width of a guest address.
    pub const ADDRESS_BITS: u32 = 48;
    /// The bits of an address that lie within a page.
    pub const PAGE_BITS: u32 = 12;
    /// The size of a page.
    pub const PAGE_BYTES: u32 = 1 << PAGE_BITS;
    /// A leaf covers `1 << LEAF_BITS` bytes of addresses.
    pub const LEAF_BITS: u32 = 30;
    /// The pages that one leaf covers.
    pub const LEAF_ENTRIES: u32 = 1 << (LEAF_BITS - PAGE_BITS);
    /// The last directory entry is always 0. Addresses past 48 bits are clamped to it.
    pub const DIRECTORY_ENTRIES: u32 = (1 << (ADDRESS_BITS - LEAF_BITS)) + 1;

    /// The bits of an entry that hold its count of pages, before the shift.
    pub const COUNT_BITS: u32 = 7;

    /// The offset of the page of zeros, where a load that misses goes.
    pub const ZERO_PAGE: u32 = 0;
    /// The offset of the page where a store that misses goes.
    pub const SINK_PAGE: u32 = PAGE_BYTES;
    /// The offset of the directory.
    pub const DIRECTORY: u32 = 2 * PAGE_BYTES;
    /// The offset of the first leaf.
    pub const LEAVES: u32 = (DIRECTORY + 4 * DIRECTORY_ENTRIES).next_multiple_of(PAGE_BYTES);
}

use layout::*;

const PAGE: u64 = PAGE_BYTES as u64;
/// Shaders index the leaves with 32 bits.
const MAX_LEAVES: usize = 1 << (32 - (LEAF_BITS - PAGE_BITS));

/// A run of guest addresses that one host allocation backs. A sparse resource is a pool for each bound run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool {
    /// The guest address of its first byte.
    pub guest: u64,
    /// The device address of its first byte.
    pub host: u64,
    /// Its size.
    pub bytes: u64,
}

impl Pool {
    /// A pool with these fields.
    pub fn new(guest: u64, host: u64, bytes: u64) -> Self {
        Self { guest, host, bytes }
    }

    /// The guest address after its last byte, if a table can hold such a pool.
    pub(crate) fn checked_end(self) -> Result<u64, MapError> {
        if self.bytes == 0 || !(self.guest | self.host | self.bytes).is_multiple_of(PAGE) {
            return Err(MapError::Misaligned);
        }
        self.guest.checked_add(self.bytes).filter(|&end| end <= 1 << ADDRESS_BITS).ok_or(MapError::OutOfRange)
    }
}

/// Why a pool cannot be mapped, moved or unmapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// An address or the size is not a multiple of the page size, or the size is 0.
    #[error("a pool's addresses and size must be multiples of 4 KiB, and it must not be empty")]
    Misaligned,
    /// The pool ends past the last guest address.
    #[error("a pool must lie below guest address 2^48")]
    OutOfRange,
    /// The pool overlaps the one that starts at this guest address.
    #[error("the pool overlaps the one at guest address {0:#x}")]
    Overlap(u64),
    /// No pool starts at this guest address.
    #[error("no pool starts at guest address {0:#x}")]
    NotMapped(u64),
    /// The table has no room for another leaf.
    #[error("the pools touch more than 16,383 separate gigabytes of guest addresses")]
    TooScattered,
}

/// The table's bytes, and the pools behind them. It starts at 3 MiB and grows by 2 MiB for each
/// gigabyte of guest addresses that is in use at once.
#[derive(Clone, Debug)]
pub struct PageTable {
    bytes: Vec<u8>,
    pools: BTreeMap<u64, Pool>,
    /// For each leaf, the pages that are mapped.
    leaf_use: Vec<u32>,
    free_leaves: Vec<u32>,
    changed: Vec<Range<usize>>,
}

impl Default for PageTable {
    fn default() -> Self {
        let bytes = vec![0; entry_offset(LEAF_ENTRIES)];
        let changed = Vec::from_iter(std::iter::once(0..bytes.len()));
        Self { bytes, pools: BTreeMap::new(), leaf_use: vec![0], free_leaves: Vec::new(), changed }
    }
}

fn entry_offset(entry: u32) -> usize {
    LEAVES as usize + 8 * entry as usize
}

fn directory_offset(guest: u64) -> usize {
    DIRECTORY as usize + 4 * (guest >> LEAF_BITS).min(u64::from(DIRECTORY_ENTRIES) - 1) as usize
}

/// The low bits of an entry.
fn page_count(pages: u64) -> u64 {
    let pages = pages.min((1 << (31 - PAGE_BITS)) - 1);
    let shift = (pages.ilog2() + 1).saturating_sub(COUNT_BITS);
    u64::from(shift) << COUNT_BITS | pages >> shift
}

/// A pool's addresses, cut where a leaf ends.
fn runs(pool: Pool) -> impl Iterator<Item = Range<u64>> {
    let end = pool.guest + pool.bytes;
    let leaves = pool.guest >> LEAF_BITS..=(end - 1) >> LEAF_BITS;
    leaves.map(move |leaf| (leaf << LEAF_BITS).max(pool.guest)..((leaf + 1) << LEAF_BITS).min(end))
}

impl PageTable {
    /// A table with no pools.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the device must hold, at a multiple of 16. Mapping may make it longer.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The ranges of [`Self::as_bytes`] to upload since the last call, in order and apart. The first call returns the
    /// whole table.
    pub fn take_changes(&mut self) -> Vec<Range<usize>> {
        self.join_changes();
        std::mem::take(&mut self.changed)
    }

    /// Makes a range part of the next changes, as when the device's copy has lost it.
    pub(crate) fn mark_changed(&mut self, range: Range<usize>) {
        // Keeps the list bounded for a host that uploads everything and never asks.
        if self.changed.len() == self.changed.capacity() {
            self.join_changes();
            self.changed.reserve(self.changed.len());
        }
        self.changed.push(range);
    }

    /// The pools, in the order of their guest addresses. All must be resident while a shader with raw accesses runs.
    pub fn pools(&self) -> impl Iterator<Item = Pool> {
        self.pools.values().copied()
    }

    /// The pool that holds a guest address. In direct mode that is the GPU's address too.
    pub fn pool_at(&self, guest: u64) -> Option<Pool> {
        self.pools.range(..=guest).next_back().map(|(_, &pool)| pool).filter(|pool| guest - pool.guest < pool.bytes)
    }

    /// The host address of a guest address, found in the table's bytes as a shader finds it.
    pub fn translate(&self, guest: u64) -> Option<u64> {
        let at = entry_offset(self.leaf(guest) + (guest / PAGE) as u32 % LEAF_ENTRIES);
        let entry = u64::from_le_bytes(std::array::from_fn(|i| self.bytes[at + i]));
        (entry != 0).then(|| guest.wrapping_add(entry & !(PAGE - 1)))
    }

    /// Adds a pool. On an error nothing changes.
    pub fn map(&mut self, pool: Pool) -> Result<(), MapError> {
        let end = pool.checked_end()?;
        if let Some((_, other)) = self.pools.range(..end).next_back()
            && other.guest + other.bytes > pool.guest
        {
            return Err(MapError::Overlap(other.guest));
        }
        let new_leaves = runs(pool).filter(|run| self.leaf(run.start) == 0).count();
        if self.leaf_use.len() - self.free_leaves.len() + new_leaves > MAX_LEAVES {
            return Err(MapError::TooScattered);
        }
        for run in runs(pool) {
            if self.leaf(run.start) == 0 {
                let leaf = self.free_leaves.pop().unwrap_or_else(|| self.add_leaf());
                self.set_leaf(run.start, leaf);
            }
            let leaf = self.leaf(run.start);
            self.leaf_use[(leaf / LEAF_ENTRIES) as usize] += ((run.end - run.start) / PAGE) as u32;
            self.fill(run, |page| pool.host.wrapping_sub(pool.guest) | page_count((end - page) / PAGE));
        }
        self.pools.insert(pool.guest, pool);
        Ok(())
    }

    /// Removes the pool that starts at this guest address.
    pub fn unmap(&mut self, guest: u64) -> Result<Pool, MapError> {
        let pool = self.pools.remove(&guest).ok_or(MapError::NotMapped(guest))?;
        for run in runs(pool) {
            let start = run.start;
            let leaf = self.leaf(run.start);
            let used = &mut self.leaf_use[(leaf / LEAF_ENTRIES) as usize];
            *used -= ((run.end - run.start) / PAGE) as u32;
            let is_empty = *used == 0;
            self.fill(run, |_| 0);
            if is_empty {
                self.set_leaf(start, 0);
                self.free_leaves.push(leaf);
            }
        }
        Ok(pool)
    }

    /// Gives the pool that starts at this guest address another host allocation.
    pub fn remap(&mut self, guest: u64, host: u64) -> Result<(), MapError> {
        if !host.is_multiple_of(PAGE) {
            return Err(MapError::Misaligned);
        }
        let pool = self.unmap(guest)?;
        self.map(Pool { host, ..pool })
    }

    fn leaf(&self, guest: u64) -> u32 {
        let at = directory_offset(guest);
        u32::from_le_bytes(std::array::from_fn(|i| self.bytes[at + i]))
    }

    fn set_leaf(&mut self, guest: u64, leaf: u32) {
        let at = directory_offset(guest);
        self.bytes[at..at + 4].copy_from_slice(&leaf.to_le_bytes());
        self.mark_changed(at..at + 4);
    }

    fn add_leaf(&mut self) -> u32 {
        let leaf = self.leaf_use.len() as u32 * LEAF_ENTRIES;
        let start = self.bytes.len();
        self.leaf_use.push(0);
        self.bytes.resize(start + 8 * LEAF_ENTRIES as usize, 0);
        self.mark_changed(start..self.bytes.len());
        leaf
    }

    fn fill(&mut self, run: Range<u64>, entry: impl Fn(u64) -> u64) {
        let start = entry_offset(self.leaf(run.start) + (run.start / PAGE) as u32 % LEAF_ENTRIES);
        let range = start..start + 8 * ((run.end - run.start) / PAGE) as usize;
        for (place, page) in self.bytes[range.clone()].chunks_exact_mut(8).zip(run.step_by(PAGE as usize)) {
            place.copy_from_slice(&entry(page).to_le_bytes());
        }
        self.mark_changed(range);
    }

    fn join_changes(&mut self) {
        self.changed.sort_unstable_by_key(|range| range.start);
        self.changed.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
    }
}
