//! Digests this crate's sources for the chain, which names the translator that made a library.

fn main() -> std::io::Result<()> {
    shaderlift_fingerprint::export_sources()
}
