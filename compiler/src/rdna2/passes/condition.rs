//! Names a comparison in a form that it shares with its opposite, so that `x == 0` and `x != 0` are one condition.

use shaderlift_ir::{Function, Immediate, Op, Value};

/// The bits of a float comparison are the outcomes for which it holds.
const ALL_OUTCOMES: u32 = 0b1111;
/// How many `and`s, `or`s and `not`s of a condition are looked through.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Integers(Op, Value, Value),
    Floats(u32, Value, Value),
    Other(Value),
}

impl Condition {
    /// Also returns whether the value is the opposite of the condition.
    pub fn of(function: &Function, value: Value) -> (Self, bool) {
        let inst = &function[value];
        match (inst.op, inst.immediate, inst.args()) {
            (Op::IEq | Op::ULt | Op::SLt, _, &[x, y]) => (Self::Integers(inst.op, x, y), false),
            (Op::INe, _, &[x, y]) => (Self::Integers(Op::IEq, x, y), true),
            (Op::ULe, _, &[x, y]) => (Self::Integers(Op::ULt, y, x), true),
            (Op::SLe, _, &[x, y]) => (Self::Integers(Op::SLt, y, x), true),
            (_, Immediate::Comparison(comparison), &[x, y]) => {
                let outcomes = comparison as u32;
                let opposite = outcomes ^ ALL_OUTCOMES;
                (Self::Floats(outcomes.min(opposite), x, y), opposite < outcomes)
            }
            _ => (Self::Other(value), false),
        }
    }
}

/// Calls `visit` with each condition that follows from a boolean's being `truth`, and with that condition's own truth.
pub(super) fn for_each_implied(function: &Function, value: Value, truth: bool, visit: &mut impl FnMut(Value, bool)) {
    visit_implied(function, value, truth, MAX_DEPTH, visit);
}

fn visit_implied(function: &Function, value: Value, truth: bool, depth: u32, visit: &mut impl FnMut(Value, bool)) {
    let inst = &function[value];
    match (inst.op, truth) {
        (Op::Not, _) if depth > 0 => visit_implied(function, inst.arg(0), !truth, depth - 1, visit),
        (Op::And, true) | (Op::Or, false) if depth > 0 => {
            visit(value, truth);
            for &operand in inst.args() {
                visit_implied(function, operand, truth, depth - 1, visit);
            }
        }
        _ => visit(value, truth),
    }
}
