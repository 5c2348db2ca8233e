//! Conversions between floats and integers.

use shaderlift_ir::{Builder, Immediate, Op, Rounding, Type, Value};

use super::Lifter;
use super::integer::saturate;
use crate::rdna2::decode::Instruction;
use crate::rdna2::table::{Kind, Vector};

/// A single as a normalised integer whose 1 is `most`. NaN gives 0.
pub(super) fn normalised(b: &Builder, x: Value, signed: bool, most: Value) -> Value {
    let unit = if signed { b.select(b.is_nan(x), 0.0, b.fmin(b.fmax(x, -1.0), 1.0)) } else { b.fsat(x) };
    b.inst(Op::FToS, Type::I32, Immediate::None, &[b.fround(b.fmul(unit, most))])
}

impl Lifter<'_> {
    pub(super) fn conversion(&self, i: &Instruction, operation: Vector, [x, y, z]: [Value; 3]) -> Value {
        let b = self.b;
        let [to, from, ..] = i.opcode.kinds;
        let to_int = |x: Value, to: Kind| match to.bits() {
            32 => b.saturating_to_int(Type::I32, to.is_signed(), x),
            _ => saturate(b, b.saturating_to_int(Type::I32, true, x), to),
        };
        let normalise = |x: Value, signed: bool| {
            let most = b.float(Type::F32, if signed { 32767.0 } else { 65535.0 });
            b.and(normalised(b, b.fconvert(Type::F32, x, Rounding::Nearest), signed, most), 0xffff)
        };
        let rounding = self.mode.get().rounding(to.ty());
        match operation {
            Vector::Convert if !to.is_float() => to_int(x, to),
            Vector::Convert if from.is_float() => b.fconvert(to.ty(), x, rounding),
            Vector::Convert => b.int_to_float(to.ty(), from.is_signed(), x, rounding),
            Vector::RoundToInt => to_int(b.ffloor(b.fadd(x, 0.5)), to),
            Vector::FloorToInt => to_int(b.ffloor(x), to),
            Vector::FromByte(byte) => b.int_to_float(Type::F32, false, b.extract_u(x, 8 * byte, 8), Rounding::Nearest),
            Vector::FromSixteenths => {
                b.fmul(b.int_to_float(Type::F32, true, b.extract_s(x, 0, 4), Rounding::Nearest), 0.0625)
            }
            Vector::InsertByte => {
                let start = b.shl(y, 3);
                b.blend_bits(b.shl(0xff, start), b.shl(to_int(b.fround(x), Kind::U8), start), z)
            }
            Vector::Normalise => normalise(x, to.is_signed()),
            Vector::PackNormalised(signed) => b.or(normalise(x, signed), b.shl(normalise(y, signed), 16)),
            Vector::PackHalves => {
                let half = |x: Value| b.half_bits(b.fconvert(Type::F16, x, Rounding::Zero));
                b.or(half(x), b.shl(half(y), 16))
            }
            _ => {
                self.fail("the instruction is not supported");
                b.undef(to.ty())
            }
        }
    }
}
