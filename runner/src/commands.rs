//! The commands that carry a workload out, for either graphics API.
//!
//! Most workloads are one command. One with stages that the host lacks has a command for each step of its
//! [plan](shaderlift_host::staged).

use shaderlift_host::abi::RootBlock;
use shaderlift_host::binder::{lacks_corners, needs_triangle_list};
use shaderlift_host::reflection::{AssumptionKind, Primitive, Reflection, Stage, StagedFunction};
use shaderlift_host::staged::{self, Function, Limits, Plan, Step};

use crate::case::{Draw, Topology};
use crate::error::{Error, Result};
use crate::workload::Workload;

const MAX_SCRATCH_BYTES: u64 = 1 << 30;

pub(crate) struct Commands {
    /// Each waits for all before it.
    pub list: Vec<Command>,
    /// The scratch memory that they share.
    pub scratch_bytes: u64,
}

pub(crate) struct Command {
    /// Its pipeline, as numbers of the workload's stages. A fragment stage comes last.
    pub stages: Vec<usize>,
    pub kind: Kind,
    pub arguments: Arguments,
    step: Option<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Dispatch,
    Meshes,
    Vertices(Topology),
}

#[derive(Clone, Copy)]
pub(crate) enum Arguments {
    /// The groups along each axis. For vertices: their number, and then that of the instances.
    Direct([u32; 3]),
    /// The CPU never reads these. Indices have 32 bits.
    Indirect { place: Place, indices: Option<Place> },
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Guest(u64),
    Scratch(u64),
}

impl Commands {
    /// `runs` has the device address of each run of guest memory. `overflow_counter` is a device address too.
    pub fn of(workload: &Workload<'_>, limits: Limits, runs: &[u64], overflow_counter: u64) -> Result<Self> {
        let commands = match workload.case.draw.as_ref() {
            Some(draw) if workload.is_staged() || exceeds_mesh_limits(workload, draw, limits) => {
                Self::planned(workload, draw, limits, runs, overflow_counter)?
            }
            _ => Self { list: vec![Command::ordinary(workload)], scratch_bytes: 0 },
        };
        commands.list.iter().try_for_each(|command| command.check_corners(workload))?;
        Ok(commands)
    }

    fn planned(
        workload: &Workload<'_>,
        draw: &Draw,
        limits: Limits,
        runs: &[u64],
        overflow_counter: u64,
    ) -> Result<Self> {
        let mut guest = staged::Draw::new(draw.count, draw.instances);
        guest.groups = draw.groups.unwrap_or_default();
        guest.is_strip = draw.topology == Topology::TriangleStrip;
        guest.patch_vertices = draw.patch_vertices;
        guest.primitive = draw.topology.primitive();
        guest.overflow_counter = overflow_counter;
        if let Some(indirect) = workload.indirect {
            let address = workload.memory.device_address(runs, indirect.arguments)?;
            guest.arguments = Some(staged::Arguments { address, is_indexed: indirect.indices.is_some() });
        }

        let stages = [Stage::Task, Stage::Mesh, Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry];
        let stages = stages.into_iter().filter_map(|stage| workload.stage(stage));
        let reflections: Vec<&Reflection> = stages.map(|stage| &stage.shader.reflection).collect();
        let plan = Plan::within(limits, &guest, &reflections).map_err(|why| Error::Refused(why.to_string()))?;
        if plan.scratch_bytes > MAX_SCRATCH_BYTES {
            return Err(Error::Refused(format!("the draw needs {} bytes of scratch memory", plan.scratch_bytes)));
        }
        let list = plan.steps.into_iter().map(|step| Command::of_step(workload, step));
        Ok(Self { list: list.collect::<Result<_>>()?, scratch_bytes: plan.scratch_bytes })
    }
}

/// Whether it is a guest's mesh draw that an Apple GPU cannot launch as it is.
fn exceeds_mesh_limits(workload: &Workload<'_>, draw: &Draw, limits: Limits) -> bool {
    let (Some(mesh), Some(groups)) = (workload.stage(Stage::Mesh), draw.groups) else { return false };
    let is_too_large = groups.into_iter().map(u128::from).product::<u128>() > limits.mesh_groups.into();
    match workload.indirect {
        _ if mesh.shader.reflection.needs.metal_version == 0 => false,
        Some(_) => !limits.has_indirect_meshes,
        None => is_too_large && workload.stage(Stage::Task).is_none(),
    }
}

