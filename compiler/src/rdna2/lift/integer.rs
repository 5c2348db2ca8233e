//! Integer arithmetic of the vector unit, and the building blocks that it shares with the scalar unit.
//!
//! Operands narrower than a word arrive extended to 32 bits, and whoever writes a narrow result truncates it.

use shaderlift_ir::{Builder, Op, Slot, System, Type, Value};

use super::Lifter;
use crate::Error;
use crate::rdna2::decode::{Instruction, NULL};
use crate::rdna2::table::{Kind, Vector};

/// Where a pixel's ancillary VGPR holds the sample's number.
pub(super) const ANCILLARY_SAMPLE_START: u64 = 8;
const ANCILLARY_SAMPLE_BITS: u64 = 4;
/// Where a pixel's ancillary VGPR holds the layer.
pub(super) const ANCILLARY_LAYER_START: u64 = 16;

/// Extracts a field at a computed place from an `i32` or an `i64`. A field that would run past the top ends there.
pub(super) fn extract_clamped(b: &Builder, signed: bool, x: Value, start: Value, width: Value) -> Value {
    let bits = b.ty(x).bits();
    let start = b.and(start, bits - 1);
    let width = b.umin(width, b.isub(bits, start));
    if bits == 32 {
        return if signed { b.extract_s(x, start, width) } else { b.extract_u(x, start, width) };
    }
    // The IR extracts only from words. So move the field to the top, and then down to the bottom.
    let at_top = b.shl(x, b.isub(b.isub(bits, start), width));
    let distance = b.isub(bits, width);
    let is_empty = b.ieq(width, 0);
    let field = if signed { b.shr_s(at_top, distance) } else { b.shr_u(at_top, distance) };
    b.select(is_empty, 0, field)
}

/// Returns a mask of `width` ones that starts at bit `start`.
pub(super) fn field_mask(b: &Builder, ty: Type, width: Value, start: Value) -> Value {
    b.shl(b.isub(b.shl(b.constant(ty, 1), width), 1), start)
}

/// Returns the lesser of two integers or floats.
pub(super) fn minimum(b: &Builder, kind: Kind, x: Value, y: Value) -> Value {
    match kind {
        _ if kind.is_float() => b.fmin(x, y),
        _ if kind.is_signed() => b.smin(x, y),
        _ => b.umin(x, y),
    }
}

/// Returns the greater of two integers or floats.
pub(super) fn maximum(b: &Builder, kind: Kind, x: Value, y: Value) -> Value {
    match kind {
        _ if kind.is_float() => b.fmax(x, y),
        _ if kind.is_signed() => b.smax(x, y),
        _ => b.umax(x, y),
    }
}

/// Clamps a signed number to the range of a narrower kind.
pub(super) fn saturate(b: &Builder, x: Value, kind: Kind) -> Value {
    let max_bits = (1u64 << (kind.bits() - u32::from(kind.is_signed()))) - 1;
    let min_bits = if kind.is_signed() { !max_bits } else { 0 };
    let min = b.constant(b.ty(x), min_bits);
    let max = b.constant(b.ty(x), max_bits);
    b.smin(b.smax(x, min), max)
}

/// Returns `x + y + carry_in` and the carry out.
pub(super) fn add_with_carry(b: &Builder, x: Value, y: Value, carry_in: Option<Value>) -> (Value, Value) {
    let sum = b.iadd(x, y);
    let Some(carry_in) = carry_in else { return (sum, b.ult(sum, x)) };
    let total = b.iadd(sum, b.bool_to_int(carry_in));
    // Either of the two additions may carry.
    (total, b.or(b.ult(sum, x), b.ult(total, sum)))
}

/// Returns `x - y - borrow_in` and the borrow out.
pub(super) fn subtract_with_borrow(b: &Builder, x: Value, y: Value, borrow_in: Option<Value>) -> (Value, Value) {
    let difference = b.isub(x, y);
    let Some(borrow_in) = borrow_in else { return (difference, b.ult(x, y)) };
    let total = b.isub(difference, b.bool_to_int(borrow_in));
    (total, b.or(b.ult(x, y), b.and(borrow_in, b.ieq(x, y))))
}

