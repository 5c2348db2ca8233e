//! A case's pools as whole pages of guest memory.

use std::ops::Range;

use shaderlift_host::page_table;

use crate::case::Pool;
use crate::error::{Error, Result};

pub(crate) const PAGE_BYTES: u64 = page_table::layout::PAGE_BYTES as u64;

/// Pools padded with zeros to whole pages. Those that share a page are joined.
#[derive(Clone, Debug, Default)]
pub(crate) struct GuestMemory {
    /// In order of address. Each gets a host allocation of its own.
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Run {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.end()
    }
}

impl GuestMemory {
    pub fn new(pools: &[Pool]) -> Result<Self> {
        let mut pools: Vec<&Pool> = pools.iter().filter(|pool| pool.len() > 0).collect();
        pools.sort_by_key(|pool| pool.address.0);
        if let Some(pair) = pools.windows(2).find(|pair| pair[0].address.0 + pair[0].len() > pair[1].address.0) {
            return Err(Error::Case(format!("two pools overlap at {:#x}", pair[1].address.0)));
        }
        let mut runs: Vec<Run> = Vec::new();
        for pool in pools {
            let start = pool.address.0;
            let mut run = runs
                .pop_if(|run| run.end() > start)
                .unwrap_or(Run { address: start - start % PAGE_BYTES, bytes: Vec::new() });
            run.bytes.resize(((start + pool.len()).next_multiple_of(PAGE_BYTES) - run.address) as usize, 0);
            run.bytes[(start - run.address) as usize..][..pool.data.len()].copy_from_slice(&pool.data);
            runs.push(run);
        }
        Ok(Self { runs })
    }

    /// The run that holds `address`, and as many of the next `length` bytes as lie in it.
    pub fn locate(&self, address: u64, length: u64) -> Option<(usize, Range<usize>)> {
        let index = self.runs.partition_point(|run| run.end() <= address);
        let run = self.runs.get(index).filter(|run| run.address <= address)?;
        let end = address.saturating_add(length).min(run.end());
        Some((index, (address - run.address) as usize..(end - run.address) as usize))
    }

    /// What is in no pool reads as 0.
    pub fn read(&self, address: u64, bytes: &mut [u8]) {
        for (address, byte) in (address..).zip(bytes) {
            *byte = self.locate(address, 1).map_or(0, |(run, range)| self.runs[run].bytes[range.start]);
        }
    }

    /// The bytes must lie within one run.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        if let Some((run, range)) = self.locate(address, bytes.len() as u64) {
            self.runs[run].bytes[range].copy_from_slice(bytes);
        }
    }

    /// The bytes of one of the pools that the memory was made from.
    pub fn pool(&self, pool: &Pool) -> &[u8] {
        self.locate(pool.address.0, pool.len()).map_or(&[], |(run, range)| &self.runs[run].bytes[range])
    }

    /// The address of the first byte outside `pools` that is no longer 0.
    pub fn changed_padding(&self, pools: &[Pool]) -> Option<u64> {
        let mut padding = self.clone();
        for (run, range) in pools.iter().filter_map(|pool| self.locate(pool.address.0, pool.len())) {
            padding.runs[run].bytes[range].fill(0);
        }
        padding.runs.iter().find_map(|run| Some(run.address + run.bytes.iter().position(|byte| *byte != 0)? as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pools(json: &str) -> Vec<Pool> {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn pools_that_share_a_page_are_joined_and_mere_neighbours_are_not() {
        let pools = pools(
            r#"[{"address": "0x3000", "data": "03"}, {"address": "0x1ffe", "data": "01010101"},
                {"address": "0x2800", "size": 8}]"#,
        );
        let mut memory = GuestMemory::new(&pools).unwrap();
        let spans: Vec<_> = memory.runs.iter().map(|run| run.address..run.end()).collect();
        assert_eq!(spans, [0x1000..0x3000, 0x3000..0x4000]);
        assert_eq!((memory.pool(&pools[1]), memory.changed_padding(&pools)), (&[1; 4][..], None));
        memory.runs[0].bytes[0x1808] = 1;
        assert_eq!(memory.changed_padding(&pools), Some(0x2808));
    }

    #[test]
    fn overlapping_pools_are_an_error() {
        let pools = pools(r#"[{"address": "0x1000", "size": 8}, {"address": "0x1004", "size": 8}]"#);
        assert!(matches!(GuestMemory::new(&pools), Err(Error::Case(_))));
    }
}
