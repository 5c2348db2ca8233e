//! Makes at random each choice that the IR leaves to a host.
//!
//! A result that changes under these choices is ill-conditioned or undefined, and a host may get it differently without
//! being wrong. The errors here are a few times those that Vulkan and Metal allow, so that a few runs cover any host.

use crate::{Immediate, Inst, Op, Type, evaluate};

/// The greatest error of an approximate function, in units in the last place.
const APPROXIMATION_ULPS: f64 = 8.0;
/// The greatest absolute error of a logarithm near 1, of a sine or cosine near 0, and of those for each further radian.
const LOGARITHM_ERROR: f64 = 1.0 / (1 << 20) as f64;
const SINE_ERROR: f64 = 1.0 / (1 << 13) as f64;
const SINE_ERROR_PER_RADIAN: f64 = 1.0 / (1 << 21) as f64;

/// The choices of one run.
#[derive(Clone, Debug)]
pub(super) struct Disturbance {
    pub random: fastrand::Rng,
    flushes_denormals: bool,
    /// Whether `fma` rounds its product, as Vulkan allows.
    splits_fma: bool,
}

impl Disturbance {
    /// The low bits of `seed` decide what holds for a whole run, so that four seeds in a row try each combination.
    pub fn new(seed: u64, exact_denormals: bool) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            flushes_denormals: !exact_denormals && seed & 2 == 0,
            splits_fma: seed & 1 == 0,
        }
    }

    /// Whether a host has any freedom in this instruction. `from` is the type of its first operand.
    pub fn affects(inst: &Inst, from: Type) -> bool {
        match inst.op {
            Op::UDiv | Op::ExtractU | Op::ExtractS => true,
            Op::Bitcast | Op::FFlush | Op::HalfBits => false,
            _ => from.is_float(),
        }
    }

    /// One of the results that a host may give.
    pub fn evaluate(&mut self, inst: &Inst, from: Type, mut operands: [u64; 3]) -> u64 {
        let Inst { op, ty, immediate, .. } = *inst;
        if self.flushes_denormals && from == Type::F32 {
            operands = operands.map(flush);
        }
        let [a, b, c] = operands;
        let exactly = |op: Op, operands: [u64; 3]| evaluate(op, ty, immediate, from, operands).unwrap_or(0);
        let exact = exactly(op, operands);
        let result = match op {
            Op::UDiv if b == 0 => self.any(ty),
            Op::ExtractU | Op::ExtractS if b + c > 32 => self.any(ty),
            Op::FToS | Op::FToU if !fits(op, ty, number(from, a)) => self.any(ty),
            Op::Fma if self.splits_fma => exactly(Op::FAdd, [exactly(Op::FMul, operands), c, 0]),
            Op::FMin | Op::FMax if (a | b) & !ty.sign_bit() == 0 => [a, b][self.random.usize(..2)],
            Op::FRcp | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2 | Op::FSin | Op::FCos => {
                self.approximate(op, ty, number(from, a), exact)
            }
            _ => exact,
        };
        if ty.is_float() && result & !ty.sign_bit() > ty.exponent_mask() {
            let quiet_bit = 1 << (ty.fraction_bits() - 1);
            return self.any(ty) | ty.exponent_mask() | quiet_bit;
        }
        if self.flushes_denormals && ty == Type::F32 { flush(result) } else { result }
    }

    /// Any value of a scalar type.
    pub fn any(&mut self, ty: Type) -> u64 {
        self.random.u64(..) & ty.mask()
    }

    fn approximate(&mut self, op: Op, ty: Type, argument: f64, exact: u64) -> u64 {
        let result = number(ty, exact);
        // Outside its domain a function must give a NaN, as on the guest. Translations count on that.
        if !result.is_finite() || (result == 0.0 && !matches!(op, Op::FLog2 | Op::FSin)) {
            return exact;
        }
        let ulp = result.abs() / (1u64 << ty.fraction_bits()) as f64;
        let error = match op {
            Op::FExp2 => ulp * (APPROXIMATION_ULPS + 2.0 * argument.abs()),
            Op::FLog2 => ulp * APPROXIMATION_ULPS + LOGARITHM_ERROR,
            Op::FSin | Op::FCos => SINE_ERROR + SINE_ERROR_PER_RADIAN * argument.abs(),
            _ if ty == Type::F16 => 2.0 * ulp,
            _ => ulp * APPROXIMATION_ULPS,
        };
        crate::eval::float_bits(ty, result + error * (2.0 * self.random.f64() - 1.0))
    }
}

fn flush(bits: u64) -> u64 {
    if bits & Type::F32.exponent_mask() == 0 { bits & Type::F32.sign_bit() } else { bits }
}

fn number(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(evaluate(Op::FConvert, Type::F64, Immediate::None, ty, [bits, 0, 0]).unwrap_or(0)),
    }
}

/// Whether a float truncates to an integer that the conversion's result can hold.
fn fits(op: Op, ty: Type, number: f64) -> bool {
    let count = (1u128 << ty.bits()) as f64;
    let least = if op == Op::FToS { -count / 2.0 } else { 0.0 };
    (least..least + count).contains(&libm::trunc(number))
}
