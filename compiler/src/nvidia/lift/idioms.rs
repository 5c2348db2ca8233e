//! What the lifter remembers of recent results, in order to put together what the guest's compiler split.
//!
//! For example, a 64-bit addition is two instructions. The first records how its carry was made. The second finds that
//! record, and builds one `i64` addition, which later passes can recognise as an address.
//!
//! A record is true of its value wherever that value is seen, so none is ever withdrawn. Only the latest are kept, and
//! a forgotten one only costs a longer translation.

use shaderlift_ir::Value;

use crate::nvidia::registers::Register;

/// What is known about how a value was made.
#[derive(Clone, Copy)]
pub(crate) enum Idiom {
    /// The carry out of `a + b` or `a - b`, whose low word `sum` went to `register`.
    Carry { a: Value, b: Value, subtracts: bool, sum: Value, register: Register },
    /// The product of the low halves of `a` and `b`, plus `c`.
    LowProduct { a: Value, b: Value, c: Value },
    /// The low half of `a` times the high half of `b`, under the low half of `b`.
    CrossProduct { a: Value, b: Value },
    /// `product`, which is `a * b`, made zero where a factor is.
    ZeroingProduct { a: Value, b: Value, product: Value },
    /// These values in the lanes of a quad that have one, and `rest` in the others.
    ByLane { lanes: [Option<Value>; 4], rest: Value },
    /// The packed position of this sample in its pixel.
    SampleOffset(Value),
}

const CAPACITY: usize = 32;

/// A ring of the latest records.
pub(crate) struct Idioms {
    records: [Option<(Value, Idiom)>; CAPACITY],
    /// The number of records that were ever made.
    count: usize,
    is_literal: bool,
}

impl Idioms {
    /// A literal lift keeps only the records without which the IR cannot say what the code does.
    pub fn new(is_literal: bool) -> Self {
        Self { records: [None; CAPACITY], count: 0, is_literal }
    }

    pub fn record(&mut self, value: Value, idiom: Idiom) {
        if self.is_literal && !matches!(idiom, Idiom::ByLane { .. } | Idiom::SampleOffset(_)) {
            return;
        }
        self.records[self.count % CAPACITY] = Some((value, idiom));
        self.count += 1;
    }

    /// Returns the latest record about a value.
    pub fn find(&self, value: Value) -> Option<Idiom> {
        let kept = self.count.saturating_sub(CAPACITY)..self.count;
        let mut latest_first = kept.rev().filter_map(|index| self.records[index % CAPACITY]);
        latest_first.find_map(|(recorded, idiom)| (recorded == value).then_some(idiom))
    }
}
