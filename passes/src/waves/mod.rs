//! Passes for guests whose lanes all run every instruction under a mask, as RDNA2's do.
//!
//! Such a guest builds the *general form*: a whole wave takes each branch, on a vote or a uniform value; writes
//! select by the lane's bit of the mask, and effects are guarded by it. [`separate_lanes`] turns that into
//! per-lane branches where no lane can tell the difference. Where one can, [`fill_waves`] launches whole waves.

mod copier;
mod distribute;
mod facts;
mod fill;
mod judge;
mod lockstep;
mod logic;
mod narrow;
mod ride;
mod separate;
mod track;
mod uniformity;
mod way;

use shaderlift_ir::{Builder, Function, Op, Type, Value};

pub use distribute::distribute;
pub use fill::fill_waves;
pub use lockstep::keep_lockstep;
pub use narrow::drop_idle_words;
pub use separate::separate_lanes;

/// Whether the condition holds in any lane of this one's quad.
pub fn any_in_quad(b: &Builder, condition: Value) -> Value {
    let across = |bits: Value, xor: u8| b.or(bits, b.quad_swap(bits, xor));
    b.ine(across(across(b.bool_to_int(condition), 1), 2), 0)
}

/// The lowest lane of a ballot, or 0 if it is empty.
pub fn first_lane(b: &Builder, ballot: Value) -> Value {
    let lowest = match b.ty(ballot) {
        Type::I64 => b.umin(b.find_lsb(b.low(ballot)), b.or(b.find_lsb(b.high(ballot)), 32)),
        _ => b.find_lsb(ballot),
    };
    b.smax(lowest, 0)
}

/// The condition of the ballot, if [`first_lane`] made this value.
fn first_lane_of(function: &Function, lane: Value) -> Option<Value> {
    let steps: [&[Op]; 2] =
        [&[Op::SMax, Op::FindLsb, Op::Ballot], &[Op::SMax, Op::UMin, Op::FindLsb, Op::Low, Op::Ballot]];
    let step = |value: Value, &op: &Op| (function[value].op == op).then(|| function[value].arg(0));
    steps.into_iter().find_map(|ops| ops.iter().try_fold(lane, step))
}

/// Whether a value means nothing to a lane alone: a mask as a number, or what another lane than the first holds.
fn reads_wave(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.op == Op::Ballot || (inst.op == Op::Shuffle && first_lane_of(function, inst.arg(1)).is_none())
}

/// Visits each operand with the position at which it is read, in order. A phi reads on its edges.
fn for_each_use(function: &Function, mut visit: impl FnMut(Value, usize)) {
    for (position, &value) in function.body().iter().enumerate() {
        match function[value].op {
            Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue => {
                let edge = function.edge(value);
                for &phi in edge.phis {
                    visit(function.operands(phi)[edge.number], position);
                }
            }
            Op::Phi => {}
            _ => {
                for &operand in function.operands(value) {
                    visit(operand, position);
                }
            }
        }
    }
}

/// A side table's index.
fn at(value: Value) -> usize {
    value.as_u32() as usize
}
