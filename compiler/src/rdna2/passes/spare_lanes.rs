//! Runs the *spare* lanes of a vertex or pixel wave: those that hold no vertex or pixel.
//!
//! A reduction turns every lane on, gives the inactive ones an identity, and passes partial results through them:
//!
//! ```text
//! s_or_saveexec_b32 s4, -1
//! v_cndmask_b32 v1, 0, v0, s4
//! v_add_nc_u32 v1, v1, v1 row_xmask:8      and so on, for each bit of a lane's number
//! v_readlane_b32 s5, v1, 31
//! ```
//!
//! A host has no such lanes, and cannot be made to fill a subgroup outside compute. So a program that reads across its
//! wave gets the smallest wave that a guest may launch, which is one vertex or one quad. Each invocation runs its own lane
//! as replica 0, and every spare lane as a further [replica](super::replicate). The spare lanes have constant numbers and
//! inputs, so nearly all of their work folds away.

use shaderlift_ir::analysis::{Analysis, Facts, Regions, Uniformity, solve};
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Rewriter, Space, Stage, System, Type, Value};
use shaderlift_passes::subgroup::run_quads_as_warps;

use super::idioms::reads_whole_wave;
use super::replicate::replicate;
use crate::rdna2::lift::Notes;

const QUAD_LANES: u32 = 4;

/// How many lanes the wave should hold, if the program may read a spare one.
pub(super) fn lanes_to_launch(module: &Module, notes: &Notes) -> Option<u32> {
    let function = &module.entry;
    let has = |op: Op| function.ops().contains(op);
    let names_lane = || has(Op::Shuffle) && function.values_of(Op::Shuffle).any(|it| reads_whole_wave(function, it));
    let reads_wave = || notes.crosses_quads || names_lane();
    match module.stage {
        Stage::Vertex if reads_wave() || has(Op::QuadSwap) || has(Op::QuadBroadcast) => Some(1),
        Stage::Fragment(_) if reads_wave() => Some(QUAD_LANES),
        _ => None,
    }
}

/// The function must be in the general form, and start with just the first `launched` lanes active.
pub(super) fn run_spare_lanes(module: &mut Module, b: &Builder, launched: u32) {
    let function = &module.entry;
    let uniformity = Uniformity::of(function, &Regions::of(function), module.lanes);
    let may_be_set = solve(function, &SetInSpareLanes { function, launched });
    let wave = Wave { launched, lanes: module.lanes, may_be_set };
    replicate(function, b, &uniformity, 1 + module.lanes - launched, &|r, value, replica| match replica {
        0 => wave.in_own_lane(r, value),
        _ => wave.in_spare_lane(r, value, launched + replica as u32 - 1),
    });
    b.finish(&mut module.entry);
    if launched == QUAD_LANES {
        run_quads_as_warps(module, b);
    }
}

struct Wave {
    launched: u32,
    lanes: u32,
    may_be_set: Facts<bool>,
}

impl Wave {
    fn replica_of(&self, spare_lane: u32) -> usize {
        (spare_lane - self.launched + 1) as usize
    }

    fn in_own_lane(&self, r: &Rewriter, value: Value) -> Value {
        let b = r.b;
        let inst = &r.old[value];
        let all_launched = (1 << self.launched) - 1;
        let is_vertex = self.launched == 1;
        match (inst.op, inst.immediate) {
            (Op::LaneBit, _) if b.known(r.arg(value, 0)).is_some_and(|mask| !mask & all_launched == 0) => b.bool(true),
            (_, Immediate::System(System::Lane | System::QuadLane)) if is_vertex => b.i32(0),
            (_, Immediate::System(System::Lane)) => b.system(System::QuadLane),
            (Op::QuadSwap | Op::QuadBroadcast, _) if is_vertex => self.read_lane(r, inst.arg(0), inst.index() as u32),
            _ => self.across_lanes(r, value, 0).unwrap_or_else(|| r.copy(value)),
        }
    }

