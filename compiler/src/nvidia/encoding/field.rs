//! The names by which the lifter asks for an instruction's bits.
//!
//! A field lies in different bits in each form of an instruction, and many forms lack it. An absent field reads as a
//! value that has no effect, so the lifter rarely needs to know which form it has.

use super::modifiers::ConditionTest;
use crate::nvidia::registers::{Predicate, Register};

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident $($text:literal)?,)*) => {
        /// A part of an instruction, whichever bits hold it.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Field {
            $($(#[$doc])* $name,)*
        }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$name,)*];

            /// Returns how the field is written, if it is a modifier of one bit.
            pub fn text(self) -> &'static str {
                match self {
                    $(Field::$name => concat!($($text)?),)*
                }
            }
        }
    };
}

fields! {
    // Registers: results, the three sources, an address, stored data, a vertex's handle, and the handles of a texture
    // and of a constant buffer.
    Dst, Dst2, RegA, RegB, RegC, Base, UniformBase, Data, Data2, Vertex, Handle, BankHandle,
    // Predicates: the guard, results and sources.
    Guard, PredDst, PredDst2, PredA, PredB, PredC,
    // Modifiers of each source. A part is a byte or a half of it.
    NegA, NegB, NegC, AbsA, AbsB, AbsC, NotA, NotB, NotC, SwizzleA, SwizzleB, SwizzleC,
    SignedA, SignedB, PartA, PartB, PartC,
    // Constant operands.
    Bank, BankWord, BindlessBank, BankMode,

    /// Flushes denormals to zero.
    Ftz "FTZ",
    /// Flushes denormals, and makes zero times anything zero.
    Fmz "FMZ",
    Sat "SAT",
    Round,
    /// A comparison. VSET keeps its top bit apart, in the second field.
    Compare, CompareHigh,
    /// How a comparison is combined with a predicate. PSET combines its first two by the second field.
    Combine, Combine2,
    /// Sets Maxwell's condition code.
    WriteCc "CC",
    /// A test of that condition code.
    Condition,
    /// Works on a later word of a long number, and takes in the carry of the earlier one.
    Extended "X",
    High "HI",
    /// A count of bits wraps at the width, and is not clamped to it.
    Wrap "W",
    Reverse "BREV", Right "R", Signed,
    /// A comparison that holds returns 1.0, and not all ones.
    FloatResult "BF",
    /// Modifiers whose meaning is the opcode's own.
    Mode, Mode2,
    /// The scale of a product: on Maxwell as a choice, and on Ampere as a biased exponent.
    Scale, Exponent,
    /// Which results an instruction on halves writes.
    Merge,
    /// The constant count by which a source is shifted.
    Shift,
    /// Truth tables. PLOP3 keeps its first in two pieces, and has a second.
    Lut, LutHigh, Lut2,
    /// The lanes of each quad in which a move happens.
    LaneMask,
    /// Rounds to a whole number.
    Integral "INT",
    NanToZero "NTZ", DstSize, SrcSize, DstSigned, Byte,
    BothHalves "H_AND", KeepNan "NAN", XorSign "XORSIGN", Relu "RELU", BFloat "BF16", CrossHalves "H0_NH1",
    ProductShift "PSL", MergeB "MRG", PlusOne "PO", Maximum "MX", SignExtend "SX32",

    // Memory.
    Size,
    /// The data has 64 bits.
    Long "64",
    /// The address register, or the uniform one, has 64 bits.
    Wide "E", UniformWide "E",
    Stride,
    /// What an asynchronous copy adds to its address in shared memory.
    SharedOffset,
    /// The copy ends in zeros, which the low bits of its source count.
    ZeroFill "ZFILL",
    /// The uniform register is a descriptor, and no part of the address.
    Descriptor "DESC",
    Operation, Cache, Order, Scope,

    // Attributes.
    Patch "P", Output "O", Physical "PHYS", Skew "SKEW", Count, Location, Index,

    // Textures and images.
    /// The handle is among the operands, and not in a constant bank.
    Bindless "B",
    Dimension, Arrayed "ARRAY", TypeQuery "TEXTURE_TYPE", PositionQuery "SAMPLER_POS",
    Mask, Level, Offsets, DepthCompare "DC", Multisample "MS", LevelClamp "LC", Component,
    /// The results are halves.
    Packed "F16",
    /// The operands are spread evenly over the two groups of registers.
    Spread "SCR",
    /// The texel is accessed as bytes, with no format.
    Raw "D",
    ByteAddress "BA", Clamp, NoDerivatives "NDV", NoDependency "NODEP",

    // Control.
    Barrier, Uniform "U",
    /// Whether a branch is taken when the lanes of its mask are apart, or when they are together.
    Divergence,
    /// Wakes every lane of a quad in which any is active.
    WholeQuads "PQUAD",
    /// A call leaves the hardware's count of call depth as it is.
    KeepsDepth "NOINC",
    /// The scoreboard that is released when the result arrives.
    WriteBarrier "wr",
    /// The scoreboards for which the instruction waits.
    WaitMask "wait",
}

/// The value of [`Field::WriteBarrier`] for a result that no scoreboard tracks.
pub(crate) const NO_SCOREBOARD: u16 = 7;
/// The value of [`Field::LaneMask`] for a plain move.
pub(crate) const ALL_QUAD_LANES: u16 = 0b1111;
/// The value of [`Field::Exponent`] for a product that is not scaled.
pub(crate) const EXPONENT_BIAS: u16 = 4;

impl Field {
    /// Returns what the field reads as in a form that lacks it.
    pub(super) const fn absent_value(self) -> u16 {
        use Field::*;
        match self {
            Dst | Dst2 | RegA | RegB | RegC | Base | UniformBase | Data | Data2 | Vertex | Handle | BankHandle => {
                Register::ZERO_NUMBER
            }
            Guard | PredDst | PredDst2 | PredA | PredB | PredC => Predicate::TRUE_NUMBER,
            WriteBarrier => NO_SCOREBOARD,
            Condition => ConditionTest::Always as u16,
            LaneMask => ALL_QUAD_LANES,
            Exponent => EXPONENT_BIAS,
            _ => 0,
        }
    }
}

/// One of the three source operands of an arithmetic instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Src {
    A,
    B,
    C,
}

/// Declares methods that return each source's own field of some kind.
macro_rules! source_fields {
    ($($method:ident: $a:ident $b:ident $c:ident,)*) => {
        impl Src {
            $(
                #[inline(always)]
                pub fn $method(self) -> Field {
                    match self {
                        Self::A => Field::$a,
                        Self::B => Field::$b,
                        Self::C => Field::$c,
                    }
                }
            )*
        }
    };
}

source_fields! {
    register: RegA RegB RegC,
    negate: NegA NegB NegC,
    absolute: AbsA AbsB AbsC,
    invert: NotA NotB NotC,
    swizzle: SwizzleA SwizzleB SwizzleC,
    part: PartA PartB PartC,
}
