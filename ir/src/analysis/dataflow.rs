//! The forward dataflow solver.
//!
//! An [`Analysis`] gives each instruction a *fact*, computed from the facts of other instructions. A sparse analysis
//! reads those of the instruction's operands. A flow-sensitive one reads those of its
//! [predecessors](super::Regions::predecessors), so that a fact is the state after an instruction.
//!
//! The body is in program order, so one round over it sees every definition before its uses, except at loop headers.
//! Those start optimistically, and the solver iterates to a fixed point when there are loops. It takes linear time,
//! because the number of rounds is bounded: past the bound, every header is given the fact that claims nothing.

use cranelift_entity::SecondaryMap;

use super::side_table;
use crate::{Function, Op, Value};

/// Real code converges in fewer than a dozen rounds.
const MAX_ROUNDS: usize = 32;

/// The fact of each instruction.
pub type Facts<T> = SecondaryMap<Value, T>;

/// A forward analysis of one function.
pub trait Analysis {
    /// What is known of an instruction.
    type Fact: Copy + PartialEq;

    /// The fact of an instruction that has not been reached yet. It agrees with everything. `undef` keeps it.
    const UNREACHED: Self::Fact;

    /// The fact that claims nothing, and so is always true.
    const UNKNOWN: Self::Fact;

    /// Computes an instruction's fact. Weaker facts for other instructions must not make the result stronger.
    /// Constants are given to it too, once, before the first round.
    fn transfer(&self, value: Value, facts: &Facts<Self::Fact>) -> Self::Fact;

    /// The fact to keep when that of a loop's header changes. An analysis whose facts can weaken in many small steps
    /// takes a long one here.
    fn widen(&self, _old: Self::Fact, new: Self::Fact) -> Self::Fact {
        new
    }
}

/// Finds facts that hold on every path through the function.
pub fn solve<A: Analysis>(function: &Function, analysis: &A) -> Facts<A::Fact> {
    let mut facts = side_table(function, A::UNREACHED);
    for (constant, _) in function.insts.iter().filter(|(_, inst)| inst.op == Op::Const) {
        facts[constant] = analysis.transfer(constant, &facts);
    }
    for &value in function.body() {
        facts[value] = analysis.transfer(value, &facts);
    }

    // A header is a `loop` with its phis. Nothing else reads the fact of a later instruction.
    let mut headers = Vec::new();
    for opener in function.values_of(Op::Loop) {
        headers.push(opener);
        headers.extend(function.edge(opener).phis);
    }
    if headers.is_empty() {
        return facts;
    }
    let mut is_header = side_table(function, false);
    for &header in &headers {
        is_header[header] = true;
    }

    let update =
        |header: Value, facts: &Facts<A::Fact>| analysis.widen(facts[header], analysis.transfer(header, facts));
    for round in 1..=MAX_ROUNDS {
        if headers.iter().all(|&header| update(header, &facts) == facts[header]) {
            break;
        }
        for &value in function.body() {
            facts[value] = match is_header[value] {
                false => analysis.transfer(value, &facts),
                true if round < MAX_ROUNDS => update(value, &facts),
                true => A::UNKNOWN,
            };
        }
    }
    facts
}
