//! Computes halves in singles, for a host that may flush denormal halves or that rounds their multiply-add twice.
//!
//! ```text
//! %r: f16 = fmul %a, %b      =>      %r = to_half (fmul (to_single %a), (to_single %b))
//! ```
//!
//! Every half is a normal single, and so is every sum or product of halves. The two conversions handle denormals by
//! their bits. Rounding twice is harmless for a sum or a product, because a single has more than twice a half's bits.
//! A multiply-add first rounds its sum to odd, after which a second rounding is harmless too.
//!
//! Directed rounding must be lowered first.

use shaderlift_host::reflection::Features;
use shaderlift_ir::{Builder, Comparison, Function, Module, Op, Rounding, Type, Value};

use super::rounding::sum_error;
use super::{Operation, change_sign, denormal_modes, replace_operations};
use crate::support::helpers::Helpers;
use crate::{Error, HostCaps};

const SIGN: u32 = 0x8000;
const EXPONENT: u32 = 0x7c00;
const FRACTION: u32 = 0x03ff;
const LEAST_DENORMAL: f64 = 1.0 / (1 << 24) as f64;
const LEAST_NORMAL: f64 = 1.0 / (1 << 14) as f64;

/// Whether the module has halves that the host would get wrong. Halves that it lacks are done in integers instead.
pub fn needs_widening(module: &Module, host: &HostCaps) -> bool {
    let has_unfused_fma = |function: &Function| !fuses(host) && function.ops().contains(Op::Fma);
    module.functions().any(|function| function.makes(Type::F16))
        && host.features.contains(Features::FLOAT16)
        && (!keeps_denormals(module, host) || module.functions().any(has_unfused_fma))
}

/// Replaces each operation on halves that the host would get wrong.
pub fn widen_halves(module: &mut Module, b: &Builder, host: &HostCaps) -> Result<(), Error> {
    use Op::*;
    let keeps_denormals = keeps_denormals(module, host);
    let is_chosen = |Operation { op, from, to, .. }: Operation| match op {
        _ if from != Type::F16 && to != Type::F16 => false,
        Fma => !keeps_denormals || !fuses(host),
        FAdd | FSub | FMul | FNeg | FAbs | FMin | FMax | FSat | FFloor | FCeil => !keeps_denormals,
        FRcp | FRsq | FSqrt | FCompare | FConvert => !keeps_denormals,
        _ => false,
    };
    let has_halves = |function: &Function| function.makes(Type::F16);
    replace_operations(module, b, has_halves, is_chosen, |helpers, operation, operands| {
        in_singles(b, helpers, operation, operands)
    })
}

fn keeps_denormals(module: &Module, host: &HostCaps) -> bool {
    denormal_modes(module, host).contains(Features::FLOAT16_DENORMALS)
}

fn fuses(host: &HostCaps) -> bool {
    host.fused_half_fma || host.features.contains(Features::FLOAT16_FMA)
}

fn in_singles(b: &Builder, helpers: &Helpers, operation: Operation, operands: &[Value]) -> Value {
    let widen = |&half: &Value| helpers.call_routine(b, "to_single", &[half], |b, _, half| Some(to_single(b, half[0])));
    let narrow =
        |single: Value| helpers.call_routine(b, "to_half", &[single], |b, _, single| Some(to_half(b, single[0])));
    let singles = || operands.iter().map(widen).collect::<Vec<_>>();
    match (operation.op, operation.from, operation.to) {
        (Op::FNeg | Op::FAbs, ..) => change_sign(b, operation.op, operands[0]),
        (Op::FConvert, Type::F64, _) => operation.softly(b, helpers, operands),
        (Op::FConvert, Type::F32, _) => narrow(operands[0]),
        (Op::FConvert, _, Type::F32) => widen(&operands[0]),
        (Op::FConvert | Op::FCompare, ..) => operation.native(b, &singles()),
        (Op::Fma, ..) => {
            narrow(helpers.call_routine(b, "fma_to_odd", &singles(), |b, _, singles| Some(fma_to_odd(b, singles))))
        }
        _ => narrow(Operation { to: Type::F32, ..operation }.native(b, &singles())),
    }
}

fn to_single(b: &Builder, half: Value) -> Value {
    let bits = b.half_bits(half);
    let fraction = b.int_to_float(Type::F32, false, b.and(bits, FRACTION), Rounding::Nearest);
    let magnitude = b.float_bits(b.fmul(fraction, LEAST_DENORMAL));
    let denormal = b.cast(b.or(magnitude, b.shl(b.and(bits, SIGN), 16)), Type::F32);
    b.select(b.ieq(b.and(bits, EXPONENT), 0), denormal, b.fconvert(Type::F32, half, Rounding::Nearest))
}

fn to_half(b: &Builder, single: Value) -> Value {
    let magnitude = b.fabs(single);
    // The last place of 0.5 is the least denormal half. So the sum rounds as a half would, and its low bits are that half.
    let rounded = b.and(b.float_bits(b.fadd(magnitude, 0.5)), EXPONENT | FRACTION);
    let denormal = b.or(rounded, b.and(b.shr_u(b.float_bits(single), 16), SIGN));
    let normal = b.half_bits(b.fconvert(Type::F16, single, Rounding::Nearest));
    b.half_from_bits(b.select(b.fcompare(Comparison::Lt, magnitude, LEAST_NORMAL), denormal, normal))
}

/// A multiply-add of widened halves, whose product is exact. An inexact sum becomes its neighbour whose last bit is 1.
fn fma_to_odd(b: &Builder, operands: &[Value]) -> Value {
    let product = b.fmul(operands[0], operands[1]);
    let sum = b.fadd(product, operands[2]);
    let error = sum_error(b, product, operands[2], sum);
    let bits = b.float_bits(sum);
    let went_away_from_zero = b.shr_u(b.xor(bits, b.float_bits(error)), 31);
    let odd = b.or(b.isub(bits, went_away_from_zero), 1);
    // The error of an infinity is a NaN, which is not unequal to 0.
    b.cast(b.select(b.fcompare(Comparison::Ne, error, 0.0), odd, bits), Type::F32)
}
