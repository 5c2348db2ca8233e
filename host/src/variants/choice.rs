//! Works out the facts for each stage of a pipeline, and finds those variants.
//!
//! A stage's facts come from three places: the draw's [`Requests`], the stages beside it, and the guest's state, which
//! the [`Binder`] checks. The last stage is settled first, since a producer must put out what its consumer's final
//! variant reads.

use std::sync::Arc;

use super::link::{self, StageIo};
use super::{FindError, Shader, ShaderSource, assumed, contradiction};
use crate::binder::{Binder, Guest, last_before_rasteriser};
use crate::library::Key;
use crate::reflection::{Assumption, AssumptionKind, Isa, Primitive, Stage, StagedFunction};
use crate::staged;

/// A corrected variant may assume more, as when an image's right shape shows that its class is wrong too.
const MAX_CORRECTIONS: usize = 8;

/// What a draw's fixed state asks of its shaders' code. The default suits a dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Requests {
    /// What the draw's vertices are assembled into. It is `None` for patches and for meshes.
    pub primitive: Primitive,
    /// Whether each three vertices are the corners of a rectangle. `primitive` is then `Triangles`.
    pub rectangles: bool,
    /// Whether the vertex shader must read its attributes and indices from memory itself.
    pub vertex_fetch: bool,
    /// Whether the alpha test is on.
    pub alpha_test: bool,
    /// Whether the first target blends with two sources.
    pub dual_source: bool,
    /// Whether the last stage before the rasteriser must store its outputs.
    pub transform_feedback: bool,
}

/// Picks linked variants for a draw or dispatch. `stages` has each shader's key and state, in any order.
///
/// Returns a shader for each of `stages`, in the same order. If the last stage before the rasteriser has become a kernel,
/// its variant `replay` follows them.
///
/// This is the slow path. The result stays right for the same keys and `requests`, for as long as
/// [`Binder::corrections`] gives nothing for any stage.
pub fn choose(
    source: &dyn ShaderSource,
    binder: &Binder,
    stages: &[(Key, &dyn Guest)],
    requests: Requests,
) -> Result<Vec<Arc<Shader>>, FindError> {
    let mut pipeline = Vec::with_capacity(stages.len());
    for (index, &(key, guest)) in stages.iter().enumerate() {
        pipeline.push(Member::new(Finder { source, binder, key, guest }, index, requests)?);
    }
    pipeline.sort_by_key(|member| link::pipeline_position(member.io.stage));
    let last = last_before_rasteriser(pipeline.iter().map(|member| member.io.stage));

    let mut chosen = vec![None; stages.len()];
    let mut replay = None;
    // The variants of the stages after the one at hand, with the next stage last.
    let mut later: Vec<Arc<Shader>> = Vec::new();
    for (position, member) in pipeline.iter().enumerate().rev() {
        let previous = position.checked_sub(1).map(|previous| &pipeline[previous]);
        let next = pipeline.get(position + 1);
        let is_last = last == Some(member.io.stage);

        let mut facts = member.facts_for_primitive(requests, previous);
        if let Some(previous) = previous.filter(|previous| previous.feeds(member)) {
            facts.extend(link::facts_for_consumer(&previous.io, &member.io));
            facts.extend(link::facts_for_both(&previous.io, &member.io));
        }
        if let Some(next) = next.filter(|next| member.feeds(next)) {
            facts.extend(link::facts_for_both(&member.io, &next.io));
            member.add_facts_for_consumers(&later, &mut facts);
        }
        member.add_requests(requests, is_last, &mut facts);

        let shader = member.finder.settle(member.unlinked.clone(), &mut facts)?;
        if requests.transform_feedback && is_last && !shader.reflection.is_on(AssumptionKind::TransformFeedback) {
            return Err(member.finder.refuse("cannot store its outputs for transform feedback".into()));
        }
        if shader.reflection.staging.replayed_vertices != 0 {
            facts.push(on(AssumptionKind::Replay));
            replay = Some(source.find(shader.key, &facts)?);
        }
        chosen[member.index] = Some(shader.clone());
        later.push(shader);
    }
    Ok(chosen.into_iter().chain([replay]).flatten().collect())
}

/// Finds the variants of one shader.
struct Finder<'a> {
    source: &'a dyn ShaderSource,
    binder: &'a Binder,
    key: Key,
    guest: &'a dyn Guest,
}

impl Finder<'_> {
    /// The variant that agrees with `facts` and with the guest's state. `facts` gains the corrections that led there.
    fn settle(&self, likeliest: Arc<Shader>, facts: &mut Vec<Assumption>) -> Result<Arc<Shader>, FindError> {
        // Correcting first spares the source a variant that has the other facts and the wrong state.
        let mut shader = likeliest;
        let mut agrees = contradiction(&shader.reflection, facts).is_none();
        for round in 0.. {
            let corrections: Vec<Assumption> = self.binder.corrections(&shader.reflection, self.guest).collect();
            match corrections.first() {
                None if agrees => break,
                Some(Assumption { kind, subject, .. }) if round == MAX_CORRECTIONS => {
                    return Err(self.refuse(format!("ignores the fact {kind}.{subject}")));
                }
                _ => {}
            }
            for correction in corrections {
                set(facts, correction);
            }
            shader = self.source.find(self.key, facts)?;
            agrees = true;
        }
        Ok(shader)
    }

    fn refuse(&self, reason: String) -> FindError {
        FindError::Untranslatable { key: self.key, reason }
    }
}

/// One stage of the pipeline.
struct Member<'a> {
    finder: Finder<'a>,
    /// Its place among the caller's stages.
    index: usize,
    /// The variant that the link rules start from, as they do in a build.
    unlinked: Arc<Shader>,
    io: StageIo,
}

