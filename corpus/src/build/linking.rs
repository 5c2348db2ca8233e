//! Applies [the linker](crate::link) to a whole game.
//!
//! Pairs and reflections are known only when everything is found and translated. So the few shaders that a partner
//! changes are translated again, and so are those that need a variant `replay`. A game with neither pays nothing.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Isa, Stage};
use shaderlift_host::variants::link::{can_precede, pipeline_position};

use super::Request;
use super::jobs::Occurrence;
use super::scheduler::Scheduler;
use crate::Result;
use crate::containers::Searched;
use crate::facts::Facts;
use crate::link::{Links, consumers_of};

type Search = Searched<Vec<Occurrence>>;

/// Adds the profile's pairs to those that were found, and runs the jobs that they call for.
///
/// Returns a note for each pair of the profile that cannot be linked.
pub(super) fn link(request: &Request, searched: &mut Search, scheduler: &mut Scheduler) -> Result<Vec<String>> {
    let mut paired: FxHashSet<Key> = searched.pairs.iter().flat_map(|&(first, second)| [first, second]).collect();
    let pipelines = with_halves_joined(request.profile.pipelines(), &searched.joins);
    paired.extend(pipelines.iter().flatten());
    let replayed = replayed_shaders(searched, scheduler);
    if paired.is_empty() && replayed.is_empty() {
        return Ok(Vec::new());
    }
    let mut pairs = std::mem::take(&mut searched.pairs);
    let shaders = built_copies(searched, &paired);
    let notes = add_pairs_of_profile(&pipelines, &shaders, &mut pairs);
    pairs.sort_unstable();

    scheduler.foreign_partners = foreign_partners(request, &pairs);
    revisit(searched, scheduler, |key| scheduler.foreign_partners.contains(&key))?;
    let stage_ios = shaders.iter().filter_map(|(&key, occurrence)| Some((key, scheduler.stage_io(occurrence)?)));
    scheduler.links = Links::new(&pairs, &stage_ios.collect(), request.profile.options().game.trim_outputs);
    for key in replayed {
        scheduler.links.replay(key);
    }
    revisit(searched, scheduler, |key| request.holds(key) && scheduler.links.get(key).is_some())?;
    searched.pairs = pairs;
    Ok(notes)
}

/// Adds to each pipeline the programs whose halves it names. `joins` are sorted.
fn with_halves_joined(pipelines: &[Vec<Key>], joins: &[(Key, Key)]) -> Vec<Vec<Key>> {
    let join = |pipeline: &Vec<Key>| {
        let mut keys = pipeline.clone();
        for &front in pipeline {
            // A front that is named without its back stands for its joined program, if it has just one.
            let backs: Vec<Key> = consumers_of(joins, front).collect();
            let named = backs.iter().find(|back| pipeline.contains(back));
            keys.extend(named.or(backs.first().filter(|_| backs.len() == 1)).map(|&back| Key::joined(front, back)));
        }
        keys
    };
    pipelines.iter().map(join).collect()
}

/// The shaders that have become a kernel in place of a mesh shader, in some variant and for some target.
fn replayed_shaders(searched: &Search, scheduler: &Scheduler) -> Vec<Key> {
    let occurrences = searched.files.iter().flat_map(|(_, occurrences)| occurrences);
    let runs_in_groups = |it: &&Occurrence| {
        it.isa == Some(Isa::Rdna2) && matches!(it.stage, Some(Stage::Vertex | Stage::TessEval | Stage::Geometry))
    };
    occurrences.filter(runs_in_groups).filter(|it| scheduler.is_replayed(it)).map(Occurrence::key).collect()
}

/// The profile keys that give each default variant the outputs that its partners asked for.
pub(super) fn settings(request: &Request, links: &Links<Key>) -> Vec<String> {
    let mut settings = Vec::new();
    for (key, link) in links.iter().filter(|(key, link)| link.changes_outputs() && request.holds(*key)) {
        let mut variants = request.profile.variants_of(key, &Facts::default()).variants;
        link.apply(&mut variants);
        for Assumption { kind, subject, value, .. } in variants[0].numbered() {
            match kind {
                AssumptionKind::NextStageInputs => settings.push(format!("shader.{key}.{kind}={value}")),
                AssumptionKind::NextStageComponents => settings.push(format!("shader.{key}.{kind}.{subject}={value}")),
                _ => {}
            }
        }
    }
    settings.sort_unstable();
    settings
}

/// For each of `keys`, the occurrence that gives the library its default variant. `assemble` picks the same.
fn built_copies<'a>(searched: &'a Search, keys: &FxHashSet<Key>) -> FxHashMap<Key, &'a Occurrence> {
    let mut copies = Vec::new();
    for (file, occurrences) in &searched.files {
        copies.extend(occurrences.iter().filter(|it| keys.contains(&it.key())).map(|it| (&file.name, it)));
    }
    // Of several copies, the map keeps the one that is inserted last.
    copies.sort_unstable_by_key(|(file, it)| Reverse((*file, &it.place, it.content, &it.recorded)));
    copies.into_iter().map(|(_, occurrence)| (occurrence.key(), occurrence)).collect()
}

/// The profile may list a pipeline's shaders in any order, since their stages say which feeds which.
fn add_pairs_of_profile(
    pipelines: &[Vec<Key>],
    shaders: &FxHashMap<Key, &Occurrence>,
    pairs: &mut Vec<(Key, Key)>,
) -> Vec<String> {
    let mut notes = Vec::new();
    for pipeline in pipelines {
        // The profile itself reports the keys that match no shader.
        let mut stages: Vec<&Occurrence> = pipeline.iter().filter_map(|key| shaders.get(key).copied()).collect();
        stages.sort_by_key(|shader| shader.stage.and_then(pipeline_position));
        for pair in stages.windows(2) {
            let producer = pair[0].key();
            let consumer = pair[1].key();
            pairs.push((producer, consumer));
            if let (Some(first), Some(second)) = (pair[0].stage, pair[1].stage)
                && !can_precede(first, second)
            {
                notes.push(format!(
                    "the profile's pair {producer} {consumer} is not linked: a {first} shader cannot feed a {second} \
                     shader"
                ));
            }
        }
    }
    notes
}

/// The partners of a shard's shaders that fall to other shards. `pairs` are sorted.
fn foreign_partners(request: &Request, pairs: &[(Key, Key)]) -> FxHashSet<Key> {
    let touching = pairs.iter().filter(|(producer, consumer)| request.holds(*producer) || request.holds(*consumer));
    let mut keys: FxHashSet<Key> = touching.flat_map(|&(producer, consumer)| [producer, consumer]).collect();
    // A vertex shader may take a geometry shader's place, so the partners' own consumers count too.
    let further: Vec<Key> = keys.iter().flat_map(|&key| consumers_of(pairs, key)).collect();
    keys.extend(further);
    keys.retain(|key| !request.holds(*key));
    keys
}

/// Searches again each file that holds a wanted shader, and runs the jobs that are new.
fn revisit(searched: &Search, scheduler: &Scheduler, is_wanted: impl Fn(Key) -> bool) -> Result<()> {
    searched.revisit(
        |occurrences| occurrences.iter().any(|occurrence| is_wanted(occurrence.key())),
        |finder, file| scheduler.revisit(finder, file),
    )
}
