//! From a game's files to a shaderlift library. This crate is internal: its API may change in any release.
//!
//! [`build::build`] goes the whole way. [`containers`] and [`translate`] are its first two steps, for one shader at a
//! time.
//!
//! The modules below are declared in layers, and each imports only from the layers above it in this file.
//! `tests/layers.rs` holds them to that.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

// Layer: helpers that know nothing of shaders.
mod digest;
mod sync;
mod text;

// Layer: the two kinds of error. An `Error` ends a command, and a `Failure` costs one shader.
mod error;
mod failure;

// Layer: a shader, what may be known about it, and careful access to files.
mod cache;
mod facts;
mod files;
mod shader;
mod shard;

// Layer: where shaders and their replacements come from.
pub mod chain;
pub mod containers;
pub mod patch;

// Layer: what the user asks for.
pub mod lock;
pub mod profile;

// Layer: one shader or one pipeline, and the formats of a build's results.
mod library;
pub mod link;
pub mod report;
pub mod translate;
pub mod validate;

// Layer: a build's folder.
mod output;

// Layer: the commands.
pub mod archive;
pub mod build;
pub mod extract;
pub mod merge;

pub use containers::shader_of_case;
pub use error::{Error, Problem, Result};
pub use failure::Failure;
pub use library::library_of;
pub use output::{note_verification, open_library, problems_of_build};
pub use profile::Profile;
pub use shader::Shader;
pub use shard::Shard;
pub use text::escape;
