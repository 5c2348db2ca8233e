//! Translates a conformance case, and runs it from a library as a game's runtime would. It also verifies a
//! build's shaders against their guest code, and captures a game's draw as a case.
//!
//! This crate is internal: its API may change in any release.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]
#![cfg_attr(not(feature = "backends"), allow(dead_code, unused_imports, reason = "capturing needs only a part"))]

mod amd;
#[cfg(feature = "backends")]
mod bench;
mod built;
pub mod capture;
mod case;
mod error;
mod guest;
mod interpreter;
mod linking;
mod mapping;
mod memory;
#[cfg(feature = "backends")]
mod metal;
mod outcome;
mod partners;
mod reference;
#[cfg(feature = "backends")]
mod runner;
mod shortcut;
mod software;
mod timeline;
mod translate;
#[cfg(feature = "backends")]
pub mod verify;
#[cfg(feature = "backends")]
mod vulkan;
mod work;
mod workload;

pub use case::Case;
pub use error::Error;
pub use interpreter::{Interpreting, Invocation};
pub use linking::{link_case, link_from};
pub use outcome::Outcome;
pub use workload::Shader;
#[cfg(feature = "backends")]
pub use {bench::Method, bench::Timing, runner::Runner, shaderlift_vulkan::PipelineCounts};
