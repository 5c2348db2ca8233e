//! Ampere's integer arithmetic, in which predicates carry one word's result to the next.
//!
//! For example, `IADD3 R0, P0, R2, R4, RZ` and then `IADD3.X R1, R3, R5, RZ, P0` add two numbers of 64 bits. A sum of
//! three terms can carry 2, so there is a second predicate each way. Nearly all sums have only two terms, and those
//! take a shorter path.

use shaderlift_ir::{Type, Value};

use super::matrix::byte_products;
use crate::nvidia::ampere::modifiers::{DotProduct, FunnelType};
use crate::nvidia::encoding::modifiers::BoolOp;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Funnel, Lifter, Shift, Term};

impl Lifter<'_> {
    /// Returns the carry that a predicate field brings in, if the instruction takes carries and that one can be set.
    fn carry_in(&self, inst: &Instruction, field: Field) -> Option<Value> {
        if !inst.flag(Field::Extended) || inst.predicate(field).is_false() {
            return None;
        }
        Some(self.predicate(inst, field))
    }

    /// Adds up to three terms and two carries, and writes the sum and its carries out.
    fn add_terms(&mut self, inst: &Instruction, mut terms: [Term; 3], second_carry: Option<Value>) {
        let b = self.b;
        let is_extended = inst.flag(Field::Extended);
        let carry = self.carry_in(inst, Field::PredC);
        // Move a term that is zero to the end.
        let is_absent = |term: &Term| !term.negated && b.known(term.value) == Some(0);
        if let Some(absent) = terms.iter().rposition(is_absent) {
            terms[absent..].rotate_left(1);
        }
        let [x, y, z] = terms;
        let keeps_carry = [Field::PredDst, Field::PredDst2].iter().any(|&field| !inst.predicate(field).is_constant());
        let has_two_terms = is_absent(&z) && second_carry.is_none() && !(x.negated && y.negated);
        let sum = if !is_extended && !keeps_carry {
            self.sum(self.sum(x, y).into(), z)
        } else if has_two_terms && is_extended {
            let carry = carry.unwrap_or_else(|| b.bool(false));
            let sum = self.sum_with_carry(x, y, carry);
            if keeps_carry {
                self.write_carries(inst, self.carry_of_extended_sum(x, carry, sum), b.bool(false));
            }
            sum
        } else if has_two_terms {
            let sum = self.sum(x, y);
            let carry = self.carry_of_sum(x, y, sum, inst.register(Field::Dst));
            self.write_carries(inst, carry, b.bool(false));
            sum
        } else {
            self.add_and_count_carries(inst, terms, [carry, second_carry])
        };
        self.set_result(inst, sum);
    }

    /// Returns the sum of any three terms and two carries, and writes its carries out.
    fn add_and_count_carries(&self, inst: &Instruction, terms: [Term; 3], carries: [Option<Value>; 2]) -> Value {
        let b = self.b;
        let mut carried_in = b.i32(0);
        for carry in carries.into_iter().flatten() {
            carried_in = b.iadd(carried_in, b.bool_to_int(carry));
        }
        let (sum, carried_out) = self.sum_and_carries(inst, terms, carried_in);
        self.write_carries(inst, b.ine(carried_out, 0), b.ult(1, carried_out));
        sum
    }

    /// Writes whether a sum is at least 2^32, and whether it is at least 2^33. Of one predicate, the first wins.
    fn write_carries(&self, inst: &Instruction, first: Value, second: Value) {
        self.write_predicate(inst.predicate(Field::PredDst), first);
        if inst.predicate(Field::PredDst2) != inst.predicate(Field::PredDst) {
            self.write_predicate(inst.predicate(Field::PredDst2), second);
        }
    }

    /// Lifts IADD3.
    pub(super) fn add_three(&mut self, inst: &Instruction) {
        let terms = [Src::A, Src::B, Src::C].map(|src| self.term(inst, src));
        self.add_terms(inst, terms, self.carry_in(inst, Field::PredB));
    }

    /// Lifts LEA, which shifts an index of 64 bits, and adds one word of it to a word of a base.
    pub(super) fn effective_address(&mut self, inst: &Instruction) {
        let b = self.b;
        let index = self.term(inst, Src::A);
        let base = self.term(inst, Src::B);
        let high =
            if inst.flag(Field::SignExtend) { b.shr_s(index.value, 31) } else { self.integer_source(inst, Src::C) };
        let funnel = Funnel::scaling(inst.flag(Field::High));
        let value = self.funnel_shift(funnel, index.value, high, b.i32(inst.get(Field::Shift)));
        self.add_terms(inst, [Term { value, ..index }, base, b.i32(0).into()], None);
    }

    /// Lifts an IMAD of 32 bits.
    pub(super) fn multiply(&mut self, inst: &Instruction) {
        let b = self.b;
        let x = self.integer_source(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let addend = self.term(inst, Src::C);
        self.add_terms(inst, [b.imul(x, y).into(), addend, b.i32(0).into()], None);
    }

    /// Lifts IMAD.WIDE and IMAD.HI, which return the whole product plus a pair of registers, or that sum's high word.
    pub(super) fn multiply_long(&mut self, inst: &Instruction) {
        let b = self.b;
        let signed = inst.flag(Field::Signed);
        let x = self.integer_source(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let addend = self.source(inst, Src::C, Type::I64);
        // With nothing to add, code mostly wants one word of the product.
        let product = match b.known(addend) {
            Some(0) => b.pack(b.imul(x, y), if signed { b.smul_hi(x, y) } else { b.umul_hi(x, y) }),
            _ => b.imul(self.b.widen(x, signed), self.b.widen(y, signed)),
        };
        let addend = Term { value: addend, negated: inst.flag(Field::NegC) };
        let (carry, sum) = if inst.flag(Field::Extended) {
            let carry = self.predicate(inst, Field::PredC);
            (carry, b.iadd(b.iadd(self.adder_input(addend), product), b.zext(b.bool_to_int(carry))))
        } else {
            (b.bool(addend.negated), self.sum(addend, product.into()))
        };
        self.set_predicate(inst, Field::PredDst, || self.carry_of_extended_sum(product.into(), carry, sum));
        self.set_result(inst, if inst.flag(Field::High) { b.high(sum) } else { sum });
    }

    /// Lifts IDP.
    pub(super) fn dot_product(&mut self, inst: &Instruction) {
        let [x, y, addend] = [Src::A, Src::B, Src::C].map(|src| self.integer_source(inst, src));
        let signs = [inst.flag(Field::SignedA), inst.flag(Field::SignedB)];
        let b = self.b;
        let half_products = |first_byte: u32| {
            let [low, high] = [0, 1].map(|index| {
                let half = self.b.extract_field(x, 16 * index, 16, signs[0]);
                b.imul(half, self.b.extract_field(y, 8 * (first_byte + index), 8, signs[1]))
            });
            b.iadd(low, high)
        };
        let products = match inst.choice(Field::Mode) {
            DotProduct::Bytes => byte_products(b, [x, y], signs),
            DotProduct::HalvesByLowBytes => half_products(0),
            DotProduct::HalvesByHighBytes => half_products(2),
        };
        self.set_result(inst, b.iadd(products, addend));
    }

    /// Lifts ISETP. Under X a predicate says how the low words compared.
    pub(super) fn compare(&mut self, inst: &Instruction) {
        let x = self.integer_source(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let holds = match inst.flag(Field::Extended) {
            true => self.compare_high_words(inst, x, y, self.predicate(inst, Field::PredA)),
            false => self.compare_words(inst, x, y),
        };
        self.set_comparison(inst, holds);
    }

    /// Lifts LOP3.
    pub(super) fn logic_with_predicate(&mut self, inst: &Instruction) {
        let result = self.three_way_logic(inst);
        let operation = if inst.flag(Field::Mode) { BoolOp::And } else { BoolOp::Or };
        self.set_predicate(inst, Field::PredDst, || {
            self.combine(operation, self.b.ine(result, 0), self.predicate(inst, Field::PredC))
        });
        self.set_result(inst, result);
    }

    pub(super) fn ampere_funnel_shift(&mut self, inst: &Instruction) {
        let (signed, width) = match inst.choice(Field::Mode) {
            FunnelType::S64 => (true, 64),
            FunnelType::U64 => (false, 64),
            FunnelType::S32 => (true, 32),
            FunnelType::U32 => (false, 32),
        };
        let shift = Shift { right: inst.flag(Field::Right), signed, wraps: inst.flag(Field::Wrap) };
        let funnel = Funnel { shift, keeps_high: inst.flag(Field::High), width };
        let [low, count, high] = [Src::A, Src::B, Src::C].map(|src| self.integer_source(inst, src));
        self.set_result(inst, self.funnel_shift(funnel, low, high, count));
    }

    /// Lifts SGXT, which keeps a number of bits of its first source, and BMSK, which sets as many from that position on.
    pub(super) fn bit_width(&mut self, inst: &Instruction) {
        let b = self.b;
        let wraps = inst.flag(Field::Wrap);
        let first = self.integer_source(inst, Src::A);
        let width = self.integer_source(inst, Src::B);
        let width = if wraps { b.and(width, 31) } else { b.umin(width, 32) };
        let result = match inst.opcode() {
            Opcode::Bmsk => self.shift(Shift { right: false, signed: false, wraps }, self.low_bits(width), first),
            _ if inst.flag(Field::Signed) => b.extract_s(first, 0, width),
            _ => b.extract_u(first, 0, width),
        };
        self.set_result(inst, result);
    }
}
