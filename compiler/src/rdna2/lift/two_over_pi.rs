//! `v_trig_preop_f64`, which gives the bits of 2/π by which a large angle is reduced.

use shaderlift_ir::{Builder, Rounding, Type, Value};

use super::float::{exponent_field, ldexp};

/// The 1,201 bits that the hardware has of the fraction, from the highest on.
#[rustfmt::skip]
const WORDS: [u32; 38] = [
    0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab, 0xdebb_c561,
    0xb724_6e3a, 0x424d_d2e0, 0x0649_2eea, 0x09d1_921c, 0xfe1d_eb1c, 0xb129_a73e, 0xe882_35f5, 0x2ebb_4484,
    0xe99c_7026, 0xb45f_7e41, 0x3991_d639, 0x8353_39f4, 0x9c84_5f8b, 0xbdf9_283b, 0x1ff8_97ff, 0xde05_980f,
    0xef2f_118b, 0x5a0a_6d1f, 0x6d36_7ecf, 0x27cb_09b7, 0x4f46_3f66, 0x9e5f_ea2d, 0x7527_bac7, 0xebe5_f17b,
    0x3d07_39f7, 0x8a52_92ea, 0x6bfb_5fb1, 0x1f8d_5d08, 0x5603_3046, 0xfc7b_0000,
];

const SEGMENT_BITS: u32 = 53;
/// Above this biased exponent, the first bits would only add whole revolutions.
const FIRST_SKIPPING_EXPONENT: u32 = 1077;
/// From this one on, the result is scaled up, so that it is no denormal.
const FIRST_SCALED_EXPONENT: u32 = 1968;
const SCALE: u32 = 128;

/// Returns the segment of this number, among those that matter to `angle`.
pub(super) fn segment(b: &Builder, angle: Value, number: Value) -> Value {
    let exponent = exponent_field(b, angle);
    let skipped = b.isub(b.umax(exponent, FIRST_SKIPPING_EXPONENT), FIRST_SKIPPING_EXPONENT);
    let start = b.iadd(b.imul(b.and(number, 31), SEGMENT_BITS), skipped);

    let [first, second, third] = [0, 1, 2].map(|ahead: u32| {
        let index = b.iadd(b.shr_u(start, 5), ahead);
        (0u32..).zip(WORDS).fold(b.i32(0), |word, (own, bits)| b.select(b.ieq(index, own), bits, word))
    });
    let shift = b.and(start, 31);
    let window = b.or(b.shl(b.pack(second, first), shift), b.shr_u(b.zext(third), b.isub(32, shift)));
    let bits = b.int_to_float(Type::F64, false, b.shr_u(window, 64 - SEGMENT_BITS), Rounding::Nearest);

    let scale = b.select(b.ule(FIRST_SCALED_EXPONENT, exponent), SCALE, 0);
    ldexp(b, bits, b.isub(scale, b.iadd(start, SEGMENT_BITS)), Rounding::Zero)
}
