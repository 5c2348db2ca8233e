//! The IR-to-IR passes of shaderlift. Internal: its API may change in any release.
//!
//! A pass looks at what its function holds first, and costs nothing when there is nothing for it.
//! Otherwise it is linear. Their order is in the compiler's `pipeline.rs`.

#![forbid(unsafe_code)]

mod options;
mod reflect;

pub use options::{BufferTable, Denormals, Options, RawMemory};
pub use reflect::reflect;

/// Why a pass cannot keep a shader's meaning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// Of the guest instruction at fault, if there is one.
    pub offset: Option<u32>,
    pub reason: String,
}

impl Refusal {
    pub fn at(offset: u32, reason: impl Into<String>) -> Self {
        Self { offset: Some(offset), reason: reason.into() }
    }
}

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
