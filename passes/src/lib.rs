//! The IR-to-IR passes that serve any guest and any target. Internal: its API may change in any release.
//!
//! A pass looks at what its function holds first, and costs nothing when there is nothing for it to do. Otherwise it
//! is linear, unless its head comment says more. The order of the passes is in the compiler's `pipeline/table.rs`.
//! A guest's own passes live with that guest, and a target's with that target.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

pub mod copy_plan;
pub mod debug;
pub mod draw_state;
mod error;
pub mod float;
mod host;
pub mod memory;
mod metal_host;
pub mod optimize;
mod options;
mod pass;
mod reflect;
pub mod resources;
pub mod staged;
pub mod subgroup;
pub mod support;

pub use error::{Cause, Error, Reason};
pub use host::{Host, HostCaps, Subgroups};
pub use metal_host::MetalHost;
pub use options::{DebugOptions, Denormals, GameSettings, Options, Precision, RawMemory};
pub use pass::{Observer, Pass, PassMonitor, PassReport};
pub use reflect::{host_primitive, image_shape, reflect};

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
