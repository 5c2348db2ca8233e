//! Ranges of singles: how small and how large one can be, and whether it can be a NaN or a denormal.
//!
//! Guests define the cases that hosts leave open, and the guards for those are needless where the case cannot arise:
//!
//! ```text
//! %unit = fsat %x
//! %level = fmul %unit, 255.0      lies in 0..=255 and is no NaN, so it converts to an integer with no clamp
//! ```
//!
//! Like [`Function::upper_bound`], this looks a few definitions back, so the builder can afford it. A range holds on a
//! host that flushes denormals and on one that keeps them.

use crate::{Function, Immediate, Inst, Op, System, Type, Value};

/// How many definitions [`Function::float_range`] looks back.
const DEPTH: u32 = 4;
/// An exact sum with a constant of at least this size is 0 or normal, even if the other term is a product of 48 bits.
const LEAST_COARSE_ADDEND: f32 = 1e-20;
/// No host has a target nearly so wide or high.
const MAX_PIXEL_COORDINATE: f32 = 1_048_576.0;

/// What is known of one float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    /// The least number that it can be.
    pub min: f32,
    /// The greatest.
    pub max: f32,
    /// Whether it can also be a NaN.
    pub may_be_nan: bool,
    /// Whether it can be a denormal.
    pub may_be_denormal: bool,
}

impl FloatRange {
    const UNKNOWN: Self = Self { min: f32::NEG_INFINITY, max: f32::INFINITY, may_be_nan: true, may_be_denormal: true };

    /// Whether it is never 0 and never a denormal.
    pub fn avoids_zero(self) -> bool {
        self.min >= f32::MIN_POSITIVE || self.max <= -f32::MIN_POSITIVE
    }

    /// The numbers between two, in either order. A denormal bound may be flushed, so the range then holds 0 too.
    fn between(a: f32, b: f32) -> Self {
        let min = a.min(b);
        let max = a.max(b);
        Self {
            min: if min.is_subnormal() { min.min(0.0) } else { min },
            max: if max.is_subnormal() { max.max(0.0) } else { max },
            may_be_nan: false,
            may_be_denormal: true,
        }
    }

    /// The range of a monotonic function, which gives a NaN only for a NaN.
    fn map(self, function: impl Fn(f32) -> f32) -> Self {
        Self { may_be_nan: self.may_be_nan, ..Self::between(function(self.min), function(self.max)) }
    }

    fn without_denormals(self) -> Self {
        Self { may_be_denormal: false, ..self }
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            may_be_nan: self.may_be_nan || other.may_be_nan,
            may_be_denormal: self.may_be_denormal || other.may_be_denormal,
        }
    }

    fn negated(self) -> Self {
        Self { min: -self.max, max: -self.min, ..self }
    }

    /// The range of a product. Only one of finite numbers that are not negative is worked out.
    fn times(self, other: impl FnOnce() -> Self) -> Self {
        let is_plain = |range: &Self| range.min >= 0.0 && range.max.is_finite() && !range.may_be_nan;
        let other = is_plain(&self).then(other).filter(is_plain);
        other.map_or(Self::UNKNOWN, |other| Self::between(0.0, self.max * other.max))
    }

    /// The range of `fmin`. An operand bounds it from above only if that is no NaN.
    fn lesser(self, other: Self) -> Self {
        let either = self.union(other);
        let ceiling = |operand: Self| if operand.may_be_nan { either.max } else { operand.max };
        Self { max: ceiling(self).min(ceiling(other)), may_be_nan: self.may_be_nan && other.may_be_nan, ..either }
    }
}

impl Function {
    /// What is known of an `f32`, from a few steps of its definition. Nothing is known of other floats.
    pub fn float_range(&self, value: Value) -> FloatRange {
        if self.ty(value) == Type::F32 { range_within(self, value, DEPTH) } else { FloatRange::UNKNOWN }
    }
}

