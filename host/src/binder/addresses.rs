//! The root words that say where the runtime keeps its own memory.

use std::ops::Range;

use crate::abi::{RootBlock, root};

/// The device address of each thing that the runtime keeps for shaders, or 0 for one that it does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceAddresses {
    /// The copy of the [page table](crate::page_table).
    pub page_table: u64,
    /// The [write log](crate::write_log).
    pub write_log: u64,
    /// The addresses that a store may reach in direct mode.
    pub window: Range<u64>,
    /// The scratch memory of this launch.
    pub scratch: u64,
    /// The word that guards 64-bit atomics, for a shader with the feature `DEVICE_LOCK`.
    pub lock: u64,
    /// The global data share, for a shader with the feature `GLOBAL_DATA`.
    pub global_data: u64,
    /// The [probe log](crate::probe_log).
    pub probe_log: u64,
    /// The [descriptor table](crate::descriptors::table).
    pub descriptor_table: u64,
}

impl DeviceAddresses {
    /// Writes the addresses into a stage's root block.
    pub fn write(&self, block: &mut RootBlock) {
        block.set_u64(root::PAGE_TABLE, self.page_table);
        block.set_u64(root::WRITE_LOG, self.write_log);
        block.set_u64(root::WINDOW_START, self.window.start);
        block.set_u64(root::WINDOW_BYTES, self.window.end.saturating_sub(self.window.start));
        block.set_u64(root::SCRATCH, self.scratch);
        block.set_u64(root::LOCK, self.lock);
        block.set_u64(root::GLOBAL_DATA, self.global_data);
        block.set_u64(root::PROBE_LOG, self.probe_log);
        block.set_u64(root::DESCRIPTOR_TABLE, self.descriptor_table);
    }
}
