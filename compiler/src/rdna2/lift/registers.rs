//! The guest's registers.
//!
//! A lane mask is an integer, as on the hardware. Beside it, a register that may hold one keeps this lane's own
//! bit as a boolean. Both are always right, so each reader takes the one that it needs and the other dies.

use shaderlift_ir::{Builder, Op, Report, System, Type, Value, Variable};

use super::{Lifter, Words, choose, words_from};
use crate::rdna2::decode::{EXEC, Instruction, LITERAL, NULL, Operand, PRIVATE_BASE, SCALAR_END, SHARED_BASE, V0, VCC};
use crate::rdna2::survey::Survey;
use crate::rdna2::table::Kind;

/// The high words of flat addresses in shared and in private memory. No 48-bit address has them.
pub const SHARED_SEGMENT: u32 = 0x1000_0000;
pub const PRIVATE_SEGMENT: u32 = 0x2000_0000;

const OPERAND_END: Operand = 512;
const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_943_091_895_32];

pub struct Registers {
    pub scc: Variable,
    /// The low word of the last computed jump's address.
    pub jump: Variable,
    scalars: Variable,
    own_bits: Variable,
    spill_slots: Variable,
    vectors: Variable,
}

impl Registers {
    pub fn new(b: &Builder, survey: &Survey) -> Self {
        Self {
            scc: b.variables(1),
            jump: b.variables(1),
            scalars: b.variables(SCALAR_END.into()),
            own_bits: b.variables(survey.masks.count_ones() as usize),
            spill_slots: b.variables(survey.spill_slots.len()),
            vectors: b.variables(256),
        }
    }
}

