//! The linker: what the stages of a pipeline ask of each other's translation.
//!
//! It needs the reflection of each stage as that translates alone, and the pairs of stages that run together. It
//! returns facts, with which the few stages that need any are translated again. `docs/draw-state.md` has the rules as
//! a table.
//!
//! For example, a fragment shader reads locations 0 and 2, and its vertex shader writes only location 0. The guest
//! reads (0, 0, 0, 1) at location 2, but both host APIs refuse the pipeline. So the vertex shader gets the fact
//! `next_stage_inputs = 0b100`, which adds that output.
//!
//! A shader may have many partners. An output that one partner reads harms no other, so padding goes into every
//! variant. Anything else that a partner needs would be wrong for others, and so is a further variant.
//! Within a location, the components that a partner reads are padded in the same way. With `trim_outputs` the pairs are
//! all that there are, so every variant also loses the components that none reads.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::iter::repeat_n;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use shaderlift_host::reflection::{Assumption, AssumptionKind, Builtins, Rate, Reflection, StagedFunction, Varying};
use shaderlift_host::{Isa, Stage};

use crate::containers::pipeline_position;
use crate::facts::{Facts, Subject};

/// The subject of a fact that is about a whole shader.
const WHOLE_SHADER: Subject = Subject::Number(0);

/// As much of a reflection as linking needs. Each mask has a bit for each location.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StageIo {
    stage: Stage,
    /// Whether it is an RDNA2 program that makes primitives as a group, and so can store them for a replay.
    is_group: bool,
    /// It leaves out the locations that stand in for barycentrics.
    reads: u32,
    writes: u32,
    writes_per_primitive: u32,
    /// A bit for each word (4 x location + component) of `reads` and of `writes`.
    read_words: u128,
    written_words: u128,
    /// Each semantic that it reads or writes, with its location.
    semantics: Box<[(u32, u32)]>,
    primitive_id_word: Option<u32>,
    /// The subject of each `copy_location` that it lacks.
    wanted_copies: Box<[u32]>,
    /// The subject of each `corner_location` that a fragment shader reads.
    wanted_corners: Box<[u32]>,
    relay: Option<Relay>,
    /// Whether it is a kernel in place of a mesh shader, whose variant `replay` draws what it stores.
    pub is_replayed: bool,
}

/// A geometry shader that only passes its primitive on, so that a host without geometry shaders may leave it out.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Relay {
    /// The input word that it gives as the layer.
    layer_from: Option<u32>,
    /// The input word that it gives as the viewport.
    viewport_from: Option<u32>,
}

impl StageIo {
    pub fn of(Reflection { stage, isa, inputs, outputs, interface, staging, assumptions, .. }: &Reflection) -> Self {
        use AssumptionKind::{InputLocation, OutputLocation, PrimitiveIdWord};
        let semantics = assumptions.iter().filter(|assumed| matches!(assumed.kind, InputLocation | OutputLocation));
        let primitive_id = assumptions.iter().find(|assumed| assumed.kind == PrimitiveIdWord);
        let copies = assumptions.iter().filter(|assumed| assumed.kind == AssumptionKind::CopyLocation);
        let corners = assumptions.iter().filter(|assumed| assumed.kind == AssumptionKind::CornerLocation);
        let corners = corners.filter(|_| *stage == Stage::Fragment);
        let relay = Relay {
            layer_from: interface.writes.contains(Builtins::LAYER).then_some(staging.layer_from),
            viewport_from: interface.writes.contains(Builtins::VIEWPORT).then_some(staging.viewport_from),
        };
        Self {
            stage: *stage,
            is_group: *isa == Isa::Rdna2
                && (staging.function == StagedFunction::Mesh || staging.replayed_vertices != 0),
            reads: locations(inputs, Rate::Vertex) & !mask(corners.clone().map(|assumed| assumed.value)),
            writes: locations(outputs, Rate::Vertex),
            writes_per_primitive: locations(outputs, Rate::Primitive),
            read_words: words(inputs),
            written_words: words(outputs),
            semantics: semantics.map(|assumed| (assumed.subject, assumed.value)).collect(),
            primitive_id_word: primitive_id.map(|assumed| assumed.value),
            wanted_copies: copies.filter(|it| it.value == Assumption::NO_LOCATION).map(|it| it.subject).collect(),
            wanted_corners: corners.map(|assumed| assumed.subject).collect(),
            relay: staging.is_relay.then_some(relay),
            is_replayed: staging.function == StagedFunction::Kernel && staging.replayed_vertices != 0,
        }
    }

