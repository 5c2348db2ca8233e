//! The pools of guest memory, and where each lies on the device.

use std::ops::Range;

use crate::page_table::{self, MapError, PageTable};

/// Some bytes of one of the graphics API's buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// The runtime's name for the buffer, such as a `VkBuffer`.
    pub buffer: u64,
    /// Where the bytes start within the buffer.
    pub offset: u64,
    /// How many there are.
    pub bytes: u64,
    /// The device address of the first. It means nothing on a device that has no addresses.
    pub address: u64,
}

impl Slice {
    /// A part of it, by offsets from its own start.
    pub fn part(self, range: Range<u64>) -> Self {
        debug_assert!(range.start <= range.end && range.end <= self.bytes);
        Self {
            buffer: self.buffer,
            offset: self.offset + range.start,
            bytes: range.end - range.start,
            address: self.address + range.start,
        }
    }

    /// All of it from an offset on.
    pub fn tail(self, offset: u64) -> Self {
        self.part(offset..self.bytes)
    }
}

/// A run of guest addresses that one buffer backs. It is whole pages, at a device address that starts a page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pool {
    /// The guest address of its first byte.
    pub guest: u64,
    /// Its bytes on the device.
    pub device: Slice,
    /// The CPU address of the bytes that the guest's own code reads and writes.
    pub memory: usize,
    /// The CPU address of the device's bytes, or 0 if the CPU cannot reach them. If this is not `memory`, the device has
    /// a copy of its own, and what it writes there must be copied back.
    pub mapped: usize,
}

impl Pool {
    /// Its guest addresses.
    pub fn range(&self) -> Range<u64> {
        self.guest..self.guest + self.device.bytes
    }

    /// The device's bytes of some of its guest addresses.
    pub fn slice(&self, range: Range<u64>) -> Slice {
        self.device.part(range.start - self.guest..range.end - self.guest)
    }

    /// Whether the device has a copy of its own.
    pub fn is_copied(&self) -> bool {
        self.mapped != self.memory
    }

    fn for_table(&self) -> page_table::Pool {
        page_table::Pool::new(self.guest, self.device.address, self.device.bytes)
    }
}

/// Every pool of a guest.
#[derive(Clone, Debug, Default)]
pub struct Pools {
    /// In order of their guest addresses.
    sorted: Vec<Pool>,
    /// It takes megabytes, so it is made only when a shader needs it.
    table: Option<PageTable>,
}

impl Pools {
    /// Adds a pool. On an error nothing changes.
    pub fn map(&mut self, pool: Pool) -> Result<(), MapError> {
        let end = pool.for_table().checked_end()?;
        if let Some(other) = self.at_or_above(pool.guest).filter(|other| other.guest < end) {
            return Err(MapError::Overlap(other.guest));
        }
        if let Some(table) = &mut self.table {
            table.map(pool.for_table())?;
        }
        self.sorted.insert(self.index_from(pool.guest), pool);
        Ok(())
    }

    /// Removes the pool that starts at this guest address.
    pub fn unmap(&mut self, guest: u64) -> Result<Pool, MapError> {
        let index = self.sorted.binary_search_by_key(&guest, |pool| pool.guest);
        let index = index.map_err(|_| MapError::NotMapped(guest))?;
        if let Some(table) = &mut self.table {
            table.unmap(guest)?;
        }
        Ok(self.sorted.remove(index))
    }

    /// All of them, in order of their guest addresses.
    pub fn all(&self) -> &[Pool] {
        &self.sorted
    }

    /// The pool that holds an address, or else the first one above it.
    pub fn at_or_above(&self, address: u64) -> Option<&Pool> {
        self.sorted.get(self.index_from(address))
    }

    /// The pool that holds an address.
    pub fn at(&self, address: u64) -> Option<&Pool> {
        self.at_or_above(address).filter(|pool| pool.guest <= address)
    }

    /// Each pool that a range touches, with the part of the range that it holds.
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = (&Pool, Range<u64>)> {
        let later = self.sorted[self.index_from(range.start)..].iter();
        let pieces = later.map(move |pool| (pool, range.start.max(pool.guest)..range.end.min(pool.range().end)));
        pieces.take_while(|(_, piece)| !piece.is_empty())
    }

    /// From the first mapped address to the last.
    pub fn span(&self) -> Range<u64> {
        self.sorted.first().map_or(0, |pool| pool.guest)..self.sorted.last().map_or(0, |pool| pool.range().end)
    }

    /// The guest ranges that a pass's raw stores may have reached. Any byte that `log` lacks counts as marked.
    pub fn logged_ranges(&self, log: &[u8]) -> Vec<Range<u64>> {
        crate::write_log::written_ranges(log, self.sorted.iter().map(Pool::for_table))
    }

    pub(crate) fn page_table(&mut self) -> Result<&mut PageTable, MapError> {
        let table = match self.table.take() {
            Some(table) => table,
            None => {
                let mut table = PageTable::new();
                for pool in &self.sorted {
                    table.map(pool.for_table())?;
                }
                table
            }
        };
        Ok(self.table.insert(table))
    }

    /// The index of the pool that holds an address, or else of the first one above it.
    pub(crate) fn index_from(&self, address: u64) -> usize {
        self.sorted.partition_point(|pool| pool.range().end <= address)
    }
}
