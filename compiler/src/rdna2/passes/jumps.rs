//! Finds where each computed jump or call can lead, by evaluating its address in the lifted program.
//!
//! The address is traced back through phis and selects, and arithmetic is evaluated on every combination of what its
//! operands can be. An operand that is no constant counts if it is provably small, as a clamped index into a table is.
//! New targets are new code, so the program is lifted again until no more turn up. A jump whose targets cannot all be
//! found is an error, so none is ever missed.
//!
//! A call may also take its pointer from user data or from memory. Such a call is *open*: its targets are all the functions
//! in the program's image, and it compares its pointer with each.

use shaderlift_ir::analysis::Origins;
use shaderlift_ir::{Function, Op, Space, Value, evaluate};

use crate::Error;
use crate::pipeline::{Compilation, Outcome};
use crate::rdna2::decode::{self, word_at};
use crate::rdna2::flow::ANY_OTHER_TARGET;
use crate::rdna2::functions::function_entries;
use crate::rdna2::lift::Choices;
use crate::rdna2::table::Control;

const MAX_VALUES: usize = 256;
const MAX_DEPTH: u32 = 200;
const BUDGET: usize = 20_000;

pub(crate) fn resolve_jumps(it: &mut Compilation) -> Result<Outcome, Error> {
    let program = it.program;
    let function = &it.module.entry;
    let notes = &it.guests.rdna2.notes;
    let Choices { targets, open_calls, .. } = &mut it.guests.rdna2.choices;
    let mut has_no_new_targets = true;
    let mut unknown = None;
    for &(site @ (returns_to, offset), address) in &notes.jumps {
        let control = decode::decode(&program.code, offset).ok().and_then(|jump| jump.control());
        let may_return = returns_to != 0 && control == Some(Control::SetPc) && !targets.contains_key(&site);
        let found = match open_calls.contains(&offset) {
            true => {
                Some(function_entries(&program.code).into_iter().chain([ANY_OTHER_TARGET]).map(u64::from).collect())
            }
            false => possible_values(function, &program.code, address).filter(|found| !found.is_empty()),
        };
        match found {
            Some(found) if may_return && found == [u64::from(returns_to)] => {}
            Some(found) => {
                let known = targets.entry(site).or_default();
                let count = known.len();
                known.extend(found.into_iter().map(|target| target as u32));
                known.sort_unstable();
                known.dedup();
                has_no_new_targets &= known.len() == count;
            }
            // This may be a return address that passed through memory, which `check_returns` looks at.
            None if may_return => {}
            None => unknown = unknown.or(Some((offset, control))),
        }
    }
    match unknown {
        _ if !has_no_new_targets => Ok(Outcome::LiftAgain),
        Some((offset, Some(Control::SwapPc))) if !function_entries(&program.code).is_empty() => {
            open_calls.push(offset);
            Ok(Outcome::LiftAgain)
        }
        Some((offset, _)) => Err(unknown_target(offset)),
        None => Ok(Outcome::Continue),
    }
}

pub(super) fn unknown_target(offset: u32) -> Error {
    Error::unsupported("a jump or call goes to an address that is not known").at(offset)
}

/// Every value that `address` can take, sorted, if they are few.
pub(super) fn possible_values(function: &Function, code: &[u8], address: Value) -> Option<Vec<u64>> {
    Search { function, code, budget: BUDGET }.values(address, 0)
}

struct Search<'a> {
    function: &'a Function,
    code: &'a [u8],
    budget: usize,
}

impl Search<'_> {
    /// Looks through everything that only chooses among values.
    fn values(&mut self, value: Value, depth: u32) -> Option<Vec<u64>> {
        let mut found = Vec::new();
        let mut origins = Origins::of(self.function, value);
        while let Some(origin) = origins.next() {
            self.budget = self.budget.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
            let inst = &self.function[origin];
            match inst.op {
                Op::Const => found.extend(inst.constant()),
                // Whichever lane this reads, it is one of the values that the register can have.
                Op::Shuffle => origins.follow(inst.arg(0)),
                _ => found.extend(self.computed(origin, depth).or_else(|| self.bounded(origin))?),
            }
        }
        self.budget = self.budget.checked_sub(origins.cost() - 1)?;
        found.sort_unstable();
        found.dedup();
        (found.len() <= MAX_VALUES).then_some(found)
    }

    /// The results of an instruction, for every combination of the values of its operands.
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
