//! Conversions between floats and integers, and between floats of different sizes.

use shaderlift_ir::{Builder, Comparison, Immediate, Op, Rounding, Type, Value};

use super::Lifter;
use super::integer::saturate;
use crate::Error;
use crate::rdna2::decode::Instruction;
use crate::rdna2::table::{Kind, Vector};

/// The 16-bit normalised integers that stand for 1.0.
pub(super) const UNORM16_ONE: f64 = 65535.0;
pub(super) const SNORM16_ONE: f64 = 32767.0;

/// Converts a single to a normalised integer, in which `one` stands for 1.0. A NaN becomes 0.
pub(super) fn to_normalised(b: &Builder, x: Value, signed: bool, one: Value) -> Value {
    let clamped = if signed { b.select(b.is_nan(x), 0.0, b.fmin(b.fmax(x, -1.0), 1.0)) } else { b.fsat(x) };
    b.inst(Op::FToS, Type::I32, Immediate::None, &[round_product(b, clamped, one)])
}

/// Returns the whole number nearest to the exact product of `x` and `one`, which is one less than a power of two.
///
/// The rounded product may be a tie where the exact one is not. Its error then says which way to go.
fn round_product(b: &Builder, x: Value, one: Value) -> Value {
    // Scaling by a power of two is exact, and so is the error of a sum whose first term is the larger.
    let scaled = b.fmul(x, b.fadd(one, 1.0));
    let product = b.fsub(scaled, x);
    let error = b.fsub(b.fsub(scaled, product), x);
    let nearest = b.fround(product);
    let excess = b.fsub(product, nearest);
    let is_tie = b.fcompare(Comparison::Eq, b.fabs(excess), 0.5);
    let lies_beyond = b.fcompare(Comparison::Gt, b.fmul(error, excess), 0.0);
    b.select(b.and(is_tie, lies_beyond), b.fadd(product, excess), nearest)
}

/// Returns the whole number nearest to `x`, or the greater of two. Adding a half first would round twice.
fn round_half_up(b: &Builder, x: Value) -> Value {
    let floor = b.ffloor(x);
    b.select(b.fcompare(Comparison::Ge, b.fsub(x, floor), 0.5), b.fadd(floor, 1.0), floor)
}

/// Converts `rounded`, which is `x` as a whole number, to an `i32`. A NaN saturates by its sign.
fn to_integer_by_sign(b: &Builder, x: Value, rounded: Value) -> Value {
    let limit = b.xor(b.shr_s(b.float_bits(x), 31), i32::MAX as u32);
    b.select(b.is_nan(x), limit, b.saturating_to_int(Type::I32, true, rounded))
}

/// Converts a float to a normalised integer of 16 bits.
fn to_normalised_16(b: &Builder, x: Value, signed: bool) -> Value {
    let one = b.float(Type::F32, if signed { SNORM16_ONE } else { UNORM16_ONE });
    let single = b.fconvert(Type::F32, x, Rounding::Nearest);
    b.and(to_normalised(b, single, signed, one), 0xffff)
}

/// Converts a float to an integer of at most 32 bits, towards zero, and saturates.
fn to_integer(b: &Builder, x: Value, kind: Kind) -> Value {
    match kind.bits() {
        32 => b.saturating_to_int(Type::I32, kind.is_signed(), x),
        _ => saturate(b, b.saturating_to_int(Type::I32, true, x), kind),
    }
}

/// Converts the half in the low 16 bits of a word to a single.
pub(super) fn half_bits_to_single(b: &Builder, bits: Value) -> Value {
    b.fconvert(Type::F32, b.half_from_bits(bits), Rounding::Nearest)
}

/// Converts the single in a word to the nearest half, and returns that half's bits.
pub(super) fn single_to_half_bits(b: &Builder, word: Value) -> Value {
    b.half_bits(b.fconvert(Type::F16, b.cast(word, Type::F32), Rounding::Nearest))
}

/// Rounds a single toward zero to a value that a half can hold, and leaves it a single.
pub(super) fn truncate_to_half(b: &Builder, single: Value) -> Value {
    const GREATEST: f64 = 65504.0;
    const LEAST_NORMAL: f64 = 1.0 / (1 << 14) as f64;
    const LEAST_DENORMAL: f64 = 1.0 / (1 << 24) as f64;
    let kept_bits = u32::MAX << (Type::F32.fraction_bits() - Type::F16.fraction_bits());
    let clamped = b.fmin(b.fmax(single, -GREATEST), GREATEST);
    let normal = b.cast(b.and(b.float_bits(clamped), kept_bits), Type::F32);
    let denormal = b.fmul(b.ftrunc(b.fmul(single, 1.0 / LEAST_DENORMAL)), LEAST_DENORMAL);
    let is_below = |bound: f64| b.fcompare(Comparison::Lt, b.fabs(single), bound);
    let finite = b.select(is_below(LEAST_NORMAL), denormal, normal);
    b.select(is_below(f64::INFINITY), finite, single)
}

impl Lifter<'_> {
    pub(super) fn conversion(&self, inst: &Instruction, operation: Vector, [x, y, z]: [Value; 3]) -> Value {
        let b = self.b;
        let to = inst.opcode.result_kind();
        let from = inst.opcode.source_kind(0);
        let rounding = self.mode.get().rounding(to.ty());
        match operation {
            Vector::Convert if !to.is_float() => to_integer(b, x, to),
            Vector::Convert if from.is_float() => b.fconvert(to.ty(), x, rounding),
            Vector::Convert => b.int_to_float(to.ty(), from.is_signed(), x, rounding),
            Vector::RoundToInt => to_integer_by_sign(b, x, round_half_up(b, x)),
            Vector::FloorToInt => to_integer_by_sign(b, x, b.ffloor(x)),
            Vector::FromByte(byte) => b.int_to_float(Type::F32, false, b.extract_u(x, 8 * byte, 8), Rounding::Nearest),
            Vector::FromSixteenths => {
                let sixteenths = b.int_to_float(Type::F32, true, b.extract_s(x, 0, 4), Rounding::Nearest);
                b.fmul(sixteenths, 1.0 / 16.0)
            }
            Vector::InsertByte => {
                let start = b.shl(y, 3);
                let mask = b.shl(0xff, start);
                let byte = to_integer(b, b.fround(x), Kind::U8);
                b.blend_bits(mask, b.shl(byte, start), z)
            }
            Vector::Normalise => to_normalised_16(b, x, to.is_signed()),
            Vector::PackNormalised(signed) => {
                b.or(to_normalised_16(b, x, signed), b.shl(to_normalised_16(b, y, signed), 16))
            }
            Vector::PackHalves => {
                let half = |single: Value| b.half_bits(b.fconvert(Type::F16, single, Rounding::Zero));
                b.or(half(x), b.shl(half(y), 16))
            }
            _ => {
                self.refuse(Error::unsupported("the instruction is not supported"));
                b.undef(to.ty())
            }
        }
    }
}
