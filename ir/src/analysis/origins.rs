//! Looks through the instructions that only choose among values.
//!
//! ```text
//! %p = select %c, %a, %b
//! %q = phi %p, undef, %q      the origins of %q are %a and %b
//! ```

use rustc_hash::FxHashSet;

use crate::{Function, Op, Value};

/// The values that one value may be: what lies behind its phis, selects and casts. Each is given once, and `undef`
/// never. The walk is linear in what it visits, and allocates nothing for a value that is its own origin.
pub struct Origins<'a, Stop = fn(Value) -> bool> {
    function: &'a Function,
    first: Option<Value>,
    pending: Vec<Value>,
    visited: FxHashSet<Value>,
    stops_at: Stop,
}

impl<'a> Origins<'a> {
    /// The origins of `value`.
    pub fn of(function: &'a Function, value: Value) -> Self {
        Self { function, first: Some(value), pending: Vec::new(), visited: FxHashSet::default(), stops_at: |_| false }
    }

    /// Gives a phi or select for which `stops_at` holds as an origin, and does not look behind it.
    pub fn stopping_at<Stop: Fn(Value) -> bool>(self, stops_at: Stop) -> Origins<'a, Stop> {
        let Self { function, first, pending, visited, .. } = self;
        Origins { function, first, pending, visited, stops_at }
    }
}

impl<Stop> Origins<'_, Stop> {
    /// Adds the origins of another value, for a caller that can look through more kinds of instruction.
    pub fn follow(&mut self, value: Value) {
        self.pending.push(value);
    }

    /// How many values the walk has looked at, for a caller with a budget.
    pub fn cost(&self) -> usize {
        self.visited.len().max(1)
    }

    /// The phis, selects and origins that the walk has looked at.
    pub fn into_visited(self) -> FxHashSet<Value> {
        self.visited
    }
}

impl<Stop: Fn(Value) -> bool> Iterator for Origins<'_, Stop> {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let function = self.function;
        if let Some(first) = self.first.take().map(|value| function.uncast(value)) {
            if !matches!(function[first].op, Op::Phi | Op::Select | Op::Undef) {
                return Some(first);
            }
            self.pending.push(first);
        }
        while let Some(value) = self.pending.pop().map(|value| function.uncast(value)) {
            match function[value].op {
                _ if !self.visited.insert(value) => {}
                Op::Undef => {}
                Op::Phi if !(self.stops_at)(value) => self.pending.extend(function.operands(value)),
                Op::Select if !(self.stops_at)(value) => self.pending.extend(&function.operands(value)[1..]),
                _ => return Some(value),
            }
        }
        None
    }
}

/// What `describe` says of every origin of `value`, if it knows them all and says the same of each.
pub fn common_origin<T: PartialEq>(
    function: &Function,
    value: Value,
    describe: impl FnMut(Value) -> Option<T>,
) -> Option<T> {
    let mut descriptions = Origins::of(function, value).map(describe);
    let first = descriptions.next()??;
    descriptions.all(|other| other.as_ref() == Some(&first)).then_some(first)
}
