//! Atomic updates, in any memory and on images.
//!
//! Targets have the common integer updates. Any other becomes a loop around a compare-and-swap.

use shaderlift_ir::{AtomicOp, Builder, Comparison, Space, Type, Value};

use super::Lifter;
use super::integer::{maximum, minimum};
use super::words::{Words, from_integer};
use crate::rdna2::decode::Operand;
use crate::rdna2::table::{Kind, Update};

/// An atomic update whose operands have been read. They are `i32` or `i64`, even for an update of floats.
#[derive(Clone, Copy)]
pub(super) struct Atomic {
    pub update: Update,
    pub kind: Kind,
    pub data: Value,
    /// The value that a compare-and-swap expects, or the second operand of another update that has one.
    pub other: Value,
}

impl Lifter<'_> {
    pub(super) fn read_atomic(&self, update: Update, kind: Kind, data: Operand, other: Operand) -> Atomic {
        let read = |register: Operand| if kind.bits() == 64 { self.pair(register) } else { self.word(register) };
        let data = read(data);
        let other = if update.has_two_operands() { read(other) } else { data };
        Atomic { update, kind, data, other }
    }
}

impl Atomic {
    /// Returns the IR's own atomic operation for this update, if there is one, and its operand.
    pub fn native(self, b: &Builder) -> Option<(AtomicOp, Value)> {
        let signed = self.kind.is_signed();
        let op = match self.update {
            _ if self.kind.is_float() => return None,
            Update::Sub => return Some((AtomicOp::Add, b.isub(0, self.data))),
            Update::Swap => AtomicOp::Swap,
            Update::CompareSwap => AtomicOp::CompareSwap,
            Update::Add => AtomicOp::Add,
            Update::Min if signed => AtomicOp::SMin,
            Update::Min => AtomicOp::UMin,
            Update::Max if signed => AtomicOp::SMax,
            Update::Max => AtomicOp::UMax,
            Update::And => AtomicOp::And,
            Update::Or => AtomicOp::Or,
            Update::Xor => AtomicOp::Xor,
            _ => return None,
        };
        Some((op, self.data))
    }

    /// Returns the value that replaces `old`.
    pub fn new_value(self, b: &Builder, old: Value) -> Value {
        let Self { update, kind, data, other } = self;
        let typed = |bits: Value| b.cast(bits, kind.ty());
        let new = match update {
            Update::Swap => data,
            Update::CompareSwap if kind.is_float() => {
                b.select(b.fcompare(Comparison::Eq, typed(old), typed(other)), data, old)
            }
            Update::CompareSwap => b.select(b.ieq(old, other), data, old),
            Update::Add if kind.is_float() => b.fadd(typed(old), typed(data)),
            Update::Add => b.iadd(old, data),
            Update::Sub => b.isub(old, data),
            Update::SubReversed => b.isub(data, old),
            Update::SubClamped => b.isub(old, b.umin(old, data)),
            Update::Min => minimum(b, kind, typed(old), typed(data)),
            Update::Max => maximum(b, kind, typed(old), typed(data)),
            Update::And => b.and(old, data),
            Update::Or => b.or(old, data),
            Update::Xor => b.xor(old, data),
            Update::Increment => b.select(b.ule(data, old), 0, b.iadd(old, 1)),
            Update::Decrement => b.umin(b.isub(old, 1), data),
            Update::MaskOr => b.or(b.and(old, b.not(data)), other),
            Update::Wrap => b.select(b.ule(data, old), b.isub(old, data), b.iadd(old, other)),
        };
        b.cast(new, b.ty(old))
    }

    /// Updates memory, and returns the old value.
    pub fn apply(self, b: &Builder, space: Space, address: Value) -> Words {
        let old = match self.native(b) {
            _ if space == Space::Local => self.apply_privately(b, address),
            Some((AtomicOp::CompareSwap, data)) => b.compare_swap(space, address, data, self.other),
            Some((op, data)) => b.atomic(space, op, address, data),
            None => b.atomic_update(space, b.ty(self.data), address, |old| self.new_value(b, old)),
        };
        from_integer(b, old)
    }

    /// No other lane can reach private memory, so a load and a store will do there.
    fn apply_privately(self, b: &Builder, address: Value) -> Value {
        let load = |offset: u32| b.load(Space::Local, Type::I32, b.iadd(address, offset));
        let old = if b.ty(self.data) == Type::I64 { b.pack(load(0), load(4)) } else { load(0) };
        let new = from_integer(b, self.new_value(b, old));
        for (index, &word) in (0..).zip(&new[..self.kind.words()]) {
            b.store(Space::Local, b.iadd(address, 4 * index), word);
        }
        old
    }
}
