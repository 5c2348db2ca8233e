//! Estimates what a value is in one thread of a merged program's first group, to read a layout off its addresses.
//!
//! Whatever does not follow from the thread's number counts as 0, and a lane counts as active. So the result is only
//! good for a guess that is then listed as an assumption.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Function, Immediate, Module, Op, System, Value, evaluate};

/// An address has no longer chain of arithmetic behind it.
const MAX_DEPTH: u32 = 64;

pub(super) fn value_in_thread(module: &Module, value: Value, thread: u32) -> u32 {
    let mut evaluator = Evaluator { function: &module.entry, thread, lanes: module.lanes, known: FxHashMap::default() };
    evaluator.value(value, 0).bits as u32
}

#[derive(Clone, Copy, Default)]
struct Estimate {
    bits: u64,
    is_exact: bool,
}

struct Evaluator<'a> {
    function: &'a Function,
    thread: u32,
    lanes: u32,
    known: FxHashMap<Value, Estimate>,
}

impl Evaluator<'_> {
    fn value(&mut self, value: Value, depth: u32) -> Estimate {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let estimate = if depth < MAX_DEPTH { self.compute(value, depth + 1) } else { Estimate::default() };
        self.known.insert(value, estimate);
        estimate
    }

    fn compute(&mut self, value: Value, depth: u32) -> Estimate {
        let function = self.function;
        let inst = &function[value];
        let exactly = |bits: u64| Estimate { bits, is_exact: true };
        match (inst.op, inst.immediate) {
            (Op::Const, _) => inst.constant().map(exactly).unwrap_or_default(),
            (_, Immediate::System(System::LocalIndex)) => exactly(self.thread.into()),
            (Op::LaneBit, _) => {
                let mask = self.value(inst.arg(0), depth);
                Estimate { bits: mask.bits >> (self.thread % self.lanes) & 1, ..mask }
            }
            (Op::Select, _) => {
                let condition = self.value(inst.arg(0), depth);
                self.value(inst.arg(if condition.is_exact && condition.bits == 0 { 2 } else { 1 }), depth)
            }
            (Op::Phi, _) => self.value(function.operands(value)[0], depth),
            (op, immediate) if op.is_pure() && !inst.args().is_empty() => {
                let mut bits = [0; 3];
                let mut is_exact = true;
                for (own, &operand) in bits.iter_mut().zip(inst.args()) {
                    let estimate = self.value(operand, depth);
                    *own = estimate.bits;
                    is_exact &= estimate.is_exact;
                }
                let result = evaluate(op, inst.ty, immediate, function.ty(inst.arg(0)), bits);
                result.map(|bits| Estimate { bits, is_exact }).unwrap_or_default()
            }
            _ => Estimate::default(),
        }
    }
}