impl<'a> Member<'a> {
    fn new(finder: Finder<'a>, index: usize, requests: Requests) -> Result<Self, FindError> {
        let mut unlinked = match finder.source.default_variant(finder.key) {
            // A vertex shader may use an attribute that no pipeline of its target has.
            Err(why @ FindError::Untranslatable { .. }) if requests.vertex_fetch => {
                finder.source.find(finder.key, &[on(AssumptionKind::VertexFetch)]).map_err(|_| why)?
            }
            found => found?,
        };
        // The tessellator's setting decides which primitives the later stages receive.
        if assumed(&unlinked.reflection, AssumptionKind::Tessellator, 0).is_some() {
            unlinked = finder.settle(unlinked, &mut Vec::new())?;
        }
        Ok(Self { finder, index, io: StageIo::of(&unlinked.reflection), unlinked })
    }

    /// A task shader hands on a payload, and no locations.
    fn feeds(&self, next: &Self) -> bool {
        self.io.stage != Stage::Task && link::can_precede(self.io.stage, next.io.stage)
    }

    /// Whether it is an RDNA2 program that runs as some other kind of function.
    fn is_staged_group(&self) -> bool {
        let shader = &self.unlinked.reflection;
        shader.isa == Isa::Rdna2 && shader.staging.function != StagedFunction::Own
    }

    /// Tells a stage which kind of primitive it receives, if its code may depend on that.
    fn facts_for_primitive(&self, requests: Requests, previous: Option<&Self>) -> Vec<Assumption> {
        let received = match previous {
            Some(previous) if previous.io.stage != Stage::Vertex => {
                previous.unlinked.reflection.interface.output_primitive
            }
            _ => requests.primitive,
        };
        let primitive = match self.io.stage {
            _ if received == Primitive::None => return Vec::new(),
            Stage::Geometry => received,
            Stage::Vertex | Stage::TessEval if self.is_staged_group() => received,
            // An ordinary vertex shader at most needs a size for points.
            Stage::Vertex if received == Primitive::Points => received,
            Stage::Vertex => Primitive::Triangles,
            _ => return Vec::new(),
        };
        vec![Assumption::new(AssumptionKind::InputPrimitive, 0, primitive as u32)]
    }

    /// `later` has the variants of the stages after this one, with the next stage last.
    fn add_facts_for_consumers(&self, later: &[Arc<Shader>], facts: &mut Vec<Assumption>) {
        let [.., next] = later else { return };
        let own = &self.unlinked.reflection;
        let mut reader = &next.reflection;
        let precedes_staged = reader.isa != Isa::Rdna2 && reader.staging.function != StagedFunction::Own;
        if precedes_staged && matches!(own.stage, Stage::Vertex | Stage::TessEval) {
            let folded = match later {
                [fragment, _] if own.stage == Stage::Vertex => staged::fold(own, reader, &fragment.reflection),
                _ => None,
            };
            if folded.is_some() {
                reader = &later[0].reflection;
            }
            facts.extend(folded.unwrap_or_else(|| vec![on(AssumptionKind::AsKernel)]));
        }

        let read = link::locations_read(reader) & !self.io.writes_per_primitive;
        facts.push(Assumption::new(AssumptionKind::NextStageInputs, 0, read));
        if !matches!(own.stage, Stage::Vertex | Stage::TessEval | Stage::Geometry) {
            return;
        }
        // What is written stays, so that the variant serves the shader's other partners too.
        let kept = link::words(&reader.inputs) | self.io.written_words;
        for location in link::each_location(read) {
            let components = link::components(kept, location);
            facts.push(Assumption::new(AssumptionKind::NextStageComponents, location, components));
        }
    }

    /// Adds each request that applies to this stage. `facts` are those of linking.
    fn add_requests(&self, requests: Requests, is_last: bool, facts: &mut Vec<Assumption>) {
        use AssumptionKind::*;
        let own = &self.unlinked.reflection;
        let has = |kind: AssumptionKind| facts.iter().any(|fact| fact.kind == kind);
        let is_vertex = own.stage == Stage::Vertex;
        let is_fragment = own.stage == Stage::Fragment;
        // A kernel fetches its vertices unasked, and a shader that runs other vertices than its own has to.
        let wants_fetch = (requests.vertex_fetch && !has(AsKernel)) || requests.rectangles || has(CornerLocation);
        let has_second_colour = own.outputs.iter().any(|output| output.location == 1);

        // These do no harm while their root words are 0, so a default variant that has them may keep them.
        let optional = [
            (VertexFetch, wants_fetch && is_vertex && !self.is_staged_group()),
            (AlphaTest, requests.alpha_test && is_fragment),
            (TransformFeedback, requests.transform_feedback && is_last),
        ];
        for (kind, is_wanted) in optional {
            if is_wanted || own.is_on(kind) {
                facts.push(on(kind));
            }
        }
        // A group draws the same as a kernel and as a mesh shader.
        if own.is_on(AsKernel) && self.is_staged_group() {
            facts.push(on(AsKernel));
        }
        let exact = [
            (Rectangles, requests.rectangles && is_vertex),
            (DualSource, requests.dual_source && is_fragment && has_second_colour),
        ];
        for (kind, is_wanted) in exact {
            if is_wanted || own.is_on(kind) {
                facts.push(Assumption::new(kind, 0, is_wanted.into()));
            }
        }
    }
}

fn on(kind: AssumptionKind) -> Assumption {
    Assumption::new(kind, 0, 1)
}

/// Adds a fact, in place of any other about the same subject.
fn set(facts: &mut Vec<Assumption>, fact: Assumption) {
    facts.retain(|other| (other.kind, other.subject) != (fact.kind, fact.subject));
    facts.push(fact);
}
