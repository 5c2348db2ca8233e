//! Which part of guest memory a storage slot is bound over.
//!
//! The guest checks no bounds, so its code may reach before a buffer's base or past its stated size. A slot is
//! therefore bound over the whole pool of its base, or over as much of that pool as the device allows:
//!
//! ```text
//! pool      |--------------------------------------------------|
//! buffer                        base |=======|
//! binding              |-------------------------------|
//!                      |<-- offset -->
//! ```
//!
//! The binding starts at a page, which suits every device's alignment. The shader adds the offset to each access.

use std::ops::Range;

use super::{BindError, Binder, Guest};
use crate::page_table::layout::PAGE_BYTES;
use crate::reflection::Source;

/// Where a buffer lies.
pub(super) enum Placement {
    /// No pool holds any of it.
    Unmapped,
    /// `range` holds all of it that is mapped.
    Bound { range: Range<u64>, base: u64 },
    /// It reaches into a pool that does not hold its base, or it is longer than one binding can be.
    TooWide { base: u64 },
}

pub(super) fn page_start(address: u64) -> u64 {
    address - address % u64::from(PAGE_BYTES)
}

impl Binder {
    pub(super) fn place_storage(&self, source: Source, guest: &impl Guest) -> Result<Placement, BindError> {
        let entry = source.buffer(|bank, offset| guest.constant(bank, offset));
        let (base, size) = entry.ok_or(BindError::Source(source.kind))?;
        let end = base.saturating_add(size.into());

        // A base may also point just past its pool, for accesses that go backwards.
        let holder = |address: u64| guest.pool_from(address).filter(|pool| pool.start <= address);
        let pool = holder(base).or_else(|| holder(base.checked_sub(1)?));
        let beyond = pool.as_ref().map_or(base, |pool| pool.end);
        if beyond < end && guest.pool_from(beyond).is_some_and(|next| next.start < end) {
            return Ok(Placement::TooWide { base });
        }
        let Some(pool) = pool else { return Ok(Placement::Unmapped) };
        Ok(match self.window(&pool, base..end.min(pool.end)) {
            Some(range) => Placement::Bound { range, base },
            None => Placement::TooWide { base },
        })
    }

    /// The longest part of `pool` that the device can bind, with `buffer` as near to its middle as the pool allows.
    fn window(&self, pool: &Range<u64>, buffer: Range<u64>) -> Option<Range<u64>> {
        let length = self.max_storage_bytes.min(pool.end - pool.start);
        let pages = page_start(buffer.start)..buffer.end.next_multiple_of(PAGE_BYTES.into());
        let spare = length.checked_sub(pages.end - pages.start)?;
        let start = pages.start.saturating_sub(page_start(spare / 2)).clamp(pool.start, pool.end - length);
        Some(start..start + length)
    }
}
