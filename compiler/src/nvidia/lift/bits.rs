//! Logic, shifts and permutations.

use shaderlift_ir::{Builder, Op, Type, Value};

use super::Lifter;
use crate::nvidia::encoding::{Field, Instruction, Src};

/// The tables of the three inputs themselves.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// A table with one input fixed at 0, and at 1.
fn cofactors(table: u8, input: usize) -> (u8, u8) {
    let mask = INPUTS[input];
    let distance = 4 >> input;
    let low = table & !mask;
    let high = table & mask;
    (low | low << distance, high | high >> distance)
}

/// Any function of three integers or booleans, bit by bit, in a few operations.
pub(crate) fn truth_table(b: &Builder, mut table: u8, inputs: [Value; 3]) -> Value {
    let ty = b.ty(inputs[0]);
    for (index, &input) in inputs.iter().enumerate() {
        match b.known(input) {
            Some(0) => table = cofactors(table, index).0,
            Some(bits) if bits == ty.mask() => table = cofactors(table, index).1,
            _ => {}
        }
    }
    expand(b, table, inputs)
}

fn expand(b: &Builder, table: u8, inputs: [Value; 3]) -> Value {
    if let Some(index) = INPUTS.iter().position(|&input| input == table || input == !table) {
        return if INPUTS[index] == table { inputs[index] } else { b.not(inputs[index]) };
    }
    // Split on the input that leaves the least to do.
    let cost = |&(_, (low, high)): &(usize, (u8, u8))| match (low, high) {
        (0, _) | (_, 0xff) => 0,
        (_, 0) | (0xff, _) => 1,
        _ if low == !high => 0,
        _ if [low, high].iter().all(|side| INPUTS.contains(side)) => 2,
        _ => 3,
    };
    let splits = (0..3).rev().map(|index| (index, cofactors(table, index)));
    let Some((index, (low, high))) = splits.filter(|(_, (low, high))| low != high).min_by_key(cost) else {
        return b.constant(b.ty(inputs[0]), if table == 0 { 0 } else { u64::MAX });
    };
    let pivot = inputs[index];
    let part = |table: u8| expand(b, table, inputs);
    match (low, high) {
        (0, _) => b.and(part(high), pivot),
        (_, 0xff) => b.or(part(low), pivot),
        (_, 0) => b.and(part(low), b.not(pivot)),
        (0xff, _) => b.or(part(high), b.not(pivot)),
        _ if low == !high => b.xor(part(low), pivot),
        _ => b.blend_bits(pivot, part(high), part(low)),
    }
}

/// A shift of two words as one number, of which one word is kept.
#[derive(Clone, Copy)]
pub(crate) struct Funnel {
    pub right: bool,
    pub keeps_high: bool,
    pub signed: bool,
    /// The count is limited to this: 32 or 64.
    pub width: u32,
    /// The count wraps at the width and is not clamped.
    pub wraps: bool,
}

/// PRMT's selectors in its named modes, by the low two bits of the operand.
const NAMED_PERMUTATIONS: [[u32; 4]; 6] = [
    [0x3210, 0x4321, 0x5432, 0x6543],
    [0x5670, 0x6701, 0x7012, 0x0123],
    [0x0000, 0x1111, 0x2222, 0x3333],
    [0x3210, 0x3211, 0x3222, 0x3333],
    [0x0000, 0x1110, 0x2210, 0x3210],
    [0x1010, 0x3232, 0x1010, 0x3232],
];

