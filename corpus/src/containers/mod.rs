//! Finds shaders in a game's files, by content. `docs/inputs.md` lists the formats.
//!
//! Every byte here is untrusted: each length is checked, and a damaged part costs only itself.

mod amd;
mod capture;
mod dksh;
mod emulator;
mod encrypted;
mod file;
mod header;
pub(crate) mod inputs;
mod limits;
mod nvn;
mod region;
mod ryujinx;
mod scan;
mod sidecar;
mod wrappers;
mod yuzu;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use capture::{Capture, Driver};
pub(crate) use file::{Finder, OpenFile};
use inputs::InputFile;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};
pub(crate) use sidecar::Origin;
use wrappers::Dictionaries;

use crate::facts::Facts;
use crate::shader::Shader;
use crate::{Error, Failure, Problem, Result};

/// One occurrence of a shader.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    pub key: Key,
    /// The file and the way into it, such as `Pack/Actor.pack.zs#zstd#SARC#a.bfsha#BNSH@0x1000#var0`.
    pub source: String,
    pub(crate) shader: Result<Shader, Unreadable>,
    /// The state that an emulator recorded with it.
    pub(crate) recorded: Facts,
}

impl Found {
    /// The shader, unless it is too damaged to give to the compiler.
    pub fn readable(&self) -> Result<&Shader, Failure> {
        self.shader.as_ref().map_err(|unreadable| Failure::from_message(&unreadable.reason))
    }

    /// Its instruction set and stage, as far as they could be read.
    pub fn kind(&self) -> (Option<Isa>, Option<Stage>) {
        match &self.shader {
            Ok(shader) => (Some(shader.launch.isa), Some(shader.launch.stage)),
            Err(unreadable) => (unreadable.isa, unreadable.stage),
        }
    }

    /// The length of its guest code.
    pub fn bytes(&self) -> usize {
        self.shader.as_ref().map_or(0, |shader| shader.code.len())
    }
}

/// Something that is surely a shader, and cannot be given to the compiler.
#[derive(Clone, Debug, Hash, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Unreadable {
    isa: Option<Isa>,
    stage: Option<Stage>,
    reason: String,
}

/// What the search of one file gives besides shaders.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FileNotes {
    shaders: usize,
    problems: Vec<Problem>,
    /// The keys of stages that run together, as (producer, consumer).
    pairs: Vec<(u64, u64)>,
    dictionaries: Vec<Vec<u8>>,
    needs_dictionary: bool,
    /// The system failed to read it, so another search may give more.
    pub interrupted: bool,
}

/// Orders the graphics stages as data flows through them.
pub(crate) fn pipeline_position(stage: Stage) -> Option<usize> {
    use Stage::*;
    [Task, Mesh, Vertex, TessControl, TessEval, Geometry, Fragment].iter().position(|known| *known == stage)
}

/// What a search of all inputs gave. `T` is what the caller made of each file.
pub(crate) struct Searched<T> {
    pub files: Vec<(InputFile, T)>,
    pub problems: Vec<Problem>,
    pub pairs: Vec<(Key, Key)>,
    /// It has every dictionary.
    finder: Finder,
}

impl<T: Sync> Searched<T> {
    /// Calls `visit` for each file that `is_wanted`, by what was made of it.
    pub fn revisit(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        visit: impl Fn(&Finder, &OpenFile) -> Result<()> + Sync,
    ) -> Result<()> {
        let files: Vec<_> = self.files.iter().filter(|(_, made)| is_wanted(made)).collect();
        files
            .par_iter()
            .try_for_each_init(Vec::new, |buffer, (file, _)| visit(&self.finder, &OpenFile::new(file, buffer)))
    }
}

