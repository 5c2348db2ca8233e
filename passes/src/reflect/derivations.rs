//! Says which variants a runtime may make of a shader by editing its code. `shaderlift_host::variants` has the edits.
//!
//! An edit changes types, or adds a little at the edges. It gives what a translation for the same facts would,
//! unless some pass has computed with the assumed value, or has removed what the new variant needs.

use shaderlift_host::reflection::{AssumptionKind, Derivations, Reflection, Stage};
use shaderlift_ir::Module;

use crate::Options;

/// The last component of a colour.
const ALPHA: u32 = 0b1000;

/// The rest of the reflection must be complete.
pub(super) fn derivations(module: &Module, options: &Options, reflection: &Reflection) -> Derivations {
    let assumes = |kind: AssumptionKind| reflection.assumptions.iter().any(|assumed| assumed.kind == kind);
    // These probes write colours of the target's class.
    let is_painted = options.debug.paint.is_some() || options.debug.show_value.is_some();
    let retypes_targets = assumes(AssumptionKind::TargetClass) && !is_painted;
    let has_two_colours = reflection.outputs.iter().map(|output| output.location).eq([0, 1]);
    let writes_alpha =
        reflection.outputs.first().is_some_and(|first| first.location == 0 && first.components & ALPHA != 0);
    // Scaling treats 2D textures apart.
    let relies_on_shapes = module.depends_on_image_shapes || options.game.resolution_scaling;
    let has_next_stage = !matches!(reflection.stage, Stage::Compute | Stage::Task | Stage::Fragment);

    let mut allowed = Derivations::empty();
    allowed.set(Derivations::ATTRIBUTE_CLASSES, assumes(AssumptionKind::AttributeClass));
    allowed.set(Derivations::TARGET_CLASSES, retypes_targets);
    allowed.set(Derivations::TEXEL_CLASSES, assumes(AssumptionKind::TexelClass) && !module.depends_on_texel_classes);
    allowed.set(Derivations::PADDING, has_next_stage && !module.has_trimmed_outputs);
    allowed.set(
        Derivations::DUAL_SOURCE,
        retypes_targets && has_two_colours && !reflection.is_on(AssumptionKind::DualSource),
    );
    allowed
        .set(Derivations::ALPHA_TEST, retypes_targets && writes_alpha && !reflection.is_on(AssumptionKind::AlphaTest));
    allowed.set(Derivations::IMAGE_SHAPES, assumes(AssumptionKind::ImageShape) && !relies_on_shapes);
    allowed
}
