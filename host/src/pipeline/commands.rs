//! Lists the commands of a draw or dispatch.
//!
//! Most are one command. A draw with stages that the host lacks has a command for each step of its [plan](staged).

use arrayvec::ArrayVec;

use super::vertices::words_from;
use super::{BoundFunction, BoundIndices, Command, Counts, Dispatch, Draw, Error, Kind, Linked, MAX_STAGES, Topology};
use crate::abi::vulkan::PUSH_BYTES;
use crate::binder::{lacks_corners, needs_triangle_list};
use crate::pools::{Pools, Slice};
use crate::reflection::{AssumptionKind, Primitive, Reflection, Stage, StagedFunction};
use crate::staged::{self, Function, Limits, Plan, Step};
use crate::variants::link::GRAPHICS_STAGES;

// The sizes of indirect arguments.
const GROUPS_BYTES: u64 = 12;
const DRAW_BYTES: u64 = 16;
const INDEXED_DRAW_BYTES: u64 = 20;

impl Command {
    fn new(shaders: impl IntoIterator<Item = usize>, kind: Kind, counts: Counts) -> Self {
        let functions = shaders.into_iter().map(|shader| BoundFunction { shader, root: Slice::default() }).collect();
        Self { functions, kind, counts, indices: None, waits: false, pushed: [0; PUSH_BYTES as usize] }
    }

    pub(super) fn of_dispatch(linked: &Linked, dispatch: &Dispatch, pools: &Pools) -> Result<Self, Error> {
        let kernel = linked.position(Stage::Compute, Function::Shader).ok_or(Error::NoPipeline)?;
        let counts = match dispatch.arguments {
            Some(address) => Counts::Indirect(words_from(pools, address, GROUPS_BYTES)?),
            None => Counts::Groups(dispatch.groups),
        };
        Ok(Self::new([kernel], Kind::Dispatch, counts))
    }

    /// The one command of a draw that needs no plan.
    pub(super) fn of_draw(
        linked: &Linked,
        draw: &Draw<'_>,
        indices: Option<BoundIndices>,
        pools: &Pools,
    ) -> Result<Self, Error> {
        let vertices = |count: u32| Counts::Vertices {
            count,
            instances: draw.instances,
            first: draw.first_vertex,
            first_instance: draw.first_instance,
        };
        let (kind, counts) = match (draw.groups, draw.topology) {
            (Some(groups), _) => (Kind::Meshes, Counts::Groups(groups)),
            (None, Topology::Rectangles) => {
                (Kind::Vertices(Topology::Triangles), vertices((draw.vertices / 3).saturating_mul(6)))
            }
            (None, topology) => (Kind::Vertices(topology), vertices(draw.vertices)),
        };
        let counts = match draw.arguments {
            Some(_) if draw.topology == Topology::Rectangles => {
                return Err(Error::Unsupported("an ordinary vertex shader cannot draw rectangles indirectly"));
            }
            Some(address) => Counts::Indirect(words_from(pools, address, argument_bytes(draw))?),
            None => counts,
        };

        // What is left out here is a geometry shader that was folded away.
        let is_run = |&shader: &usize| linked.shaders()[shader].reflection.staging.function == StagedFunction::Own;
        let shaders =
            GRAPHICS_STAGES.into_iter().filter_map(|stage| linked.position(stage, Function::Shader)).filter(is_run);
        let command = Self { indices, ..Self::new(shaders, kind, counts) };
        command.check_feedback(linked, draw)?;
        command.check_corners(linked)
    }

    pub(super) fn of_step(linked: &Linked, step: &Step, scratch: Slice) -> Result<Self, Error> {
        use staged::Command::*;
        let indirect = |offset: u64| Counts::Indirect(scratch.tail(offset));
        let (kind, counts) = match step.command {
            Dispatch { groups } => (Kind::Dispatch, Counts::Groups([groups, 1, 1])),
            DrawMeshes { groups } => (Kind::Meshes, Counts::Groups([groups, 1, 1])),
            Draw { primitive, vertices } => {
                (list_of(primitive), Counts::Vertices { count: vertices, instances: 1, first: 0, first_instance: 0 })
            }
            DispatchIndirect { arguments } => (Kind::Dispatch, indirect(arguments)),
            DrawMeshesIndirect { arguments } => (Kind::Meshes, indirect(arguments)),
            DrawIndirect { primitive, arguments, .. } => (list_of(primitive), indirect(arguments)),
        };
        let indices = match step.command {
            DrawIndirect { indices: Some(offset), .. } => {
                Some(BoundIndices { slice: scratch.tail(offset), index_bytes: 4, base_vertex: 0, restarts: false })
            }
            _ => None,
        };

        let first = linked.position(step.stage, step.function).ok_or(Error::MissingStage(step.stage))?;
        let mesh = linked.position(Stage::Mesh, Function::Shader).filter(|_| step.stage == Stage::Task);
        let fragment = linked.position(Stage::Fragment, Function::Shader).filter(|_| kind != Kind::Dispatch);
        let shaders = [Some(first), mesh, fragment].into_iter().flatten();
        Self { indices, ..Self::new(shaders, kind, counts) }.check_corners(linked)
    }