impl Lifter<'_> {
    pub(super) fn mask_type(&self) -> Type {
        if self.launch.lanes == 64 { Type::I64 } else { Type::I32 }
    }

    pub(super) fn lane(&self) -> Value {
        match self.launch.is_compute() {
            true => self.b.and(self.b.system(System::LocalIndex), self.launch.lanes - 1),
            false => self.b.system(System::Lane),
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
            V0..OPERAND_END => self.registers.vectors.nth((register - V0).into()),
            _ => {
                self.fail("an operand names no register");
                self.registers.vectors
            }
        }
    }

    /// A register's word in every lane, active or not, as `i32` or `f32`.
    #[inline]
    pub(super) fn raw(&self, register: Operand, ty: Type) -> Value {
        if register == NULL { self.b.constant(ty, 0) } else { self.b.get_any(self.variable(register), ty) }
    }

    /// As [`Self::raw`], but right in active lanes only: it looks through the writes that those all took.
    #[inline]
    pub(super) fn active(&self, register: Operand, ty: Type) -> Value {
        let b = self.b;
        let mut value = self.raw(register, ty);
        for _ in 0..4 {
            let def = match b.def(value) {
                cast if cast.op == Op::Bitcast => b.def(cast.arg(0)),
                def => def,
            };
            if def.op != Op::Select || register < V0 {
                break;
            }
            match self.decides(self.exec(), def.arg(0), 3) {
                Some(truth) => value = def.arg(if truth { 1 } else { 2 }),
                None => break,
            }
        }
        value
    }

    /// What `condition` is wherever `premise` holds, if a few steps show it.
    fn decides(&self, premise: Value, condition: Value, steps: u32) -> Option<bool> {
        let def = self.b.def(premise);
        match def.op {
            _ if premise == condition => Some(true),
            Op::Not if def.arg(0) == condition => Some(false),
            Op::And if steps > 0 => def.args().iter().find_map(|&part| self.decides(part, condition, steps - 1)),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn word(&self, register: Operand) -> Value {
        self.b.cast(self.active(register, Type::I32), Type::I32)
    }

    pub(super) fn pair(&self, register: Operand) -> Value {
        if register == NULL { self.b.i64(0) } else { self.b.pack(self.word(register), self.word(register + 1)) }
    }

    pub(super) fn words(&self, first: Operand, count: usize) -> Words {
        words_from(self.b, count, |index| self.word(first + index as Operand))
    }

    /// An operand's bits: `i64` for a 64-bit kind, else a whole word as `i32` or `f32`.
    pub(super) fn source_bits(&self, i: &Instruction, operand: Operand, kind: Kind) -> Value {
        let b = self.b;
        let is_wide = kind.bits() == 64;
        let ty = if is_wide { Type::I64 } else { Type::I32 };
        let flag = |truth: Value| b.select(truth, b.constant(ty, 1), 0);
        match operand {
            ..SCALAR_END | V0.. if is_wide => self.pair(operand),
            ..SCALAR_END | V0.. => self.active(operand, if kind == Kind::F32 { Type::F32 } else { ty }),
            128..=192 => b.constant(ty, (operand - 128).into()),
            193..=208 => b.constant(ty, u64::from(operand - 192).wrapping_neg()),
            SHARED_BASE..=238 => {
                let segment = if operand < PRIVATE_BASE { SHARED_SEGMENT } else { PRIVATE_SEGMENT };
                let is_limit = operand.is_multiple_of(2);
                b.constant(ty, u64::from(segment) << 32 | if is_limit { u32::MAX.into() } else { 0 })
            }
            240..=248 => {
                let float = if kind == Kind::F16 { Type::F16 } else { ty.bitcast_type().unwrap_or(ty) };
                b.float_bits(b.float(float, INLINE_FLOATS[usize::from(operand - 240)]))
            }
            251 => flag(b.not(self.any_lane(VCC))),
            252 => flag(b.not(self.any_lane(EXEC))),
            253 => flag(self.scc()),
            LITERAL => match kind {
                Kind::F64 => b.i64(u64::from(i.literal) << 32),
                Kind::I64 => b.sext(i.literal),
                _ => b.constant(ty, i.literal.into()),
            },
            _ => {
                self.fail("an operand is not supported");
                b.undef(ty)
            }
        }
    }

    /// An operand as `i32` or `i64`.
    pub(super) fn integer(&self, i: &Instruction, operand: Operand, kind: Kind) -> Value {
        self.b.cast(self.source_bits(i, operand, kind), if kind.bits() == 64 { Type::I64 } else { Type::I32 })
    }

    fn own_bit_variable(&self, register: Operand) -> Option<Variable> {
        let masks = self.survey.masks;
        let is_followed = register < SCALAR_END && register != NULL && masks >> register & 1 == 1;
        is_followed.then(|| self.registers.own_bits.nth((masks & ((1 << register) - 1)).count_ones() as usize))
    }

    pub(super) fn is_followed(&self, register: Operand) -> bool {
        self.own_bit_variable(register).is_some()
    }

    fn mask(&self, register: Operand) -> Value {
        if self.launch.lanes == 64 { self.pair(register) } else { self.word(register) }
    }

    fn register_bit(&self, register: Operand) -> Value {
        match self.own_bit_variable(register) {
            Some(variable) => self.b.get(variable, Type::Bool),
            None => self.b.lane_bit(self.mask(register)),
        }
    }

    /// This lane's bit of a mask operand.
    pub(super) fn own_bit(&self, i: &Instruction, operand: Operand) -> Value {
        match operand {
            ..SCALAR_END => self.register_bit(operand),
            _ => self.b.lane_bit(self.integer(i, operand, if self.launch.lanes == 64 { Kind::U64 } else { Kind::U32 })),
        }
    }

    /// As [`Self::own_bit`], but right in active lanes only.
    pub(super) fn active_bit(&self, i: &Instruction, operand: Operand) -> Value {
        let bit = self.own_bit(i, operand);
        let exec = self.exec();
        let def = self.b.def(bit);
        if def.op == Op::And && def.arg(0) == exec { def.arg(1) } else { bit }
    }

    #[inline]
    pub(super) fn exec(&self) -> Value {
        self.register_bit(EXEC)
    }

    /// Whether a value is known to be a set of lanes rather than a number.
    pub(super) fn is_mask(&self, operand: Operand, value: Value) -> bool {
        operand == EXEC || self.b.def(value).op == Op::Ballot
    }

    pub(super) fn any_lane(&self, register: Operand) -> Value {
        let mask = self.mask(register);
        if self.is_mask(register, mask) { self.b.vote_any(self.register_bit(register)) } else { self.b.ine(mask, 0) }
    }

    /// Tells a probe that watches the present instruction of its next result, in the lanes that are `enabled`.
    #[inline]
    fn report(&self, value: Value, enabled: impl FnOnce() -> Value) {
        let (b, Some(first)) = (self.b, self.reported.get()) else { return };
        let words = if b.ty(value) == Type::I64 { vec![b.low(value), b.high(value)] } else { vec![value] };
        b.when(enabled(), || {
            for (index, &word) in (first..).zip(&words) {
                b.report(Report::Value(index), word);
            }
        });
        self.reported.set(Some(first + words.len() as u8));
    }

    fn store_scalar(&self, register: Operand, value: Value) {
        let b = self.b;
        match b.ty(value) {
            _ if register == NULL => {}
            Type::I64 if register % 2 == 1 => self.fail("a pair of scalar registers is not aligned"),
            Type::I64 => {
                b.set(self.variable(register), b.low(value));
                b.set(self.variable(register + 1), b.high(value));
            }
            _ => b.set(self.variable(register), value),
        }
    }

    /// Writes one SGPR, or with an `i64` two.
    pub(super) fn set_scalar(&self, register: Operand, value: Value) {
        self.report(value, || self.exec());
        self.store_scalar(register, value);
        let first = register;
        let last = register + Operand::from(self.b.ty(value) == Type::I64);
        for changed in if self.launch.lanes == 64 { first & !1..=first & !1 } else { first..=last } {
            if let Some(variable) = self.own_bit_variable(changed) {
                self.b.set(variable, self.b.lane_bit(self.mask(changed)));
            }
        }
    }

    /// Writes a value as wide as the wave, with this lane's bit of it.
    pub(super) fn set_scalar_with_bit(&self, register: Operand, value: Value, bit: Value) {
        self.report(bit, || self.exec());
        self.store_scalar(register, value);
        if let Some(variable) = self.own_bit_variable(register) {
            self.b.set(variable, bit);
        }
    }

    pub(super) fn set_mask(&self, register: Operand, bit: Value) {
        if register >= SCALAR_END {
            return self.fail("an operand names no register");
        }
        self.set_scalar_with_bit(register, self.b.ballot(self.mask_type(), bit), bit);
    }

    pub(super) fn spill_slot(&self, register: Operand, lane: u32) -> Option<Variable> {
        let index = self.survey.spill_slots.binary_search(&(register, lane)).ok()?;
        Some(self.registers.spill_slots.nth(index))
    }

    /// Writes a VGPR in the lanes that are `enabled`, and leaves its spill slots as they are.
    #[inline]
    pub(super) fn blend_vector(&self, register: Operand, value: Value, enabled: Value) -> Value {
        self.report(value, || enabled);
        let b = self.b;
        let variable = self.variable(register);
        let value = match b.known(enabled) {
            Some(1) => value,
            _ => b.select(enabled, value, b.get(variable, b.ty(value))),
        };
        b.set(variable, value);
        value
    }

    /// Writes a VGPR in the lanes that are `enabled`, or with an `i64` two.
    #[inline]
    pub(super) fn set_vector_where(&self, register: Operand, value: Value, enabled: Value) {
        let b = self.b;
        if b.ty(value) == Type::I64 {
            self.set_vector_where(register, b.low(value), enabled);
            return self.set_vector_where(register + 1, b.high(value), enabled);
        }
        let value = self.blend_vector(register, value, enabled);
        let slots = &self.survey.spill_slots;
        let first = slots.partition_point(|slot| slot.0 < register);
        for (index, &(_, lane)) in slots.iter().enumerate().skip(first).take_while(|(_, slot)| slot.0 == register) {
            b.set(self.registers.spill_slots.nth(index), b.shuffle(b.cast(value, Type::I32), lane));
        }
    }

    pub(super) fn set_vector(&self, register: Operand, value: Value) {
        self.set_vector_where(register, value, self.exec());
    }

    pub(super) fn set_vectors(&self, first: Operand, words: &[Value]) {
        for (register, &word) in (first..).zip(words) {
            self.set_vector(register, word);
        }
    }

    /// Runs `access` in the active lanes. In the others its `count` words are undefined.
    pub(super) fn guarded(&self, count: usize, access: impl FnOnce() -> Words) -> Words {
        choose(self.b, self.exec(), count, access, || [self.b.undef(Type::I32); 4])
    }

    pub(super) fn when_active(&self, effect: impl FnOnce()) {
        self.b.when(self.exec(), effect);
    }
}
