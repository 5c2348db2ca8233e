//! What a row of the table can say that its instruction does.
//!
//! An action names an operation and no width or sign, which come from the kinds of the operands. So `v_min_u16`,
//! `v_min_i32` and `v_min_f64` are all [`Vector::Min`]. Below, `x`, `y` and `z` stand for the three sources.

use shaderlift_ir::Comparison;

/// What an instruction does. Each variant has its routine in the `lift` folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The instruction has no effect on results.
    Ignore,
    /// The instruction is known, but is not translated.
    Refuse,
    /// Arithmetic on SGPRs.
    Scalar(Scalar),
    /// Control flow, or a change of the wave's state.
    Control(Control),
    /// Arithmetic on VGPRs.
    Vector(Vector, Form),
    /// The same operation on both halves of each register.
    Packed(Vector, Form),
    /// A multiply-add whose sources are singles or halves, and whose result goes to this part of its register.
    Mix(RegisterPart),
    /// The dot product of the fields of `x` and `y`, plus `z`.
    Dot(Form),
    /// Four sums of absolute differences: between the bytes of `y`, and those of `x` from each of its first four bytes
    /// on. Each is added to a quarter of `z`. With `true`, the bytes where `y` has zero are skipped.
    SlidingDifferences(bool),
    /// A comparison that writes a lane mask. `None` tests a float's class.
    CompareToMask(Option<Comparison>),
    /// A comparison that writes EXEC. `None` tests a float's class.
    CompareToExec(Option<Comparison>),
    /// A move between lanes or between registers.
    Lane(Lane),
    /// A memory access. The encoding says to which memory.
    Memory(Memory),
    /// An image access.
    Image(Image),
    /// Tests a ray against a node of a tree, whose pointer has 64 bits (`true`) or 32.
    IntersectRay(bool),
    /// A step in the interpolation of a pixel's input.
    Interpolate(InterpolationStep),
    /// The same, for an input that has two halves in each word.
    InterpolateHalf(HalfStep),
    /// Sends outputs to the fixed-function hardware.
    Export,
}

/// A bitwise operation on `x` and `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// `x & y`
    And,
    /// `x | y`
    Or,
    /// `x ^ y`
    Xor,
    /// `!x & y`
    AndNot1,
    /// `x & !y`
    AndNot2,
    /// `!x | y`
    OrNot1,
    /// `x | !y`
    OrNot2,
    /// `!(x & y)`
    Nand,
    /// `!(x | y)`
    Nor,
    /// `!(x ^ y)`
    Xnor,
}

/// Says to which register numbers a relative move adds M0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    /// To the source's.
    Source,
    /// To the destination's.
    Destination,
    /// To both.
    Both,
    /// The low half of M0 is added to the source's, and the high half to the destination's.
    Split,
}

/// An operation of the scalar unit. Most also set SCC, to a carry or to whether the result is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Copies `x`.
    Move,
    /// Copies `x` if SCC is set.
    MoveIf,
    /// Copies between registers whose numbers depend on M0.
    MoveRelative(Relative),
    /// `x` if SCC is set, and otherwise `y`.
    Select,
    /// `!x`
    Not,
    /// A bitwise operation.
    Logic(Logic),
    /// Combines `x` into EXEC, and returns the old EXEC.
    SaveExec(Logic),
    /// Combines `x` into EXEC, and returns the new EXEC.
    WriteExec(Logic),
    /// Sets all four bits of each quad that has any set.
    WholeQuads,
    /// Returns one bit for each quad, which is set if the quad has any set.
    QuadMask,
    /// `x + y`
    Add,
    /// `x - y`
    Sub,
    /// `x + y + SCC`
    AddCarry,
    /// `x - y - SCC`
    SubBorrow,
    /// Shifts `x` left by this count, and adds `y`.
    ShiftAdd(u32),
    /// The low word of `x * y`.
    Mul,
    /// The high word of `x * y`.
    MulHigh,
    /// The lesser source.
    Min,
    /// The greater source.
    Max,
    /// `|x|`
    Abs,
    /// `|x - y|`
    AbsDiff,
    /// `x << y`
    ShiftLeft,
    /// `x >> y`
    ShiftRight,
    /// Extracts a bit field of `x`. The halves of `y` hold its start and its width.
    Extract,
    /// A mask of `x` ones that starts at bit `y`.
    FieldMask,
    /// Extends the sign of this many bits.
    Extend(u32),
    /// Joins one half of each source. The numbers are the bits at which those halves start.
    Pack(u32, u32),
    /// Reverses the order of the bits.
    Reverse,
    /// Doubles each bit of a word.
    Replicate,
    /// Counts the bits that have this value.
    CountBits(bool),
    /// Finds the lowest bit that has this value.
    FindLowest(bool),
    /// Counts the leading zeros, or the leading sign bits.
    FindHighest,
    /// Gives bit `x` of the destination this value.
    SetBit(bool),
    /// Sets SCC to whether bit `y` of `x` has this value.
    TestBit(bool),
    /// Sets SCC to the result of a comparison.
    Compare(Comparison),
}

