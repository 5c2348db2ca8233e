//! The formats of typed buffer accesses. One routine serves a format that is fixed and one that a descriptor gives.

use shaderlift_ir::{Builder, Rounding, Type, Value};

use super::buffer::Element;
use super::convert::normalised;
use super::spaces::Spaces;
use super::{Words, choose, words_from};

/// Within a run of formats, the kinds of number go unorm, snorm, uscaled, sscaled, uint, sint, float.
const USCALED: u32 = 2;
const UINT: u32 = 4;
const FLOAT: u32 = 6;

/// Each run's first format, its first kind of number, and the widths of x, y, z and w.
const RUNS: [(u32, u32, [u32; 4]); 15] = [
    (1, 0, [8, 0, 0, 0]),
    (7, 0, [16, 0, 0, 0]),
    (14, 0, [8, 8, 0, 0]),
    (20, UINT, [32, 0, 0, 0]),
    (23, 0, [16, 16, 0, 0]),
    (30, 0, [11, 11, 10, 0]),
    (37, 0, [10, 11, 11, 0]),
    (44, 0, [2, 10, 10, 10]),
    (50, 0, [10, 10, 10, 2]),
    (56, 0, [8, 8, 8, 8]),
    (62, UINT, [32, 32, 0, 0]),
    (65, 0, [16, 16, 16, 16]),
    (72, UINT, [32, 32, 32, 0]),
    (75, UINT, [32, 32, 32, 32]),
    (78, 0, [0; 4]),
];

#[derive(Clone, Copy)]
pub(super) struct Format {
    kind: Value,
    widths: [Value; 4],
}

fn is_signed(b: &Builder, kind: Value) -> Value {
    b.ine(b.and(kind, 1), 0)
}

/// The largest number that a field holds.
fn largest(b: &Builder, width: Value, kind: Value) -> Value {
    b.isub(b.shl(1, b.isub(width, b.and(kind, 1))), 1)
}

fn to_float(b: &Builder, integer: Value) -> Value {
    b.int_to_float(Type::F32, true, integer, Rounding::Nearest)
}

/// A field of at most 16 bits as a register's word, in any kind but uint.
fn expand(b: &Builder, bits: Value, width: Value, kind: Value) -> Value {
    let integer = b.select(is_signed(b, kind), b.extract_s(bits, 0, width), bits);
    let number = to_float(b, integer);
    let most = to_float(b, largest(b, width, kind));
    // One correction makes the quotient exact, whatever the host's reciprocal.
    let inverse = b.frcp(most);
    let estimate = b.fmul(number, inverse);
    let unit = b.fmax(b.fma(b.fma(b.fneg(estimate), most, number), inverse, estimate), -1.0);
    let half = b.half_from_bits(b.shl(bits, b.isub(15, b.umin(width, 15))));
    let scaled = b.select(b.ult(kind, USCALED), unit, number);
    let float = b.select(b.ieq(kind, FLOAT), b.fconvert(Type::F32, half, Rounding::Nearest), scaled);
    b.select(b.ieq(kind, UINT + 1), integer, b.float_bits(float))
}

/// The inverse of [`expand`].
fn compress(b: &Builder, word: Value, width: Value, kind: Value) -> Value {
    let x = b.cast(word, Type::F32);
    let most = largest(b, width, kind);
    let signed = is_signed(b, kind);
    let unit = normalised(b, b.select(signed, x, b.fsat(x)), true, to_float(b, most));
    let integer = b.select(b.ult(kind, UINT), b.saturating_to_int(Type::I32, true, x), word);
    let integer = b.smin(b.smax(integer, b.select(signed, b.not(most), 0)), most);
    let half = b.half_bits(b.fconvert(Type::F16, x, Rounding::Nearest));
    // The floats of 10 and 11 bits are halves with no sign and a shorter fraction.
    let unsigned = b.select(b.is_nan(x), 0x7fff, b.select(b.ult(half, 0x8000), half, 0));
    let float = b.select(b.ieq(width, 16), half, b.shr_u(unsigned, b.isub(15, width)));
    b.extract_u(b.select(b.ult(kind, USCALED), unit, b.select(b.ieq(kind, FLOAT), float, integer)), 0, width)
}

