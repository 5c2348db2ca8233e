//! Linking: what the stages that run together ask of each other's translation.
//!
//! Pairs and reflections are known only when all is found and translated. So the few shaders that a partner changes
//! are translated again, and a game without pairs pays nothing.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use shaderlift_host::Stage;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::{AssumptionKind, Builtins, Rate, Reflection, Varying};

use super::work::{Sighting, Work};
use super::{Request, Shard};
use crate::Result;
use crate::containers::{Searched, pipeline_position};
use crate::facts::{Facts, Subject};
use crate::profile::Plan;

/// As much of a reflection as linking needs. Each set has a bit for each location.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Ports {
    reads: u32,
    writes: u32,
    writes_per_primitive: u32,
    /// Of a geometry shader that a host may leave out: the words that pick its layer and its viewport.
    relay: Option<[Option<u32>; 2]>,
}

impl Ports {
    pub fn of(Reflection { inputs, outputs, interface, staging, .. }: &Reflection) -> Self {
        let set = |varyings: &[Varying], rate: Rate| {
            varyings
                .iter()
                .filter(|it| it.rate == rate)
                .fold(0, |set, it| set | 1u32.checked_shl(it.location).unwrap_or(0))
        };
        let picks = [(Builtins::LAYER, staging.layer_from), (Builtins::VIEWPORT, staging.viewport_from)];
        Self {
            reads: set(inputs, Rate::Vertex),
            writes: set(outputs, Rate::Vertex),
            writes_per_primitive: set(outputs, Rate::Primitive),
            relay: staging
                .is_relay
                .then(|| picks.map(|(builtin, word)| interface.writes.contains(builtin).then_some(word))),
        }
    }
}

/// What its partners ask of one shader.
#[derive(Default)]
struct Link {
    /// Locations that they read and it never writes. Every variant gets them, which harms no other partner.
    missing: u32,
    /// The facts of further variants.
    variants: BTreeSet<Facts>,
}

#[derive(Default)]
pub(super) struct Links {
    asked: FxHashMap<Key, Link>,
    /// Shaders of other shards, which are translated here only for their ports.
    pub visitors: FxHashSet<Key>,
}

impl Links {
    pub fn apply(&self, key: Key, mut plan: Plan) -> Plan {
        let Some(link) = self.asked.get(&key) else { return plan };
        for facts in plan.variants.iter_mut().filter(|_| link.missing != 0) {
            let given = facts.iter().find(|(kind, ..)| *kind == AssumptionKind::NextStageInputs);
            facts.set(AssumptionKind::NextStageInputs, Subject::Number(0), given.map_or(0, |it| it.2) | link.missing);
        }
        let own = plan.variants.len();
        for (further, base) in link.variants.iter().flat_map(|further| (0..own).map(move |base| (further, base))) {
            let mut facts = plan.variants[base].clone();
            facts.overlay(further);
            plan.variants.push(facts);
        }
        plan
    }

    /// The profile keys that give each default variant what its partners asked for.
    pub fn settings(&self, Request { profile, shard, .. }: &Request) -> Vec<String> {
        let is_ours = |key: Key| shard.is_none_or(|shard| shard.holds(key));
        let padded =
            self.asked.iter().filter(|(key, link)| link.missing != 0 && is_ours(**key)).filter_map(|(&key, _)| {
                let plan = self.apply(key, profile.plan(key, &Facts::default()));
                let (kind, _, value) =
                    plan.variants[0].iter().find(|fact| fact.0 == AssumptionKind::NextStageInputs)?;
                Some(format!("shader.{key}.{kind}={value}"))
            });
        let mut settings: Vec<String> = padded.collect();
        settings.sort_unstable();
        settings
    }

    fn pad(&mut self, key: Key, producer: Ports, reads: u32) {
        let missing = reads & !(producer.writes | producer.writes_per_primitive);
        if missing != 0 {
            self.asked.entry(key).or_default().missing |= missing;
        }
    }

    fn add_variant(&mut self, key: Key, given: impl IntoIterator<Item = (AssumptionKind, u32)>) {
        let mut facts = Facts::default();
        for (kind, value) in given {
            facts.set(kind, Subject::Number(0), value);
        }
        self.asked.entry(key).or_default().variants.insert(facts);
    }
}

