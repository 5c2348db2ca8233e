//! Reads and writes of the guest's registers, each of which is a variable of the IR's builder.
//!
//! A write to a VGPR changes only the active lanes, so it becomes a select between the new value and the old one.
//! Most readers run under the same EXEC and need not see that select; [`Lifter::read_active`] looks through it.
//!
//! Lane masks have more to them, which is in `masks.rs`.

use shaderlift_ir::{Builder, Op, Report, System, Type, Value, Variable};

use super::words::{Words, branch_words, no_words, words_from};
use super::{Lifter, PRIVATE_SEGMENT, SHARED_SEGMENT};
use crate::Error;
use crate::rdna2::decode::*;
use crate::rdna2::survey::Survey;
use crate::rdna2::table::{Kind, RegisterPart};

/// How many earlier writes [`Lifter::read_active`] looks through.
const MAX_SKIPPED_WRITES: u32 = 4;
/// How deeply [`Lifter::implied_truth`] looks into a conjunction.
const MAX_CONJUNCTION_DEPTH: u32 = 3;

/// The builder's variables for a wave's state. Each of the last four is the first of a run.
pub struct Registers {
    scc: Variable,
    /// If SCC says whether a mask has any bit set, this lane's bit of that mask.
    pub voted_bit: Variable,
    /// The low word of the last computed jump's address.
    pub jump_address: Variable,
    scalars: Variable,
    /// One boolean for each register in [`Survey::masks`].
    pub own_bits: Variable,
    /// One word for each of [`Survey::spill_slots`], so that an SGPR that was spilled there needs no shuffle to reload.
    spill_slots: Variable,
    vectors: Variable,
}

impl Registers {
    pub fn new(b: &Builder, survey: &Survey) -> Self {
        Self {
            scc: b.variables(1),
            voted_bit: b.variables(1),
            jump_address: b.variables(1),
            scalars: b.variables(SCALAR_END.into()),
            own_bits: b.variables(survey.masks.count_ones() as usize),
            spill_slots: b.variables(survey.spill_slots.len()),
            vectors: b.variables((VGPR_END - V0).into()),
        }
    }
}

/// Returns the refusal of an operand that lies outside the register files.
#[cold]
pub(super) fn no_such_register() -> Error {
    Error::invalid("an operand names no register")
}

