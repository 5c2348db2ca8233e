//! Finds the first guest instruction whose value differs, in one invocation.
//!
//! Each value of a translated module carries the offset of the guest instruction that it came from. The module runs
//! with a [log](super::logging) of its values, and each is looked for among those that the reference computed at the
//! same offset. Passes also add values that the guest never had, such as host addresses, so two rules keep those out:
//!
//! - A value counts only if a later guest instruction or an output uses it.
//! - It counts only if it reaches an effect or a branch through values that are not found either. A host address leads
//!   to a load whose result is found, and is so cleared.
//!
//! The culprit is the earliest of those that are left.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::{Function, Module, Op, Type, Value};

use super::compare::{DISTURBED_RUNS, Expectation};
use super::envelope::{Envelope, Fit};
use super::logging;
use crate::error::Result;
use crate::interpreter::Invocation;
use crate::outcome::Outcome;
use crate::reference::{CaseSupplier, Conditions};

/// A guest instruction's result, as the reference and as the translation have it.
pub(super) struct Divergence {
    pub offset: u32,
    pub expected: u32,
    pub actual: u32,
}

/// A value of the literal lift, and how often it was computed before.
type Occurrence = (Value, usize);

/// What the reference computed in one invocation.
struct Trace<'a> {
    literal: &'a Function,
    /// For each guest instruction that took effect, its values in the order in which they were computed.
    by_offset: FxHashMap<u32, Vec<Occurrence>>,
    envelopes: FxHashMap<Occurrence, Envelope>,
}

/// `run` runs the case with another module in the place of `translated`, which is that of the watched program.
pub(super) fn first_divergence(
    expectation: &Expectation,
    translated: &Module,
    watched: (usize, Invocation),
    run: impl FnOnce(Module) -> Result<Outcome>,
) -> Result<Option<Divergence>> {
    let trace = Trace::of(expectation, watched)?;
    let function = &translated.entry;
    let results = results_of_guest_instructions(function);
    let logged: Vec<Value> = function
        .body()
        .iter()
        .copied()
        .filter(|value| results.contains(value) && trace.knows(function, *value))
        .collect();
    let log = run(logging::with_log(translated, &logged, watched.1))?.probe_log;
    let entries = numbered(&logging::entries(&log, &logged));

    let mut fits: FxHashMap<Value, Fit> = FxHashMap::default();
    let mut wrong = Vec::new();
    for (occurrence @ (value, _), bits) in entries {
        let fit = trace.fit(function, value, bits);
        let worst = fits.entry(value).or_insert(fit);
        *worst = fit.max(*worst);
        if fit == Fit::Wrong {
            wrong.push((occurrence, bits));
        }
    }
    let suspects = reaching_effects(function, &trace, |value| fits.get(&value) == Some(&Fit::Right));
    let first = wrong.into_iter().find(|((value, _), _)| suspects.contains(value));
    Ok(first.and_then(|(occurrence, actual)| {
        let expected = trace.counterpart(function, occurrence)?;
        Some(Divergence { offset: function[occurrence.0].offset, expected, actual })
    }))
}

fn numbered(values: &[(Value, u32)]) -> Vec<(Occurrence, u32)> {
    let mut counts: FxHashMap<Value, usize> = FxHashMap::default();
    let number = |&(value, bits): &(Value, u32)| {
        let count = counts.entry(value).or_default();
        *count += 1;
        ((value, *count - 1), bits)
    };
    values.iter().map(number).collect()
}

fn is_comparison(op: Op) -> bool {
    matches!(op, Op::FCompare | Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe)
}

/// The scalars that outlive the guest instruction which they come from. Booleans are rearranged too freely to count,
/// unless they are comparisons.
fn results_of_guest_instructions(function: &Function) -> FxHashSet<Value> {
    let mut results = FxHashSet::default();
    for &user in function.body() {
        let leaves = matches!(function[user].op, Op::Output | Op::Phi | Op::If);
        let operands = function.operands(user).iter().map(|&operand| function.uncast(operand));
        results.extend(operands.filter(|&operand| leaves || function[operand].offset != function[user].offset));
    }
    results.retain(|&value| match function.ty(value) {
        Type::Bool => is_comparison(function[value].op),
        Type::I32 | Type::F16 | Type::F32 | Type::F64 => function[value].op != Op::Phi,
        _ => false,
    });
    results
}

