//! The types of values.

use serde::{Deserialize, Serialize};

/// Integers have no sign: each operation says how it reads them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// No value.
    #[default]
    Void,
    /// True or false.
    Bool,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A half.
    F16,
    /// A single.
    F32,
    /// A double.
    F64,
    /// Vectors only carry data to and from memory, images and helpers.
    I32x2,
    /// As `I32x2`, of four words.
    I32x4,
    /// As `I32x2`, of four singles.
    F32x4,
}

impl Type {
    /// Every type.
    pub const ALL: [Self; 10] = {
        use Type::*;
        [Void, Bool, I32, I64, F16, F32, F64, I32x2, I32x4, F32x4]
    };

    /// Its name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I32x2 => "i32x2",
            Self::I32x4 => "i32x4",
            Self::F32x4 => "f32x4",
        }
    }

    /// Its width.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::I32x2 => 64,
            Self::I32x4 | Self::F32x4 => 128,
        }
    }

    /// All ones, at a scalar's width.
    #[inline]
    pub const fn mask(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::F16 => 0xffff,
            Self::I32 | Self::F32 => 0xffff_ffff,
            _ => u64::MAX,
        }
    }

    /// The highest bit of a scalar.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// The stored fraction bits of a float type.
    #[inline]
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::F64 => 52,
            _ => 23,
        }
    }

    /// The exponent field of a float type, which is also its positive infinity.
    #[inline]
    pub const fn exponent_mask(self) -> u64 {
        (self.mask() >> 1) >> self.fraction_bits() << self.fraction_bits()
    }

    /// The bits of 1.0 in a float type.
    #[inline]
    pub const fn one(self) -> u64 {
        self.exponent_mask() >> 1 & self.exponent_mask()
    }

    /// Whether it is `i32` or `i64`.
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether it is a scalar float.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// A vector's element, or the scalar itself.
    pub const fn element(self) -> Self {
        match self {
            Self::I32x2 | Self::I32x4 => Self::I32,
            Self::F32x4 => Self::F32,
            scalar => scalar,
        }
    }

    /// The number of a vector's elements, or 1.
    pub const fn elements(self) -> usize {
        match self {
            Self::I32x2 => 2,
            Self::I32x4 | Self::F32x4 => 4,
            _ => 1,
        }
    }

    /// The other reading of the same bits: what `bitcast` gives.
    pub const fn bitcast_type(self) -> Option<Self> {
        match self {
            Self::I32 => Some(Self::F32),
            Self::F32 => Some(Self::I32),
            Self::I64 => Some(Self::F64),
            Self::F64 => Some(Self::I64),
            _ => None,
        }
    }
}
