//! The adder, integer comparisons and moves.

use shaderlift_ir::{Op, Type, Value};

use super::float::RECIPROCAL_MARGIN;
use super::{Flag, Idiom, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::registers::Register;

/// Integer division adds this to a reciprocal's bits, to scale it by a little less than 2^32.
const RECIPROCAL_BIAS: u32 = 0x0fff_fffe;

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
    pub fn term(&mut self, i: &Instruction, src: Src) -> Term {
        Term { value: self.source(i, src, Type::I32), negated: i.flag(src.negate()) }
    }

    /// The bits that enter the adder.
    pub fn adder_input(&self, term: Term) -> Value {
        if term.negated { self.b.not(term.value) } else { term.value }
    }

    /// `x + y`, with no carry in.
    pub fn sum(&self, x: Term, y: Term) -> Value {
        let b = self.b;
        match (x.negated, y.negated) {
            (false, false) if self.known(y.value) == Some(RECIPROCAL_BIAS) && self.is_integer_reciprocal(x.value) => {
                b.iadd(x.value, RECIPROCAL_BIAS - RECIPROCAL_MARGIN)
            }
            (false, false) => b.iadd(x.value, y.value),
            (false, true) => b.isub(x.value, y.value),
            (true, false) => b.isub(y.value, x.value),
            (true, true) => b.isub(b.isub(0, x.value), y.value),
        }
    }

    /// The carry out of `sum`, which is `x + y` with at most one negated, and which goes to `register`.
    pub fn carry_of_sum(&mut self, x: Term, y: Term, sum: Value, register: Register) -> Value {
        let (x, y) = if x.negated { (y, x) } else { (x, y) };
        let carry = if y.negated { self.b.ule(y.value, x.value) } else { self.b.ult(sum, x.value) };
        self.idioms.note(carry, Idiom::Carry { a: x.value, b: y.value, subtracts: y.negated, sum, register });
        carry
    }

    /// `x + y + carry`. With the addition that made the carry, it becomes one of 64 bits.
    pub fn sum_with_carry(&mut self, x: Term, y: Term, carry: Value) -> Value {
        let b = self.b;
        let (x, y) = if x.negated { (y, x) } else { (x, y) };
        match self.idioms.of(carry) {
            Some(Idiom::Carry { a: low_x, b: low_y, subtracts, sum, register })
                if !x.negated && subtracts == y.negated && b.known(carry).is_none() =>
            {
                let crosses =
                    !subtracts && (self.is_high_word_of(low_x, y.value) || self.is_high_word_of(low_y, x.value));
                let (high_x, high_y) = if crosses { (y.value, x.value) } else { (x.value, y.value) };
                let first = b.pack(low_x, high_x);
                let second = b.pack(low_y, high_y);
                let wide = if subtracts { b.isub(first, second) } else { b.iadd(first, second) };
                if self.guard.is_none()
                    && let Some(variable) = self.variable(register)
                    && b.get(variable, Type::I32) == sum
                {
                    b.set(variable, b.low(wide));
                }
                return b.high(wide);
            }
            Some(Idiom::DoubtfulCarry) if b.known(carry).is_none() => {
                self.lose("the carry out of a three-way addition is taken as one bit");
            }
            _ => {}
        }
        b.iadd(b.iadd(self.adder_input(x), self.adder_input(y)), b.bool_to_int(carry))
    }

    /// Whether two words are plainly the halves of one number. Compilers add the halves in either order.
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

    /// The carry out of `sum`, which is `x + y + carry`.
    pub fn carry_of_extended_sum(&self, x: Term, carry: Value, sum: Value) -> Value {
        let b = self.b;
        let first = self.adder_input(x);
        b.select(carry, b.ule(sum, first), b.ult(sum, first))
    }

    /// Writes an integer result, and its zero and sign if the instruction sets the condition code.
    #[inline]
    pub fn set_integer_result(&mut self, i: &Instruction, value: Value) {
        if i.flag(Field::WriteCc) {
            self.set_zero_and_sign(i, value);
            self.set_flag(Flag::Carry, self.b.bool(false));
            self.set_flag(Flag::Overflow, self.b.bool(false));
        }
        self.set_result(i, value);
    }

    /// A later word of a long number is zero only if the earlier ones were.
    pub fn set_zero_and_sign(&self, i: &Instruction, value: Value) {
        let b = self.b;
        let is_zero = self.b.ieq(value, 0);
        self.set_flag(
            Flag::Zero,
            if i.flag(Field::Extended) { b.and(is_zero, self.flag(Flag::Zero)) } else { is_zero },
        );
        self.set_flag(Flag::Sign, b.slt(value, 0));
    }

    /// `comparison` has a bit each for less, equal and greater.
    pub fn compare_integers(&self, comparison: u32, signed: bool, x: Value, y: Value) -> Value {
        let b = self.b;
        let less = |x: Value, y: Value| if signed { b.slt(x, y) } else { b.ult(x, y) };
        let at_most = |x: Value, y: Value| if signed { b.sle(x, y) } else { b.ule(x, y) };
        match comparison {
            1 => less(x, y),
            2 => b.ieq(x, y),
            3 => at_most(x, y),
            4 => less(y, x),
            5 => b.ine(x, y),
            6 => at_most(y, x),
            all_or_none => b.bool(all_or_none != 0),
        }
    }

    /// Compares two high words. Where they are equal, `low` is the answer.
    pub fn compare_high_words(&self, i: &Instruction, x: Value, y: Value, low: Value) -> Value {
        let high = self.compare_integers(i.get(Field::Compare), i.flag(Field::Signed), x, y);
        self.b.select(self.b.ieq(x, y), low, high)
    }

    pub fn least(&self, signed: bool, x: Value, y: Value) -> Value {
        if signed { self.b.smin(x, y) } else { self.b.umin(x, y) }
    }

    pub fn greatest(&self, signed: bool, x: Value, y: Value) -> Value {
        if signed { self.b.smax(x, y) } else { self.b.umax(x, y) }
    }

    /// IMNMX: the minimum where the predicate holds, else the maximum.
    pub fn integer_extreme(&self, i: &Instruction, signed: bool, x: Value, y: Value) -> Value {
        self.b.select(self.predicate(i, Field::PredC), self.least(signed, x, y), self.greatest(signed, x, y))
    }

    pub(super) fn mov(&mut self, i: &Instruction) {
        let lanes = i.get(Field::LaneMask);
        let mut value = self.source_any(i, Src::B);
        if lanes != 15 {
            value = self.merge_lanes(lanes, value, self.read_any(i.register(Field::Dst)));
        }
        self.set_result(i, value);
    }

    pub(super) fn select(&mut self, i: &Instruction) {
        let then = self.source_any(i, Src::A);
        let otherwise = self.source_any(i, Src::B);
        self.set_result(i, self.choose(self.predicate(i, Field::PredC), then, otherwise));
    }
}
