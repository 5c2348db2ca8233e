//! Operations that every guest needs and that are not opcodes.

use super::{Builder, Operand};
use crate::{Access, Comparison, Detail, Op, Rounding, Space, Type, Value};

impl Builder {
    /// 1 or 0, as `i32`.
    pub fn bool_to_int(&self, condition: Value) -> Value {
        self.select(condition, 1, 0)
    }

    pub fn is_nan(&self, number: Value) -> Value {
        self.fcompare(Comparison::Unordered, number, number)
    }

    /// The bits of `one` where `mask` is set, and those of `zero` elsewhere.
    pub fn blend_bits(&self, mask: impl Operand, one: Value, zero: Value) -> Value {
        let mask = mask.value(self, self.ty(one));
        self.or(self.and(one, mask), self.and(zero, self.not(mask)))
    }

    /// A float's bits: `i64` for `f64`, else `i32`.
    pub fn float_bits(&self, number: Value) -> Value {
        match self.ty(number).twin() {
            Some(ty) => self.cast(number, ty),
            None => self.half_bits(number),
        }
    }

    /// The inverse of [`Self::float_bits`].
    pub fn float_from_bits(&self, ty: Type, bits: Value) -> Value {
        if ty == Type::F16 { self.half_from_bits(bits) } else { self.cast(bits, ty) }
    }

    /// Truncates to `i32` or `i64`, clamped to its range. NaN gives 0.
    pub fn saturating_to_int(&self, to: Type, signed: bool, number: Value) -> Value {
        let def = self.def(number);
        let number = match def.op {
            _ if def.ty == Type::F16 => self.fconvert(Type::F32, number, Rounding::Nearest),
            Op::FTrunc => def.arg(0),
            _ => number,
        };
        let limit = libm::ldexp(1.0, (to.bits() - u32::from(signed)) as i32);
        let (op, least, most) = if signed { (Op::FToS, -limit, to.mask() >> 1) } else { (Op::FToU, 0.0, to.mask()) };
        let truncated = self.inst(op, to, Detail::None, &[self.fmax(number, least)]);
        let clamped = self.select(self.fcompare(Comparison::Ge, number, limit), self.constant(to, most), truncated);
        // For the unsigned, `fmax` has already made NaN 0.
        if signed { self.select(self.is_nan(number), 0, clamped) } else { clamped }
    }

    /// Atomically replaces the `i32` or `i64` at `address` by `update` of it, and gives the old value.
    pub fn atomic_update(&self, space: Space, ty: Type, address: Value, update: impl FnOnce(Value) -> Value) -> Value {
        let first = self.load(Access { coherent: true, ..space.into() }, ty, address);
        self.retry_swap(first, |old| self.compare_swap(space, address, update(old), old))
    }

    /// Repeats `swap`, a compare-and-swap that expects its argument, until it finds what it expects.
    pub fn retry_swap(&self, guess: Value, swap: impl FnOnce(Value) -> Value) -> Value {
        let expected = self.variables(1);
        self.set(expected, guess);
        self.begin_loop();
        let old = self.get(expected, self.ty(guess));
        let found = swap(old);
        self.break_when(self.ieq(found, old));
        self.set(expected, found);
        self.end_loop();
        self.release(expected);
        found
    }
}
