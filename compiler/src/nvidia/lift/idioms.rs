//! What the lifter remembers of recent results, in order to put together what the guest's compiler split.
//!
//! A note is true of its value wherever that value is seen, so none is ever withdrawn. A forgotten note only
//! costs a longer translation.

use shaderlift_ir::Value;

use crate::nvidia::registers::Register;

#[derive(Clone, Copy)]
pub(crate) enum Idiom {
    /// The carry out of `a + b` or `a - b`, whose low word `sum` went to `register`.
    Carry { a: Value, b: Value, subtracts: bool, sum: Value, register: Register },
    /// A carry whose meaning on the hardware is not known.
    DoubtfulCarry,
    /// The product of the low halves of `a` and `b`, plus `c`.
    LowProduct { a: Value, b: Value, c: Value },
    /// The low half of `a` times the high half of `b`, under the low half of `b`.
    CrossProduct { a: Value, b: Value },
    /// These values in the lanes of a quad that have one, and `rest` in the others.
    ByLane { lanes: [Option<Value>; 4], rest: Value },
    /// The packed position of this sample in its pixel.
    SampleOffset(Value),
}

const KEPT: usize = 32;

#[derive(Default)]
pub(crate) struct Idioms {
    notes: [Option<(Value, Idiom)>; KEPT],
    count: usize,
}

impl Idioms {
    pub fn note(&mut self, value: Value, idiom: Idiom) {
        self.notes[self.count % KEPT] = Some((value, idiom));
        self.count += 1;
    }

    /// The latest note on a value.
    pub fn of(&self, value: Value) -> Option<Idiom> {
        let latest_first = (self.count.saturating_sub(KEPT)..self.count).rev();
        latest_first.filter_map(|index| self.notes[index % KEPT]).find(|note| note.0 == value).map(|note| note.1)
    }
}
