//! Puts what the threads found and made into key order, so that neither their number nor their timing shows.

use std::io::{self, Read};

use rustc_hash::FxHashSet;
use shaderlift_compiler::Target;
use shaderlift_host::library::format::Blob;
use shaderlift_host::library::{Entry, Key, Stamp};
use shaderlift_host::reflection::Kernel;

use super::cached::Outcome;
use super::jobs::{JobId, JobSet, MAX_VARIANTS, Occurrence};
use super::scheduler::Outcomes;
use super::{DAMAGED_CACHE, Request, Summary};
use crate::cache::Payload;
use crate::containers::Searched;
use crate::digest::StableHash;
use crate::library::{EntrySource, Layout};
use crate::link::Links;
use crate::report::{Map, Output, Row, Status};
use crate::{Failure, Problem};

pub(super) struct Assembly<'a> {
    pub summary: Summary,
    pub library: Layout<Source<'a>>,
    /// A hash of every occurrence of a shader, which is the same for all shards of a build.
    pub found_hash: String,
    /// The keys whose copies differ in their content or in the state that was recorded with them.
    pub ambiguous_keys: Vec<Key>,
    /// As [`Searched::joins`].
    pub joins: Vec<(Key, Key)>,
}

/// Where an entry's stored bytes are until the library is written.
pub(super) enum Source<'a> {
    Cache { payload: &'a Payload, start: u32 },
    Message(Box<str>),
}

impl EntrySource for Source<'_> {
    fn fetch(&self, entry: &Entry, stored: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Cache { payload, start } if payload.read(*start, entry.blob, stored) => Ok(()),
            Self::Cache { .. } => {
                Err(io::Error::new(DAMAGED_CACHE, "what was written to the cache does not read back"))
            }
            Self::Message(message) => message.as_bytes().read_exact(stored),
        }
    }
}

/// An occurrence, with the name of its file.
#[derive(Clone, Copy)]
struct Located<'a> {
    key: Key,
    file: &'a str,
    occurrence: &'a Occurrence,
}

impl Located<'_> {
    fn source(self) -> String {
        [self.file, &self.occurrence.place].concat()
    }
}

/// One variant's outcome for each target.
type Variant<'a> = Vec<&'a Outcome>;

/// What became of one distinct shader.
struct Translations<'a> {
    /// The default comes first. A failure that concerns the whole shader leaves none.
    variants: Result<Vec<Variant<'a>>, Failure>,
    /// How many variants were asked for or guessed, before those that came out equal were dropped.
    candidates: usize,
}

pub(super) fn assemble<'a>(
    request: &Request,
    stamp: Stamp,
    Searched { files, problems, coverage, mut pairs, joins, .. }: Searched<Vec<Occurrence>>,
    links: &Links<Key>,
    outcomes: &'a Outcomes,
) -> Assembly<'a> {
    let mut located = Vec::new();
    for (file, occurrences) in &files {
        located.extend(occurrences.iter().map(|it| Located { key: it.key(), file: &file.name, occurrence: it }));
    }
    located.sort_unstable_by_key(|it| (it.key, it.file, &it.occurrence.place, it.occurrence.content));
    let shaders = || located.chunk_by(|a, b| a.key == b.key);
    let mut keys: Vec<Key> = shaders().map(|copies| copies[0].key).collect();
    keys.extend(joins.iter().flat_map(|&(front, back)| [front, back]));
    keys.sort_unstable();

    let mut summary = Summary {
        chain: stamp.chain,
        found: 0,
        translated: 0,
        cached: 0,
        map: Map::default(),
        problems,
        coverage,
        unmatched: request.profile.unmatched(&keys),
        notes: Vec::new(),
        mismatched_files: Vec::new(),
    };
    let mut rows = Vec::with_capacity(keys.len());
    let mut entries = Vec::with_capacity(2 * keys.len());
    let mut ambiguous_keys = Vec::new();
    for copies in shaders().filter(|copies| request.holds(copies[0].key)) {
        let Located { key, occurrence: first, .. } = copies[0];
        summary.found += copies.len();
        summary.problems.extend(collisions(copies));
        if copies.iter().any(|it| it.occurrence.content != first.content || it.occurrence.recorded != first.recorded) {
            ambiguous_keys.push(key);
        }

        let Translations { variants, candidates } = translations(request, links, copies, outcomes);
        let row = describe(request, copies, &variants);
        if !row.patch.is_empty() && candidates > 1 {
            summary.notes.push(format!(
                "the patch for {key} stands for its default variant; a variant that differs from that is not patched"
            ));
        }
        if row.status != Status::Failed {
            let was_cached = variants.iter().flatten().flatten().all(|outcome| outcome.was_cached);
            if was_cached {
                summary.cached += 1;
            } else {
                summary.translated += 1;
            }
        }
        add_entries(&mut entries, key, &request.targets, &variants);
        rows.push(row);
    }
    summary.problems.sort();
    summary.map = Map::new(rows);

    pairs.retain(|(producer, _)| request.holds(*producer));
    let library = Layout::new(stamp, request.profile.assumed_host(), entries, pairs);
    Assembly { summary, library, found_hash: hash_found(&located), ambiguous_keys, joins }
}

