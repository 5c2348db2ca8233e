//! The digest of a folder of sources, for build scripts.
//!
//! Every crate that decides what a build produces hashes its own sources, so no list of files is kept by hand and a
//! packaged crate has the digest of its checkout.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

/// Gives the crate being built the digest of its `src/`, as the environment variable `SOURCE_DIGEST`.
pub fn export_sources() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_DIGEST={}", digest(Path::new("src"))?);
    Ok(())
}

/// Sixteen hex digits that cover the name and content of every file under `folder`.
///
/// The folder's own path, line endings and hidden files (editors' and file managers' litter) do not count.
pub fn digest(folder: &Path) -> io::Result<String> {
    let mut files = Vec::new();
    collect(folder, "", &mut files)?;
    files.sort();

    let mut hash = Sha256::new();
    for (name, path) in files {
        for part in [name.into_bytes(), with_unix_line_endings(&fs::read(path)?)] {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
    }
    Ok(hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect())
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.path();
        if name.starts_with('.') {
            continue;
        }
        if path.is_dir() {
            collect(&path, &format!("{prefix}{name}/"), files)?;
        } else {
            files.push((format!("{prefix}{name}"), path));
        }
    }
    Ok(())
}

fn with_unix_line_endings(text: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(content) => result.extend(content.iter().chain(b"\n")),
            None => result.extend_from_slice(line),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest_of(files: &[(&str, &[u8])]) -> String {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        digest(root.path()).unwrap()
    }

    #[test]
    fn every_byte_and_name_counts() {
        let text = b"fn a() {}\n";
        let original = digest_of(&[("lib.rs", b"mod deep;\n"), ("deep/a.rs", text)]);
        for at in 0..text.len() {
            let mut changed = *text;
            changed[at] ^= 1;
            assert_ne!(digest_of(&[("lib.rs", b"mod deep;\n"), ("deep/a.rs", &changed)]), original);
        }
        assert_ne!(digest_of(&[("lib.rs", b"mod deep;\n"), ("deep/b.rs", text)]), original);
    }

    #[test]
    fn the_checkout_does_not_count() {
        assert_eq!(
            digest_of(&[("lib.rs", b"one\ntwo\n")]),
            digest_of(&[("lib.rs", b"one\r\ntwo\r\n"), (".DS_Store", b"litter")])
        );
    }
}
