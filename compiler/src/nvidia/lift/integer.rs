//! The adder, integer comparisons and moves.
//!
//! The hardware subtracts by adding an inverse and a carry, so the carry out of `x - y` is set when nothing was
//! borrowed. Maxwell keeps carries in its condition code and Ampere in predicates, but both build on these routines.

use shaderlift_ir::{Comparison, Op, Type, Value};

use super::{Flag, Idiom, Lifter};
use crate::nvidia::encoding::modifiers::IntegerComparison;
use crate::nvidia::encoding::{ALL_QUAD_LANES, Field, Instruction, Src};
use crate::nvidia::registers::Register;

/// An operand of the adder. A negated one enters as its inverse; the missing 1 is the carry in.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub value: Value,
    pub negated: bool,
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self { value, negated: false }
    }
}

impl Lifter<'_> {
    /// Reads a source of the adder.
    pub fn term(&mut self, inst: &Instruction, src: Src) -> Term {
        Term { value: self.source(inst, src, Type::I32), negated: inst.flag(src.negate()) }
    }

    /// Returns the bits that enter the adder.
    pub fn adder_input(&self, term: Term) -> Value {
        if term.negated { self.b.not(term.value) } else { term.value }
    }

    /// Returns `x + y`, with no carry in.
    pub fn sum(&self, x: Term, y: Term) -> Value {
        let b = self.b;
        match (x.negated, y.negated) {
            (false, false) => self.lower_reciprocal_bits(x.value, y.value).unwrap_or_else(|| b.iadd(x.value, y.value)),
            (false, true) => b.isub(x.value, y.value),
            (true, false) => b.isub(y.value, x.value),
            (true, true) => b.isub(b.isub(0, x.value), y.value),
        }
    }

    /// Returns the carry out of `sum`, which is `x + y` with at most one negated, and which goes to `register`.
    pub fn carry_of_sum(&mut self, x: Term, y: Term, sum: Value, register: Register) -> Value {
        let (x, y) = if x.negated { (y, x) } else { (x, y) };
        let carry = if y.negated { self.b.ule(y.value, x.value) } else { self.b.ult(sum, x.value) };
        self.idioms.record(carry, Idiom::Carry { a: x.value, b: y.value, subtracts: y.negated, sum, register });
        carry
    }

    /// Returns `x + y + carry`. If the carry comes from a known addition, the two become one addition of 64 bits.
    pub fn sum_with_carry(&mut self, x: Term, y: Term, carry: Value) -> Value {
        let b = self.b;
        let (x, y) = if x.negated { (y, x) } else { (x, y) };
        if let Some(Idiom::Carry { a: low_x, b: low_y, subtracts, sum, register }) = self.idioms.find(carry)
            && !x.negated
            && subtracts == y.negated
            && b.known(carry).is_none()
        {
            let is_swapped =
                !subtracts && (self.is_high_word_of(low_x, y.value) || self.is_high_word_of(low_y, x.value));
            let (high_x, high_y) = if is_swapped { (y.value, x.value) } else { (x.value, y.value) };
            let first = b.pack(low_x, high_x);
            let second = b.pack(low_y, high_y);
            let wide = if subtracts { b.isub(first, second) } else { b.iadd(first, second) };
            // The low word now comes from the wide sum too, so that a later use of the pair finds it whole.
            if self.guard.is_none()
                && let Some(variable) = self.variable(register)
                && b.get(variable, Type::I32) == sum
            {
                b.set(variable, b.low(wide));
            }
            return b.high(wide);
        }
        b.iadd(b.iadd(self.adder_input(x), self.adder_input(y)), b.bool_to_int(carry))
    }

    /// Returns the sum of three terms and of `carried_in`, and how much it carries out.
    ///
    /// Each negated term lacks a one. Under X the carries of an earlier word supply those.
    pub fn sum_and_carries(&self, inst: &Instruction, terms: [Term; 3], carried_in: Value) -> (Value, Value) {
        let b = self.b;
        let missing_ones =
            if inst.flag(Field::Extended) { 0 } else { terms.iter().filter(|term| term.negated).count() };
        let [x, y, z] = terms.map(|term| self.adder_input(term));
        let mut sum = x;
        let mut carried_out = b.i32(0);
        for addend in [y, z, b.iadd(carried_in, missing_ones as u32)] {
            sum = b.iadd(sum, addend);
            carried_out = b.iadd(carried_out, b.bool_to_int(b.ult(sum, addend)));
        }
        (sum, carried_out)
    }

    /// Returns whether two words are plainly the halves of one number. Compilers add the halves in either order.
    fn is_high_word_of(&self, low: Value, high: Value) -> bool {
        let low = self.b.def(low);
        let high = self.b.def(high);
        match (low.op, high.op) {
            (Op::Low, Op::High) => low.arg(0) == high.arg(0),
            (Op::Read, Op::Read) => {
                let next = self.known(low.arg(0)).map(|offset| offset.wrapping_add(4));
                low.immediate == high.immediate && next.is_some() && next == self.known(high.arg(0))
            }
            (Op::Element, Op::Element) => low.arg(0) == high.arg(0) && low.index() + 1 == high.index(),
            _ => false,
        }
    }

    /// Returns the carry out of `sum`, which is `x + y + carry`.
    pub fn carry_of_extended_sum(&self, x: Term, carry: Value, sum: Value) -> Value {
        let b = self.b;
        let first = self.adder_input(x);
        b.select(carry, b.ule(sum, first), b.ult(sum, first))
    }

    /// Returns whether `sum`, which is `x + y`, overflowed as a signed number. Then its sign is that of neither.
    pub fn sum_overflows(&self, x: Value, y: Value, sum: Value) -> Value {
        let b = self.b;
        b.slt(b.and(b.xor(sum, x), b.xor(sum, y)), 0)
    }

    /// Returns the greatest or the least `i32`, whichever has the sign of `value`.
    pub fn signed_limit(&self, value: Value) -> Value {
        self.b.xor(self.b.shr_s(value, 31), i32::MAX as u32)
    }

    /// Writes an integer result, and its zero and sign if the instruction sets the condition code.
    #[inline]
    pub fn set_integer_result(&mut self, inst: &Instruction, value: Value) {
        if inst.flag(Field::WriteCc) {
            self.set_zero_and_sign(inst, value);
            self.clear_carry_and_overflow();
        }
        self.set_result(inst, value);
    }

    pub fn set_zero_and_sign(&self, inst: &Instruction, value: Value) {
        self.set_flag(Flag::Zero, self.is_zero_so_far(inst, value));
        self.set_flag(Flag::Sign, self.b.slt(value, 0));
    }

    /// Returns whether a result is zero. A later word of a long number counts as zero only if the earlier ones were.
    pub fn is_zero_so_far(&self, inst: &Instruction, value: Value) -> Value {
        let is_zero = self.b.ieq(value, 0);
        if inst.flag(Field::Extended) { self.b.and(is_zero, self.flag(Flag::Zero)) } else { is_zero }
    }

    pub fn compare_integers(&self, comparison: IntegerComparison, signed: bool, x: Value, y: Value) -> Value {
        self.b.icompare(Comparison::from_bits(comparison as u32), signed, x, y)
    }

    /// Compares two words as the instruction says.
    pub fn compare_words(&self, inst: &Instruction, x: Value, y: Value) -> Value {
        self.compare_integers(inst.choice(Field::Compare), inst.flag(Field::Signed), x, y)
    }

    /// Compares two high words. Where they are equal, `low` is the answer.
    pub fn compare_high_words(&self, inst: &Instruction, x: Value, y: Value, low: Value) -> Value {
        let high = self.compare_words(inst, x, y);
        self.b.select(self.b.ieq(x, y), low, high)
    }

    pub fn integer_min(&self, signed: bool, x: Value, y: Value) -> Value {
        if signed { self.b.smin(x, y) } else { self.b.umin(x, y) }
    }

    pub fn integer_max(&self, signed: bool, x: Value, y: Value) -> Value {
        if signed { self.b.smax(x, y) } else { self.b.umax(x, y) }
    }

    /// Returns the minimum where the instruction's predicate holds, and the maximum elsewhere.
    pub fn integer_min_or_max(&self, inst: &Instruction, signed: bool, x: Value, y: Value) -> Value {
        let takes_min = self.predicate(inst, Field::PredC);
        self.b.select(takes_min, self.integer_min(signed, x, y), self.integer_max(signed, x, y))
    }

    pub(super) fn mov(&mut self, inst: &Instruction) {
        let lanes = inst.get(Field::LaneMask);
        let mut value = self.source_any(inst, Src::B);
        if lanes != u32::from(ALL_QUAD_LANES) {
            value = self.merge_lanes(lanes, value, self.read_any(inst.register(Field::Dst)));
        }
        self.set_result(inst, value);
    }

    pub(super) fn select(&mut self, inst: &Instruction) {
        let then = self.source_any(inst, Src::A);
        let otherwise = self.source_any(inst, Src::B);
        self.set_result(inst, self.select_word(self.predicate(inst, Field::PredC), then, otherwise));
    }
}
