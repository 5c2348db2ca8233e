//! Float arithmetic.

use std::f64::consts::TAU;

use shaderlift_ir::{Builder, Comparison, Op, Rounding, Type, Value};

use super::Lifter;
use crate::rdna2::decode::Instruction;
use crate::rdna2::table::Vector;

pub(super) fn exponent_bias(ty: Type) -> u32 {
    (ty.exponent_mask() >> ty.fraction_bits() >> 1) as u32
}

pub(super) fn exponent_field(b: &Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let bits = b.float_bits(x);
    let (word, start) = if ty == Type::F64 { (b.high(bits), 20) } else { (bits, ty.fraction_bits()) };
    b.and(b.shr_u(word, start), 2 * exponent_bias(ty) + 1)
}

/// Of an exponent in the normal range.
pub(super) fn power_of_two(b: &Builder, ty: Type, exponent: Value) -> Value {
    let field = b.iadd(exponent, exponent_bias(ty));
    b.float_from_bits(ty, if ty == Type::F64 { b.pack(0, b.shl(field, 20)) } else { b.shl(field, ty.fraction_bits()) })
}

/// Scales in up to three steps, of which only the last can round.
fn ldexp(b: &Builder, x: Value, exponent: Value, rounding: Rounding) -> Value {
    let ty = b.ty(x);
    let most = exponent_bias(ty);
    let least = 1u32.wrapping_sub(exponent_bias(ty));
    let scale = |x: Value, by: Value| b.rounded(Op::FMul, &[x, power_of_two(b, ty, by)], rounding);
    let (x, rest) = (0..2).fold((x, exponent), |(x, rest), _| {
        let down = b.select(b.slt(rest, least), least.wrapping_add(ty.fraction_bits() + 1), 0);
        let step = b.select(b.slt(most, rest), most, down);
        (scale(x, step), b.isub(rest, step))
    });
    scale(x, b.smin(b.smax(rest, least), most))
}

/// The mantissa in 0.5..1 and the exponent. A zero, an infinity or a NaN gives itself and 0.
fn frexp(b: &Builder, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let bias = exponent_bias(ty);
    let lift = ty.fraction_bits() + 1;
    let is_tiny = b.ieq(exponent_field(b, x), 0);
    let normal = b.select(is_tiny, b.fmul(x, (1u64 << lift) as f64), x);
    let field = exponent_field(b, normal);
    let bits = b.float_bits(normal);
    let is_special = b.ule(2 * bias, b.isub(field, 1));
    let mantissa = b.blend_bits(b.constant(b.ty(bits), ty.exponent_mask()), b.float_bits(b.float(ty, 0.5)), bits);
    let exponent = b.isub(field, b.select(is_tiny, bias - 1 + lift, bias - 1));
    (b.select(is_special, x, b.float_from_bits(ty, mantissa)), b.select(is_special, 0, exponent))
}

/// The sine or cosine of a number of turns. Folding to a quarter turn makes the zeros exact.
fn circular(b: &Builder, turns: Value, is_cosine: bool) -> Value {
    let rest = b.fsub(turns, b.fround(turns));
    let folded = match is_cosine {
        true => b.fsub(0.25, b.fabs(rest)),
        false => b.fmax(b.fmin(rest, b.fsub(0.5, rest)), b.fsub(-0.5, rest)),
    };
    b.fsin(b.fmul(folded, TAU))
}

fn median(b: &Builder, sources: [Value; 3]) -> Value {
    let [x, y, z] = sources;
    let low = b.fmin(x, y);
    let high = b.fmax(x, y);
    if let Some(free) = (0..3).find(|&free| (0..3).all(|n| n == free || b.known(sources[n]).is_some())) {
        let one = sources[(free + 1) % 3];
        let other = sources[(free + 2) % 3];
        let least = b.fmin(one, other);
        let most = b.fmax(one, other);
        if b.known(b.fcompare(Comparison::Ordered, one, other)) == Some(1) {
            let is_unit = b.known(least) == Some(0) && most == b.float(b.ty(x), 1.0);
            return if is_unit { b.fsat(sources[free]) } else { b.fmin(b.fmax(sources[free], least), most) };
        }
    }
    let has_nan = b.or(b.fcompare(Comparison::Unordered, x, y), b.is_nan(z));
    b.select(has_nan, b.fmin(low, z), b.fmax(low, b.fmin(high, z)))
}

