//! The guest decoders and pass pipeline of shaderlift. Internal: its API may change in any release.
//!
//! A [`Translator`] lifts a [`Program`] to the IR, runs the passes and emits each target.

#![forbid(unsafe_code)]

#[cfg(test)]
mod differential;
mod error;
mod guest;
mod limits;
#[cfg(test)]
mod manual;
mod metal;
mod nvidia;
mod pipeline;
mod program;
mod rdna2;
mod traps;

pub use error::Error;
pub use pipeline::{Lifted, Target, Translation, Translator};
pub use program::{Abi, Constants, Launch, Mesh, Part, Program};
pub use shaderlift_ir::{Domain, Fragment, Primitive, Spacing, Tessellation};
pub use shaderlift_passes::{Denormals, OptionalPass, Options, Probes, RawMemory};

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
