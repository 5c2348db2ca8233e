//! The chain: everything but the game that decides what a build produces.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use shaderlift_compiler::Target;
use shaderlift_host::library::ChainId;

use crate::digest;

/// What every target's translation depends on.
const SHARED_PARTS: [(&str, &str); 5] = [
    ("backend", shaderlift_backend::SOURCE_DIGEST),
    ("compiler", shaderlift_compiler::SOURCE_DIGEST),
    ("host", shaderlift_host::SOURCE_DIGEST),
    ("ir", shaderlift_ir::SOURCE_DIGEST),
    ("passes", shaderlift_passes::SOURCE_DIGEST),
];

/// Named parts, each a digest of sources or a version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    parts: BTreeMap<String, String>,
}

impl Chain {
    /// The chain of this build of shaderlift.
    pub fn current() -> Self {
        let abi = shaderlift_host::abi::VERSION.to_string();
        let compressor = compressor();
        let own = [("abi", abi.as_str()), ("compressor", compressor.as_str()), ("corpus", env!("SOURCE_DIGEST"))];
        let targets = Target::ALL.map(|target| (target.name(), target.backend().source_digest()));
        let parts = SHARED_PARTS.into_iter().chain(targets).chain(own);
        Self { parts: parts.map(|(name, value)| (name.into(), value.into())).collect() }
    }

    /// The first bytes of a SHA-256 over all the parts.
    pub fn id(&self) -> ChainId {
        let mut hash = Sha256::new();
        for (name, value) in self.parts() {
            hash.update(format!("{name}={value}\n"));
        }
        let digest = hash.finalize();
        ChainId(std::array::from_fn(|at| digest[at]))
    }

    /// Names and values, ordered by name.
    pub fn parts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// The version of zstd that is linked. Another may compress the same text to other bytes.
fn compressor() -> String {
    format!("zstd {}", zstd::zstd_safe::version_string())
}

/// The part of the chain that finding shaders depends on.
pub(crate) fn for_finding() -> digest::Digest {
    digest::digest(&(env!("SOURCE_DIGEST"), shaderlift_host::SOURCE_DIGEST))
}

/// The part of the chain that one target's translations depend on. Another target's emitter is no part of it.
pub(crate) fn for_translating(target: Target) -> digest::Digest {
    digest::digest(&(
        SHARED_PARTS,
        compressor(),
        target.name(),
        target.backend().source_digest(),
        env!("SOURCE_DIGEST"),
    ))
}

#[cfg(test)]
#[path = "../tests/unit/chain.rs"]
mod tests;
