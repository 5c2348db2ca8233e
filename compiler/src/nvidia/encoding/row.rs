//! One form of one instruction, compiled from its list of pieces into an array that gives the place of every field.
//!
//! Reading a field is the front end's most frequent step. With that array it is a shift, a mask and an XOR, and needs
//! no test of whether the form has the field.

use super::modifiers::INVALID;
use super::table::NO_ROW;
use super::{Field, Opcode, Piece, Place};
use crate::nvidia::registers::{Predicate, UNIFORM_PREDICATES, UNIFORM_REGISTERS};

// The widths of the fields that name registers and predicates. A predicate that is read has a bit that negates it.
const REGISTER_BITS: u8 = 8;
const UNIFORM_REGISTER_BITS: u8 = 6;
const SOURCE_PREDICATE_BITS: u8 = 4;
const RESULT_PREDICATE_BITS: u8 = 3;

/// The fields that make float arithmetic more than one plain operation.
const FLOAT_MODIFIERS: [Field; 6] =
    [Field::Sat, Field::Round, Field::WriteCc, Field::Fmz, Field::Scale, Field::Exponent];

/// The most frequent opcodes. None bears on control flow, or on which lanes run together.
const COMMON_ARITHMETIC: [Opcode; 13] = {
    use Opcode::*;
    [Fadd, Fmul, Ffma, Fmnmx, Fset, Fsetp, Mufu, Rro, Mov, Sel, Iadd, Iadd3, Isetp]
};

/// The opcodes that `lift/plain.rs` takes.
const PLAIN_OPCODES: [Opcode; 6] = [Opcode::Fadd, Opcode::Fmul, Opcode::Ffma, Opcode::Fmnmx, Opcode::Mov, Opcode::Rro];

/// The fields that change the sign of a float source.
const SIGNS: [Field; 6] = [Field::NegA, Field::NegB, Field::NegC, Field::AbsA, Field::AbsB, Field::AbsC];

/// An instruction's bits, as four overlapping windows of 64 that start at each multiple of 32.
///
/// Any field of up to 32 bits lies within one window, so reading it needs no 128-bit shift.
#[derive(Clone, Copy)]
pub(super) struct Windows([u64; 4]);

impl From<u128> for Windows {
    #[inline]
    fn from(word: u128) -> Self {
        Self([word as u64, (word >> 32) as u64, (word >> 64) as u64, (word >> 96) as u64])
    }
}

impl Windows {
    #[inline]
    pub fn word(&self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[2]) << 64
    }
}

/// Where a field lies.
#[derive(Clone, Copy)]
pub(super) struct Location {
    window: u8,
    shift: u8,
    /// This is XORed into the stored bits. It gives an absent field its value, and a uniform register its range.
    base: u16,
    /// A one for each bit of the field's width.
    ones: u32,
}

impl Location {
    #[inline]
    pub const fn new(start: u8, width: u8, base: u16) -> Self {
        Self { window: start / 32, shift: start % 32, base, ones: ((1u64 << width) - 1) as u32 }
    }

    #[inline(always)]
    pub fn read(self, bits: &Windows) -> u32 {
        // The two masks change nothing, but spare a bounds check and an overflow check.
        let window = bits.0[usize::from(self.window & 3)];
        let stored = (window >> (self.shift & 63)) as u32 & self.ones;
        stored ^ u32::from(self.base)
    }

    fn start(self) -> u8 {
        32 * self.window + self.shift
    }

    pub fn is_present(self) -> bool {
        self.ones != 0
    }

    /// Returns the field's bits within the whole word.
    pub fn mask(self) -> u128 {
        u128::from(self.ones) << self.start()
    }

    /// Returns the bits that give the field this value, if it can hold the value.
    pub fn encode(self, value: u32) -> Option<u128> {
        let stored = value ^ u32::from(self.base);
        (stored & !self.ones == 0).then(|| u128::from(stored) << self.start())
    }
}

/// The locations of a row that has no field yet.
const ALL_ABSENT: [Location; Field::ALL.len()] = {
    let mut locations = [Location::new(0, 0, 0); _];
    let mut index = 0;
    while index < locations.len() {
        locations[index].base = Field::ALL[index].absent_value();
        index += 1;
    }
    locations
};

pub(super) fn bit_range(start: u8, width: u8) -> u128 {
    ((1 << width) - 1) << start
}

/// Where the constant lies that an address or a branch adds. It can be wider than any [`Location`].
#[derive(Clone, Copy, Default)]
pub(super) struct Displacement {
    pub start: u8,
    pub width: u8,
    /// The stored number counts units of two to this power bytes.
    pub log2_unit: u8,
    pub signed: bool,
}