/// Adds the profile's pairs to those that were found, and runs the jobs that they call for.
pub(super) fn link(request: &Request, searched: &mut Searched<Vec<Sighting>>, work: &mut Work) -> Result<()> {
    let given = request.profile.pairs();
    let paired: FxHashSet<Key> = searched.pairs.iter().chain(given).flat_map(|&(a, b)| [a, b]).collect();
    if paired.is_empty() {
        return Ok(());
    }
    // The copy that the library keeps: see `assemble`.
    let mut copies: Vec<_> =
        searched.files.iter().flat_map(|(file, all)| all.iter().map(move |it| (&file.name, it))).collect();
    copies.retain(|(_, sighting)| paired.contains(&sighting.key()));
    copies.sort_unstable_by_key(|(file, it)| std::cmp::Reverse((*file, &it.place, it.content, &it.recorded)));
    let shaders: FxHashMap<Key, &Sighting> = copies.into_iter().map(|(_, it)| (it.key(), it)).collect();

    // A table may have its columns either way round. The stages say which shader feeds the other.
    let position = |key: Key| Some(shaders.get(&key)?.stage.and_then(pipeline_position));
    let in_order = |&(a, b): &(Key, Key)| Some(if position(a)? <= position(b)? { (a, b) } else { (b, a) });
    searched.pairs.extend(given.iter().filter_map(in_order));
    searched.pairs.sort_unstable();
    let searched = &*searched;
    let shard = request.shard.unwrap_or(Shard::WHOLE);
    let revisit = |work: &Work, is_wanted: &dyn Fn(Key) -> bool| {
        searched.revisit(|all| all.iter().any(|it| is_wanted(it.key())), |finder, file| work.revisit(finder, file))
    };

    work.links.visitors = visitors(&searched.pairs, shard);
    revisit(work, &|key| work.links.visitors.contains(&key))?;
    let describe = |(&key, &sighting): (&Key, &&Sighting)| Some((key, (sighting.stage?, work.ports(sighting)?)));
    work.links = requests(&searched.pairs, &shaders.iter().filter_map(describe).collect());
    revisit(work, &|key| shard.holds(key) && work.links.asked.contains_key(&key))
}

/// The partners of a shard's shaders, and theirs, since a vertex shader may stand in for a geometry shader.
fn visitors(pairs: &[(Key, Key)], shard: Shard) -> FxHashSet<Key> {
    let touching = pairs.iter().filter(|(producer, consumer)| shard.holds(*producer) || shard.holds(*consumer));
    let mut keys: FxHashSet<Key> = touching.flat_map(|&(producer, consumer)| [producer, consumer]).collect();
    let further: Vec<Key> = pairs.iter().filter(|(producer, _)| keys.contains(producer)).map(|pair| pair.1).collect();
    keys.extend(further);
    keys.retain(|key| !shard.holds(*key));
    keys
}

/// `pairs` are in order.
fn requests(pairs: &[(Key, Key)], shaders: &FxHashMap<Key, (Stage, Ports)>) -> Links {
    let mut links = Links::default();
    for &(first, second) in pairs {
        let (Some(&(stage, producer)), Some(&(next, consumer))) = (shaders.get(&first), shaders.get(&second)) else {
            continue;
        };
        if pipeline_position(stage) >= pipeline_position(next) || stage == Stage::Task {
            continue;
        }
        links.pad(first, producer, consumer.reads);
        if consumer.reads & producer.writes_per_primitive != 0 {
            links.add_variant(
                second,
                [(AssumptionKind::PrimitiveInputs, consumer.reads & producer.writes_per_primitive)],
            );
        }
        if stage == Stage::Vertex && next != Stage::Fragment {
            links.add_variant(first, [(AssumptionKind::AsKernel, 1)]);
        }
        if let (Stage::Vertex, Some(words)) = (stage, consumer.relay) {
            let later =
                pairs[pairs.partition_point(|pair| pair.0 < second)..].iter().take_while(|pair| pair.0 == second);
            for (_, last) in later.filter_map(|pair| shaders.get(&pair.1)) {
                links.pad(first, producer, last.reads);
            }
            let picks = [AssumptionKind::LayerFrom, AssumptionKind::ViewportFrom].into_iter().zip(words);
            links.add_variant(first, picks.filter_map(|(kind, word)| Some((kind, word?))));
        }
    }
    links
}
