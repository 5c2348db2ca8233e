//! Works out the steps of a draw, one stage after another.

use super::supply::{Part, Rule, Supply, draw_by};
use super::{Command, Draw, Function, Limits, Plan, PlanError, RootWords, Step};
use crate::abi::root::{self, staged};
use crate::reflection::{Isa, Primitive, Reflection, Stage, StagedFunction};

/// Enough for the offset of any buffer binding.
const SCRATCH_ALIGNMENT: u64 = 256;
const MAX_PATCH_VERTICES: u32 = 32;

pub(super) struct Planner<'a> {
    pub limits: Limits,
    pub draw: &'a Draw,
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(limits: Limits, draw: &'a Draw) -> Self {
        Self { limits, draw, plan: Plan::default() }
    }

    pub fn plan(mut self, stages: &[&Reflection]) -> Result<Plan, PlanError> {
        // RDNA2's vertex stage is the first half of the program that follows it.
        let (vertex, rest) = match stages {
            [first, ..] if matches!(first.stage, Stage::Task | Stage::Mesh) => {
                self.launch_grid(first)?;
                return Ok(self.plan);
            }
            [first, ..] if first.isa == Isa::Rdna2 && !first.staging.follows_tessellation => (None, stages),
            [first, rest @ ..] if first.stage == Stage::Vertex && first.isa != Isa::Rdna2 => (Some(*first), rest),
            _ => return Err(PlanError::NoPipeline),
        };
        let (&taker, later) = rest.split_first().ok_or(PlanError::NoPipeline)?;

        let mut supply = self.supply_for(taker)?;
        if supply.primitives == 0 {
            return Ok(Plan::default());
        }
        if let Some(vertex) = vertex {
            self.store_vertices(vertex, &mut supply)?;
        }
        match later {
            _ if taker.stage == Stage::TessControl => self.tessellate(taker, later, supply)?,
            [] => self.make_primitives(taker, supply)?,
            _ => return Err(PlanError::NoPipeline),
        }
        Ok(self.plan)
    }

    /// The draw, as the primitives that a stage takes.
    fn supply_for(&mut self, taker: &Reflection) -> Result<Supply, PlanError> {
        let draw = self.draw;
        if taker.stage == Stage::TessControl {
            if !(1..=MAX_PATCH_VERTICES).contains(&draw.patch_vertices) {
                return Err(PlanError::Topology);
            }
            return self.supply_draw(draw.patch_vertices, false);
        }
        let primitive = received(taker, draw.primitive)?;
        if primitive == Primitive::TrianglesAdjacency && draw.is_strip {
            return Err(PlanError::Topology);
        }
        self.supply_draw(primitive.vertices().ok_or(PlanError::Topology)?, draw.is_strip)
    }

    /// Runs a vertex or evaluation shader as a kernel, and hands its records to whatever takes the supply next.
    pub fn store_vertices(&mut self, shader: &Reflection, supply: &mut Supply) -> Result<(), PlanError> {
        if shader.staging.function != StagedFunction::Kernel {
            return Err(PlanError::NotAKernel);
        }
        let rule = Rule { vertex_items: 1, group_items: shader.staging.items_per_group, ..Rule::default() };
        let size = self.size(supply, rule)?;
        let records = self.reserve(supply.vertices, record_bytes(shader.staging.vertex_rows));

        let mut root = supply.root.clone();
        root.place(staged::OUTPUT, records);
        self.launch(shader, size, Part::all(size), &root, &[]);
        supply.root.place(staged::INPUT, records).pair(staged::INPUT_ROWS, shader.staging.vertex_rows);
        Ok(())
    }

    /// Runs the last stage before the rasteriser, which is a mesh shader or a kernel in place of one.
    pub fn make_primitives(&mut self, shader: &Reflection, mut supply: Supply) -> Result<(), PlanError> {
        let staging = &shader.staging;
        let rule = primitive_rule(shader, supply.corners)?;
        let size = self.size(&mut supply, rule)?;
        if staging.function == StagedFunction::Mesh {
            self.launch(shader, size, Part::all(size), &supply.root, &[]);
            return Ok(());
        }
        if staging.function != StagedFunction::Kernel || staging.group_bytes == 0 {
            return Err(PlanError::NoPipeline);
        }

        // A draw whose size the CPU knows takes turns with one piece of memory, however large it is.
        let fitting = (self.limits.primitive_bytes / group_bytes(shader)).clamp(1, u32::MAX.into()) as u32;
        let round = if size.launch.is_some() { size.groups() } else { size.groups().min(fitting) };
        let stored = self.reserve_for_groups(round, staged::OUTPUT, staging.group_bytes);
        let spilled = self.reserve_for_groups(round, root::SCRATCH, shader.launch.scratch_bytes);
        let primitive = shader.interface.output_primitive;
        for first in (0..size.groups()).step_by(round as usize) {
            let groups = round.min(size.groups() - first);
            self.launch(shader, size, Part { first, groups }, &supply.root, &[stored, spilled]);

            let vertices = product(groups, staging.replayed_vertices)?;
            let command = size.launch.map_or(Command::Draw { primitive, vertices }, |it| draw_by(it, primitive, None));
            let mut root = RootWords::default();
            root.place(staged::INPUT, stored.place);
            self.push(shader.stage, Function::Replay, command, root);
        }
        Ok(())
    }

    pub fn push(&mut self, stage: Stage, function: Function, command: Command, root: RootWords) {
        self.plan.steps.push(Step { stage, function, command, root });
    }

    /// Sets an array aside in the scratch memory, and returns its offset.
    pub fn reserve(&mut self, count: u32, bytes_each: u32) -> u64 {
        // A reader loads a row in place of one that is missing, and a wide access may start at an array's last word.
        const SPARE_BYTES: u64 = 16;
        let place = self.plan.scratch_bytes;
        let bytes = u64::from(count) * u64::from(bytes_each) + SPARE_BYTES;
        self.plan.scratch_bytes += bytes.next_multiple_of(SCRATCH_ALIGNMENT);
        place
    }
}

