//! Sequences of IR that the lifter builds and the wave passes recognise. Both halves are here so that they stay in step.

use shaderlift_ir::{Builder, Function, Op, Value};

/// Whether the condition holds in any lane of this one's quad.
pub fn any_in_quad(b: &Builder, condition: Value) -> Value {
    let across = |bits: Value, xor: u8| b.or(bits, b.quad_swap(bits, xor));
    b.ine(across(across(b.bool_to_int(condition), 1), 2), 0)
}

/// The lowest lane of a ballot, or 0 if it is empty.
pub fn first_lane(b: &Builder, ballot: Value) -> Value {
    b.smax(b.lowest_set_bit(ballot), 0)
}

/// The condition of the ballot, if [`first_lane`] made this value.
pub(super) fn first_lane_of(function: &Function, lane: Value) -> Option<Value> {
    const WAVE32: &[Op] = &[Op::SMax, Op::FindLsb, Op::Ballot];
    const WAVE64: &[Op] = &[Op::SMax, Op::UMin, Op::FindLsb, Op::Low, Op::Ballot];
    let first_operand_if = |value: Value, &op: &Op| (function[value].op == op).then(|| function[value].arg(0));
    [WAVE32, WAVE64].into_iter().find_map(|chain| chain.iter().try_fold(lane, first_operand_if))
}

/// Whether a value means nothing to a lane alone: a mask as a number, or what a lane other than the first holds.
pub(super) fn reads_whole_wave(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.op == Op::Ballot || (inst.op == Op::Shuffle && first_lane_of(function, inst.arg(1)).is_none())
}
