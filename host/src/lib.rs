//! What a game's runtime links to use a shaderlift library.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

pub mod abi;
pub mod binder;
pub mod copy;
pub mod counters;
pub mod descriptors;
pub mod device;
pub mod hazards;
pub mod library;
pub mod limits;
pub mod nvn_banks;
pub mod nvn_feedback;
pub mod page_table;
pub mod pipeline;
pub mod pools;
pub mod probe_log;
pub mod record;
pub mod reflection;
pub mod staged;
pub mod variants;
pub mod write_log;

pub use reflection::{Isa, Loss, Reflection, Stage};

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
