//! Reads the sources of vector arithmetic and writes its results, with all their modifiers.
//!
//! A source passes through up to three steps: DPP takes it from another lane, SDWA or `op_sel` selects a part of it,
//! and `abs` and `neg` change its sign. A float result is scaled and clamped, and a narrow result is merged into its
//! register. The operations in between are in `integer.rs`, `float.rs` and `convert.rs`.

use shaderlift_ir::{Comparison, Op, Rounding, Type, Value};

use super::Lifter;
use super::integer::{saturate, sum_differences};
use crate::Error;
use crate::rdna2::decode::fields::Sdwa;
use crate::rdna2::decode::{EXEC, Extension, Instruction, Operand, has_bit};
use crate::rdna2::table::{Action, Encoding, Form, Kind, RegisterPart, Vector};

/// Returns the start and the width of the field that an SDWA selector names.
fn sdwa_field(selector: u32) -> (u32, u32) {
    const BYTE_3: u32 = 3;
    const WORD_0: u32 = 4;
    const WORD_1: u32 = 5;
    match selector {
        ..=BYTE_3 => (8 * selector, 8),
        WORD_0 => (0, 16),
        WORD_1 => (16, 16),
        _ => (0, 32),
    }
}

#[cold]
pub(super) fn float_modifier_on_integer() -> Error {
    Error::unsupported("an integer operand has a float modifier")
}

#[cold]
pub(super) fn extension_not_supported() -> Error {
    Error::unsupported("SDWA and DPP are not supported on this instruction")
}

