//! The steps of a draw from its control stage on.
//!
//! ```text
//! control ─▶ levels ─▶ MeasurePatches ─▶ Tessellate ─▶ points ─▶ evaluation (─▶ geometry)
//! ```
//!
//! An evaluation shader that feeds the rasteriser is a vertex shader, and its primitives share their points through
//! indices. For any other stage, for transform feedback and for emulated barycentrics, each primitive has points of its own.

use super::planner::{Planner, group_bytes, primitive_rule, product, received, record_bytes};
use super::supply::{Part, Rule, Supply, draw_by, sized};
use super::{Command, Function, Kernel, PlanError, RootWords};
use crate::abi::root;
use crate::abi::root::staged::{self, kernel, point};
use crate::binder::needs_triangle_list;
use crate::reflection::{AssumptionKind, Interface, Isa, Primitive, Reflection, Stage, StagedFunction};

/// The triangles of a quad at the highest level, and the largest gap that may follow them.
const MAX_PATCH_PRIMITIVES: u32 = 2 * 64 * 64 + 256;
/// The groups of `Tessellate` take turns at the patches, so more would gain nothing.
const MAX_TESSELLATING_GROUPS: u32 = 4096;
const INDEX_BYTES: u32 = 4;
const START_BYTES: u32 = 8;

/// Where a patch's levels lie.
struct LevelLayout {
    bytes: u32,
    /// As [`kernel::LEVEL_WORDS`].
    words: u32,
}

impl LevelLayout {
    /// An NVIDIA control shader does not know its domain, and stores all six levels. RDNA2's stores only those of its
    /// domain, and gives the segments of an isoline before the lines.
    fn of(control: &Reflection) -> Self {
        match (control.isa, control.interface.input_primitive) {
            (Isa::Rdna2, Primitive::Triangles) => Self { bytes: 16, words: 0x03_0210 },
            (Isa::Rdna2, Primitive::Isolines) => Self { bytes: 8, words: 0x00_0001 },
            _ => Self { bytes: 24, words: 0x54_3210 },
        }
    }
}

