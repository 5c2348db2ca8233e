//! Describes a module that stands in for another stage.

use shaderlift_host::reflection::{self as host, Reflection, StagedFunction};
use shaderlift_ir::{GuestStage, Module, Stage};

use super::interface::{describe_tessellator, host_primitive};

pub(super) fn describe(module: &Module, reflection: &mut Reflection) {
    let Some(staged) = &module.staged else { return };
    let Reflection { stage, staging, interface, .. } = reflection;

    *stage = match staged.guest {
        GuestStage::Vertex => host::Stage::Vertex,
        GuestStage::TessControl => host::Stage::TessControl,
        GuestStage::TessEval => host::Stage::TessEval,
        GuestStage::Geometry => host::Stage::Geometry,
    };
    staging.function = match module.stage {
        Stage::Compute { .. } if module.meshing.is_some() => StagedFunction::Mesh,
        Stage::Compute { .. } => StagedFunction::Kernel,
        _ if staged.is_replay => StagedFunction::Replay,
        _ => StagedFunction::PostTessellation,
    };
    staging.follows_tessellation = staged.follows_tessellation;
    staging.items_per_group = staged.items_per_group;
    staging.items_per_primitive = staged.items_per_primitive;
    staging.input_vertices = staged.input_vertices;

    interface.input_primitive = staged.input.map(host_primitive).unwrap_or_default();
    if let Some((tessellation, points)) = staged.control {
        describe_tessellator(tessellation, interface);
        interface.output_vertices = points;
    }
    if let Some(stored) = &staged.stored {
        interface.output_primitive = host_primitive(stored.topology);
        staging.group_bytes = stored.bytes;
        staging.replayed_vertices = stored.drawn_vertices;
    }
}
