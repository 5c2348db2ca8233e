//! Puts what the threads found and made into key order, so that neither their number nor their timing shows.

use shaderlift_compiler::Target;
use shaderlift_host::library::{Entry, Key, Stamp};
use shaderlift_host::reflection::Kernel;

use super::link::Links;
use super::step::{self, Outcome};
use super::work::{Outcomes, Sighting};
use super::{Request, Shard, Summary, parts_of};
use crate::cache::Bulk;
use crate::containers::{Problem, Searched};
use crate::map::{Map, Output, Row, Status, Tally};
use crate::output::library::Layout;
use crate::translate::Failure;

/// An entry's stored bytes: a bulk, and their start in it.
type Source<'a> = (&'a Bulk, u32);

pub(super) struct Assembly<'a> {
    pub summary: Summary,
    pub layout: Layout<Source<'a>>,
}

#[derive(Clone, Copy)]
struct Occurrence<'a> {
    key: Key,
    file: &'a str,
    sighting: &'a Sighting,
}

impl Occurrence<'_> {
    fn source(self) -> String {
        [self.file, &self.sighting.place].concat()
    }
}

pub(super) fn assemble<'a>(
    request: &Request,
    stamp: Stamp,
    Searched { files, mut problems, mut pairs, .. }: Searched<Vec<Sighting>>,
    links: &Links,
    outcomes: &'a Outcomes,
) -> Assembly<'a> {
    let mut occurrences: Vec<_> = files
        .iter()
        .flat_map(|(file, all)| {
            all.iter().map(|sighting| Occurrence { key: sighting.key(), file: &file.name, sighting })
        })
        .collect();
    occurrences.sort_unstable_by_key(|it| (it.key, it.file, &it.sighting.place, it.sighting.content));
    let shaders = || occurrences.chunk_by(|a, b| a.key == b.key);
    let keys: Vec<_> = shaders().map(|copies| copies[0].key).collect();

    let shard = request.shard.unwrap_or(Shard::WHOLE);
    let mut rows = Vec::with_capacity(keys.len());
    let mut entries = Vec::with_capacity(2 * keys.len());
    let mut found = 0;
    let mut translated = 0;
    let mut cached = 0;
    for copies in shaders().filter(|copies| shard.holds(copies[0].key)) {
        problems.extend(collisions(copies));
        let mut variants = variants(request, links, copies, outcomes);
        let patch = request.profile.patch(copies[0].key);
        // A patch was written for one set of facts, the default variant's.
        variants.truncate(if patch.is_some() { 1 } else { usize::MAX });
        let patch = patch.map(|patch| patch.forms(&request.targets)).unwrap_or_default();
        let row = Row { patch, ..describe(request, copies, &variants) };
        for (variant, outcomes) in (0..=u16::MAX).zip(&variants) {
            for (&target, Outcome { record, bulk, .. }) in request.targets.iter().zip(*outcomes) {
                let parts = record.iter().flat_map(|made| parts_of(target).into_iter().zip(made.blobs()));
                entries.extend(
                    parts.map(|(part, (start, blob))| (Entry::new(row.key, variant, part, 0, blob), (bulk, start))),
                );
            }
        }
        found += copies.len();
        match row.status {
            Status::Failed => {}
            _ if variants.iter().copied().flatten().all(|outcome| outcome.was_cached) => cached += 1,
            _ => translated += 1,
        }
        rows.push(row);
    }

    pairs.retain(|(producer, _)| shard.holds(*producer));
    problems.sort();

    let map = Map::new(rows);
    let unmatched = request.profile.unmatched(&keys);
    let summary = Summary { chain: stamp.chain, found, translated, cached, map, problems, unmatched };
    Assembly { summary, layout: Layout::new(stamp, entries, pairs) }
}

/// A host knows a shader only by its key, so of different shaders with one key only the first by name is kept.
fn collisions<'a>(copies: &'a [Occurrence]) -> impl Iterator<Item = Problem> + 'a {
    let first = copies[0];
    copies.iter().filter(move |copy| copy.sighting.content != first.sighting.content).map(move |copy| Problem {
        source: copy.source(),
        message: format!("it differs from {} but has the same key, {}, and is left out", first.source(), first.key),
    })
}

/// The outcomes of each variant, the default first. Facts that change nothing make no variant.
fn variants<'a>(request: &Request, links: &Links, copies: &[Occurrence], outcomes: &'a Outcomes) -> Vec<&'a [Outcome]> {
    let first = copies[0].sighting;
    let mut recorded: Vec<_> = copies.iter().map(|it| it.sighting).filter(|it| it.content == first.content).collect();
    recorded.sort_unstable_by_key(|sighting| &sighting.recorded);
    recorded.dedup_by_key(|sighting| &sighting.recorded);

    let mut variants: Vec<&[Outcome]> = Vec::new();
    for sighting in recorded {
        let plan = links.apply(sighting.key(), request.profile.plan(sighting.key(), &sighting.recorded));
        for new in sighting.jobs(&plan).filter_map(|(digest, _)| outcomes.get(&digest)) {
            let hash = |outcome: &'a Outcome| outcome.record.as_ref().map(|made| made.hash);
            if !variants.iter().any(|known| known.iter().map(hash).eq(new.iter().map(hash))) {
                variants.push(new);
            }
        }
    }
    variants
}

fn describe(request: &Request, copies: &[Occurrence], variants: &[&[Outcome]]) -> Row {
    let first = copies[0].sighting;
    let mut row = Row {
        key: first.key(),
        stage: first.stage.map_or("unknown", |stage| stage.name()).into(),
        isa: first.isa.map_or("unknown", |isa| isa.name()).into(),
        status: Status::Ok,
        source: copies[0].source(),
        copies: copies.len() as u32,
        bytes: first.bytes,
        spirv: Output::NotAsked,
        msl: Output::NotAsked,
        losses: Tally::default(),
        assumptions: Tally::default(),
        cause: String::new(),
        failure: String::new(),
        kernel: String::new(),
        patch: String::new(),
    };

    let unreadable = first.unreadable.as_deref().map(Failure::from_message);
    let mut failures = Vec::new();
    for (at, &target) in request.targets.iter().enumerate() {
        let records = || variants.iter().map(|outcomes| &outcomes[at].record);
        for made in records().flatten() {
            row.losses.include(&made.losses);
            row.assumptions.include(&made.assumptions);
            if made.kernel != Kernel::Other {
                row.kernel = made.kernel.name().into();
            }
        }
        let failure = unreadable.as_ref().or_else(|| records().find_map(|record| record.as_ref().err()));
        failures.extend(failure.map(|failure| (target, failure)));
        let hash = records().flatten().map(|made| made.hash).reduce(step::join_hashes);
        let output = hash.filter(|_| failure.is_none()).map_or(Output::Failed, Output::Hash);
        match target {
            Target::Spirv => row.spirv = output,
            Target::Msl => row.msl = output,
        }
    }

    if let Some(&(target, failure)) = failures.first() {
        let is_common = failures.len() == request.targets.len() && failures.iter().all(|(_, it)| *it == failure);
        let label = if is_common { String::new() } else { format!("{}: ", target.name()) };
        (row.status, row.cause, row.failure) =
            (Status::Failed, label.clone() + &failure.cause, label + &failure.message);
    } else if !row.losses.is_empty() {
        row.status = Status::Lossy;
    }
    row
}
