//! Finds a vote after a loop whose lanes never meet again.
//!
//! Lanes that leave a loop in different iterations meet at the reconvergence point that the code named before it. If it
//! named none, those of each iteration go on by themselves:
//!
//! ```text
//! again:  ...
//!    @!P0 BRA again
//!         VOTE.ANY R1, PT, PT     // This sees only the lanes that left together, so it belongs in the loop.
//!         EXIT
//! ```
//!
//! Compilers also name none for a loop that all lanes leave at once, and nearly every such loop is of that kind. So the
//! walk assumes it, and this pass has the program lifted again where [`Uniformity`] cannot confirm it.

use rustc_hash::FxHashSet;
use shaderlift_ir::analysis::{Regions, Uniformity};
use shaderlift_ir::{Op, OpSet, Value};

use crate::pipeline::{Compilation, Outcome};

/// The operations whose result depends on which lanes run together.
const VOTES: OpSet = OpSet::of(&[Op::Ballot, Op::VoteAll, Op::VoteAny, Op::ReadFirst]);

pub(crate) fn keep_lanes_apart(it: &mut Compilation) -> Outcome {
    let cfg = &mut it.guests.nvidia.cfg;
    let function = &it.module.entry;
    if cfg.findings.lanes_part_at_depth_zero || !function.ops().contains(Op::Loop) || !function.ops().meets(VOTES) {
        return Outcome::Continue;
    }
    let unjoined: FxHashSet<u32> = cfg.branches_at_depth_zero().collect();
    let regions = Regions::of(function);
    let uniformity = Uniformity::of(function, &regions, it.module.lanes);
    let last_vote = function.body().iter().rposition(|&value| VOTES.contains(function[value].op)).unwrap_or(0);
    let parts_before_vote = |opener: Value| {
        let end = regions.position(opener).map(|start| function.position_after(start));
        uniformity.diverges(opener) && end.is_some_and(|end| end <= last_vote)
    };
    let parts_for_good = |branch: Value| {
        unjoined.contains(&function[branch].offset)
            && uniformity.diverges(branch)
            && regions.loops(branch).any(parts_before_vote)
    };
    if !function.values_of(Op::If).any(parts_for_good) {
        return Outcome::Continue;
    }
    cfg.findings.lanes_part_at_depth_zero = true;
    Outcome::LiftAgain
}
