//! The video instructions, which work on a byte, a half or the whole of each source.
//!
//! Each source has a sign of its own, so a whole word needs 33 bits. The work is done in `i64` only then.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::modifiers::{IntegerComparison, Modifier};
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Lifter, Shift, Term};
use crate::nvidia::maxwell::modifiers::{VideoCombination, VideoPart, VmadShift};

const CLAMPED_RIGHT_SHIFT: Shift = Shift { right: true, signed: true, wraps: false };

/// VSET keeps the top bit of its comparison apart from the other two.
fn comparison(inst: &Instruction) -> IntegerComparison {
    IntegerComparison::from_bits(inst.get(Field::Compare) | inst.get(Field::CompareHigh) << 2)
}

impl Lifter<'_> {
    /// Reads the chosen part of the first two sources, as signed numbers of type `ty`.
    fn video_sources(&mut self, inst: &Instruction, ty: Type) -> [Value; 2] {
        [(Src::A, Field::SignedA), (Src::B, Field::SignedB)].map(|(src, sign)| {
            let word = self.integer_source(inst, src);
            let signed = inst.flag(sign);
            let part = match inst.choice(src.part()) {
                VideoPart::Byte0 => self.b.extract_field(word, 0, 8, signed),
                VideoPart::Byte1 => self.b.extract_field(word, 8, 8, signed),
                VideoPart::Byte2 => self.b.extract_field(word, 16, 8, signed),
                VideoPart::Byte3 => self.b.extract_field(word, 24, 8, signed),
                VideoPart::Half0 => self.b.extract_field(word, 0, 16, signed),
                VideoPart::Half1 => self.b.extract_field(word, 16, 16, signed),
                VideoPart::Whole => word,
            };
            if ty == Type::I64 { self.b.widen(part, signed) } else { part }
        })
    }

    /// Lifts every video instruction but VMAD.
    pub(super) fn video(&mut self, inst: &Instruction) {
        let b = self.b;
        let is_whole = |part: Field| inst.choice::<VideoPart>(part) == VideoPart::Whole;
        let is_long = is_whole(Field::PartA) || is_whole(Field::PartB) || inst.opcode() == Opcode::Vshl;
        let [x, y] = self.video_sources(inst, if is_long { Type::I64 } else { Type::I32 });
        let narrow = |value: Value| if is_long { b.low(value) } else { value };
        let holds = || self.compare_integers(comparison(inst), true, x, y);
        let count = || if inst.flag(Field::Wrap) { b.and(narrow(y), 31) } else { b.umin(narrow(y), 32) };
        let exact = match (inst.opcode(), inst.flag(Field::NegA), inst.flag(Field::NegB)) {
            (Opcode::Vsetp, ..) => return self.set_comparison(inst, holds()),
            (Opcode::Vset, ..) => b.select(holds(), b.constant(b.ty(x), 1), 0),
            (Opcode::Vmnmx, ..) if inst.flag(Field::Maximum) => b.smax(x, y),
            (Opcode::Vmnmx, ..) => b.smin(x, y),
            (Opcode::Vabsdiff, ..) => b.sabs(b.isub(x, y)),
            (Opcode::Vshl, ..) => b.shl(x, count()),
            (Opcode::Vshr, ..) => self.shift(CLAMPED_RIGHT_SHIFT, x, count()),
            // In VADD, two negations stand for "plus one".
            (_, true, true) => b.iadd(b.iadd(x, y), 1),
            (_, negated, other) => self.sum(Term { value: x, negated }, Term { value: y, negated: other }),
        };
        let combination = inst.choice(Field::Mode2);
        let signed = inst.flag(Field::DstSigned);
        let bits = match combination {
            VideoCombination::MergeHalf0 | VideoCombination::MergeHalf1 => 16,
            VideoCombination::MergeByte0 | VideoCombination::MergeByte2 => 8,
            _ => 32,
        };
        let result = match inst.flag(Field::Sat) {
            true if is_long => b.low(self.clamp_long(exact, bits, signed)),
            true => self.clamp_to_bits(exact, true, bits, signed),
            false => narrow(exact),
        };
        let third = self.integer_source(inst, Src::C);
        let merged = |start: u32| b.blend_bits((u32::MAX >> (32 - bits)) << start, b.shl(result, start), third);
        let result = match combination {
            VideoCombination::MergeHalf1 | VideoCombination::MergeByte2 => merged(16),
            VideoCombination::MergeHalf0 | VideoCombination::MergeByte0 => merged(0),
            VideoCombination::Add => b.iadd(result, third),
            VideoCombination::Min => self.integer_min(signed, result, third),
            VideoCombination::Max => self.integer_max(signed, result, third),
            VideoCombination::None => result,
        };
        self.set_integer_result(inst, result);
    }

    /// Lifts VMAD. Two negations stand for "plus one".
    pub(super) fn video_multiply(&mut self, inst: &Instruction) {
        let b = self.b;
        let shift = match inst.choice(Field::Scale) {
            VmadShift::None => 0,
            VmadShift::By7 => 7,
            VmadShift::By15 => 15,
        };
        let is_long = shift != 0 || inst.flag(Field::Sat);
        let [x, y] = self.video_sources(inst, if is_long { Type::I64 } else { Type::I32 });
        let product = Term { value: b.imul(x, y), negated: inst.flag(Field::NegA) };
        let mut addend = self.term(inst, Src::C);
        let signed = inst.flag(Field::SignedA) || inst.flag(Field::SignedB) || product.negated != addend.negated;
        if is_long {
            addend.value = self.b.widen(addend.value, signed);
        }
        let mut result = match product.negated && addend.negated {
            true => b.iadd(b.iadd(product.value, addend.value), 1),
            false => self.sum(product, addend),
        };
        if is_long {
            result = self.shift(Shift { right: true, signed, wraps: true }, result, b.i32(shift));
            result = b.low(match inst.flag(Field::Sat) {
                true if signed => self.clamp_long(result, 32, true),
                true => b.umin(result, u32::MAX),
                false => result,
            });
        }
        self.set_integer_result(inst, result);
    }
}
