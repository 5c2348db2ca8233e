//! Passes that make a shader shorter or faster, or easier for later passes to see through.

mod covered_fences;
mod hoist_pointers;
mod promote_locals;
mod simplify;
mod unused_helpers;

pub use covered_fences::drop_covered_fences;
pub use hoist_pointers::hoist_pointers;
pub use promote_locals::{promote_locals, promote_words, word_range};
pub use simplify::simplify;
pub use unused_helpers::remove_unused_helpers;
