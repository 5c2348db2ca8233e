//! Leaves out a geometry shader that only hands its primitives on.

use crate::reflection::{Assumption, AssumptionKind, Builtins, Primitive, Reflection, Varying};

/// If an ordinary draw without the geometry shader gives the same picture: the facts, often none, that the vertex
/// shader's variant must have for it. `vertex` is the reflection of a variant that has no such facts yet.
pub fn fold(vertex: &Reflection, geometry: &Reflection, fragment: &Reflection) -> Option<Vec<Assumption>> {
    let components = |varyings: &[Varying], location: u32| {
        varyings.iter().find(|varying| varying.location == location).map_or(0, |varying| varying.components)
    };
    // What the geometry shader does not hand on must not come through.
    let leaks = |input: &Varying| {
        input.components & components(&vertex.outputs, input.location) & !components(&geometry.outputs, input.location)
    };
    let before = &vertex.interface;
    let after = &geometry.interface;
    let mut dropped = before.writes & !(after.writes - Builtins::LAYER - Builtins::VIEWPORT);
    if after.output_primitive != Primitive::Points {
        dropped -= Builtins::POINT_SIZE;
    }
    let loses_size = after.output_primitive == Primitive::Points && after.writes.contains(Builtins::LAYER);
    let is_same = geometry.staging.is_relay
        && fragment.inputs.iter().all(|input| leaks(input) == 0)
        && dropped.is_empty()
        && before.clip_distances & !after.clip_distances == 0
        && !loses_size;
    let picks = [
        (Builtins::LAYER, AssumptionKind::LayerFrom, geometry.staging.layer_from),
        (Builtins::VIEWPORT, AssumptionKind::ViewportFrom, geometry.staging.viewport_from),
    ];
    let picks = picks.into_iter().filter(|(builtin, ..)| after.writes.contains(*builtin));
    is_same.then(|| picks.map(|(_, kind, word)| Assumption::new(kind, 0, word)).collect())
}