impl Lifter<'_> {
    /// Shifts an `i32` or `i64`. A count that does not wrap may shift every bit out.
    pub fn shift(&self, value: Value, count: Value, right: bool, signed: bool, wraps: bool) -> Value {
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
        let Funnel { right, keeps_high, signed, width, wraps } = funnel;
        if width == 32 {
            // The word that bits only leave is a plain shift.
            if right == keeps_high {
                return self.shift(if right { high } else { low }, count, right, signed, wraps);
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
        let shifted = self.shift(b.pack(low, high), limited, right, signed, wraps || width == 32);
        if keeps_high { b.high(shifted) } else { b.low(shifted) }
    }

    /// The low `count` bits, for a count of at most 32.
    pub fn low_bits(&self, count: Value) -> Value {
        self.b.extract_u(u32::MAX, 0, count)
    }

    pub(super) fn find_leading_one(&mut self, i: &Instruction) {
        let b = self.b;
        let value = self.integer(i, Src::B);
        let value = if i.flag(Field::Signed) { b.xor(value, b.shr_s(value, 31)) } else { value };
        let def = b.def(value);
        let result = match i.flag(Field::Mode) {
            false => b.find_msb(value),
            true if def.op == Op::BitReverse => b.find_lsb(def.arg(0)),
            true => b.select(b.ieq(value, 0), u32::MAX, b.isub(31, b.find_msb(value))),
        };
        self.set_predicate(i, Field::PredDst, || b.ine(value, 0));
        self.set_integer_result(i, result);
    }

    pub(super) fn count_bits(&mut self, i: &Instruction) {
        let value = self.integer(i, Src::B);
        self.set_result(i, self.b.bit_count(value));
    }

    pub(super) fn permute(&mut self, i: &Instruction) {
        let b = self.b;
        let [low, mut selector, high] = [Src::A, Src::B, Src::C].map(|src| self.integer(i, src));
        if let Some(named) = NAMED_PERMUTATIONS.get((i.get(Field::Mode) as usize).wrapping_sub(1)) {
            let pair = |first: usize| named[first] | named[first + 1] << 16;
            let both = b.select(b.ieq(b.and(selector, 2), 0), pair(0), pair(2));
            selector = b.shr_u(both, b.shl(b.and(selector, 1), 4));
        }
        let result = match self.known(selector) {
            Some(selector) => self.fixed_permutation([low, high], selector),
            None => (0..4).fold(b.i32(0), |result, byte| {
                let choice = b.shr_u(selector, 4 * byte);
                let word = b.select(b.ieq(b.and(choice, 4), 0), low, high);
                let chosen = b.extract_s(word, b.shl(b.and(choice, 3), 3), 8);
                let spread = b.select(b.ieq(b.and(choice, 8), 0), chosen, b.shr_s(chosen, 31));
                b.or(result, b.shl(b.and(spread, 0xff), 8 * byte))
            }),
        };
        self.set_result(i, result);
    }

    /// Moves each run of neighbouring bytes as one field.
    fn fixed_permutation(&self, words: [Value; 2], selector: u32) -> Value {
        let b = self.b;
        let choice = |byte: u32| selector >> (4 * byte) & 15;
        let mut result = b.i32(0);
        let mut byte = 0;
        while byte < 4 {
            let first = choice(byte);
            let word = words[(first >> 2 & 1) as usize];
            let start = 8 * (first & 3);
            let follows = |step: u32| {
                if first < 8 {
                    (first & 3) + step < 4 && choice(byte + step) == first + step
                } else {
                    choice(byte + step) == first
                }
            };
            let length = 1 + (1..4 - byte).take_while(|&step| follows(step)).count() as u32;
            let rest = byte + length..4;
            if first < 8 && !rest.is_empty() && rest.clone().all(|later| choice(later) == (first + length - 1) | 8) {
                return b.or(result, b.shl(b.extract_s(word, start, 8 * length), 8 * byte));
            }
            let run = match first {
                8.. => b.and(b.extract_s(word, start + 7, 1), u32::MAX >> (32 - 8 * length)),
                _ if start == 0 && rest.is_empty() => word,
                _ => self.field(word, start, 8 * length, false),
            };
            (result, byte) = (b.or(result, b.shl(run, 8 * byte)), byte + length);
        }
        result
    }

    /// LOP3's result.
    pub fn three_way_logic(&mut self, i: &Instruction) -> Value {
        let inputs = [Src::A, Src::B, Src::C].map(|src| self.source(i, src, Type::I32));
        truth_table(self.b, i.get(Field::Lut) as u8, inputs)
    }
}
