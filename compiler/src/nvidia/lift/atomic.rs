//! Atomics on memory, and what they share with those on images.

use shaderlift_ir::{AtomicOp, Rounding, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::encoding::names::{COMPARE_AND_STORE, COMPARE_AND_SWAP};
use crate::nvidia::encoding::{Field, Instruction};

/// How an atomic reads its bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float,
    Halves,
}

/// An atomic instruction's operation and operands.
#[derive(Clone, Copy)]
pub(super) struct Atomic {
    operation: u32,
    number: Number,
    /// `i32` or `i64`.
    pub ty: Type,
    pub value: Value,
    /// Of a compare-and-swap.
    pub expected: Option<Value>,
}

impl Atomic {
    /// The operation, if targets have it.
    pub fn native(&self) -> Option<AtomicOp> {
        let signed = self.number == Number::Signed;
        Some(match (self.operation, self.number) {
            _ if self.expected.is_some() => AtomicOp::CompareSwap,
            (8, _) => AtomicOp::Swap,
            (3 | 4, _) | (_, Number::Float | Number::Halves) => return None,
            (0, _) => AtomicOp::Add,
            (1, _) if signed => AtomicOp::SMin,
            (1, _) => AtomicOp::UMin,
            (2, _) if signed => AtomicOp::SMax,
            (2, _) => AtomicOp::UMax,
            (5, _) => AtomicOp::And,
            (6, _) => AtomicOp::Or,
            _ => AtomicOp::Xor,
        })
    }
}

impl Lifter<'_> {
    pub(super) fn atomic_operands(&self, i: &Instruction, size: u32) -> Lifted<Atomic> {
        let (number, is_long) = match size {
            0 if i.flag(Field::Signed) => (Number::Signed, i.flag(Field::Long)),
            0 | 2 => (Number::Unsigned, size == 2 || i.flag(Field::Long)),
            1 | 5 => (Number::Signed, size == 5),
            4 => (Number::Halves, false),
            _ => (Number::Float, size == 6),
        };
        let operation = i.get(Field::Operation);
        let data = i.register(Field::Data);
        let ty = if is_long { Type::I64 } else { Type::I32 };
        let first = if i.flag(Field::PlusOne) { self.b.i32(1) } else { self.read(data, ty) };
        if ![COMPARE_AND_SWAP, COMPARE_AND_STORE].contains(&(operation as u16)) {
            if matches!(number, Number::Float | Number::Halves) && matches!(operation, 3..8) {
                return Err("floats have no such atomic operation");
            }
            return Ok(Atomic { operation, number, ty, value: first, expected: None });
        }
        // The new value has a register of its own, or follows the expected one. Maxwell can name zero for either.
        let second = if i.has(Field::Data2) { i.register(Field::Data2) } else { data.plus(ty.bits() / 32) };
        let (expected, value) = match i.get(Field::Mode) {
            0 => (first, self.read(second, ty)),
            1 => (self.b.constant(ty, 0), first),
            _ => (first, self.b.constant(ty, 0)),
        };
        Ok(Atomic { operation, number, ty, value, expected: Some(expected) })
    }

    /// What replaces `old` under an operation that targets lack.
    pub(super) fn updated(&self, atomic: &Atomic, old: Value) -> Value {
        let b = self.b;
        let operand = atomic.value;
        let float = |x: Value, y: Value| match atomic.operation {
            0 => b.fadd(x, y),
            1 => b.fmin(x, y),
            _ => b.fmax(x, y),
        };
        match (atomic.number, atomic.ty) {
            (Number::Halves, _) => self.pack_halves(
                [0, 1].map(|lane| float(self.half(old, lane), self.half(operand, lane))),
                Rounding::Nearest,
            ),
            (Number::Float, Type::I64) => b.float_bits(float(b.cast(old, Type::F64), b.cast(operand, Type::F64))),
            (Number::Float, _) => {
                let flushed = |value: Value| if self.module.exact_denormals { b.fflush(value) } else { value };
                b.float_bits(flushed(float(flushed(b.cast(old, Type::F32)), flushed(b.cast(operand, Type::F32)))))
            }
            _ if atomic.operation == 3 => b.select(b.ule(operand, old), 0, b.iadd(old, 1)),
            _ => b.select(b.or(b.ieq(old, 0), b.ult(operand, old)), operand, b.isub(old, 1)),
        }
    }

    pub(super) fn atomic(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let (space, address) = self.address(i)?;
        let atomic = self.atomic_operands(i, i.get(Field::Size))?;
        let result = match (atomic.expected, atomic.native()) {
            (Some(expected), _) => {
                let old = b.compare_swap(space, address, atomic.value, expected);
                if atomic.operation == u32::from(COMPARE_AND_STORE) { b.bool_to_int(b.ieq(old, expected)) } else { old }
            }
            (None, Some(op)) => b.atomic(space, op, address, atomic.value),
            (None, None) => b.atomic_update(space, atomic.ty, address, |old| self.updated(&atomic, old)),
        };
        self.report_resident(i);
        self.set_result(i, result);
        Ok(())
    }
}
