//! Shifts, counts of bits and permutations of bytes.
//!
//! The IR's shifts take their count modulo the width. The guest's do that only with `.W`. Otherwise a count of 40, for
//! example, shifts every bit out, which takes a clamp or a select.

use shaderlift_ir::{Op, Type, Value};

use super::{Lifter, truth_table};
use crate::nvidia::encoding::modifiers::PermuteMode;
use crate::nvidia::encoding::{Field, Instruction, Src};

/// The kind of a shift.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    pub right: bool,
    pub signed: bool,
    /// Whether the count wraps at the width. Otherwise it is clamped to it.
    pub wraps: bool,
}

/// A shift of two words as one number, of which one word is kept.
#[derive(Clone, Copy)]
pub(crate) struct Funnel {
    pub shift: Shift,
    pub keeps_high: bool,
    /// The limit of the count, which is 32 or 64.
    pub width: u32,
}

impl Funnel {
    /// Returns the shift by which LEA scales its index.
    pub fn scaling(keeps_high: bool) -> Self {
        Self { shift: Shift { right: false, signed: false, wraps: true }, keeps_high, width: 32 }
    }
}

// PRMT's selector has a nibble for each byte of the result. These are its fields.
const BYTE_IN_WORD: u32 = 0b0011;
const FROM_HIGH_WORD: u32 = 0b0100;
/// The result's byte is filled with the sign of the chosen one.
const REPLICATES_SIGN: u32 = 0b1000;

/// Returns the selectors of a named mode of PRMT. The low two bits of the operand choose among them.
fn named_selectors(mode: PermuteMode) -> Option<[u32; 4]> {
    match mode {
        PermuteMode::Generic => None,
        PermuteMode::ForwardExtract => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        PermuteMode::BackwardExtract => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        PermuteMode::Replicate8 => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        PermuteMode::EdgeClampLeft => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        PermuteMode::EdgeClampRight => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        PermuteMode::Replicate16 => Some([0x1010, 0x3232, 0x1010, 0x3232]),
    }
}

