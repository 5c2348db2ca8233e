//! What a row of the table can say.

use shaderlift_ir::{Comparison, Type};

/// How an operand's bits are read. A `Mask` has a bit for each lane, and `Sgpr` is a vector instruction's scalar result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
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
    Mask,
    Sgpr,
}

impl Kind {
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

    pub const fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I4 | Self::I8 | Self::I16 | Self::I24 | Self::I32 | Self::I64)
    }

    pub const fn is_float(self) -> bool {
        self.ty().is_float()
    }

    /// Narrow integers are held extended to 32 bits.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Has no effect on results.
    Ignore,
    /// Is known, and is not translated.
    Refuse,
    Scalar(Scalar),
    Control(Control),
    Vector(Vector, Form),
    /// The same operation on both halves of each register.
    Packed(Vector, Form),
    /// A multiply-add whose sources are singles or halves.
    Mix(Place),
    Dot(Form),
    /// `None` tests a float's class.
    CompareToMask(Option<Comparison>),
    CompareToExec(Option<Comparison>),
    Lane(Lane),
    Memory(Memory),
    Image(Image),
    Interpolate(Step),
    Export,
}

/// A number names the operand that is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Xor,
    AndNot1,
    AndNot2,
    OrNot1,
    OrNot2,
    Nand,
    Nor,
    Xnor,
}

/// Which register numbers M0 is added to. `Split` takes one offset from each half of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    Source,
    Destination,
    Both,
    Split,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Move,
    MoveIf,
    MoveRelative(Relative),
    Select,
    Not,
    Logic(Logic),
    SaveExec(Logic),
    WriteExec(Logic),
    WholeQuads,
    QuadMask,
    Add,
    Sub,
    AddCarry,
    SubBorrow,
    ShiftAdd(u32),
    Mul,
    MulHigh,
    Min,
    Max,
    Abs,
    AbsDiff,
    ShiftLeft,
    ShiftRight,
    Extract,
    FieldMask,
    Extend(u32),
    /// Where the half of each source starts.
    Pack(u32, u32),
    Reverse,
    Replicate,
    CountBits(bool),
    FindLowest(bool),
    FindHighest,
    SetBit(bool),
    TestBit(bool),
    Compare(Comparison),
}

/// A branch is taken when the register is set (`true`) or when it is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    End,
    Invalid,
    Jump,
    IfScc(bool),
    IfVcc(bool),
    IfExec(bool),
    GetPc,
    SetPc,
    SwapPc,
    Call,
    Barrier,
    Invalidate,
    Message,
    RoundMode,
    DenormMode,
    GetRegister,
    SetRegister,
    Clock,
}

/// Where the operands are that an encoding does not spell out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The destination is also the third source.
    Accumulate,
    /// A literal is the second source.
    MulLiteral,
    /// A literal is the third source.
    AddLiteral,
    /// A lane mask is a second result.
    CarryOut,
}

/// The kinds of its operands say whether an operation is on integers or floats. A shift takes its count first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    Move,
    Select,
    Add,
    Sub,
    SubReversed,
    AddCarry,
    SubBorrow,
    SubBorrowReversed,
    Add3,
    Mul,
    MulHigh,
    MulLegacy,
    Mad,
    MadLegacy,
    Fma,
    Min,
    Max,
    Min3,
    Max3,
    Median,
    Not,
    And,
    Or,
    Xor,
    Xnor,
    Or3,
    Xor3,
    AndOr,
    XorAdd,
    ShiftLeft,
    ShiftRight,
    ShiftAdd,
    AddShift,
    ShiftOr,
    Extract,
    Blend,
    FieldMask,
    AlignBits,
    AlignBytes,
    PermuteBytes,
    Reverse,
    CountBits,
    /// Of the high half of the wave, or the low.
    CountLanes(bool),
    FindLowest,
    FindHighest,
    AverageBytes,
    /// Of fields of this width.
    SumDifferences(u32),
    SumDifferencesHigh,
    SumMaskedDifferences,
    PackClamped,
    PackBytes,
    Convert,
    RoundToInt,
    FloorToInt,
    FromByte(u32),
    FromSixteenths,
    InsertByte,
    Normalise,
    /// Signed or not.
    PackNormalised(bool),
    PackHalves,
    Trunc,
    Ceil,
    Round,
    Floor,
    Fract,
    Exp,
    Log,
    Rcp,
    Rsq,
    Sqrt,
    Sin,
    Cos,
    Ldexp,
    Exponent,
    Mantissa,
    CubeFace,
    CubeS,
    CubeT,
    CubeMajor,
    DivideScale,
    DivideFma,
    DivideFixup,
}

/// Moves between lanes or between registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    ReadFirst,
    Read,
    Write,
    /// From the other row of 16, or within the own.
    Permute(bool),
    Swizzle,
    Pull,
    Push,
    Swap,
    SwapRelative,
    MoveRelative(Relative),
}

/// The part of a register that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Load(Place),
    Store(Place),
    LoadFormat(Place),
    StoreFormat(Place),
    /// Scalar, through a V#.
    LoadBuffer,
    StoreBuffer,
    LoadByLane,
    StoreByLane,
    /// Two elements, whose offsets count this many elements.
    LoadPair(u32),
    StorePair(u32),
    SwapPair(u32),
    Atomic(Update),
    /// An atomic that never gives the old value.
    Reduce(Update),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Swap,
    CompareSwap,
    Add,
    Sub,
    SubReversed,
    SubClamped,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    MaskOr,
    Wrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    /// With a level or without.
    Load(bool),
    Store(bool),
    Atomic(Update),
    Size,
    Lod,
    /// With the bits of [`sampling`].
    Sample(u8),
    Gather(u8),
}

/// What a sample takes beside its coordinates.
pub mod sampling {
    pub const OFFSETS: u8 = 1 << 0;
    pub const BIAS: u8 = 1 << 1;
    pub const COMPARE: u8 = 1 << 2;
    pub const GRADIENTS: u8 = 1 << 3;
    pub const HALF_GRADIENTS: u8 = 1 << 4;
    pub const LEVEL: u8 = 1 << 5;
    pub const LEVEL_ZERO: u8 = 1 << 6;
    pub const MIN_LEVEL: u8 = 1 << 7;
}

/// Of interpolation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    First,
    Second,
    Move,
}
