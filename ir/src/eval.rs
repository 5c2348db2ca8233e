//! What each pure opcode computes. The constant folder and the interpreter both use it, and it gives
//! the same bits on every machine.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::{Immediate, Op, Rounding, Type};

/// The result's bits, for operands of type `from` (the first one's). `None` if the opcode is not a
/// function of scalar operands alone.
pub fn evaluate(op: Op, ty: Type, immediate: Immediate, from: Type, operands: [u64; 3]) -> Option<u64> {
    evaluate_inline(op, ty, immediate, from, operands)
}

/// As [`evaluate`], for a caller whose opcode and types are constants, so that only one arm is compiled.
#[inline(always)]
pub(crate) fn evaluate_inline(op: Op, ty: Type, immediate: Immediate, from: Type, operands: [u64; 3]) -> Option<u64> {
    let [a, b, c] = operands;
    let signed = |bits: u64| if from == Type::I32 { i64::from(bits as i32) } else { bits as i64 };
    let count = b as u32 & from.bits().wrapping_sub(1);
    let field = || (a >> (b & 31)) & ((1 << c.min(32)) - 1);
    let bits = match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHi => a.wrapping_mul(b) >> 32,
        Op::SMulHi => (signed(a).wrapping_mul(signed(b)) >> 32) as u64,
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed(a).min(signed(b)) as u64,
        Op::SMax => signed(a).max(signed(b)) as u64,
        Op::SAbs => signed(a).unsigned_abs(),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::ShrU => a >> count,
        Op::ShrS => (signed(a) >> count) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        Op::FindMsb => a.checked_ilog2().unwrap_or(u32::MAX).into(),
        Op::FindLsb => (a & a.wrapping_neg()).checked_ilog2().unwrap_or(u32::MAX).into(),
        Op::ExtractU => field(),
        Op::ExtractS => {
            let sign = (1 << c.min(32)) >> 1;
            (field() ^ sign).wrapping_sub(sign)
        }
        Op::IEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::SLt => (signed(a) < signed(b)).into(),
        Op::SLe => (signed(a) <= signed(b)).into(),
        Op::Select => [c, b][usize::from(a != 0)],
        Op::ZExt | Op::Low | Op::Bitcast | Op::HalfFromBits | Op::HalfBits => a,
        Op::SExt => signed(a) as u64,
        Op::High => a >> 32,
        Op::Pack => a | b << 32,
        Op::FNeg => a ^ ty.sign_bit(),
        Op::FAbs => a & !ty.sign_bit(),
        Op::FFlush if a & ty.exponent_mask() == 0 => a & ty.sign_bit(),
        Op::FFlush => a,
        Op::SToF if ty == Type::F32 && immediate.is_none() => (signed(a) as f32).to_bits().into(),
        Op::UToF if ty == Type::F32 && immediate.is_none() => (a as f32).to_bits().into(),
        Op::SToF => from_integer(ty, signed(a).into(), round(immediate)),
        Op::UToF => from_integer(ty, a.into(), round(immediate)),
        _ => match from {
            Type::F16 => on_floats::<Half>(op, ty, immediate, operands)?,
            Type::F32 => match on_native_singles(op, immediate, operands) {
                Some(bits) => bits,
                None => on_floats::<Single>(op, ty, immediate, operands)?,
            },
            Type::F64 => on_floats::<Double>(op, ty, immediate, operands)?,
            _ => return None,
        },
    };
    Some(bits & ty.mask())
}

/// The bits of the nearest number of a float type.
pub(crate) fn float_bits(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F32 if !number.is_nan() => (number as f32).to_bits().into(),
        _ => convert(Double::from_bits(number.to_bits().into()), ty, Round::NearestTiesToEven),
    }
}

fn round(immediate: Immediate) -> Round {
    match immediate {
        Immediate::Rounding(Rounding::Down) => Round::TowardNegative,
        Immediate::Rounding(Rounding::Up) => Round::TowardPositive,
        Immediate::Rounding(Rounding::Zero) => Round::TowardZero,
        _ => Round::NearestTiesToEven,
    }
}

/// Every NaN becomes the one that NVIDIA's GPUs give.
fn canonical<F: Float>(number: F) -> u64 {
    if number.is_nan() { u64::MAX >> (65 - F::BITS) } else { number.to_bits() as u64 }
}

fn from_integer(ty: Type, integer: i128, round: Round) -> u64 {
    match ty {
        Type::F16 => canonical(Half::from_i128_r(integer, round).value),
        Type::F32 => canonical(Single::from_i128_r(integer, round).value),
        _ => canonical(Double::from_i128_r(integer, round).value),
    }
}

trait Format: FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double> {}
impl<F: FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double>> Format for F {}

