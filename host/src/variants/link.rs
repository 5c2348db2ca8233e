//! The rules by which two stages link. A build applies them to the pairs that it knows, and a runtime to those that it
//! meets. `docs/draw-state.md` has them as a table.
//!
//! Runtimes need only [`choose`](super::choose). This is not a stable interface.

use crate::reflection::{Assumption, AssumptionKind, Builtins, Isa, Rate, Reflection, Stage, StagedFunction, Varying};

const LOCATIONS: u32 = u32::BITS;

/// The graphics stages, in the order in which they run.
pub(crate) const GRAPHICS_STAGES: [Stage; 7] =
    [Stage::Task, Stage::Mesh, Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry, Stage::Fragment];

/// As much of a reflection as linking needs. Each mask has a bit for each location.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StageIo {
    pub stage: Stage,
    /// Whether it is an RDNA2 program that makes primitives as a group, and so can store them for a replay.
    pub is_group: bool,
    /// It leaves out the locations that stand in for barycentrics.
    pub reads: u32,
    /// It leaves out the locations that are only padded, so it is the same before and after linking.
    pub writes: u32,
    pub writes_per_primitive: u32,
    /// A bit for each word (4 x location + component) of `reads` and of `writes`.
    read_words: u128,
    pub written_words: u128,
    /// Each semantic that it reads or writes, with its location.
    semantics: Box<[(u32, u32)]>,
    primitive_id_word: Option<u32>,
    /// The subject of each `copy_location` that it lacks.
    wanted_copies: Box<[u32]>,
    /// The subject of each `corner_location` that a fragment shader reads.
    wanted_corners: Box<[u32]>,
    pub relay: Option<Relay>,
    /// Whether it is a kernel in place of a mesh shader, whose variant `replay` draws what it stores.
    pub is_replayed: bool,
}

/// A geometry shader that only passes its primitive on, so that a host without geometry shaders may leave it out.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Relay {
    /// The input word that it gives as the layer.
    pub layer_from: Option<u32>,
    /// The input word that it gives as the viewport.
    pub viewport_from: Option<u32>,
}