    /// Ranks the targets' views of one shader. Only a target that lacks geometry shaders tells of a relay, and only one
    /// that lacks barycentrics wants corners.
    pub fn detail(&self) -> usize {
        usize::from(self.relay.is_some()) + self.wanted_corners.len()
    }
}

fn locations(varyings: &[Varying], rate: Rate) -> u32 {
    mask(varyings.iter().filter(|varying| varying.rate == rate).map(|varying| varying.location))
}

fn words(varyings: &[Varying]) -> u128 {
    let of_vertices = varyings.iter().filter(|varying| varying.rate == Rate::Vertex);
    of_vertices.fold(0, |words, varying| words | u128::from(varying.components).unbounded_shl(4 * varying.location))
}

fn components(words: u128, location: u32) -> u32 {
    words.unbounded_shr(4 * location) as u32 & 0b1111
}

/// Where a producer writes what a consumer guessed to be at a location.
fn linked_location(producer: &StageIo, consumer: &StageIo, guessed: u32) -> u32 {
    match consumer.semantics.iter().find(|(_, location)| *location == guessed) {
        Some(&(semantic, _)) => location_of(producer, semantic),
        None => guessed,
    }
}

/// The producer's words that a consumer may read. One that takes copies of locations, or corners, may read any.
fn words_read_by(producer: &StageIo, consumer: &StageIo) -> u128 {
    let takes_copies = !consumer.wanted_copies.is_empty() || !consumer.wanted_corners.is_empty();
    let read_at = |location: u32| {
        let (read, at) = match takes_copies {
            true if (producer.writes | consumer.reads) >> location & 1 != 0 => (0b1111, location),
            _ => (components(consumer.read_words, location), linked_location(producer, consumer, location)),
        };
        u128::from(read).unbounded_shl(at.saturating_mul(4))
    };
    (0..u32::BITS).fold(0, |words, location| words | read_at(location))
}

fn mask(locations: impl Iterator<Item = u32>) -> u32 {
    locations.fold(0, |mask, location| mask | 1u32.unbounded_shl(location))
}

/// Where a producer writes a semantic.
fn location_of(producer: &StageIo, semantic: u32) -> u32 {
    let output = producer.semantics.iter().find(|(written, _)| *written == semantic);
    output.map_or(Assumption::NO_LOCATION, |&(_, location)| location)
}

/// The facts with which a consumer reads what this producer writes. There are none if its own guesses do.
fn facts_for_consumer(producer: &StageIo, consumer: &StageIo) -> Facts {
    let mut facts = Facts::default();
    let per_primitive = consumer.reads & producer.writes_per_primitive;
    if per_primitive != 0 {
        facts.set(AssumptionKind::PrimitiveInputs, WHOLE_SHADER, per_primitive);
    }
    for &(semantic, guessed) in &consumer.semantics {
        let actual = location_of(producer, semantic);
        if actual != guessed {
            facts.set(AssumptionKind::InputLocation, Subject::Number(semantic), actual);
        }
    }
    if let Some(word) = producer.primitive_id_word {
        facts.set(AssumptionKind::PrimitiveIdWord, WHOLE_SHADER, word);
    }
    facts
}

/// The facts, for both stages, that put each copy which a consumer wants at a location that neither uses.
fn facts_for_copies(producer: &StageIo, consumer: &StageIo) -> Facts {
    let used = producer.writes | producer.writes_per_primitive | consumer.reads;
    let spare = (0..u32::BITS).filter(|location| used >> location & 1 == 0);
    let copied = consumer.wanted_copies.iter().filter(|&&subject| producer.writes >> (subject % u32::BITS) & 1 != 0);
    let mut facts = Facts::default();
    for (&subject, location) in copied.zip(spare) {
        facts.set(AssumptionKind::CopyLocation, Subject::Number(subject), location);
    }
    facts
}

