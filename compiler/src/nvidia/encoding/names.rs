//! What the rows of both tables are written with: the names of modifiers' values, and short forms of pieces.
//!
//! The lists here belong to fields that the lifter reads as a flag or as a number. Those that it matches on are in
//! `modifiers.rs`.

pub use super::modifiers::*;
use super::{Field, Piece, Src};

/// The value has one bit each for less, equal, greater and unordered, as the IR's comparisons have.
pub const FLOAT_COMPARISON: Names =
    &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];
/// The value says whether an integer is signed.
pub const SIGN: Names = &["U32", ""];
pub const SIGN_LETTER: Names = &["U", "S"];
/// The value is the number of a half within its word.
pub const HALF: Names = &["", "H1"];
/// The value is the number of a byte within its word.
pub const BYTE: Names = &["", "B1", "B2", "B3"];
/// The value is the number of words, less one.
pub const ATTRIBUTE_COUNT: Names = &["", "64", "96", "128"];
/// The value is the number of a texel's component.
pub const COMPONENT: Names = &["R", "G", "B", "A"];
/// The value has one bit for each component of a texel.
pub const CHANNEL_MASK: Names =
    &[INVALID, "R", "G", "RG", "B", "RB", "GB", "RGB", "A", "RA", "GA", "RGA", "BA", "RBA", "GBA", "RGBA"];
/// The value has one bit for each lane of a quad in which a move happens.
pub const LANES: Names =
    &["L", "L0", "L1", "L01", "L2", "L02", "L12", "L012", "L3", "L03", "L13", "L013", "L23", "L023", "L123", ""];

/// An atomic that returns nothing cannot exchange.
pub const REDUCTION: Names = up_to(ATOMIC, AtomicOperation::Xor as usize);
/// Only a gather can have an offset for each texel.
pub const OFFSETS: Names = up_to(GATHER_OFFSETS, TexelOffsets::Common as usize);

pub const COMPARE_AND_SWAP: u16 = AtomicOperation::CompareAndSwap as u16;
pub const COMPARE_AND_STORE: u16 = AtomicOperation::CompareAndStore as u16;

pub const A: Piece = Piece::Source(Src::A);
pub const B: Piece = Piece::Source(Src::B);
pub const C: Piece = Piece::Source(Src::C);

/// Returns the names of the values up to and including `last`, for a form that has only those.
pub const fn up_to(names: Names, last: usize) -> Names {
    names.split_at(last + 1).0
}

/// Returns the piece for a bit that negates a source, inverts it, or takes its absolute value.
pub const fn sign(field: Field, at: u8) -> Piece {
    Piece::Bits(field, at, 1)
}
