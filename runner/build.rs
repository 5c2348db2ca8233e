//! Digests this crate's sources, so that results of `verify` are cached only for the code that gave them.

fn main() -> std::io::Result<()> {
    shaderlift_fingerprint::export_sources()
}
