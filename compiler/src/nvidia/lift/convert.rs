//! Conversions between floats and integers.
//!
//! The guest defines every case, and hosts do not. For example, F2I saturates: 1e20 becomes the greatest integer, and
//! NaN mostly becomes zero. The IR's saturating conversion says that, and a later pass spells it out for the target.

use shaderlift_ir::analysis::FloatRange;
use shaderlift_ir::{Rounding, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::encoding::modifiers::{FloatSize, IntegerSize};
use crate::nvidia::encoding::{Field, Instruction, Opcode, Source, Src};

/// Maxwell keeps a half immediate in the low bits of its 20, which start at this bit of the decoded value.
const HALF_IMMEDIATE_START: u32 = 12;

fn float_type(inst: &Instruction, size: Field) -> Type {
    inst.choice::<FloatSize>(size).ty()
}

/// Returns whether a conversion can make a normal number of a denormal in this range. Rounding up makes it 1, for example.
fn magnifies_denormals(inst: &Instruction, range: impl FnOnce() -> FloatRange) -> bool {
    let widens = inst.opcode() != Opcode::F2i && float_type(inst, Field::DstSize) == Type::F64;
    if !widens && !matches!(inst.rounding(), Rounding::Down | Rounding::Up) {
        return false;
    }
    let range = range();
    let rounds_from_zero = if inst.rounding() == Rounding::Down { range.min < 0.0 } else { range.max > 0.0 };
    range.may_be_denormal && (widens || rounds_from_zero)
}

impl Lifter<'_> {
    /// Reads the source of F2F or F2I.
    fn converted_float(&mut self, inst: &Instruction) -> LiftResult<Value> {
        let ty = float_type(inst, Field::SrcSize);
        let part = inst.get(Field::PartB);
        let value = match ty {
            Type::F16 if part > 1 => return Err(Error::invalid("no such half")),
            Type::F16 if matches!(inst.source(Src::B), Source::Immediate(_)) && inst.has(Field::WriteCc) => {
                let bits = self.source(inst, Src::B, Type::I32);
                self.b.half_from_bits(self.b.shr_u(bits, HALF_IMMEDIATE_START))
            }
            Type::F16 => {
                let bits = self.source(inst, Src::B, Type::I32);
                self.extract_half(bits, part)
            }
            _ => self.source(inst, Src::B, ty),
        };
        let value = self.apply_signs(inst, Src::B, value);
        let must_flush =
            ty == Type::F32 && inst.flag(Field::Ftz) && magnifies_denormals(inst, || self.b.float_range(value));
        // Even a driver that flushes in arithmetic does not when it rounds to a whole number.
        if must_flush {
            return Ok(self.b.fflush(value));
        }
        Ok(self.flush_single_if_ftz(inst, value))
    }

    /// In a conversion, FTZ concerns singles alone.
    fn flush_single_if_ftz(&self, inst: &Instruction, value: Value) -> Value {
        if self.b.ty(value) == Type::F32 { self.flush_if_ftz(inst, value) } else { value }
    }

    fn round_to_integer(&self, value: Value, rounding: Rounding) -> Value {
        match rounding {
            Rounding::Nearest => self.b.fround(value),
            Rounding::Down => self.b.ffloor(value),
            Rounding::Up => self.b.fceil(value),
            Rounding::Zero => self.b.ftrunc(value),
        }
    }

    /// Rounds a float that is about to become an integer. The IR's conversion rounds towards zero by itself.
    pub fn round_for_conversion(&self, inst: &Instruction, value: Value) -> Value {
        if inst.rounding() == Rounding::Zero { value } else { self.round_to_integer(value, inst.rounding()) }
    }

    fn set_converted_float(&mut self, inst: &Instruction, value: Value) {
        let value = self.flush_single_if_ftz(inst, value);
        let value = if inst.flag(Field::Sat) { self.b.fsat(value) } else { value };
        self.set_float_flags(inst, value);
        self.set_result(inst, if self.b.ty(value) == Type::F16 { self.b.half_bits(value) } else { value });
    }

    /// Lifts F2F and FRND.
    pub(super) fn float_to_float(&mut self, inst: &Instruction) -> LiftResult {
        let value = self.converted_float(inst)?;
        let to = float_type(inst, Field::DstSize);
        let result = if self.b.ty(value) != to {
            self.b.fconvert(to, value, inst.rounding())
        } else if inst.flag(Field::Integral) {
            self.round_to_integer(value, inst.rounding())
        } else {
            value
        };
        self.set_converted_float(inst, result);
        Ok(())
    }

    /// Clamps an `i32` to the range of a type with `bits` bits.
    pub fn clamp_to_bits(&self, value: Value, from_signed: bool, bits: u32, to_signed: bool) -> Value {
        let b = self.b;
        let max = u32::MAX >> (32 - bits + u32::from(to_signed));
        let signed_min = !max;
        match (from_signed, to_signed) {
            (false, _) => b.umin(value, max),
            (true, false) => b.umin(b.smax(value, 0), max),
            (true, true) if bits == 32 => value,
            (true, true) => b.smin(b.smax(value, signed_min), max),
        }
    }

    /// Lifts F2I.
    pub(super) fn float_to_integer(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let value = self.converted_float(inst)?;
        let bits = inst.choice::<IntegerSize>(Field::DstSize).bits();
        let signed = inst.flag(Field::DstSigned);
        let ty = if bits == 64 { Type::I64 } else { Type::I32 };
        let mut result = b.saturating_to_int(ty, signed, self.round_for_conversion(inst, value));
        if bits < 32 {
            result = self.clamp_to_bits(result, signed, bits, signed);
        }
        // NaN becomes zero or the top bit alone. Ampere's NTZ says which, and Maxwell goes by the sizes.
        let is_long = bits == 64 || b.ty(value) == Type::F64;
        let nan_is_zero = if inst.has(Field::NanToZero) { inst.flag(Field::NanToZero) } else { !is_long };
        if !nan_is_zero {
            result = b.select(b.is_nan(value), b.constant(ty, 1 << (bits - 1)), result);
        }
        self.set_integer_result(inst, result);
        Ok(())
    }

    /// Returns the source of I2F or I2I, and whether it is signed. It is extended to `i32` unless it has 64 bits.
    pub fn converted_integer(&mut self, inst: &Instruction) -> LiftResult<(Value, bool)> {
        let bits = inst.choice::<IntegerSize>(Field::SrcSize).bits();
        let mut signed = inst.flag(Field::Signed);
        let start = 8 * inst.get(Field::Byte) + bits * inst.get(Field::PartB);
        let mut value = match bits {
            64 if start == 0 => self.source(inst, Src::B, Type::I64),
            _ if start + bits <= 32 => {
                let word = self.source(inst, Src::B, Type::I32);
                self.b.extract_field(word, start, bits, signed)
            }
            _ => return Err(Error::invalid("the selected part lies outside the register")),
        };
        if inst.flag(Field::AbsB) && signed {
            value = self.b.sabs(value);
            // The magnitude of the least integer only fits without a sign.
            signed = bits < 32;
        }
        Ok((value, signed))
    }

    /// Lifts I2F.
    pub(super) fn integer_to_float(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let to = float_type(inst, Field::DstSize);
        let (value, signed) = self.converted_integer(inst)?;
        let result = if inst.flag(Field::NegB) {
            let mirrored = match inst.rounding() {
                Rounding::Down => Rounding::Up,
                Rounding::Up => Rounding::Down,
                other => other,
            };
            // Subtracting keeps zero positive.
            b.fsub(0.0, b.int_to_float(to, signed, value, mirrored))
        } else {
            b.int_to_float(to, signed, value, inst.rounding())
        };
        self.set_converted_float(inst, result);
        Ok(())
    }
}
