//! Where each value is used. A phi uses each operand on the edge that brings it, and not where the phi itself stands.

use cranelift_entity::SecondaryMap;

use super::side_table;
use crate::{Function, Op, Value};

/// Visits each operand with the position at which it is read, in program order.
pub fn for_each_use(function: &Function, mut visit: impl FnMut(Value, usize)) {
    for (position, &value) in function.body().iter().enumerate() {
        let op = function[value].op;
        if op.is_edge() {
            for (_, incoming) in function.incoming(value) {
                visit(incoming, position);
            }
        } else if op != Op::Phi {
            for &operand in function.operands(value) {
                visit(operand, position);
            }
        }
    }
}

/// The positions of each value's first and last use.
pub struct Uses {
    spans: SecondaryMap<Value, Option<(u32, u32)>>,
}

impl Uses {
    /// Linear.
    pub fn of(function: &Function) -> Self {
        let mut spans = side_table(function, None);
        for_each_use(function, |value, position| {
            let first = spans[value].map_or(position as u32, |(first, _)| first);
            spans[value] = Some((first, position as u32));
        });
        Self { spans }
    }

    /// The position of a value's first use.
    pub fn first(&self, value: Value) -> Option<usize> {
        self.spans[value].map(|(first, _)| first as usize)
    }

    /// Whether a value is used at this position or a later one.
    #[inline]
    pub fn reaches(&self, value: Value, position: usize) -> bool {
        self.spans[value].is_some_and(|(_, last)| last as usize >= position)
    }
}