impl Command {
    /// Fails if its fragment shader emulates barycentrics, and does not get what that needs.
    fn check_corners(&self, workload: &Workload<'_>) -> Result<()> {
        let pipeline: Vec<_> = self.stages.iter().map(|&number| &workload.stages[number].shader.reflection).collect();
        if self.kind == Kind::Dispatch || !pipeline.iter().copied().any(needs_triangle_list) {
            return Ok(());
        }
        let has_indices = matches!(self.arguments, Arguments::Indirect { indices: Some(_), .. });
        if self.kind != Kind::Vertices(Topology::Triangles) || has_indices || lacks_corners(&pipeline) {
            let needs = "a list of triangles with no indirect indices, from a shader that writes their corners";
            return Err(Error::Refused(format!("emulated barycentrics need {needs}")));
        }
        Ok(())
    }

    /// Writes the root words that the plan has for the command's first stage, and for its fragment stage.
    pub fn fill(&self, root: &mut RootBlock, scratch: u64) {
        if let Some(step) = &self.step {
            step.fill(root, scratch);
        }
    }

    /// The size of its arguments, if they are indirect.
    pub fn argument_bytes(&self) -> usize {
        let words = match (self.kind, self.arguments) {
            (Kind::Vertices(_), Arguments::Indirect { indices: Some(_), .. }) => 5,
            (Kind::Vertices(_), _) => 4,
            _ => 3,
        };
        words * size_of::<u32>()
    }

    fn ordinary(workload: &Workload<'_>) -> Self {
        let (kind, counts) = match (&workload.case.draw, &workload.case.dispatch) {
            (Some(Draw { groups: Some(groups), .. }), _) if workload.stage(Stage::Mesh).is_some() => {
                (Kind::Meshes, *groups)
            }
            (Some(draw), _) if workload.reflections().any(|shader| shader.is_on(AssumptionKind::Rectangles)) => {
                (Kind::Vertices(Topology::Triangles), [draw.count / 3 * 6, draw.instances, 1])
            }
            (Some(draw), _) => (Kind::Vertices(draw.topology), [draw.count, draw.instances, 1]),
            (None, dispatch) => (Kind::Dispatch, dispatch.as_ref().map_or([0; 3], |dispatch| dispatch.groups)),
        };
        let arguments = workload.indirect.map_or(Arguments::Direct(counts), |indirect| Arguments::Indirect {
            place: Place::Guest(indirect.arguments),
            indices: indirect.indices.map(Place::Guest),
        });
        // What is left out here is a geometry shader that was folded away.
        let is_run = |&index: &usize| workload.stages[index].shader.reflection.staging.function == StagedFunction::Own;
        let mut stages: Vec<usize> = (0..workload.stages.len()).filter(is_run).collect();
        stages.sort_by_key(|&index| match workload.stages[index].shader.reflection.stage {
            Stage::Task => 0,
            Stage::Fragment => 2,
            _ => 1,
        });
        Self { stages, kind, arguments, step: None }
    }

    fn of_step(workload: &Workload<'_>, step: Step) -> Result<Self> {
        use staged::Command::*;
        let indirect = |place: u64, indices: Option<u64>| Arguments::Indirect {
            place: Place::Scratch(place),
            indices: indices.map(Place::Scratch),
        };
        let (kind, arguments) = match step.command {
            Dispatch { groups } => (Kind::Dispatch, Arguments::Direct([groups, 1, 1])),
            DrawMeshes { groups } => (Kind::Meshes, Arguments::Direct([groups, 1, 1])),
            Draw { primitive, vertices } => (list_of(primitive), Arguments::Direct([vertices, 1, 1])),
            DispatchIndirect { arguments } => (Kind::Dispatch, indirect(arguments, None)),
            DrawMeshesIndirect { arguments } => (Kind::Meshes, indirect(arguments, None)),
            DrawIndirect { primitive, arguments, indices } => (list_of(primitive), indirect(arguments, indices)),
            _ => return Err(Error::Refused("the draw needs a command that the runner lacks".into())),
        };
        let mut stages = vec![workload.number_of(step.stage, step.function)?];
        if step.stage == Stage::Task {
            stages.push(workload.number_of(Stage::Mesh, Function::Shader)?);
        }
        if kind != Kind::Dispatch {
            stages.push(workload.number_of(Stage::Fragment, Function::Shader)?);
        }
        Ok(Self { stages, kind, arguments, step: Some(step) })
    }
}

fn list_of(primitive: Primitive) -> Kind {
    Kind::Vertices(match primitive {
        Primitive::Points => Topology::Points,
        Primitive::Lines => Topology::Lines,
        _ => Topology::Triangles,
    })
}

/// Fails if the word at a draw's overflow counter says that it was cut short.
pub(crate) fn check_overflow(counter: &[u8]) -> Result<()> {
    match counter.iter().any(|&byte| byte != 0) {
        true => Err(Error::Failed("the draw has more vertices or primitives than its plan has room for".into())),
        false => Ok(()),
    }
}
