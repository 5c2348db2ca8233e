//! The JSON that tells `metal-tt` which pipelines to compile, as in metal4-pipelines-script(5).

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use shaderlift_host::abi::metal::ENTRY_POINT;
use shaderlift_host::reflection::{AssumptionKind, Builtins, Primitive};
use shaderlift_host::{Reflection, Stage};

use crate::archive::pipelines::{Pipeline, PipelineList};

const COLOUR_TARGETS: usize = 8;
/// What the host chooses for each target at run time, with no compiling.
const UNSPECIALIZED: [&str; 9] = [
    "pixel_format",
    "write_mask",
    "blending_state",
    "rgb_blend_operation",
    "alpha_blend_operation",
    "source_rgb_blend_factor",
    "source_alpha_blend_factor",
    "destination_rgb_blend_factor",
    "destination_alpha_blend_factor",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Compute,
    Render,
    Mesh,
}

impl Kind {
    pub fn of(list: &PipelineList, pipeline: &Pipeline) -> Self {
        match list.members[pipeline.stages[0]].reflection.host_stage() {
            Stage::Compute => Self::Compute,
            Stage::Vertex => Self::Render,
            _ => Self::Mesh,
        }
    }

    /// Its section of a script, and the role of each stage from the last to the first.
    fn names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Compute => ("compute_pipeline_descriptors", &["compute"]),
            Self::Render => ("render_pipeline_descriptors", &["fragment", "vertex"]),
            Self::Mesh => ("mesh_render_pipeline_descriptors", &["fragment", "mesh", "object"]),
        }
    }
}

/// A script has no vertex descriptor, since the layout is the game's to choose at each draw.
pub(super) fn needs_vertex_layout(shader: &Reflection) -> bool {
    let fetches = shader.assumptions.iter().any(|assumed| assumed.kind == AssumptionKind::VertexFetch);
    shader.host_stage() == Stage::Vertex && !shader.inputs.is_empty() && !fetches
}

/// The class of primitives that a vertex function with a layer is archived for. Any other leaves the class open.
fn topology(shader: &Reflection) -> &'static str {
    match shader.interface.output_primitive {
        _ if shader.interface.writes.contains(Builtins::POINT_SIZE) => "Point",
        Primitive::Lines => "Line",
        _ => "Triangle",
    }
}

/// `metallibs` has each member's file, in the script's own folder. A file's stem is its label and its function's.
pub(super) fn write(list: &PipelineList, metallibs: &[String], pipelines: &[&Pipeline]) -> String {
    let label = |file: &str| file.split('.').next().unwrap_or_default().to_owned();
    let target: Map<String, Value> =
        UNSPECIALIZED.map(|key| (key.into(), "Unspecialized".into())).into_iter().collect();
    let mut files = BTreeSet::new();
    let mut sections = BTreeMap::<&str, Vec<Value>>::new();
    for pipeline in pipelines {
        let kind = Kind::of(list, pipeline);
        let mut descriptor = Map::new();
        let (section, roles) = kind.names();
        for (role, file) in roles.iter().zip(pipeline.stages.iter().rev().map(|&member| &metallibs[member])) {
            descriptor.insert(format!("{role}_function_descriptor"), format!("fnd:{}", label(file)).into());
            files.insert(file);
        }
        let first = &list.members[pipeline.stages[0]].reflection;
        if kind == Kind::Render && first.interface.writes.contains(Builtins::LAYER) {
            descriptor.insert("input_primitive_topology".into(), topology(first).into());
        }
        if first.stage == Stage::Task {
            descriptor.insert("payload_memory_length".into(), first.launch.payload_bytes.into());
        }
        if kind != Kind::Compute {
            descriptor.insert("color_attachments".into(), vec![target.clone(); COLOUR_TARGETS].into());
        }
        sections.entry(section).or_default().push(descriptor.into());
    }
    let libraries: Vec<_> = files.iter().map(|file| json!({ "label": label(file), "path": file })).collect();
    let function = |label: String| json!({ "library": format!("lib:{label}"), "label": label, "name": ENTRY_POINT });
    let functions: Vec<_> = files.iter().map(|file| function(label(file))).collect();
    let functions = json!({ "library_function_descriptors": functions });
    json!({ "libraries": libraries, "function_descriptors": functions, "pipeline_descriptors": sections }).to_string()
}
