//! The operands and results of vector arithmetic, with all their modifiers.

use shaderlift_ir::{Comparison, Rounding, Type, Value};

use super::Lifter;
use super::integer::{compare, extend, saturate, widen};
use crate::rdna2::decode::{EXEC, Extension, Instruction};
use crate::rdna2::table::{Action, Encoding, Form, Kind, Place, Vector};

/// The start and the width of the field that an SDWA selector names.
fn selected_field(selector: u32) -> (u32, u32) {
    match selector {
        0..4 => (8 * selector, 8),
        4 | 5 => (16 * (selector - 4), 16),
        _ => (0, 32),
    }
}

impl Lifter<'_> {
    /// The sources, each in its kind's type, and the lanes that take the result.
    fn vector_sources(&self, i: &Instruction) -> ([Value; 3], Value) {
        let b = self.b;
        let mut enabled = self.exec();
        let mut sources = [b.i32(0); 3];
        for (n, (operand, kind)) in i.sources().enumerate() {
            if kind == Kind::Mask {
                sources[n] = self.active_bit(i, operand);
                continue;
            }
            let bits = match i.extension {
                Extension::Dpp | Extension::Dpp8 { .. } if n == 0 => {
                    let (moved, is_written) = self.permuted_source(i);
                    enabled = b.and(enabled, is_written);
                    moved
                }
                Extension::Sdwa if n < 2 => {
                    let (start, width) = selected_field(i.field(48 + 8 * n as u32, 50 + 8 * n as u32));
                    extend(b, self.integer(i, operand, kind), start, width, i.flag(51 + 8 * n as u32))
                }
                _ => self.source_bits(i, operand, kind),
            };
            let is_move = matches!(i.opcode.action, Action::Vector(Vector::Move | Vector::Select, _));
            sources[n] = match (i.abs | i.neg) >> n & 1 {
                0 if is_move => bits,
                _ if is_move => self.signed(b.cast(bits, Type::F32), i.abs >> n, i.neg >> n),
                _ => self.signed(self.interpret(bits, kind, i.high >> n & 1 == 1), i.abs >> n, i.neg >> n),
            };
        }
        (sources, enabled)
    }

    #[inline]
    fn interpret(&self, bits: Value, kind: Kind, is_high: bool) -> Value {
        let b = self.b;
        let start = if is_high && kind.bits() == 16 { 16 } else { 0 };
        match kind {
            Kind::F16 => b.half_from_bits(b.shr_u(b.cast(bits, Type::I32), start)),
            _ if kind.bits() < 32 => extend(b, b.cast(bits, Type::I32), start, kind.bits(), kind.is_signed()),
            _ => b.cast(bits, kind.ty()),
        }
    }

    /// Applies the modifiers whose lowest bits are set. They are sign operations, whatever the operand's kind.
    #[inline]
    fn signed(&self, value: Value, abs: u8, neg: u8) -> Value {
        let b = self.b;
        if (abs | neg) & 1 == 0 {
            return value;
        }
        if !b.ty(value).is_float() {
            self.fail("an integer operand has a float modifier");
            return value;
        }
        let value = if abs & 1 == 1 { b.fabs(value) } else { value };
        if neg & 1 == 1 { b.fneg(value) } else { value }
    }

    /// Applies the output scale and the clamp to a float.
    fn finish_float(&self, i: &Instruction, mut value: Value) -> Value {
        let b = self.b;
        let ty = self.b.ty(value);
        if i.scale != 0 && !self.launch.is_ieee() && self.mode.get().flushes_results(ty) {
            value = self.flushed(b.fmul(value, [1.0, 2.0, 4.0, 0.5][usize::from(i.scale)]));
        }
        match (i.clamp, self.launch.clamps_nan()) {
            (false, _) => value,
            (true, true) => b.fsat(value),
            (true, false) => b.select(b.is_nan(value), value, b.fsat(value)),
        }
    }

    fn operate(&self, i: &Instruction, operation: Vector, sources: [Value; 3]) -> Value {
        let b = self.b;
        let kinds = i.opcode.kinds;
        let sources =
            if self.exact_denormals && kinds[1].is_float() { sources.map(|x| self.flushed_input(x)) } else { sources };
        let result =
            self.integer_operation(i, operation, sources).or_else(|| self.float_operation(i, operation, sources));
        let result = result.unwrap_or_else(|| self.conversion(i, operation, sources));
        if kinds[0].is_float() && b.ty(result).is_float() { self.finish_float(i, self.flushed(result)) } else { result }
    }

    pub(super) fn vector(&self, i: &Instruction, operation: Vector) {
        let b = self.b;
        let (sources, enabled) = self.vector_sources(i);
        if i.opcode.form() != Form::CarryOut {
            return self.write_result(i, self.operate(i, operation, sources), enabled);
        }
        let (result, carry) = match operation {
            Vector::DivideScale => self.divide_scale(sources),
            _ => self.carrying(i, operation, sources),
        };
        self.write_result(i, result, enabled);
        self.set_mask(i.carry, b.and(enabled, carry));
    }

    fn write_result(&self, i: &Instruction, result: Value, enabled: Value) {
        let b = self.b;
        let kind = i.opcode.kinds[0];
        if kind.bits() == 64 {
            return self.set_vector_where(i.dst, b.cast(result, Type::I64), enabled);
        }
        if kind.bits() == 32 && i.extension != Extension::Sdwa {
            return self.set_vector_where(i.dst, result, enabled);
        }
        let bits = if kind == Kind::F16 { b.half_bits(result) } else { b.cast(result, Type::I32) };
        let bits = b.extract_u(bits, 0, kind.bits());
        let (start, width) = match i.extension {
            Extension::Sdwa => selected_field(i.field(40, 42)),
            _ => (16 * u32::from(i.high >> 3), 16),
        };
        let word = match i.field(43, 44) {
            0 if i.extension == Extension::Sdwa => b.shl(b.extract_u(bits, 0, width), start),
            1 if i.extension == Extension::Sdwa => b.shl(b.extract_s(bits, 0, width), start),
            _ => self.inserted(self.word(i.dst), bits, start, width),
        };
        self.set_vector_where(i.dst, word, enabled);
    }

    pub(super) fn inserted(&self, word: Value, field: Value, start: u32, width: u32) -> Value {
        self.b.blend_bits(u32::MAX >> (32 - width) << start, self.b.shl(field, start), word)
    }

    /// A packed source's low half as the instruction routes it (`half` 0), or its high half (1).
    fn packed_source(&self, i: &Instruction, n: usize, half: usize) -> Value {
        let kind = i.opcode.kinds[n + 1];
        let bit = n as u32;
        let (is_high, is_negated) = match (i.encoding, half) {
            (Encoding::Vop3p, 0) => (i.flag(11 + bit), i.neg >> n),
            (Encoding::Vop3p, _) => (i.flag([59, 60, 14][n]), i.field(8 + bit, 8 + bit) as u8),
            _ => (half == 1, 0),
        };
        self.signed(self.interpret(self.source_bits(i, i.src[n], kind), kind, is_high), 0, is_negated)
    }

    fn refuse_extension(&self, i: &Instruction) {
        if i.extension != Extension::None {
            self.fail("SDWA and DPP are not supported on this instruction");
        }
    }

    pub(super) fn packed(&self, i: &Instruction, operation: Vector) {
        let b = self.b;
        self.refuse_extension(i);
        let [low, high] = [0, 1].map(|half| {
            let source = |n: usize| if n < i.opcode.source_count() { self.packed_source(i, n, half) } else { b.i32(0) };
            let result = self.operate(i, operation, std::array::from_fn(source));
            if i.opcode.kinds[0] == Kind::F16 { b.half_bits(result) } else { b.and(result, 0xffff) }
        });
        self.set_vector(i.dst, b.or(low, b.shl(high, 16)));
    }

    pub(super) fn mixed_fma(&self, i: &Instruction, place: Place) {
        let b = self.b;
        let sources = [0, 1, 2].map(|n: usize| {
            let kind = if i.flag([59, 60, 14][n]) { Kind::F16 } else { Kind::F32 };
            let value = self.interpret(self.source_bits(i, i.src[n], kind), kind, i.flag(11 + n as u32));
            let value = b.fconvert(Type::F32, self.flushed_input(value), Rounding::Nearest);
            self.signed(value, (i.field(8, 10) >> n) as u8, i.neg >> n)
        });
        let result = self.finish_float(i, self.flushed(self.rounded(shaderlift_ir::Op::Fma, &sources)));
        let half = || b.half_bits(b.fconvert(Type::F16, result, self.mode.get().rounding(Type::F16)));
        self.set_vector(i.dst, if place == Place::Whole { result } else { self.placed(i.dst, half(), place) });
    }

    pub(super) fn dot(&self, i: &Instruction) {
        let b = self.b;
        let [result, kind, ..] = i.opcode.kinds;
        self.refuse_extension(i);
        let addend = self.signed(self.interpret(self.source_bits(i, i.src[2], result), result, false), 0, i.neg >> 2);
        let factor = |n: usize, part: u32| match kind.bits() {
            16 => self.packed_source(i, n, part as usize),
            bits => extend(b, self.integer(i, i.src[n], Kind::U32), part * bits, bits, kind.is_signed()),
        };
        let terms = (0..32 / kind.bits()).map(|part| [factor(0, part), factor(1, part)]);
        let sum = if kind == Kind::F16 {
            let single = |half: Value| b.fconvert(Type::F32, half, Rounding::Nearest);
            self.finish_float(i, terms.fold(addend, |sum, [x, y]| b.fma(single(x), single(y), sum)))
        } else if i.clamp {
            let wide = |x: Value| widen(b, x, kind.is_signed());
            b.low(saturate(b, terms.fold(wide(addend), |sum, [x, y]| b.iadd(sum, wide(b.imul(x, y)))), result))
        } else {
            terms.fold(addend, |sum, [x, y]| b.iadd(sum, b.imul(x, y)))
        };
        self.set_vector(i.dst, sum);
    }

    pub(super) fn vector_compare(&self, i: &Instruction, test: Option<Comparison>) {
        let b = self.b;
        let kind = i.opcode.kinds[1];
        let ([x, y, _], enabled) = self.vector_sources(i);
        // A host may keep denormals where the guest does not, and a comparison would show it.
        let is_left = self.launch.leaves_flushing && kind.ty() == Type::F32;
        let flushes = kind.is_float() && self.mode.get().flushes_inputs(kind.ty()) && !is_left;
        let holds = match test {
            None => self.is_of_class(x, y),
            Some(test) if flushes => b.fcompare_flushed(test, x, y),
            Some(test) if kind.is_float() => b.fcompare(test, x, y),
            Some(test) => compare(b, test, kind.is_signed(), x, y),
        };
        let dst = if matches!(i.opcode.action, Action::CompareToExec(_)) { EXEC } else { i.dst };
        self.set_mask(dst, b.and(enabled, holds));
    }
}