impl Planner<'_> {
    /// `later` are the stages that follow `control`.
    pub fn tessellate(
        &mut self,
        control: &Reflection,
        later: &[&Reflection],
        mut patches: Supply,
    ) -> Result<(), PlanError> {
        let is_rdna2 = control.isa == Isa::Rdna2;
        let (evaluation, geometry) = match *later {
            [last] if is_rdna2 && last.staging.follows_tessellation => (last, None),
            [last] if !is_rdna2 && last.stage == Stage::TessEval => (last, None),
            [first, last] if !is_rdna2 && (first.stage, last.stage) == (Stage::TessEval, Stage::Geometry) => {
                (first, Some(last))
            }
            _ => return Err(PlanError::NoPipeline),
        };
        if control.staging.function != StagedFunction::Kernel {
            return Err(PlanError::NoPipeline);
        }
        let mode = if is_rdna2 { &control.interface } else { &evaluation.interface };
        let primitive = mode.output_primitive;
        let corners = primitive.vertices().ok_or(PlanError::NoPipeline)?;
        let is_drawn = geometry.is_none() && evaluation.staging.function == StagedFunction::PostTessellation;

        let (mut tessellator, mut root) = self.run_control(control, &mut patches)?;
        describe_mode(mode, corners, &mut tessellator);
        let fitting = self.limits.primitive_bytes / primitive_bytes(evaluation, corners, is_drawn)?;
        let bound = u64::from(patches.primitives) * u64::from(MAX_PATCH_PRIMITIVES);
        let primitives = bound.min(fitting).clamp(1, 1 << 24) as u32;
        let vertices = primitives * corners;

        let points = self.reserve(vertices, point::BYTES);
        let needs_list = evaluation.is_on(AssumptionKind::TransformFeedback) || needs_triangle_list(evaluation);
        let shares_points = is_drawn && corners > 1 && !needs_list;
        let indices = shares_points.then(|| self.reserve(vertices, INDEX_BYTES));
        tessellator.place(staged::POINTS, points).place(kernel::STARTS, self.reserve(patches.primitives, START_BYTES));
        if let Some(indices) = indices {
            tessellator.place(kernel::INDICES, indices);
        }
        if is_rdna2 && !is_drawn {
            let ends = self.reserve(patches.primitives, INDEX_BYTES);
            let group_primitives = primitive_rule(evaluation, corners)?.group_items;
            tessellator.place(staged::RING_ENDS, ends).word(kernel::GROUP_PRIMITIVES, group_primitives);
            root.place(staged::RING_ENDS, ends);
        }
        let counter = Some(self.add_counter(Kernel::MeasurePatches, primitives, tessellator.clone()));
        tessellator.word(kernel::CAPACITY, primitives);
        let groups = patches.primitives.min(MAX_TESSELLATING_GROUPS);
        self.push(Stage::Compute, Function::Kernel(Kernel::Tessellate), Command::Dispatch { groups }, tessellator);

        root.place(staged::POINTS, points).word(staged::CORNERS, corners).word(staged::VERTEX_STEP, corners);
        let mut supply = Supply { vertices, primitives, corners, root, counter };
        if is_drawn {
            let rule = Rule { vertex_items: 0, primitive_items: 1, group_items: 1, group_vertices: corners };
            let launch = self.size(&mut supply, rule)?.launch.ok_or(PlanError::NoPipeline)?;
            supply.root.place(staged::DRAWN_POINTS, points);
            if let Some(indices) = indices {
                supply.root.place(staged::DRAWN_INDICES, indices);
            }
            self.push(evaluation.stage, Function::Shader, draw_by(launch, primitive, indices), supply.root);
            return Ok(());
        }
        if geometry.is_some() {
            self.store_vertices(evaluation, &mut supply)?;
        }
        let last = geometry.unwrap_or(evaluation);
        received(last, primitive)?;
        self.make_primitives(last, supply)
    }

    /// Returns the root words by which the tessellator finds the levels, and those by which the evaluation stage finds
    /// the patches.
    fn run_control(&mut self, control: &Reflection, patches: &mut Supply) -> Result<(RootWords, RootWords), PlanError> {
        let staging = &control.staging;
        let rule = primitive_rule(control, patches.corners)?;
        let size = self.size(patches, rule)?;
        let layout = LevelLayout::of(control);
        let levels = self.reserve(patches.primitives, layout.bytes);
        patches.root.place(staged::LEVELS, levels).word(staged::LEVEL_BYTES, layout.bytes);

        let mut root = patches.root.clone();
        let mut evaluation = RootWords::default();
        let mut tessellator = sized(&patches.root, size);
        tessellator.word(kernel::LEVEL_WORDS, layout.words);
        if control.isa == Isa::Rdna2 {
            let rings = self.reserve(size.groups(), staged::RING_BLOCK_BYTES);
            let limit = product(size.groups(), staged::RING_BLOCK_BYTES)?;
            root.place(staged::PATCHES, rings).word(staged::RING_LIMIT, limit);
            root.word(staged::LEVEL_LIMIT, product(patches.primitives, layout.bytes)?);
            let spilled = self.reserve_for_groups(size.groups(), root::SCRATCH, control.launch.scratch_bytes);
            self.launch(control, size, Part::all(size), &root, &[spilled]);
            evaluation.place(staged::PATCHES, rings).word(staged::RING_LIMIT, limit);
            evaluation.word(staged::RING_PATCHES, rule.group_items);
            tessellator.word(staged::RING_PATCHES, rule.group_items);
        } else {
            let points = control.interface.output_vertices;
            let of_points = self.reserve(product(patches.primitives, points)?, record_bytes(staging.vertex_rows));
            let of_patches = self.reserve(patches.primitives, record_bytes(staging.patch_rows));
            root.place(staged::OUTPUT, of_points).place(staged::PATCHES, of_patches);
            self.launch(control, size, Part::all(size), &root, &[]);
            evaluation.place(staged::INPUT, of_points).pair(staged::INPUT_ROWS, staging.vertex_rows);
            evaluation.place(staged::PATCHES, of_patches).pair(staged::PATCH_ROWS, staging.patch_rows);
            evaluation.word(staged::CONTROL_POINTS, points);
        }

        Ok((tessellator, evaluation))
    }
}

fn describe_mode(mode: &Interface, corners: u32, root: &mut RootWords) {
    root.word(kernel::DOMAIN, mode.input_primitive as u32).word(kernel::SPACING, mode.spacing as u32);
    root.word(kernel::IS_CLOCKWISE, mode.clockwise.into()).word(kernel::OUTPUT_CORNERS, corners);
}

/// The scratch memory that each of the tessellator's primitives takes, in this step and the later ones.
fn primitive_bytes(evaluation: &Reflection, corners: u32, is_drawn: bool) -> Result<u64, PlanError> {
    let staging = &evaluation.staging;
    let later = match evaluation.isa {
        _ if is_drawn => u64::from(corners * INDEX_BYTES),
        Isa::Rdna2 => {
            let rule = primitive_rule(evaluation, corners)?;
            (group_bytes(evaluation) * u64::from(rule.primitive_items)).div_ceil(rule.group_items.max(1).into())
        }
        _ => u64::from(corners * record_bytes(staging.vertex_rows)),
    };
    Ok(u64::from(corners * point::BYTES) + later)
}