/// `value` has 32 bits, which are read as a single.
fn range_within(function: &Function, value: Value, depth: u32) -> FloatRange {
    let inst = &function[function.uncast(value)];
    let range = match inst.constant().map(|bits| f32::from_bits(bits as u32)) {
        Some(number) if number.is_nan() => FloatRange::UNKNOWN,
        Some(number) => FloatRange { may_be_denormal: number.is_subnormal(), ..FloatRange::between(number, number) },
        None if depth == 0 => FloatRange::UNKNOWN,
        None => derive_range(function, inst, |index| range_within(function, inst.arg(index), depth - 1)),
    };
    if range.avoids_zero() { range.without_denormals() } else { range }
}

fn derive_range(function: &Function, inst: &Inst, range_of: impl Fn(usize) -> FloatRange) -> FloatRange {
    // Rounding to nearest is monotonic, so the bounds of a result are the results of the bounds.
    let normal_constant = |index: usize| {
        let number = f32::from_bits(function.constant(inst.arg(index))? as u32);
        (number.is_normal() && inst.immediate.is_none()).then_some(number)
    };
    let is_coarse = |addend: f32| addend.abs() >= LEAST_COARSE_ADDEND;
    match inst.op {
        Op::Select => range_of(1).union(range_of(2)),
        Op::FNeg => range_of(0).negated(),
        Op::FAbs => {
            let signed = range_of(0);
            FloatRange { min: signed.min.max(-signed.max).max(0.0), max: signed.max.max(-signed.min), ..signed }
        }
        Op::FMin => range_of(0).lesser(range_of(1)),
        Op::FMax => range_of(0).negated().lesser(range_of(1).negated()).negated(),
        Op::FSat => FloatRange { min: 0.0, max: 1.0, may_be_nan: false, ..range_of(0) },
        Op::FFlush => range_of(0).without_denormals(),
        // The result may be the whole number on either side, whichever way a host takes a denormal.
        Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound => {
            let exact = range_of(0);
            FloatRange { min: libm::floorf(exact.min), max: libm::ceilf(exact.max), ..exact.without_denormals() }
        }
        Op::FAdd => match normal_constant(1) {
            Some(addend) if is_coarse(addend) => range_of(0).map(|bound| bound + addend).without_denormals(),
            _ => FloatRange::UNKNOWN,
        },
        Op::FMul => match normal_constant(1) {
            Some(factor) => range_of(0).map(|bound| bound * factor),
            None if inst.immediate.is_none() => range_of(0).times(|| range_of(1)),
            None => FloatRange::UNKNOWN,
        },
        // Integer division lowers the bits of a reciprocal, which makes even that of 0 finite.
        Op::IAdd if is_lowered_reciprocal(function, inst) => FloatRange::between(f32::MIN_POSITIVE, f32::MAX),
        Op::Fma if normal_constant(2).is_some_and(is_coarse) => FloatRange::UNKNOWN.without_denormals(),
        Op::System if matches!(inst.immediate, Immediate::System(System::FragCoord(0 | 1))) => {
            FloatRange::between(0.0, MAX_PIXEL_COORDINATE).without_denormals()
        }
        Op::FSqrt | Op::FRsq | Op::FLog2 => FloatRange::UNKNOWN.without_denormals(),
        Op::UToF | Op::SToF if function.ty(inst.arg(0)) == Type::I32 => {
            let largest = function.upper_bound(inst.arg(0));
            let may_be_negative = inst.op == Op::SToF && largest.cast_signed() < 0;
            let min = if may_be_negative { i32::MIN as f32 } else { 0.0 };
            FloatRange::between(min, (largest as f32).next_up().max(1.0)).without_denormals()
        }
        _ => FloatRange::UNKNOWN,
    }
}

/// Whether a sum takes a few steps off the bits of an unsigned integer's reciprocal.
fn is_lowered_reciprocal(function: &Function, sum: &Inst) -> bool {
    const MAX_STEPS: u32 = 1 << 16;
    let steps = function.constant(sum.arg(1)).map(|addend| (addend as u32).wrapping_neg());
    let reciprocal = &function[function.uncast(sum.arg(0))];
    steps.is_some_and(|steps| (1..MAX_STEPS).contains(&steps))
        && reciprocal.op == Op::FRcp
        && function[reciprocal.arg(0)].op == Op::UToF
}
