//! What a search reports besides shaders, above all where it may have missed some.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Problem;
use super::amd::halves::Half;
use super::obstacle::Obstacle;
use crate::Error;
use crate::text::escape;

/// How many parts of one file are named for one reason. The rest are counted.
const MAX_NAMED_PARTS: usize = 100;
/// How many files that look compressed are ranked.
const MAX_COMPRESSED_FILES: usize = 20;

/// A file, or a part of one, that is sound but that the search could not look into.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unsearched {
    /// The file, and the way into it.
    pub source: String,
    /// What was in the way, in words that are the same wherever it is met.
    pub reason: String,
    /// What the user can do.
    pub advice: String,
    /// How many parts of the file this entry stands for. It is 1 unless there were too many to name.
    pub parts: u64,
}

impl Unsearched {
    pub(super) fn new(source: String, obstacle: &Obstacle) -> Self {
        Self { source, reason: obstacle.to_string(), advice: obstacle.advice().into(), parts: 1 }
    }
}

/// The entries of [`Coverage::unsearched`] that have one reason.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnsearchedGroup<'a> {
    /// What was in the way.
    pub reason: &'a str,
    /// What the user can do.
    pub advice: &'a str,
    /// How many files and parts of files it kept the search out of.
    pub parts: u64,
    /// Those that are named, in order.
    pub sources: Vec<&'a str>,
}

impl fmt::Display for UnsearchedGroup<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_SHOWN: usize = 5;
        write!(out, "not searched: {}; {}", escape(self.reason), escape(self.advice))?;
        let shown = &self.sources[..self.sources.len().min(MAX_SHOWN)];
        for source in shown {
            write!(out, "\n  {}", escape(source))?;
        }
        match self.parts.saturating_sub(shown.len() as u64) {
            0 => Ok(()),
            more => write!(out, "\n  and {more} more"),
        }
    }
}

/// A large file of no known format that looks compressed or encrypted, and gave no shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompressedFile {
    /// The file.
    pub source: String,
    /// Its length.
    pub bytes: u64,
}

/// A shader that a runtime captured in play, and that none of the other inputs holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnmatchedCapture {
    /// The capture's file.
    pub source: String,
    /// The shader's key.
    pub key: String,
}

/// A member of an archive, as it is once unpacked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedMember {
    /// The file, and the way into it.
    pub source: String,
    /// Its unpacked length.
    pub bytes: u64,
    /// The SHA-256 of its unpacked bytes, in hex.
    pub sha256: String,
}

/// Where a search may have missed shaders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Coverage {
    /// What is sound, but could not be looked into.
    pub unsearched: Vec<Unsearched>,
    /// The largest files that may be containers of an unknown format, largest first.
    pub compressed_files: Vec<CompressedFile>,
    /// Each of these is a sign of a container that the search misses.
    pub unmatched_captures: Vec<UnmatchedCapture>,
}