impl Lifter<'_> {
    /// Shifts an `i32` or `i64`. A count that does not wrap may shift every bit out.
    pub fn shift(&self, shift: Shift, value: Value, count: Value) -> Value {
        let Shift { right, signed, wraps } = shift;
        let b = self.b;
        let last = self.b.ty(value).bits() - 1;
        if right && signed {
            return b.shr_s(value, if wraps { count } else { b.umin(count, last) });
        }
        let shifted = if right { b.shr_u(value, count) } else { b.shl(value, count) };
        if wraps { shifted } else { b.select(b.ule(count, last), shifted, 0) }
    }

    pub fn funnel_shift(&self, funnel: Funnel, low: Value, high: Value, count: Value) -> Value {
        let b = self.b;
        let Funnel { shift, keeps_high, width } = funnel;
        let Shift { right, wraps, .. } = shift;
        if width == 32 {
            // No bits of the other word enter this one, so it is a plain shift.
            if right == keeps_high {
                return self.shift(shift, if right { high } else { low }, count);
            }
            if let Some(count) = self.known(count) {
                let count = if wraps { count % 32 } else { count.min(32) };
                return match if right { count } else { 32 - count } {
                    0 => low,
                    32 => high,
                    start => b.or(b.shl(high, 32 - start), b.shr_u(low, start)),
                };
            }
        }
        let limited = match width {
            32 if wraps => b.and(count, 31),
            32 => b.umin(count, 32),
            _ => count,
        };
        let shifted = self.shift(Shift { wraps: wraps || width == 32, ..shift }, b.pack(low, high), limited);
        if keeps_high { b.high(shifted) } else { b.low(shifted) }
    }

    /// Returns a mask of the low `count` bits, for a count of at most 32.
    pub fn low_bits(&self, count: Value) -> Value {
        self.b.extract_u(u32::MAX, 0, count)
    }

    /// Lifts FLO. With `.SH` it returns the shift that brings the bit to the top, and not the bit's position.
    pub(super) fn find_leading_one(&mut self, inst: &Instruction) {
        let b = self.b;
        let value = self.integer_source(inst, Src::B);
        let value = if inst.flag(Field::Signed) { b.xor(value, b.shr_s(value, 31)) } else { value };
        let def = b.def(value);
        let returns_shift = inst.flag(Field::Mode);
        let result = match returns_shift {
            false => b.find_msb(value),
            true if def.op == Op::BitReverse => b.find_lsb(def.arg(0)),
            true => b.select(b.ieq(value, 0), u32::MAX, b.isub(31, b.find_msb(value))),
        };
        self.set_predicate(inst, Field::PredDst, || b.ine(value, 0));
        self.set_integer_result(inst, result);
    }

    pub(super) fn count_bits(&mut self, inst: &Instruction) {
        let value = self.integer_source(inst, Src::B);
        self.set_result(inst, self.b.bit_count(value));
    }

    /// Lifts PRMT, which picks each byte of its result from the eight bytes of two sources.
    pub(super) fn permute(&mut self, inst: &Instruction) {
        let b = self.b;
        let [low, mut selector, high] = [Src::A, Src::B, Src::C].map(|src| self.integer_source(inst, src));
        if let Some([first, second, third, fourth]) = named_selectors(inst.choice(Field::Mode)) {
            let pair = b.select(b.ieq(b.and(selector, 2), 0), first | second << 16, third | fourth << 16);
            selector = b.shr_u(pair, b.shl(b.and(selector, 1), 4));
        }
        let result = match self.known(selector) {
            Some(selector) => self.fixed_permutation(low, high, selector),
            None => self.computed_permutation(low, high, selector),
        };
        self.set_result(inst, result);
    }

    fn computed_permutation(&self, low: Value, high: Value, selector: Value) -> Value {
        let b = self.b;
        let mut result = b.i32(0);
        for byte in 0..4 {
            let nibble = b.shr_u(selector, 4 * byte);
            let word = b.select(b.ieq(b.and(nibble, FROM_HIGH_WORD), 0), low, high);
            let chosen = b.extract_s(word, b.shl(b.and(nibble, BYTE_IN_WORD), 3), 8);
            let filled = b.select(b.ieq(b.and(nibble, REPLICATES_SIGN), 0), chosen, b.shr_s(chosen, 31));
            result = b.or(result, b.shl(b.and(filled, 0xff), 8 * byte));
        }
        result
    }

    /// Moves each run of neighbouring bytes as one field. The selector 0x5410, for example, is two moves of a half.
    fn fixed_permutation(&self, low: Value, high: Value, selector: u32) -> Value {
        let b = self.b;
        let nibble = |byte: u32| selector >> (4 * byte) & 0xf;
        let mut result = b.i32(0);
        let mut byte = 0;
        while byte < 4 {
            let first = nibble(byte);
            let word = if first & FROM_HIGH_WORD == 0 { low } else { high };
            let first_byte = first & BYTE_IN_WORD;
            let start = 8 * first_byte;
            let is_sign = first & REPLICATES_SIGN != 0;
            let continues_run = |step: u32| match is_sign {
                true => nibble(byte + step) == first,
                false => first_byte + step < 4 && nibble(byte + step) == first + step,
            };
            let length = 1 + (1..4 - byte).take_while(|&step| continues_run(step)).count() as u32;
            let mut later_bytes = byte + length..4;
            let is_last = later_bytes.is_empty();

            // A run that only its own sign follows is one signed field.
            let own_sign = (first + length - 1) | REPLICATES_SIGN;
            if !is_sign && !is_last && later_bytes.all(|later| nibble(later) == own_sign) {
                return b.or(result, b.shl(b.extract_s(word, start, 8 * length), 8 * byte));
            }
            let run = if is_sign {
                b.and(b.extract_s(word, start + 7, 1), u32::MAX >> (32 - 8 * length))
            } else if start == 0 && is_last {
                word
            } else {
                self.b.extract_field(word, start, 8 * length, false)
            };
            result = b.or(result, b.shl(run, 8 * byte));
            byte += length;
        }
        result
    }

    /// Returns LOP3's result.
    pub fn three_way_logic(&mut self, inst: &Instruction) -> Value {
        let inputs = [Src::A, Src::B, Src::C].map(|src| self.source(inst, src, Type::I32));
        truth_table(self.b, inst.get(Field::Lut) as u8, inputs)
    }
}
