//! Finds where a computed jump can lead, by evaluating its address in the lifted program.

use shaderlift_ir::{Function, Op, Space, Value, evaluate};

use crate::Error;
use crate::pipeline::{Compilation, Outcome};
use crate::rdna2::decode::{self, word_at};
use crate::rdna2::table;

const MAX_VALUES: usize = 256;
const MAX_DEPTH: u32 = 200;
const BUDGET: u32 = 20_000;

pub(crate) fn resolve_jumps(it: &mut Compilation) -> Result<Outcome, Error> {
    let program = it.program;
    let function = &it.module.entry;
    let notes = &it.guests.rdna2.notes;
    let targets = &mut it.guests.rdna2.choices.targets;
    let mut is_settled = true;
    let mut unknown = None;
    for &(site @ (returns_to, offset), address) in &notes.jumps {
        let is_call =
            decode::decode(&program.code, offset).is_ok_and(|jump| jump.control() == Some(table::Control::SwapPc));
        let may_return = returns_to != 0 && !is_call;
        match possible_values(function, &program.code, address).filter(|found| !found.is_empty()) {
            Some(found) if may_return && found == [u64::from(returns_to)] && !targets.contains_key(&site) => {}
            Some(found) => {
                let known = targets.entry(site).or_default();
                let count = known.len();
                known.extend(found.into_iter().map(|target| target as u32));
                known.sort_unstable();
                known.dedup();
                is_settled &= known.len() == count;
            }
            // A return address that passed through memory.
            None if may_return && !targets.contains_key(&site) => {}
            None => unknown = unknown.or(Some(offset)),
        }
    }
    match unknown {
        Some(offset) if is_settled => {
            Err(Error::unsupported("a jump or call goes to an address that is not known").at(offset))
        }
        _ if is_settled => Ok(Outcome::Continue),
        _ => Ok(Outcome::LiftAgain),
    }
}

/// Every value that `address` can take, sorted, if they are few.
pub fn possible_values(function: &Function, code: &[u8], address: Value) -> Option<Vec<u64>> {
    Search { function, code, budget: BUDGET }.values(address, 0)
}

struct Search<'a> {
    function: &'a Function,
    code: &'a [u8],
    budget: u32,
}

impl Search<'_> {
    /// Looks through everything that only chooses among values.
    fn values(&mut self, value: Value, depth: u32) -> Option<Vec<u64>> {
        let mut found = Vec::new();
        let mut pending = vec![value];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(value) = pending.pop() {
            self.budget = self.budget.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
            let operands = self.function.operands(value);
            match self.function[value].op {
                _ if !seen.insert(value) => {}
                Op::Undef => {}
                Op::Const => found.extend(self.function.constant(value)),
                Op::Phi => pending.extend(operands),
                Op::Select => pending.extend(&operands[1..]),
                Op::Bitcast | Op::Shuffle => pending.push(operands[0]),
                _ => found.extend(self.computed(value, depth).or_else(|| self.bounded(value))?),
            }
        }
        found.sort_unstable();
        found.dedup();
        (found.len() <= MAX_VALUES).then_some(found)
    }

    fn computed(&mut self, value: Value, depth: u32) -> Option<Vec<u64>> {
        let inst = &self.function[value];
        let mut choices = vec![[0; 3]];
        for (index, &operand) in inst.args().iter().enumerate().take_while(|_| inst.op.is_pure()) {
            let values = self.values(operand, depth + 1).filter(|values| values.len() * choices.len() <= MAX_VALUES)?;
            let extend =
                |choice: &[u64; 3], bits: u64| std::array::from_fn(|at| if at == index { bits } else { choice[at] });
            choices = choices.iter().flat_map(|choice| values.iter().map(move |&bits| extend(choice, bits))).collect();
        }
        let from = self.function.ty(*inst.args().first()?);
        let result = |bits: &[u64; 3]| match inst.space() {
            Some(Space::Data) => word_at(self.code, bits[0] as u32).map(u64::from),
            _ => evaluate(inst.op, inst.ty, inst.immediate, from, *bits),
        };
        choices.iter().map(result).collect()
    }

    /// An index that a mask or a minimum keeps small.
    fn bounded(&self, value: Value) -> Option<Vec<u64>> {
        let inst = &self.function[value];
        let bound = u64::from(self.function.upper_bound(value));
        let mask = if inst.op == Op::And { self.function.constant(inst.arg(1)) } else { None };
        let fits = |bits: &u64| mask.is_none_or(|mask| bits & !mask == 0);
        (bound < 16 * MAX_VALUES as u64).then(|| (0..=bound).filter(fits).collect())
    }
}
