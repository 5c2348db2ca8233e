//! The search of all inputs: shares the files among threads, and gathers what their searches report.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use shaderlift_host::library::Key;

use super::coverage::{CompressedFile, Coverage, FileNotes, ListedMember, UnmatchedCapture, Unsearched};
use super::finder::{Finder, OpenFile};
use super::inputs::{self, InputFile};
use super::limits::MAX_NESTING;
use super::read_ahead::ReadAhead;
use super::{Found, Problem, SearchOptions};
use crate::Result;

/// What [`search`] returns.
#[derive(Debug)]
#[non_exhaustive]
pub struct SearchResult<T> {
    /// What the caller kept of each shader, ordered by file.
    pub shaders: Vec<T>,
    /// The files and parts of files that are damaged or unreadable.
    pub problems: Vec<Problem>,
    /// Where else shaders may have been missed.
    pub coverage: Coverage,
    /// The keys of stages that run together, as (producer, consumer).
    pub pairs: Vec<(Key, Key)>,
    /// The members of archives, if [`SearchOptions::list_members`] asked for them.
    pub members: Vec<ListedMember>,
}

/// Searches files and folders as a build would, and keeps whatever `keep` makes of each shader.
pub fn search<T: Send>(
    inputs: &[PathBuf],
    options: &SearchOptions,
    keep: impl Fn(Found) -> Option<T> + Sync,
) -> Result<SearchResult<T>> {
    let mut problems = Vec::new();
    let files = inputs::list(inputs, &|_| false, &mut problems)?;
    let searched = search_files(files, options, problems, |finder, input, file| {
        let mut kept = Vec::new();
        let notes = finder.search(file, &mut |found: Found| {
            let source = format!("{}{}", input.name, found.source);
            kept.extend(keep(Found { source, ..found }));
        });
        Ok((notes, kept))
    })?;

    let Searched { mut files, problems, coverage, pairs, members, .. } = searched;
    files.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let shaders = files.into_iter().flat_map(|(_, kept)| kept).collect();
    Ok(SearchResult { shaders, problems, coverage, pairs, members })
}

/// What a search of all inputs gave. `T` is what the caller made of each file.
pub(crate) struct Searched<T> {
    pub files: Vec<(InputFile, T)>,
    pub problems: Vec<Problem>,
    pub coverage: Coverage,
    pub pairs: Vec<(Key, Key)>,
    /// The keys of each front and back that were joined, sorted.
    pub joins: Vec<(Key, Key)>,
    members: Vec<ListedMember>,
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
/// A compressed file may need a dictionary that lies in another file, and half of a program its other half. The file is
/// then visited again once that is known, and its last visit counts.
pub(crate) fn search_files<T: Send>(
    files: Vec<InputFile>,
    options: &SearchOptions,
    problems: Vec<Problem>,
    visit: impl Fn(&Finder, &InputFile, &OpenFile) -> Result<(FileNotes, T)> + Sync,
) -> Result<Searched<T>> {
    let mut finder = Finder::for_files(options, &files);
    let mut results: Vec<Option<(FileNotes, T)>> = files.iter().map(|_| None).collect();
    let mut pending: Vec<usize> = (0..files.len()).collect();
    // A dictionary may itself be compressed with another.
    for _ in 0..MAX_NESTING {
        for (index, result) in on_all_threads(&files, &pending, |input, file| visit(&finder, input, file))? {
            results[index] = Some(result);
        }
        let mut dictionaries = Vec::new();
        let mut halves = Vec::new();
        for (notes, _) in results.iter_mut().flatten() {
            dictionaries.append(&mut notes.dictionaries);
            halves.append(&mut notes.halves);
        }
        if !finder.learn(dictionaries, halves) {
            break;
        }
        let needs_more = |(notes, _): &(FileNotes, T)| notes.needs_dictionary || notes.has_halves;
        pending.retain(|&index| results[index].as_ref().is_some_and(needs_more));
    }
    Ok(gather(finder, files.into_iter().zip(results.into_iter().flatten()).collect(), problems))
}

/// Calls `visit` with each of the files that `indices` name, and stops at the first error.
///
/// Each thread searches one file at a time. One that runs out of files helps with the others' members and shaders.
fn on_all_threads<T: Send>(
    files: &[InputFile],
    indices: &[usize],
    visit: impl Fn(&InputFile, &OpenFile) -> Result<T> + Sync,
) -> Result<Vec<(usize, T)>> {
    let next = AtomicUsize::new(0);
    let shares = rayon::broadcast(|_| -> Result<Vec<_>> {
        let mut buffer = Vec::new();
        let mut share = Vec::new();
        for (index, handle) in ReadAhead::new(files, indices, &next) {
            let file = OpenFile::from_handle(&files[index], handle, &mut buffer);
            let result = visit(&files[index], &file).inspect_err(|_| next.store(indices.len(), Ordering::Relaxed));
            share.push((index, result?));
        }
        Ok(share)
    });
    Ok(shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Joins the notes on all files, and puts each file's name before their sources.
fn gather<T>(finder: Finder, results: Vec<(InputFile, (FileNotes, T))>, mut problems: Vec<Problem>) -> Searched<T> {
    let mut coverage = Coverage { unmatched_captures: unmatched_captures(&results), ..Coverage::default() };
    let mut files = Vec::with_capacity(results.len());
    let mut pairs = Vec::new();
    let mut members = Vec::new();
    for (file, (notes, made)) in results {
        let named = |source: &str| format!("{}{source}", file.name);
        for problem in notes.problems {
            problems.push(Problem { source: named(&problem.source), ..problem });
        }
        for entry in notes.unsearched {
            coverage.unsearched.push(Unsearched { source: named(&entry.source), ..entry });
        }
        for member in notes.members {
            members.push(ListedMember { source: named(&member.source), ..member });
        }
        if notes.looks_compressed {
            coverage.compressed_files.push(CompressedFile { source: file.name.clone(), bytes: file.length });
        }
        pairs.extend(notes.pairs.into_iter().map(|(producer, consumer)| (Key(producer), Key(consumer))));
        files.push((file, made));
    }

    for unpacker in &finder.options.tools.unpackers {
        if !files.iter().any(|(file, _)| unpacker.matches(&file.name)) {
            let message = "this pattern of an unpacker matches no input file".into();
            problems.push(Problem { source: unpacker.pattern().into(), message });
        }
    }
    problems.sort();
    problems.dedup();
    coverage.put_in_order();
    members.sort_by(|a, b| a.source.cmp(&b.source));
    let joins = finder.halves.joins.iter().copied().collect();
    Searched { files, problems, coverage, pairs, joins, members, finder }
}

fn unmatched_captures<T>(results: &[(InputFile, (FileNotes, T))]) -> Vec<UnmatchedCapture> {
    let all_notes = || results.iter().map(|(file, (notes, _))| (file, notes));
    if all_notes().all(|(_, notes)| notes.captures.is_empty()) {
        return Vec::new();
    }
    let held: FxHashSet<u64> = all_notes().flat_map(|(_, notes)| notes.keys.iter().copied()).collect();
    let mut unmatched = Vec::new();
    for (file, notes) in all_notes() {
        for (source, key) in notes.captures.iter().filter(|(_, key)| !held.contains(key)) {
            unmatched.push(UnmatchedCapture { source: format!("{}{source}", file.name), key: Key(*key).to_string() });
        }
    }
    unmatched
}
