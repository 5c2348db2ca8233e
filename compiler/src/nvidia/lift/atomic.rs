//! Atomics on memory, and what they share with those on images.
//!
//! Targets lack some of the guest's operations, such as the wrapping increment and those on floats. Each of those
//! becomes a loop around a compare-and-swap.

use shaderlift_ir::{AtomicOp, Rounding, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{AtomicOperation, AtomicType, SwapOperands};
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
    operation: AtomicOperation,
    number: Number,
    /// The type of the bits, which is `i32` or `i64`.
    pub ty: Type,
    pub value: Value,
    /// The value that a compare-and-swap expects to find.
    pub expected: Option<Value>,
}

impl Atomic {
    /// Returns the operation, if targets have it.
    pub fn native(&self) -> Option<AtomicOp> {
        use AtomicOperation::*;
        let signed = self.number == Number::Signed;
        Some(match self.operation {
            CompareAndSwap | CompareAndStore => AtomicOp::CompareSwap,
            Exchange => AtomicOp::Swap,
            _ if matches!(self.number, Number::Float | Number::Halves) => return None,
            Increment | Decrement => return None,
            Add => AtomicOp::Add,
            Min if signed => AtomicOp::SMin,
            Min => AtomicOp::UMin,
            Max if signed => AtomicOp::SMax,
            Max => AtomicOp::UMax,
            And => AtomicOp::And,
            Or => AtomicOp::Or,
            Xor => AtomicOp::Xor,
        })
    }
}

impl Lifter<'_> {
    pub(super) fn atomic_operands(&self, inst: &Instruction, atomic_type: AtomicType) -> LiftResult<Atomic> {
        use AtomicOperation::*;
        let (number, is_long) = match atomic_type {
            // Some forms have flags for the sign and the width, in place of a type.
            AtomicType::U32 if inst.flag(Field::Signed) => (Number::Signed, inst.flag(Field::Long)),
            AtomicType::U32 => (Number::Unsigned, inst.flag(Field::Long)),
            AtomicType::S32 => (Number::Signed, false),
            AtomicType::U64 => (Number::Unsigned, true),
            AtomicType::S64 => (Number::Signed, true),
            AtomicType::F16x2 => (Number::Halves, false),
            AtomicType::F32 => (Number::Float, false),
            AtomicType::F64 => (Number::Float, true),
        };
        let operation = inst.choice(Field::Operation);
        let is_float = matches!(number, Number::Float | Number::Halves);
        if is_float && matches!(operation, Increment | Decrement | And | Or | Xor) {
            return Err(Error::invalid("floats have no such atomic operation"));
        }
        let data = inst.register(Field::Data);
        let ty = if is_long { Type::I64 } else { Type::I32 };
        let first = if inst.flag(Field::PlusOne) { self.b.i32(1) } else { self.read(data, ty) };
        if !matches!(operation, CompareAndSwap | CompareAndStore) {
            return Ok(Atomic { operation, number, ty, value: first, expected: None });
        }
        // The new value has a register of its own, or follows the expected one.
        let second = if inst.has(Field::Data2) { inst.register(Field::Data2) } else { data.plus(ty.bits() / 32) };
        let (expected, value) = match inst.choice(Field::Mode) {
            SwapOperands::BothInRegisters => (first, self.read(second, ty)),
            SwapOperands::ExpectsZero => (self.b.constant(ty, 0), first),
            SwapOperands::StoresZero => (first, self.b.constant(ty, 0)),
        };
        Ok(Atomic { operation, number, ty, value, expected: Some(expected) })
    }

    /// Returns what replaces `old` under an operation that targets lack.
    pub(super) fn atomic_result(&self, atomic: &Atomic, old: Value) -> Value {
        let b = self.b;
        let operand = atomic.value;
        let combine_floats = |x: Value, y: Value| match atomic.operation {
            AtomicOperation::Add => b.fadd(x, y),
            AtomicOperation::Min => b.fmin(x, y),
            _ => b.fmax(x, y),
        };
        match (atomic.number, atomic.ty) {
            (Number::Halves, _) => {
                let halves =
                    [0, 1].map(|half| combine_floats(self.extract_half(old, half), self.extract_half(operand, half)));
                self.pack_halves(halves, Rounding::Nearest)
            }
            (Number::Float, Type::I64) => {
                b.float_bits(combine_floats(b.cast(old, Type::F64), b.cast(operand, Type::F64)))
            }
            (Number::Float, _) => {
                let flush = |value: Value| if self.module.exact_denormals { b.fflush(value) } else { value };
                let [x, y] = [old, operand].map(|bits| flush(b.cast(bits, Type::F32)));
                b.float_bits(flush(combine_floats(x, y)))
            }
            // These two count from zero to the operand, and wrap around.
            _ if atomic.operation == AtomicOperation::Increment => b.select(b.ule(operand, old), 0, b.iadd(old, 1)),
            _ => {
                let wraps = b.or(b.ieq(old, 0), b.ult(operand, old));
                b.select(wraps, operand, b.isub(old, 1))
            }
        }
    }

    /// Lifts ATOM, ATOMG, ATOMS and RED.
    pub(super) fn atomic(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let (space, address) = self.address(inst)?;
        let atomic = self.atomic_operands(inst, inst.choice(Field::Size))?;
        let result = match (atomic.expected, atomic.native()) {
            (Some(expected), _) => {
                let old = b.compare_swap(space, address, atomic.value, expected);
                if atomic.operation == AtomicOperation::CompareAndStore {
                    b.bool_to_int(b.ieq(old, expected))
                } else {
                    old
                }
            }
            (None, Some(op)) => b.atomic(space, op, address, atomic.value),
            (None, None) => b.atomic_update(space, atomic.ty, address, |old| self.atomic_result(&atomic, old)),
        };
        self.report_resident(inst);
        self.set_result(inst, result);
        Ok(())
    }
}
