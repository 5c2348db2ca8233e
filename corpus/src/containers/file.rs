//! Opens one input file and decides how to search it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3Default;

use super::inputs::InputFile;
use super::region::{Fault, Parsed, Region, damaged, shrunk};
use super::scan::{Scan, WINDOW_BYTES};
use super::{Dictionaries, FileNotes, Found, Problem, capture, encrypted, ryujinx, sidecar, wrappers, yuzu};
use crate::digest::{Digest, digest};

/// A file up to this long is read whole, with one call.
const WHOLE_FILE_BYTES: u64 = 1 << 20;
/// Enough to tell what kind of file it is.
const HEAD_BYTES: u64 = 0x1200;

/// All that the search of a file depends on, apart from the file.
#[derive(Default)]
pub(crate) struct Finder {
    key_skip: Vec<Range<usize>>,
    dictionaries: Dictionaries,
    digest: Digest,
}

/// A file that is ready to be searched.
pub(crate) struct OpenFile<'a> {
    input: &'a InputFile,
    content: io::Result<Content<'a>>,
}

enum Content<'a> {
    Whole(&'a [u8]),
    Large(File),
}

impl<'a> OpenFile<'a> {
    /// `buffer` is reused from file to file.
    pub fn new(input: &'a InputFile, buffer: &'a mut Vec<u8>) -> Self {
        let content = File::open(&input.path).and_then(|mut file| {
            if input.length > WHOLE_FILE_BYTES {
                return Ok(Content::Large(file));
            }
            buffer.resize(buffer.len().max(input.length as usize), 0);
            let bytes = &mut buffer[..input.length as usize];
            file.read_exact(bytes).map_err(shrunk)?;
            Ok(Content::Whole(bytes))
        });
        Self { input, content }
    }

    fn region(&self) -> Parsed<Region<'_>> {
        match &self.content {
            Ok(Content::Whole(bytes)) => Ok(Region::Memory(bytes)),
            Ok(Content::Large(file)) => Ok(Region::File { file, start: 0, length: self.input.length }),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string()).into()),
        }
    }
}

impl Finder {
    pub fn new(key_skip: &[Range<usize>]) -> Self {
        Self { key_skip: key_skip.into(), dictionaries: Dictionaries::new(), digest: digest(&key_skip) }
    }

    /// Returns whether any was new.
    pub(super) fn add_dictionaries(&mut self, found: impl IntoIterator<Item = Vec<u8>>) -> bool {
        let known = self.dictionaries.len();
        self.dictionaries.extend(found);
        self.digest = digest(&(&self.key_skip, &self.dictionaries));
        self.dictionaries.len() > known
    }

    /// A digest of all that searching `file` depends on, if remembering the search would save anything.
    pub fn digest_of(&self, file: &OpenFile) -> Option<Digest> {
        let region = file.region().ok().filter(|_| file.input.sidecar.is_none())?;
        if !wrappers::is_wrapper(&region.head(8).ok()?) {
            return None;
        }
        let mut hash = Xxh3Default::new();
        hash.update(&self.digest.to_le_bytes());
        for at in (0..region.len()).step_by(WINDOW_BYTES as usize) {
            hash.update(&region.after(at).ok()?.head(WINDOW_BYTES).ok()?);
        }
        Some(hash.digest128())
    }

    /// Gives `sink` each shader of `file`. Sources here lack the file's own name, so they hold under any name.
    pub fn search(&self, file: &OpenFile, sink: &mut dyn FnMut(Found)) -> FileNotes {
        self.run(file.input.length, sink, |scan| search_file(scan, file.region()?, file.input))
    }

    pub(super) fn search_bytes(&self, bytes: &[u8], sink: &mut dyn FnMut(Found)) -> FileNotes {
        self.run(bytes.len() as u64, sink, |scan| scan.search(Region::Memory(bytes)))
    }

    fn run(&self, length: u64, sink: &mut dyn FnMut(Found), read: impl FnOnce(&mut Scan) -> Parsed<()>) -> FileNotes {
        let mut scan = Scan::new(&self.key_skip, &self.dictionaries, length, sink);
        let message = match scan.contain(read) {
            Err(Fault::Limit(message)) => format!("it was not searched to its end: {message}"),
            Err(Fault::Io(error)) => {
                scan.notes.interrupted = true;
                format!("it cannot be read: {error}")
            }
            _ => return scan.notes,
        };
        scan.notes.problems.push(Problem { source: String::new(), message });
        scan.notes
    }
}

fn search_file(scan: &mut Scan, region: Region, input: &InputFile) -> Parsed<()> {
    let head = region.head(HEAD_BYTES)?;
    if let Some(path) = &input.sidecar
        && sidecar::read(scan, region, path)?
    {
        return Ok(());
    }
    if let Some(kind) = encrypted::kind(&input.path, &head) {
        return Err(damaged(encrypted::advice(kind)));
    }
    if head.starts_with(capture::MAGIC) {
        return capture::read(scan, region);
    }
    if head.starts_with(yuzu::MAGIC) {
        return yuzu::read(scan, region);
    }
    if head.starts_with(ryujinx::MAGIC) {
        return ryujinx::read(scan, region, &input.path);
    }
    scan.search(region)?;
    match scan.notes.shaders {
        0 if encrypted::is_signed_executable(&head) => Err(damaged(encrypted::advice("executable (SELF)"))),
        // Its magic is gone, so only its name says that something was lost.
        0 if super::inputs::has_extension(&input.path, "dksh") => Err(damaged("it is not a DKSH file")),
        _ => Ok(()),
    }
}
