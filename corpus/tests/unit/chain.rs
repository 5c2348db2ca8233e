//! What the chain covers.

use std::path::Path;

use super::*;

#[test]
fn every_crate_that_decides_output_is_a_part_with_its_sources_digest() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let targets = root.join("targets").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let chain = Chain::current();
    for folder in ["compiler", "corpus", "host", "ir", "passes"].map(|name| root.join(name)).into_iter().chain(targets)
    {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert_eq!(chain.parts.get(name), shaderlift_fingerprint::digest(&folder.join("src")).ok().as_ref(), "{name}");
    }
    assert!(chain.parts["compressor"].starts_with("zstd 1."));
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