/// A host knows a shader only by its key, so of different shaders with one key only the first by name is kept.
fn collisions<'a>(copies: &'a [Located]) -> impl Iterator<Item = Problem> + 'a {
    let first = copies[0];
    copies.iter().filter(move |copy| copy.occurrence.content != first.occurrence.content).map(move |copy| Problem {
        source: copy.source(),
        message: format!("it differs from {} but has the same key, {}, and is left out", first.source(), first.key),
    })
}

fn hash_found(sorted: &[Located]) -> String {
    let mut hash = StableHash::default();
    for Located { key, file, occurrence } in sorted {
        hash.add(key.0.to_le_bytes());
        hash.add(file);
        hash.add(&occurrence.place);
        for fact in occurrence.recorded.iter() {
            hash.add(serde_json::to_vec(&fact).unwrap_or_default());
        }
    }
    hash.finish()
}

fn translations<'a>(
    request: &Request,
    links: &Links<Key>,
    copies: &[Located],
    outcomes: &'a Outcomes,
) -> Translations<'a> {
    let first = copies[0].occurrence;
    // Each state that was recorded with the shader asks for variants of its own.
    let mut recorded: Vec<_> = copies.iter().map(|it| it.occurrence).filter(|it| it.content == first.content).collect();
    recorded.sort_unstable_by_key(|occurrence| &occurrence.recorded);
    recorded.dedup_by_key(|occurrence| &occurrence.recorded);
    let job_sets: Vec<JobSet> = recorded.into_iter().map(|it| JobSet::new(request, links, it)).collect();

    let asked = job_sets.iter().map(JobSet::variant_count).sum();
    let found = if asked > MAX_VARIANTS { None } else { candidates(&job_sets, outcomes) };
    let count = found.as_ref().map_or(asked, Vec::len);
    let variants = match &first.unreadable {
        Some(failure) => Err(failure.clone()),
        None if count > MAX_VARIANTS => {
            let detail = format!("{count} are asked for, and the limit is {MAX_VARIANTS}");
            Err(Failure::detailed("it has too many variants", &detail))
        }
        // A file is read again for linking, and may have changed by then.
        None => found
            .and_then(|found| patched(distinct(found), &job_sets[0], outcomes))
            .ok_or_else(|| Failure::new("its file changed during the build")),
    };
    Translations { variants, candidates: count }
}

/// The variants that were asked for, and then their alternatives. `None` if some job was not run.
fn candidates<'a>(job_sets: &[JobSet], outcomes: &'a Outcomes) -> Option<Vec<Variant<'a>>> {
    let mut variants: Vec<Variant> = Vec::with_capacity(1);
    for jobs in job_sets {
        for index in 0..jobs.variant_count() {
            variants.push(outcomes.get(&jobs.digest(JobId::Variant(index)))?.iter().collect());
        }
    }
    // An alternative is made only in case a draw needs it, so the shader does not fail with it.
    let fails_alone = |(own, default): (&&Outcome, &&Outcome)| own.result.is_err() && default.result.is_ok();
    let is_usable = |alternative: &Variant| !alternative.iter().zip(&variants[0]).any(fails_alone);
    let usable: Vec<Variant> = variants.iter().flat_map(alternatives).filter(is_usable).collect();
    variants.extend(usable);
    Some(variants)
}

/// A target for which the variant failed has no alternatives. Its failure stands for each.
fn alternatives<'a>(variant: &Variant<'a>) -> impl Iterator<Item = Variant<'a>> {
    let count = variant.iter().map(|outcome| outcome.alternatives.len()).max().unwrap_or(0);
    (0..count).map(|index| variant.iter().map(|&outcome| outcome.alternatives.get(index).unwrap_or(outcome)).collect())
}