impl Format {
    pub fn decode(b: &Builder, number: Value) -> Self {
        let run = RUNS.iter().fold(b.i32(0), |earlier, &(first, kind, widths)| {
            let packed = widths.iter().rfold(first - kind, |packed, width| packed << 6 | width);
            b.select(b.ule(first, number), packed, earlier)
        });
        Self { kind: b.isub(number, b.shr_u(run, 24)), widths: [0, 6, 12, 18].map(|start| b.extract_u(run, start, 6)) }
    }

    pub fn is_valid(self, b: &Builder) -> Value {
        b.ine(self.widths[0], 0)
    }

    pub fn is_integer(self, b: &Builder) -> Value {
        b.ieq(b.and(self.kind, !1), UINT)
    }

    pub fn is_signed(self, b: &Builder) -> Value {
        is_signed(b, self.kind)
    }

    pub fn one(self, b: &Builder) -> Value {
        b.select(self.is_integer(b), 1, 1f32.to_bits())
    }

    /// The bit at which a component starts. That of component 4 is the element's size.
    fn start(self, b: &Builder, component: usize) -> Value {
        self.widths[..component].iter().fold(b.i32(0), |start, &width| b.iadd(start, width))
    }

    fn transfer(self, spaces: Spaces, element: Element, data: Option<&Words>) -> Words {
        let bytes = spaces.b.shr_u(self.start(spaces.b, 4), 3);
        match spaces.b.known(bytes) {
            Some(0) => [bytes; 4],
            Some(fixed) => element.transfer(spaces, bytes, &[fixed as u32], data),
            None => element.transfer(spaces, bytes, &[16, 4], data),
        }
    }

    /// Converts each component through the helper of this name, unless the format is uint.
    fn converted(
        self,
        spaces: Spaces,
        name: &'static str,
        convert: fn(&Builder, Value, Value, Value) -> Value,
        words: Words,
        plain: Words,
    ) -> Words {
        let b = spaces.b;
        let component = |n: usize| match b.known(self.kind) {
            Some(_) => convert(b, words[n], self.widths[n], self.kind),
            None => {
                let body = |b: &Builder, given: &[Value]| Some(convert(b, given[0], given[1], given[2]));
                spaces.helpers.call(b, name, &[words[n], self.widths[n], self.kind], body)
            }
        };
        choose(b, b.ieq(self.kind, UINT), 4, || plain, || words_from(b, 4, component))
    }

    pub fn load(self, spaces: Spaces, element: Element) -> Words {
        let b = spaces.b;
        let words = self.transfer(spaces, element, None);
        let unpack = || {
            let fields = words_from(b, 4, |n| {
                let start = self.start(b, n);
                b.extract_u(b.select(b.ult(start, 32), words[0], words[1]), b.and(start, 31), self.widths[n])
            });
            self.converted(spaces, "expand_field", expand, fields, fields)
        };
        let components = choose(b, b.ieq(self.widths[0], 32), 4, || words, unpack);
        words_from(b, 4, |n| {
            b.select(b.ieq(self.widths[n], 0), if n == 3 { self.one(b) } else { b.i32(0) }, components[n])
        })
    }

    pub fn store(self, spaces: Spaces, element: Element, components: &Words) {
        let b = spaces.b;
        let pack = || {
            let clamped = words_from(b, 4, |n| b.umin(components[n], b.isub(b.shl(1, self.widths[n]), 1)));
            let fields = self.converted(spaces, "compress_field", compress, *components, clamped);
            words_from(b, 2, |word| {
                (0..4).fold(b.i32(0), |packed, n| {
                    let start = self.start(b, n);
                    b.or(packed, b.select(b.ieq(b.shr_u(start, 5), word as u32), b.shl(fields[n], b.and(start, 31)), 0))
                })
            })
        };
        let words = choose(b, b.ieq(self.widths[0], 32), 4, || *components, pack);
        b.when(self.is_valid(b), || _ = self.transfer(spaces, element, Some(&words)));
    }
}
