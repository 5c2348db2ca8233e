//! Lane masks, such as EXEC and the results of vector comparisons.
//!
//! On the hardware a mask is an integer in an SGPR, and code may do any arithmetic on it. But most code only combines
//! masks bit by bit, and then no lane needs more than its own bit. So each register that may hold a mask is kept in
//! two forms: as the integer, and as this lane's *own bit*, a boolean.
//!
//! ```text
//!                                    integer                 own bit
//! v_cmp_lt_u32 vcc_lo, v0, v1        ballot(c)               c = exec & (v0 < v1)
//! s_and_b32 s4, vcc_lo, s5           ballot(c & d)           c & d
//! v_cndmask_b32 v2, v2, v3, s4       (not read)              select(c & d, v3, v2)
//! ```
//!
//! Each reader takes the form that it needs, and the other becomes dead code. In the [direct form](super::direct), the
//! integer of a comparison is opaque.

use shaderlift_ir::{Comparison, Op, Stage, Type, Value, Variable};

use super::Lifter;
use super::registers::no_such_register;
use super::scalar::logic;
use crate::rdna2::decode::{EXEC, Instruction, NULL, Operand, SCALAR_END, VCC};
use crate::rdna2::table::{Kind, Logic, Scalar};

/// A mask in both its forms.
#[derive(Clone, Copy)]
struct Mask {
    integer: Value,
    own_bit: Value,
}

/// What the result of a bitwise operation is known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Number,
    Lanes,
    /// A mask that has a bit for no inactive lane.
    ActiveLanes,
}

