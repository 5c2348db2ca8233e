//! The device memory that the binder keeps from one draw to the next.

use std::ops::Range;

use super::{DeviceMemory, Error, Transfer};
use crate::abi::GLOBAL_DATA_BYTES;
use crate::page_table::PageTable;
use crate::page_table::layout::PAGE_BYTES;
use crate::pools::Slice;
use crate::write_log;

// The parts of the one piece of memory whose size is fixed. Each is aligned for any binding.
const ALIGNMENT: u64 = 256;
const WRITE_LOG: Range<u64> = 0..write_log::BYTES as u64;
const GLOBAL_DATA: Range<u64> = WRITE_LOG.end..WRITE_LOG.end + GLOBAL_DATA_BYTES as u64;
const LOCK: Range<u64> = GLOBAL_DATA.end..GLOBAL_DATA.end + ALIGNMENT;
const UNBOUND: Range<u64> = LOCK.end..LOCK.end + ALIGNMENT;

/// Each piece is allocated when it is first needed.
#[derive(Default)]
pub(super) struct KeptMemory {
    fixed: Option<Slice>,
    /// Every user waits for all earlier work, so one piece serves them all.
    scratch: Option<Slice>,
    page_table: Option<Slice>,
    /// The transfers that fill new memory. They stay here until a bind succeeds, since only then are they recorded.
    pub unrecorded: Vec<Transfer>,
}

/// The piece of memory whose size is fixed.
#[derive(Clone, Copy)]
pub(super) struct Fixed(Slice);

impl Fixed {
    pub fn write_log(self) -> Slice {
        self.0.part(WRITE_LOG)
    }

    pub fn global_data(self) -> Slice {
        self.0.part(GLOBAL_DATA)
    }

    pub fn lock(self) -> Slice {
        self.0.part(LOCK)
    }

    /// Zeros, for a storage slot that names no memory.
    pub fn unbound(self) -> Slice {
        self.0.part(UNBOUND)
    }
}

/// Copies bytes into memory that lasts for the open pass.
pub(super) fn upload(device: &mut impl DeviceMemory, bytes: &[u8]) -> Result<Slice, Error> {
    let (slice, contents) = reserve(device, bytes.len())?;
    contents.copy_from_slice(bytes);
    Ok(slice)
}

pub(super) fn reserve(device: &mut impl DeviceMemory, bytes: usize) -> Result<(Slice, &mut [u8]), Error> {
    device.upload(bytes).ok_or(Error::OutOfMemory(bytes as u64))
}

fn allocate(device: &mut impl DeviceMemory, bytes: u64) -> Result<Slice, Error> {
    device.allocate(bytes).ok_or(Error::OutOfMemory(bytes))
}

/// Replaces `kept` by a larger piece if it has too few bytes. Returns the piece, and whether it is new.
fn grow(kept: &mut Option<Slice>, bytes: u64, device: &mut impl DeviceMemory) -> Result<(Slice, bool), Error> {
    if let Some(slice) = kept.filter(|slice| slice.bytes >= bytes) {
        return Ok((slice, false));
    }
    // Growing by half at least keeps the number of allocations small.
    let slice = allocate(device, bytes.max(kept.map_or(0, |old| old.bytes + old.bytes / 2)))?;
    if let Some(old) = kept.replace(slice) {
        device.release(old);
    }
    Ok((slice, true))
}

impl KeptMemory {
    pub fn write_log(&self) -> Option<Slice> {
        self.initialised().map(Fixed::write_log)
    }

    pub fn global_data(&self) -> Option<Slice> {
        self.initialised().map(Fixed::global_data)
    }

    fn initialised(&self) -> Option<Fixed> {
        self.fixed.filter(|_| self.unrecorded.is_empty()).map(Fixed)
    }

    pub fn fixed(&mut self, device: &mut impl DeviceMemory) -> Result<Fixed, Error> {
        if let Some(slice) = self.fixed {
            return Ok(Fixed(slice));
        }
        let slice = allocate(device, UNBOUND.end)?;
        self.unrecorded.push(Transfer::Fill { to: slice, word: 0 });
        Ok(Fixed(*self.fixed.insert(slice)))
    }

    pub fn scratch(&mut self, bytes: u64, device: &mut impl DeviceMemory) -> Result<Slice, Error> {
        if bytes == 0 { Ok(Slice::default()) } else { Ok(grow(&mut self.scratch, bytes, device)?.0) }
    }

    /// The device's copy of the table. If it is new, the whole table counts as changed.
    pub fn page_table(&mut self, table: &mut PageTable, device: &mut impl DeviceMemory) -> Result<Slice, Error> {
        let (slice, is_new) = grow(&mut self.page_table, table.as_bytes().len() as u64, device)?;
        if is_new {
            table.mark_changed(0..table.as_bytes().len());
        }
        Ok(slice)
    }
}

/// Adds the transfers that bring the device's copy of a table up to date. On an error the changes are still to be sent.
pub(super) fn send_changes(
    table: &mut PageTable,
    copy: Slice,
    device: &mut impl DeviceMemory,
    transfers: &mut Vec<Transfer>,
) -> Result<(), Error> {
    let changes = table.take_changes();
    let sent = changes.iter().try_for_each(|change| {
        let part = copy.part(change.start as u64..change.end as u64);
        send(&table.as_bytes()[change.clone()], part, device, transfers)
    });
    if sent.is_err() {
        for change in changes {
            table.mark_changed(change);
        }
    }
    sent
}

/// Most of a table is zeros, which are filled and not copied.
fn send(bytes: &[u8], to: Slice, device: &mut impl DeviceMemory, transfers: &mut Vec<Transfer>) -> Result<(), Error> {
    const ZEROS: [u8; PAGE_BYTES as usize] = [0; PAGE_BYTES as usize];
    let is_blank: Vec<bool> = bytes.chunks(ZEROS.len()).map(|page| *page == ZEROS[..page.len()]).collect();
    let mut start = 0;
    for run in is_blank.chunk_by(|a, b| a == b) {
        let end = bytes.len().min(start + run.len() * ZEROS.len());
        let to = to.part(start as u64..end as u64);
        transfers.push(match run[0] {
            true => Transfer::Fill { to, word: 0 },
            false => Transfer::Copy { from: upload(device, &bytes[start..end])?, to },
        });
        start = end;
    }
    Ok(())
}