impl StageIo {
    pub fn of(shader: &Reflection) -> Self {
        use AssumptionKind::{InputLocation, OutputLocation, PrimitiveIdWord};
        let Reflection { stage, isa, inputs, outputs, interface, staging, assumptions, .. } = shader;
        let semantics = assumptions.iter().filter(|assumed| matches!(assumed.kind, InputLocation | OutputLocation));
        let primitive_id = assumptions.iter().find(|assumed| assumed.kind == PrimitiveIdWord);
        let copies = assumptions.iter().filter(|assumed| assumed.kind == AssumptionKind::CopyLocation);
        let written = outputs.iter().filter(|output| output.rate == Rate::Vertex && output.components != 0);
        let relay = Relay {
            layer_from: interface.writes.contains(Builtins::LAYER).then_some(staging.layer_from),
            viewport_from: interface.writes.contains(Builtins::VIEWPORT).then_some(staging.viewport_from),
        };
        Self {
            stage: *stage,
            is_group: *isa == Isa::Rdna2
                && (staging.function == StagedFunction::Mesh || staging.replayed_vertices != 0),
            reads: locations_read(shader),
            writes: mask(written.map(|output| output.location)),
            writes_per_primitive: locations(outputs, Rate::Primitive),
            read_words: words(inputs),
            written_words: words(outputs),
            semantics: semantics.map(|assumed| (assumed.subject, assumed.value)).collect(),
            primitive_id_word: primitive_id.map(|assumed| assumed.value),
            wanted_copies: copies.filter(|it| it.value == Assumption::NO_LOCATION).map(|it| it.subject).collect(),
            wanted_corners: corners_read(shader).map(|assumed| assumed.subject).collect(),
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

/// A graphics stage's place in the order in which data flows.
pub fn pipeline_position(stage: Stage) -> Option<usize> {
    GRAPHICS_STAGES.iter().position(|known| *known == stage)
}

/// Whether both are graphics stages, and data flows from the first towards the second.
pub fn can_precede(producer: Stage, consumer: Stage) -> bool {
    pipeline_position(producer).zip(pipeline_position(consumer)).is_some_and(|(first, second)| first < second)
}

fn corners_read(shader: &Reflection) -> impl Iterator<Item = &Assumption> {
    let corners = shader.assumptions.iter().filter(|assumed| assumed.kind == AssumptionKind::CornerLocation);
    corners.filter(|_| shader.stage == Stage::Fragment)
}

/// The locations that a shader reads of each vertex, but for those that stand in for barycentrics.
pub(super) fn locations_read(shader: &Reflection) -> u32 {
    locations(&shader.inputs, Rate::Vertex) & !mask(corners_read(shader).map(|assumed| assumed.value))
}

pub(super) fn locations(varyings: &[Varying], rate: Rate) -> u32 {
    mask(varyings.iter().filter(|varying| varying.rate == rate).map(|varying| varying.location))
}

pub(super) fn mask(locations: impl Iterator<Item = u32>) -> u32 {
    locations.fold(0, |mask, location| mask | 1u32.unbounded_shl(location))
}

/// The locations whose bits are set in a mask, in order.
pub(super) fn each_location(mask: u32) -> impl Iterator<Item = u32> {
    (0..LOCATIONS).filter(move |location| mask >> location & 1 != 0)
}

/// A bit for each word (4 x location + component) that is given for each vertex.
pub(super) fn words(varyings: &[Varying]) -> u128 {
    let of_vertices = varyings.iter().filter(|varying| varying.rate == Rate::Vertex);
    of_vertices.fold(0, |words, varying| words | u128::from(varying.components).unbounded_shl(4 * varying.location))
}

/// The four bits of one location, among those of all words.
pub fn components(words: u128, location: u32) -> u32 {
    words.unbounded_shr(4 * location) as u32 & 0b1111
}

/// Where a producer writes a semantic.
fn location_of(producer: &StageIo, semantic: u32) -> u32 {
    let output = producer.semantics.iter().find(|(written, _)| *written == semantic);
    output.map_or(Assumption::NO_LOCATION, |&(_, location)| location)
}

/// Where a producer writes what a consumer guessed to be at a location.
fn linked_location(producer: &StageIo, consumer: &StageIo, guessed: u32) -> u32 {
    match consumer.semantics.iter().find(|(_, location)| *location == guessed) {
        Some(&(semantic, _)) => location_of(producer, semantic),
        None => guessed,
    }
}

/// The producer's words that a consumer may read. One that takes copies of locations, or corners, may read any.
pub fn words_read_by(producer: &StageIo, consumer: &StageIo) -> u128 {
    let takes_copies = !consumer.wanted_copies.is_empty() || !consumer.wanted_corners.is_empty();
    let read_at = |location: u32| {
        let (read, at) = match takes_copies {
            true if (producer.writes | consumer.reads) >> location & 1 != 0 => (0b1111, location),
            _ => (components(consumer.read_words, location), linked_location(producer, consumer, location)),
        };
        u128::from(read).unbounded_shl(at.saturating_mul(4))
    };
    (0..LOCATIONS).fold(0, |words, location| words | read_at(location))
}

/// The facts with which a consumer reads what this producer writes. They include those that it has guessed right.
pub fn facts_for_consumer(producer: &StageIo, consumer: &StageIo) -> Vec<Assumption> {
    let mut facts = Vec::new();
    if consumer.stage != Stage::Fragment {
        return facts;
    }
    facts.push(Assumption::new(AssumptionKind::PrimitiveInputs, 0, consumer.reads & producer.writes_per_primitive));
    for &(semantic, _) in &consumer.semantics {
        facts.push(Assumption::new(AssumptionKind::InputLocation, semantic, location_of(producer, semantic)));
    }
    facts.extend(producer.primitive_id_word.map(|word| Assumption::new(AssumptionKind::PrimitiveIdWord, 0, word)));
    facts
}

/// Whether a consumer as it stands differs from what one of [`facts_for_consumer`] says.
pub fn changes_consumer(consumer: &StageIo, fact: &Assumption) -> bool {
    match fact.kind {
        AssumptionKind::PrimitiveInputs => fact.value != 0,
        AssumptionKind::InputLocation => !consumer.semantics.contains(&(fact.subject, fact.value)),
        _ => true,
    }
}

/// The facts that both stages must have. They place the copies and the corners that the consumer wants.
pub fn facts_for_both(producer: &StageIo, consumer: &StageIo) -> Vec<Assumption> {
    let mut facts = facts_for_copies(producer, consumer);
    let corners = facts_for_corners(producer, consumer, mask(facts.iter().map(|copy| copy.value)));
    facts.extend(corners);
    facts
}

/// Puts each copy at a location that neither stage uses.
fn facts_for_copies(producer: &StageIo, consumer: &StageIo) -> Vec<Assumption> {
    let spare = each_location(!(producer.writes | producer.writes_per_primitive | consumer.reads));
    let copied = consumer.wanted_copies.iter().filter(|&&subject| producer.writes >> (subject % LOCATIONS) & 1 != 0);
    let placed = copied.zip(spare);
    placed.map(|(&subject, location)| Assumption::new(AssumptionKind::CopyLocation, subject, location)).collect()
}

/// Puts what stands in for barycentrics at locations which the consumer does not read, and which are not `taken`.
///
/// Only a producer that can be drawn as a list of vertices can stand in.
fn facts_for_corners(producer: &StageIo, consumer: &StageIo, taken: u32) -> Vec<Assumption> {
    let is_list = matches!(producer.stage, Stage::Vertex | Stage::TessEval) || producer.is_group;
    if !is_list {
        return Vec::new();
    }
    let linked = |guessed: u32| linked_location(producer, consumer, guessed);
    let spare = each_location(!(mask(each_location(consumer.reads).map(linked)) | taken));
    let linked_subject = |&subject: &u32| {
        if subject >= Assumption::WEIGHTS {
            return Some(subject);
        }
        let location = linked(subject % LOCATIONS);
        (location != Assumption::NO_LOCATION).then_some(subject - subject % LOCATIONS + location)
    };
    let placed = consumer.wanted_corners.iter().filter_map(linked_subject).zip(spare);
    placed.map(|(subject, location)| Assumption::new(AssumptionKind::CornerLocation, subject, location)).collect()
}
