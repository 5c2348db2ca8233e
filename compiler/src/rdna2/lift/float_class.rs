//! Lifts `v_cmp_class`, which tests whether a float belongs to any of a set of classes.
//!
//! The set is nearly always a constant. Each class is a range of the float's bits, so such a test becomes a few integer
//! comparisons. For example, "infinite or NaN" becomes one range check on the bits without their sign.

use shaderlift_ir::{Builder, Value};

// The bits of the instruction's set of classes.
const SIGNALLING_NAN: u32 = 0;
const QUIET_NAN: u32 = 1;
const NEGATIVE_INFINITY: u32 = 2;
const NEGATIVE_NORMAL: u32 = 3;
const NEGATIVE_DENORMAL: u32 = 4;
const NEGATIVE_ZERO: u32 = 5;
const POSITIVE_ZERO: u32 = 6;
const POSITIVE_DENORMAL: u32 = 7;
const POSITIVE_NORMAL: u32 = 8;
const POSITIVE_INFINITY: u32 = 9;

/// A range of magnitudes, and the classes of the positive and the negative floats in it.
struct MagnitudeRange {
    start: u64,
    positive_class: u32,
    negative_class: u32,
}

/// Returns whether the class of the float `x` is in the set `classes`.
pub(super) fn is_of_class(b: &Builder, x: Value, classes: Value) -> Value {
    let ty = b.ty(x);
    let bits = b.float_bits(x);
    let constant = |value: u64| b.constant(b.ty(bits), value);
    let magnitude = b.and(bits, constant(ty.sign_bit() - 1));
    let first_normal = 1 << ty.fraction_bits();
    let infinity = ty.exponent_mask();
    let first_quiet_nan = infinity | first_normal >> 1;

    if let Some(classes) = b.known(classes) {
        let range = |start, positive_class, negative_class| MagnitudeRange { start, positive_class, negative_class };
        let ranges = [
            range(0, POSITIVE_ZERO, NEGATIVE_ZERO),
            range(1, POSITIVE_DENORMAL, NEGATIVE_DENORMAL),
            range(first_normal, POSITIVE_NORMAL, NEGATIVE_NORMAL),
            range(infinity, POSITIVE_INFINITY, NEGATIVE_INFINITY),
            range(infinity + 1, SIGNALLING_NAN, SIGNALLING_NAN),
            range(first_quiet_nan, QUIET_NAN, QUIET_NAN),
        ];
        let mut positive = 0;
        let mut negative = 0;
        for (index, range) in ranges.iter().enumerate() {
            positive |= (classes >> range.positive_class & 1) << index;
            negative |= (classes >> range.negative_class & 1) << index;
        }
        let sign = ty.sign_bit();
        let bound = |index: usize| ranges.get(index).map_or(sign, |range| range.start);
        let mut holds = b.bool(false);
        holds = b.or(holds, is_in_ranges(b, magnitude, positive & negative, bound));
        holds = b.or(holds, is_in_ranges(b, bits, positive & !negative, bound));
        // The last bound wraps to zero for a double, which leaves the length of its range right.
        return b.or(holds, is_in_ranges(b, bits, negative & !positive, |index| sign.wrapping_add(bound(index))));
    }

    // The rank counts from 0 for a zero to 3 for an infinity. The classes of each sign lie in that order.
    let reaches = |bound: u64| b.bool_to_int(b.ule(constant(bound), magnitude));
    let rank = b.iadd(b.iadd(reaches(1), reaches(first_normal)), reaches(infinity));
    let is_negative = b.ine(bits, magnitude);
    let class_of_number = b.select(is_negative, b.isub(NEGATIVE_ZERO, rank), b.iadd(rank, POSITIVE_ZERO));
    let is_nan = b.ult(constant(infinity), magnitude);
    let class = b.select(is_nan, reaches(first_quiet_nan), class_of_number);
    b.ine(b.and(b.shr_u(classes, class), 1), 0)
}

/// Returns whether `x` lies in `bound(n)..bound(n + 1)` for any bit `n` of `selected`. Adjacent ranges share a test.
fn is_in_ranges(b: &Builder, x: Value, mut selected: u64, bound: impl Fn(usize) -> u64) -> Value {
    let constant = |value: u64| b.constant(b.ty(x), value);
    let mut holds = b.bool(false);
    while selected != 0 {
        let first = selected.trailing_zeros() as usize;
        let end = first + (selected >> first).trailing_ones() as usize;
        let start = constant(bound(first));
        let length = bound(end).wrapping_sub(bound(first));
        let is_inside = if length == 1 { b.ieq(x, start) } else { b.ult(b.isub(x, start), constant(length)) };
        holds = b.or(holds, is_inside);
        selected &= u64::MAX << end;
    }
    holds
}
