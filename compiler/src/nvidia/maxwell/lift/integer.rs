//! Integer arithmetic, with the condition code that carries one word's result to the next.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Flag, Funnel, Idiom, Lifted, Lifter, Term};

impl Lifter<'_> {
    /// The adder: takes the carry in, sets the flags and saturates as the instruction says.
    /// Two negated terms stand for their plain sum plus one.
    pub(super) fn add(&mut self, i: &Instruction, mut x: Term, mut y: Term) -> Value {
        let b = self.b;
        let mut carry_in = i.flag(Field::Extended).then(|| self.flag(Flag::Carry));
        if x.negated && y.negated {
            (x, y, carry_in) = (x.value.into(), y.value.into(), Some(b.bool(true)));
        }
        let sum = match carry_in {
            Some(carry) => self.sum_with_carry(x, y, carry),
            None => self.sum(x, y),
        };
        if !i.flag(Field::WriteCc) && !i.flag(Field::Sat) {
            return sum;
        }
        let first = self.adder_input(x);
        let second = self.adder_input(y);
        let overflows = b.slt(b.and(b.xor(sum, first), b.xor(sum, second)), 0);
        let result =
            if i.flag(Field::Sat) { b.select(overflows, b.xor(b.shr_s(first, 31), 0x7fff_ffff), sum) } else { sum };
        if i.flag(Field::WriteCc) {
            let carry = match carry_in {
                Some(carry) => self.carry_of_extended_sum(x, carry, sum),
                None => self.carry_of_sum(x, y, sum, i.register(Field::Dst)),
            };
            self.set_zero_and_sign(i, result);
            self.set_flag(Flag::Carry, carry);
            self.set_flag(Flag::Overflow, overflows);
        }
        result
    }

    /// IADD, and ISCADD, which shifts its first operand.
    pub(super) fn add_with_flags(&mut self, i: &Instruction) {
        let mut x = self.term(i, Src::A);
        let y = self.term(i, Src::B);
        if i.flag(Field::Shift) {
            x.value = self.b.shl(x.value, i.get(Field::Shift));
        }
        let sum = self.add(i, x, y);
        self.set_result(i, sum);
    }

    pub(super) fn add_three_with_flags(&mut self, i: &Instruction) {
        let b = self.b;
        let [x, y, z] = [Src::A, Src::B, Src::C].map(|src| {
            let term = self.term(i, src);
            let value =
                i.get(src.part()).checked_sub(1).map_or(term.value, |half| b.extract_u(term.value, 16 * half, 16));
            Term { value, ..term }
        });
        let mut first = self.sum(x, y);
        first = match i.get(Field::Mode) {
            // The shift right takes in the carry of the first addition.
            1 if !x.negated && !y.negated => b.or(b.shr_u(first, 16), b.select(b.ult(first, x.value), 0x1_0000, 0)),
            1 => b.shr_u(first, 16),
            2 => b.shl(first, 16),
            _ => first,
        };
        if i.flag(Field::Extended) {
            // Under X a negated operand is its inverse: the low word has had the missing one.
            first = b.isub(first, u32::from(x.negated) + u32::from(y.negated));
        }
        let sum = self.add(i, first.into(), z);
        if i.flag(Field::WriteCc) && self.known(x.value) != Some(0) && self.known(y.value) != Some(0) {
            let early = self.carry_of_extended_sum(x, b.bool(x.negated || y.negated), self.sum(x, y));
            let carry = b.or(self.flag(Flag::Carry), early);
            self.set_flag(Flag::Carry, carry);
            if self.known(z.value) != Some(0) {
                self.idioms.note(carry, Idiom::DoubtfulCarry);
            }
        }
        self.set_result(i, sum);
    }

    /// LEA: a word of a shifted number of 64 bits, plus a word of a base.
    pub(super) fn effective_address_with_flags(&mut self, i: &Instruction) -> Lifted {
        if !i.predicate(Field::PredDst).is_constant() {
            return Err("generic addresses have no window on shared memory here");
        }
        let b = self.b;
        let shift = i.get(Field::Shift);
        let mut index = self.term(i, Src::A);
        let base = self.term(i, Src::B);
        let low = b.shl(index.value, shift);
        if i.flag(Field::High) {
            let funnel = Funnel { right: false, keeps_high: true, signed: false, width: 32, wraps: true };
            let high = self.integer(i, Src::C);
            index.value = self.funnel_shift(funnel, index.value, high, b.i32(shift));
            if index.negated && !i.flag(Field::Extended) {
                // The negation is of both words, so it borrows unless the low one is zero.
                index.value = b.iadd(index.value, b.bool_to_int(b.ine(low, 0)));
            }
        } else {
            index.value = low;
        }
        let sum = self.add(i, index, base);
        self.set_result(i, sum);
        Ok(())
    }

    /// IMUL and IMAD.
    pub(super) fn multiply_with_flags(&mut self, i: &Instruction) {
        let b = self.b;
        let x = self.term(i, Src::A);
        let y = self.integer(i, Src::B);
        let low = b.imul(x.value, y);
        let mut product = match (i.flag(Field::High), i.flag(Field::SignedA), i.flag(Field::SignedB)) {
            (false, ..) => low,
            (true, false, false) => b.umul_hi(x.value, y),
            (true, true, true) => b.smul_hi(x.value, y),
            (true, true, false) => b.isub(b.umul_hi(x.value, y), b.and(b.shr_s(x.value, 31), y)),
            (true, false, true) => b.isub(b.umul_hi(x.value, y), b.and(b.shr_s(y, 31), x.value)),
        };
        if i.opcode() == Opcode::Imul {
            return self.set_integer_result(i, product);
        }
        let addend = self.term(i, Src::C);
        if i.flag(Field::High) && x.negated && !addend.negated && !i.flag(Field::Extended) {
            product = b.iadd(product, b.bool_to_int(b.ine(low, 0)));
        }
        let sum = self.add(i, Term { value: product, ..x }, addend);
        self.set_result(i, sum);
    }

    /// IMNMX. A long number goes from its high word down, and the flags say how the words so far compare.
    pub(super) fn extreme_with_flags(&mut self, i: &Instruction) {
        const LOW: u32 = 1;
        const MIDDLE: u32 = 2;
        let b = self.b;
        let word = i.get(Field::Mode);
        let x = self.integer(i, Src::A);
        let y = self.integer(i, Src::B);
        let signed = i.flag(Field::Signed) && !matches!(word, LOW | MIDDLE);
        let mut result = self.integer_extreme(i, signed, x, y);
        if word == 0 {
            return self.set_integer_result(i, result);
        }
        let mut is_equal = b.ieq(x, y);
        let mut is_less = self.compare_integers(1, signed, x, y);
        if matches!(word, LOW | MIDDLE) {
            let was_equal = self.flag(Flag::Zero);
            let was_less = self.flag(Flag::Sign);
            result = b.select(was_equal, result, b.select(b.xor(was_less, self.predicate(i, Field::PredC)), y, x));
            (is_equal, is_less) = (b.and(was_equal, is_equal), b.select(was_equal, is_less, was_less));
        }
        if i.flag(Field::WriteCc) {
            self.set_flag(Flag::Zero, is_equal);
            self.set_flag(Flag::Sign, is_less);
        }
        self.set_result(i, result);
    }

    /// ISET and ISETP. Under X the flags are those of subtracting the low words.
    pub(super) fn compare_with_flags(&mut self, i: &Instruction) {
        let b = self.b;
        let comparison = i.get(Field::Compare);
        let x = self.integer(i, Src::A);
        let y = self.integer(i, Src::B);
        let holds = if i.flag(Field::Extended) {
            let zero = self.flag(Flag::Zero);
            let carry = self.flag(Flag::Carry);
            let low = match comparison {
                1 => b.not(carry),
                2 => zero,
                3 => b.or(b.not(carry), zero),
                4 => b.and(carry, b.not(zero)),
                5 => b.not(zero),
                6 => carry,
                all_or_none => b.bool(all_or_none != 0),
            };
            self.compare_high_words(i, x, y, low)
        } else {
            self.compare_integers(comparison, i.flag(Field::Signed), x, y)
        };
        self.set_comparison(i, holds);
    }

    /// ICMP and FCMP choose by how their third source compares with zero.
    pub(super) fn compare_and_select(&mut self, i: &Instruction) {
        let holds = if i.opcode() == Opcode::Fcmp {
            let tested = self.source(i, Src::C, Type::F32);
            self.compare_floats(i, tested, self.b.float(Type::F32, 0.0))
        } else {
            let tested = self.integer(i, Src::C);
            self.compare_integers(i.get(Field::Compare), i.flag(Field::Signed), tested, self.b.i32(0))
        };
        let then = self.source_any(i, Src::A);
        let otherwise = self.source_any(i, Src::B);
        self.set_result(i, self.choose(holds, then, otherwise));
    }

    pub(super) fn integer_to_integer(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let bits = 8 << i.get(Field::DstSize);
        let to_signed = i.flag(Field::DstSigned);
        let (value, signed) = self.converted_integer(i)?;
        if bits == 64 || b.ty(value) == Type::I64 {
            return Err("I2I has no types of 64 bits");
        }
        let result = match (i.flag(Field::Sat), i.flag(Field::NegB)) {
            (false, negated) => self.field(if negated { b.isub(0, value) } else { value }, 0, bits, false),
            (true, false) => self.clamp_to_bits(value, signed, bits, to_signed),
            (true, true) => b.low(self.clamp_long(b.isub(0, self.widen(value, signed)), bits, to_signed)),
        };
        self.set_integer_result(i, result);
        Ok(())
    }

    /// Clamps a signed `i64` to a narrower type's range.
    pub(super) fn clamp_long(&self, value: Value, bits: u32, signed: bool) -> Value {
        let b = self.b;
        let most = (1u64 << (bits - u32::from(signed))) - 1;
        b.smin(b.smax(value, b.i64(if signed { !most } else { 0 })), b.i64(most))
    }
}
