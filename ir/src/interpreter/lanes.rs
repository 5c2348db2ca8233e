//! The instructions that look at other lanes.

use super::{Bits, LaneMask, Request};
use crate::{Immediate, Op, Type, evaluate};

/// The numbers of a mask's set bits.
pub(super) fn each(mask: LaneMask) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

/// The lanes among `active` in which `holds` is true.
pub(super) fn mask(active: LaneMask, holds: impl Fn(usize) -> bool) -> LaneMask {
    each(active).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum()
}

/// One lane's result, if the instruction is of this kind.
pub(super) fn across(request: &Request, lane: usize, width: usize) -> Option<Bits> {
    let inst = &request.function[request.value];
    let of = |lane: usize| request.bits(inst.arg(0), lane % width);
    let ballot = || mask(request.active, |lane| of(lane) != 0);
    let difference = |bit: usize| {
        let ends = [of(lane | bit) as u64, of(lane & !bit) as u64, 0];
        evaluate(Op::FSub, Type::F32, Immediate::None, Type::F32, ends).map(Bits::from)
    };
    Some(match inst.op {
        Op::Ballot => ballot(),
        Op::VoteAny => (ballot() != 0).into(),
        Op::VoteAll => (ballot() == request.active).into(),
        Op::LaneBit => of(lane) >> lane & 1,
        Op::Shuffle => of(request.bits(inst.arg(1), lane) as usize),
        Op::ReadFirst => of(request.active.trailing_zeros() as usize),
        Op::QuadSwap => of(lane ^ inst.index()),
        Op::QuadBroadcast => of(lane & !3 | inst.index()),
        Op::DerivX => difference(1)?,
        Op::DerivY => difference(2)?,
        Op::IsHelper => request.helpers >> lane & 1,
        // No time passes here.
        Op::Clock => 0,
        _ => return None,
    })
}
