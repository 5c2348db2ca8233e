//! The vocabulary in which table rows are written.
//!
//! A piece's first number is the position of its lowest bit, and its second is a width. For example,
//! `Number(Lut, 72, 8)` is a truth table in bits 72 to 79.

use super::row::bit_range;
use super::{Field, Src};

/// One part of a row, in the order in which it is written as text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Piece {
    /// Text that follows the mnemonic or operand before it.
    Text(&'static str),
    /// A one-bit modifier.
    Flag(Field, u8),
    /// A one-bit modifier that holds when its bit is clear.
    Unless(Field, u8),
    /// A modifier with a name for each value. An empty name is not written, and `?` is no valid value.
    Choice(Field, u8, &'static [&'static str]),
    /// A source operand; a [`Piece::At`] says where it lies.
    Source(Src),
    Register(Field, u8),
    UniformRegister(Field, u8),
    /// A predicate that is read: three bits, then one that negates it.
    Predicate(Field, u8),
    /// The same, with the three bits inverted so that zero is PT.
    InvertedPredicate(Field, u8),
    UniformPredicate(Field, u8),
    /// A predicate that is written, or read with no negation.
    Result(Field, u8),
    UniformResult(Field, u8),
    Number(Field, u8, u8),
    /// Signed bytes added to an address: position, width and the log2 of the unit.
    Offset(u8, u8, u8),
    /// The same with no sign.
    UnsignedOffset(u8, u8, u8),
    /// A signed distance from the next instruction: position, width and the log2 of the unit.
    Target(u8, u8, u8),
    /// Operands from here to [`Piece::Close`] are summed, in brackets after this text.
    Open(&'static str),
    Close,
    /// A scheduling field, written last and only when it asks for something.
    Note(Field, u8, u8),

    // The rest are not written on their own.
    At(Src, Place),
    /// Bits that a [`Piece::Source`] writes with its operand: signs, and a constant's bank and word.
    Bits(Field, u8, u8),
    /// A field that has this value in every instruction of the row.
    Implied(Field, u16),
    /// A bit of the pattern that is one.
    Set(u8),
    /// The place of an operand that other instructions have, and this one does not. Compilers leave anything there.
    Unused(u8, u8),
    /// Bits whose known meaning has no effect on the result. A comment beside each use says what they mean.
    Ignored(u8, u8),
    /// An operand that another piece writes.
    Hidden(&'static Piece),
    Group(&'static [Piece]),
}

/// Where a source operand is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Place {
    Absent,
    Register(u8),
    Uniform(u8),
    Constant,
    Immediate(Immediate),
}

/// How an immediate's 32 bits are stored.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Immediate {
    /// Position and width; the rest is zero.
    Plain(u8, u8),
    /// Maxwell: 19 bits from bit 20, and the sign at 56.
    Integer20,
    /// Maxwell: the top 20 bits of a float, stored in the same way.
    Float20,
    /// Maxwell: the top 10 bits of each of two halves, stored in the same way.
    Halves20,
}

impl Immediate {
    /// Returns the bits of an instruction that hold the immediate.
    pub(super) fn mask(self) -> u128 {
        match self {
            Immediate::Plain(start, width) => bit_range(start, width),
            _ => write_twenty_bits(u32::MAX),
        }
    }

    #[inline]
    pub(super) fn read(self, word: u128) -> u32 {
        let stored = read_twenty_bits(word);
        match self {
            Immediate::Plain(start, _) => ((word & self.mask()) >> start) as u32,
            Immediate::Integer20 => ((stored << DROPPED_BITS) as i32 >> DROPPED_BITS) as u32,
            Immediate::Float20 => stored << DROPPED_BITS,
            Immediate::Halves20 => {
                let low = (stored & HALF_MASK) << DROPPED_HALF_BITS;
                let high = (stored >> HALF_BITS) << DROPPED_HALF_BITS;
                low | high << 16
            }
        }
    }

    /// Returns the bits of an instruction that hold as much of `value` as fits.
    pub(super) fn encode(self, value: u32) -> u128 {
        match self {
            Immediate::Plain(start, _) => u128::from(value) << start & self.mask(),
            Immediate::Integer20 => write_twenty_bits(value),
            Immediate::Float20 => write_twenty_bits(value >> DROPPED_BITS),
            Immediate::Halves20 => {
                let low = value >> DROPPED_HALF_BITS & HALF_MASK;
                let high = value >> (16 + DROPPED_HALF_BITS);
                write_twenty_bits(low | high << HALF_BITS)
            }
        }
    }
}

// Maxwell stores an immediate of 20 bits in two places.
const LOW_START: u32 = 20;
const LOW_BITS: u32 = 19;
const LOW_MASK: u32 = (1 << LOW_BITS) - 1;
const TOP_BIT: u32 = 56;

/// The number of bits that such an immediate lacks.
const DROPPED_BITS: u32 = 12;
const HALF_BITS: u32 = 10;
const HALF_MASK: u32 = (1 << HALF_BITS) - 1;
const DROPPED_HALF_BITS: u32 = 16 - HALF_BITS;

#[inline]
fn read_twenty_bits(word: u128) -> u32 {
    let low = (word >> LOW_START) as u32 & LOW_MASK;
    let top = (word >> TOP_BIT) as u32 & 1;
    low | top << LOW_BITS
}

fn write_twenty_bits(value: u32) -> u128 {
    u128::from(value & LOW_MASK) << LOW_START | u128::from(value >> LOW_BITS & 1) << TOP_BIT
}