impl Coverage {
    /// The unsearched entries by reason, the commonest first.
    pub fn groups(&self) -> Vec<UnsearchedGroup<'_>> {
        let mut groups = BTreeMap::new();
        for Unsearched { source, reason, advice, parts } in &self.unsearched {
            let group = groups.entry(reason).or_insert(UnsearchedGroup { reason, advice, parts: 0, sources: vec![] });
            group.parts = group.parts.saturating_add(*parts);
            group.sources.push(source);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.parts));
        groups
    }

    /// The error of a search that found no shader. It says all that is known of where they may be.
    pub fn nothing_found(&self, problems: &[Problem]) -> Error {
        const MAX_SHOWN_FILES: usize = 5;
        let mut warnings: Vec<String> = problems.iter().map(|problem| format!("  {problem}")).collect();
        warnings.extend(self.groups().iter().map(ToString::to_string));
        for file in self.compressed_files.iter().take(MAX_SHOWN_FILES) {
            warnings
                .push(format!("  {}: it looks compressed, in no known format; try --unpacker", escape(&file.source)));
        }
        Error::NothingFound { warnings }
    }

    /// The unsearched entries in the form of problems, for what treats the two alike.
    pub fn unsearched_as_problems(&self) -> impl Iterator<Item = Problem> {
        let problem = |entry: &Unsearched| Problem { source: entry.source.clone(), message: entry.reason.clone() };
        self.unsearched.iter().map(problem)
    }

    /// Adds what another search reported. What both report is kept once.
    pub fn merge(&mut self, other: Self) {
        self.unsearched.extend(other.unsearched);
        self.compressed_files.extend(other.compressed_files);
        self.unmatched_captures.extend(other.unmatched_captures);
        self.put_in_order();
    }

    pub(super) fn put_in_order(&mut self) {
        self.unsearched.sort();
        self.unsearched.dedup();
        self.compressed_files.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.source.cmp(&b.source)));
        self.compressed_files.dedup();
        self.compressed_files.truncate(MAX_COMPRESSED_FILES);
        self.unmatched_captures.sort();
        self.unmatched_captures.dedup();
    }
}

/// What the search of one file gives besides shaders. Its sources lack the file's name, so they hold under any name.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FileNotes {
    /// Of the shaders that were found, but for captures.
    pub(super) keys: Vec<u64>,
    /// The source and key of each capture.
    pub(super) captures: Vec<(String, u64)>,
    /// The keys of stages that run together, as (producer, consumer).
    pub(super) pairs: Vec<(u64, u64)>,
    pub(super) problems: Vec<Problem>,
    pub(super) unsearched: Vec<Unsearched>,
    pub(super) members: Vec<ListedMember>,
    pub(super) dictionaries: Vec<Vec<u8>>,
    /// Whether another zstd dictionary could change the result.
    pub(super) needs_dictionary: bool,
    pub(super) halves: Vec<Half>,
    /// Whether another half could change the result. It stays set when the halves are taken.
    pub(super) has_halves: bool,
    pub(super) looks_compressed: bool,
    /// Whether the machine failed, so that these notes are no verdict on the file and must not be cached.
    pub interrupted: bool,
}

impl FileNotes {
    /// How many shaders, problems and unsearched parts have been met so far.
    pub(super) fn entry_count(&self) -> usize {
        self.keys.len() + self.captures.len() + self.problems.len() + self.unsearched.len()
    }

    /// Adds the notes on a member.
    pub(super) fn append(&mut self, member: Self) {
        self.keys.extend(member.keys);
        self.captures.extend(member.captures);
        self.pairs.extend(member.pairs);
        self.problems.extend(member.problems);
        self.unsearched.extend(member.unsearched);
        self.members.extend(member.members);
        self.dictionaries.extend(member.dictionaries);
        self.needs_dictionary |= member.needs_dictionary;
        self.halves.extend(member.halves);
        self.has_halves |= member.has_halves;
        self.interrupted |= member.interrupted;
    }

    /// Replaces the tail of each long list by a count, since one archive may have a million members.
    pub(super) fn abridge(&mut self) {
        if self.problems.len() > MAX_NAMED_PARTS {
            let message = format!("{} more of its parts have problems", self.problems.len() - MAX_NAMED_PARTS);
            self.problems.truncate(MAX_NAMED_PARTS);
            self.problems.push(Problem { source: String::new(), message });
        }

        let mut by_reason: BTreeMap<String, Vec<Unsearched>> = BTreeMap::new();
        for entry in self.unsearched.drain(..) {
            let entries = by_reason.entry(entry.reason.clone()).or_default();
            let is_full = entries.len() == MAX_NAMED_PARTS;
            match entries.get_mut(MAX_NAMED_PARTS) {
                Some(rest) => rest.parts += entry.parts,
                None if is_full => entries.push(Unsearched { source: String::new(), ..entry }),
                None => entries.push(entry),
            }
        }
        self.unsearched = by_reason.into_values().flatten().collect();
    }
}