impl Displacement {
    pub fn read(self, word: u128) -> i64 {
        if self.width == 0 {
            return 0;
        }
        let spare_bits = 64 - self.width;
        let at_top = ((word >> self.start) as u64) << spare_bits;
        let units = if self.signed { at_top as i64 >> spare_bits } else { (at_top >> spare_bits) as i64 };
        units << self.log2_unit
    }
}

/// A test of several fields at once.
#[derive(Clone, Copy)]
struct BitTest {
    mask: u128,
    expected: u128,
}

impl BitTest {
    /// No word passes this test, because it expects a bit outside its mask.
    const NEVER: Self = Self { mask: 0, expected: 1 };

    #[inline(always)]
    fn holds_for(&self, word: u128) -> bool {
        word & self.mask == self.expected
    }
}

/// One form of one instruction.
pub(crate) struct Row {
    pub opcode: Opcode,
    pub instruction_bytes: u8,
    /// Whether the opcode is among the [`COMMON_ARITHMETIC`].
    pub is_common_arithmetic: bool,
    pub(super) pattern: u128,
    /// The bits that must equal the pattern.
    pub(super) fixed: u128,
    /// Where each of the three sources is encoded.
    pub(super) places: [Place; 3],
    pub(super) displacement: Displacement,
    /// The pieces, with groups flattened, from which the text is written and read.
    pub(super) pieces: Vec<Piece>,
    locations: [Location; Field::ALL.len()],
    /// The choices that have invalid values, each with one bit for every valid value.
    restricted: Vec<(Location, u64)>,
    /// Tests that each of those choices has its default, or else its first valid value. That is the usual case.
    valid_choices: BitTest,
    /// Tests that an instruction uses none of the [`FLOAT_MODIFIERS`].
    unmodified: BitTest,
    /// Tests that it is also one of the [`PLAIN_OPCODES`], and runs at once in every lane.
    plain_arithmetic: BitTest,
    /// Tests that it uses none of the [`SIGNS`].
    without_signs: BitTest,
    /// The number of an earlier row with the same key.
    pub(super) alternative: u16,
}

impl Row {
    pub(super) fn new(
        opcode: Opcode,
        instruction_bytes: u8,
        pattern: u128,
        pieces: impl IntoIterator<Item = Piece>,
    ) -> Self {
        let mut row = Self {
            opcode,
            instruction_bytes,
            is_common_arithmetic: COMMON_ARITHMETIC.contains(&opcode),
            pattern,
            fixed: u128::MAX,
            places: [Place::Absent; 3],
            displacement: Displacement::default(),
            pieces: Vec::with_capacity(24),
            locations: ALL_ABSENT,
            restricted: Vec::new(),
            valid_choices: BitTest { mask: 0, expected: 0 },
            unmodified: BitTest::NEVER,
            plain_arithmetic: BitTest::NEVER,
            without_signs: BitTest::NEVER,
            alternative: NO_ROW,
        };
        for piece in pieces {
            row.add(piece);
        }
        row.pattern &= row.fixed;
        row.unmodified = row.test_for_defaults(&FLOAT_MODIFIERS);
        row.without_signs = row.test_for_defaults(&SIGNS);
        if PLAIN_OPCODES.contains(&opcode) {
            let conditions = [Field::Guard, Field::WriteBarrier, Field::LaneMask];
            row.plain_arithmetic = row.test_for_defaults(FLOAT_MODIFIERS.iter().chain(&conditions));
        }
        row
    }