/// Returns the position of the lowest one, or all ones if there is none.
pub(super) fn find_lowest(b: &Builder, x: Value) -> Value {
    match b.ty(x) {
        // Setting bit 5 adds 32 to a position, and leaves all ones as they are.
        Type::I64 => b.umin(b.find_lsb(b.low(x)), b.or(b.find_lsb(b.high(x)), 32)),
        _ => b.find_lsb(x),
    }
}

/// Counts from the top to the first bit that is set, or that differs from the sign. Returns all ones if there is none.
pub(super) fn find_highest(b: &Builder, signed: bool, x: Value) -> Value {
    let x = if signed { b.xor(x, b.shr_s(x, b.ty(x).bits() - 1)) } else { x };
    let leading_zeros = |word: Value| b.select(b.ieq(word, 0), u32::MAX, b.xor(b.find_msb(word), 31));
    match b.ty(x) {
        Type::I64 => b.umin(leading_zeros(b.high(x)), b.or(leading_zeros(b.low(x)), 32)),
        _ => leading_zeros(x),
    }
}

/// Lifts `v_perm_b32`. Each byte of `selectors` chooses one byte of the result:
///
/// | selector | byte |
/// | --- | --- |
/// | 0 to 7 | that byte of the pair `high:low` |
/// | 8 to 11 | the sign of the first, second, third or fourth half of the pair |
/// | 12 | zero |
/// | 13 and above | all ones |
fn permute_bytes(b: &Builder, high: Value, low: Value, selectors: Value) -> Value {
    let mut result = b.i32(0);
    for start in [0, 8, 16, 24] {
        let selector = b.extract_u(selectors, start, 8);
        let byte_source = b.select(b.ult(selector, 4), low, high);
        let byte = b.extract_u(byte_source, b.shl(b.and(selector, 3), 3), 8);
        let sign_position = b.or(b.shl(b.and(selector, 1), 4), 15);
        let sign_source = b.select(b.ult(selector, 10), low, high);
        let sign = b.and(b.extract_s(sign_source, sign_position, 1), 0xff);
        let special = b.select(b.ult(selector, 12), sign, b.select(b.ieq(selector, 12), 0, 0xff));
        result = b.or(result, b.shl(b.select(b.ult(selector, 8), byte, special), start));
    }
    result
}

/// Returns the low word of the pair `high:low`, shifted right by the low five bits of `count`.
fn funnel_shift_right(b: &Builder, high: Value, low: Value, count: Value) -> Value {
    match b.known(count) {
        // The high word moves in two steps, because a shift by 32 would be a shift by 0.
        Some(_) => b.or(b.shr_u(low, count), b.shl(b.shl(high, 1), b.not(count))),
        // Hosts have a funnel shift, and their compilers recognise it in this form.
        None => b.low(b.shr_u(b.pack(low, high), b.and(count, 31))),
    }
}

/// Sums the absolute differences between the fields of two words. With `is_masked`, zeros in `y` are skipped.
pub(super) fn sum_differences(b: &Builder, width: u32, x: Value, y: Value, is_masked: bool) -> Value {
    let mut sum = b.i32(0);
    for start in (0..32).step_by(width as usize) {
        let x_field = b.extract_u(x, start, width);
        let y_field = b.extract_u(y, start, width);
        let mut difference = b.isub(b.umax(x_field, y_field), b.umin(x_field, y_field));
        if is_masked {
            difference = b.select(b.ieq(y_field, 0), 0, difference);
        }
        sum = b.iadd(sum, difference);
    }
    sum
}

/// Averages each byte of `x` with that of `y`. The lowest bit of each byte of `rounding` says whether to round up.
fn average_bytes(b: &Builder, x: Value, y: Value, rounding: Value) -> Value {
    let mut result = b.i32(0);
    for start in [0, 8, 16, 24] {
        let sum = b.iadd(b.extract_u(x, start, 8), b.extract_u(y, start, 8));
        let rounded = b.iadd(sum, b.extract_u(rounding, start, 1));
        result = b.or(result, b.shl(b.shr_u(rounded, 1), start));
    }
    result
}

