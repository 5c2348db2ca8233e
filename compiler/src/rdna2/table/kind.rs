//! The kinds of operand that a row of the table can name.

use shaderlift_ir::Type;

/// How an operand's bits are read: as an unsigned or signed integer or a float of some width, or in a special way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "a letter and a width say all there is to say")]
pub enum Kind {
    /// The instruction has no such operand.
    No,
    U4,
    I4,
    U8,
    I8,
    U16,
    I16,
    F16,
    U24,
    I24,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    U96,
    U128,
    U256,
    U512,
    /// A lane mask, which takes one SGPR in a wave of 32 lanes and two in a wave of 64.
    Mask,
    /// A word that a vector instruction writes to an SGPR.
    Sgpr,
}

impl Kind {
    /// Returns the operand's width. A lane mask counts as one word.
    pub const fn bits(self) -> u32 {
        use Kind::*;
        match self {
            No => 0,
            U4 | I4 => 4,
            U8 | I8 => 8,
            U16 | I16 | F16 => 16,
            U24 | I24 => 24,
            U32 | I32 | F32 | Mask | Sgpr => 32,
            U64 | I64 | F64 => 64,
            U96 => 96,
            U128 => 128,
            U256 => 256,
            U512 => 512,
        }
    }

    /// Returns the number of registers that the operand takes.
    pub const fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// Returns whether the operand is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I4 | Self::I8 | Self::I16 | Self::I24 | Self::I32 | Self::I64)
    }

    /// Returns whether the operand is a float.
    pub const fn is_float(self) -> bool {
        self.ty().is_float()
    }

    /// Returns the IR type in which the lifter holds the operand. It extends narrow integers to 32 bits.
    pub const fn ty(self) -> Type {
        match self {
            Self::F16 => Type::F16,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::U64 | Self::I64 => Type::I64,
            _ => Type::I32,
        }
    }
}
