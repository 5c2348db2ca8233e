//! The video instructions, which work on a byte, a half or the whole of each source.
//!
//! Each source has a sign of its own, so a whole word needs 33 bits. The work is done in `i64` only then.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Lifter, Term};

const WHOLE: u32 = 6;

impl Lifter<'_> {
    /// The chosen part of the first two sources, as signed numbers of type `ty`.
    fn video_sources(&mut self, i: &Instruction, ty: Type) -> [Value; 2] {
        [(Src::A, Field::SignedA), (Src::B, Field::SignedB)].map(|(src, sign)| {
            let word = self.integer(i, src);
            let signed = i.flag(sign);
            let part = match i.get(src.part()) {
                byte @ 0..4 => self.field(word, 8 * byte, 8, signed),
                WHOLE => word,
                half => self.field(word, 16 * (half - 4), 16, signed),
            };
            if ty == Type::I64 { self.widen(part, signed) } else { part }
        })
    }

    pub(super) fn video(&mut self, i: &Instruction) {
        let b = self.b;
        let is_long =
            [Field::PartA, Field::PartB].iter().any(|&part| i.get(part) == WHOLE) || i.opcode() == Opcode::Vshl;
        let [x, y] = self.video_sources(i, if is_long { Type::I64 } else { Type::I32 });
        let narrow = |value: Value| if is_long { b.low(value) } else { value };
        let holds = || self.compare_integers(i.get(Field::Compare) | i.get(Field::CompareHigh) << 2, true, x, y);
        let count = || if i.flag(Field::Wrap) { b.and(narrow(y), 31) } else { b.umin(narrow(y), 32) };
        let exact = match (i.opcode(), i.flag(Field::NegA), i.flag(Field::NegB)) {
            (Opcode::Vsetp, ..) => return self.set_comparison(i, holds()),
            (Opcode::Vset, ..) => b.select(holds(), b.constant(b.ty(x), 1), 0),
            (Opcode::Vmnmx, ..) if i.flag(Field::Maximum) => b.smax(x, y),
            (Opcode::Vmnmx, ..) => b.smin(x, y),
            (Opcode::Vabsdiff, ..) => b.sabs(b.isub(x, y)),
            (Opcode::Vshl, ..) => b.shl(x, count()),
            (Opcode::Vshr, ..) => self.shift(x, count(), true, true, false),
            (_, true, true) => b.iadd(b.iadd(x, y), 1),
            (_, negated, other) => self.sum(Term { value: x, negated }, Term { value: y, negated: other }),
        };
        let second_step = i.get(Field::Mode2);
        let signed = i.flag(Field::DstSigned);
        let bits = [16, 16, 8, 8].get(second_step as usize).copied().unwrap_or(32);
        let result = match i.flag(Field::Sat) {
            true if is_long => b.low(self.clamp_long(exact, bits, signed)),
            true => self.clamp_to_bits(exact, true, bits, signed),
            false => narrow(exact),
        };
        let third = self.integer(i, Src::C);
        let merged = |start: u32| b.blend_bits((u32::MAX >> (32 - bits)) << start, b.shl(result, start), third);
        let result = match second_step {
            0 | 3 => merged(16),
            1 | 2 => merged(0),
            4 => b.iadd(result, third),
            5 => self.least(signed, result, third),
            6 => self.greatest(signed, result, third),
            _ => result,
        };
        self.set_integer_result(i, result);
    }

    /// VMAD. Two negations stand for "plus one".
    pub(super) fn video_multiply(&mut self, i: &Instruction) {
        let b = self.b;
        let shift = [0, 7, 15, 0][i.get(Field::Scale) as usize];
        let is_long = shift != 0 || i.flag(Field::Sat);
        let [x, y] = self.video_sources(i, if is_long { Type::I64 } else { Type::I32 });
        let product = Term { value: b.imul(x, y), negated: i.flag(Field::NegA) };
        let mut addend = self.term(i, Src::C);
        let signed = i.flag(Field::SignedA) || i.flag(Field::SignedB) || product.negated != addend.negated;
        if is_long {
            addend.value = self.widen(addend.value, signed);
        }
        let mut result = match product.negated && addend.negated {
            true => b.iadd(b.iadd(product.value, addend.value), 1),
            false => self.sum(product, addend),
        };
        if is_long {
            result = self.shift(result, b.i32(shift), true, signed, true);
            result = b.low(match i.flag(Field::Sat) {
                true if signed => self.clamp_long(result, 32, true),
                true => b.umin(result, u32::MAX),
                false => result,
            });
        }
        self.set_integer_result(i, result);
    }
}