    fn in_spare_lane(&self, r: &Rewriter, value: Value, lane: u32) -> Value {
        let b = r.b;
        let inst = &r.old[value];
        let replica = self.replica_of(lane);
        // A spare lane has no inputs, outputs or private memory.
        let needs_invocation = inst.slot().is_some()
            || inst.space() == Some(Space::Local)
            || matches!(inst.op, Op::System | Op::Barycentric | Op::LinearBarycentric)
            || matches!(inst.op, Op::IsHelper | Op::Demote | Op::Report);
        match (inst.op, inst.immediate) {
            (_, Immediate::System(System::Lane)) => b.i32(lane),
            (_, Immediate::System(System::QuadLane)) => b.i32(lane % QUAD_LANES),
            _ if needs_invocation || !self.may_be_set[value] => zero(b, inst.ty),
            (Op::LaneBit, _) => b.ine(b.and(b.shr_u(r.replica(inst.arg(0), replica), lane), 1), 0),
            (Op::QuadSwap, _) => self.read_lane(r, inst.arg(0), lane ^ inst.index() as u32),
            (Op::QuadBroadcast, _) => self.read_lane(r, inst.arg(0), lane - lane % QUAD_LANES + inst.index() as u32),
            _ => {
                self.across_lanes(r, value, replica).unwrap_or_else(|| r.copy_with(value, |it| r.replica(it, replica)))
            }
        }
    }

    /// Builds a vote, a ballot or a shuffle over all the lanes. Returns `None` for any other instruction.
    fn across_lanes(&self, r: &Rewriter, value: Value, replica: usize) -> Option<Value> {
        let b = r.b;
        let inst = &r.old[value];
        let in_spare = |lane: u32| r.replica(inst.arg(0), self.replica_of(lane));
        let spare_lanes = self.launched..self.lanes;
        Some(match inst.op {
            Op::VoteAny => spare_lanes.fold(r.copy(value), |any, lane| b.or(any, in_spare(lane))),
            Op::Ballot => {
                let bit = |lane: u32| b.select(in_spare(lane), b.constant(inst.ty, 1 << lane), 0);
                spare_lanes.fold(r.copy(value), |mask, lane| b.or(mask, bit(lane)))
            }
            Op::Shuffle => {
                let source = r.replica(inst.arg(1), replica);
                if let Some(lane) = b.known(source) {
                    return Some(self.read_lane(r, inst.arg(0), lane as u32 % self.lanes));
                }
                // Neighbours often hold the same value, and then share a select.
                let mut found = b.shuffle(r.arg(value, 0), source);
                let mut previous = None;
                for lane in spare_lanes.take_while(|&lane| lane <= b.upper_bound(source)) {
                    if previous.replace(in_spare(lane)) != Some(in_spare(lane)) {
                        found = b.select(b.ule(lane, source), in_spare(lane), found);
                    }
                }
                found
            }
            _ => return None,
        })
    }

    /// What an old value is in the lane of this number.
    fn read_lane(&self, r: &Rewriter, old: Value, lane: u32) -> Value {
        if lane >= self.launched {
            r.replica(old, self.replica_of(lane))
        } else if self.launched == QUAD_LANES {
            r.b.quad_broadcast(r.value(old), lane as u8)
        } else {
            r.value(old)
        }
    }
}

fn zero(b: &Builder, ty: Type) -> Value {
    if ty == Type::Void || ty.elements() > 1 { b.undef(ty) } else { b.constant(ty, 0) }
}

/// Whether a value may be other than 0 or false in a spare lane. Folding alone cannot show that for the masks of a loop.
struct SetInSpareLanes<'a> {
    function: &'a Function,
    launched: u32,
}

impl Analysis for SetInSpareLanes<'_> {
    type Fact = bool;
    const UNREACHED: bool = false;
    const UNKNOWN: bool = true;

    fn transfer(&self, value: Value, may_be_set: &Facts<bool>) -> bool {
        let function = self.function;
        let inst = &function[value];
        match inst.op {
            Op::Const => function.constant(value) != Some(0),
            Op::LaneBit => function.constant(inst.arg(0)).is_none_or(|mask| mask >> self.launched != 0),
            Op::And => may_be_set[inst.arg(0)] && may_be_set[inst.arg(1)],
            Op::Select => (may_be_set[inst.arg(0)] && may_be_set[inst.arg(1)]) || may_be_set[inst.arg(2)],
            Op::Phi | Op::Or | Op::Xor | Op::INe => function.operands(value).iter().any(|&it| may_be_set[it]),
            Op::QuadSwap if self.launched == QUAD_LANES => may_be_set[inst.arg(0)],
            _ => true,
        }
    }
}