    fn reflections<'a>(&self, linked: &'a Linked) -> ArrayVec<&'a Reflection, MAX_STAGES> {
        self.functions.iter().map(|function| &linked.shaders()[function.shader].reflection).collect()
    }

    /// Fails if its fragment shader emulates barycentrics, and does not get what that needs.
    fn check_corners(self, linked: &Linked) -> Result<Self, Error> {
        if self.kind == Kind::Dispatch || !linked.has_corners {
            return Ok(self);
        }
        let pipeline = self.reflections(linked);
        let is_list = self.kind == Kind::Vertices(Topology::Triangles) && self.indices.is_none();
        if pipeline.iter().copied().any(needs_triangle_list) && (!is_list || lacks_corners(&pipeline)) {
            return Err(Error::Unsupported(
                "emulated barycentrics need a list of triangles with no indirect indices, \
                 from a shader that writes their corners",
            ));
        }
        Ok(self)
    }

    /// Fails if a vertex shader stores its outputs by its place in a list, and the draw is no such list.
    fn check_feedback(&self, linked: &Linked, draw: &Draw<'_>) -> Result<(), Error> {
        let feeds_back = |shader: &Reflection| shader.is_on(AssumptionKind::TransformFeedback);
        if draw.feedback.is_empty() || !linked.stage(Stage::Vertex).is_some_and(feeds_back) {
            return Ok(());
        }
        if draw.arguments.is_some() || draw.topology.is_connected() || self.indices.is_some() {
            return Err(Error::Unsupported(
                "transform feedback from a vertex shader needs a direct draw of a list, \
                 whose indices the shader fetches itself",
            ));
        }
        Ok(())
    }
}

fn argument_bytes(draw: &Draw<'_>) -> u64 {
    match (draw.groups, draw.indices) {
        (Some(_), _) => GROUPS_BYTES,
        (None, Some(_)) => INDEXED_DRAW_BYTES,
        (None, None) => DRAW_BYTES,
    }
}

fn list_of(primitive: Primitive) -> Kind {
    Kind::Vertices(match primitive {
        Primitive::Points => Topology::Points,
        Primitive::Lines => Topology::Lines,
        _ => Topology::Triangles,
    })
}

/// The plan of a draw, if it needs one.
pub(super) fn plan(
    linked: &Linked,
    draw: &Draw<'_>,
    limits: Limits,
    pools: &Pools,
    overflow_counter: u64,
) -> Result<Option<Plan>, Error> {
    let has_meshes = linked.stage(Stage::Mesh).is_some();
    if draw.groups.is_some() != has_meshes {
        return Err(Error::Unsupported("a draw has groups if, and only if, its pipeline has a mesh shader"));
    }
    if !linked.is_staged && !exceeds_mesh_limits(linked, draw, limits) {
        return Ok(None);
    }
    if draw.topology == Topology::TriangleFan {
        return Err(Error::Unsupported("this pipeline's fans must be turned into an indexed list first"));
    }
    let arguments = draw.arguments.map(|address| words_from(pools, address, argument_bytes(draw))).transpose()?;
    let is_indexed = draw.indices.is_some();
    let staged = staged::Draw {
        vertices: draw.vertices,
        instances: draw.instances,
        first_vertex: draw.first_vertex,
        first_instance: draw.first_instance,
        is_strip: draw.topology.is_connected(),
        patch_vertices: draw.patch_vertices,
        primitive: draw.topology.primitive(),
        groups: draw.groups.unwrap_or_default(),
        arguments: arguments.map(|slice| staged::Arguments { address: slice.address, is_indexed }),
        overflow_counter,
    };
    let before_rasteriser = GRAPHICS_STAGES.into_iter().filter(|&stage| stage != Stage::Fragment);
    let stages: ArrayVec<_, MAX_STAGES> = before_rasteriser.filter_map(|stage| linked.stage(stage)).collect();
    Ok(Some(Plan::within(limits, &staged, &stages)?))
}

/// Whether it is a guest's mesh draw that an Apple GPU cannot launch as it is.
fn exceeds_mesh_limits(linked: &Linked, draw: &Draw<'_>, limits: Limits) -> bool {
    let (Some(groups), Some(mesh)) = (draw.groups, linked.stage(Stage::Mesh)) else { return false };
    let is_too_large = groups.into_iter().map(u128::from).product::<u128>() > limits.mesh_groups.into();
    match draw.arguments {
        _ if mesh.needs.metal_version == 0 => false,
        Some(_) => !limits.has_indirect_meshes,
        None => is_too_large && linked.stage(Stage::Task).is_none(),
    }
}