fn cube(b: &Builder, operation: Vector, [x, y, z]: [Value; 3]) -> Value {
    let at_least = |one: Value, other: Value| b.fcompare(Comparison::Ge, b.fabs(one), b.fabs(other));
    let is_z = b.and(at_least(z, x), at_least(z, y));
    let is_y = at_least(y, x);
    let by_axis = |of_x: Value, of_y: Value, of_z: Value| b.select(is_z, of_z, b.select(is_y, of_y, of_x));
    let major = by_axis(x, y, z);
    let is_negative = b.fcompare(Comparison::Lt, major, 0.0);
    let flipped = |value: Value| b.select(is_negative, b.fneg(value), value);
    let number = |value: f64| b.float(Type::F32, value);
    match operation {
        Vector::CubeFace => {
            let face = |first: f64| b.select(is_negative, number(first + 1.0), first);
            by_axis(face(0.0), face(2.0), face(4.0))
        }
        Vector::CubeS => by_axis(flipped(b.fneg(z)), x, flipped(x)),
        Vector::CubeT => by_axis(b.fneg(y), flipped(z), b.fneg(y)),
        _ => b.fmul(major, 2.0),
    }
}

/// Whether `x - base` lies from one of `starts` up to the next, for a start whose bit is in `set`.
fn in_ranges(b: &Builder, x: Value, base: u64, starts: &[u64], mut set: u64) -> Value {
    let mut any = b.bool(false);
    let number = |bits: u64| b.constant(b.ty(x), bits);
    while set != 0 {
        let first = set.trailing_zeros() as usize;
        let end = first + (set >> first).trailing_ones() as usize;
        let start = number(base + starts[first]);
        let length = starts[end] - starts[first];
        any = b.or(any, if length == 1 { b.ieq(x, start) } else { b.ult(b.isub(x, start), number(length)) });
        set &= u64::MAX << end;
    }
    any
}

