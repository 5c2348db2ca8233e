//! Draws with a geometry or tessellation stage, on Metal.
//!
//! The stages before the last are kernels, which hand on records in scratch memory. A record has 16 bytes for each
//! [row](crate::abi::row) that its producer writes. Its reader is told which those are, so any two shaders link.

use crate::abi::root::{self, staged};
use crate::abi::{RootBlock, metal};
use crate::reflection::{Assumption, AssumptionKind, Builtins, Primitive, Reflection, Stage, StagedFunction, Varying};

/// Enough for the offset of any Metal buffer binding.
const SCRATCH_ALIGNMENT: u64 = 256;

/// The guest's draw. Fans, loops, restarts and triangle strips with adjacency must be turned into indexed lists first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// Whether the primitives form a strip, and not a list.
    pub is_strip: bool,
    /// The control points of a patch.
    pub patch_vertices: u32,
}

impl Draw {
    /// A list that starts at vertex 0 and instance 0.
    pub fn new(vertices: u32, instances: u32) -> Self {
        Self { vertices, instances, ..Self::default() }
    }
}

/// All that precedes the fragment stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Device memory that all steps share. It need not be cleared.
    pub scratch_bytes: u64,
    /// In order. Each must see what the dispatches before it wrote. A draw of no whole primitive has none.
    pub steps: Vec<Step>,
}

/// One command, with one stage's function and resources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The stage whose function and resources it uses.
    pub stage: Stage,
    /// What to encode.
    pub command: Command,
    words: Vec<(u32, u32)>,
    /// Root offsets, each with a place in the scratch memory.
    places: Vec<(u32, u64)>,
}

/// Threadgroups have the reflection's `launch.group_size`, and lie in one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// `dispatchThreadgroups`.
    Dispatch {
        /// The number of threadgroups.
        groups: u32,
    },
    /// `drawMeshThreadgroups`, with no object function.
    DrawMeshes {
        /// The number of threadgroups.
        groups: u32,
    },
    /// `drawPatches` of one instance, with no control points, and with factors for each patch.
    DrawPatches {
        /// The number of patches.
        patches: u32,
        /// The offset of their factors in the scratch memory.
        factors: u64,
    },
}

/// Why a draw has no plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The vertex shader is not the variant with the fact `as_kernel`.
    #[error("the vertex shader is not the variant `as_kernel`")]
    NotAKernel,
    /// The pipeline has both tessellation and a geometry shader.
    #[error("on Metal, a geometry shader cannot follow tessellation")]
    GeometryAfterTessellation,
    /// The reflections are not Metal's, or their stages do not form a pipeline.
    #[error("these are not the Metal reflections of a vertex shader and a geometry shader or both tessellation stages")]
    NoPipeline,
    /// The draw's primitives cannot be given to these stages.
    #[error("a patch has 1 to 32 control points, and triangles with adjacency must come as a list")]
    Topology,
    /// A count would not fit 31 bits.
    #[error("the draw has 2^31 vertices or runs of a shader, or more")]
    TooLarge,
}

impl Step {
    /// Writes this step's words into its stage's root block. `scratch` is a device address.
    pub fn fill(&self, root: &mut RootBlock, scratch: u64) {
        for &(offset, word) in &self.words {
            root.set_u32(offset, word);
        }
        for &(offset, place) in &self.places {
            root.set_u64(offset, scratch + place);
        }
    }
}

impl Plan {
    /// `stages` are the reflections before the fragment stage's, in the pipeline's order.
    pub fn new(draw: &Draw, stages: &[&Reflection]) -> Result<Self, PlanError> {
        use StagedFunction::*;
        let kinds: Vec<_> = stages.iter().map(|stage| (stage.stage, stage.staging.function)).collect();
        if stages.iter().any(|stage| stage.staging.function != Own && stage.staging.items_per_group == 0) {
            return Err(PlanError::NoPipeline);
        }
        match kinds[..] {
            [(Stage::Vertex, Own), ..] => Err(PlanError::NotAKernel),
            [(Stage::Vertex, Kernel), (Stage::Geometry, Mesh)] => Self::with_geometry(draw, stages[0], stages[1]),
            [(Stage::Vertex, Kernel), (Stage::TessControl, Kernel), (Stage::TessEval, PostTessellation)] => {
                Self::with_tessellation(draw, stages[0], stages[1], stages[2])
            }
            [.., (Stage::TessEval, _), (Stage::Geometry, _)] => Err(PlanError::GeometryAfterTessellation),
            _ => Err(PlanError::NoPipeline),
        }
    }

