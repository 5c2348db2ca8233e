//! The chain: everything but the game that decides what a build produces.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use shaderlift_compiler::Target;
use shaderlift_host::library::ChainId;

/// The exact version of the library's compressor. A test holds it to the manifest's.
const COMPRESSOR: &str = "lz4_flex 0.14.2";

/// What every target's translation depends on.
const SHARED_PARTS: [(&str, &str); 6] = [
    ("backend", shaderlift_backend::SOURCE_DIGEST),
    ("compiler", shaderlift_compiler::SOURCE_DIGEST),
    ("compressor", COMPRESSOR),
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
        let own = [("abi", abi.as_str()), ("corpus", env!("SOURCE_DIGEST"))];
        let targets = Target::ALL.map(|target| (target.name(), target.backend().source_digest()));
        let parts = SHARED_PARTS.into_iter().chain(targets).chain(own);
        Self { parts: parts.map(|(name, value)| (name.into(), value.into())).collect() }
    }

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

    /// A C header with which a runtime can check that a library comes from the chain that it was tested with.
    pub fn c_header(&self) -> String {
        let id = self.id();
        let abi = shaderlift_host::abi::VERSION;
        format!(
            "/* Written by `shaderlift lock update`. Do not edit. */\n\
             #ifndef SHADERLIFT_CHAIN_H\n\
             #define SHADERLIFT_CHAIN_H\n\n\
             #define SHADERLIFT_CHAIN_ID \"{id}\"\n\
             #define SHADERLIFT_CHAIN_ABI_VERSION {abi}\n\n\
             #endif\n"
        )
    }
}

/// The part of the chain that finding shaders depends on.
pub(crate) fn for_finding() -> crate::cache::Digest {
    crate::cache::digest(&(env!("SOURCE_DIGEST"), shaderlift_host::SOURCE_DIGEST))
}

/// The part of the chain that one target's translations depend on. Another target's emitter is no part of it.
pub(crate) fn for_translating(target: Target) -> crate::cache::Digest {
    crate::cache::digest(&(SHARED_PARTS, target.name(), target.backend().source_digest(), env!("SOURCE_DIGEST")))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn every_crate_that_decides_output_is_a_part_with_its_sources_digest() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let targets = root.join("targets").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let chain = Chain::current();
        for folder in
            ["compiler", "corpus", "host", "ir", "passes"].map(|name| root.join(name)).into_iter().chain(targets)
        {
            let name = folder.file_name().unwrap().to_str().unwrap();
            assert_eq!(
                chain.parts.get(name),
                shaderlift_fingerprint::digest(&folder.join("src")).ok().as_ref(),
                "{name}"
            );
        }
        let pin = COMPRESSOR.replace(' ', " = { version = \"=") + "\"";
        assert!(std::fs::read_to_string(root.join("Cargo.toml")).unwrap().contains(&pin));
    }

    #[test]
    fn every_part_changes_the_id() {
        let chain = Chain::current();
        for (name, _) in chain.parts() {
            let mut other = chain.clone();
            other.parts.get_mut(name).unwrap().push('0');
            assert_ne!(other.id(), chain.id());
        }
    }
}
