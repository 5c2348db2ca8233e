//! Finds the values that may differ between the lanes of a warp, which are called *divergent*.
//!
//! A value diverges if it is a lane's own, as an input or a local id is, or if an operand diverges. A phi also diverges
//! when the lanes may come to it by different edges:
//!
//! ```text
//! if %own_condition    diverges, and so does its end_if
//! else
//! end_if
//! %x = phi 1, 2        diverges, though its operands are constants
//! ```
//!
//! A loop diverges when some `break` or `continue` of it may be taken by only some of its lanes. They then leave it in
//! different iterations. So the phis at its end diverge, even those of a value that all lanes share in each iteration.

use super::{Analysis, Facts, Regions, solve};
use crate::{Function, Immediate, Op, Space, System, Value};

/// Which values of a function diverge.
pub struct Uniformity(Facts<bool>);

impl Uniformity {
    /// `lanes` is the width of a warp.
    pub fn of(function: &Function, regions: &Regions, lanes: u32) -> Self {
        Self(solve(function, &Divergence { function, regions, lanes, spans_warps: false }))
    }

    /// As [`Self::of`], but a value diverges if it may differ anywhere in a group of so many `threads`.
    pub fn of_group(function: &Function, regions: &Regions, lanes: u32, threads: u32) -> Self {
        Self(solve(function, &Divergence { function, regions, lanes, spans_warps: threads > lanes }))
    }

    /// Whether the lanes may disagree about a value. For a marker of an `if` or a `loop`, whether they may part there.
    #[inline]
    pub fn diverges(&self, value: Value) -> bool {
        self.0[value]
    }
}

struct Divergence<'a> {
    function: &'a Function,
    regions: &'a Regions,
    lanes: u32,
    /// Whether the lanes that are compared may be in different warps.
    spans_warps: bool,
}

impl Analysis for Divergence<'_> {
    type Fact = bool;
    const UNREACHED: bool = false;
    const UNKNOWN: bool = true;

    #[inline(always)]
    fn transfer(&self, value: Value, diverges: &Facts<bool>) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma => inst.args().iter().any(|&operand| diverges[operand]),
            _ => self.may_diverge(value, diverges),
        }
    }
}

impl Divergence<'_> {
    fn may_diverge(&self, value: Value, diverges: &Facts<bool>) -> bool {
        let Self { function, regions, .. } = *self;
        let inst = &function[value];

        let has_divergent_operand = || function.operands(value).iter().any(|&operand| diverges[operand]);
        match inst.op {
            Op::Loop => {
                let end = function.body()[function.partner(value)];
                let mut edges = regions.edges_into(value).chain(regions.edges_into(end));
                edges.any(|jump| jump != value && diverges[jump])
            }
            Op::Break | Op::Continue => {
                let mut ifs = regions.constructs(value).take_while(|&opener| function[opener].op == Op::If);
                ifs.any(|opener| diverges[opener])
            }
            Op::Else | Op::EndIf | Op::EndLoop => diverges[regions.opener_of(value)],
            Op::Phi => diverges[regions.join_of(value)] || has_divergent_operand(),
            Op::Ballot | Op::VoteAny | Op::VoteAll | Op::ReadFirst | Op::Clock => self.spans_warps,
            Op::Shuffle => diverges[inst.arg(0)] && (self.spans_warps || diverges[inst.arg(1)]),
            Op::ShrU if self.is_warp_number(value) => self.spans_warps,
            Op::System => !matches!(inst.immediate, Immediate::System(System::GroupId(_) | System::GroupCount(_))),
            Op::LaneBit | Op::IsHelper | Op::Atomic | Op::ImageAtomic | Op::Barycentric | Op::LinearBarycentric => true,
            _ => inst.slot().is_some() || inst.space() == Some(Space::Local) || has_divergent_operand(),
        }
    }

    /// Whether a shift drops all the bits of the local index that number a lane.
    fn is_warp_number(&self, shift: Value) -> bool {
        let inst = &self.function[shift];
        self.function[inst.arg(0)].immediate == Immediate::System(System::LocalIndex)
            && self.function.constant(inst.arg(1)).is_some_and(|count| count >= self.lanes.ilog2().into())
    }
}