/// Calls `visit` for each file, on every thread of the current pool.
///
/// A compressed file may need a dictionary that lies in another file. It is then visited again once that is known,
/// and its last visit counts.
pub(crate) fn search_files<T: Send>(
    files: Vec<InputFile>,
    key_skip: &[Range<usize>],
    mut problems: Vec<Problem>,
    visit: impl Fn(&Finder, &InputFile, &OpenFile) -> Result<(FileNotes, T)> + Sync,
) -> Result<Searched<T>> {
    let mut finder = Finder::new(key_skip);
    let mut results: Vec<Option<(FileNotes, T)>> = files.iter().map(|_| None).collect();
    let mut pending: Vec<usize> = (0..files.len()).collect();
    for _ in 0..limits::MAX_NESTING {
        // Each thread holds one file at a time. One that runs out of files helps with the others' shaders.
        let next = AtomicUsize::new(0);
        let visited = rayon::broadcast(|_| -> Result<Vec<_>> {
            let mut buffer = Vec::new();
            let mine = std::iter::from_fn(|| pending.get(next.fetch_add(1, Ordering::Relaxed)));
            mine.map(|&at| Ok((at, visit(&finder, &files[at], &OpenFile::new(&files[at], &mut buffer))?)))
                .collect::<Result<_>>()
                .inspect_err(|_| next.store(pending.len(), Ordering::Relaxed))
        });
        for share in visited {
            for (at, result) in share? {
                results[at] = Some(result);
            }
        }
        let found = results.iter_mut().flatten().flat_map(|(notes, _)| notes.dictionaries.drain(..));
        if !finder.add_dictionaries(found) {
            break;
        }
        pending.retain(|&at| results[at].as_ref().is_some_and(|(notes, _)| notes.needs_dictionary));
    }

    let mut pairs = Vec::new();
    let files = files.into_iter().zip(results.into_iter().flatten()).map(|(file, (notes, made))| {
        let named = |problem: Problem| Problem { source: format!("{}{}", file.name, problem.source), ..problem };
        problems.extend(notes.problems.into_iter().map(named));
        pairs.extend(notes.pairs.into_iter().map(|(producer, consumer)| (Key(producer), Key(consumer))));
        (file, made)
    });
    let files = files.collect();
    problems.sort();
    problems.dedup();
    Ok(Searched { files, problems, pairs, finder })
}

/// Searches files and folders as a build would, and keeps whatever `keep` makes of each shader, ordered by file.
pub fn search<T: Send>(
    inputs: &[PathBuf],
    key_skip: &[Range<usize>],
    keep: impl Fn(Found) -> Option<T> + Sync,
) -> Result<(Vec<T>, Vec<Problem>)> {
    let mut problems = Vec::new();
    let files = inputs::list(inputs, &[], &mut problems)?;
    let mut searched = search_files(files, key_skip, problems, |finder, input, file| {
        let mut kept = Vec::new();
        let mut sink =
            |found: Found| kept.extend(keep(Found { source: format!("{}{}", input.name, found.source), ..found }));
        Ok((finder.search(file, &mut sink), kept))
    })?;
    searched.files.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    Ok((searched.files.into_iter().flat_map(|(_, kept)| kept).collect(), searched.problems))
}

/// Reads a shader from a `programs[]` object of a conformance case, and the bytes of the file that it names.
///
/// Only launch facts are taken from the object: its `constant_buffers` are the case's, not the program's. A
/// container knows its own launch facts, but a kernel takes its group size from a `local` in the object.
pub fn shader_of_case(isa: &str, program: &serde_json::Value, file: &[u8]) -> Result<(Key, Shader)> {
    let invalid = |message: String| Error::Invalid { place: "the case's program".into(), message };
    let mut object = program.as_object().cloned().unwrap_or_default();
    object.remove("constant_buffers");
    object.insert("isa".into(), isa.into());
    let described = sidecar::describe(&sidecar::normalise(object.into()), file).map_err(invalid)?;
    if !file.starts_with(dksh::MAGIC) && !file.starts_with(b"\x7fELF") {
        return Ok((described.raw_key(), described));
    }

    let mut found = Vec::new();
    let notes = Finder::default().search_bytes(file, &mut |shader| found.push(shader));
    let entry = program.get("entry").and_then(|entry| entry.as_str());
    let is_wanted = |found: &Found| match entry {
        Some(entry) => found.source.rsplit('#').next() == Some(entry),
        None => found.kind().1.is_none_or(|stage| stage == described.launch.stage),
    };
    let why_not =
        || invalid(notes.problems.first().map_or("its file does not hold it".into(), |it| it.message.clone()));
    let Found { key, shader, .. } = found.into_iter().find(is_wanted).ok_or_else(why_not)?;
    let mut shader = shader.map_err(|it| invalid(it.reason))?;
    shader.launch.local = shader.launch.local.or(described.launch.local);
    shader.launch.shared_bytes = shader.launch.shared_bytes.max(described.launch.shared_bytes);
    Ok((key, shader))
}
