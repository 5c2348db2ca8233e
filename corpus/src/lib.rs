//! From a game's files to a shaderlift library: containers, profiles, the chain lock, the cache and the outputs.
//! Internal: its API may change in any release.
//!
//! [`build::build`] is the whole way. [`containers`] and [`translate`] are its first two steps, for one shader at a time.

#![forbid(unsafe_code)]

pub mod archive;
pub mod build;
mod cache;
pub mod chain;
pub mod containers;
mod error;
mod extract;
mod facts;
pub mod lock;
pub mod map;
mod merge;
mod output;
pub mod patch;
pub mod profile;
mod shader;
mod text;
pub mod translate;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use containers::shader_of_case;
pub use error::{Error, Result};
pub use extract::{extracted_settings, find_again, settings_of_build, sidecar_of};
pub use merge::merge;
pub use output::library::library_of;
pub use output::open_library;
pub use profile::Profile;
pub use shader::Shader;
pub use text::escape;

/// No lock here guards anything that a panic could leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