/// Is equal for outcomes with the same code and reflection, or the same failure.
fn identity(outcome: &Outcome) -> Result<u64, &Failure> {
    outcome.result.as_ref().map(|translated| translated.hash)
}

/// Facts that change nothing make no variant.
fn distinct(mut variants: Vec<Variant>) -> Vec<Variant> {
    if variants.len() > 1 {
        let mut seen: FxHashSet<Vec<_>> = FxHashSet::default();
        variants.retain(|variant| seen.insert(variant.iter().copied().map(identity).collect()));
    }
    variants
}

/// Puts a shader's patch in its place. `None` if its job was not run.
fn patched<'a>(mut variants: Vec<Variant<'a>>, jobs: &JobSet, outcomes: &'a Outcomes) -> Option<Vec<Variant<'a>>> {
    if let JobId::Patched = jobs.default_id() {
        // For each target, the patch replaces the default's output in every variant that has that same output.
        let patched = outcomes.get(&jobs.digest(JobId::Patched))?;
        let unpatched = variants[0].clone();
        for variant in &mut variants {
            for (target, outcome) in variant.iter_mut().enumerate() {
                if identity(outcome) == identity(unpatched[target]) {
                    *outcome = &patched[target];
                }
            }
        }
    }
    Some(variants)
}

/// Appends the library's entries of one shader: its code and reflection, or why it has none.
fn add_entries<'a>(
    entries: &mut Vec<(Entry, Source<'a>)>,
    key: Key,
    targets: &[Target],
    variants: &Result<Vec<Variant<'a>>, Failure>,
) {
    let failure_entry = |number: u16, target: Target, failure: &Failure| {
        let blob = Blob::describe(failure.message.as_bytes(), failure.message.len() as u32);
        (
            Entry::new(key, number, target.backend().parts().failure, 0, blob),
            Source::Message(failure.message.as_str().into()),
        )
    };
    let variants = match variants {
        Ok(variants) => variants,
        Err(failure) => return entries.extend(targets.iter().map(|&target| failure_entry(0, target, failure))),
    };
    for (number, variant) in (0..=u16::MAX).zip(variants) {
        for (&target, outcome) in targets.iter().zip(variant) {
            if let Err(failure) = &outcome.result {
                entries.push(failure_entry(number, target, failure));
            } else if let (Ok(translated), Some(payload)) = (&outcome.result, &outcome.payload) {
                let parts = target.backend().parts();
                let code = Entry::new(key, number, parts.code, 0, translated.code);
                let reflection = Entry::new(key, number, parts.reflection, 0, translated.reflection);
                entries.push((code, Source::Cache { payload, start: 0 }));
                entries.push((reflection, Source::Cache { payload, start: translated.code.stored_bytes }));
            }
        }
    }
}

fn describe(request: &Request, copies: &[Located], variants: &Result<Vec<Variant>, Failure>) -> Row {
    let first = copies[0].occurrence;
    let mut row = Row {
        stage: first.stage.map_or("unknown", |stage| stage.name()).into(),
        isa: first.isa.map_or("unknown", |isa| isa.name()).into(),
        source: copies[0].source(),
        copies: copies.len() as u32,
        bytes: first.bytes,
        patch: request.profile.patch(first.key()).map(|patch| patch.forms(&request.targets)).unwrap_or_default(),
        ..Row::new(first.key())
    };

    let mut failures: Vec<(Target, &Failure)> = Vec::new();
    for (index, &target) in request.targets.iter().enumerate() {
        let results = || variants.iter().flatten().map(|variant| &variant[index].result);
        for translated in results().flatten() {
            row.losses.include(&translated.losses);
            row.assumptions.include(&translated.assumptions);
            if translated.kernel != Kernel::Other {
                row.kernel = translated.kernel.name().into();
            }
        }
        match variants.as_ref().err().or_else(|| results().find_map(|result| result.as_ref().err())) {
            Some(failure) => {
                failures.push((target, failure));
                row.set_output(target, Output::Failed);
            }
            None => row.set_output(target, Output::of_variants(results().flatten().map(|translated| translated.hash))),
        }
    }

    if let Some(&(target, failure)) = failures.first() {
        let is_common = failures.len() == request.targets.len() && failures.iter().all(|(_, it)| *it == failure);
        let label = if is_common { String::new() } else { format!("{}: ", target.name()) };
        row.status = Status::Failed;
        row.cause = format!("{label}{}", failure.cause);
        row.failure = format!("{label}{}", failure.message);
    } else if !row.losses.is_empty() {
        row.status = Status::Lossy;
    }
    row
}
