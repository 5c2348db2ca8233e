//! The build cache. An input is a list of edits to the files of a small real cache, from which a build then runs.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use shaderlift_corpus::build::{Request, build};
use shaderlift_host::library::format::checksum;

use crate::files;

const SHADER: &[u8] = include_bytes!("../../../sample/maxwell/discard.vert.dksh");
/// A frame of an index starts with its body's length and checksum.
const FRAME_HEADER_BYTES: usize = 12;

struct Whole {
    request: Request,
    cache: Vec<(PathBuf, Vec<u8>)>,
    library: Vec<u8>,
}

static WHOLE: LazyLock<Whole> = LazyLock::new(|| {
    let packed = zstd::encode_all(SHADER, 1).expect("packing in memory");
    let mut request = Request::new(vec![files::write("shader.zs", &packed)], files::folder().join("out"));
    request.threads = Some(NonZeroUsize::MIN);
    let library = library_of(&request).expect("the sample builds");
    let files = fs::read_dir(request.out.join("cache")).expect("a cache").flatten();
    let mut cache: Vec<_> = files.map(|file| (file.path(), fs::read(file.path()).expect("a file"))).collect();
    cache.sort();
    Whole { request, cache, library }
});

fn library_of(request: &Request) -> Option<Vec<u8>> {
    build(request, &|_| {}).ok().and_then(|_| fs::read(request.out.join("library.shl")).ok())
}

/// The first byte says whether to correct the checksums. Each further four are a file, an offset and a new byte.
pub fn run(input: &[u8]) {
    let Some((&mode, edits)) = input.split_first() else { return };
    let mut cache = WHOLE.cache.clone();
    let is_forged = mode & 1 == 1;
    for &[file, low, high, byte] in edits.as_chunks().0 {
        let bytes = &mut cache[usize::from(file) % WHOLE.cache.len()].1;
        let at = usize::from(u16::from_le_bytes([low, high])) % bytes.len().max(1);
        match bytes.get_mut(at) {
            Some(old) if file < 0xf0 => *old = byte,
            _ => bytes.truncate(at),
        }
    }
    let folder = WHOLE.request.out.join("cache");
    fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder)).expect("a writable folder");
    for (path, bytes) in &mut cache {
        if is_forged && path.extension().is_some_and(|kind| kind == "shlindex") {
            seal(bytes);
        }
        fs::write(path, bytes).expect("a writable folder");
    }
    let library = library_of(&WHOLE.request);
    assert!(is_forged || library.as_ref() == Some(&WHOLE.library), "damage to the cache changed the build");
}

fn seal(mut index: &mut [u8]) {
    while let Some((header, rest)) = index.split_first_chunk_mut::<FRAME_HEADER_BYTES>() {
        let length = u32::from_le_bytes([header[0], header[1], header[2], header[3]]);
        let Some((body, rest)) = rest.split_at_mut_checked(length as usize) else { return };
        header[4..].copy_from_slice(&checksum(body).to_le_bytes());
        index = rest;
    }
}
