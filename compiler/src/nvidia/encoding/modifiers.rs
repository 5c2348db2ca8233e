//! The modifiers whose value decides what an instruction does, as far as the shared lifter reads them.
//!
//! Each is declared once, with the number and the text of every value. That gives the tables a list of names, and the
//! lifter an enum to match on:
//!
//! ```text
//! t.row(Vote, 0x50d8, &[Choice(Mode, 48, VOTE), ...]);                      // in a table
//! match inst.choice(Field::Mode) { VoteMode::All => ..., ... }              // in the lifter
//! ```

use shaderlift_ir::{Rounding, Type};

/// The text of each value of a modifier. An empty name is not written, and [`INVALID`] marks a value that is not valid.
pub type Names = &'static [&'static str];

pub const INVALID: &str = "?";

/// An enum that the macro below declares.
pub trait Modifier {
    /// The decoder refuses an invalid value, so this never meets one, except as the 0 of an absent field.
    fn from_bits(bits: u32) -> Self;
}

/// Declares enums, each with a constant that lists its [`Names`]. The values must be in rising order.
macro_rules! modifiers {
    ($(
        $(#[$doc:meta])*
        $names:ident: enum $name:ident {
            $(#[$first_doc:meta])* $first:ident = $first_number:literal $first_text:literal,
            $($(#[$variant_doc:meta])* $variant:ident = $number:literal $text:literal,)*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum $name {
            $(#[$first_doc])* $first = $first_number,
            $($(#[$variant_doc])* $variant = $number,)*
        }

        pub const $names: $crate::nvidia::encoding::modifiers::Names = &{
            const NUMBERS: &[usize] = &[$first_number, $($number),*];
            let mut names = [$crate::nvidia::encoding::modifiers::INVALID; NUMBERS[NUMBERS.len() - 1] + 1];
            names[$first_number] = $first_text;
            $(names[$number] = $text;)*
            names
        };

        impl $crate::nvidia::encoding::modifiers::Modifier for $name {
            #[inline]
            fn from_bits(bits: u32) -> Self {
                match bits {
                    $($number => Self::$variant,)*
                    _ => Self::$first,
                }
            }
        }
    )*};
}
pub(crate) use modifiers;

// Arithmetic.
modifiers! {
    ROUNDING: enum RoundMode {
        Nearest = 0 "",
        Down = 1 "RM",
        Up = 2 "RP",
        Zero = 3 "RZ",
    }

    INTEGER_COMPARISON: enum IntegerComparison {
        Never = 0 "F",
        Lt = 1 "LT",
        Eq = 2 "EQ",
        Le = 3 "LE",
        Gt = 4 "GT",
        Ne = 5 "NE",
        Ge = 6 "GE",
        Always = 7 "T",
    }

    /// How two predicates are combined.
    COMBINATION: enum BoolOp {
        And = 0 "AND",
        Or = 1 "OR",
        Xor = 2 "XOR",
    }

    FLOAT_SIZE: enum FloatSize {
        Half = 1 "F16",
        Single = 2 "F32",
        Double = 3 "F64",
    }

    INTEGER_SIZE: enum IntegerSize {
        Bits8 = 0 "8",
        Bits16 = 1 "16",
        Bits32 = 2 "32",
        Bits64 = 3 "64",
    }

    /// The factor by which Maxwell's FMUL scales its product.
    MULTIPLY_SCALE: enum MultiplyScale {
        One = 0 "",
        Half = 1 "D2",
        Quarter = 2 "D4",
        Eighth = 3 "D8",
        Eight = 4 "M8",
        Four = 5 "M4",
        Two = 6 "M2",
    }

    /// What a source supplies to the two operations of an instruction on halves.
    SWIZZLE: enum HalfSwizzle {
        /// Each operation gets its own half.
        Both = 0 "",
        /// The source is one single, which both get.
        Single = 1 "F32",
        Low = 2 "H0_H0",
        High = 3 "H1_H1",
    }

    /// Which results an instruction on halves writes.
    HALF_MERGE: enum HalfMerge {
        Both = 0 "",
        /// It writes the low result, as a single.
        Single = 1 "F32",
        Low = 2 "MRG_H0",
        High = 3 "MRG_H1",
    }

    /// The function that MUFU computes.
    FUNCTION: enum MufuFunction {
        Cos = 0 "COS",
        Sin = 1 "SIN",
        Exp2 = 2 "EX2",
        Log2 = 3 "LG2",
        Rcp = 4 "RCP",
        Rsq = 5 "RSQ",
        /// This and the next take the high word of a double, and return the high word of the result.
        RcpDouble = 6 "RCP64H",
        RsqDouble = 7 "RSQ64H",
        Sqrt = 8 "SQRT",
        Tanh = 9 "TANH",
    }

    /// How PRMT reads its selector. The names are those of PTX's `prmt`.
    PERMUTATION: enum PermuteMode {
        /// The selector has a nibble for each byte of the result.
        Generic = 0 "",
        ForwardExtract = 1 "F4E",
        BackwardExtract = 2 "B4E",
        Replicate8 = 3 "RC8",
        EdgeClampLeft = 4 "ECL",
        EdgeClampRight = 5 "ECR",
        Replicate16 = 6 "RC16",
    }

    /// A test of Maxwell's condition code.
    CONDITION: enum ConditionTest {
        Never = 0 "F",
        Lt = 1 "LT",
        Eq = 2 "EQ",
        Le = 3 "LE",
        Gt = 4 "GT",
        Ne = 5 "NE",
        Ge = 6 "GE",
        Number = 7 "NUM",
        Nan = 8 "NAN",
        LtOrNan = 9 "LTU",
        EqOrNan = 10 "EQU",
        LeOrNan = 11 "LEU",
        GtOrNan = 12 "GTU",
        NeOrNan = 13 "NEU",
        GeOrNan = 14 "GEU",
        Always = 15 "",
        NoOverflow = 16 "OFF",
        Lower = 17 "LO",
        NoSign = 18 "SFF",
        LowerOrSame = 19 "LS",
        Higher = 20 "HI",
        Sign = 21 "SFT",
        HigherOrSame = 22 "HS",
        Overflow = 23 "OFT",
        /// This and the next five ask the clipper whether it accepts or rejects all the warp's vertices.
        ClipAccept = 24 "CSM_TA",
        ClipReject = 25 "CSM_TR",
        ClipMixed = 26 "CSM_MX",
        FullClipAccept = 27 "FCSM_TA",
        FullClipReject = 28 "FCSM_TR",
        FullClipMixed = 29 "FCSM_MX",
        SignOrZero = 30 "RLE",
        NeitherSignNorZero = 31 "RGT",
    }
}

// Lanes and barriers.
modifiers! {
    SHUFFLE: enum ShuffleMode {
        Index = 0 "IDX",
        Up = 1 "UP",
        Down = 2 "DOWN",
        Butterfly = 3 "BFLY",
    }

    VOTE: enum VoteMode {
        All = 0 "ALL",
        Any = 1 "ANY",
        AllEqual = 2 "EQ",
    }

    BARRIER_MODE: enum BarrierMode {
        Sync = 0 "SYNC",
        Arrive = 1 "ARV",
        Reduce = 2 "RED",
        Scan = 3 "SCAN",
        SyncAll = 4 "SYNCALL",
    }

    /// How BAR.RED combines the threads' predicates.
    BARRIER_REDUCTION: enum BarrierReduction {
        Count = 0 "",
        All = 1 "AND",
        Any = 2 "OR",
    }

    /// What B2R reads and R2B writes.
    BARRIER_STATE: enum BarrierState {
        Barrier = 0 "BAR",
        /// The result of the last BAR.RED.
        Result = 1 "RESULT",
        Warp = 2 "WARP",
    }

    /// Which of BAR's two operands, the barrier's number and its count of threads, are registers.
    BARRIER_OPERANDS: enum BarrierOperands {
        BothInRegisters = 0 "REGISTERS",
        CountInRegister = 1 "REGISTER_COUNT",
        NumberInRegister = 2 "REGISTER_BARRIER",
        BothImmediate = 3 "",
    }
}

// Memory.
modifiers! {
    ACCESS_SIZE: enum AccessSize {
        U8 = 0 "U8",
        S8 = 1 "S8",
        U16 = 2 "U16",
        S16 = 3 "S16",
        Bits32 = 4 "",
        Bits64 = 5 "64",
        Bits128 = 6 "128",
        Uniform128 = 7 "U128",
    }

    /// The factor by which an Ampere access to shared memory scales its address register.
    ADDRESS_STRIDE: enum AddressStride {
        One = 0 "",
        Four = 1 "X4",
        Eight = 2 "X8",
        Sixteen = 3 "X16",
    }

    /// How an Ampere access is ordered, and at which scope.
    MEMORY_ORDER: enum MemoryOrder {
        Weak = 0 "",
        ConstantPrivate = 1 "CONSTANT.PRIVATE",
        ConstantCta = 2 "CONSTANT.CTA",
        ConstantCtaPrivate = 3 "CONSTANT.CTA.PRIVATE",
        Constant = 4 "CONSTANT",
        StrongSm = 5 "STRONG.SM",
        StrongGpuPrivate = 6 "STRONG.GPU.PRIVATE",
        StrongGpu = 7 "STRONG.GPU",
        MmioGpu = 8 "MMIO.GPU",
        ConstantSm = 9 "CONSTANT.SM",
        StrongSystem = 10 "STRONG.SYS",
        ConstantSmPrivate = 11 "CONSTANT.SM.PRIVATE",
        MmioSystem = 12 "MMIO.SYS",
        ConstantVc = 13 "CONSTANT.VC",
        ConstantVcPrivate = 14 "CONSTANT.VC.PRIVATE",
        ConstantGpu = 15 "CONSTANT.GPU",
    }

    /// How LDC's register can lead into other constant banks.
    BANK_MODE: enum BankIndexing {
        /// The register is an offset within the one bank.
        OneBank = 0 "",
        /// The banks lie end to end.
        Linear = 1 "IL",
        /// The register's high half adds to the bank, and its low half to the offset.
        Segmented = 2 "IS",
        SegmentedLimited = 3 "ISL",
    }

    ATOMIC: enum AtomicOperation {
        Add = 0 "ADD",
        Min = 1 "MIN",
        Max = 2 "MAX",
        Increment = 3 "INC",
        Decrement = 4 "DEC",
        And = 5 "AND",
        Or = 6 "OR",
        Xor = 7 "XOR",
        Exchange = 8 "EXCH",
        /// A compare-and-swap that returns whether it stored. Rows of its own imply this value.
        CompareAndStore = 14 "?",
        /// Rows of its own imply this value.
        CompareAndSwap = 15 "?",
    }

    ATOMIC_TYPE: enum AtomicType {
        U32 = 0 "",
        S32 = 1 "S32",
        U64 = 2 "U64",
        F32 = 3 "F32",
        F16x2 = 4 "F16X2",
        S64 = 5 "S64",
        F64 = 6 "F64",
    }

    /// The types of Maxwell's image atomics. The first six are those of [`AtomicType`].
    IMAGE_ATOMIC_TYPE: enum ImageAtomicType {
        U32 = 0 "",
        S32 = 1 "S32",
        U64 = 2 "U64",
        F32 = 3 "F32",
        F16x2 = 4 "F16X2",
        S64 = 5 "S64",
        /// An integer whose sign is that of the image's format.
        FormatSigned32 = 6 "SD32",
        FormatSigned64 = 7 "SD64",
    }

    /// Maxwell's compare-and-swap can take zero for either operand.
    SWAP_OPERANDS: enum SwapOperands {
        BothInRegisters = 0 "",
        ExpectsZero = 1 "RZ_B",
        StoresZero = 2 "RZ_C",
    }
}

// The stage interface.
modifiers! {
    /// What Maxwell's IPA does with the interpolated value.
    INTERPOLATION: enum InterpolationMode {
        Pass = 0 "PASS",
        Multiply = 1 "",
        Constant = 2 "CONSTANT",
        StateControlled = 3 "SC",
    }

    /// Where in the pixel IPA interpolates.
    SAMPLE_LOCATION: enum SampleLocation {
        Centre = 0 "",
        Centroid = 1 "CENTROID",
        Offset = 2 "OFFSET",
    }

    /// What Maxwell's PIXLD loads.
    PIXEL_FACT: enum PixelFact {
        SampleCount = 0 "MSCOUNT",
        CoverageMask = 1 "COVMASK",
        IsCovered = 2 "COVERED",
        SampleOffset = 3 "OFFSET",
        CentroidOffset = 4 "CENTROID_OFFSET",
        SampleIndex = 5 "MY_INDEX",
    }

    /// What Ampere's PIXLD loads.
    AMPERE_PIXEL_FACT: enum AmperePixelFact {
        SampleCount = 0 "MSCOUNT",
        CoverageMask = 1 "COVMASK",
        CentroidOffset = 2 "CENTROID_OFFSET",
        SampleIndex = 3 "MY_INDEX",
        InnerCoverage = 4 "INNER_COVERAGE",
    }

    /// What a geometry shader's OUT does.
    OUTPUT: enum OutputMode {
        Final = 0 "FINAL",
        Emit = 1 "EMIT",
        Cut = 2 "CUT",
        EmitThenCut = 3 "EMIT_THEN_CUT",
    }

    /// The area of stage memory that ISBERD or ISBEWR accesses.
    STAGE_MEMORY: enum StageArea {
        Map = 0 "",
        Patch = 1 "PATCH",
        Primitive = 2 "PRIM",
        Attributes = 3 "ATTR",
    }

    STAGE_ACCESS_SIZE: enum StageAccessSize {
        Byte = 0 "",
        Short = 1 "U16",
        Word = 2 "32",
    }
}

// Textures and images.
modifiers! {
    TEXTURE_DIMENSION: enum TextureDimension {
        D1 = 0 "1D",
        D2 = 1 "2D",
        D3 = 2 "3D",
        Cube = 3 "CUBE",
    }

    IMAGE_DIMENSION: enum ImageDimension {
        D1 = 0 "1D",
        Buffer = 1 "1D_BUFFER",
        D1Array = 2 "1D_ARRAY",
        D2 = 3 "2D",
        D2Array = 4 "2D_ARRAY",
        D3 = 5 "3D",
    }

    /// Where a sample's level of detail comes from.
    LEVEL_MODE: enum LevelMode {
        Derivatives = 0 "",
        Zero = 1 "LZ",
        Bias = 2 "LB",
        Explicit = 3 "LL",
        /// Only Maxwell has this and the next. They are lifted like the two above.
        BiasA = 6 "LBA",
        ExplicitA = 7 "LLA",
    }

    GATHER_OFFSETS: enum TexelOffsets {
        None = 0 "",
        /// One word holds an offset for the whole access.
        Common = 1 "AOFFI",
        /// Two words hold an offset for each of a gather's four texels.
        PerTexel = 2 "PTP",
    }

    /// What an image access does when it is out of range.
    IMAGE_CLAMP: enum ImageClamp {
        Ignore = 0 "IGN",
        /// The access moves to the nearest texel.
        Nearest = 1 "",
        Trap = 2 "TRAP",
    }
}

impl From<RoundMode> for Rounding {
    #[inline]
    fn from(mode: RoundMode) -> Self {
        match mode {
            RoundMode::Nearest => Self::Nearest,
            RoundMode::Down => Self::Down,
            RoundMode::Up => Self::Up,
            RoundMode::Zero => Self::Zero,
        }
    }
}

impl FloatSize {
    pub fn ty(self) -> Type {
        match self {
            Self::Half => Type::F16,
            Self::Single => Type::F32,
            Self::Double => Type::F64,
        }
    }
}

impl IntegerSize {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bits8 => 8,
            Self::Bits16 => 16,
            Self::Bits32 => 32,
            Self::Bits64 => 64,
        }
    }
}