impl Lifter<'_> {
    pub(super) fn flushed_input(&self, x: Value) -> Value {
        let ty = self.b.ty(x);
        if self.exact_denormals && ty.is_float() && self.mode.get().flushes_inputs(ty) { self.b.fflush(x) } else { x }
    }

    #[inline]
    pub(super) fn flushed(&self, x: Value) -> Value {
        if self.exact_denormals && self.mode.get().flushes_results(self.b.ty(x)) { self.b.fflush(x) } else { x }
    }

    /// For the instructions that know no denormal singles, in any mode.
    fn always_flushed(&self, x: Value) -> Value {
        if self.exact_denormals && self.b.ty(x) == Type::F32 { self.b.fflush(x) } else { x }
    }

    #[inline]
    pub(super) fn rounded(&self, op: Op, operands: &[Value]) -> Value {
        self.b.rounded(op, operands, self.mode.get().rounding(self.b.ty(operands[0])))
    }

    /// Gives `None` for a conversion.
    pub(super) fn float_operation(&self, i: &Instruction, operation: Vector, sources: [Value; 3]) -> Option<Value> {
        use Vector::*;
        let b = self.b;
        let [x, y, z] = sources;
        let ty = b.ty(x);
        let flush = |x: Value| self.always_flushed(x);
        let single = || b.fconvert(Type::F32, x, Rounding::Nearest);
        let in_singles =
            |function: &dyn Fn(Value) -> Value| b.fconvert(ty, flush(function(flush(single()))), Rounding::Nearest);
        let has_zero = || b.or(b.fcompare(Comparison::Eq, x, 0.0), b.fcompare(Comparison::Eq, y, 0.0));
        let add_unfused = |product: Value| flush(self.rounded(Op::FAdd, &[flush(product), flush(z)]));
        Some(match operation {
            Add => self.rounded(Op::FAdd, &[x, y]),
            Sub => self.rounded(Op::FAdd, &[x, b.fneg(y)]),
            SubReversed => self.rounded(Op::FAdd, &[y, b.fneg(x)]),
            Mul => self.rounded(Op::FMul, &[x, y]),
            MulLegacy => b.select(has_zero(), 0.0, self.rounded(Op::FMul, &[x, y])),
            Fma => self.rounded(Op::Fma, &sources),
            Mad => add_unfused(self.rounded(Op::FMul, &[flush(x), flush(y)])),
            // Code objects are built for gfx1030, which fuses what the console does not.
            MadLegacy if self.launch.kernel_properties.is_some() => {
                b.select(has_zero(), b.fadd(z, 0.0), self.rounded(Op::Fma, &sources))
            }
            MadLegacy => add_unfused(b.select(has_zero(), 0.0, self.rounded(Op::FMul, &[flush(x), flush(y)]))),
            Median => median(b, sources),
            Trunc => b.ftrunc(x),
            Ceil => b.fceil(x),
            Round => b.fround(x),
            Floor => b.ffloor(x),
            Fract => {
                let rest = b.fsub(x, b.ffloor(x));
                let below_one = b.constant(ty, b.known(b.float(ty, 1.0))? - 1);
                b.select(b.fcompare(Comparison::Gt, rest, below_one), below_one, rest)
            }
            Exp => in_singles(&|x| b.fexp2(x)),
            Log => in_singles(&|x| b.flog2(x)),
            Sin | Cos => in_singles(&|x| circular(b, x, operation == Cos)),
            Rcp => flush(b.frcp(flush(x))),
            Rsq => b.frsq(flush(x)),
            Sqrt => b.fsqrt(flush(x)),
            Ldexp if ty == Type::F16 => {
                let scale = power_of_two(b, Type::F32, b.smin(b.smax(y, 60u32.wrapping_neg()), 60));
                b.fconvert(ty, b.fmul(single(), scale), self.mode.get().rounding(ty))
            }
            Ldexp => ldexp(b, x, y, self.mode.get().rounding(ty)),
            Mantissa => frexp(b, x).0,
            Exponent => frexp(b, x).1,
            CubeFace | CubeS | CubeT | CubeMajor => cube(b, operation, sources),
            DivideFma => self.divide_fma(i, sources),
            DivideFixup => self.divide_fixup(sources),
            _ => return None,
        })
    }

    /// `classes` has a bit for each of: signalling and quiet NaN; negative infinity, normal, denormal and zero;
    /// then the positive ones in reverse.
    pub(super) fn is_of_class(&self, x: Value, classes: Value) -> Value {
        let b = self.b;
        let ty = self.b.ty(x);
        let bits = b.float_bits(x);
        let number = |bits_of: u64| b.constant(b.ty(bits), bits_of);
        let size = b.and(bits, number(ty.sign_bit() - 1));
        let infinity = ty.exponent_mask();
        if let Some(classes) = b.known(classes) {
            let sign = ty.sign_bit();
            let normal = 1 << ty.fraction_bits();
            let starts = [0, 1, normal, infinity, infinity + 1, infinity | normal >> 1, sign];
            // Of each sign, in the order of their bits: zero, denormal, normal, infinite, and the two NaNs.
            let of_sign = |order: [u64; 6]| order.iter().rfold(0, |set, class| set << 1 | classes >> class & 1);
            let positive = of_sign([6, 7, 8, 9, 0, 1]);
            let negative = of_sign([5, 4, 3, 2, 0, 1]);
            let tests =
                [(size, 0, positive & negative), (bits, 0, positive & !negative), (bits, sign, negative & !positive)];
            return tests
                .into_iter()
                .fold(b.bool(false), |any, (x, base, set)| b.or(any, in_ranges(b, x, base, &starts, set)));
        }
        let reaches = |least: u64| b.bool_to_int(b.ule(number(least), size));
        let rank = b.iadd(b.iadd(reaches(1), reaches(1 << ty.fraction_bits())), reaches(infinity));
        let class = b.select(b.ine(bits, size), b.isub(5, rank), b.iadd(rank, 6));
        let class = b.select(b.ult(number(infinity), size), reaches(infinity | 1 << (ty.fraction_bits() - 1)), class);
        b.ine(b.and(b.shr_u(classes, class), 1), 0)
    }
}