impl Lifter<'_> {
    /// Computes an operation that has a carry as a second result. Returns both.
    pub(super) fn operation_with_carry(
        &self,
        inst: &Instruction,
        operation: Vector,
        [x, y, z]: [Value; 3],
    ) -> (Value, Value) {
        let b = self.b;
        let carry_in = (inst.opcode.source_kind(2) == Kind::Mask).then_some(z);
        let (result, carry) = match operation {
            Vector::AddCarry => {
                let (sum, carry) = add_with_carry(b, x, y, carry_in);
                (self.fuse_wide_add(inst.dst, [x, y], carry_in, sum, carry), carry)
            }
            Vector::Mad => self.wide_multiply_add(inst, x, y, z),
            Vector::SubBorrow => subtract_with_borrow(b, x, y, carry_in),
            _ => subtract_with_borrow(b, y, x, carry_in),
        };
        if !inst.clamp {
            return (result, carry);
        }
        let limit = if matches!(operation, Vector::AddCarry | Vector::Mad) { u64::MAX } else { 0 };
        (b.select(carry, b.constant(b.ty(result), limit), result), carry)
    }

    /// Returns the 64-bit product of two words plus a 64-bit addend, and bit 64 of the exact sum.
    fn wide_multiply_add(&self, inst: &Instruction, x: Value, y: Value, addend: Value) -> (Value, Value) {
        let b = self.b;
        let signed = inst.opcode.result_kind().is_signed();
        if signed && inst.clamp {
            self.refuse(Error::unsupported("clamping is not supported on this instruction"));
        }
        let high = if signed { b.smul_hi(x, y) } else { b.umul_hi(x, y) };
        let product = b.pack(b.imul(x, y), high);
        let sum = b.iadd(product, addend);
        let unsigned_carry = b.ult(sum, addend);
        let carry = if inst.carry == NULL {
            b.bool(false)
        } else if signed {
            b.xor(unsigned_carry, b.slt(b.xor(product, addend), 0))
        } else {
            unsigned_carry
        };
        // Compilers often leave the addend's high word undefined, so the low result must not depend on it.
        if b.def(addend).op == Op::Pack && b.def(b.high(addend)).op == Op::Undef {
            let low = b.iadd(b.low(product), b.low(addend));
            return (b.pack(low, b.high(sum)), carry);
        }
        (sum, carry)
    }

    /// Computes an operation on integers, or a minimum or maximum of any kind. Returns `None` for any other operation.
    pub(super) fn integer_operation(
        &self,
        inst: &Instruction,
        operation: Vector,
        sources: [Value; 3],
    ) -> Option<Value> {
        use Vector::*;
        let b = self.b;
        let [x, y, z] = sources;
        let result_kind = inst.opcode.result_kind();
        let kind = inst.opcode.source_kind(0);
        let signed = result_kind.is_signed();
        let min = |x: Value, y: Value| minimum(b, kind, x, y);
        let max = |x: Value, y: Value| maximum(b, kind, x, y);
        let shift_count = || if result_kind.bits() == 16 { b.and(x, 15) } else { x };
        // With the clamp modifier, the result is computed exactly in 64 bits and then saturated.
        let clamped = |compute: &dyn Fn([Value; 3]) -> Value| {
            if !inst.clamp {
                return compute(sources);
            }
            let exact = compute(sources.map(|source| b.widen(source, signed)));
            b.low(saturate(b, exact, result_kind))
        };
        // `!z` is the most that can be added to `z` without an overflow.
        let accumulate = |sum: Value| if inst.clamp { b.iadd(b.umin(sum, b.not(z)), z) } else { b.iadd(sum, z) };

        Some(match operation {
            Min => min(x, y),
            Max => max(x, y),
            Min3 => min(min(x, y), z),
            Max3 => max(max(x, y), z),
            _ if kind.is_float() || result_kind.is_float() => return None,
            Move => x,
            Select => b.select(z, y, b.cast(x, b.ty(y))),
            Median => max(min(x, y), min(max(x, y), z)),
            Add => clamped(&|[x, y, _]| b.iadd(x, y)),
            Sub => clamped(&|[x, y, _]| b.isub(x, y)),
            SubReversed => clamped(&|[x, y, _]| b.isub(y, x)),
            Mul if kind.bits() == 32 => b.imul(x, y),
            Mul => clamped(&|[x, y, _]| b.imul(x, y)),
            Mad => clamped(&|[x, y, z]| b.iadd(b.imul(x, y), z)),
            MulHigh if signed => b.smul_hi(x, y),
            MulHigh => b.umul_hi(x, y),
            Add3 => b.iadd(b.iadd(x, y), z),
            Not => b.not(x),
            And => b.and(x, y),
            Or => b.or(x, y),
            Xor => b.xor(x, y),
            Xnor => b.not(b.xor(x, y)),
            Or3 => b.or(b.or(x, y), z),
            Xor3 => b.xor(b.xor(x, y), z),
            AndOr => b.or(b.and(x, y), z),
            XorAdd => b.iadd(b.xor(x, y), z),
            ShiftLeft => b.shl(y, shift_count()),
            ShiftRight if signed => b.shr_s(y, shift_count()),
            ShiftRight => b.shr_u(y, shift_count()),
            ShiftAdd => b.iadd(b.shl(x, y), z),
            AddShift => b.shl(b.iadd(x, y), z),
            ShiftOr => b.or(b.shl(x, y), z),
            Extract => match self.ancillary_field(x, y, z) {
                Some(field) => field,
                None => extract_clamped(b, signed, x, y, b.and(z, 31)),
            },
            Blend => b.blend_bits(x, y, z),
            FieldMask => field_mask(b, Type::I32, x, y),
            AlignBits => funnel_shift_right(b, x, y, z),
            AlignBytes => funnel_shift_right(b, x, y, b.shl(z, 3)),
            PermuteBytes => permute_bytes(b, x, y, z),
            Reverse => b.bit_reverse(x),
            CountBits => b.iadd(b.bit_count(x), y),
            CountLanes(is_high_half) => b.iadd(self.count_lower_lanes(x, is_high_half), y),
            FindLowest => b.find_lsb(x),
            FindHighest => find_highest(b, signed, x),
            AverageBytes => average_bytes(b, x, y, z),
            SumDifferences(width) => accumulate(sum_differences(b, width, x, y, false)),
            SumDifferencesHigh => accumulate(b.shl(sum_differences(b, 8, x, y, false), 16)),
            SumMaskedDifferences => accumulate(sum_differences(b, 8, x, y, true)),
            PackClamped => {
                let half = |word: Value| {
                    if kind.is_signed() { b.and(saturate(b, word, Kind::I16), 0xffff) } else { b.umin(word, 0xffff) }
                };
                b.or(half(x), b.shl(half(y), 16))
            }
            PackBytes => {
                let byte = |start: u32| saturate(b, b.extract_s(x, start, 16), Kind::U8);
                b.or(byte(0), b.shl(byte(16), 8))
            }
            _ => return None,
        })
    }

    /// Returns the system value that an extraction takes from a pixel's ancillary VGPR, if it is such an extraction.
    ///
    /// Reading the sample's number makes a host shade each sample. So a read of the layer must not depend on it.
    fn ancillary_field(&self, word: Value, start: Value, width: Value) -> Option<Value> {
        let b = self.b;
        if self.ancillary.get() != Some(word) {
            return None;
        }
        match b.known(start)? {
            ANCILLARY_SAMPLE_START if b.known(width) == Some(ANCILLARY_SAMPLE_BITS) => Some(b.system(System::SampleId)),
            ANCILLARY_LAYER_START => Some(b.extract_u(b.input(Slot::Layer, Type::I32, None), 0, width)),
            _ => None,
        }
    }

    /// Counts the lanes below this one that are in `mask`, which covers 32 lanes of the wave.
    fn count_lower_lanes(&self, mask: Value, is_high_half: bool) -> Value {
        let b = self.b;
        let lower_lanes = if is_high_half { b.isub(b.umax(self.lane(), 32), 32) } else { b.umin(self.lane(), 32) };
        if b.known(mask) == Some(u32::MAX.into()) {
            lower_lanes
        } else {
            b.bit_count(b.extract_u(mask, 0, lower_lanes))
        }
    }
}
