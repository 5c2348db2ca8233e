//! Integer arithmetic, with the predicates that carry one word's result to the next.

use shaderlift_ir::{Type, Value};

use super::matrix::byte_products;
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::lift::{Funnel, Lifter, Term};

impl Lifter<'_> {
    /// The carry that a predicate field brings in, if the instruction takes carries and that one can be set.
    fn carry_in(&self, i: &Instruction, field: Field) -> Option<Value> {
        (i.flag(Field::Extended) && !i.predicate(field).is_false()).then(|| self.predicate(i, field))
    }

    /// Adds up to three terms and two carries, and writes the sum and its carries out: at least 2^32, at least 2^33.
    fn add_terms(&mut self, i: &Instruction, mut terms: [Term; 3], second_carry: Option<Value>) {
        let b = self.b;
        let is_extended = i.flag(Field::Extended);
        let carry = self.carry_in(i, Field::PredC);
        let is_absent = |term: &Term| !term.negated && b.known(term.value) == Some(0);
        if let Some(absent) = terms.iter().rposition(is_absent) {
            terms[absent..].rotate_left(1);
        }
        let [x, y, z] = terms;
        let keeps_carry = [Field::PredDst, Field::PredDst2].iter().any(|&field| !i.predicate(field).is_constant());
        let (sum, carries) = if !is_extended && !keeps_carry {
            (self.sum(self.sum(x, y).into(), z), None)
        } else if is_absent(&z) && second_carry.is_none() && !(x.negated && y.negated) {
            let carry = is_extended.then(|| carry.unwrap_or_else(|| b.bool(false)));
            let sum = if let Some(carry) = carry { self.sum_with_carry(x, y, carry) } else { self.sum(x, y) };
            let out = keeps_carry.then(|| match carry {
                Some(carry) => self.carry_of_extended_sum(x, carry, sum),
                None => self.carry_of_sum(x, y, sum, i.register(Field::Dst)),
            });
            (sum, out.map(|out| [out, b.bool(false)]))
        } else {
            let ones = if is_extended { 0 } else { terms.iter().filter(|term| term.negated).count() as u32 };
            let small = [carry, second_carry]
                .into_iter()
                .flatten()
                .fold(b.i32(ones), |small, carry| b.iadd(small, b.bool_to_int(carry)));
            let addends = [self.adder_input(y), self.adder_input(z), small];
            let (sum, count) = addends.into_iter().fold((self.adder_input(x), b.i32(0)), |(sum, count), addend| {
                let next = b.iadd(sum, addend);
                (next, b.iadd(count, b.bool_to_int(b.ult(next, addend))))
            });
            (sum, Some([b.ine(count, 0), b.ult(1, count)]))
        };
        if let Some([first, second]) = carries {
            self.write_predicate(i.predicate(Field::PredDst), first);
            self.write_predicate(i.predicate(Field::PredDst2), second);
        }
        self.set_result(i, sum);
    }

    pub(super) fn add_three(&mut self, i: &Instruction) {
        let terms = [Src::A, Src::B, Src::C].map(|src| self.term(i, src));
        self.add_terms(i, terms, self.carry_in(i, Field::PredB));
    }

    /// LEA: a word of a shifted number of 64 bits, plus a word of a base.
    pub(super) fn effective_address(&mut self, i: &Instruction) {
        let b = self.b;
        let index = self.term(i, Src::A);
        let base = self.term(i, Src::B);
        let high = if i.flag(Field::SignExtend) { b.shr_s(index.value, 31) } else { self.integer(i, Src::C) };
        let funnel = Funnel { right: false, keeps_high: i.flag(Field::High), signed: false, width: 32, wraps: true };
        let value = self.funnel_shift(funnel, index.value, high, b.i32(i.get(Field::Shift)));
        self.add_terms(i, [Term { value, ..index }, base, b.i32(0).into()], None);
    }

    pub(super) fn multiply(&mut self, i: &Instruction) {
        let b = self.b;
        let x = self.integer(i, Src::A);
        let y = self.term(i, Src::B);
        let addend = self.term(i, Src::C);
        let factor = if y.negated { b.isub(0, y.value) } else { y.value };
        self.add_terms(i, [b.imul(x, factor).into(), addend, b.i32(0).into()], None);
    }

    /// IMAD.WIDE and IMAD.HI: the whole product plus a pair of registers, or that sum's top word.
    pub(super) fn multiply_long(&mut self, i: &Instruction) {
        let b = self.b;
        let signed = i.flag(Field::Signed);
        let x = self.integer(i, Src::A);
        let y = self.term(i, Src::B);
        let addend = self.source(i, Src::C, Type::I64);
        let y = if y.negated { b.isub(0, y.value) } else { y.value };
        // With nothing to add, code mostly wants one word of the product.
        let product = match b.known(addend) {
            Some(0) => b.pack(b.imul(x, y), if signed { b.smul_hi(x, y) } else { b.umul_hi(x, y) }),
            _ => b.imul(self.widen(x, signed), self.widen(y, signed)),
        };
        let addend = Term { value: addend, negated: i.flag(Field::NegC) };
        let (carry, sum) = if i.flag(Field::Extended) {
            let carry = self.predicate(i, Field::PredC);
            (carry, b.iadd(b.iadd(self.adder_input(addend), product), b.zext(b.bool_to_int(carry))))
        } else {
            (b.bool(addend.negated), self.sum(addend, product.into()))
        };
        self.set_predicate(i, Field::PredDst, || self.carry_of_extended_sum(product.into(), carry, sum));
        self.set_result(i, if i.flag(Field::High) { b.high(sum) } else { sum });
    }

    pub(super) fn dot_product(&mut self, i: &Instruction) {
        let [x, y, addend] = [Src::A, Src::B, Src::C].map(|src| self.integer(i, src));
        self.set_result(
            i,
            self.b.iadd(byte_products(self.b, [x, y], [i.flag(Field::SignedA), i.flag(Field::SignedB)]), addend),
        );
    }

    /// ISETP. Under X a predicate says how the low words compared.
    pub(super) fn compare(&mut self, i: &Instruction) {
        let x = self.integer(i, Src::A);
        let y = self.integer(i, Src::B);
        let holds = match i.flag(Field::Extended) {
            true => self.compare_high_words(i, x, y, self.predicate(i, Field::PredA)),
            false => self.compare_integers(i.get(Field::Compare), i.flag(Field::Signed), x, y),
        };
        self.set_comparison(i, holds);
    }

    pub(super) fn logic_with_predicate(&mut self, i: &Instruction) {
        let result = self.three_way_logic(i);
        let operation = if i.flag(Field::Mode) { 0 } else { 1 };
        self.set_predicate(i, Field::PredDst, || {
            self.combine(operation, self.b.ine(result, 0), self.predicate(i, Field::PredC))
        });
        self.set_result(i, result);
    }

    pub(super) fn ampere_funnel_shift(&mut self, i: &Instruction) {
        let kind = i.get(Field::Mode);
        let funnel = Funnel {
            right: i.flag(Field::Right),
            keeps_high: i.flag(Field::High),
            signed: kind & 1 == 0,
            width: if kind < 2 { 64 } else { 32 },
            wraps: i.flag(Field::Wrap),
        };
        let [low, count, high] = [Src::A, Src::B, Src::C].map(|src| self.integer(i, src));
        self.set_result(i, self.funnel_shift(funnel, low, high, count));
    }

    /// SGXT keeps so many bits of its first source; BMSK sets so many, from its first source on.
    pub(super) fn bit_width(&mut self, i: &Instruction) {
        let b = self.b;
        let wraps = i.flag(Field::Wrap);
        let first = self.integer(i, Src::A);
        let width = self.integer(i, Src::B);
        let width = if wraps { b.and(width, 31) } else { b.umin(width, 32) };
        let result = match i.has(Field::Signed) {
            false => self.shift(self.low_bits(width), first, false, false, wraps),
            true if i.flag(Field::Signed) => b.extract_s(first, 0, width),
            true => b.extract_u(first, 0, width),
        };
        self.set_result(i, result);
    }
}
