//! Where each instruction stands: its position in the body, and the constructs around it.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::side_table;
use crate::{Function, Op, Value};

/// The nesting of a function's `if`s and `loop`s. A construct is named by its opener, the `if` or `loop` instruction.
///
/// The markers `if`, `else`, `end_if`, `loop` and `end_loop` count as outside their own construct. The phis of a loop's
/// header are inside the loop.
pub struct Regions {
    places: SecondaryMap<Value, Place>,
    edges: SecondaryMap<Value, EdgeLinks>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// One more than the position, so that 0 stands for a value that is not in the body.
    ordinal: u32,
    construct: PackedOption<Value>,
    innermost_loop: PackedOption<Value>,
    /// For a phi, the marker that it follows. For `else`, `end_if` and `end_loop`, their opener.
    owner: PackedOption<Value>,
}

/// The edges into each join, as a linked list. `loop` and `end_if` are both joins and edges.
#[derive(Clone, Copy, Default)]
struct EdgeLinks {
    last_into_here: PackedOption<Value>,
    previous_into_same_join: PackedOption<Value>,
}

impl Regions {
    /// Linear.
    pub fn of(function: &Function) -> Self {
        let mut places = side_table(function, Place::default());
        let mut edges = SecondaryMap::<Value, EdgeLinks>::new();
        let mut here = Place::default();
        let mut last_marker = None;
        for (ordinal, &value) in (1..).zip(function.body()) {
            let op = function[value].op;
            places[value] = match (op, here.construct.expand()) {
                (Op::Else | Op::EndIf | Op::EndLoop, Some(opener)) => {
                    Place { ordinal, owner: opener.into(), ..places[opener] }
                }
                (Op::Phi, _) => Place { ordinal, owner: last_marker.into(), ..here },
                _ => Place { ordinal, owner: None.into(), ..here },
            };
            match op {
                Op::If => here.construct = value.into(),
                Op::Loop => here = Place { construct: value.into(), innermost_loop: value.into(), ..here },
                Op::EndIf | Op::EndLoop => here = places[value],
                _ => {}
            }
            if op.is_control() {
                last_marker = Some(value);
            }
            if op.is_edge() {
                let join = function.body()[function.join(value)];
                edges[value].previous_into_same_join = edges[join].last_into_here;
                edges[join].last_into_here = value.into();
            }
        }
        Self { places, edges }
    }

    /// A value's position in the body. Constants, `undef` and dead instructions have none.
    #[inline]
    pub fn position(&self, value: Value) -> Option<usize> {
        (self.places[value].ordinal as usize).checked_sub(1)
    }

    /// The innermost `if` or `loop` around a value.
    #[inline]
    pub fn construct(&self, value: Value) -> Option<Value> {
        self.places[value].construct.expand()
    }

    /// The innermost `loop` around a value.
    #[inline]
    pub fn innermost_loop(&self, value: Value) -> Option<Value> {
        self.places[value].innermost_loop.expand()
    }

    /// Whether a value stands outside all control flow.
    pub fn is_outermost(&self, value: Value) -> bool {
        self.construct(value).is_none()
    }

    /// The constructs around a value, from the innermost outwards.
    pub fn constructs(&self, value: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(self.construct(value), |&opener| self.construct(opener))
    }

    /// The loops around a value, from the innermost outwards.
    pub fn loops(&self, value: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(self.innermost_loop(value), |&header| self.innermost_loop(header))
    }

    /// The outermost construct around a value, or the value itself if it is in none.
    pub fn statement(&self, value: Value) -> Value {
        self.constructs(value).last().unwrap_or(value)
    }

    /// The `end_if`, `loop` or `end_loop` at which a phi joins its operands.
    #[inline]
    pub fn join_of(&self, phi: Value) -> Value {
        self.places[phi].owner.expand().unwrap_or(phi)
    }

    /// The instructions that take an edge into an `end_if`, a `loop` or an `end_loop`, from the last to the first.
    pub fn edges_into(&self, join: Value) -> impl Iterator<Item = Value> {
        let last = self.edges[join].last_into_here.expand();
        std::iter::successors(last, |&edge| self.edges[edge].previous_into_same_join.expand())
    }

    /// The instructions that may run just before one. A flow-sensitive analysis joins the states after these.
    ///
    /// An `else` stands for the start of the second arm, so its predecessor is the `if`.
    pub fn predecessors<'a>(&'a self, function: &'a Function, value: Value) -> impl Iterator<Item = Value> + 'a {
        let falls_into = move |later: Value| {
            let earlier = function.body()[self.position(later)?.checked_sub(1)?];
            let leaves = matches!(function[earlier].op, Op::Break | Op::Continue | Op::Return);
            (!leaves).then_some(earlier)
        };
        let straight = match function[value].op {
            Op::Else => Some(self.opener_of(value)),
            Op::EndIf | Op::Loop | Op::EndLoop => None,
            _ => falls_into(value),
        };
        let jumps = self.edges_into(value).filter_map(move |edge| match function[edge].op {
            Op::Break | Op::Continue => Some(edge),
            _ => falls_into(edge),
        });
        straight.into_iter().chain(jumps)
    }

    /// The `if` or `loop` that a marker belongs to. An opener is its own.
    #[inline]
    pub fn opener_of(&self, marker: Value) -> Value {
        self.places[marker].owner.expand().unwrap_or(marker)
    }
}
