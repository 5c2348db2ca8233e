//! Opens one input file and decides how to search it.
//!
//! Most files are searched by content alone (see `scan`). This module adds what needs a file's name or its
//! neighbours: sidecars, containers that are spread over several files, and the user's unpackers.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::amd::halves::{Half, Halves};
use super::codecs::zstd::Dictionaries;
use super::emulators::ryujinx;
use super::fault::{Fault, Parsed, damaged};
use super::formats::Edges;
use super::inputs::{self, InputFile, has_extension};
use super::limits::Budget;
use super::obstacle::Obstacle;
use super::region::{Region, SizedFile};
use super::scan::{SMALL_REGION_BYTES, Scan};
use super::sidecar::{self, Verdict};
use super::sweep::WINDOW_BYTES;
use super::unreal::iostore::{self, GroupSizes};
use super::unreal::{pak, shader_archive, toc};
use super::{FileNotes, Found, SearchOptions, Unpacker, encrypted, entropy};
use crate::digest::{Digest, digest};

/// All that the search of a file depends on, apart from the file.
#[derive(Default)]
pub(crate) struct Finder {
    pub(super) options: SearchOptions,
    pub(super) dictionaries: Dictionaries,
    pub(super) group_sizes: GroupSizes,
    pub(super) halves: Halves,
    /// Of the options, the dictionaries and the halves.
    digest: Digest,
}

/// A file that is ready to be searched.
pub(crate) struct OpenFile<'a> {
    input: &'a InputFile,
    content: Parsed<Content<'a>>,
}

enum Content<'a> {
    Whole(&'a [u8]),
    Large(File),
}

impl<'a> OpenFile<'a> {
    /// `buffer` is reused from file to file.
    pub fn new(input: &'a InputFile, buffer: &'a mut Vec<u8>) -> Self {
        Self::from_handle(input, None, buffer)
    }

    /// As [`OpenFile::new`], for a file that may be open already.
    pub(super) fn from_handle(input: &'a InputFile, handle: Option<File>, buffer: &'a mut Vec<u8>) -> Self {
        let content = handle.map_or_else(|| File::open(&input.path), Ok).and_then(|mut file| {
            if input.own_length > SMALL_REGION_BYTES {
                return Ok(Content::Large(file));
            }
            let length = input.own_length as usize;
            buffer.resize(buffer.len().max(length), 0);
            file.read_exact(&mut buffer[..length])?;
            Ok(Content::Whole(&buffer[..length]))
        });
        Self { input, content: content.map_err(Fault::from) }
    }

    fn region(&self) -> Parsed<Region<'_>> {
        match &self.content {
            Ok(Content::Whole(bytes)) => Ok(Region::of(bytes)),
            Ok(Content::Large(file)) => Ok(Region::over(file, self.input.own_length)),
            Err(fault) => Err(fault.clone()),
        }
    }
}

