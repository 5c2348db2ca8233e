//! Pairs the two stages that emulate barycentrics. `docs/devices.md` describes that form.

use super::last_before_rasteriser;
use crate::reflection::{Assumption, AssumptionKind, Reflection, Stage};

fn corner_locations(shader: &Reflection) -> impl Iterator<Item = &Assumption> {
    shader.assumptions.iter().filter(|assumed| assumed.kind == AssumptionKind::CornerLocation)
}

/// Whether a shader is right only in a draw of a list of triangles, with no indices but those that it fetches itself.
pub fn needs_triangle_list(shader: &Reflection) -> bool {
    corner_locations(shader).next().is_some()
}

/// Whether a pipeline's fragment shader emulates barycentrics, and the stage before it does not write all that it reads.
pub fn lacks_corners(pipeline: &[&Reflection]) -> bool {
    let find = |stage: Stage| pipeline.iter().find(|shader| shader.stage == stage);
    let producer = last_before_rasteriser(pipeline.iter().map(|shader| shader.stage)).and_then(find);
    let (Some(producer), Some(fragment)) = (producer, find(Stage::Fragment)) else { return false };
    corner_locations(fragment).any(|assumed| !producer.assumptions.contains(assumed))
}
