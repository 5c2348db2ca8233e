//! Reading sources and writing results.

use shaderlift_ir::{Op, Report, Type, Value, Variable};

use super::{Flag, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Source, Src};
use crate::nvidia::registers::{Predicate, Register, UNIFORM_REGISTERS};

impl Lifter<'_> {
    /// `None` for the zero registers, and for any that the program never writes.
    #[inline]
    pub fn variable(&self, register: Register) -> Option<Variable> {
        let [ordinary, uniform] = self.register_counts;
        let index = match register.index().checked_sub(UNIFORM_REGISTERS.into()) {
            None => Some(register.index()).filter(|&index| index < ordinary),
            Some(number) => (number < uniform).then_some(ordinary + number),
        };
        index.filter(|_| !register.is_zero()).map(|index| self.registers.nth(index))
    }

    /// A guarded instruction sees what an earlier one with the same guard wrote, not a select of it.
    #[inline(always)]
    fn under_guard(&self, value: Value) -> Value {
        self.guard.map_or(value, |guard| self.arm_for(guard, value))
    }

    #[inline(never)]
    fn arm_for(&self, guard: Value, value: Value) -> Value {
        let def = self.b.def(self.uncast(value));
        let guard_def = self.b.def(guard);
        match def.op {
            Op::Select if def.arg(0) == guard => self.b.cast(def.arg(1), self.b.ty(value)),
            Op::Select if guard_def.op == Op::Not && guard_def.arg(0) == def.arg(0) => {
                self.b.cast(def.arg(2), self.b.ty(value))
            }
            _ => value,
        }
    }

    /// The value whose bits these are.
    #[inline]
    pub fn uncast(&self, value: Value) -> Value {
        let def = self.b.def(value);
        if def.op == Op::Bitcast { def.arg(0) } else { value }
    }

    /// A register as `i32` or `f32`, or a pair as `i64` or `f64`.
    #[inline(always)]
    pub fn read(&self, register: Register, ty: Type) -> Value {
        if ty.bits() == 64 {
            return self.read_pair(register, ty);
        }
        match self.variable(register) {
            Some(variable) => self.under_guard(self.b.get(variable, ty)),
            None => self.b.constant(ty, 0),
        }
    }

    #[inline(never)]
    fn read_pair(&self, register: Register, ty: Type) -> Value {
        self.b.cast(self.b.pack(self.read(register, Type::I32), self.read(register.plus(1), Type::I32)), ty)
    }

    /// A register in whichever type it has, for an instruction that only moves it.
    #[inline]
    pub fn read_any(&self, register: Register) -> Value {
        match self.variable(register) {
            Some(variable) => self.under_guard(self.b.get_any(variable, Type::I32)),
            None => self.b.i32(0),
        }
    }

    #[inline(always)]
    fn assign(&self, variable: Variable, value: Value) {
        self.b.set(variable, self.guard.map_or(value, |guard| self.blended(guard, variable, value)));
    }

    #[inline(never)]
    fn blended(&self, guard: Value, variable: Variable, value: Value) -> Value {
        self.b.select(guard, value, self.b.get(variable, self.b.ty(value)))
    }

    /// Writes 32 bits to a register, or 64 to a pair.
    #[inline]
    pub fn write(&mut self, register: Register, value: Value) {
        if self.b.ty(value).bits() == 64 {
            return self.write_pair(register, value);
        }
        if self.reported.get().is_some() && !register.is_zero() {
            self.report(value);
        }
        match self.variable(register) {
            Some(variable) if self.late.is_deferring() => self.late.defer(variable, value, self.guard),
            Some(variable) => self.assign(variable, value),
            None => {}
        }
    }

    /// Tells a probe that watches the present instruction of its next result.
    #[inline(never)]
    fn report(&self, value: Value) {
        if let Some(index) = self.reported.get() {
            self.b.when(self.guard.unwrap_or(self.b.bool(true)), || self.b.report(Report::Value(index), value));
            self.reported.set(Some(index.saturating_add(1)));
        }
    }

    #[inline(never)]
    fn write_pair(&mut self, register: Register, value: Value) {
        let bits = self.b.cast(value, Type::I64);
        self.write(register, self.b.low(bits));
        self.write(register.plus(1), self.b.high(bits));
    }

    /// Writes the instruction's result register.
    #[inline]
    pub fn set_result(&mut self, i: &Instruction, value: Value) {
        self.write(i.register(Field::Dst), value);
    }

    pub fn read_predicate(&self, predicate: Predicate) -> Value {
        if predicate.is_constant() {
            return self.b.bool(!predicate.is_negated());
        }
        let value = self.b.get(self.predicates.nth(predicate.index()), Type::Bool);
        if predicate.is_negated() { self.b.not(value) } else { value }
    }

    pub fn predicate(&self, i: &Instruction, field: Field) -> Value {
        self.read_predicate(i.predicate(field))
    }

    pub fn write_predicate(&self, predicate: Predicate, value: Value) {
        if !predicate.is_constant() {
            self.report(value);
            self.assign(self.predicates.nth(predicate.index()), value);
        }
    }

    /// Writes a predicate result, which is computed only if the instruction keeps it.
    #[inline]
    pub fn set_predicate(&self, i: &Instruction, field: Field, value: impl FnOnce() -> Value) {
        let predicate = i.predicate(field);
        if !predicate.is_constant() {
            self.write_predicate(predicate, value());
        }
    }

    pub fn flag(&self, flag: Flag) -> Value {
        self.b.get(self.flags.nth(flag as usize), Type::Bool)
    }

    pub fn set_flag(&self, flag: Flag, value: Value) {
        self.assign(self.flags.nth(flag as usize), value);
    }

    /// A source's bits as `ty`, with no modifier applied.
    #[inline]
    pub fn source(&mut self, i: &Instruction, src: Src, ty: Type) -> Value {
        match i.source(src) {
            Source::Register(register) => self.read(register, ty),
            Source::Immediate(bits) if ty == Type::F64 => self.b.constant(ty, u64::from(bits) << 32),
            Source::Immediate(bits) => self.b.constant(ty, bits as i32 as u64),
            Source::Constant { bank, offset } => self.constant(bank as u8, offset, ty),
            Source::BindlessConstant { handle, offset } => self.bindless_constant(handle, self.b.i32(offset), ty),
        }
    }

    /// A source in whichever 32-bit type it has.
    #[inline]
    pub fn source_any(&mut self, i: &Instruction, src: Src) -> Value {
        match i.source(src) {
            Source::Register(register) => self.read_any(register),
            _ => self.source(i, src, Type::I32),
        }
    }

    /// An `i32` source, inverted if the instruction says so.
    #[inline]
    pub fn integer(&mut self, i: &Instruction, src: Src) -> Value {
        let value = self.source(i, src, Type::I32);
        if i.flag(src.invert()) { self.b.not(value) } else { value }
    }

    /// One of two values of 32 bits. It is a float if either is.
    pub fn choose(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = if self.b.ty(then) == Type::F32 { Type::F32 } else { self.b.ty(otherwise) };
        self.b.select(condition, self.b.cast(then, ty), self.b.cast(otherwise, ty))
    }

    /// A value's low 32 bits, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u32> {
        self.b.known(value).map(|bits| bits as u32)
    }

    /// `count` bits from `start` on, extended to 32.
    pub fn field(&self, value: Value, start: u32, count: u32, signed: bool) -> Value {
        match signed {
            _ if count == 32 => value,
            true => self.b.extract_s(value, start, count),
            false => self.b.extract_u(value, start, count),
        }
    }

    /// An `i32` as `i64`.
    pub fn widen(&self, value: Value, signed: bool) -> Value {
        if signed { self.b.sext(value) } else { self.b.zext(value) }
    }
}
