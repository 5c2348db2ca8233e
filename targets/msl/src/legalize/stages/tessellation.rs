//! Rebuilds the two tessellation stages around the built-in tessellator, since Metal 4 has none.
//!
//! Control becomes a kernel with a thread for each output control point. It reads the vertex stage's
//! [records](super::records), and stores records of its own and its levels. Several patches share a group only if no
//! lanes are crossed and no barrier is nested, since otherwise they could disturb each other.
//!
//! Evaluation becomes a vertex function whose vertex is one of the tessellator's points, and which reads those records.
//! Before a geometry stage it is a kernel, as a vertex shader would be.

use shaderlift_host::abi::root::staged;
use shaderlift_host::reflection::{AssumptionKind, Reflection, StagedFunction};
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{
    Builder, Function, Immediate, LaneUse, Module, Op, Rewriter, Slot, Space, Stage, System, Tessellation, Value,
    rewrite,
};
use shaderlift_passes::Options;
use shaderlift_passes::staged::{Counts, Layout, Point};
use shaderlift_passes::support::epilogue::{default_bits, slots_in_row, slots_of};
use shaderlift_passes::support::words::{divide, element_address, root_address, root_word};

use super::records::Received;
use super::vertex::{store_outputs, take_vertex};
use super::{item, launch_as};
use crate::backend::SIMD_WIDTH;

const OUTER_LEVELS: u8 = 4;

/// Control, with a thread for each control point that it puts out.
pub(super) fn make_kernel(module: &mut Module, b: &Builder, points: u32, reflection: &mut Reflection) {
    let is_alone = module.lane_use != LaneUse::Independent || has_inner_barrier(&module.entry);
    let patches = if is_alone { 1 } else { (SIMD_WIDTH / points).max(1) };
    let (own, invocation) = divide(b, b.system(System::LocalIndex), points);
    let counts = Counts::read(b);
    let (patch, is_idle) = item(b, counts, patches, own);
    b.when(is_idle, || b.ret());
    let received = Received::input_patch(&module.entry, b, counts, patch);

    let written = slots_of(&module.entry, Op::Output);
    let [of_point, of_patch] = [false, true].map(|of_patch| Layout::new(&written, of_patch));
    let point = |index: Value| of_point.record(b, staged::OUTPUT, b.iadd(b.imul(patch, points), index));
    let place = |slot: Slot, index: Value| match slot.is_per_patch() {
        true => Some(b.iadd(of_patch.record(b, staged::PATCHES, patch), of_patch.offset(slot)?)),
        false => Some(b.iadd(point(index), of_point.offset(slot)?)),
    };
    let store = |slot: Slot, value: Value| {
        if let Some(address) = place(slot, invocation) {
            b.store(Space::Host, address, value);
        }
        store_level(b, patch, slot, value);
    };
    of_point.store(b, point(invocation), |slot| b.i32(default_bits(slot)));
    // Any invocation may write the patch's words, so only those that none writes can get a default without a race.
    b.when(b.ieq(invocation, 0), || {
        let levels = (0..4).map(Slot::TessOuter).chain((0..2).map(Slot::TessInner));
        let generics = of_patch.rows().filter(|row| *row < 32).flat_map(|row| slots_in_row(row, true));
        let unwritten = levels.chain(generics).filter(|slot| !written.contains(slot));
        for slot in unwritten {
            store(slot, b.i32(default_bits(slot)));
        }
    });
    rewrite(&mut module.entry, b, |r, value| match (r.old[value].op, r.old[value].immediate) {
        (_, Immediate::System(System::Invocation)) => Some(invocation),
        (Op::Output, Immediate::Slot(slot)) => {
            store(slot, r.arg(value, 0));
            Some(invocation)
        }
        (Op::LoadOutput, Immediate::Slot(slot)) => {
            let index = r.old.operands(value).first().map_or(invocation, |&index| b.umin(r.value(index), points - 1));
            Some(match place(slot, index).filter(|_| written.contains(&slot)) {
                Some(address) => b.load(Space::Host, r.ty(value), address),
                None => b.constant(r.ty(value), default_bits(slot).into()),
            })
        }
        _ => received.read(r, value),
    });
    launch_as(StagedFunction::Kernel, patches, patches * points, module, reflection);
    reflection.staging.vertex_rows = of_point.words();
    reflection.staging.patch_rows = of_patch.words();
}

/// Patches that share a group could take different ways round such a barrier.
fn has_inner_barrier(function: &Function) -> bool {
    let regions = Regions::of(function);
    function.values_of(Op::Barrier).any(|barrier| !regions.is_outermost(barrier))
}

/// If the slot is a level, stores it for the tessellator: the four outer ones, and then the two inner ones.
fn store_level(b: &Builder, patch: Value, slot: Slot, level: Value) {
    let word = match slot {
        Slot::TessOuter(index) => index,
        Slot::TessInner(index) => OUTER_LEVELS + index,
        _ => return,
    };
    let levels = element_address(b, root_address(b, staged::LEVELS), patch, root_word(b, staged::LEVEL_BYTES));
    b.store(Space::Host, b.iadd(levels, 4 * u32::from(word)), level);
}

/// Evaluation, for each point.
pub(super) fn evaluate_points(
    module: &mut Module,
    b: &Builder,
    mode: Tessellation,
    options: &Options,
    reflection: &mut Reflection,
) {
    let is_kernel = options.is_on(AssumptionKind::AsKernel);
    let number = if is_kernel { take_vertex(b, Counts::read(b)) } else { b.system(System::VertexIndex) };
    let point = Point::read(b, number);
    let received = Received::patch_of(&module.entry, b, point);

    let replace = |r: &Rewriter, value: Value| match r.old[value].immediate {
        Immediate::System(System::TessCoord(axis)) => Some(point.coordinate(b, mode.domain, axis)),
        _ => received.read(r, value),
    };
    if is_kernel {
        return store_outputs(module, b, number, reflection, replace);
    }
    rewrite(&mut module.entry, b, replace);
    module.stage = Stage::Vertex;
    reflection.staging.function = StagedFunction::PostTessellation;
    reflection.staging.items_per_group = 1;
}
