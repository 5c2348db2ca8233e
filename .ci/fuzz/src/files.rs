//! The readers that take files: containers, sidecars, profiles and the tables beside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::chain::Chain;
use shaderlift_corpus::containers::{Oodle, SearchOptions};
use shaderlift_corpus::report::Map;
use shaderlift_corpus::{Profile, containers, lock, translate};
use shaderlift_host::library::Key;

use crate::bundle;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool exists yet");
    tempfile::tempdir().expect("a temporary folder").keep()
});

/// This process's own. A target that is killed cannot remove it, so `.ci/fuzz/run` does.
pub(crate) fn folder() -> &'static Path {
    &FOLDER
}

pub(crate) fn write(name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder().join(name);
    fs::write(&path, bytes).expect("a writable folder");
    path
}

/// Stands for the user's Oodle library: it takes the bytes after a two-byte header as they are.
#[derive(Debug)]
struct StoredOodle;

impl Oodle for StoredOodle {
    fn decompress(&self, packed: &[u8], unpacked: &mut [u8]) -> bool {
        let stored = packed.get(2..).filter(|stored| stored.len() == unpacked.len());
        stored.map(|stored| unpacked.copy_from_slice(stored)).is_some()
    }

    fn identity(&self) -> u128 {
        0
    }
}

/// One file of any format. For a Ryujinx cache or an IoStore container, further parts are the files beside it.
pub fn containers(input: &[u8]) {
    let [file, others @ ..] = bundle::split::<4>(input);
    let (name, companions): (&str, &[&str]) = match file {
        [b'T', b'O', b'C', b'G', ..] => ("guest.toc", &["guest.data", "shared.toc", "shared.data"]),
        [b'-', b'=', b'=', b'-', ..] => ("store.utoc", &["store.ucas", "store_s1.ucas"]),
        _ => ("file", &[]),
    };
    for (name, content) in companions.iter().zip(others) {
        write(name, content);
    }

    // Inputs of even length are searched with a decoder, and those of odd length without.
    let mut options = SearchOptions::default();
    if input.len().is_multiple_of(2) {
        options.tools.oodle = Some(Arc::new(StoredOodle));
    }
    containers::search(&[write(name, file)], &options, |found| found.readable().ok()?.program().ok().map(drop))
        .expect("damage is a problem of the file, and never ends the search");
}

/// Launch facts reach far into a translation, so the code is translated too.
pub fn sidecar(input: &[u8]) {
    let [json, code] = bundle::split(input);
    write("shader.json", json);
    let result = containers::search(&[write("shader.bin", code)], &SearchOptions::default(), Some);
    for found in &result.expect("damage never ends the search").shaders {
        for target in Target::ALL {
            if let Err(failure) = translate::translate(&mut Translator::new(), found, &Profile::default(), target) {
                assert!(!failure.to_string().starts_with("internal error"), "{failure}");
            }
        }
    }
}

/// A profile, the pairs beside it and a `--set`; and the first part again as a lock and as a map.
pub fn profile(input: &[u8]) {
    static CHAIN: LazyLock<Chain> = LazyLock::new(Chain::current);
    let [text, pairs, setting] = bundle::split(input);
    // A profile may name a folder of patches to read, and a made-up path could be anything on the machine.
    if input.windows(7).any(|word| word.eq_ignore_ascii_case(b"patches")) {
        return;
    }
    let path = write("profile.toml", text);
    write("shader_pairs.tsv", pairs);
    let settings: Vec<String> = String::from_utf8_lossy(setting).lines().map(Into::into).collect();
    if let Ok(profile) = Profile::load(Some(&path), &settings) {
        for key in [0, u64::MAX] {
            profile.tailor(profile.options(), Key(key));
        }
    }
    _ = (lock::check(&CHAIN, &path), Map::read(&path));
}
