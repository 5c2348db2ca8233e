//! Atomic updates.

use shaderlift_ir::{AtomicOp, Builder, Comparison, Space, Type, Value};

use super::integer::min_max;
use super::{Lifter, Words, words_from};
use crate::rdna2::decode::Operand;
use crate::rdna2::table::{Kind, Update};

#[derive(Clone, Copy)]
pub(super) struct Atomic {
    pub update: Update,
    pub kind: Kind,
    /// As `i32` or `i64`.
    pub data: Value,
    /// What a compare-and-swap expects, or the second operand of the updates that have one.
    pub other: Value,
}

impl Lifter<'_> {
    pub(super) fn atomic_operands(&self, update: Update, kind: Kind, data: Operand, other: Operand) -> Atomic {
        let read = |register: Operand| if kind.bits() == 64 { self.pair(register) } else { self.word(register) };
        let has_other = matches!(update, Update::CompareSwap | Update::MaskOr | Update::Wrap);
        Atomic { update, kind, data: read(data), other: read(if has_other { other } else { data }) }
    }
}

pub(super) fn split(b: &Builder, value: Value) -> Words {
    match b.ty(value) {
        Type::I64 => words_from(b, 2, |index| if index == 0 { b.low(value) } else { b.high(value) }),
        _ => words_from(b, 1, |_| value),
    }
}

impl Atomic {
    /// The operation that every target has for this, with its operand.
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

    /// What a place that held `old` holds afterwards.
    pub fn updated(self, b: &Builder, old: Value) -> Value {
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
            Update::Min | Update::Max => min_max(b, kind, update == Update::Max, typed(old), typed(data)),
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

    /// Gives the old value.
    pub fn apply(self, b: &Builder, space: Space, address: Value) -> Words {
        let ty = b.ty(self.data);
        let old = match self.native(b) {
            _ if space == Space::Local => {
                let word = |at: u32| b.load(space, Type::I32, b.iadd(address, at));
                let old = if ty == Type::I64 { b.pack(word(0), word(4)) } else { word(0) };
                let new = split(b, self.updated(b, old));
                for index in 0..self.kind.words() {
                    b.store(space, b.iadd(address, 4 * index as u32), new[index]);
                }
                old
            }
            Some((AtomicOp::CompareSwap, data)) => b.compare_swap(space, address, data, self.other),
            Some((op, data)) => b.atomic(space, op, address, data),
            None => b.atomic_update(space, ty, address, |old| self.updated(b, old)),
        };
        split(b, old)
    }
}
