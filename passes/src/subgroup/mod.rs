//! Passes that keep the meaning of a guest's warps and groups on a host whose subgroups promise less.

mod exchange;
mod lower;
mod ordering;
mod polling;
mod quad_warps;
mod uniform_barriers;
mod widen_barriers;

pub use exchange::exchange_through_memory;
pub use lower::{crosses_lanes, local_id, lower_subgroup_ops};
pub use ordering::{has_unordered_accesses, order_accesses};
pub use quad_warps::run_quads_as_warps;
use shaderlift_ir::{Op, OpSet};
pub use uniform_barriers::{defer_exits_past_barriers, make_barriers_uniform};
pub use widen_barriers::widen_warp_barriers;

/// The instructions that take a value from other lanes of the warp.
const EXCHANGES: OpSet = OpSet::of(&[Op::Ballot, Op::VoteAny, Op::VoteAll, Op::Shuffle, Op::ReadFirst]);
const QUAD_OPS: OpSet = OpSet::of(&[Op::QuadSwap, Op::QuadBroadcast]);
