//! Passes that turn the guest's memory accesses into ones that a host can make.

mod constant_bounds;
mod guard;
mod private_size;
mod raw;
mod reach;
mod shared_bounds;
mod spill_shared;
mod storage_bounds;
mod wide_atomics;

pub use constant_bounds::check_constant_bounds;
pub use private_size::{assume_private_size, size_private_memory};
pub use raw::{lower_raw_memory, merge_loads};
pub use reach::Reach;
pub(crate) use reach::span_of;
pub use shared_bounds::check_shared_bounds;
pub use spill_shared::spill_shared;
pub use storage_bounds::{FAR, check_storage_bounds, has_storage, place_storage_accesses};
pub use wide_atomics::{NativeAtomics, has_wide_atomics, lower_wide_atomics};
