//! The guest decoders and pass pipeline of shaderlift. Internal: its API may change in any release.
//!
//! A [`Translator`] lifts a [`Program`] to the IR, runs the passes and emits each target.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod guest;
pub mod isa;
mod launch;
mod limits;
mod nvidia;
mod pipeline;
mod program;
mod rdna2;
mod target;

pub use launch::{Abi, Launch, Mesh, Tessellation, Winding};
pub use pipeline::{Lifted, Translation, Translator, optional_passes};
pub use program::Program;
pub use shaderlift_backend::{Backend, LibraryParts, ValidationError, Validator};
pub use shaderlift_ir::Domain;
pub use shaderlift_passes::{
    Cause, DebugOptions, Denormals, Error, GameSettings, HostCaps, MetalHost, Options, PassMonitor, PassReport,
    Precision, RawMemory, Subgroups,
};
pub use target::Target;

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
