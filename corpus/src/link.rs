//! The linker: what the stages of a pipeline ask of each other's translation.
//!
//! It needs the reflection of each stage as that translates alone, and the pairs of stages that run together. It
//! returns facts, with which the few stages that need any are translated again. The rules for one pair are in
//! [`shaderlift_host::variants::link`], since a runtime follows them too.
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
use shaderlift_host::Stage;
use shaderlift_host::reflection::{Assumption, AssumptionKind, Reflection};
pub(crate) use shaderlift_host::variants::link::StageIo;
use shaderlift_host::variants::link::{self, Relay, can_precede, components, pipeline_position, words_read_by};

use crate::facts::{Facts, Subject};

/// The subject of a fact that is about a whole shader.
const WHOLE_SHADER: Subject = Subject::Number(0);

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
            let for_consumer = link::facts_for_consumer(producer, consumer);
            let mut facts = Facts::of(for_consumer.into_iter().filter(|fact| link::changes_consumer(consumer, fact)));
            let of_both = Facts::of(link::facts_for_both(producer, consumer));
            if producer.is_group && of_both.iter().any(|(kind, ..)| kind == AssumptionKind::CornerLocation) {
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
