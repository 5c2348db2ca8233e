//! Rows with their fields laid flat, and the index that finds an instruction's row in one look-up.

use super::{Field, Instruction, Opcode, Piece, Place};
use crate::nvidia::registers::{UNIFORM_PREDICATES, UNIFORM_REGISTERS};

/// An instruction's bits, as 64 from each multiple of 32 on. Any field lies within one, so reading it is a short shift.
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

/// Where a field lies. `base` is XORed in: it gives absent fields their value and uniform registers their range.
#[derive(Clone, Copy)]
pub(super) struct Location {
    window: u8,
    shift: u8,
    base: u16,
    ones: u32,
}

impl Location {
    fn new(at: u8, width: u8, base: u16) -> Self {
        Self { window: at / 32, shift: at % 32, base, ones: ((1u64 << width) - 1) as u32 }
    }

    #[inline(always)]
    pub fn read(self, bits: &Windows) -> u32 {
        (bits.0[usize::from(self.window & 3)] >> (self.shift & 63)) as u32 & self.ones ^ u32::from(self.base)
    }

    fn at(self) -> u8 {
        32 * self.window + self.shift
    }

    pub fn is_present(self) -> bool {
        self.ones != 0
    }

    pub fn mask(self) -> u128 {
        u128::from(self.ones) << self.at()
    }

    /// The bits that give the field this value, if it can hold it.
    pub fn encode(self, value: u32) -> Option<u128> {
        let stored = value ^ u32::from(self.base);
        (stored & !self.ones == 0).then(|| u128::from(stored) << self.at())
    }
}

pub(super) fn bit_range(at: u8, width: u8) -> u128 {
    ((1 << width) - 1) << at
}

#[derive(Clone, Copy, Default)]
pub(super) struct Displacement {
    pub at: u8,
    pub width: u8,
    pub unit: u8,
    pub signed: bool,
}

impl Displacement {
    pub fn read(self, word: u128) -> i64 {
        if self.width == 0 {
            return 0;
        }
        let spare = 64 - self.width;
        let top = ((word >> self.at) as u64) << spare;
        (if self.signed { top as i64 >> spare } else { (top >> spare) as i64 }) << self.unit
    }
}

/// The fields that make float arithmetic more than one operation on its signed sources.
const FINISHES: [Field; 6] = [Field::Sat, Field::Round, Field::WriteCc, Field::Fmz, Field::Scale, Field::Exponent];

/// One form of one instruction.
pub(crate) struct Row {
    pub opcode: Opcode,
    /// The length of an instruction.
    pub bytes: u8,
    pub(super) pattern: u128,
    /// The bits that must equal the pattern.
    pub(super) fixed: u128,
    pub(super) places: [Place; 3],
    pub(super) displacement: Displacement,
    pub(super) pieces: Vec<Piece>,
    locations: [Location; Field::ALL.len()],
    /// Choices that have invalid values, each with a bit for every valid one.
    restricted: Vec<(Location, u64)>,
    /// A mask, and what its bits are in an instruction that has none of the [`FINISHES`].
    plain: (u128, u128),
    /// An earlier row with the same key.
    alternative: u16,
}

impl Row {
    #[inline]
    pub(super) fn location(&self, field: Field) -> Location {
        self.locations[field as usize]
    }

    #[inline]
    pub(super) fn is_plain(&self, word: u128) -> bool {
        word & self.plain.0 == self.plain.1
    }

    /// Whether the result goes to the uniform datapath.
    pub fn is_uniform(&self) -> bool {
        self.location(Field::Dst).base == UNIFORM_REGISTERS || self.location(Field::PredDst).base == UNIFORM_PREDICATES
    }

    #[inline]
    fn accepts(&self, word: u128) -> bool {
        word & self.fixed == self.pattern
            && self.restricted.iter().all(|(location, valid)| valid >> (location.read(&word.into()) & 63) & 1 != 0)
    }

    fn define(&mut self, field: Field, at: u8, width: u8, base: u16) {
        let location = Location::new(at, width, base);
        self.locations[field as usize] = location;
        self.fixed &= !location.mask();
    }

    fn define_displacement(&mut self, at: u8, width: u8, unit: u8, signed: bool) {
        self.displacement = Displacement { at, width, unit, signed };
        self.fixed &= !bit_range(at, width);
    }