/// An instruction that transfers control, or that reads or changes the wave's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Ends the wave.
    End,
    /// The padding that follows a program.
    Padding,
    /// Branches always.
    Jump,
    /// Branches if SCC has this value.
    IfScc(bool),
    /// Branches if VCC is not zero (`true`), or if it is (`false`).
    IfVcc(bool),
    /// Branches if EXEC is not zero (`true`), or if it is (`false`).
    IfExec(bool),
    /// Returns the address of the next instruction.
    GetPc,
    /// Jumps to a computed address.
    SetPc,
    /// Calls a computed address.
    SwapPc,
    /// Calls a relative address.
    Call,
    /// Waits for the other waves of the group.
    Barrier,
    /// Invalidates a cache of scalar loads.
    InvalidateScalar,
    /// Invalidates the first vector cache, which serves one group.
    InvalidateL0,
    /// Invalidates the second vector cache.
    InvalidateL1,
    /// Sends a message to the fixed-function hardware.
    Message,
    /// Sets how floats round.
    RoundMode,
    /// Sets whether denormals are kept.
    DenormMode,
    /// Reads a field of a hardware register.
    GetRegister,
    /// Writes a field of a hardware register.
    SetRegister,
    /// Reads the shader's cycle counter.
    Clock,
    /// Reads the device's timer, which runs at a fixed rate.
    RealTime,
}

/// Says where those operands are that an encoding has no field for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// There are none.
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