impl Finder {
    pub(super) fn new(options: SearchOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// A finder that has read the shader libraries of the IoStore containers among `files`.
    pub(super) fn for_files(options: &SearchOptions, files: &[InputFile]) -> Self {
        let mut finder = Self::new(options.clone());
        let tocs: Vec<_> = files.iter().filter(|file| has_extension(&file.path, "utoc")).collect();
        let libraries: Vec<_> = tocs.par_iter().map(|toc| iostore::group_sizes(&finder, &toc.path)).collect();
        finder.group_sizes = libraries.into_iter().flatten().collect();
        finder.learn([], []);
        finder
    }

    /// Takes what some files hold for the sake of others. Returns whether any of it was new.
    pub(super) fn learn(
        &mut self,
        dictionaries: impl IntoIterator<Item = Vec<u8>>,
        halves: impl IntoIterator<Item = Half>,
    ) -> bool {
        let SearchOptions { key_skip, pipelines, tools, list_members } = &self.options;
        let known = self.dictionaries.len();
        self.dictionaries.extend(dictionaries);
        let has_new_halves = self.halves.extend(halves, pipelines);
        let oodle = tools.oodle.as_ref().map(|decoder| decoder.identity());
        self.digest = digest(&(key_skip, oodle, list_members, &self.dictionaries, &self.halves));
        self.dictionaries.len() > known || has_new_halves
    }

    /// A digest of all that searching `file` depends on, if remembering the search would save anything.
    pub fn digest_of(&self, file: &OpenFile) -> Option<Digest> {
        let input = file.input;
        // What an unpacker does is not ours to know.
        if input.sidecar.is_some() || self.unpacker_for(input).is_some() {
            return None;
        }
        let region = file.region().ok()?;
        let edges = Edges::of(region).ok().filter(Edges::are_of_archive)?;
        // A file's extension decides some of its messages.
        let own = (self.digest, input.path.extension(), content_digest(region).ok()?);
        if !edges.head.starts_with(toc::MAGIC) {
            return Some(digest(&own));
        }

        let mut partitions = Vec::new();
        for path in iostore::partition_paths(&input.path) {
            partitions.push(content_digest(SizedFile::open(&path).ok()?.region()).ok()?);
        }
        Some(digest(&(own, input.path.file_name(), partitions, &self.group_sizes)))
    }

    /// Gives `sink` each shader of `file`. Sources here lack the file's own name, so they hold under any name.
    pub fn search(&self, file: &OpenFile, sink: &mut dyn FnMut(Found)) -> FileNotes {
        self.run(file.input.own_length, sink, |scan| {
            if let Some(unpacker) = self.unpacker_for(file.input)
                && search_with_unpacker(scan, unpacker, &file.input.path)?
            {
                return Ok(());
            }
            search_file(scan, file)
        })
    }

    pub(super) fn search_bytes(&self, bytes: &[u8], sink: &mut dyn FnMut(Found)) -> FileNotes {
        self.run(bytes.len() as u64, sink, |scan| scan.search(Region::of(bytes)).map(drop))
    }

    fn run(&self, length: u64, sink: &mut dyn FnMut(Found), read: impl FnOnce(&mut Scan) -> Parsed<()>) -> FileNotes {
        let mut scan = Scan::new(self, Budget::for_file(length), sink);
        if let Err(fault) = read(&mut scan) {
            scan.note(&fault);
        }
        scan.notes.abridge();
        scan.notes
    }

    fn unpacker_for(&self, input: &InputFile) -> Option<&Unpacker> {
        self.options.tools.unpackers.iter().find(|unpacker| unpacker.matches(&input.name))
    }
}

/// Hashes a file of any size on all threads.
fn content_digest(region: Region) -> Parsed<Digest> {
    const SPAN_BYTES: u64 = 16 << 20;
    let hash_span = |index: u64| {
        let span = region.clipped(index * SPAN_BYTES, SPAN_BYTES);
        let mut hash = Xxh3Default::new();
        for at in (0..span.len()).step_by(WINDOW_BYTES as usize) {
            hash.update(&span.clipped(at, WINDOW_BYTES).load()?);
        }
        Ok(hash.digest128())
    };
    let spans = (0..region.len().div_ceil(SPAN_BYTES)).into_par_iter().map(hash_span);
    Ok(digest(&spans.collect::<Parsed<Vec<_>>>()?))
}

fn search_file(scan: &mut Scan, file: &OpenFile) -> Parsed<()> {
    let region = file.region()?;
    let path = &file.input.path;
    let mut doubt = None;
    if let Some(sidecar) = &file.input.sidecar {
        match sidecar::read(scan, region, sidecar)? {
            Verdict::Sidecar => return Ok(()),
            Verdict::Unrelated => {}
            Verdict::Unknown(fault) => doubt = Some(fault),
        }
    }

    let edges = Edges::of(region)?;
    if let Some(kind) = encrypted::image_kind(path, &edges.head) {
        return Err(Obstacle::Encrypted(kind).into());
    }
    if edges.head.starts_with(ryujinx::MAGIC) {
        return ryujinx::read(scan, region, path);
    }
    if edges.head.starts_with(toc::MAGIC) || has_extension(path, "utoc") {
        return iostore::read(scan, region, path);
    }

    let entries_before = scan.notes.entry_count();
    let claimed_bytes = scan.search(region)?;
    if let Some(fault) = lost_part(path, &edges) {
        return Err(fault);
    }
    if scan.notes.entry_count() > entries_before {
        return Ok(());
    }
    if let Some(fault) = doubt.or_else(|| why_nothing_was_found(path, &edges.head, claimed_bytes)) {
        return Err(fault);
    }
    scan.notes.looks_compressed |= claimed_bytes < region.len() / 2 && entropy::looks_compressed(region, &edges.head)?;
    Ok(())
}

/// The part without which a file cannot be searched whole, if its name shows that it lacks one.
fn lost_part(path: &Path, edges: &Edges) -> Option<Fault> {
    if has_extension(path, "pak") && pak::starts_with_entry(&edges.head) && !pak::has_footer(&edges.tail) {
        return Some(damaged("it starts as an Unreal pak does, but has no footer; it may be cut short"));
    }
    // A partition whose table of contents is among the inputs is not listed by itself.
    has_extension(path, "ucas").then(|| Obstacle::missing_companion(&iostore::toc_path(path)).into())
}

fn why_nothing_was_found(path: &Path, head: &[u8], claimed_bytes: u64) -> Option<Fault> {
    if encrypted::is_signed_executable(head) {
        return Some(Obstacle::Encrypted("executable (SELF)").into());
    }
    if has_extension(path, "ushaderbytecode") && claimed_bytes == 0 && !shader_archive::is_empty(head) {
        return Some(damaged("it is no shader archive of a known version; it may be cut short"));
    }
    // Its magic is gone, so only its name says that something was lost.
    has_extension(path, "dksh").then(|| damaged("it is not a DKSH file"))
}

/// Searches what `unpacker` writes for the file at `path`. Returns false if it failed or wrote nothing.
fn search_with_unpacker(scan: &mut Scan, unpacker: &Unpacker, path: &Path) -> Parsed<bool> {
    let mut problems = Vec::new();
    let unpacked = unpacker.run(path).and_then(|folder| {
        let files = inputs::list(&[folder.path().into()], &|_| false, &mut problems);
        Ok((files.map_err(|error| Fault::System(error.to_string()))?, folder))
    });
    // The folder is removed when this binding goes.
    let Ok((mut files, _folder)) = unpacked.inspect_err(|fault| scan.note(fault)) else { return Ok(false) };
    for problem in problems {
        scan.note(&Fault::System(format!("its unpacker wrote {}, but {}", problem.source, problem.message)));
    }

    files.sort_by(|a, b| a.name.cmp(&b.name));
    let mut buffer = Vec::new();
    for input in &files {
        scan.budget.extend(input.own_length);
        let file = OpenFile::new(input, &mut buffer);
        scan.within(format_args!("unpacked#{}", input.name), |scan| scan.up_to_limit(|scan| search_file(scan, &file)))?;
    }
    Ok(!files.is_empty())
}
