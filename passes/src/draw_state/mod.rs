//! Draw state that a host's pipeline cannot hold, done in the shader. A fact or a key turns each pass on, and its
//! values are words of the root block.

mod borders;
mod colours;
mod copies;
pub(crate) mod corners;
mod depth_range;
mod feedback;
mod fetch;
mod link;
mod rectangles;
mod scaling;
mod trim;
mod viewport_masks;

use shaderlift_host::reflection::{Assumption, AssumptionKind as Kind, FragmentFlags, Reflection};
use shaderlift_ir::{Builder, Module, Op, Slot, Stage};

pub use self::copies::copy_location;
pub use self::corners::read_corners;
pub use self::depth_range::unconverted;
pub use self::fetch::{fetch_attributes, fetch_vertex_number, quotient};
pub(crate) use self::link::{missing_from_mesh, pad_mesh};
pub(crate) use self::rectangles::complete_rectangles;
pub use self::viewport_masks::fit_viewport_masks;
use crate::support::epilogue::slots_of;
use crate::{Error, Host, Options};

/// The facts that turn a pass on.
const SWITCHES: [Kind; 7] = [
    Kind::LayerFrom,
    Kind::ViewportFrom,
    Kind::VertexFetch,
    Kind::AlphaTest,
    Kind::DualSource,
    Kind::TransformFeedback,
    Kind::Rectangles,
];

/// Applies each piece of draw state that the options turn on.
pub fn apply_draw_state(module: &mut Module, b: &Builder, options: &Options, host: &Host) -> Result<(), Error> {
    if options.game.border_colours {
        borders::blend_borders(module, b);
    }
    if options.game.resolution_scaling {
        scaling::scale_resolution(module, b);
    }
    let writes_corners = corners::is_asked(options, host) && corners::can_stand_in(module, options, host);
    if writes_corners {
        module.corner_locations = corners::given_locations(options);
    }
    let is_on = |module: &Module, kind: Kind| switch(module, options, kind).is_some();
    if is_on(module, Kind::VertexFetch) {
        fetch_attributes(module, b)?;
    }
    // It must see the host's vertex numbers, and the guest's depth.
    if is_on(module, Kind::TransformFeedback) {
        feedback::feed_back(module, b, host)?;
    }
    if writes_corners {
        corners::write_corners(module, b)?;
    }
    if is_on(module, Kind::Rectangles) {
        complete_rectangles(module, b)?;
    }
    link::pick_layer(module, b, [Kind::LayerFrom, Kind::ViewportFrom].map(|kind| switch(module, options, kind)));
    copies::copy_locations(module, b, options);
    // A staged mesh is padded once it is known to stay one.
    if module.staged.is_none() {
        pad_mesh(module, b, options);
    }
    trim::remove_unread_outputs(module, b, options);
    if options.game.depth_ranges {
        depth_range::convert_depth(module, b);
    }
    if is_on(module, Kind::AlphaTest) {
        colours::test_alpha(module, b);
    }
    if is_on(module, Kind::DualSource) {
        colours::keep_two_sources(module, b);
    }
    Ok(())
}

/// A fact's value, if it turns a pass on for this module.
fn switch(module: &Module, options: &Options, kind: Kind) -> Option<u32> {
    // Only the guest's own vertex stage has these.
    if module.staged.is_some() {
        return None;
    }
    let runs_other_vertices = !module.corner_locations.is_empty() || options.is_on(Kind::Rectangles);
    let is_implied = kind == Kind::VertexFetch && runs_other_vertices;
    let value = if is_implied { 1 } else { options.fact(kind, 0)? };
    let is_on = match (kind, module.stage) {
        (Kind::LayerFrom | Kind::ViewportFrom, Stage::Vertex) => value < 128,
        (Kind::TransformFeedback, Stage::Vertex | Stage::TessEval(_)) => value != 0 && !options.is_on(Kind::AsKernel),
        (Kind::TransformFeedback, Stage::Geometry(_))
        | (Kind::VertexFetch | Kind::Rectangles, Stage::Vertex)
        | (Kind::AlphaTest, Stage::Fragment(_)) => value != 0,
        (Kind::DualSource, Stage::Fragment(_)) => {
            value != 0 && slots_of(&module.entry, Op::Output).iter().any(|slot| matches!(slot, Slot::Color(4..8)))
        }
        _ => false,
    };
    is_on.then_some(value)
}

/// Tells the host what [`apply_draw_state`] did.
pub(crate) fn describe(module: &Module, options: &Options, reflection: &mut Reflection) {
    trim::describe(module, options, reflection);
    for (kind, value) in SWITCHES.into_iter().filter_map(|kind| Some((kind, switch(module, options, kind)?))) {
        reflection.assumptions.push(Assumption::new(kind, 0, value));
        if kind == Kind::DualSource {
            reflection.interface.fragment |= FragmentFlags::DUAL_SOURCE;
            reflection.assumptions.retain(|assumed| (assumed.kind, assumed.subject) != (Kind::TargetClass, 1));
        }
    }
    if options.game.border_colours {
        let first_white = reflection.samplers.len() / 2;
        for sampler in &mut reflection.samplers[first_white..] {
            sampler.white_border = true;
        }
    }
}