    fn add(&mut self, piece: Piece) {
        match piece {
            Piece::Group(pieces) => return pieces.iter().for_each(|&piece| self.add(piece)),
            Piece::Hidden(&hidden) => {
                self.add(hidden);
                self.pieces.pop();
            }
            Piece::Text(_) | Piece::Source(_) | Piece::Open(_) | Piece::Close => {}
            Piece::Flag(field, at) => self.define(field, at, 1, 0),
            Piece::Unless(field, at) => self.define(field, at, 1, 1),
            Piece::Choice(field, at, names) => {
                self.define(field, at, names.len().next_power_of_two().ilog2() as u8, 0);
                let valid = names.iter().rev().fold(0u64, |valid, &name| valid << 1 | u64::from(name != "?"));
                if valid.count_ones() as usize != names.len().next_power_of_two() {
                    self.restricted.push((self.location(field), valid));
                }
            }
            Piece::Register(field, at) => self.define(field, at, 8, 0),
            Piece::UniformRegister(field, at) => self.define(field, at, 6, UNIFORM_REGISTERS),
            Piece::Predicate(field, at) => self.define(field, at, 4, 0),
            Piece::InvertedPredicate(field, at) => self.define(field, at, 4, 7),
            Piece::UniformPredicate(field, at) => self.define(field, at, 4, UNIFORM_PREDICATES),
            Piece::Result(field, at) => self.define(field, at, 3, 0),
            Piece::UniformResult(field, at) => self.define(field, at, 3, UNIFORM_PREDICATES),
            Piece::Number(field, at, width) | Piece::Bits(field, at, width) | Piece::Note(field, at, width) => {
                self.define(field, at, width, 0);
            }
            Piece::Offset(at, width, unit) | Piece::Target(at, width, unit) => {
                self.define_displacement(at, width, unit, true);
            }
            Piece::UnsignedOffset(at, width, unit) => self.define_displacement(at, width, unit, false),
            Piece::At(slot, place) => {
                self.places[slot as usize] = place;
                match place {
                    Place::Register(at) => self.define(slot.register(), at, 8, 0),
                    Place::Uniform(at) => self.define(slot.register(), at, 6, UNIFORM_REGISTERS),
                    Place::Immediate(kind) => self.fixed &= !kind.mask(),
                    Place::Constant | Place::Absent => {}
                }
            }
            Piece::Implied(field, value) => self.define(field, 0, 0, value),
            Piece::Set(at) => self.pattern |= 1 << at,
            Piece::Ignored(at, width) => self.fixed &= !bit_range(at, width),
        }
        self.pieces.push(piece);
    }
}

const NO_ROW: u16 = u16::MAX;

/// An instruction set.
pub(crate) struct Table {
    pub(super) rows: Vec<Row>,
    /// The last row added for each value of the key.
    index: Vec<u16>,
    key: Location,
    bytes: u8,
}

impl Table {
    /// An empty table for instructions of `bytes` bytes, told apart mainly by `key_width` bits from `key_at`.
    pub fn new(bytes: u8, key_at: u8, key_width: u8) -> Self {
        let key = Location::new(key_at, key_width, 0);
        Self { rows: Vec::with_capacity(512), index: vec![NO_ROW; 1 << key_width], key, bytes }
    }

    pub fn add(&mut self, opcode: Opcode, pattern: u128, pieces: impl IntoIterator<Item = Piece>) {
        let mut row = Row {
            opcode,
            bytes: self.bytes,
            pattern,
            fixed: u128::MAX,
            places: [Place::Absent; 3],
            displacement: Displacement::default(),
            pieces: Vec::with_capacity(24),
            locations: std::array::from_fn(|i| Location::new(0, 0, Field::ALL[i].absent_value())),
            restricted: Vec::new(),
            plain: (0, 0),
            alternative: NO_ROW,
        };
        for piece in pieces {
            row.add(piece);
        }
        row.pattern &= row.fixed;
        let plain = FINISHES.iter().try_fold((0, 0), |(mask, bits), &field| {
            let location = row.location(field);
            Some((mask | location.mask(), bits | location.encode(field.absent_value().into())?))
        });
        // No word has a bit outside the mask.
        row.plain = plain.unwrap_or((0, 1));

        let key = self.key.read(&row.pattern.into());
        let free = self.key.read(&(!row.fixed).into());
        let mut subset = free;
        loop {
            let earlier = std::mem::replace(&mut self.index[(key | subset) as usize], self.rows.len() as u16);
            if earlier != NO_ROW {
                debug_assert!([NO_ROW, earlier].contains(&row.alternative), "{opcode:?} overlaps two rows");
                row.alternative = earlier;
            }
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free;
        }
        self.rows.push(row);
    }

    #[inline]
    fn candidates(&self, word: u128) -> impl Iterator<Item = &Row> {
        let first =
            self.index.get(self.key.read(&word.into()) as usize).and_then(|&row| self.rows.get(usize::from(row)));
        std::iter::successors(first, |row| self.rows.get(usize::from(row.alternative)))
    }

    /// `None` if the opcode, a modifier's value or any other bit is not in the table.
    #[inline]
    pub fn decode(&'static self, word: u128, offset: u32) -> Option<Instruction> {
        self.candidates(word).find(|row| row.accepts(word)).map(|row| Instruction::new(word, row, offset))
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Why [`Table::decode`] refuses a word.
    pub fn explain(&self, word: u128) -> crate::Error {
        let stray = |row: &Row| (word & row.fixed) ^ row.pattern;
        crate::Error::unsupported(match self.candidates(word).min_by_key(|row| stray(row).count_ones()) {
            None => "unknown opcode".to_owned(),
            Some(row) if stray(row) == 0 => format!("{} with an invalid modifier", row.opcode.mnemonic()),
            Some(row) => format!("{} with an unknown bit {}", row.opcode.mnemonic(), stray(row).trailing_zeros()),
        })
    }
}
