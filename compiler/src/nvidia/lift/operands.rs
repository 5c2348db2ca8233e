//! Reads an instruction's sources and writes its results.
//!
//! Registers have no type, so a reader says which it wants. A guard is applied here, so that no other routine needs to
//! know of it: a write becomes a select between the new value and the old.

use shaderlift_ir::{Op, Report, Type, Value, Variable};

use super::{Flag, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Source, Src};
use crate::nvidia::flow::RegisterCounts;
use crate::nvidia::registers::{Predicate, Register};

impl Lifter<'_> {
    /// Returns `None` for the zero registers, and for any that the program never writes.
    #[inline(always)]
    pub fn variable(&self, register: Register) -> Option<Variable> {
        let RegisterCounts { ordinary, uniform } = self.register_counts;
        if register.index() < ordinary {
            return Some(self.registers.nth(register.index()));
        }
        (register.is_uniform() && register.number() < uniform).then(|| self.registers.nth(ordinary + register.number()))
    }

    /// Returns what a register's value is where the present guard holds.
    ///
    /// After `@P0 MOV R0, R1`, R0 is a select. A later instruction that P0 also guards reads plain R1.
    #[inline(always)]
    fn under_guard(&self, value: Value) -> Value {
        let guard = self.guard.or(self.open_branch.map(|open| open.condition));
        guard.map_or(value, |guard| self.selected_arm(guard, value))
    }

    #[inline(never)]
    fn selected_arm(&self, guard: Value, value: Value) -> Value {
        let def = self.b.def(self.without_cast(value));
        let guard_def = self.b.def(guard);
        match def.op {
            Op::Select if def.arg(0) == guard => self.b.cast(def.arg(1), self.b.ty(value)),
            Op::Select if guard_def.op == Op::Not && guard_def.arg(0) == def.arg(0) => {
                self.b.cast(def.arg(2), self.b.ty(value))
            }
            _ => value,
        }
    }

    /// Returns the value whose bits these are.
    #[inline]
    pub fn without_cast(&self, value: Value) -> Value {
        let def = self.b.def(value);
        if def.op == Op::Bitcast { def.arg(0) } else { value }
    }

    /// Reads a register as `i32` or `f32`, or a pair as `i64` or `f64`.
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
        let low = self.read(register, Type::I32);
        let high = self.read(register.plus(1), Type::I32);
        self.b.cast(self.b.pack(low, high), ty)
    }

    /// Reads a register in whichever type it has, for an instruction that only moves it.
    #[inline]
    pub fn read_any(&self, register: Register) -> Value {
        match self.variable(register) {
            Some(variable) => self.under_guard(self.b.get_any(variable, Type::I32)),
            None => self.b.i32(0),
        }
    }

    #[inline(always)]
    fn assign(&self, variable: Variable, value: Value) {
        match self.guard {
            None => self.b.set(variable, value),
            Some(guard) => self.assign_guarded(guard, variable, value),
        }
    }

    #[inline(never)]
    fn assign_guarded(&self, guard: Value, variable: Variable, value: Value) {
        let old = self.b.get(variable, self.b.ty(value));
        self.b.set(variable, self.b.select(guard, value, old));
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
            Some(variable) if self.scoreboard.is_deferring() => self.scoreboard.defer(variable, value, self.guard),
            Some(variable) => self.assign(variable, value),
            None => {}
        }
    }

    /// Tells a probe that watches the present instruction of its next result.
    #[inline(never)]
    fn report(&self, value: Value) {
        if let Some(index) = self.reported.get() {
            let condition = self.guard.unwrap_or(self.b.bool(true));
            self.b.when(condition, || self.b.report(Report::Value(index), value));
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
    pub fn set_result(&mut self, inst: &Instruction, value: Value) {
        self.write(inst.register(Field::Dst), value);
    }

    pub fn read_predicate(&self, predicate: Predicate) -> Value {
        if predicate.is_constant() {
            return self.b.bool(!predicate.is_negated());
        }
        let value = self.b.get(self.predicates.nth(predicate.index()), Type::Bool);
        if predicate.is_negated() { self.b.not(value) } else { value }
    }

    pub fn predicate(&self, inst: &Instruction, field: Field) -> Value {
        self.read_predicate(inst.predicate(field))
    }

    pub fn write_predicate(&self, predicate: Predicate, value: Value) {
        if !predicate.is_constant() {
            self.report(value);
            self.assign(self.predicates.nth(predicate.index()), value);
        }
    }

    /// Writes a predicate result, which is computed only if the instruction keeps it.
    #[inline]
    pub fn set_predicate(&self, inst: &Instruction, field: Field, value: impl FnOnce() -> Value) {
        let predicate = inst.predicate(field);
        if !predicate.is_constant() {
            self.write_predicate(predicate, value());
        }
    }

    pub fn flag(&self, flag: Flag) -> Value {
        self.b.get(self.flags.nth(flag as usize), Type::Bool)
    }

    pub fn set_flag(&self, flag: Flag, value: Value) {
        self.assign(self.flags.nth(flag as usize), value);
        if matches!(flag, Flag::Carry) {
            self.set_extra_carry(self.b.i32(0));
        }
    }

    pub fn extra_carry(&self) -> Value {
        self.under_guard(self.b.get(self.extra_carry, Type::I32))
    }

    pub fn set_extra_carry(&self, count: Value) {
        self.assign(self.extra_carry, count);
    }

    /// Reads a source's bits as `ty`, with no modifier applied.
    #[inline(never)]
    pub fn source(&mut self, inst: &Instruction, src: Src, ty: Type) -> Value {
        match inst.source(src) {
            Source::Register(register) => self.read(register, ty),
            Source::Immediate(bits) if ty == Type::F64 => self.b.constant(ty, u64::from(bits) << 32),
            Source::Immediate(bits) => self.b.constant(ty, bits as i32 as u64),
            Source::Constant { bank, offset } => self.constant(bank as u8, offset, ty),
            Source::BindlessConstant { handle, offset } => self.bindless_constant(handle, self.b.i32(offset), ty),
        }
    }

    /// Reads a source in whichever 32-bit type it has.
    #[inline]
    pub fn source_any(&mut self, inst: &Instruction, src: Src) -> Value {
        match inst.source_register(src) {
            Some(register) => self.read_any(register),
            None => self.source(inst, src, Type::I32),
        }
    }

    /// Reads an `i32` source, and inverts it if the instruction says so.
    #[inline]
    pub fn integer_source(&mut self, inst: &Instruction, src: Src) -> Value {
        let value = self.source(inst, src, Type::I32);
        if inst.flag(src.invert()) { self.b.not(value) } else { value }
    }

    /// Selects between two values of 32 bits. The result is a float if either is.
    pub fn select_word(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = if self.b.ty(then) == Type::F32 { Type::F32 } else { self.b.ty(otherwise) };
        self.b.select(condition, self.b.cast(then, ty), self.b.cast(otherwise, ty))
    }

    /// Returns a value's low 32 bits, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u32> {
        self.b.known(value).map(|bits| bits as u32)
    }
}
