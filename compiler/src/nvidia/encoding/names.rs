//! Choice lists and short forms that both tables use. Lifters rely on the order of each list.

use super::{Field, Piece, Src};

type Names = &'static [&'static str];

pub const ROUNDING: Names = &["", "RM", "RP", "RZ"];
pub const FLOAT_COMPARISON: Names =
    &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];
pub const INTEGER_COMPARISON: Names = &["F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"];
pub const COMBINATION: Names = &["AND", "OR", "XOR"];
pub const SIGN: Names = &["U32", ""];
pub const SIGN_LETTER: Names = &["U", "S"];
pub const FLOAT_SIZE: Names = &["?", "F16", "F32", "F64"];
pub const INTEGER_SIZE: Names = &["8", "16", "32", "64"];
pub const SWIZZLE: Names = &["", "F32", "H0_H0", "H1_H1"];
pub const HALF: Names = &["", "H1"];
pub const BYTE: Names = &["", "B1", "B2", "B3"];
pub const FUNCTION: Names = &["COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "RCP64H", "RSQ64H", "SQRT", "TANH"];
pub const PERMUTATION: Names = &["", "F4E", "B4E", "RC8", "ECL", "ECR", "RC16"];
pub const SHUFFLE: Names = &["IDX", "UP", "DOWN", "BFLY"];
pub const VOTE: Names = &["ALL", "ANY", "EQ"];
pub const ACCESS_SIZE: Names = &["U8", "S8", "U16", "S16", "", "64", "128", "U128"];
pub const BANK_MODE: Names = &["", "IL", "IS", "ISL"];
pub const ATOMIC: Names = &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH"];
pub const ATOMIC_TYPE: Names = &["", "S32", "U64", "F32", "F16X2", "S64", "F64"];
pub const REDUCTION: Names = &["ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR"];
pub const ATTRIBUTE_COUNT: Names = &["", "64", "96", "128"];
pub const OUTPUT: Names = &["FINAL", "EMIT", "CUT", "EMIT_THEN_CUT"];
pub const STAGE_MEMORY: Names = &["", "PATCH", "PRIM", "ATTR"];
pub const IMAGE_DIMENSION: Names = &["1D", "1D_BUFFER", "1D_ARRAY", "2D", "2D_ARRAY", "3D"];
pub const TEXTURE_DIMENSION: Names = &["1D", "2D", "3D", "CUBE"];
pub const COMPONENT: Names = &["R", "G", "B", "A"];
pub const GATHER_OFFSETS: Names = &["", "AOFFI", "PTP"];
pub const OFFSETS: Names = &["", "AOFFI"];
pub const CHANNEL_MASK: Names =
    &["?", "R", "G", "RG", "B", "RB", "GB", "RGB", "A", "RA", "GA", "RGA", "BA", "RBA", "GBA", "RGBA"];
/// The lanes of a quad in which a move happens.
pub const LANES: Names =
    &["L", "L0", "L1", "L01", "L2", "L02", "L12", "L012", "L3", "L03", "L13", "L013", "L23", "L023", "L123", ""];

/// The value of [`Field::Operation`] for compare-and-swap, which has opcodes of its own.
pub const COMPARE_AND_SWAP: u16 = 15;
/// The same where the result says whether the swap happened.
pub const COMPARE_AND_STORE: u16 = 14;

pub const A: Piece = Piece::Source(Src::A);
pub const B: Piece = Piece::Source(Src::B);
pub const C: Piece = Piece::Source(Src::C);

/// A negation, absolute value or inversion of a source.
pub const fn sign(field: Field, at: u8) -> Piece {
    Piece::Bits(field, at, 1)
}
