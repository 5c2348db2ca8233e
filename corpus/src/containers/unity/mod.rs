//! Unity's files, which are read without type trees.
//!
//! A *bundle* is a compressed archive of *serialized files*, which also lie loose in a game. A serialized file is a
//! table of objects. A Shader object has its programs in LZ4 segments of its own, and needs a reader. Compute shaders
//! and text assets keep theirs uncompressed, where the usual search finds them.

pub(super) mod bundle;
mod programs;
pub(super) mod serialized;
mod shader;
