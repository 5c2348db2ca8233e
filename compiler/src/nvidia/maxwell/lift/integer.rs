//! Maxwell's integer arithmetic, in which the condition code carries one word's result to the next.
//!
//! For example, `IADD R0.CC, R2, R4` and then `IADD.X R1, R3, R5` add two numbers of 64 bits.

use shaderlift_ir::{Type, Value};

use crate::Error;
use crate::nvidia::encoding::modifiers::{IntegerComparison, IntegerSize};
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Flag, Funnel, LiftResult, Lifter, Term};
use crate::nvidia::maxwell::modifiers::{Add3Part, Add3Shift, WordPosition};

impl Lifter<'_> {
    /// Adds two terms, with the carry in, the flags and the saturation that the instruction asks for.
    ///
    /// Two negated terms are how `.PO` is encoded, and stand for their plain sum plus one.
    pub(super) fn add(&mut self, inst: &Instruction, mut x: Term, mut y: Term) -> Value {
        let b = self.b;
        let mut carry_in = if inst.flag(Field::Extended) { Some(self.flag(Flag::Carry)) } else { None };
        if x.negated && y.negated {
            x.negated = false;
            y.negated = false;
            carry_in = Some(b.bool(true));
        }
        let sum = match carry_in {
            Some(carry) => self.sum_with_carry(x, y, carry),
            None => self.sum(x, y),
        };
        if !inst.flag(Field::WriteCc) && !inst.flag(Field::Sat) {
            return sum;
        }
        let first = self.adder_input(x);
        let second = self.adder_input(y);
        let overflows = self.sum_overflows(first, second, sum);
        let result = if inst.flag(Field::Sat) { b.select(overflows, self.signed_limit(first), sum) } else { sum };
        if inst.flag(Field::WriteCc) {
            let carry = match carry_in {
                Some(carry) => self.carry_of_extended_sum(x, carry, sum),
                None => self.carry_of_sum(x, y, sum, inst.register(Field::Dst)),
            };
            self.set_zero_and_sign(inst, result);
            self.set_flag(Flag::Carry, carry);
            self.set_flag(Flag::Overflow, overflows);
        }
        result
    }

    /// Lifts IADD, and ISCADD, which shifts its first operand.
    pub(super) fn add_with_flags(&mut self, inst: &Instruction) {
        let mut x = self.term(inst, Src::A);
        let y = self.term(inst, Src::B);
        if inst.flag(Field::Shift) {
            x.value = self.b.shl(x.value, inst.get(Field::Shift));
        }
        let sum = self.add(inst, x, y);
        self.set_result(inst, sum);
    }

    /// Lifts IADD3. Three terms can carry more than the carry flag holds, and IADD3.X takes in the rest as well.
    pub(super) fn add_three_with_flags(&mut self, inst: &Instruction) {
        let b = self.b;
        let [x, y, z] = [Src::A, Src::B, Src::C].map(|src| {
            let term = self.term(inst, src);
            let value = match inst.choice(src.part()) {
                Add3Part::Whole => term.value,
                Add3Part::Low => b.extract_u(term.value, 0, 16),
                Add3Part::High => b.extract_u(term.value, 16, 16),
            };
            Term { value, ..term }
        });
        let mut first = self.sum(x, y);
        first = match inst.choice(Field::Mode) {
            // The shift right takes in the carry of the first addition.
            Add3Shift::Right if !x.negated && !y.negated => {
                b.or(b.shr_u(first, 16), b.select(b.ult(first, x.value), 1 << 16, 0))
            }
            Add3Shift::Right => b.shr_u(first, 16),
            Add3Shift::Left => b.shl(first, 16),
            Add3Shift::None => first,
        };
        let mut carried_in = b.i32(0);
        if inst.flag(Field::Extended) {
            // Under X a negated operand is its inverse: the low word has had the missing one.
            first = b.isub(first, u32::from(x.negated) + u32::from(y.negated));
            first = b.iadd(first, self.extra_carry());
            carried_in = b.iadd(b.bool_to_int(self.flag(Flag::Carry)), self.extra_carry());
        }
        let is_zero = |term: Term| self.known(term.value) == Some(0);
        let first_may_carry = x.negated || y.negated || !(is_zero(x) || is_zero(y));
        let has_extra_carry = inst.flag(Field::Extended) && self.known(self.extra_carry()) != Some(0);
        let is_shifted = inst.choice::<Add3Shift>(Field::Mode) != Add3Shift::None;
        let sum = self.add(inst, first.into(), z);
        if inst.flag(Field::WriteCc) && !is_shifted && (first_may_carry || has_extra_carry) {
            let (_, carried_out) = self.sum_and_carries(inst, [x, y, z], carried_in);
            let carries = b.ine(carried_out, 0);
            self.set_flag(Flag::Carry, carries);
            self.set_extra_carry(b.isub(carried_out, b.bool_to_int(carries)));
        }
        self.set_result(inst, sum);
    }

    /// Lifts LEA, which shifts an index of 64 bits, and adds one word of it to a word of a base.
    ///
    /// Its predicate says whether the address is global, and not in the window on shared memory.
    pub(super) fn effective_address_with_flags(&mut self, inst: &Instruction) {
        if !inst.predicate(Field::PredDst).is_constant() {
            self.note_generic_address();
            self.write_predicate(inst.predicate(Field::PredDst), self.b.bool(true));
        }
        let b = self.b;
        let shift = inst.get(Field::Shift);
        let mut index = self.term(inst, Src::A);
        let base = self.term(inst, Src::B);
        let low = b.shl(index.value, shift);
        if inst.flag(Field::High) {
            let high = self.integer_source(inst, Src::C);
            index.value = self.funnel_shift(Funnel::scaling(true), index.value, high, b.i32(shift));
            if index.negated && !inst.flag(Field::Extended) {
                // The negation is of both words, so it borrows unless the low one is zero.
                index.value = b.iadd(index.value, b.bool_to_int(b.ine(low, 0)));
            }
        } else {
            index.value = low;
        }
        let sum = self.add(inst, index, base);
        self.set_result(inst, sum);
    }

    /// Lifts IMUL and IMAD.
    pub(super) fn multiply_with_flags(&mut self, inst: &Instruction) {
        let b = self.b;
        let x = self.term(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let low = b.imul(x.value, y);
        let mut product = match (inst.flag(Field::High), inst.flag(Field::SignedA), inst.flag(Field::SignedB)) {
            (false, ..) => low,
            (true, false, false) => b.umul_hi(x.value, y),
            (true, true, true) => b.smul_hi(x.value, y),
            // With one signed factor, the unsigned product is too high by the other factor when that one is negative.
            (true, true, false) => b.isub(b.umul_hi(x.value, y), b.and(b.shr_s(x.value, 31), y)),
            (true, false, true) => b.isub(b.umul_hi(x.value, y), b.and(b.shr_s(y, 31), x.value)),
        };
        if inst.opcode() == Opcode::Imul {
            return self.set_integer_result(inst, product);
        }
        let addend = self.term(inst, Src::C);
        if inst.flag(Field::High) && x.negated && !addend.negated && !inst.flag(Field::Extended) {
            // The negation is of both words, so it borrows unless the low one is zero.
            product = b.iadd(product, b.bool_to_int(b.ine(low, 0)));
        }
        let sum = self.add(inst, Term { value: product, ..x }, addend);
        self.set_result(inst, sum);
    }

    /// Lifts IMNMX. A long number goes from its high word down, and the flags say how the words so far compare.
    pub(super) fn min_max_with_flags(&mut self, inst: &Instruction) {
        let b = self.b;
        let word = inst.choice(Field::Mode);
        let is_lower_word = matches!(word, WordPosition::Low | WordPosition::Middle);
        let x = self.integer_source(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let signed = inst.flag(Field::Signed) && !is_lower_word;
        let mut result = self.integer_min_or_max(inst, signed, x, y);
        if word == WordPosition::Only {
            return self.set_integer_result(inst, result);
        }
        let mut is_equal = b.ieq(x, y);
        let mut is_less = self.compare_integers(IntegerComparison::Lt, signed, x, y);
        if is_lower_word {
            let was_equal = self.flag(Flag::Zero);
            let was_less = self.flag(Flag::Sign);
            let chose_second = b.xor(was_less, self.predicate(inst, Field::PredC));
            result = b.select(was_equal, result, b.select(chose_second, y, x));
            is_equal = b.and(was_equal, is_equal);
            is_less = b.select(was_equal, is_less, was_less);
        }
        if inst.flag(Field::WriteCc) {
            self.set_flag(Flag::Zero, is_equal);
            self.set_flag(Flag::Sign, is_less);
        }
        self.set_result(inst, result);
    }

    /// Lifts ISET and ISETP. Under X the flags are those of subtracting the low words.
    pub(super) fn compare_with_flags(&mut self, inst: &Instruction) {
        let b = self.b;
        let x = self.integer_source(inst, Src::A);
        let y = self.integer_source(inst, Src::B);
        let holds = if inst.flag(Field::Extended) {
            let zero = self.flag(Flag::Zero);
            let carry = self.flag(Flag::Carry);
            let holds_for_low_words = match inst.choice(Field::Compare) {
                IntegerComparison::Never => b.bool(false),
                IntegerComparison::Lt => b.not(carry),
                IntegerComparison::Eq => zero,
                IntegerComparison::Le => b.or(b.not(carry), zero),
                IntegerComparison::Gt => b.and(carry, b.not(zero)),
                IntegerComparison::Ne => b.not(zero),
                IntegerComparison::Ge => carry,
                IntegerComparison::Always => b.bool(true),
            };
            self.compare_high_words(inst, x, y, holds_for_low_words)
        } else {
            self.compare_words(inst, x, y)
        };
        self.set_comparison(inst, holds);
    }

    /// Lifts ICMP and FCMP, which select by how their third source compares with zero.
    pub(super) fn compare_and_select(&mut self, inst: &Instruction) {
        let holds = if inst.opcode() == Opcode::Fcmp {
            let tested = self.source(inst, Src::C, Type::F32);
            self.compare_floats(inst, tested, self.b.float(Type::F32, 0.0))
        } else {
            let tested = self.integer_source(inst, Src::C);
            self.compare_words(inst, tested, self.b.i32(0))
        };
        let then = self.source_any(inst, Src::A);
        let otherwise = self.source_any(inst, Src::B);
        self.set_result(inst, self.select_word(holds, then, otherwise));
    }

    /// Lifts I2I.
    pub(super) fn integer_to_integer(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let bits = inst.choice::<IntegerSize>(Field::DstSize).bits();
        let to_signed = inst.flag(Field::DstSigned);
        let (value, signed) = self.converted_integer(inst)?;
        if bits == 64 || b.ty(value) == Type::I64 {
            return Err(Error::invalid("I2I has no types of 64 bits"));
        }
        let result = match (inst.flag(Field::Sat), inst.flag(Field::NegB)) {
            (false, negated) => self.b.extract_field(if negated { b.isub(0, value) } else { value }, 0, bits, false),
            (true, false) => self.clamp_to_bits(value, signed, bits, to_signed),
            (true, true) => b.low(self.clamp_long(b.isub(0, self.b.widen(value, signed)), bits, to_signed)),
        };
        self.set_integer_result(inst, result);
        Ok(())
    }

    /// Clamps a signed `i64` to a narrower type's range.
    pub(super) fn clamp_long(&self, value: Value, bits: u32, signed: bool) -> Value {
        let b = self.b;
        let max = (1u64 << (bits - u32::from(signed))) - 1;
        let min = if signed { !max } else { 0 };
        b.smin(b.smax(value, b.i64(min)), b.i64(max))
    }
}