/// The primitive that a stage receives, if what it was made for agrees with what it is `given`. Either may be unknown.
pub(super) fn received(taker: &Reflection, given: Primitive) -> Result<Primitive, PlanError> {
    match (taker.interface.input_primitive, given) {
        (Primitive::None, primitive) | (primitive, Primitive::None) => Ok(primitive),
        (own, _) if own == given => Ok(own),
        _ => Err(PlanError::Topology),
    }
}

/// How a stage that takes whole primitives or patches is launched.
pub(super) fn primitive_rule(shader: &Reflection, corners: u32) -> Result<Rule, PlanError> {
    let staging = &shader.staging;
    let group_items = match staging.input_vertices {
        0 => staging.items_per_group,
        vertices if vertices < corners => return Err(PlanError::Topology),
        vertices => staging.items_per_group.min(vertices / corners),
    };
    let primitive_items = staging.items_per_primitive.max(1);
    Ok(Rule { vertex_items: 0, primitive_items, group_items, group_vertices: staging.replayed_vertices })
}

/// Fails at 2^31, which leaves room for the threads that pad a launch.
pub(super) fn product(a: u32, b: u32) -> Result<u32, PlanError> {
    a.checked_mul(b).filter(|product| *product < 1 << 31).ok_or(PlanError::TooLarge)
}

pub(super) fn record_bytes([low, high]: [u32; 2]) -> u32 {
    16 * (low.count_ones() + high.count_ones())
}

/// The scratch memory that each group of a kernel in place of a mesh shader takes.
pub(super) fn group_bytes(kernel: &Reflection) -> u64 {
    u64::from(kernel.staging.group_bytes) + u64::from(kernel.launch.scratch_bytes)
}
