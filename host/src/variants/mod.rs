//! Picks the variants of a pipeline's shaders. It knows no graphics API, and has no compiler.
//!
//! A shader's code takes some state for granted, which its reflection lists as assumptions. A *variant* is the same
//! shader for other values of that state, and is named by *facts*, which are those values.
//!
//! | Item | Job |
//! | --- | --- |
//! | [`ShaderSource`] | Gives the variant of one shader that agrees with some facts |
//! | [`LibraryStack`] | A library and its overlays, whose [`source`](LibraryStack::source) gives their variants, and those that small edits make of them |
//! | [`choose`] | Works out the facts for each stage of a draw or dispatch, and asks a source for those variants |

mod agreement;
mod choice;
mod derive;
#[doc(hidden)]
pub mod link;
mod stack;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::agreement::{assumed, contradiction};
pub use self::choice::{Requests, choose};
pub use self::stack::{LibrarySource, LibraryStack, OverlayError};
use crate::library::{self, Key};
use crate::reflection::{Assumption, DecodeError, Reflection};

/// One variant of one shader, for one target.
#[derive(Debug)]
#[non_exhaustive]
pub struct Shader {
    /// Tells this variant from every other in the process.
    pub id: ShaderId,
    /// The key of the guest's shader.
    pub key: Key,
    /// SPIR-V in little-endian words, or MSL in UTF-8.
    pub code: Vec<u8>,
    /// What a host must know to run that code.
    pub reflection: Reflection,
    /// Where it came from.
    pub origin: Origin,
    /// The number of the open library that it came from. A file that is opened twice has two numbers.
    library: Option<u64>,
}

impl Shader {
    /// A shader that no library holds, with an id of its own.
    pub fn translated(key: Key, code: Vec<u8>, reflection: Reflection) -> Self {
        Self { id: ShaderId::fresh(), key, code, reflection, origin: Origin::Translated, library: None }
    }
}

/// A number that stands for one [`Shader`] within a process. It is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderId(pub u64);

impl ShaderId {
    fn fresh() -> Self {
        Self(unique_number())
    }
}

fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Where a [`Shader`] came from. Layer 0 of a [`LibraryStack`] is the main library, and the overlays follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// A library holds its code as it is.
    Library {
        /// The library's place in its stack.
        layer: usize,
        /// The variant's number there.
        variant: u16,
    },
    /// It was made from a library's variant, with no compiler.
    Derived {
        /// The library's place in its stack.
        layer: usize,
        /// The number of the variant that it was made from.
        variant: u16,
    },
    /// It was translated on the spot.
    Translated,
}

/// Why there is no shader for a key and some facts.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FindError {
    /// The source has never seen this key.
    #[error("the library lacks shader {0}")]
    NotFound(Key),
    /// The source has the shader, but not for these facts.
    #[error("no variant of shader {key} agrees with the facts{}", listed(facts))]
    Mismatch {
        /// The shader.
        key: Key,
        /// All that was asked of it.
        facts: Vec<Assumption>,
    },
    /// The shader cannot be translated.
    #[error("shader {key} {reason}")]
    Untranslatable {
        /// The shader.
        key: Key,
        /// The rest of a sentence that starts with the shader's name.
        reason: String,
    },
    /// The library cannot be read, or is of another ABI.
    #[error(transparent)]
    Library(#[from] library::Error),
    /// A reflection in the library cannot be read.
    #[error(transparent)]
    Reflection(#[from] DecodeError),
}

fn listed(facts: &[Assumption]) -> String {
    facts.iter().map(|Assumption { kind, subject, value }| format!(" {kind}.{subject}={value}")).collect()
}

/// Gives the variants of shaders, for one target.
pub trait ShaderSource: Send + Sync {
    /// A variant that none of the facts [contradict](contradiction). With no facts it is the default variant.
    ///
    /// The same variant has the same [`Shader::id`] each time.
    fn find(&self, key: Key, facts: &[Assumption]) -> Result<Arc<Shader>, FindError>;

    /// The variant for the likeliest state, which is the one to compile before any draw is known.
    fn default_variant(&self, key: Key) -> Result<Arc<Shader>, FindError> {
        self.find(key, &[])
    }
}
