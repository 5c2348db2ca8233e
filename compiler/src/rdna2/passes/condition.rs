//! Names a comparison in a form that it shares with its opposite, so that `x == 0` and `x != 0` are one condition.

use shaderlift_ir::{Function, Immediate, Op, Value};

/// The bits of a float comparison are the outcomes for which it holds.
const ALL_OUTCOMES: u32 = 0b1111;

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
