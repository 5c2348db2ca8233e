//! What a user can tell a search.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use shaderlift_host::library::Key;

use super::Unpacker;

/// How to search. The default needs nothing from the user, and runs none of their code.
#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    /// The bytes of an NVN control section that its key takes as zeros.
    pub key_skip: Vec<Range<usize>>,
    /// The keys of shaders that run together. The search needs only the halves of AGC programs among them.
    pub pipelines: Vec<Vec<Key>>,
    /// The user's own code, for what we cannot unpack.
    pub tools: UserTools,
    /// Whether to hash and list every member of every archive.
    pub list_members: bool,
}

/// Code of the user's that a search may run. It comes from flags alone, since profiles and records are shared.
#[derive(Clone, Debug, Default)]
pub struct UserTools {
    /// Without it, Oodle data is named as unsearched.
    pub oodle: Option<Arc<dyn Oodle>>,
    /// Programs for formats that we do not know. The first whose pattern matches a file is run on it.
    pub unpackers: Vec<Unpacker>,
}

/// A decoder of Oodle's compression formats. None is linked, because their licences do not allow it.
pub trait Oodle: fmt::Debug + Send + Sync {
    /// Unpacks one stream. Returns whether it filled `unpacked` exactly.
    fn decompress(&self, packed: &[u8], unpacked: &mut [u8]) -> bool;

    /// Tells this decoder from any other, so that a cached search is used only with the decoder that made it.
    fn identity(&self) -> u128;
}
