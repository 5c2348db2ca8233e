//! The vocabulary in which table rows are written. Numbers are bit positions, then widths.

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
    /// Bits that have no effect on the result.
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
    pub(super) fn mask(self) -> u128 {
        match self {
            Immediate::Plain(at, width) => ((1 << width) - 1) << at,
            _ => 0x7ffff << 20 | 1 << 56,
        }
    }

    #[inline]
    pub(super) fn read(self, word: u128) -> u32 {
        let twenty = (word >> 20) as u32 & 0x7ffff | ((word >> 56) as u32 & 1) << 19;
        match self {
            Immediate::Plain(at, _) => ((word & self.mask()) >> at) as u32,
            Immediate::Integer20 => ((twenty << 12) as i32 >> 12) as u32,
            Immediate::Float20 => twenty << 12,
            Immediate::Halves20 => (twenty & 0x3ff) << 6 | (twenty >> 10) << 22,
        }
    }
}
