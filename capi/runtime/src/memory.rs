//! The page table and the write log.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard};

use shaderlift_host::page_table::{self, MapError, Pool};
use shaderlift_host::write_log;

use crate::boundary::{self, Bytes, required};
use crate::key::Range;
use crate::status::{Failure, Result, Status, guarded};

/// The pools of guest memory, and the table through which shaders reach them.
pub struct PageTable(Mutex<page_table::PageTable>);

/// Bytes of a table that the device's copy lacks.
#[repr(C)]
pub struct TableChange {
    /// The size of the whole table. If it has grown, move the device's copy into a larger buffer first.
    pub table_size: u64,
    /// Where in the table the bytes go.
    pub offset: u64,
    /// The new bytes.
    pub bytes: Bytes,
}

fn lock(table: Option<&PageTable>) -> Result<MutexGuard<'_, page_table::PageTable>> {
    Ok(boundary::lock(&required(table)?.0))
}

impl From<MapError> for Failure {
    fn from(error: MapError) -> Self {
        match error {
            MapError::NotMapped(_) => Status::NotFound.because(error),
            _ => Status::InvalidArgument.because(error),
        }
    }
}

/// Makes an empty table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_page_table_open(table: *mut *mut PageTable) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::opening(table, || Ok(PageTable(Mutex::default()))) }
}

/// Closes a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_page_table_close(table: *mut PageTable) {
    // SAFETY: the contract.
    unsafe { boundary::close(table) }
}

/// Adds a pool, which overlaps no other. Both addresses and the size are multiples of `SHADERLIFT_PAGE_BYTES`.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_page_table_map(table: Option<&PageTable>, guest: u64, device: u64, size: u64) -> Status {
    guarded(|| Ok(lock(table)?.map(Pool::new(guest, device, size))?))
}

/// Removes the pool that starts at a guest address.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_page_table_unmap(table: Option<&PageTable>, guest: u64) -> Status {
    guarded(|| Ok(lock(table)?.unmap(guest).map(drop)?))
}

/// Gives the device addresses from a guest address to the end of its pool, as a storage slot wants them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_page_table_find(
    table: Option<&PageTable>,
    guest: u64,
    device: *mut Range,
) -> Status {
    let find = || {
        let pool = lock(table)?
            .pool_at(guest)
            .ok_or_else(|| Status::NotFound.because(format_args!("no pool holds {guest:#x}")))?;
        Ok(Range { start: pool.host.wrapping_add(guest - pool.guest), size: pool.bytes - (guest - pool.guest) })
    };
    // SAFETY: the contract.
    unsafe { boundary::giving(device, find) }
}

/// Calls `visit` with what has changed since the last call, in order. The first call gives the whole table.
/// `visit` must not use the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_page_table_take_changes(
    table: Option<&PageTable>,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, change: *const TableChange)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let visit = required(visit)?;
        let mut table = lock(table)?;
        for range in table.take_changes() {
            let table_size = table.as_bytes().len() as u64;
            let offset = range.start as u64;
            // SAFETY: the contract.
            unsafe { visit(context, &TableChange { table_size, offset, bytes: Bytes::of(&table.as_bytes()[range]) }) };
        }
        Ok(())
    })
}

/// Calls `visit` with each range of guest addresses that a pass's raw stores may have reached, given its write log.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_write_log_read(
    table: Option<&PageTable>,
    log: Bytes,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, written: Range)>,
    context: *mut c_void,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let visit = required(visit)?;
        let ranges = write_log::written_ranges(log.get()?, lock(table)?.pools());
        for range in ranges {
            visit(context, range.into());
        }
        Ok(())
    })
}
