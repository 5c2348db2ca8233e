//! The table in which an RDNA2 shader finds the heap index of a descriptor that it chose at run time.

use std::ffi::c_void;

use shaderlift_host::descriptors::table::DescriptorTable;

use crate::boundary::{self, Bytes, required};
use crate::status::{Status, guarded};

/// An RDNA2 descriptor, and its place in a heap.
#[repr(C)]
pub struct HeapEntry {
    /// The descriptor. A sampler's is the first four words.
    pub words: [u32; 8],
    /// Its index in the heap.
    pub index: u32,
    /// Whether it is an S#, and not a T#.
    pub is_sampler: bool,
}

/// Calls `visit` once, with the table for `SHADERLIFT_ROOT_DESCRIPTOR_TABLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_descriptor_table_write(
    entries: *const HeapEntry,
    entry_count: usize,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, table: Bytes)>,
    context: *mut c_void,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let mut table = DescriptorTable::new();
        for &HeapEntry { words: words @ [x, y, z, w, ..], index, is_sampler } in boundary::items(entries, entry_count)?
        {
            if is_sampler { table.insert_sampler(&[x, y, z, w], index) } else { table.insert_image(&words, index) }
        }
        required(visit)?(context, Bytes::of(&table.to_bytes()));
        Ok(())
    })
}
