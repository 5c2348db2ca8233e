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
//!
//! An RDNA2 shader checks its accesses against the descriptor alone, so there the binding must hold the whole buffer.

use std::ops::Range;

use super::{BindError, Binder, Guest};
use crate::descriptors::{Buffer, Sources};
use crate::page_table::layout::PAGE_BYTES;
use crate::reflection::StorageSlot;

/// Where a buffer lies.
pub(super) enum Placement {
    /// No pool holds any of it.
    Unmapped,
    /// `range` holds all of it that is mapped, and `reach` is the part of that which its accesses can touch.
    Bound { range: Range<u64>, base: u64, reach: Range<u64> },
    /// No binding can serve it. It may reach into a pool that does not hold its base, be longer than one binding can be,
    /// or have an unusual layout.
    Raw { base: u64 },
}

pub(super) fn page_start(address: u64) -> u64 {
    address - address % u64::from(PAGE_BYTES)
}

impl Binder {
    /// Also returns the layout of an RDNA2 buffer.
    pub(super) fn place_storage(
        &self,
        slot: &StorageSlot,
        guest: &(impl Guest + ?Sized),
        sources: &Sources<'_, impl Fn(u64) -> u32>,
    ) -> Result<(Placement, [u32; 4]), BindError> {
        if let Some((base, size)) = slot.source.buffer(|bank, offset| guest.constant(bank, offset)) {
            return Ok((self.place_range(base, size, guest), [0; 4]));
        }
        let words = sources.descriptor(slot.source).ok_or(BindError::Source(slot.source.kind))?;
        let Some(buffer) = slot.addressing.place(&words) else {
            return Ok((Placement::Raw { base: Buffer::decode(&words).address }, [0; 4]));
        };
        let placement = match self.place_range(buffer.address, buffer.bytes, guest) {
            Placement::Bound { range, base, .. } if base + u64::from(buffer.bytes) <= range.end => {
                Placement::Bound { range, base, reach: base..base + u64::from(buffer.bytes) }
            }
            _ if buffer.bytes == 0 => Placement::Unmapped,
            _ => Placement::Raw { base: buffer.address },
        };
        Ok((placement, buffer.layout))
    }

    fn place_range(&self, base: u64, size: u32, guest: &(impl Guest + ?Sized)) -> Placement {
        let end = base.saturating_add(size.into());

        // A base may also point just past its pool, for accesses that go backwards.
        let holder = |address: u64| guest.pool_from(address).filter(|pool| pool.start <= address);
        let pool = holder(base).or_else(|| holder(base.checked_sub(1)?));
        let beyond = pool.as_ref().map_or(base, |pool| pool.end);
        if beyond < end && guest.pool_from(beyond).is_some_and(|next| next.start < end) {
            return Placement::Raw { base };
        }
        let Some(pool) = pool else { return Placement::Unmapped };
        match self.window(&pool, base..end.min(pool.end)) {
            Some(range) => Placement::Bound { reach: range.clone(), range, base },
            None => Placement::Raw { base },
        }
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