fn convert(number: impl Format, ty: Type, round: Round) -> u64 {
    match ty {
        Type::F16 => canonical::<Half>(number.convert_r(round, &mut false).value),
        Type::F32 => canonical::<Single>(number.convert_r(round, &mut false).value),
        _ => canonical::<Double>(number.convert_r(round, &mut false).value),
    }
}

/// The operations on singles that IEEE 754 makes the same on every machine, and that the machine's own arithmetic
/// therefore does. It is many times faster than [`on_floats`], which a test holds it to.
#[inline(always)]
fn on_native_singles(op: Op, immediate: Immediate, [a, b, c]: [u64; 3]) -> Option<u64> {
    let a = f32::from_bits(a as u32);
    let b = f32::from_bits(b as u32);
    let number = match (op, immediate) {
        (Op::FCompare, Immediate::Comparison(comparison)) => {
            return Some((comparison as u8 & outcome_bit(a.partial_cmp(&b)) != 0).into());
        }
        (_, Immediate::Rounding(_)) => return None,
        (Op::FAdd, _) => a + b,
        (Op::FSub, _) => a - b,
        (Op::FMul, _) => a * b,
        (Op::Fma, _) => a.mul_add(b, f32::from_bits(c as u32)),
        (Op::FMin, _) if a < b || b < a => a.min(b),
        (Op::FMax, _) if a < b || b < a => a.max(b),
        (Op::FSat, _) if a > 0.0 => a.min(1.0),
        (Op::FSat, _) => 0.0,
        (Op::FFloor, _) => a.floor(),
        (Op::FCeil, _) => a.ceil(),
        (Op::FTrunc, _) => a.trunc(),
        (Op::FRound, _) => a.round_ties_even(),
        (Op::FRcp, _) => 1.0 / a,
        (Op::FRsq, _) => (1.0 / f64::from(a).sqrt()) as f32,
        (Op::FSqrt, _) => a.sqrt(),
        (Op::FExp2, _) => libm::exp2(a.into()) as f32,
        (Op::FLog2, _) => libm::log2(a.into()) as f32,
        _ => return None,
    };
    Some(if number.is_nan() { canonical(Single::NAN) } else { number.to_bits().into() })
}

/// The bit of a [`Comparison`](crate::Comparison) that stands for this outcome.
fn outcome_bit(outcome: Option<Ordering>) -> u8 {
    match outcome {
        Some(Ordering::Less) => 1,
        Some(Ordering::Equal) => 2,
        Some(Ordering::Greater) => 4,
        None => 8,
    }
}

fn on_floats<F: Format>(op: Op, ty: Type, immediate: Immediate, operands: [u64; 3]) -> Option<u64> {
    let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
    let round = round(immediate);
    let approximate = |function: fn(f64) -> f64| {
        Some(float_bits(ty, function(f64::from_bits(convert(a, Type::F64, Round::NearestTiesToEven)))))
    };
    // Orders the zeros too, as the guests do.
    let a_is_less = a < b || (a == b && a.is_negative());
    let number = match op {
        Op::FAdd => a.add_r(b, round).value,
        Op::FSub => a.sub_r(b, round).value,
        Op::FMul => a.mul_r(b, round).value,
        Op::Fma => a.mul_add_r(b, c, round).value,
        Op::FMin | Op::FMax if a.is_nan() => b,
        Op::FMin | Op::FMax if b.is_nan() => a,
        Op::FMin | Op::FMax => [b, a][usize::from(a_is_less == (op == Op::FMin))],
        Op::FSat if a.is_nan() || a.is_negative() => F::ZERO,
        Op::FSat => a.min(F::from_u128(1).value),
        Op::FFloor => a.round_to_integral(Round::TowardNegative).value,
        Op::FCeil => a.round_to_integral(Round::TowardPositive).value,
        Op::FTrunc => a.round_to_integral(Round::TowardZero).value,
        Op::FRound => a.round_to_integral(Round::NearestTiesToEven).value,
        Op::FRcp => (F::from_u128(1).value / a).value,
        Op::FRsq => return approximate(|x| 1.0 / libm::sqrt(x)),
        Op::FSqrt => return approximate(libm::sqrt),
        Op::FExp2 => return approximate(libm::exp2),
        Op::FLog2 => return approximate(libm::log2),
        Op::FSin => return approximate(libm::sin),
        Op::FCos => return approximate(libm::cos),
        Op::FConvert => return Some(convert(a, ty, round)),
        Op::FToS => return Some(a.to_i128(ty.bits() as usize).value as u64),
        Op::FToU => return Some(a.to_u128(ty.bits() as usize).value as u64),
        Op::FCompare => {
            let Immediate::Comparison(comparison) = immediate else { return None };
            return Some((comparison as u8 & outcome_bit(a.partial_cmp(&b)) != 0).into());
        }
        _ => return None,
    };
    Some(canonical(number))
}

#[cfg(test)]
#[path = "../tests/unit/eval.rs"]
mod tests;
