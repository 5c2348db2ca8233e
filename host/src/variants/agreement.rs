//! Whether a variant is right for some facts.
//!
//! Most assumptions are always listed, and a fact must match the listed value. A *request*, such as `alpha_test`, is
//! listed only by the variants that have it built in. So it counts as off where it is missing, in a reflection and among
//! the facts alike.

use super::link::{locations, mask};
use crate::reflection::{Assumption, AssumptionKind, Builtins, Primitive, Rate, Reflection, Stage, StagedFunction};

/// The value that a shader lists for a kind and a subject.
pub fn assumed(shader: &Reflection, kind: AssumptionKind, subject: u32) -> Option<u32> {
    shader.assumptions.iter().find(|own| (own.kind, own.subject) == (kind, subject)).map(|own| own.value)
}

/// A fact that the shader was not made for. State that it does not depend on is none.
pub fn contradiction(shader: &Reflection, facts: &[Assumption]) -> Option<Assumption> {
    contradictions(shader, facts).next()
}

/// Each fact that does not hold, and then a fact of 0 for each request that is built in and was not made.
pub(super) fn contradictions(shader: &Reflection, facts: &[Assumption]) -> impl Iterator<Item = Assumption> {
    let unasked = shader.assumptions.iter().filter(|own| is_request(shader, own) && !is_named(facts, own));
    let broken = facts.iter().copied().filter(|fact| !holds(shader, facts, fact));
    broken.chain(unasked.map(|own| Assumption::new(own.kind, own.subject, 0)))
}

fn is_named(facts: &[Assumption], own: &Assumption) -> bool {
    facts.iter().any(|fact| (fact.kind, fact.subject) == (own.kind, own.subject))
}

fn holds(shader: &Reflection, facts: &[Assumption], fact: &Assumption) -> bool {
    use AssumptionKind::*;
    match (fact.kind, assumed(shader, fact.kind, fact.subject)) {
        (NextStageInputs, _) => {
            // A location is read whole, unless a fact names its components.
            let narrowed = shader.assumptions.iter().filter(|own| own.kind == NextStageComponents);
            let lacking = mask(narrowed.filter(|own| !is_named(facts, own)).map(|own| own.subject));
            fact.value & (!locations_supplied(shader) | lacking) == 0
        }
        (PrimitiveInputs, _) => {
            let per_primitive = locations(&shader.inputs, Rate::Primitive);
            fact.value & (locations(&shader.inputs, Rate::Vertex) | per_primitive) == per_primitive
        }
        (NextStageComponents, Some(kept)) => fact.value & !kept == 0,
        (_, Some(value)) => value == fact.value,
        (InputPrimitive, None) => fact.value != Primitive::Points as u32 || !lacks_point_size(shader),
        (LayerFrom | ViewportFrom | CopyLocation | CornerLocation, None) => false,
        (PrimitiveIdWord, None) => shader.stage != Stage::Fragment,
        (kind, None) => !is_switch(kind) || fact.value == 0,
    }
}

/// The locations that the next stage may read. What reads a kernel's records supplies those that they lack.
pub(super) fn locations_supplied(shader: &Reflection) -> u32 {
    match shader.staging.function {
        StagedFunction::Kernel => u32::MAX,
        _ => locations(&shader.outputs, Rate::Vertex) | locations(&shader.outputs, Rate::Primitive),
    }
}

/// On Metal a vertex function that writes the layer has a point size only in its variant for points.
fn lacks_point_size(shader: &Reflection) -> bool {
    let is_metal = shader.needs.metal_version != 0;
    let interface = &shader.interface;
    is_metal
        && shader.host_stage() == Stage::Vertex
        && interface.writes.contains(Builtins::LAYER)
        && interface.output_primitive == Primitive::None
}

/// Whether a kind is a request whose value is 1 or 0.
fn is_switch(kind: AssumptionKind) -> bool {
    use AssumptionKind::*;
    matches!(kind, AsKernel | VertexFetch | AlphaTest | DualSource | TransformFeedback | Replay | Rectangles)
}

/// Whether a shader lists an assumption only because a fact asked for it.
fn is_request(shader: &Reflection, own: &Assumption) -> bool {
    use AssumptionKind::*;
    match own.kind {
        LayerFrom | ViewportFrom => true,
        CopyLocation => own.value != Assumption::NO_LOCATION,
        CornerLocation => shader.stage != Stage::Fragment,
        PrimitiveIdWord => shader.stage == Stage::Fragment,
        kind => is_switch(kind),
    }
}
