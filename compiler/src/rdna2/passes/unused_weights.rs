//! Removes the barycentric weights and the inputs at vertices that can reach no result.
//!
//! A register starts with a weight, and a compiler later uses it for something else, in two arms of which each lane takes
//! one. Between the arms, the weight still seems to be alive:
//!
//! ```text
//! if %c: %a = ...         %p = phi %a, %weight
//! if !%c: %b = ...        %q = phi %b, %p         %weight reaches %q only where %c is false and true
//! ```
//!
//! That alone would make the shader need a feature that many hosts lack. So a dataflow analysis finds, for each value, the
//! conditions that must hold if a weight is to reach it, and drops the ways on which they contradict each other. Only
//! conditions outside loops count, since each of those has one value in a lane's whole run. It takes linear time.

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::{Analysis, Facts, Regions, solve};
use shaderlift_ir::{Builder, Function, Module, Op, OpSet, Type, Value, splice};

use super::condition::{Condition, for_each_implied};

const SOURCES: OpSet = OpSet::of(&[Op::Barycentric, Op::LinearBarycentric, Op::InputOfVertex]);

pub(crate) fn remove_unused_weights(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !function.ops().meets(SOURCES) {
        return;
    }
    let regions = Regions::of(function);
    let flow = WeightFlow::new(function, &regions);
    let facts = solve(function, &flow);
    // Whatever is not pure may show the value, to memory, to control flow or to another lane.
    let shows_weight = |&value: &Value| {
        let op = function[value].op;
        !op.is_pure() && op != Op::Phi && facts[value].is_some()
    };
    if function.body().iter().any(shows_weight) {
        return;
    }
    let sources: Vec<Value> =
        function.body().iter().copied().filter(|&value| SOURCES.contains(function[value].op)).collect();
    splice(&mut module.entry, b, &sources, |_| b.float(Type::F32, 0.0));
}

/// A conjunction of conditions, with a bit for each condition that is true and one for each that is false.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Conjunction {
    holds: u128,
    fails: u128,
}

impl Conjunction {
    fn and(self, other: Self) -> Self {
        Self { holds: self.holds | other.holds, fails: self.fails | other.fails }
    }

    /// What is true wherever either one is.
    fn or(self, other: Self) -> Self {
        Self { holds: self.holds & other.holds, fails: self.fails & other.fails }
    }

    fn is_possible(self) -> bool {
        self.holds & self.fails == 0
    }
}

struct WeightFlow<'a> {
    function: &'a Function,
    regions: &'a Regions,
    /// What is known in the two arms of each `if` and `select`.
    arms: FxHashMap<Value, [Conjunction; 2]>,
}

impl<'a> WeightFlow<'a> {
    fn new(function: &'a Function, regions: &'a Regions) -> Self {
        let choices = || function.body().iter().filter(|&&value| matches!(function[value].op, Op::If | Op::Select));
        // Only a condition that is tested twice can contradict itself, so only those get one of the bits.
        let mut first_testers = FxHashMap::default();
        let mut bits = FxHashMap::default();
        for &choice in choices() {
            for truth in [true, false] {
                for_each_implied(function, function[choice].arg(0), truth, &mut |value, _| {
                    let (condition, _) = Condition::of(function, value);
                    let is_retested = *first_testers.entry(condition).or_insert(choice) != choice;
                    let next_bit = 1u128.checked_shl(bits.len() as u32).unwrap_or(0);
                    if is_retested && regions.innermost_loop(value).is_none() {
                        bits.entry(condition).or_insert(next_bit);
                    }
                });
            }
        }

        let mut flow = Self { function, regions, arms: FxHashMap::default() };
        for &choice in choices() {
            let around = flow.known_at(choice);
            let arms = [true, false].map(|truth| {
                let mut known = around;
                for_each_implied(function, function[choice].arg(0), truth, &mut |value, truth| {
                    let (condition, is_opposite) = Condition::of(function, value);
                    let side = if truth == is_opposite { &mut known.fails } else { &mut known.holds };
                    *side |= bits.get(&condition).unwrap_or(&0);
                });
                known
            });
            flow.arms.insert(choice, arms);
        }
        flow
    }

    /// What the `if`s around an instruction say.
    fn known_at(&self, value: Value) -> Conjunction {
        let Self { function, regions, .. } = *self;
        let innermost_if = regions.constructs(value).find(|&opener| function[opener].op == Op::If);
        innermost_if.map_or(Conjunction::default(), |opener| {
            let is_in_else = regions.position(value) > Some(function.partner(opener));
            self.arms[&opener][usize::from(is_in_else)]
        })
    }

    /// What is known wherever an instruction takes the operand of this number.
    fn known_at_operand(&self, value: Value, index: usize) -> Conjunction {
        match self.function[value].op {
            Op::Select if index > 0 => self.arms[&value][index - 1],
            Op::Phi if let Some(arms) = self.arms.get(&self.regions.opener_of(self.regions.join_of(value))) => {
                arms[index]
            }
            _ => self.known_at(value),
        }
    }
}

impl Analysis for WeightFlow<'_> {
    /// What must hold for a weight to reach the value, or `None` if none can.
    type Fact = Option<Conjunction>;
    const UNREACHED: Self::Fact = None;
    const UNKNOWN: Self::Fact = Some(Conjunction { holds: 0, fails: 0 });

    fn transfer(&self, value: Value, facts: &Facts<Self::Fact>) -> Self::Fact {
        if SOURCES.contains(self.function[value].op) {
            return Self::UNKNOWN;
        }
        let operands = self.function.operands(value).iter().enumerate();
        let ways =
            operands.filter_map(|(index, &operand)| Some(facts[operand]?.and(self.known_at_operand(value, index))));
        ways.filter(|way| way.is_possible()).reduce(Conjunction::or)
    }
}
