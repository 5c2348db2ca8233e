//! IEEE 754 in integer arithmetic, for every format and rounding mode. Each routine is exact.

use shaderlift_ir::{Builder, Immediate, Op, Rounding, Type, Value};

use super::Operation;
use super::unpacked::{Unpacked, bias, bit, leading_zeros, round, rounds_away, unpack, with_sign};
use crate::support::helpers::Helpers;

/// The body of an operation's routine. Floats are their bits: `i64` for `f64`, else `i32`.
pub(super) fn compute(b: &Builder, helpers: &Helpers, operation: Operation, operands: &[Value]) -> Value {
    let Operation { op, immediate, from, to } = operation;
    let rounding = if let Immediate::Rounding(rounding) = immediate { rounding } else { Rounding::Nearest };
    let soft = Soft { b, ty: from, rounding };
    let widened = |x: Value| {
        if b.ty(x) == Type::I64 {
            x
        } else if op == Op::SToF {
            b.sext(x)
        } else {
            b.zext(x)
        }
    };
    let literal = |bits: u64| b.constant(b.ty(operands[0]), bits);
    let other = |op: Op, operands: &[Value]| Operation { op, ..operation }.on_bits(b, helpers, operands);
    let x = widened(operands[0]);
    let y = widened(operands[1.min(operands.len() - 1)]);
    let result = match op {
        Op::FAdd => return other(Op::Fma, &[operands[0], literal(soft.one()), operands[1]]),
        Op::FSub => return other(Op::FAdd, &[operands[0], b.xor(operands[1], literal(from.sign_bit()))]),
        // This zero leaves the sign of a zero product as it is.
        Op::FMul => {
            return other(
                Op::Fma,
                &[operands[0], operands[1], literal(from.sign_bit() * u64::from(rounding != Rounding::Down))],
            );
        }
        Op::FRsq => return other(Op::FRcp, &[other(Op::FSqrt, operands)]),
        Op::Fma => soft.fma(x, y, widened(operands[2])),
        Op::FConvert => {
            let number = unpack(b, from, x);
            let finite = round(b, to, rounding, number.negative, number.exponent, number.significand);
            Soft { ty: to, ..soft }.or_special(finite, number.is_infinite, number.negative, number.is_nan)
        }
        Op::SToF => round(b, to, rounding, b.slt(x, 0), b.i32(0), b.sabs(x)),
        Op::UToF => round(b, to, rounding, b.bool(false), b.i32(0), x),
        Op::FToS | Op::FToU => soft.truncate(x),
        Op::FCompare => {
            return soft.compare(x, y, if let Immediate::Comparison(wanted) = immediate { wanted as u8 } else { 0 });
        }
        Op::FMin => soft.pick(x, y, b.slt(soft.rank(x), soft.rank(y))),
        Op::FMax => soft.pick(x, y, b.slt(soft.rank(y), soft.rank(x))),
        Op::FSat => b.select(b.ult(b.i64(from.exponent_mask()), x), 0, b.umin(x, b.i64(soft.one()))),
        Op::FFloor => Soft { rounding: Rounding::Down, ..soft }.integral(x),
        Op::FCeil => Soft { rounding: Rounding::Up, ..soft }.integral(x),
        Op::FTrunc => Soft { rounding: Rounding::Zero, ..soft }.integral(x),
        Op::FRound => soft.integral(x),
        Op::FRcp => soft.reciprocal(x),
        Op::FSqrt => soft.square_root(x),
        _ => unreachable!("{op:?} has no integer routine"),
    };
    if to.bits() == 64 { result } else { b.low(result) }
}

/// Works on bits held in `i64`.
#[derive(Clone, Copy)]
struct Soft<'a> {
    b: &'a Builder,
    ty: Type,
    rounding: Rounding,
}

/// 128 bits.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
}

