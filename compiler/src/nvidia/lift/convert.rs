//! Conversions between floats and integers.

use shaderlift_ir::{Rounding, Type, Value};

use super::float::rounding;
use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Source, Src};

fn float_type(size: u32) -> Type {
    [Type::F16, Type::F16, Type::F32, Type::F64][size as usize & 3]
}

impl Lifter<'_> {
    fn converted_float(&mut self, i: &Instruction) -> Lifted<Value> {
        let ty = float_type(i.get(Field::SrcSize));
        let part = i.get(Field::PartB);
        let value = match ty {
            Type::F16 if part > 1 => return Err("no such half"),
            Type::F16 if matches!(i.source(Src::B), Source::Immediate(_)) && i.has(Field::WriteCc) => {
                // Maxwell keeps a half immediate in the low bits of the 20.
                let bits = self.source(i, Src::B, Type::I32);
                self.b.half_from_bits(self.b.shr_u(bits, 12))
            }
            Type::F16 => {
                let bits = self.source(i, Src::B, Type::I32);
                self.half(bits, part)
            }
            _ => self.source(i, Src::B, ty),
        };
        Ok(self.flushed_single(i, self.with_signs(i, Src::B, value)))
    }

    /// In a conversion, FTZ concerns singles alone.
    fn flushed_single(&self, i: &Instruction, value: Value) -> Value {
        if self.b.ty(value) == Type::F32 { self.flushed(i, value) } else { value }
    }

    pub fn whole_number(&self, value: Value, rounding: Rounding) -> Value {
        match rounding {
            Rounding::Nearest => self.b.fround(value),
            Rounding::Down => self.b.ffloor(value),
            Rounding::Up => self.b.fceil(value),
            Rounding::Zero => self.b.ftrunc(value),
        }
    }

    fn set_converted_float(&mut self, i: &Instruction, value: Value) {
        let value = self.flushed_single(i, value);
        let value = if i.flag(Field::Sat) { self.b.fsat(value) } else { value };
        self.set_float_flags(i, value);
        self.set_result(i, if self.b.ty(value) == Type::F16 { self.b.half_bits(value) } else { value });
    }

    pub(super) fn float_to_float(&mut self, i: &Instruction) -> Lifted {
        let value = self.converted_float(i)?;
        let to = float_type(i.get(Field::DstSize));
        let result = if self.b.ty(value) != to {
            self.b.fconvert(to, value, rounding(i))
        } else if i.flag(Field::Integral) {
            self.whole_number(value, rounding(i))
        } else {
            value
        };
        self.set_converted_float(i, result);
        Ok(())
    }

    /// Clamps an `i32` to a narrower type's range.
    pub fn clamp_to_bits(&self, value: Value, from_signed: bool, bits: u32, to_signed: bool) -> Value {
        let most = u32::MAX >> (32 - bits + u32::from(to_signed));
        match (from_signed, to_signed) {
            (false, _) => self.b.umin(value, most),
            (true, false) => self.b.umin(self.b.smax(value, 0), most),
            (true, true) if bits == 32 => value,
            (true, true) => self.b.smin(self.b.smax(value, !most), most),
        }
    }

    pub(super) fn float_to_integer(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let value = self.converted_float(i)?;
        let bits = 8 << i.get(Field::DstSize);
        let signed = i.flag(Field::DstSigned);
        let ty = if bits == 64 { Type::I64 } else { Type::I32 };
        let whole = if rounding(i) == Rounding::Zero { value } else { self.whole_number(value, rounding(i)) };
        let mut result = b.saturating_to_int(ty, signed, whole);
        if bits < 32 {
            result = self.clamp_to_bits(result, signed, bits, signed);
        }
        // Where either side has 64 bits, NaN gives the top bit alone.
        if (bits == 64 || b.ty(value) == Type::F64) && !i.flag(Field::NanToZero) {
            result = b.select(b.is_nan(value), b.constant(ty, 1 << (bits - 1)), result);
        }
        self.set_integer_result(i, result);
        Ok(())
    }

    /// The source of I2F or I2I, extended to `i32` unless it has 64 bits, and whether it is signed.
    pub fn converted_integer(&mut self, i: &Instruction) -> Lifted<(Value, bool)> {
        let bits = 8 << i.get(Field::SrcSize);
        let mut signed = i.flag(Field::Signed);
        let start = 8 * i.get(Field::Byte) + bits * i.get(Field::PartB);
        let mut value = match bits {
            64 if start == 0 => self.source(i, Src::B, Type::I64),
            _ if start + bits <= 32 => {
                let word = self.source(i, Src::B, Type::I32);
                self.field(word, start, bits, signed)
            }
            _ => return Err("the selected part lies outside the register"),
        };
        if i.flag(Field::AbsB) && signed {
            // The magnitude of the least integer only fits without a sign.
            (value, signed) = (self.b.sabs(value), bits < 32);
        }
        Ok((value, signed))
    }

    pub(super) fn integer_to_float(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let to = float_type(i.get(Field::DstSize));
        let (value, signed) = self.converted_integer(i)?;
        let result = if i.flag(Field::NegB) {
            let mirrored = match rounding(i) {
                Rounding::Down => Rounding::Up,
                Rounding::Up => Rounding::Down,
                other => other,
            };
            // Subtracting keeps zero positive.
            b.fsub(0.0, b.int_to_float(to, signed, value, mirrored))
        } else {
            b.int_to_float(to, signed, value, rounding(i))
        };
        self.set_converted_float(i, result);
        Ok(())
    }
}