    /// Returns a test that each of the fields has the value of an absent one.
    fn test_for_defaults<'a>(&self, fields: impl IntoIterator<Item = &'a Field>) -> BitTest {
        let mut test = BitTest { mask: 0, expected: 0 };
        for &field in fields {
            let location = self.location(field);
            let Some(default) = location.encode(field.absent_value().into()) else { return BitTest::NEVER };
            test.mask |= location.mask();
            test.expected |= default;
        }
        test
    }

    #[inline]
    pub(super) fn location(&self, field: Field) -> Location {
        self.locations[field as usize]
    }

    #[inline]
    pub(super) fn has_float_modifiers(&self, word: u128) -> bool {
        !self.unmodified.holds_for(word)
    }

    #[inline]
    pub(super) fn is_plain_arithmetic(&self, word: u128) -> bool {
        self.plain_arithmetic.holds_for(word)
    }

    #[inline]
    pub(super) fn has_signs(&self, word: u128) -> bool {
        !self.without_signs.holds_for(word)
    }

    /// Returns whether the result goes to the uniform datapath.
    pub fn is_uniform(&self) -> bool {
        self.location(Field::Dst).base == UNIFORM_REGISTERS || self.location(Field::PredDst).base == UNIFORM_PREDICATES
    }

    /// Returns a word that fits the pattern, and has every other bit from `bits`.
    pub fn with_bits(&self, bits: u128) -> u128 {
        self.pattern | bits & !self.fixed
    }

    #[inline(always)]
    pub(super) fn accepts(&self, word: u128) -> bool {
        let is_valid = |&(location, valid): &(Location, u64)| valid >> (location.read(&word.into()) & 63) & 1 != 0;
        word & self.fixed == self.pattern
            && (self.valid_choices.holds_for(word) || self.restricted.iter().all(is_valid))
    }

    fn define(&mut self, field: Field, start: u8, width: u8, base: u16) {
        let location = Location::new(start, width, base);
        self.locations[field as usize] = location;
        self.fixed &= !location.mask();
    }

    fn define_choice(&mut self, field: Field, start: u8, names: &[&str]) {
        let value_count = names.len().next_power_of_two();
        self.define(field, start, value_count.ilog2() as u8, 0);
        let mut valid = 0u64;
        for (value, &name) in names.iter().enumerate() {
            valid |= u64::from(name != INVALID) << value;
        }
        if valid.count_ones() as usize != value_count {
            let location = self.location(field);
            self.restricted.push((location, valid));
            let default = u32::from(field.absent_value());
            let usual = if valid >> default & 1 != 0 { default } else { valid.trailing_zeros() };
            debug_assert!(self.valid_choices.mask & location.mask() == 0, "two choices share bits");
            self.valid_choices.mask |= location.mask();
            self.valid_choices.expected |= u128::from(usual) << start;
        }
    }

    fn define_displacement(&mut self, start: u8, width: u8, log2_unit: u8, signed: bool) {
        self.displacement = Displacement { start, width, log2_unit, signed };
        self.fixed &= !bit_range(start, width);
    }

    fn add(&mut self, piece: Piece) {
        match piece {
            Piece::Group(pieces) => {
                for &piece in pieces {
                    self.add(piece);
                }
                return;
            }
            Piece::Hidden(&hidden) => {
                self.add(hidden);
                self.pieces.pop();
            }
            Piece::Text(_) | Piece::Source(_) | Piece::Open(_) | Piece::Close => {}
            Piece::Flag(field, start) => self.define(field, start, 1, 0),
            Piece::Unless(field, start) => self.define(field, start, 1, 1),
            Piece::Choice(field, start, names) => self.define_choice(field, start, names),
            Piece::Register(field, start) => self.define(field, start, REGISTER_BITS, 0),
            Piece::UniformRegister(field, start) => self.define(field, start, UNIFORM_REGISTER_BITS, UNIFORM_REGISTERS),
            Piece::Predicate(field, start) => self.define(field, start, SOURCE_PREDICATE_BITS, 0),
            Piece::InvertedPredicate(field, start) => {
                self.define(field, start, SOURCE_PREDICATE_BITS, Predicate::TRUE_NUMBER)
            }
            Piece::UniformPredicate(field, start) => {
                self.define(field, start, SOURCE_PREDICATE_BITS, UNIFORM_PREDICATES)
            }
            Piece::Result(field, start) => self.define(field, start, RESULT_PREDICATE_BITS, 0),
            Piece::UniformResult(field, start) => self.define(field, start, RESULT_PREDICATE_BITS, UNIFORM_PREDICATES),
            Piece::Number(field, start, width)
            | Piece::Bits(field, start, width)
            | Piece::Note(field, start, width) => {
                self.define(field, start, width, 0);
            }
            Piece::Offset(start, width, log2_unit) | Piece::Target(start, width, log2_unit) => {
                self.define_displacement(start, width, log2_unit, true);
            }
            Piece::UnsignedOffset(start, width, log2_unit) => self.define_displacement(start, width, log2_unit, false),
            Piece::At(source, place) => {
                self.places[source as usize] = place;
                match place {
                    Place::Register(start) => self.define(source.register(), start, REGISTER_BITS, 0),
                    Place::Uniform(start) => {
                        self.define(source.register(), start, UNIFORM_REGISTER_BITS, UNIFORM_REGISTERS)
                    }
                    Place::Immediate(format) => self.fixed &= !format.mask(),
                    Place::Constant | Place::Absent => {}
                }
            }
            Piece::Implied(field, value) => self.define(field, 0, 0, value),
            Piece::Set(bit) => self.pattern |= 1 << bit,
            Piece::Unused(start, width) | Piece::Ignored(start, width) => self.fixed &= !bit_range(start, width),
        }
        self.pieces.push(piece);
    }
}
