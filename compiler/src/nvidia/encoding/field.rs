//! The names by which lifters ask for an instruction's bits.

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident $($text:literal)?,)*) => {
        /// A part of an instruction, whichever bits hold it. An absent field reads as zero, RZ or PT.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Field {
            $($(#[$doc])* $name,)*
        }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$name,)*];

            /// How a one-bit modifier is written.
            pub fn text(self) -> &'static str {
                match self {
                    $(Field::$name => concat!($($text)?),)*
                }
            }
        }
    };
}

fields! {
    // Registers.
    Dst, Dst2, RegA, RegB, RegC, Base, UniformBase, Data, Data2, Vertex, Handle, BankHandle,
    // Predicates.
    Guard, PredDst, PredDst2, PredA, PredB, PredC,
    // Source modifiers.
    NegA, NegB, NegC, AbsA, AbsB, AbsC, NotA, NotB, NotC, SwizzleA, SwizzleB, SwizzleC,
    SignedA, SignedB, PartA, PartB, PartC,
    // Constants.
    Bank, BankWord, BindlessBank, BankMode,
    // Arithmetic.
    Ftz "FTZ", Fmz "FMZ", Sat "SAT", Round, Compare, CompareHigh, Combine, Combine2,
    WriteCc "CC", Condition, Extended "X", High "HI", Wrap "W", Reverse "BREV", Right "R", Signed,
    /// A true comparison gives 1.0, not all ones.
    FloatResult "BF",
    /// The variant that an opcode's own choice list names.
    Mode, Mode2, Scale, Exponent, Merge, Shift, Lut, LutHigh, Lut2, LaneMask,
    /// Round to a whole number.
    Integral "INT", NanToZero "NTZ", DstSize, SrcSize, DstSigned, Byte,
    BothHalves "H_AND", KeepNan "NAN", XorSign "XORSIGN", Relu "RELU", CrossHalves "H0_NH1",
    ProductShift "PSL", MergeB "MRG", PlusOne "PO", Maximum "MX", SignExtend "SX32",
    // Memory and attributes.
    Size, Long "64", Wide "E", UniformWide "E", Stride, Descriptor "DESC", Operation, Cache, Order, Scope,
    Patch "P", Output "O", Physical "PHYS", Skew "SKEW", Count, Location, Index,
    // Textures and images.
    Bindless "B", Dimension, Arrayed "ARRAY", TypeQuery "TEXTURE_TYPE", PositionQuery "SAMPLER_POS",
    Mask, Level, Offsets, DepthCompare "DC", Multisample "MS", LevelClamp "LC",
    Component, Packed "F16", Spread "SCR", Raw "D", ByteAddress "BA", Clamp, NoDerivatives "NDV", NoDependency "NODEP",
    // Control.
    Barrier, Uniform "U", WriteBarrier "wr", WaitMask "wait",
}

impl Field {
    pub(super) fn absent_value(self) -> u16 {
        use Field::*;
        match self {
            Dst | Dst2 | RegA | RegB | RegC | Base | UniformBase | Data | Data2 | Vertex | Handle | BankHandle => 255,
            Guard | PredDst | PredDst2 | PredA | PredB | PredC => 7,
            WriteBarrier => 7,
            Condition | LaneMask => 15,
            // Ampere's FMUL counts its scale from one eighth.
            Exponent => 4,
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

macro_rules! slot_fields {
    ($($method:ident: $a:ident $b:ident $c:ident,)*) => {
        impl Src {
            $(pub fn $method(self) -> Field {
                [Field::$a, Field::$b, Field::$c][self as usize]
            })*
        }
    };
}

slot_fields! {
    register: RegA RegB RegC,
    negate: NegA NegB NegC,
    absolute: AbsA AbsB AbsC,
    invert: NotA NotB NotC,
    swizzle: SwizzleA SwizzleB SwizzleC,
    part: PartA PartB PartC,
}
