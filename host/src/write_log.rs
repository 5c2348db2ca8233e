//! The log from which a host learns where a pass's raw stores and atomics went.
//!
//! It is a bit for each 2 MiB chunk of guest addresses, modulo 512 GiB. The host clears it before a
//! pass and reads it afterwards. Chunks that share a bit are told apart by the pools that exist, so
//! the answer may be too large but is never too small.

use std::ops::Range;

use crate::page_table::Pool;

/// A chunk is `1 << CHUNK_BITS` bytes.
pub const CHUNK_BITS: u32 = 21;
/// The log starts with this many bytes of little-endian words, of 32 chunks each.
pub const BITMAP_BYTES: u32 = 32 << 10;
/// The offset of a `u32` that counts loads from no pool, in shaders built with `count_misses`.
pub const MISSED_LOADS: u32 = BITMAP_BYTES;
/// As [`MISSED_LOADS`], for the stores and atomics that were dropped.
pub const DROPPED_STORES: u32 = BITMAP_BYTES + 4;
/// The size of the log. The bytes after the counters are reserved.
pub const BYTES: u32 = BITMAP_BYTES + 4096;

/// The guest ranges that may have been written: the pools' parts in marked chunks, joined where they
/// touch if the pools come in order. A byte that is missing from `log` counts as marked.
pub fn written_ranges(log: &[u8], pools: impl IntoIterator<Item = Pool>) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for pool in pools.into_iter().filter(|pool| pool.bytes != 0) {
        let end = pool.guest.saturating_add(pool.bytes);
        for chunk in pool.guest >> CHUNK_BITS..=(end - 1) >> CHUNK_BITS {
            if log.get((chunk / 8 % u64::from(BITMAP_BYTES)) as usize).is_none_or(|byte| byte >> (chunk % 8) & 1 != 0) {
                let start = chunk << CHUNK_BITS;
                let part = start.max(pool.guest)..start.saturating_add(1 << CHUNK_BITS).min(end);
                match ranges.last_mut() {
                    Some(last) if last.end == part.start => last.end = part.end,
                    _ => ranges.push(part),
                }
            }
        }
    }
    ranges
}
