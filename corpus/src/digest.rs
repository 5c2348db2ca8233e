//! Two kinds of hash: a quick one for the cache, and a stable one for what is published.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128};

/// 128 bits that stand for the inputs of a cached step.
///
/// They rest on [`Hash`], which may differ between toolchains and platforms. That costs the cache only a miss, but a
/// digest must never be published. [`StableHash`] is for that.
pub(crate) type Digest = u128;

pub(crate) fn digest(inputs: &impl Hash) -> Digest {
    let mut bytes = HashedBytes(Vec::with_capacity(1024));
    inputs.hash(&mut bytes);
    xxh3_128(&bytes.0)
}

/// Collects what is hashed. Settings have many small fields, and each would cost a streaming hasher a call.
struct HashedBytes(Vec<u8>);

impl Hasher for HashedBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

/// A hash of a list of byte strings that is the same on every machine.
#[derive(Default)]
pub(crate) struct StableHash(Xxh3Default);

impl StableHash {
    pub fn add(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.0.update(&(bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    /// Returns 16 hex digits.
    pub fn finish(&self) -> String {
        format!("{:016x}", self.0.digest())
    }
}