impl Lifter<'_> {
    /// Returns this lane's number in its wave.
    pub(super) fn lane(&self) -> Value {
        let b = self.b;
        if self.setup.is_compute() {
            b.and(b.system(System::LocalIndex), self.setup.lanes - 1)
        } else {
            b.system(System::Lane)
        }
    }

    pub(super) fn scc(&self) -> Value {
        self.b.get(self.registers.scc, Type::Bool)
    }

    pub(super) fn set_scc(&self, value: Value) {
        self.b.set(self.registers.scc, value);
    }

    #[inline]
    fn variable(&self, register: Operand) -> Variable {
        match register {
            ..SCALAR_END => self.registers.scalars.nth(register.into()),
            V0..VGPR_END => self.registers.vectors.nth((register - V0).into()),
            _ => {
                self.refuse(no_such_register());
                self.registers.vectors
            }
        }
    }

    /// Returns a register's value in every lane, active or not.
    ///
    /// The value is an `i32` or an `f32`, as it was written. `ty` is the type of a register that was never written.
    #[inline]
    pub(super) fn read_all_lanes(&self, register: Operand, ty: Type) -> Value {
        if register == NULL { self.b.constant(ty, 0) } else { self.b.get_any(self.variable(register), ty) }
    }

    /// Like [`Self::read_all_lanes`], but the value is right in the active lanes only.
    ///
    /// If the register holds `select(c, new, old)` and EXEC implies `c`, this returns `new`.
    #[inline]
    pub(super) fn read_active(&self, register: Operand, ty: Type) -> Value {
        let b = self.b;
        let value = self.read_all_lanes(register, ty);
        if register < V0 {
            if let Some(direct) = &self.direct {
                direct.note_uniform(value);
            }
            return value;
        }
        if matches!(b.op(value), Op::Select | Op::Bitcast) { self.without_inactive_arms(value) } else { value }
    }

    fn without_inactive_arms(&self, mut value: Value) -> Value {
        let b = self.b;
        let premise = self.direct.as_ref().and_then(|direct| direct.premise.get());
        for _ in 0..MAX_SKIPPED_WRITES {
            let def = match b.def(value) {
                cast if cast.op == Op::Bitcast => b.def(cast.arg(0)),
                def => def,
            };
            if def.op != Op::Select {
                break;
            }
            let implied_by = |premise: Value| self.implied_truth(premise, def.arg(0), MAX_CONJUNCTION_DEPTH);
            value = match implied_by(self.exec()).or_else(|| implied_by(premise?)) {
                Some(true) => def.arg(1),
                Some(false) => def.arg(2),
                None => break,
            };
        }
        value
    }

    /// Returns the value that `condition` has wherever `premise` holds, if the premise's form shows it.
    fn implied_truth(&self, premise: Value, condition: Value, depth: u32) -> Option<bool> {
        let def = self.b.def(premise);
        match def.op {
            _ if premise == condition => Some(true),
            Op::Not if def.arg(0) == condition => Some(false),
            Op::And if depth > 0 => def.args().iter().find_map(|&part| self.implied_truth(part, condition, depth - 1)),
            _ => None,
        }
    }

    /// Returns a register as an `i32`, for the active lanes.
    #[inline]
    pub(super) fn word(&self, register: Operand) -> Value {
        self.b.cast(self.read_active(register, Type::I32), Type::I32)
    }

    /// Returns any operand as an `f32`, for the active lanes.
    #[inline(always)]
    pub(super) fn single(&self, inst: &Instruction, operand: Operand) -> Value {
        let b = self.b;
        if (V0..VGPR_END).contains(&operand) {
            let (value, op) = b.get_with_op(self.variable(operand), Type::F32);
            if !matches!(op, Op::Select | Op::Bitcast) {
                return value;
            }
        }
        b.cast(self.source_bits(inst, operand, Kind::F32), Type::F32)
    }

    /// Returns two consecutive registers as an `i64`, for the active lanes.
    pub(super) fn pair(&self, register: Operand) -> Value {
        if register == NULL { self.b.i64(0) } else { self.b.pack(self.word(register), self.word(register + 1)) }
    }

    pub(super) fn words(&self, first: Operand, count: usize) -> Words {
        words_from(self.b, count, |index| self.word(first + index as Operand))
    }

    /// Returns the bits of any operand: an `i64` for a kind of 64 bits, and otherwise a whole word as `i32` or `f32`.
    pub(super) fn source_bits(&self, inst: &Instruction, operand: Operand, kind: Kind) -> Value {
        match operand {
            ..SCALAR_END | V0.. if kind.bits() == 64 => self.pair(operand),
            ..SCALAR_END | V0.. if kind == Kind::F32 => self.read_active(operand, Type::F32),
            ..SCALAR_END | V0.. => self.read_active(operand, Type::I32),
            _ => self.special_source(inst, operand, kind),
        }
    }

    /// Returns the bits of an operand that is no register.
    fn special_source(&self, inst: &Instruction, operand: Operand, kind: Kind) -> Value {
        let b = self.b;
        let (ty, float_type) = match kind {
            _ if kind.bits() == 64 => (Type::I64, Type::F64),
            Kind::F16 => (Type::I32, Type::F16),
            _ => (Type::I32, Type::F32),
        };
        if let Some(integer) = inline_integer(operand) {
            return b.constant(ty, integer as u64);
        }
        if let Some((number, _)) = inline_float(operand) {
            return b.float_bits(b.float(float_type, number));
        }
        let address = |segment: u32, low: u32| b.constant(ty, u64::from(segment) << 32 | u64::from(low));
        let one_if = |condition: Value| b.select(condition, b.constant(ty, 1), 0);
        match operand {
            LITERAL => match kind {
                Kind::F64 => b.i64(u64::from(inst.literal) << 32),
                Kind::I64 => b.sext(inst.literal),
                _ => b.constant(ty, inst.literal.into()),
            },
            SHARED_BASE => address(SHARED_SEGMENT, 0),
            SHARED_LIMIT => address(SHARED_SEGMENT, u32::MAX),
            PRIVATE_BASE => address(PRIVATE_SEGMENT, 0),
            PRIVATE_LIMIT => address(PRIVATE_SEGMENT, u32::MAX),
            VCCZ => one_if(b.not(self.any_lane(VCC))),
            EXECZ => one_if(b.not(self.any_lane(EXEC))),
            SCC => one_if(self.scc()),
            _ => {
                self.refuse(Error::unsupported("an operand is not supported"));
                b.undef(ty)
            }
        }
    }

    /// Returns any operand as an `i32` or an `i64`.
    pub(super) fn integer(&self, inst: &Instruction, operand: Operand, kind: Kind) -> Value {
        let ty = if kind.bits() == 64 { Type::I64 } else { Type::I32 };
        self.b.cast(self.source_bits(inst, operand, kind), ty)
    }

    /// Returns `word` with `width` bits from `start` on replaced by the low bits of `field`.
    pub(super) fn insert_field(&self, word: Value, field: Value, start: u32, width: u32) -> Value {
        let mask = (u32::MAX >> (32 - width)) << start;
        self.b.blend_bits(mask, self.b.shl(field, start), word)
    }

    /// Returns a register's word with one of its halves replaced.
    pub(super) fn with_half(&self, register: Operand, half: Value, part: RegisterPart) -> Value {
        self.insert_field(self.word(register), half, part.start(), 16)
    }

    /// Reports a result of the current instruction in the lanes that are `enabled`, if a probe watches it.
    #[inline]
    pub(super) fn report(&self, value: Value, enabled: impl FnOnce() -> Value) {
        let b = self.b;
        let Some(first) = self.reported.get() else { return };
        let words = if b.ty(value) == Type::I64 { vec![b.low(value), b.high(value)] } else { vec![value] };
        b.when(enabled(), || {
            for (index, &word) in (first..).zip(&words) {
                b.report(Report::Value(index), word);
            }
        });
        self.reported.set(Some(first + words.len() as u8));
    }

    /// Assigns the variables of one SGPR, or of two for an `i64`. The caller must update the lane's own bit.
    pub(super) fn assign_scalar(&self, register: Operand, value: Value) {
        let b = self.b;
        match b.ty(value) {
            _ if register == NULL => {}
            Type::I64 if register % 2 == 1 => self.refuse(Error::invalid("a pair of scalar registers is not aligned")),
            Type::I64 => {
                b.set(self.variable(register), b.low(value));
                b.set(self.variable(register + 1), b.high(value));
            }
            _ => b.set(self.variable(register), value),
        }
    }

    /// Writes one SGPR, or two for an `i64`.
    pub(super) fn set_scalar(&self, register: Operand, value: Value) {
        self.report(value, || self.exec());
        self.assign_scalar(register, value);
        if self.setup.lanes == 64 {
            // Either word belongs to the mask that starts in the even register.
            self.refresh_own_bit(register & !1, value);
        } else {
            self.refresh_own_bit(register, value);
            if self.b.ty(value) == Type::I64 {
                self.refresh_own_bit(register + 1, value);
            }
        }
    }

    /// Returns the variable that mirrors one lane of a VGPR, if the program reloads an SGPR from there.
    pub(super) fn spill_slot(&self, register: Operand, lane: u32) -> Option<Variable> {
        let index = self.survey.spill_slots.binary_search(&(register, lane)).ok()?;
        Some(self.registers.spill_slots.nth(index))
    }

    /// Writes a VGPR in the lanes that are `enabled`, and returns its new value. The caller must update its spill slots.
    #[inline]
    pub(super) fn assign_vector(&self, register: Operand, value: Value, enabled: Value) -> Value {
        let b = self.b;
        self.report(value, || enabled);
        let variable = self.variable(register);
        let merged = match b.known(enabled) {
            Some(1) => value,
            _ => b.select(enabled, value, b.get(variable, b.ty(value))),
        };
        b.set(variable, merged);
        merged
    }

    /// Writes one VGPR, or two for an `i64`, in the lanes that are `enabled`.
    #[inline]
    pub(super) fn set_vector_where(&self, register: Operand, value: Value, enabled: Value) {
        let b = self.b;
        if b.ty(value) == Type::I64 {
            self.set_vector_where(register, b.low(value), enabled);
            self.set_vector_where(register + 1, b.high(value), enabled);
            return;
        }
        let merged = self.assign_vector(register, value, enabled);
        let slots = &self.survey.spill_slots;
        let first = slots.partition_point(|&(owner, _)| owner < register);
        for (index, &(owner, lane)) in slots.iter().enumerate().skip(first) {
            if owner != register {
                break;
            }
            b.set(self.registers.spill_slots.nth(index), b.shuffle(b.cast(merged, Type::I32), lane));
        }
    }

    /// Writes one VGPR in the active lanes. Usually that takes no more than to set its variable.
    #[inline(always)]
    pub(super) fn set_word(&self, register: Operand, value: Value) {
        if self.is_active() && self.reported.get().is_none() && self.survey.spill_slots.is_empty() {
            self.b.set(self.variable(register), value);
        } else {
            self.set_vector(register, value);
        }
    }

    /// Writes one VGPR, or two for an `i64`, in the active lanes.
    pub(super) fn set_vector(&self, register: Operand, value: Value) {
        self.set_vector_where(register, value, self.exec());
    }

    /// Writes consecutive VGPRs in the active lanes.
    pub(super) fn set_vectors(&self, first: Operand, words: &[Value]) {
        for (register, &word) in (first..).zip(words) {
            self.set_word(register, word);
        }
    }

    /// Runs `access` in the active lanes, and returns its `count` words. They are undefined in the other lanes.
    pub(super) fn words_when_active(&self, count: usize, access: impl FnOnce() -> Words) -> Words {
        branch_words(self.b, self.exec(), count, access, || no_words(self.b))
    }

    /// Runs `effect` in the active lanes.
    pub(super) fn when_active(&self, effect: impl FnOnce()) {
        self.b.when(self.exec(), effect);
    }
}
