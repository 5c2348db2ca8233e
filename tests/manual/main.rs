//! The manual: its commands do what it shows, and its links lead somewhere.
#![cfg(unix)]

mod commands;
mod links;
#[path = "../c_api/screen.rs"]
mod screen;

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The path and the text of each page.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(ROOT);
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|file| file.unwrap().path());
    let others = ["README.md", "CHANGELOG.md", "sample/README.md"].map(|name| root.join(name));
    let paths = docs.chain(others).filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}
