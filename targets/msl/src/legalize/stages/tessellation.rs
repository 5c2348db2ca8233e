//! Rebuilds the two tessellation stages around Metal's own tessellator.
//!
//! Control becomes a kernel with a thread for each output control point. It reads the vertex stage's
//! [records](super::records), stores records of its own, and writes the levels as Metal's factors. Several patches share
//! a group only if no lanes are crossed and no barrier is nested, since otherwise they could disturb each other.
//!
//! Evaluation becomes a post-tessellation vertex function that reads those records. Isolines and point mode are refused,
//! and the rounding of fractional levels is a recorded loss.

use shaderlift_host::abi::root::staged;
use shaderlift_host::reflection::{Reflection, StagedFunction};
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{
    Access, Builder, Comparison, Domain, Extent, Function, Immediate, LaneUse, Module, Op, Slot, Space, Spacing,
    System, Tessellation, Type, Value, rewrite,
};
use shaderlift_passes::Error;
use shaderlift_passes::support::epilogue::{default_bits, slots_in_row, slots_of};
use shaderlift_passes::support::words::{divide, element_address, root_address, root_word};

use super::records::{Layout, Received};
use super::{item, launch_as, refuse};
use crate::backend::SIMD_WIDTH;

const MAX_LEVEL: f64 = 64.0;

/// Control, with a thread for each control point that it puts out.
pub(super) fn make_kernel(
    module: &mut Module,
    b: &Builder,
    points: u32,
    reflection: &mut Reflection,
) -> Result<(), Error> {
    let is_alone = module.lane_use != LaneUse::Independent || has_inner_barrier(&module.entry);
    let patches = if is_alone { 1 } else { (SIMD_WIDTH / points).max(1) };
    let (own, invocation) = divide(b, b.system(System::LocalIndex), points);
    let (patch, is_idle) = item(b, patches, own);
    b.when(b.and(is_idle, patches > 1), || b.ret());
    let received = Received::new(&module.entry, b, patch, None);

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
        store_factor(b, patch, slot, value);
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
    Ok(())
}

/// Patches that share a group could take different ways round such a barrier.
fn has_inner_barrier(function: &Function) -> bool {
    let regions = Regions::of(function);
    function.values_of(Op::Barrier).any(|barrier| !regions.is_outermost(barrier))
}

/// If the slot is a level, stores it as Metal's tessellator takes it: a half for each edge, then those of the inside.
/// Only the evaluation shader knows the domain, so the host tells it.
fn store_factor(b: &Builder, patch: Value, slot: Slot, level: Value) {
    let edges = root_word(b, staged::EDGES);
    let (index, end) = match slot {
        Slot::TessOuter(index) => (b.i32(index.into()), edges),
        Slot::TessInner(index) => (b.iadd(edges, u32::from(index)), b.shl(b.isub(edges, 1), 1)),
        _ => return,
    };
    let level = b.cast(level, Type::F32);
    let clamped = b.cast(b.fmin(b.fmax(level, 1.0), MAX_LEVEL), Type::I32);
    // Rounding up keeps the number of segments.
    let half = b.shr_u(b.isub(clamped, ((127 - 15) << 23) - 0x1fff), 13);
    let keeps_patch = b.or(b.fcompare(Comparison::Gt, level, 0.0), matches!(slot, Slot::TessInner(_)));
    let factors = element_address(b, root_address(b, staged::FACTORS), patch, b.shl(b.isub(edges, 1), 2));
    b.when(b.or(b.ult(index, end), matches!(slot, Slot::TessOuter(..3) | Slot::TessInner(0))), || {
        let access = Access { extent: Extent::Short, ..Space::Host.into() };
        b.store(access, b.iadd(factors, b.zext(b.shl(index, 1))), b.select(keeps_patch, half, 0));
    });
}

/// Evaluation. What is left of [`System::PrimitiveId`] is the patch's number in the whole draw.
pub(super) fn make_post_tessellation(
    module: &mut Module,
    b: &Builder,
    mode: Tessellation,
    reflection: &mut Reflection,
) -> Result<(), Error> {
    if mode.domain == Domain::Isolines {
        return refuse("Metal's tessellator makes no isolines");
    }
    if mode.points {
        return refuse("Metal's tessellator has no point mode");
    }
    if mode.spacing != Spacing::Equal {
        module.lose(0, "fractional tessellation levels are rounded up to halves");
    }
    let received = Received::new(&module.entry, b, b.system(System::PrimitiveId), None);
    rewrite(&mut module.entry, b, |r, value| match r.old[value].immediate {
        Immediate::System(System::TessCoord(2)) if mode.domain == Domain::Quads => Some(b.float(Type::F32, 0.0)),
        _ => received.read(r, value),
    });
    reflection.staging.function = StagedFunction::PostTessellation;
    reflection.staging.items_per_group = 1;
    Ok(())
}