impl Soft<'_> {
    fn one(self) -> u64 {
        u64::from(bias(self.ty)) << self.ty.fraction_bits()
    }

    fn magnitude(self, x: Value) -> Value {
        self.b.and(x, self.b.i64(self.ty.mask() >> 1))
    }

    fn is_nan(self, x: Value) -> Value {
        self.b.ult(self.b.i64(self.ty.exponent_mask()), self.magnitude(x))
    }

    fn or_special(self, finite: Value, is_infinite: Value, negative: Value, is_nan: Value) -> Value {
        let b = self.b;
        let ty = self.ty;
        let infinity = with_sign(b, ty, negative, b.i64(ty.exponent_mask()));
        b.select(is_nan, b.i64(ty.mask() >> 1), b.select(is_infinite, infinity, finite))
    }

    /// A signed integer that orders as the float does, with -0 below 0.
    fn rank(self, x: Value) -> Value {
        let b = self.b;
        let magnitude = self.magnitude(x);
        b.select(b.ieq(magnitude, x), x, b.not(magnitude))
    }

    fn pick(self, x: Value, y: Value, prefers_x: Value) -> Value {
        let b = self.b;
        b.select(b.or(self.is_nan(y), b.and(prefers_x, b.not(self.is_nan(x)))), x, y)
    }

    fn compare(self, x: Value, y: Value, wanted: u8) -> Value {
        let b = self.b;
        let is_equal = b.or(b.ieq(x, y), b.ieq(self.magnitude(b.or(x, y)), 0));
        let unequal = b.select(b.slt(self.rank(x), self.rank(y)), wanted & 1 != 0, wanted & 4 != 0);
        b.select(b.or(self.is_nan(x), self.is_nan(y)), wanted & 8 != 0, b.select(is_equal, wanted & 2 != 0, unequal))
    }

    fn truncate(self, x: Value) -> Value {
        let b = self.b;
        let Unpacked { negative, exponent, significand, .. } = unpack(self.b, self.ty, x);
        let shifted_right = b.shr_u(significand, b.umin(b.isub(0, exponent), 63));
        let magnitude = b.select(b.slt(exponent, 0), shifted_right, b.shl(significand, exponent));
        b.select(negative, b.isub(b.i64(0), magnitude), magnitude)
    }

    fn integral(self, x: Value) -> Value {
        let b = self.b;
        let ty = self.ty;
        let magnitude = self.magnitude(x);
        let negative = b.ine(magnitude, x);
        let field = b.low(b.shr_u(magnitude, ty.fraction_bits()));
        let unit = b.shl(b.i64(1), b.smax(b.isub(bias(ty) + ty.fraction_bits(), field), 0));
        let fraction = b.isub(unit, 1);
        let (nudge, small_goes_up) = if self.rounding == Rounding::Nearest {
            let is_odd = b.ine(b.and(magnitude, unit), 0);
            let half = b.i64(self.one() - (1 << ty.fraction_bits()));
            (b.and(b.iadd(b.shr_u(fraction, 1), bit(b, is_odd)), fraction), b.ult(half, magnitude))
        } else {
            let away = rounds_away(b, self.rounding, negative);
            (b.select(away, fraction, 0), b.and(away, b.ine(magnitude, 0)))
        };
        let large = b.and(b.iadd(magnitude, nudge), b.not(fraction));
        let small = b.select(small_goes_up, b.i64(self.one()), 0);
        with_sign(b, ty, negative, b.select(b.ult(field, bias(ty)), small, large))
    }

    fn fma(self, x: Value, y: Value, z: Value) -> Value {
        let b = self.b;
        let [x, y, z] = [x, y, z].map(|bits| unpack(b, self.ty, bits));
        // Both terms have their top bit at 124 or 125, and zeros below, so a sum that cancels is exact.
        let product_exponent = b.iadd(x.exponent, y.exponent);
        let addend_exponent = b.isub(z.exponent, 63);
        let exponent = b.smax(product_exponent, addend_exponent);
        let product =
            self.shift_right_sticky(self.multiply(x.significand, y.significand), b.isub(exponent, product_exponent));
        let addend = Wide { high: b.shr_u(z.significand, 1), low: b.i64(0) };
        let addend = self.shift_right_sticky(addend, b.isub(exponent, addend_exponent));
        let product_negative = b.xor(x.negative, y.negative);
        let subtracts = b.xor(product_negative, z.negative);
        let sum = self.add(product, self.negate_when(subtracts, addend));
        let flips = b.slt(sum.high, 0);
        let sum = self.negate_when(flips, sum);
        let cancels = b.and(subtracts, b.ieq(b.or(sum.high, sum.low), 0));
        let negative = b.select(cancels, self.rounding == Rounding::Down, b.xor(product_negative, flips));
        let excess = b.isub(64, leading_zeros(b, sum.high));
        let finite = round(
            b,
            self.ty,
            self.rounding,
            negative,
            b.iadd(exponent, excess),
            self.shift_right_sticky(sum, excess).low,
        );

        let product_is_infinite = b.or(x.is_infinite, y.is_infinite);
        let is_invalid = b.and(product_is_infinite, b.or(b.or(x.is_zero, y.is_zero), b.and(z.is_infinite, subtracts)));
        let is_nan = b.or(b.or(x.is_nan, y.is_nan), b.or(z.is_nan, is_invalid));
        let negative = b.select(product_is_infinite, product_negative, z.negative);
        self.or_special(finite, b.or(product_is_infinite, z.is_infinite), negative, is_nan)
    }

    /// Of two numbers below 2^63.
    fn multiply(self, x: Value, y: Value) -> Wide {
        let b = self.b;
        let product = |x: Value, y: Value| b.imul(b.zext(x), b.zext(y));
        let middle = b.iadd(product(b.low(x), b.high(y)), product(b.high(x), b.low(y)));
        let outer = Wide { high: product(b.high(x), b.high(y)), low: product(b.low(x), b.low(y)) };
        self.add(outer, Wide { high: b.shr_u(middle, 32), low: b.shl(middle, 32) })
    }

    fn add(self, x: Wide, y: Wide) -> Wide {
        let b = self.b;
        let low = self.b.iadd(x.low, y.low);
        Wide { high: b.iadd(b.iadd(x.high, y.high), bit(b, b.ult(low, x.low))), low }
    }

    fn negate_when(self, condition: Value, x: Wide) -> Wide {
        let b = self.b;
        let high = b.iadd(b.not(x.high), bit(b, b.ieq(x.low, 0)));
        Wide { high: b.select(condition, high, x.high), low: b.select(condition, b.isub(b.i64(0), x.low), x.low) }
    }

    /// Of a number below 2^127, by any count. The lowest bit is set if a set bit fell off.
    fn shift_right_sticky(self, x: Wide, count: Value) -> Wide {
        let b = self.b;
        let count = self.b.umin(count, 127);
        let is_far = b.ule(64, count);
        let high = b.select(is_far, 0, x.high);
        let low = b.select(is_far, x.high, x.low);
        let fallen = |part: Value| b.shl(b.shl(part, 1), b.not(count));
        let is_inexact = b.ine(b.or(fallen(low), b.select(is_far, x.low, 0)), 0);
        Wide { high: b.shr_u(high, count), low: b.or(b.or(b.shr_u(low, count), fallen(high)), bit(b, is_inexact)) }
    }

    /// Long division or root extraction, a bit a turn. `step` maps a remainder and the bits so far to the next.
    fn digits(self, count: u32, remainder: Value, step: impl Fn(Value, Value, Value) -> [Value; 2]) -> Value {
        let b = self.b;
        let state = self.b.variables(3);
        for (index, start) in [remainder, b.i64(0), b.i32(0)].into_iter().enumerate() {
            b.set(state.nth(index), start);
        }
        b.begin_loop();
        let turn = b.get(state.nth(2), Type::I32);
        let [remainder, digits] = step(b.get(state, Type::I64), b.get(state.nth(1), Type::I64), turn);
        b.break_when(b.ieq(turn, count - 1));
        for (index, next) in [remainder, digits, b.iadd(turn, 1)].into_iter().enumerate() {
            b.set(state.nth(index), next);
        }
        b.end_loop();
        b.release(state);
        b.or(digits, bit(b, b.ine(remainder, 0)))
    }

    fn reciprocal(self, x: Value) -> Value {
        let b = self.b;
        let x = unpack(self.b, self.ty, x);
        let count = self.ty.fraction_bits() + 5;
        let quotient = self.digits(count, b.i64(1 << 62), |remainder, digits, _| {
            let fits = b.ule(x.significand, remainder);
            [b.shl(b.isub(remainder, b.select(fits, x.significand, 0)), 1), b.or(b.shl(digits, 1), bit(b, fits))]
        });
        let exponent = b.isub((61 + count).wrapping_neg(), x.exponent);
        let finite = round(b, self.ty, self.rounding, x.negative, exponent, b.select(x.is_infinite, 0, quotient));
        self.or_special(finite, x.is_zero, x.negative, x.is_nan)
    }

    fn square_root(self, x: Value) -> Value {
        let b = self.b;
        let x = unpack(self.b, self.ty, x);
        let count = self.ty.fraction_bits() + 5;
        let radicand = b.shl(x.significand, b.and(x.exponent, 1));
        let root = self.digits(count, b.i64(0), |remainder, digits, turn| {
            let pair = b.select(b.ult(turn, 32), b.shr_u(b.shl(radicand, b.shl(turn, 1)), 62), 0);
            let remainder = b.or(b.shl(remainder, 2), pair);
            let trial = b.or(b.shl(digits, 2), 1);
            let fits = b.ule(trial, remainder);
            [b.isub(remainder, b.select(fits, trial, 0)), b.or(b.shl(digits, 1), bit(b, fits))]
        });
        let exponent = b.iadd(b.shr_s(x.exponent, 1), 32u32.wrapping_sub(count));
        let finite = round(b, self.ty, self.rounding, x.negative, exponent, root);
        self.or_special(finite, x.is_infinite, x.negative, b.or(x.is_nan, b.and(x.negative, b.not(x.is_zero))))
    }
}
