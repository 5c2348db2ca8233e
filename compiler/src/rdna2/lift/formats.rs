//! Converts the elements of typed buffer accesses to and from their formats.
//!
//! A format may be a constant or may come from a descriptor as the shader runs. One routine serves both: it computes
//! with the format's number, and the builder folds all of that away when the number is a constant.

use shaderlift_ir::{Builder, Rounding, Type, Value};

use super::convert::{single_to_half_bits, to_normalised};
use super::spaces::Accessor;
use super::words::{Words, branch_words, words_from};

// The number formats, in the hardware's order. Each signed one is odd, and follows its unsigned twin.
const UNORM: u32 = 0;
const USCALED: u32 = 2;
const UINT: u32 = 4;
const SINT: u32 = 5;
const FLOAT: u32 = 6;

/// Consecutive formats that have the same component widths, and whose number formats count up.
struct FormatGroup {
    first_format: u32,
    first_number_format: u32,
    widths: [u32; 4],
}

const fn group(first_format: u32, first_number_format: u32, widths: [u32; 4]) -> FormatGroup {
    FormatGroup { first_format, first_number_format, widths }
}

const GROUPS: [FormatGroup; 15] = [
    group(1, UNORM, [8, 0, 0, 0]),
    group(7, UNORM, [16, 0, 0, 0]),
    group(14, UNORM, [8, 8, 0, 0]),
    group(20, UINT, [32, 0, 0, 0]),
    group(23, UNORM, [16, 16, 0, 0]),
    group(30, UNORM, [11, 11, 10, 0]),
    group(37, UNORM, [10, 11, 11, 0]),
    group(44, UNORM, [2, 10, 10, 10]),
    group(50, UNORM, [10, 10, 10, 2]),
    group(56, UNORM, [8, 8, 8, 8]),
    group(62, UINT, [32, 32, 0, 0]),
    group(65, UNORM, [16, 16, 16, 16]),
    group(72, UINT, [32, 32, 32, 0]),
    group(75, UINT, [32, 32, 32, 32]),
    // No later format is valid for a buffer.
    group(78, UNORM, [0; 4]),
];

/// The bits that each width takes in [`FormatGroup::packed`].
const WIDTH_BITS: u32 = 6;

impl FormatGroup {
    /// Returns the group in one word: the four widths, and above them the format that would be its UNORM.
    fn packed(&self) -> u32 {
        let unorm_format = self.first_format - self.first_number_format;
        self.widths.iter().rfold(unorm_format, |packed, width| packed << WIDTH_BITS | width)
    }
}

/// A decoded format.
#[derive(Clone, Copy)]
pub(super) struct Format {
    number_format: Value,
    /// The bits of each component. An absent one has none.
    widths: [Value; 4],
}

fn is_signed(b: &Builder, number_format: Value) -> Value {
    b.ine(b.and(number_format, 1), 0)
}

/// Returns the largest integer that a field holds.
fn max_integer(b: &Builder, width: Value, number_format: Value) -> Value {
    let magnitude_bits = b.isub(width, b.and(number_format, 1));
    b.isub(b.shl(1, magnitude_bits), 1)
}

fn to_float(b: &Builder, integer: Value) -> Value {
    b.int_to_float(Type::F32, true, integer, Rounding::Nearest)
}

/// Converts a field of at most 16 bits to a register's word, for any number format but UINT.
fn expand(b: &Builder, bits: Value, width: Value, number_format: Value) -> Value {
    let integer = b.select(is_signed(b, number_format), b.extract_s(bits, 0, width), bits);
    let scaled = to_float(b, integer);

    // A normalised value is `scaled / max`. One Newton-Raphson step makes that exact, whatever the host's reciprocal.
    let max = to_float(b, max_integer(b, width, number_format));
    let reciprocal = b.frcp(max);
    let estimate = b.fmul(scaled, reciprocal);
    let remainder = b.fma(b.fneg(estimate), max, scaled);
    let quotient = b.fma(remainder, reciprocal, estimate);
    let normalised = b.select(is_signed(b, number_format), b.fmax(quotient, -1.0), quotient);

    // A float of 10 or 11 bits is a half with no sign and a shorter fraction.
    let half = b.half_from_bits(b.shl(bits, b.isub(15, b.umin(width, 15))));
    let from_integer = b.select(b.ult(number_format, USCALED), normalised, scaled);
    let float = b.select(b.ieq(number_format, FLOAT), b.fconvert(Type::F32, half, Rounding::Nearest), from_integer);
    b.select(b.ieq(number_format, SINT), integer, b.float_bits(float))
}