/// The facts, for both stages, that put what stands in for barycentrics at locations which the consumer does not read.
///
/// `copies` has the locations that are taken already. Only a producer that can be drawn as a list of vertices can stand in.
fn facts_for_corners(producer: &StageIo, consumer: &StageIo, copies: &Facts) -> Facts {
    const LOCATIONS: u32 = u32::BITS;
    let mut facts = Facts::default();
    let is_list = matches!(producer.stage, Stage::Vertex | Stage::TessEval) || producer.is_group;
    if !is_list || consumer.wanted_corners.is_empty() {
        return facts;
    }
    let linked = |guessed: u32| linked_location(producer, consumer, guessed);
    let reads = (0..LOCATIONS).filter(|location| consumer.reads >> location & 1 != 0).map(linked);
    let used = mask(reads.chain(copies.iter().map(|(_, _, location)| location)));
    let spare = (0..LOCATIONS).filter(|location| used >> location & 1 == 0);
    let linked_subject = |&subject: &u32| {
        if subject >= Assumption::WEIGHTS {
            return Some(subject);
        }
        let location = linked(subject % LOCATIONS);
        (location != Assumption::NO_LOCATION).then_some(subject - subject % LOCATIONS + location)
    };
    for (subject, location) in consumer.wanted_corners.iter().filter_map(linked_subject).zip(spare) {
        facts.set(AssumptionKind::CornerLocation, Subject::Number(subject), location);
    }
    facts
}

/// What its partners ask of one shader.
#[derive(Default)]
pub(crate) struct Link {
    /// The locations that they read and it never writes.
    missing_outputs: u32,
    /// The words that it must put out and those that it writes, if they may differ.
    words: Option<(u128, u128)>,
    /// The facts of further variants.
    variants: BTreeSet<Facts>,
    /// Whether each variant needs another with the fact `replay`.
    is_replayed: bool,
    /// The further variants that need one, because they write corners.
    replayed_variants: BTreeSet<Facts>,
}

impl Link {
    /// Pads each of the shader's own variants, and appends a copy of each for every further variant.
    pub fn apply(&self, variants: &mut Vec<Facts>) {
        for facts in variants.iter_mut() {
            self.fit(facts);
        }
        let own_count = variants.len();
        for further in &self.variants {
            for own in 0..own_count {
                let mut facts = variants[own].clone();
                facts.overlay(further);
                variants.push(facts);
            }
        }
        let further =
            self.variants.iter().flat_map(|facts| repeat_n(self.replayed_variants.contains(facts), own_count));
        for (index, writes_corners) in repeat_n(false, own_count).chain(further).enumerate() {
            if self.is_replayed || writes_corners {
                let mut facts = variants[index].clone();
                facts.set(AssumptionKind::Replay, WHOLE_SHADER, 1);
                variants.push(facts);
            }
        }
    }

    fn fit(&self, facts: &mut Facts) {
        let whole = facts.get(AssumptionKind::NextStageInputs, WHOLE_SHADER).unwrap_or(0);
        if self.missing_outputs != 0 {
            facts.set(AssumptionKind::NextStageInputs, WHOLE_SHADER, whole | self.missing_outputs);
        }
        for (location, components) in self.wanted_components() {
            let subject = Subject::Number(location);
            match facts.get(AssumptionKind::NextStageComponents, subject) {
                None if whole >> location & 1 != 0 => {}
                given => facts.set(AssumptionKind::NextStageComponents, subject, given.unwrap_or(0) | components),
            }
        }
    }

    /// Whether the shader's own variants change.
    pub fn changes_outputs(&self) -> bool {
        self.missing_outputs != 0 || self.wanted_components().next().is_some()
    }

    /// Each location at which it must put out other components than it writes, with those components.
    fn wanted_components(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let (wanted, written) = self.words.unwrap_or_default();
        let differing = (0..u32::BITS).filter(move |&location| components(wanted ^ written, location) != 0);
        differing.map(move |location| (location, components(wanted, location)))
    }
}

/// The link of each shader that its partners ask anything of. `K` names a shader.
pub(crate) struct Links<K>(FxHashMap<K, Link>);