impl Lifter<'_> {
    /// Returns the type of an integer with one bit for each lane.
    pub(super) fn mask_type(&self) -> Type {
        self.mask_kind().ty()
    }

    pub(super) fn mask_kind(&self) -> Kind {
        if self.setup.lanes == 64 { Kind::U64 } else { Kind::U32 }
    }

    fn own_bit_variable(&self, register: Operand) -> Option<Variable> {
        let masks = self.survey.masks;
        if register >= SCALAR_END || register == NULL || masks >> register & 1 == 0 {
            return None;
        }
        let lower_masks = masks & ((1 << register) - 1);
        Some(self.registers.own_bits.nth(lower_masks.count_ones() as usize))
    }

    fn mask_integer(&self, register: Operand) -> Value {
        if self.setup.lanes == 64 { self.pair(register) } else { self.word(register) }
    }

    pub(super) fn own_bit_of_register(&self, register: Operand) -> Value {
        match self.own_bit_variable(register) {
            Some(variable) => self.b.get(variable, Type::Bool),
            None => self.lane_bit(self.mask_integer(register)),
        }
    }

    /// Returns this lane's bit of any operand.
    fn own_bit(&self, inst: &Instruction, operand: Operand) -> Value {
        match operand {
            ..SCALAR_END => self.own_bit_of_register(operand),
            _ => self.lane_bit(self.integer(inst, operand, self.mask_kind())),
        }
    }

    /// Like [`Self::own_bit`], but the bit is right in the active lanes only. There, `exec & c` is just `c`.
    pub(super) fn active_bit(&self, inst: &Instruction, operand: Operand) -> Value {
        let bit = self.own_bit(inst, operand);
        let exec = self.exec();
        let def = self.b.def(bit);
        if def.op == Op::And && def.arg(0) == exec { def.arg(1) } else { bit }
    }

    /// Returns whether this lane is active.
    #[inline]
    pub(super) fn exec(&self) -> Value {
        self.exec.get().unwrap_or_else(|| {
            let exec = self.own_bit_of_register(EXEC);
            self.exec.set(Some(exec));
            exec
        })
    }

    /// Returns whether this lane is known to be active.
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.b.known(self.exec()) == Some(1)
    }

    /// Makes the next [`Self::exec`] read its variable again.
    pub(super) fn forget_exec(&self) {
        self.exec.set(None);
    }

    pub(super) fn set_own_bit(&self, register: Operand, own_bit: Value) {
        if let Some(variable) = self.own_bit_variable(register) {
            self.b.set(variable, own_bit);
            self.forget_exec();
        }
    }

    /// Returns whether an operand's value is known to be a set of lanes and not a number.
    fn is_mask(&self, operand: Operand, value: Value) -> bool {
        operand == EXEC || self.b.def(value).op == Op::Ballot
    }

    /// Returns whether the mask in a register has any bit set.
    pub(super) fn any_lane(&self, register: Operand) -> Value {
        let integer = self.mask_integer(register);
        if self.is_mask(register, integer) {
            let active_vcc = self.direct.as_ref().and_then(|direct| direct.active_vcc.get());
            self.vote(self.own_bit_of_register(register), active_vcc == Some(integer))
        } else {
            self.b.ine(integer, 0)
        }
    }

    /// Derives a register's own bit again, after a value was written to its integer.
    #[inline]
    pub(super) fn refresh_own_bit(&self, register: Operand, written: Value) {
        if self.own_bit_variable(register).is_none() {
            return;
        }
        // Most such numbers are no masks at all. Only a vertex could use its bit of one in the direct form.
        let is_opaque = self.direct.is_some() && self.setup.stage != Stage::Vertex && self.b.known(written).is_none();
        let own_bit = if is_opaque { self.opaque_bit() } else { self.lane_bit(self.mask_integer(register)) };
        self.set_own_bit(register, own_bit);
    }

    /// Writes an integer that is as wide as the wave, together with this lane's bit of it.
    pub(super) fn set_scalar_with_bit(&self, register: Operand, integer: Value, own_bit: Value) {
        self.report(own_bit, || self.exec());
        self.assign_scalar(register, integer);
        self.set_own_bit(register, own_bit);
    }

    /// Writes the mask of the lanes in which `own_bit` holds.
    pub(super) fn set_mask(&self, register: Operand, own_bit: Value) {
        if register >= SCALAR_END {
            return self.refuse(no_such_register());
        }
        let ty = self.mask_type();
        let integer = if self.direct.is_some() { self.opaque_mask() } else { self.b.ballot(ty, own_bit) };
        self.set_scalar_with_bit(register, integer, own_bit);
    }

    /// As [`Self::set_mask`], for a bit that holds in no inactive lane.
    pub(super) fn set_mask_of_active_lanes(&self, register: Operand, own_bit: Value) {
        self.set_mask(register, own_bit);
        if let Some(direct) = self.direct.as_ref().filter(|_| register == VCC) {
            direct.active_vcc.set(Some(self.mask_integer(VCC)));
        }
    }

    /// Writes the result of a bitwise operation, and sets SCC to whether it has any bit set.
    fn set_logic_result(&self, register: Operand, content: Content, result: Mask) {
        let b = self.b;
        b.set(self.registers.voted_bit, result.own_bit);
        if content == Content::Number || (self.direct.is_none() && b.known(result.integer).is_some()) {
            self.set_scalar_with_bit(register, result.integer, result.own_bit);
            return self.set_scc(b.ine(result.integer, 0));
        }
        self.set_scc(self.vote(result.own_bit, content == Content::ActiveLanes));
        match content {
            Content::ActiveLanes => self.set_mask_of_active_lanes(register, result.own_bit),
            _ => self.set_mask(register, result.own_bit),
        }
    }

    /// Lifts a scalar instruction whose operands `x` and `y` are as wide as the wave, in both forms of a mask.
    ///
    /// Returns false, having built nothing, if the instruction is not bitwise or has nothing to do with masks.
    pub(super) fn try_mask_operation(&self, inst: &Instruction, operation: Scalar, x: Value, y: Value) -> bool {
        let b = self.b;
        let source_bit = |index: usize| self.own_bit(inst, inst.src[index]);
        let has_second_source = inst.opcode.source_count() == 2;
        let reads_mask = self.is_mask(inst.src[0], x) || (has_second_source && self.is_mask(inst.src[1], y));
        let content = match operation {
            Scalar::Logic(Logic::And) if inst.src[..2].contains(&EXEC) => Content::ActiveLanes,
            _ if reads_mask => Content::Lanes,
            _ => Content::Number,
        };
        // The direct form may branch on this lane's bit of the result, wherever that is written.
        let may_be_voted_on = self.direct.is_some()
            && matches!(operation, Scalar::Logic(_))
            && inst.src[..2].iter().any(|&source| self.own_bit_variable(source).is_some());
        match operation {
            Scalar::SaveExec(kind) | Scalar::WriteExec(kind) => {
                let read_exec = || Mask { integer: self.integer(inst, EXEC, self.mask_kind()), own_bit: self.exec() };
                let old = read_exec();
                let integer = logic(b, kind, x, old.integer);
                let own_bit = logic(b, kind, source_bit(0), old.own_bit);
                self.set_logic_result(EXEC, Content::Lanes, Mask { integer, own_bit });
                let new = read_exec();
                let result = if matches!(operation, Scalar::SaveExec(_)) { old } else { new };
                self.set_scalar_with_bit(inst.dst, result.integer, result.own_bit);
            }
            Scalar::Compare(test @ (Comparison::Eq | Comparison::Ne)) if reads_mask => {
                let differs = self.vote(b.xor(source_bit(0), source_bit(1)), false);
                self.set_scc(if test == Comparison::Ne { differs } else { b.not(differs) });
            }
            _ if !reads_mask && !may_be_voted_on && self.own_bit_variable(inst.dst).is_none() => return false,
            Scalar::Move => self.set_scalar_with_bit(inst.dst, x, source_bit(0)),
            Scalar::Select => {
                let integer = b.select(self.scc(), x, y);
                let own_bit = b.select(self.scc(), source_bit(0), source_bit(1));
                if reads_mask {
                    self.set_mask(inst.dst, own_bit);
                } else {
                    self.set_scalar_with_bit(inst.dst, integer, own_bit);
                }
            }
            Scalar::Not => {
                let result = Mask { integer: b.not(x), own_bit: b.not(source_bit(0)) };
                self.set_logic_result(inst.dst, content, result);
            }
            Scalar::Logic(kind) => {
                let integer = logic(b, kind, x, y);
                let own_bit = logic(b, kind, source_bit(0), source_bit(1));
                self.set_logic_result(inst.dst, content, Mask { integer, own_bit });
            }
            Scalar::WholeQuads if self.setup.is_pixel() => {
                // No quad is launched without a covered pixel.
                let is_coverage = Some(source_bit(0)) == self.coverage.get();
                let any =
                    if is_coverage { self.is_launched() } else { crate::rdna2::passes::any_in_quad(b, source_bit(0)) };
                self.set_mask(inst.dst, any);
                self.set_scc(self.vote(any, false));
            }
            _ => return false,
        }
        true
    }
}