/// An operation of the vector unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    /// Copies `x`.
    Move,
    /// `y` in the lanes of the mask `z`, and `x` in the others.
    Select,
    /// `x + y`
    Add,
    /// `x - y`
    Sub,
    /// `y - x`
    SubReversed,
    /// `x + y`, with a carry out and perhaps a carry in.
    AddCarry,
    /// `x - y`, with a borrow out and perhaps a borrow in.
    SubBorrow,
    /// `y - x`, with a borrow out and perhaps a borrow in.
    SubBorrowReversed,
    /// `x + y + z`
    Add3,
    /// `x * y`
    Mul,
    /// The high word of `x * y`.
    MulHigh,
    /// `x * y`, where zero times anything is zero.
    MulLegacy,
    /// The same, but the lowest float if `y` is that or a NaN, or if `z` is not above zero.
    MulLighting,
    /// `x * y + z`. A float product is rounded before the addition.
    Mad,
    /// `x * y + z`, where zero times anything is zero.
    MadLegacy,
    /// `x * y + z`, rounded once.
    Fma,
    /// The lesser of two sources.
    Min,
    /// The greater of two sources.
    Max,
    /// The least of three sources.
    Min3,
    /// The greatest of three sources.
    Max3,
    /// The middle one of three sources.
    Median,
    /// `!x`
    Not,
    /// `x & y`
    And,
    /// `x | y`
    Or,
    /// `x ^ y`
    Xor,
    /// `!(x ^ y)`
    Xnor,
    /// `x | y | z`
    Or3,
    /// `x ^ y ^ z`
    Xor3,
    /// `(x & y) | z`
    AndOr,
    /// `(x ^ y) + z`
    XorAdd,
    /// `y << x`. The count comes first.
    ShiftLeft,
    /// `y >> x`. The count comes first.
    ShiftRight,
    /// `(x << y) + z`
    ShiftAdd,
    /// `(x + y) << z`
    AddShift,
    /// `(x << y) | z`
    ShiftOr,
    /// Extracts `z` bits of `x`, from bit `y` on.
    Extract,
    /// The bits of `y` where `x` has ones, and those of `z` elsewhere.
    Blend,
    /// A mask of `x` ones that starts at bit `y`.
    FieldMask,
    /// Shifts the pair `x:y` right by `z` bits.
    AlignBits,
    /// Shifts the pair `x:y` right by `z` bytes.
    AlignBytes,
    /// Each byte of `z` selects a byte of the pair `x:y`.
    PermuteBytes,
    /// Reverses the order of the bits.
    Reverse,
    /// The number of ones in `x`, plus `y`.
    CountBits,
    /// The number of lower lanes in the mask `x`, plus `y`. The mask covers the wave's high half (`true`) or its low.
    CountLanes(bool),
    /// Finds the lowest one.
    FindLowest,
    /// Counts the leading zeros, or the leading sign bits.
    FindHighest,
    /// Averages each pair of bytes. `z` says which round up.
    AverageBytes,
    /// The sum of the absolute differences between fields of this width, plus `z`.
    SumDifferences(u32),
    /// The sum of the absolute differences between bytes, shifted to the high half, plus `z`.
    SumDifferencesHigh,
    /// The sum of the absolute differences between bytes, but for those where `y` has zero, plus `z`.
    SumMaskedDifferences,
    /// Clamps two integers to 16 bits and packs them.
    PackClamped,
    /// Clamps the two halves of `x` to unsigned bytes and packs them.
    PackBytes,
    /// Converts from the source's kind to the destination's.
    Convert,
    /// `floor(x + 0.5)`, as an integer.
    RoundToInt,
    /// `floor(x)`, as an integer.
    FloorToInt,
    /// Converts the byte with this number to a float.
    FromByte(u32),
    /// Converts four signed bits, which count sixteenths, to a float.
    FromSixteenths,
    /// Converts `x` to a byte, which replaces byte `y` of `z`.
    InsertByte,
    /// Converts a float to a normalised integer of 16 bits.
    Normalise,
    /// Converts two floats to normalised integers of 16 bits, signed (`true`) or not, and packs them.
    PackNormalised(bool),
    /// Converts two singles to halves, towards zero, and packs them.
    PackHalves,
    /// Rounds towards zero.
    Trunc,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest whole number, and a tie to the even one.
    Round,
    /// Rounds down.
    Floor,
    /// `x - floor(x)`
    Fract,
    /// Two to the power `x`.
    Exp,
    /// The logarithm to base two.
    Log,
    /// `1 / x`
    Rcp,
    /// `1 / sqrt(x)`
    Rsq,
    /// The square root.
    Sqrt,
    /// The sine of an angle in revolutions.
    Sin,
    /// The cosine of an angle in revolutions.
    Cos,
    /// Segment `y` of the bits of 2/π that matter to the angle `x`.
    TwoOverPi,
    /// `x` times two to the power `y`.
    Ldexp,
    /// The exponent that C's `frexp` returns.
    Exponent,
    /// The mantissa that C's `frexp` returns.
    Mantissa,
    /// The number of the cube face that the direction `(x, y, z)` points at.
    CubeFace,
    /// The direction's first coordinate on that face.
    CubeS,
    /// The direction's second coordinate on that face.
    CubeT,
    /// Twice the direction's largest component.
    CubeMajor,
    /// Scales an operand of a division.
    DivideScale,
    /// The last step of a division, which scales the quotient back.
    DivideFma,
    /// Handles the special values of a division.
    DivideFixup,
}

/// A move between lanes or between registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Copies the first active lane's value to an SGPR.
    ReadFirst,
    /// Copies a given lane's value to an SGPR.
    Read,
    /// Copies an SGPR to a given lane.
    Write,
    /// Each lane reads any lane of the neighbouring row of 16 (`true`), or of its own row.
    Permute(bool),
    /// Each lane reads another by a fixed pattern.
    Swizzle,
    /// Each lane reads the lane that it names.
    Pull,
    /// Each lane writes to the lane that it names.
    Push,
    /// Exchanges two VGPRs.
    Swap,
    /// Exchanges two VGPRs whose numbers depend on M0.
    SwapRelative,
    /// Copies between VGPRs whose numbers depend on M0.
    MoveRelative(Relative),
}

/// The part of a register that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterPart {
    /// All 32 bits.
    Whole,
    /// The low 16 bits.
    Low,
    /// The high 16 bits.
    High,
}

impl RegisterPart {
    /// Returns the bit at which the part starts.
    pub const fn start(self) -> u32 {
        match self {
            Self::Whole | Self::Low => 0,
            Self::High => 16,
        }
    }
}