    fn with_geometry(draw: &Draw, vertex: &Reflection, geometry: &Reflection) -> Result<Self, PlanError> {
        let corners = match geometry.interface.input_primitive {
            Primitive::Points => 1,
            Primitive::Lines => 2,
            Primitive::Triangles => 3,
            Primitive::LinesAdjacency => 4,
            Primitive::TrianglesAdjacency if !draw.is_strip => 6,
            _ => return Err(PlanError::Topology),
        };
        let step = if draw.is_strip { 1 } else { corners };
        let primitives = draw.vertices.checked_sub(corners).map_or(0, |rest| rest / step + 1);
        let runs = product(product(primitives, draw.instances)?, geometry.interface.invocations)?;
        let mut plan = Self::default();
        if runs == 0 {
            return Ok(plan);
        }
        let records = plan.run_vertices(draw, vertex)?;
        let per_group = geometry.staging.items_per_group;
        for first in (0..runs).step_by(per_group.saturating_mul(metal::MAX_MESH_GROUPS) as usize) {
            let groups = (runs - first).div_ceil(per_group).min(metal::MAX_MESH_GROUPS);
            let mut words = reading(vertex, draw.vertices, primitives, step);
            words.extend([(staged::FIRST_ITEM, first), (staged::ITEMS, runs)]);
            let command = Command::DrawMeshes { groups };
            let places = vec![(staged::INPUT, records)];
            plan.steps.push(Step { stage: Stage::Geometry, command, words, places });
        }
        Ok(plan)
    }

    fn with_tessellation(
        draw: &Draw,
        vertex: &Reflection,
        control: &Reflection,
        evaluation: &Reflection,
    ) -> Result<Self, PlanError> {
        if !(1..=32).contains(&draw.patch_vertices) {
            return Err(PlanError::Topology);
        }
        let primitives = draw.vertices / draw.patch_vertices;
        let points = control.interface.output_vertices;
        let patches = product(primitives, draw.instances)?;
        let mut plan = Self::default();
        if patches == 0 {
            return Ok(plan);
        }
        let edges = if evaluation.interface.input_primitive == Primitive::Quads { 4 } else { 3 };
        let input = plan.run_vertices(draw, vertex)?;
        let output = plan.reserve(product(patches, points)?, record_bytes(control.staging.vertex_rows));
        let records = plan.reserve(patches, record_bytes(control.staging.patch_rows));
        // A half for each edge, and one or two for the inside.
        let factors = plan.reserve(patches, 4 * (edges - 1));

        let mut words = reading(vertex, draw.vertices, primitives, draw.patch_vertices);
        words.extend([(staged::FIRST_ITEM, 0), (staged::ITEMS, patches), (staged::EDGES, edges)]);
        let places =
            [(staged::INPUT, input), (staged::OUTPUT, output), (staged::PATCHES, records), (staged::FACTORS, factors)];
        let command = Command::Dispatch { groups: patches.div_ceil(control.staging.items_per_group) };
        plan.steps.push(Step { stage: Stage::TessControl, command, words, places: places.into() });

        let mut words = reading(control, primitives * points, primitives, points);
        words.extend([staged::PATCH_ROWS, staged::PATCH_ROWS + 4].into_iter().zip(control.staging.patch_rows));
        let places = vec![(staged::INPUT, output), (staged::PATCHES, records)];
        plan.steps.push(Step {
            stage: Stage::TessEval,
            command: Command::DrawPatches { patches, factors },
            words,
            places,
        });
        Ok(plan)
    }

    /// Adds the step that runs the vertex shader, and returns the offset of its records in the scratch memory.
    fn run_vertices(&mut self, draw: &Draw, vertex: &Reflection) -> Result<u64, PlanError> {
        let count = product(draw.vertices, draw.instances)?;
        let records = self.reserve(count, record_bytes(vertex.staging.vertex_rows));
        let words = vec![
            (root::VERTICES, draw.vertices),
            (staged::FIRST_ITEM, 0),
            (staged::ITEMS, count),
            (staged::FIRST_VERTEX, draw.first_vertex),
            (staged::FIRST_INSTANCE, draw.first_instance),
        ];
        let command = Command::Dispatch { groups: count.div_ceil(vertex.staging.items_per_group) };
        self.steps.push(Step { stage: Stage::Vertex, command, words, places: vec![(staged::OUTPUT, records)] });
        Ok(records)
    }

    fn reserve(&mut self, count: u32, bytes_each: u32) -> u64 {
        let place = self.scratch_bytes;
        // A reader loads the first row in place of one that is missing, even if there is none.
        let bytes = (u64::from(count) * u64::from(bytes_each)).max(16);
        self.scratch_bytes += bytes.next_multiple_of(SCRATCH_ALIGNMENT);
        place
    }
}

/// Fails at 2^31, which leaves room for the threads that pad a launch.
fn product(a: u32, b: u32) -> Result<u32, PlanError> {
    a.checked_mul(b).filter(|product| *product < 1 << 31).ok_or(PlanError::TooLarge)
}

fn record_bytes([low, high]: [u32; 2]) -> u32 {
    16 * (low.count_ones() + high.count_ones())
}

/// The words by which a stage finds its producer's records.
fn reading(producer: &Reflection, vertices: u32, primitives: u32, step: u32) -> Vec<(u32, u32)> {
    let [low, high] = producer.staging.vertex_rows;
    vec![
        (staged::INPUT_ROWS, low),
        (staged::INPUT_ROWS + 4, high),
        (root::VERTICES, vertices),
        (staged::PRIMITIVES, primitives),
        (staged::VERTEX_STEP, step),
    ]
}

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
