//! Passes that turn the guest's memory accesses into ones that a host can make.

mod constant_bounds;
mod raw;
mod spill_shared;

pub use constant_bounds::check_constant_bounds;
pub use raw::{lower_raw_memory, merge_loads};
pub use spill_shared::spill_shared;