/// The values that reach an effect or a branch through no value that `is_right`. A boolean is right by chance too
/// often to clear its operands.
fn reaching_effects(function: &Function, trace: &Trace, is_right: impl Fn(Value) -> bool) -> FxHashSet<Value> {
    let is_root = |&value: &Value| match function[value].op {
        Op::If => !trace.is_added_branch(function, value),
        op => op.has_effect(),
    };
    let mut pending: Vec<Value> = function.body().iter().copied().filter(is_root).collect();
    let mut reached = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if reached.insert(value)
            && (function.ty(value) == Type::Bool || function[value].op.has_effect() || !is_right(value))
        {
            pending.extend(function.operands(value));
        }
    }
    reached
}

impl<'a> Trace<'a> {
    fn of(expectation: &Expectation<'a>, watched: (usize, Invocation)) -> Result<Self> {
        let work = expectation.case.work()?;
        let conditions = Conditions { watched: Some(watched), ..Conditions::exact(expectation.exact.drawn.steps + 1) };
        let exact = expectation.reference.run(&work, &mut CaseSupplier::new(expectation.case)?, conditions)?;
        let literal = &expectation.reference.module(watched.0).entry;
        let mut trace = Self { literal, by_offset: FxHashMap::default(), envelopes: FxHashMap::default() };
        for (occurrence, bits) in numbered(&exact.values) {
            let offset = literal[occurrence.0].offset;
            if exact.reached.contains(&offset) {
                trace.by_offset.entry(offset).or_default().push(occurrence);
                trace.envelopes.insert(occurrence, Envelope::around(bits));
            }
        }
        for seed in 0..DISTURBED_RUNS / 2 {
            let values = expectation.disturbed(&work, seed, Some(watched))?.map(|run| run.values).unwrap_or_default();
            for (occurrence, bits) in numbered(&values) {
                trace.envelopes.entry(occurrence).and_modify(|envelope| envelope.widen(bits));
            }
        }
        Ok(trace)
    }

    /// The reference's values that may stand for a value of the translation.
    fn candidates(&self, function: &Function, value: Value) -> impl DoubleEndedIterator<Item = Occurrence> + Clone {
        let width = function.ty(value).bits();
        let at_offset = self.by_offset.get(&function[value].offset).map_or(&[][..], Vec::as_slice);
        at_offset.iter().copied().filter(move |(own, _)| self.literal.ty(*own).bits() == width)
    }

    fn knows(&self, function: &Function, value: Value) -> bool {
        let is_boolean = function.ty(value) == Type::Bool;
        self.candidates(function, value).any(|(own, _)| !is_boolean || is_comparison(self.literal[own].op))
    }

    /// Whether an `if` lies within one guest instruction, and tests what the guest never did, as a page lookup does.
    fn is_added_branch(&self, function: &Function, branch: Value) -> bool {
        let condition = function[branch].arg(0);
        let end_of_arm = function.body()[function.partner(branch)];
        let is_within_one = function[end_of_arm].offset == function[branch].offset;
        is_within_one && is_comparison(function[condition].op) && !self.knows(function, condition)
    }

    fn fit(&self, function: &Function, value: Value, bits: u32) -> Fit {
        let fits = self.candidates(function, value).map(|occurrence| self.envelopes[&occurrence].fit(bits, 0.0));
        fits.min().unwrap_or(Fit::Unknowable)
    }

    /// The reference's value at the same turn: that of the same operation if there is one, and else the last.
    fn counterpart(&self, function: &Function, (value, turn): Occurrence) -> Option<u32> {
        let inst = &function[value];
        let likeness = |&(own, own_turn): &Occurrence| {
            let own = &self.literal[own];
            (std::cmp::Reverse(own_turn.abs_diff(turn)), (own.op, own.immediate) == (inst.op, inst.immediate))
        };
        self.candidates(function, value).max_by_key(likeness).map(|occurrence| self.envelopes[&occurrence].exact)
    }
}
