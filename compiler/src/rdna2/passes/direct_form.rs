//! Checks that the direct form left nothing opaque alive. If it did, the program is lifted again in the general form.
//!
//! One kind of opaque value is common and harmless. A compiler builds a boolean in a register whose other lanes hold
//! garbage, and never looks at those. Where EXEC is a predicate, as it is after a discard, the garbage stays in the IR:
//!
//! ```text
//! %bit = select %exec, %wanted, %opaque         tainted only where %exec is false
//! %taken = and %bit, %exec                      not tainted
//! ```
//!
//! So one scan carries the taint of the opaque booleans forward, with a condition under which each is absent. If no taint
//! reaches anything but the logic of masks, they become `false`. What that scan cannot settle goes to the prover's
//! slower analysis of where each value is needed.

use shaderlift_ir::analysis::{SecondaryMap, side_table};
use shaderlift_ir::{Builder, Function, Op, OpSet, Type, Value, splice};

use super::condition::{Condition, for_each_implied};
use super::separate::remove_opaque_values;
use crate::guest::Guest;
use crate::pipeline::{Compilation, Outcome};

/// In the direct form, these give what depends on other lanes, or on a lane's place among them.
pub(super) const OPAQUE_OPS: OpSet = OpSet::of(&[Op::VoteAny, Op::Ballot, Op::Shuffle, Op::LaneBit]);

pub(crate) fn check_direct_form(it: &mut Compilation) -> Outcome {
    let Compilation { b, .. } = *it;
    let rdna2 = &mut it.guests.rdna2;
    let is_sound = !rdna2.lanes_are_separate
        || !it.module.entry.ops().meets(OPAQUE_OPS)
        || remove_masked_votes(&mut it.module.entry, b)
        || remove_opaque_values(it.module, b);
    if is_sound {
        return Outcome::Continue;
    }
    // What the earlier lifts chose may have been for the sake of an opaque value.
    rdna2.forget();
    rdna2.choices.needs_general_form = true;
    Outcome::LiftAgain
}

/// Returns false, and changes nothing, if a taint may show.
fn remove_masked_votes(function: &mut Function, b: &Builder) -> bool {
    let mut scan = Scan { function, taints: side_table(function, None), arms: Vec::new() };
    let are_masked = function.body().iter().all(|&value| scan.visit(value).is_some());
    if are_masked {
        let votes: Vec<Value> = function.values_of(Op::VoteAny).collect();
        splice(function, b, &votes, |_| b.bool(false));
    }
    are_masked
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Taint {
    Always,
    /// There is none where the condition has this truth.
    Unless(Condition, bool),
}

struct Scan<'a> {
    function: &'a Function,
    taints: SecondaryMap<Value, Option<Taint>>,
    /// The condition of each open `if`, and its truth in the present arm.
    arms: Vec<(Value, bool)>,
}

fn either(one: Option<Taint>, other: Option<Taint>) -> Option<Taint> {
    if one.is_some() && other.is_some() && one != other { Some(Taint::Always) } else { one.or(other) }
}

impl Scan<'_> {
    /// The taint that is absent where a boolean has this truth.
    fn unless(&self, value: Value, truth: bool) -> Taint {
        match &self.function[value] {
            inst if inst.op == Op::Not => self.unless(inst.arg(0), !truth),
            _ => {
                let (condition, is_opposite) = Condition::of(self.function, value);
                Taint::Unless(condition, truth != is_opposite)
            }
        }
    }

    fn is_absent_if(&self, taint: Taint, (value, truth): (Value, bool)) -> bool {
        let mut is_absent = false;
        for_each_implied(self.function, value, truth, &mut |value, truth| {
            is_absent |= self.unless(value, truth) == taint
        });
        is_absent
    }

    /// A value's taint in the present arm.
    fn taint(&self, value: Value) -> Option<Taint> {
        self.taints[value].filter(|&taint| !self.arms.iter().any(|&arm| self.is_absent_if(taint, arm)))
    }

    /// The taint of a value that counts only where `condition`, which is not tainted, has this truth.
    fn taint_where(&self, value: Value, condition: Value, truth: bool) -> Option<Taint> {
        let taint = self.taint(value).filter(|&taint| !self.is_absent_if(taint, (condition, truth)))?;
        Some(if taint == Taint::Always { self.unless(condition, !truth) } else { taint })
    }

    /// Returns `None` if a taint may show.
    fn visit(&mut self, value: Value) -> Option<()> {
        let function = self.function;
        let inst = &function[value];
        if inst.op.is_edge() {
            return self.take_edge(value);
        }
        if inst.op == Op::VoteAny {
            self.taints[value] = Some(Taint::Always);
        } else if OPAQUE_OPS.contains(inst.op) {
            return None;
        } else if inst.op != Op::Phi && function.operands(value).iter().any(|&operand| self.taint(operand).is_some()) {
            let is_clean = |operand: Value| self.taint(operand).is_none();
            self.taints[value] = match (inst.op, inst.args()) {
                _ if inst.ty != Type::Bool => return None,
                (Op::Select, &[condition, then, otherwise]) if is_clean(condition) => {
                    either(self.taint_where(then, condition, true), self.taint_where(otherwise, condition, false))
                }
                (Op::And, &[mask, other] | &[other, mask]) if is_clean(mask) => self.taint_where(other, mask, true),
                (Op::And | Op::Or | Op::Xor, &[x, y]) => either(self.taint(x), self.taint(y)),
                (Op::Not, &[x]) => self.taint(x),
                _ => return None,
            };
        }
        if inst.op == Op::If {
            self.arms.push((inst.arg(0), true));
        }
        Some(())
    }

    fn take_edge(&mut self, edge: Value) -> Option<()> {
        let op = self.function[edge].op;
        let arm = if matches!(op, Op::Else | Op::EndIf) { self.arms.last().copied() } else { None };
        for (phi, incoming) in self.function.incoming(edge) {
            let taint = match arm {
                Some((condition, truth)) => self.taint_where(incoming, condition, truth),
                None => self.taint(incoming),
            };
            // A condition of one iteration says nothing of another.
            if op == Op::Continue && taint.is_some() {
                return None;
            }
            self.taints[phi] = either(self.taints[phi], taint);
        }
        if let Some((condition, _)) = arm {
            self.arms.pop();
            self.arms.extend((op == Op::Else).then_some((condition, false)));
        }
        Some(())
    }
}
