//! Masks of lanes, and the instructions that look at other lanes.

use std::ops::Range;

use super::disturbance::Disturbance;
use super::{Bits, LaneMask, Request};
use crate::{Immediate, Op, Type, evaluate};

/// The numbers of a mask's set bits.
pub(super) fn each(mask: LaneMask) -> impl Iterator<Item = usize> {
    runs(mask).flatten()
}

/// Each run of set bits.
#[inline(always)]
pub(super) fn runs(mut mask: LaneMask) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = (mask != 0).then(|| mask.trailing_zeros())?;
        let end = start + (mask >> start).trailing_ones();
        mask &= LaneMask::MAX.unbounded_shl(end);
        Some(start as usize..end as usize)
    })
}

/// The mask of the first `count` lanes.
pub(super) fn first(count: u32) -> LaneMask {
    !LaneMask::MAX.unbounded_shl(count)
}

/// The lanes among `active` in which `holds` is true.
#[inline]
pub(super) fn mask(active: LaneMask, holds: impl Fn(usize) -> bool) -> LaneMask {
    each(active).fold(0, |mask, lane| mask | LaneMask::from(holds(lane)) << lane)
}

/// Whether [`across`] gives an opcode's results.
pub(super) fn looks_across(op: Op) -> bool {
    use Op::*;
    matches!(op, Ballot | VoteAny | VoteAll | LaneBit | Shuffle | ReadFirst | QuadSwap | QuadBroadcast)
        || matches!(op, DerivX | DerivY | IsHelper | Clock)
}

/// Writes each active lane's result. The lanes form warps of `size`, each of which sees only its own.
pub(super) fn across(request: &Request, size: usize, mut disturbance: Option<&mut Disturbance>, results: &mut [Bits]) {
    let inst = &request.function[request.value];
    for (warp, results) in results.chunks_mut(size).enumerate() {
        let start = warp * size;
        let present = results.len();
        let active = request.active >> start & first(size as u32);
        let operand = |index: usize, lane: usize| request.bits(inst.arg(index), start + lane);
        let is_vote = matches!(inst.op, Op::Ballot | Op::VoteAny | Op::VoteAll);
        let ballot = if is_vote { mask(active, |lane| operand(0, lane) != 0) } else { 0 };
        let mut of = |lane: usize| match &mut disturbance {
            Some(disturbance) if lane >= size || active >> lane & 1 == 0 => disturbance.any(Type::I32).into(),
            _ if lane % size >= present => 0,
            _ => operand(0, lane % size),
        };
        for lane in each(active) {
            let mut difference = |bit: usize| {
                let ends = [of(lane | bit) as u64, of(lane & !bit) as u64, 0];
                evaluate(Op::FSub, Type::F32, Immediate::None, Type::F32, ends).map_or(0, Bits::from)
            };
            results[lane] = match inst.op {
                Op::DerivX => difference(1),
                Op::DerivY => difference(2),
                Op::Ballot => ballot,
                Op::VoteAny => (ballot != 0).into(),
                Op::VoteAll => (ballot == active).into(),
                Op::LaneBit => operand(0, lane) >> lane & 1,
                Op::Shuffle => of(operand(1, lane) as usize),
                Op::ReadFirst => of(active.trailing_zeros() as usize),
                Op::QuadSwap => of(lane ^ inst.index()),
                Op::QuadBroadcast => of(lane & !3 | inst.index()),
                Op::IsHelper => request.helpers >> (start + lane) & 1,
                // No time passes here.
                _ => 0,
            };
        }
        if let (Op::Clock, Some(disturbance)) = (inst.op, &mut disturbance) {
            results.fill(disturbance.any(Type::I64).into());
        }
    }
}
