//! A float's bits as sign, exponent and significand, and the way back with rounding.

use shaderlift_ir::{Builder, Rounding, Type, Value};

/// Low enough that a zero loses every comparison of exponents.
const ZERO_EXPONENT: u32 = -100_000i32 as u32;

/// The number `significand * 2^exponent`.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    pub negative: Value,
    pub exponent: Value,
    /// `i64`, with its top bit at 62, or 0.
    pub significand: Value,
    pub is_zero: Value,
    pub is_infinite: Value,
    pub is_nan: Value,
}

pub(super) fn bias(ty: Type) -> u32 {
    (ty.exponent_mask() >> ty.fraction_bits() >> 1) as u32
}

/// Of an `i64`. 64 for 0.
pub(super) fn leading_zeros(b: &Builder, x: Value) -> Value {
    let high = b.high(x);
    b.select(b.ieq(high, 0), b.isub(63, b.find_msb(b.low(x))), b.isub(31, b.find_msb(high)))
}

/// 1 or 0, as `i64`.
pub(super) fn bit(b: &Builder, condition: Value) -> Value {
    b.zext(b.bool_to_int(condition))
}

/// `bits` is an `i64`, whatever the type.
pub(super) fn unpack(b: &Builder, ty: Type, bits: Value) -> Unpacked {
    let fraction_bits = ty.fraction_bits();
    let infinity = b.i64(ty.exponent_mask());
    let magnitude = b.and(bits, b.i64(ty.mask() >> 1));
    let field = b.low(b.shr_u(magnitude, fraction_bits));
    let hidden = b.shl(bit(b, b.ine(field, 0)), fraction_bits);
    let significand = b.or(b.and(bits, b.i64((1 << fraction_bits) - 1)), hidden);
    let shift = b.isub(leading_zeros(b, significand), 1);
    let is_zero = b.ieq(magnitude, 0);
    let exponent = b.isub(b.isub(b.umax(field, 1), bias(ty) + fraction_bits), shift);
    Unpacked {
        negative: b.ine(magnitude, bits),
        exponent: b.select(is_zero, ZERO_EXPONENT, exponent),
        significand: b.shl(significand, shift),
        is_zero,
        is_infinite: b.ieq(magnitude, infinity),
        is_nan: b.ult(infinity, magnitude),
    }
}

pub(super) fn with_sign(b: &Builder, ty: Type, negative: Value, magnitude: Value) -> Value {
    b.or(magnitude, b.select(negative, b.i64(ty.sign_bit()), 0))
}

/// Whether this mode takes an inexact number of this sign away from zero, whatever the remainder.
pub(super) fn rounds_away(b: &Builder, rounding: Rounding, negative: Value) -> Value {
    match rounding {
        Rounding::Down => negative,
        Rounding::Up => b.not(negative),
        Rounding::Zero | Rounding::Nearest => b.bool(false),
    }
}

/// The bits (`i64`) of `significand * 2^exponent`. The significand's lowest bit may stand for all that was
/// lost below it, if at least two bits more than the format's lie above.
pub(super) fn round(
    b: &Builder,
    ty: Type,
    rounding: Rounding,
    negative: Value,
    exponent: Value,
    significand: Value,
) -> Value {
    let zeros = leading_zeros(b, significand);
    let normal = b.shl(significand, zeros);
    let field = b.smin(b.iadd(b.isub(exponent, zeros), 63 + bias(ty)), 2 * bias(ty) + 1);
    // A denormal keeps fewer bits.
    let dropped = b.iadd(b.smax(b.isub(1, field), 0), 63 - ty.fraction_bits());
    let kept = b.select(b.ult(dropped, 64), b.shr_u(normal, dropped), 0);
    let rest = b.select(b.ule(dropped, 64), b.shl(normal, b.isub(64, dropped)), 1);
    let goes_up = match rounding {
        Rounding::Nearest => b.ult(b.i64(1 << 63), b.or(rest, b.and(kept, 1))),
        _ => b.and(rounds_away(b, rounding, negative), b.ine(rest, 0)),
    };
    // The hidden bit adds the last 1 to the exponent, and so does a carry out of the fraction.
    let magnitude =
        b.iadd(b.iadd(b.shl(b.zext(b.isub(b.smax(field, 1), 1)), ty.fraction_bits()), kept), bit(b, goes_up));
    let reaches_infinity = b.or(rounds_away(b, rounding, negative), rounding == Rounding::Nearest);
    let largest = b.select(reaches_infinity, b.i64(ty.exponent_mask()), b.i64(ty.exponent_mask() - 1));
    with_sign(b, ty, negative, b.select(b.ieq(significand, 0), 0, b.umin(magnitude, largest)))
}