impl Lifter<'_> {
    /// Returns the sources, each in the type of its kind, and whether this lane writes the result.
    fn vector_sources(&self, inst: &Instruction) -> ([Value; 3], Value) {
        let b = self.b;
        let mut enabled = self.exec();
        let mut sources = [b.i32(0); 3];
        let only_moves = matches!(inst.opcode.action, Action::Vector(Vector::Move | Vector::Select, _));
        for (index, (operand, kind)) in inst.sources().enumerate() {
            if kind == Kind::Mask {
                sources[index] = self.active_bit(inst, operand);
                continue;
            }
            let bits = match inst.extension {
                Extension::Dpp | Extension::Dpp8 { .. } if index == 0 => {
                    let (value, writes_result) = self.dpp_source(inst);
                    enabled = b.and(enabled, writes_result);
                    value
                }
                Extension::Sdwa if index < 2 => self.sdwa_source(inst, index, kind),
                _ => self.source_bits(inst, operand, kind),
            };
            let abs = has_bit(inst.abs, index);
            let neg = has_bit(inst.neg, index);
            // A move keeps the type in which its source was written, unless a modifier shows that it is a float.
            let value = if !only_moves {
                self.typed_source(bits, kind, has_bit(inst.op_sel, index))
            } else if abs || neg {
                b.cast(bits, Type::F32)
            } else {
                bits
            };
            sources[index] = self.with_sign_modifiers(value, abs, neg);
        }
        (sources, enabled)
    }

    /// Returns the part of the first or second source that SDWA selects, extended to a word.
    fn sdwa_source(&self, inst: &Instruction, index: usize, kind: Kind) -> Value {
        let sdwa = inst.sdwa();
        let (selector, signed) = match index {
            0 => (sdwa.src0_sel(), sdwa.src0_sext()),
            _ => (sdwa.src1_sel(), sdwa.src1_sext()),
        };
        let (start, width) = sdwa_field(selector);
        self.b.extract_field(self.integer(inst, inst.src[index], kind), start, width, signed)
    }

    /// Interprets a source's bits as its kind. A kind of 16 bits may lie in the register's high half.
    #[inline]
    fn typed_source(&self, bits: Value, kind: Kind, is_high_half: bool) -> Value {
        let b = self.b;
        let start = if is_high_half && kind.bits() == 16 { 16 } else { 0 };
        match kind {
            Kind::F16 => b.half_from_bits(b.shr_u(b.cast(bits, Type::I32), start)),
            _ if kind.bits() < 32 => b.extract_field(b.cast(bits, Type::I32), start, kind.bits(), kind.is_signed()),
            _ => b.cast(bits, kind.ty()),
        }
    }

    /// Takes the absolute value of a float and then negates it, as far as the modifiers say.
    #[inline]
    fn with_sign_modifiers(&self, mut value: Value, abs: bool, neg: bool) -> Value {
        if (abs || neg) && !self.b.ty(value).is_float() {
            self.refuse(float_modifier_on_integer());
            return value;
        }
        if abs {
            value = self.b.fabs(value);
        }
        if neg {
            value = self.b.fneg(value);
        }
        value
    }

    /// Applies the output scale and the clamp to a float result.
    fn with_output_modifiers(&self, inst: &Instruction, mut value: Value) -> Value {
        let b = self.b;
        // The hardware ignores the scale in IEEE mode, and where denormal results are kept.
        if let Some(scale) = inst.output_scale()
            && !self.setup.rsrc1.ieee_mode()
            && self.mode.get().flushes_results(b.ty(value))
        {
            value = self.flush_result(b.fmul(value, scale));
        }
        if !inst.clamp {
            value
        } else if self.setup.rsrc1.dx10_clamp() {
            b.fsat(value)
        } else {
            b.select(b.is_nan(value), value, b.fsat(value))
        }
    }

    /// Computes an operation that has one result, from sources that have had their modifiers.
    fn compute(&self, inst: &Instruction, operation: Vector, mut sources: [Value; 3]) -> Value {
        if self.exact_denormals && inst.opcode.source_kind(0).is_float() {
            sources = sources.map(|source| self.flush_input(source));
        }
        let result = if let Some(result) = self.integer_operation(inst, operation, sources) {
            result
        } else if let Some(result) = self.float_operation(inst, operation, sources) {
            result
        } else {
            self.conversion(inst, operation, sources)
        };
        if inst.opcode.result_kind().is_float() && self.b.ty(result).is_float() {
            self.with_output_modifiers(inst, self.flush_result(result))
        } else {
            result
        }
    }

    /// Computes a sum or a product of singles that needs no special care. Most of a shader's instructions are these.
    #[inline]
    fn plain_arithmetic(&self, inst: &Instruction, operation: Vector) -> Option<Value> {
        let b = self.b;
        let is_plain = inst.opcode.result_kind() == Kind::F32
            && matches!(operation, Vector::Add | Vector::Sub | Vector::Mul | Vector::Fma | Vector::Mad)
            && inst.extension == Extension::None
            && !self.exact_denormals
            && self.mode.get().rounding(Type::F32) == Rounding::Nearest;
        if !is_plain {
            return None;
        }
        let source = |index: usize| {
            let value = self.single(inst, inst.src[index]);
            if inst.abs | inst.neg == 0 {
                return value;
            }
            self.with_sign_modifiers(value, has_bit(inst.abs, index), has_bit(inst.neg, index))
        };
        let x = source(0);
        let y = source(1);
        Some(match operation {
            Vector::Add => b.single_arithmetic(Op::FAdd, [x, y]),
            Vector::Sub => b.fadd(x, b.fneg(y)),
            Vector::Mul => b.single_arithmetic(Op::FMul, [x, y]),
            Vector::Mad if !self.setup.is_relaxed => {
                let addend = source(2);
                b.single_arithmetic(Op::FAdd, [b.single_arithmetic(Op::FMul, [x, y]), addend])
            }
            _ => b.single_arithmetic(Op::Fma, [x, y, source(2)]),
        })
    }

    pub(super) fn vector(&self, inst: &Instruction, operation: Vector) {
        if let Some(result) = self.plain_arithmetic(inst, operation) {
            let has_modifiers = inst.clamp || inst.omod != 0;
            return self
                .set_word(inst.dst, if has_modifiers { self.with_output_modifiers(inst, result) } else { result });
        }
        let (sources, enabled) = self.vector_sources(inst);
        if inst.opcode.form() != Form::CarryOut {
            let result = self.compute(inst, operation, sources);
            return self.write_result(inst, result, enabled);
        }
        let (result, carry) = match operation {
            Vector::DivideScale => self.divide_scale(sources),
            _ => self.operation_with_carry(inst, operation, sources),
        };
        self.write_result(inst, result, enabled);
        self.set_mask(inst.carry, self.b.and(enabled, carry));
    }

    fn write_result(&self, inst: &Instruction, result: Value, enabled: Value) {
        let value = match inst.opcode.result_kind().bits() {
            64 => self.b.cast(result, Type::I64),
            32 if inst.extension != Extension::Sdwa => result,
            _ => self.merge_partial_result(inst, result),
        };
        if enabled == self.exec() && self.b.ty(value) != Type::I64 {
            self.set_word(inst.dst, value);
        } else {
            self.set_vector_where(inst.dst, value, enabled);
        }
    }

    /// Returns the destination's new word, for a result that goes to only a part of it.
    fn merge_partial_result(&self, inst: &Instruction, result: Value) -> Value {
        let b = self.b;
        let kind = inst.opcode.result_kind();
        let bits = if kind == Kind::F16 { b.half_bits(result) } else { b.cast(result, Type::I32) };
        let bits = b.extract_u(bits, 0, kind.bits());
        if inst.extension != Extension::Sdwa {
            let is_high_half = has_bit(inst.op_sel, Instruction::OP_SEL_DST);
            return self.with_half(inst.dst, bits, if is_high_half { RegisterPart::High } else { RegisterPart::Low });
        }
        let (start, width) = sdwa_field(inst.sdwa().dst_sel());
        match inst.sdwa().dst_unused() {
            Sdwa::UNUSED_PAD => b.shl(b.extract_u(bits, 0, width), start),
            Sdwa::UNUSED_SEXT => b.shl(b.extract_s(bits, 0, width), start),
            _ => self.insert_field(self.word(inst.dst), bits, start, width),
        }
    }

    /// Returns what source `index` of a packed instruction supplies to the low or the high operation.
    fn packed_source(&self, inst: &Instruction, index: usize, for_high_half: bool) -> Value {
        let kind = inst.opcode.source_kind(index);
        let vop3p = inst.vop3p();
        let (reads_high_half, neg) = match inst.encoding {
            Encoding::Vop3p if for_high_half => (has_bit(vop3p.op_sel_hi(), index), has_bit(vop3p.neg_hi(), index)),
            Encoding::Vop3p => (has_bit(vop3p.op_sel(), index), has_bit(inst.neg, index)),
            _ => (for_high_half, false),
        };
        let bits = self.source_bits(inst, inst.src[index], kind);
        if neg && !kind.is_float() {
            // The hardware flips the top bit of an integer as it does a float's sign.
            let flipped = self.b.xor(self.b.cast(bits, Type::I32), 0x8000_8000);
            return self.typed_source(flipped, kind, reads_high_half);
        }
        self.with_sign_modifiers(self.typed_source(bits, kind, reads_high_half), false, neg)
    }

    pub(super) fn packed(&self, inst: &Instruction, operation: Vector) {
        let b = self.b;
        if inst.extension != Extension::None {
            self.refuse(extension_not_supported());
        }
        let half_result = |is_high_half: bool| {
            let sources = std::array::from_fn(|index| {
                if index < inst.opcode.source_count() {
                    self.packed_source(inst, index, is_high_half)
                } else {
                    b.i32(0)
                }
            });
            let result = self.compute(inst, operation, sources);
            if inst.opcode.result_kind() == Kind::F16 { b.half_bits(result) } else { b.and(result, 0xffff) }
        };
        let low = half_result(false);
        let high = half_result(true);
        self.set_vector(inst.dst, b.or(low, b.shl(high, 16)));
    }

    /// Lifts a multiply-add in singles, each of whose sources may be a half.
    pub(super) fn mixed_fma(&self, inst: &Instruction, part: RegisterPart) {
        let b = self.b;
        let vop3p = inst.vop3p();
        let sources: [Value; 3] = std::array::from_fn(|index| {
            let kind = if has_bit(vop3p.op_sel_hi(), index) { Kind::F16 } else { Kind::F32 };
            let bits = self.source_bits(inst, inst.src[index], kind);
            let value = self.typed_source(bits, kind, has_bit(vop3p.op_sel(), index));
            let single = b.fconvert(Type::F32, self.flush_input(value), Rounding::Nearest);
            self.with_sign_modifiers(single, has_bit(vop3p.neg_hi(), index), has_bit(inst.neg, index))
        });
        let mut result = self.with_output_modifiers(inst, self.flush_result(self.rounded(Op::Fma, &sources)));
        if part != RegisterPart::Whole {
            let half = b.fconvert(Type::F16, result, self.mode.get().rounding(Type::F16));
            result = self.with_half(inst.dst, b.half_bits(half), part);
        }
        self.set_vector(inst.dst, result);
    }

    pub(super) fn dot_product(&self, inst: &Instruction) {
        let b = self.b;
        let result_kind = inst.opcode.result_kind();
        let kind = inst.opcode.source_kind(0);
        if inst.extension != Extension::None {
            self.refuse(extension_not_supported());
        }
        let addend = self.typed_source(self.source_bits(inst, inst.src[2], result_kind), result_kind, false);
        let addend = self.with_sign_modifiers(addend, false, has_bit(inst.neg, 2));
        let factor = |index: usize, field: u32| match kind.bits() {
            16 => self.packed_source(inst, index, field == 1),
            width => {
                let word = self.integer(inst, inst.src[index], Kind::U32);
                b.extract_field(word, field * width, width, kind.is_signed())
            }
        };
        let single = |half: Value| b.fconvert(Type::F32, half, Rounding::Nearest);

        // An integer sum that is to be clamped is computed exactly, in 64 bits.
        let saturates = inst.clamp && kind != Kind::F16;
        let summand = |value: Value| if saturates { b.widen(value, kind.is_signed()) } else { value };
        let mut sum = summand(addend);
        for field in 0..32 / kind.bits() {
            let x = factor(0, field);
            let y = factor(1, field);
            sum = if kind == Kind::F16 { b.fma(single(x), single(y), sum) } else { b.iadd(sum, summand(b.imul(x, y))) };
        }
        if kind == Kind::F16 {
            sum = self.with_output_modifiers(inst, sum);
        } else if saturates {
            sum = b.low(saturate(b, sum, result_kind));
        }
        self.set_vector(inst.dst, sum);
    }

    pub(super) fn sliding_differences(&self, inst: &Instruction, is_masked: bool) {
        let b = self.b;
        let window = self.integer(inst, inst.src[0], Kind::U64);
        let reference = self.integer(inst, inst.src[1], Kind::U32);
        let is_packed = inst.opcode.result_kind() == Kind::U64;
        let sums: [Value; 4] = std::array::from_fn(|index| {
            let sum = sum_differences(b, 8, b.low(b.shr_u(window, 8 * index as u32)), reference, is_masked);
            if is_packed {
                let addend = b.low(b.shr_u(self.integer(inst, inst.src[2], Kind::U64), 16 * index as u32));
                let total = b.iadd(sum, b.and(addend, 0xffff));
                return if inst.clamp { b.umin(total, 0xffff) } else { b.and(total, 0xffff) };
            }
            let addend = self.word(inst.src[2] + index as Operand);
            b.iadd(addend, if inst.clamp { b.umin(sum, b.not(addend)) } else { sum })
        });
        if is_packed {
            self.set_vectors(inst.dst, &[0, 2].map(|first| b.or(sums[first], b.shl(sums[first + 1], 16))));
        } else {
            self.set_vectors(inst.dst, &sums);
        }
    }

    /// Lifts a comparison, or a test of a float's class if `test` is `None`. Inactive lanes get a zero.
    pub(super) fn vector_compare(&self, inst: &Instruction, test: Option<Comparison>) {
        let b = self.b;
        let kind = inst.opcode.source_kind(0);
        let ([x, y, _], enabled) = self.vector_sources(inst);
        // A host may keep denormals where the guest does not, and a comparison would show it.
        let host_flushes = self.setup.leaves_flushing && kind.ty() == Type::F32;
        let must_flush = kind.is_float() && self.mode.get().flushes_inputs(kind.ty()) && !host_flushes;
        let holds = match test {
            None => super::float_class::is_of_class(b, x, y),
            Some(test) if must_flush => b.fcompare_flushed(test, x, y),
            Some(test) if kind.is_float() => b.fcompare(test, x, y),
            Some(test) => b.icompare(test, kind.is_signed(), x, y),
        };
        let dst = if matches!(inst.opcode.action, Action::CompareToExec(_)) { EXEC } else { inst.dst };
        self.set_mask_of_active_lanes(dst, b.and(enabled, holds));
    }
}
