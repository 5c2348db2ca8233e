fn main() -> std::io::Result<()> {
    shaderlift_fingerprint::export_sources()
}