/// An access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Loads bytes as they are.
    Load(RegisterPart),
    /// Stores bytes as they are.
    Store(RegisterPart),
    /// Loads an element and converts it from its format.
    LoadFormat(RegisterPart),
    /// Converts an element to its format and stores it.
    StoreFormat(RegisterPart),
    /// A scalar load through a buffer descriptor.
    LoadBuffer,
    /// A scalar store through a buffer descriptor.
    StoreBuffer,
    /// Each lane loads the word that its own number indexes.
    LoadByLane,
    /// Each lane stores the word that its own number indexes.
    StoreByLane,
    /// Loads two elements. Their offsets count in units of this many elements.
    LoadPair(u32),
    /// Stores two elements, with offsets as for a load.
    StorePair(u32),
    /// Exchanges two elements atomically, with offsets as for a load.
    SwapPair(u32),
    /// Adds the number of active lanes to a counter, or subtracts it. Each of those lanes receives the old count.
    Count(Update),
    /// An atomic that can return the old value.
    Atomic(Update),
    /// An atomic that never returns the old value.
    Reduce(Update),
    /// The same, with its `data` taken from another place in memory.
    ReduceFromMemory(Update),
    /// A scalar atomic through a buffer descriptor.
    AtomicBuffer(Update),
}

impl Memory {
    /// Returns whether it is a scalar access through a buffer descriptor.
    pub const fn is_of_scalar_buffer(self) -> bool {
        matches!(self, Self::LoadBuffer | Self::StoreBuffer | Self::AtomicBuffer(_))
    }
}

/// What an atomic stores, given the `old` value in memory and its operands `data` and `other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// `data`
    Swap,
    /// `data` if `old == other`, and otherwise `old`.
    CompareSwap,
    /// `old + data`
    Add,
    /// `old - data`
    Sub,
    /// `data - old`
    SubReversed,
    /// `old - data`, but no less than zero.
    SubClamped,
    /// The lesser of `old` and `data`.
    Min,
    /// The greater of `old` and `data`.
    Max,
    /// `old & data`
    And,
    /// `old | data`
    Or,
    /// `old ^ data`
    Xor,
    /// `old + 1`, or zero if `old >= data`.
    Increment,
    /// `old - 1`, or `data` if `old` is zero or above `data`.
    Decrement,
    /// `(old & !data) | other`
    MaskOr,
    /// `old - data` if `old >= data`, and otherwise `old + other`.
    Wrap,
}

impl Update {
    /// Returns whether the update has the operand `other`.
    pub const fn has_two_operands(self) -> bool {
        matches!(self, Self::CompareSwap | Self::MaskOr | Self::Wrap)
    }
}

/// An access to an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    /// Loads a texel, from a given level (`true`) or from the first.
    Load(bool),
    /// Stores a texel, to a given level (`true`) or to the first.
    Store(bool),
    /// Loads the bits of a texel as they are, from a given level (`true`) or from the first.
    LoadPacked(bool),
    /// The same, but a texel that is narrower than a word has its sign extended.
    LoadPackedSigned(bool),
    /// Stores them.
    StorePacked(bool),
    /// Loads the first component of up to four samples of a texel.
    LoadSamples,
    /// Gathers one component of four texels in a row.
    GatherRow,
    /// Updates a texel atomically.
    Atomic(Update),
    /// Returns the image's size and its number of levels.
    Size,
    /// Returns the level of detail that a sample would use.
    Lod,
    /// Samples, in the way that the bits of [`sampling`] say.
    Sample(u16),
    /// Gathers one component of four texels, in the way that the bits of [`sampling`] say.
    Gather(u16),
}

/// The variations of a sample. Each but the last adds operands or fixes one.
pub mod sampling {
    /// Texel offsets.
    pub const OFFSETS: u16 = 1 << 0;
    /// A bias on the level of detail.
    pub const BIAS: u16 = 1 << 1;
    /// A reference value for a depth comparison.
    pub const COMPARE: u16 = 1 << 2;
    /// Explicit gradients.
    pub const GRADIENTS: u16 = 1 << 3;
    /// The gradients are halves.
    pub const HALF_GRADIENTS: u16 = 1 << 4;
    /// An explicit level.
    pub const LEVEL: u16 = 1 << 5;
    /// The level is zero.
    pub const LEVEL_ZERO: u16 = 1 << 6;
    /// A lower bound on the level.
    pub const MIN_LEVEL: u16 = 1 << 7;
    /// One of the console's `_a` forms, whose code sets extra bits in the sampler descriptor.
    pub const A_FORM: u16 = 1 << 8;
}

/// A step in the interpolation of a pixel's input from its values `p0`, `p1` and `p2` at the vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpolationStep {
    /// Computes `p0 + i * (p1 - p0)`.
    First,
    /// Adds `j * (p2 - p0)`.
    Second,
    /// Copies `p0` or one of the two differences.
    Move,
}

/// A step in the interpolation of a half. The first gives a single, which the second takes as its third source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfStep {
    /// Computes `p0 + i * (p1 - p0)`.
    First,
    /// The same, but the first `p0` is the third source.
    FirstFromRegister,
    /// Adds `j * (p2 - p0)`, and rounds to a half.
    Second,
}