/// The inverse of [`expand`].
fn compress(b: &Builder, word: Value, width: Value, number_format: Value) -> Value {
    const HALF_NAN: u32 = 0x7fff;
    const HALF_SIGN: u32 = 0x8000;
    let single = b.cast(word, Type::F32);
    let max = max_integer(b, width, number_format);
    let signed = is_signed(b, number_format);
    let normalised = to_normalised(b, b.select(signed, single, b.fsat(single)), true, to_float(b, max));

    let integer = b.select(b.ult(number_format, UINT), b.saturating_to_int(Type::I32, true, single), word);
    let min = b.select(signed, b.not(max), 0);
    let integer = b.smin(b.smax(integer, min), max);

    // A float of 10 or 11 bits has no sign, so a negative number becomes zero.
    let half = single_to_half_bits(b, single);
    let unsigned_half = b.select(b.is_nan(single), HALF_NAN, b.select(b.ult(half, HALF_SIGN), half, 0));
    let float = b.select(b.ieq(width, 16), half, b.shr_u(unsigned_half, b.isub(15, width)));

    let is_normalised = b.ult(number_format, USCALED);
    let field = b.select(is_normalised, normalised, b.select(b.ieq(number_format, FLOAT), float, integer));
    b.extract_u(field, 0, width)
}

impl Format {
    pub fn decode(b: &Builder, number: Value) -> Self {
        let mut packed = b.i32(0);
        for group in &GROUPS {
            packed = b.select(b.ule(group.first_format, number), group.packed(), packed);
        }
        let number_format = b.isub(number, b.shr_u(packed, 4 * WIDTH_BITS));
        let widths = [0, 1, 2, 3].map(|component| b.extract_u(packed, component * WIDTH_BITS, WIDTH_BITS));
        Self { number_format, widths }
    }

    pub fn is_valid(self, b: &Builder) -> Value {
        b.ine(self.widths[0], 0)
    }

    /// Returns whether the format is UINT or SINT.
    pub fn is_integer(self, b: &Builder) -> Value {
        b.ieq(b.and(self.number_format, !1), UINT)
    }

    pub fn is_signed(self, b: &Builder) -> Value {
        is_signed(b, self.number_format)
    }

    /// Returns the word that stands for 1 in a register.
    pub fn one(self, b: &Builder) -> Value {
        b.select(self.is_integer(b), 1, 1f32.to_bits())
    }

    /// Returns whether the components are whole words, which need no conversion.
    fn has_whole_words(self, b: &Builder) -> Value {
        b.ieq(self.widths[0], 32)
    }

    /// Returns the bit at which a component starts. For component 4, that is the element's size.
    fn start(self, b: &Builder, component: usize) -> Value {
        let mut start = b.i32(0);
        for &width in &self.widths[..component] {
            start = b.iadd(start, width);
        }
        start
    }

    /// Returns the size of an element.
    pub fn bytes(self, b: &Builder) -> Value {
        b.shr_u(self.start(b, 4), 3)
    }

    /// Applies `convert` to each of `words`. For the number format UINT, returns `uint_words` instead.
    ///
    /// The conversion is long unless it folds, so for an unknown format it goes into a helper of this name.
    fn convert_each(
        self,
        accessor: Accessor,
        name: &'static str,
        convert: fn(&Builder, Value, Value, Value) -> Value,
        words: Words,
        uint_words: Words,
    ) -> Words {
        let b = accessor.b;
        let component = |index: usize| {
            if b.known(self.number_format).is_some() {
                return convert(b, words[index], self.widths[index], self.number_format);
            }
            let arguments = [words[index], self.widths[index], self.number_format];
            accessor.helpers.call(b, name, &arguments, |b, parameters| {
                Some(convert(b, parameters[0], parameters[1], parameters[2]))
            })
        };
        branch_words(b, b.ieq(self.number_format, UINT), 4, || uint_words, || words_from(b, 4, component))
    }

    /// Returns the components of an element. One that the format lacks is 0, or `absent_w` for the last.
    pub fn unpack(self, accessor: Accessor, words: Words, absent_w: Value) -> Words {
        let b = accessor.b;
        let unpack = || {
            let fields = words_from(b, 4, |index| {
                let start = self.start(b, index);
                let word = b.select(b.ult(start, 32), words[0], words[1]);
                b.extract_u(word, b.and(start, 31), self.widths[index])
            });
            self.convert_each(accessor, "expand_field", expand, fields, fields)
        };
        let components = branch_words(b, self.has_whole_words(b), 4, || words, unpack);
        words_from(b, 4, |index| {
            let is_absent = b.ieq(self.widths[index], 0);
            let default = if index == 3 { absent_w } else { b.i32(0) };
            b.select(is_absent, default, components[index])
        })
    }

    /// Returns the words of the element that has these components.
    pub fn pack(self, accessor: Accessor, components: &Words) -> Words {
        let b = accessor.b;
        let pack = || {
            let clamp = |index: usize| b.umin(components[index], b.isub(b.shl(1, self.widths[index]), 1));
            let fields = self.convert_each(accessor, "compress_field", compress, *components, words_from(b, 4, clamp));
            words_from(b, 2, |word_index| self.packed_word(b, &fields, word_index as u32))
        };
        branch_words(b, self.has_whole_words(b), 4, || *components, pack)
    }

    /// Returns the first or the second word of an element whose components are narrower than a word.
    fn packed_word(self, b: &Builder, fields: &Words, word_index: u32) -> Value {
        let mut word = b.i32(0);
        for (index, &field) in fields.iter().enumerate() {
            let start = self.start(b, index);
            let lies_in_word = b.ieq(b.shr_u(start, 5), word_index);
            word = b.or(word, b.select(lies_in_word, b.shl(field, b.and(start, 31)), 0));
        }
        word
    }
}