impl<K> Default for Links<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Ord + Hash> Links<K> {
    /// `pairs` are (producer, consumer), sorted. A shader that is missing from `shaders` asks nothing.
    pub fn new(pairs: &[(K, K)], shaders: &FxHashMap<K, StageIo>, trims_outputs: bool) -> Self {
        let mut links = Self::default();
        for &(first, second) in pairs {
            let (Some(producer), Some(consumer)) = (shaders.get(&first), shaders.get(&second)) else { continue };
            // A task shader hands on a payload, and no locations.
            if !can_precede(producer.stage, consumer.stage) || producer.stage == Stage::Task {
                continue;
            }
            links.fit_outputs(first, producer, consumer, trims_outputs);
            let mut facts = facts_for_consumer(producer, consumer);
            let mut of_both = facts_for_copies(producer, consumer);
            let corners = facts_for_corners(producer, consumer, &of_both);
            of_both.overlay(&corners);
            if producer.is_group && corners != Facts::default() {
                links.0.entry(first).or_default().replayed_variants.insert(of_both.clone());
            }
            if of_both != Facts::default() {
                facts.overlay(&of_both);
                links.0.entry(first).or_default().variants.insert(of_both);
            }
            if facts != Facts::default() {
                links.0.entry(second).or_default().variants.insert(facts);
            }
            if !matches!(producer.stage, Stage::Vertex | Stage::TessEval) || consumer.stage == Stage::Fragment {
                continue;
            }
            links.add_variant(first, &[(AssumptionKind::AsKernel, Some(1))]);
            if let (Stage::Vertex, Some(Relay { layer_from, viewport_from })) = (producer.stage, consumer.relay) {
                // The vertex shader may take the relay's place, and then feeds the relay's own consumers.
                for last in consumers_of(pairs, second).filter_map(|last| shaders.get(&last)) {
                    links.fit_outputs(first, producer, last, trims_outputs);
                }
                let facts = [(AssumptionKind::LayerFrom, layer_from), (AssumptionKind::ViewportFrom, viewport_from)];
                links.add_variant(first, &facts);
            }
        }
        links
    }

    /// Gives a shader the variants `replay`, which it needs whatever its partners are.
    pub fn replay(&mut self, shader: K) {
        self.0.entry(shader).or_default().is_replayed = true;
    }

    pub fn get(&self, shader: K) -> Option<&Link> {
        self.0.get(&shader)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &Link)> {
        self.0.iter().map(|(shader, link)| (*shader, link))
    }

    fn fit_outputs(&mut self, shader: K, producer: &StageIo, consumer: &StageIo, trims: bool) {
        let written = producer.written_words;
        let mut wanted = words_read_by(producer, consumer);
        if !trims {
            // An unknown partner may read all that is written, and all of a location that is padded.
            let written_locations = (0..u32::BITS).filter(|location| producer.writes >> location & 1 != 0);
            wanted = written | (wanted & written_locations.fold(0, |words, location| words | 0b1111 << (4 * location)));
        }
        if matches!(producer.stage, Stage::Vertex | Stage::TessEval | Stage::Geometry) && (trims || wanted != written) {
            self.0.entry(shader).or_default().words.get_or_insert((0, written)).0 |= wanted;
        }
        let missing = consumer.reads & !(producer.writes | producer.writes_per_primitive);
        if missing != 0 {
            self.0.entry(shader).or_default().missing_outputs |= missing;
        }
    }

    /// A fact with no value is left out.
    fn add_variant(&mut self, shader: K, given: &[(AssumptionKind, Option<u32>)]) {
        let mut facts = Facts::default();
        for &(kind, value) in given {
            if let Some(value) = value {
                facts.set(kind, WHOLE_SHADER, value);
            }
        }
        self.0.entry(shader).or_default().variants.insert(facts);
    }
}

/// The consumers of one producer, among sorted pairs.
pub(crate) fn consumers_of<K: Copy + Ord>(pairs: &[(K, K)], producer: K) -> impl Iterator<Item = K> {
    let first = pairs.partition_point(|pair| pair.0 < producer);
    pairs[first..].iter().take_while(move |pair| pair.0 == producer).map(|pair| pair.1)
}

/// Whether both are graphics stages, and data flows from the first towards the second.
pub fn can_precede(producer: Stage, consumer: Stage) -> bool {
    pipeline_position(producer).zip(pipeline_position(consumer)).is_some_and(|(first, second)| first < second)
}

/// Links one pipeline, given the reflection of each stage as it translates alone. The stages may be in any order.
///
/// Returns for each stage the facts of each variant that a build would make of it, with the default variant first.
pub fn link_pipeline(stages: &[&Reflection], trims_outputs: bool) -> Vec<Vec<Vec<Assumption>>> {
    let mut order: Vec<usize> = (0..stages.len()).collect();
    order.sort_by_key(|&index| pipeline_position(stages[index].stage));
    let mut pairs: Vec<_> = order.windows(2).map(|pair| (pair[0], pair[1])).collect();
    pairs.sort_unstable();
    let links = Links::new(&pairs, &stages.iter().copied().map(StageIo::of).enumerate().collect(), trims_outputs);

    let variants_of = |index: usize| {
        let mut variants = vec![Facts::default()];
        if let Some(link) = links.get(index) {
            link.apply(&mut variants);
        }
        variants.iter().map(Facts::numbered).collect()
    };
    (0..stages.len()).map(variants_of).collect()
}
