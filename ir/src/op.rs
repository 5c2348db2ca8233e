//! The opcode table. A row gives an opcode's meaning, name, operand and result types and effects;
//! the enum, the builder's methods, the verifier's rules and the text form all follow from it.

use crate::{Builder, Operand, Type, Value};

/// What the table asks of an operand's or a result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Is(Type),
    Int,
    Float,
    /// An integer or a boolean.
    Logic,
    Any,
    /// The type of the first operand whose rule is not `Is`.
    Same,
}

mod rule {
    #![allow(non_upper_case_globals)]
    pub(super) use super::Rule::{Any, Float, Int, Logic, Same};
    use super::{Rule, Type};
    pub(super) const Void: Rule = Rule::Is(Type::Void);
    pub(super) const Bool: Rule = Rule::Is(Type::Bool);
    pub(super) const I32: Rule = Rule::Is(Type::I32);
    pub(super) const I64: Rule = Rule::Is(Type::I64);
    pub(super) const F16: Rule = Rule::Is(Type::F16);
    pub(super) const F32: Rule = Rule::Is(Type::F32);
}

/// The result depends on the operands alone, and equal instructions are merged.
const PURE: u8 = 1;
/// As `PURE`, but so rarely repeated in compiled code that looking for an equal one does not pay.
const ARITH: u8 = 2;
const COMMUTES: u8 = 4;
/// The result depends on memory or on other lanes. Removed when unused, never merged or moved.
const OBSERVES: u8 = 0;
/// Kept even when unused.
const EFFECT: u8 = 8;
const CONTROL: u8 = 16;
/// Takes further operands, which the verifier checks by opcode.
const VARIADIC: u8 = 32;

struct Row {
    name: &'static str,
    operands: &'static [Rule],
    result: Rule,
    flags: u8,
}

macro_rules! opcodes {
    (
        plain { $($(#[$doc:meta])* $op:ident $name:ident ($($arg:ident: $rule:ident),*) -> $result:ident, $flags:expr;)* }
        detailed { $($(#[$ddoc:meta])* $dop:ident $dname:literal ($($drule:ident),*) -> $dresult:ident, $dflags:expr;)* }
    ) => {
        /// An opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
            $($(#[$ddoc])* $dop,)*
        }

        impl Op {
            /// Every opcode, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$op,)* $(Self::$dop,)*];
        }

        const FLAGS: [u8; Op::ALL.len()] = [$($flags,)* $($dflags,)*];
        const ROWS: [Row; Op::ALL.len()] = [
            $(Row { name: stringify!($name), operands: &[$(rule::$rule),*], result: rule::$result, flags: $flags },)*
            $(Row { name: $dname, operands: &[$(rule::$drule),*], result: rule::$dresult, flags: $dflags },)*
        ];

        impl Builder {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $name(&self, $($arg: impl Operand),*) -> Value {
                    #[allow(unused_mut, unused_variables)]
                    let mut same: Option<Type> = None;
                    $(if !matches!(rule::$rule, Rule::Is(_)) && same.is_none() { same = $arg.known_type(self); })*
                    let pick = |rule: Rule| match rule {
                        Rule::Is(ty) => ty,
                        _ => same.unwrap_or(Type::I32),
                    };
                    self.plain(Op::$op, pick(rule::$result), [$($arg.value(self, pick(rule::$rule))),*])
                }
            )*
        }
    };
}

opcodes! {
    // These have a builder method of the same name, whose operands may be literals.
    plain {
        /// Wraps.
        IAdd iadd (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// Wraps.
        ISub isub (a: Int, b: Same) -> Same, PURE;
        /// Wraps.
        IMul imul (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// The high word of the unsigned product.
        UMulHi umul_hi (a: I32, b: I32) -> I32, PURE | COMMUTES;
        /// The high word of the signed product.
        SMulHi smul_hi (a: I32, b: I32) -> I32, PURE | COMMUTES;
        /// Unsigned quotient. `b` must not be 0.
        UDiv udiv (a: I32, b: I32) -> I32, PURE;
        /// The unsigned minimum.
        UMin umin (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// The unsigned maximum.
        UMax umax (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// The signed minimum.
        SMin smin (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// The signed maximum.
        SMax smax (a: Int, b: Same) -> Same, PURE | COMMUTES;
        /// The least integer stays as it is.
        SAbs sabs (a: Int) -> Same, PURE;
        /// Bitwise.
        And and (a: Logic, b: Same) -> Same, PURE | COMMUTES;
        /// Bitwise.
        Or or (a: Logic, b: Same) -> Same, PURE | COMMUTES;
        /// Bitwise.
        Xor xor (a: Logic, b: Same) -> Same, PURE | COMMUTES;
        /// Bitwise.
        Not not (a: Logic) -> Same, PURE;
        /// The count is taken modulo the width, as in every shift.
        Shl shl (a: Int, count: I32) -> Same, PURE;
        /// Shifts zeros in.
        ShrU shr_u (a: Int, count: I32) -> Same, PURE;
        /// Shifts copies of the sign in.
        ShrS shr_s (a: Int, count: I32) -> Same, PURE;
        /// The number of set bits.
        BitCount bit_count (a: I32) -> I32, PURE;
        /// The bits in the opposite order.
        BitReverse bit_reverse (a: I32) -> I32, PURE;
        /// The number of the highest set bit, or all ones for 0.
        FindMsb find_msb (a: I32) -> I32, PURE;
        /// The number of the lowest set bit, or all ones for 0.
        FindLsb find_lsb (a: I32) -> I32, PURE;
        /// An empty field gives 0. Any value results if `start + count` is above 32.
        ExtractU extract_u (a: I32, start: I32, count: I32) -> I32, PURE;
        /// As `extract_u`, with the field's sign extended.
        ExtractS extract_s (a: I32, start: I32, count: I32) -> I32, PURE;
        /// `a == b`.
        IEq ieq (a: Int, b: Same) -> Bool, PURE | COMMUTES;
        /// `a != b`.
        INe ine (a: Int, b: Same) -> Bool, PURE | COMMUTES;
        /// `a < b`, unsigned.
        ULt ult (a: Int, b: Same) -> Bool, PURE;
        /// `a <= b`, unsigned.
        ULe ule (a: Int, b: Same) -> Bool, PURE;
        /// `a < b`, signed.
        SLt slt (a: Int, b: Same) -> Bool, PURE;
        /// `a <= b`, signed.
        SLe sle (a: Int, b: Same) -> Bool, PURE;
        /// Scalars only.
        Select select (condition: Bool, then: Any, otherwise: Same) -> Same, PURE;
        /// Extends with zeros.
        ZExt zext (a: I32) -> I64, PURE;
        /// Extends with copies of the sign.
        SExt sext (a: I32) -> I64, PURE;
        /// The low word.
        Low low (a: I64) -> I32, PURE;
        /// The high word.
        High high (a: I64) -> I32, PURE;
        /// The integer that has these two words.
        Pack pack (low: I32, high: I32) -> I64, PURE;

        /// May carry a [`Rounding`](crate::Rounding), as may `fmul` and `fma`: see [`Builder::rounded`].
        FAdd fadd (a: Float, b: Same) -> Same, ARITH | COMMUTES;
        /// `a - b`.
        FSub fsub (a: Float, b: Same) -> Same, ARITH;
        /// `a * b`.
        FMul fmul (a: Float, b: Same) -> Same, ARITH | COMMUTES;
        /// `a * b + c`, rounded once.
        Fma fma (a: Float, b: Same, c: Same) -> Same, ARITH;
        /// Flips the sign.
        FNeg fneg (a: Float) -> Same, PURE;
        /// Clears the sign.
        FAbs fabs (a: Float) -> Same, PURE;
        /// With one NaN, the other operand. Either zero may result from two of different sign.
        FMin fmin (a: Float, b: Same) -> Same, ARITH | COMMUTES;
        /// As `fmin`.
        FMax fmax (a: Float, b: Same) -> Same, ARITH | COMMUTES;
        /// Clamps to 0..=1. NaN gives 0.
        FSat fsat (a: Float) -> Same, ARITH;
        /// A denormal becomes the zero of its sign.
        FFlush fflush (a: Float) -> Same, PURE;
        /// Rounds down to a whole number.
        FFloor ffloor (a: Float) -> Same, ARITH;
        /// Rounds up to a whole number.
        FCeil fceil (a: Float) -> Same, ARITH;
        /// Rounds toward zero to a whole number.
        FTrunc ftrunc (a: Float) -> Same, ARITH;
        /// Ties go to even.
        FRound fround (a: Float) -> Same, ARITH;
        /// `1 / a`. This and the six functions below are as exact as the host makes them.
        FRcp frcp (a: Float) -> Same, PURE;
        /// `1 / sqrt(a)`.
        FRsq frsq (a: Float) -> Same, ARITH;
        /// The square root.
        FSqrt fsqrt (a: Float) -> Same, ARITH;
        /// Two to the power `a`.
        FExp2 fexp2 (a: F32) -> F32, ARITH;
        /// The logarithm to base two.
        FLog2 flog2 (a: F32) -> F32, ARITH;
        /// Of radians.
        FSin fsin (a: F32) -> F32, ARITH;
        /// Of radians.
        FCos fcos (a: F32) -> F32, ARITH;
        /// The half in the low 16 bits.
        HalfFromBits half_from_bits (a: I32) -> F16, PURE;
        /// A half's bits, with 0 above them.
        HalfBits half_bits (a: F16) -> I32, PURE;

        /// Whether the condition holds in any active lane.
        VoteAny vote_any (condition: Bool) -> Bool, OBSERVES;
        /// Whether the condition holds in every active lane.
        VoteAll vote_all (condition: Bool) -> Bool, OBSERVES;
        /// This lane's bit of a mask: the inverse of `ballot`.
        LaneBit lane_bit (mask: Int) -> Bool, PURE;
        /// Another lane's 32-bit value. Any value results if that lane is inactive or does not exist.
        Shuffle shuffle (a: Any, lane: I32) -> Same, OBSERVES;
        /// The 32-bit value of the lowest active lane.
        ReadFirst read_first (a: Any) -> Same, OBSERVES;
        /// The right pixel's value less the left one's, in this pixel's row of its quad.
        DerivX deriv_x (a: F32) -> F32, OBSERVES;
        /// The lower pixel's value less the upper one's, in this pixel's column of its quad.
        DerivY deriv_y (a: F32) -> F32, OBSERVES;
        /// Whether this invocation runs only to feed derivatives.
        IsHelper is_helper () -> Bool, OBSERVES;
        /// Ticks of a clock that all lanes of a warp share, from any start.
        Clock clock () -> I64, OBSERVES;
        /// Makes this invocation a helper: its outputs and stores are dropped from here on.
        Demote demote () -> Void, EFFECT;
        /// Waits for the group (or patch), and orders all its memory accesses. One that has returned has arrived.
        Barrier barrier () -> Void, EFFECT;
        /// Orders memory accesses among the active lanes of a warp.
        WarpBarrier warp_barrier () -> Void, EFFECT;
    }

    // These carry an `Immediate` or a result type of the caller's choice. Their methods are in `builder/`.
    detailed {
        /// A scalar's bits. It is in no body, and available everywhere.
        Const "const" () -> Any, PURE;
        /// Any value, and not always the same one. Targets give 0.
        Undef "undef" () -> Any, PURE;
        /// Between a type and its [bitcast type](Type::bitcast_type).
        Bitcast "bitcast" (Any) -> Any, PURE;
        /// A helper's parameter, by `Index`.
        Param "param" () -> Any, PURE;
        /// The operand of the edge by which control came to the join just before it.
        Phi "phi" () -> Any, VARIADIC;
        /// Calls the helper of that `Index`, whose result depends on its arguments alone.
        Call "call" () -> Any, VARIADIC;
        /// Calls the helper of that `Index`, which has effects or reads what may change.
        Invoke "invoke" () -> Any, VARIADIC | EFFECT;
        /// A vector of its operands.
        Vector "vector" () -> Any, VARIADIC;
        /// A vector's element, by `Index`.
        Element "element" (Any) -> Any, PURE;

        /// By its `Comparison`.
        FCompare "fcompare" (Float, Same) -> Bool, PURE;
        /// To another float type. May carry a `Rounding`, as may the next two.
        FConvert "fconvert" (Float) -> Float, PURE;
        /// From a signed integer.
        SToF "s_to_f" (Int) -> Float, PURE;
        /// From an unsigned integer.
        UToF "u_to_f" (Int) -> Float, PURE;
        /// Truncates. Any value results if it does not fit: see [`Builder::saturating_to_int`].
        FToS "f_to_s" (Float) -> Int, PURE;
        /// As `f_to_s`, to an unsigned integer.
        FToU "f_to_u" (Float) -> Int, PURE;

        /// Reads memory that cannot change while the shader runs, by its `Access`, at a byte address.
        Read "read" (Int) -> Any, PURE;
        /// Reads memory that may change, by its `Access`, at a byte address.
        Load "load" (Int) -> Any, OBSERVES;
        /// Address, value.
        Store "store" (Int, Any) -> Void, EFFECT;
        /// Address, value, and for `CompareSwap` the value expected. Gives the old value. Relaxed.
        Atomic "atomic" (Int, Any) -> Any, EFFECT | VARIADIC;
        /// Orders this invocation's memory accesses, as seen within a `Scope`.
        Fence "fence" () -> Void, EFFECT;

        /// A probe's `Report` of 32 bits or a boolean. A pass lowers it, so no target sees it.
        Report "report" (Any) -> Void, EFFECT;

        /// A `System` value.
        System "system" () -> Any, PURE;
        /// The 32 bits of an input `Slot`. Per-vertex inputs of tessellation and geometry take the vertex.
        Input "input" () -> Any, PURE | VARIADIC;
        /// A fragment input `Slot`, interpolated at the centroid.
        InputAtCentroid "input_at_centroid" () -> F32, PURE;
        /// A fragment input `Slot`, interpolated at a sample.
        InputAtSample "input_at_sample" (I32) -> F32, PURE;
        /// A fragment input `Slot`, interpolated at x and y pixels from the centre.
        InputAtOffset "input_at_offset" (F32, F32) -> F32, PURE;
        /// Writes the 32 bits of an output `Slot`. Tessellation control writes its own vertex.
        Output "output" (Any) -> Void, EFFECT;
        /// Reads an output `Slot` of tessellation control. A per-vertex one takes the vertex.
        LoadOutput "load_output" () -> Any, OBSERVES | VARIADIC;
        /// To the stream of that `Index`. Outputs keep their values.
        EmitVertex "emit_vertex" () -> Void, EFFECT;
        /// Ends the strip of the stream of that `Index`.
        EndPrimitive "end_primitive" () -> Void, EFFECT;

        /// The fragment's weight of its triangle's vertex `Index`, with perspective.
        Barycentric "barycentric" () -> F32, PURE;
        /// The same, linear on the screen.
        LinearBarycentric "linear_barycentric" () -> F32, PURE;
        /// A fragment input `Slot` at one of its triangle's vertices.
        InputOfVertex "input_of_vertex" (I32) -> F32, PURE;

        /// A word of the task's payload, by its number. See [`Meshing`](crate::Meshing) for this and the next seven.
        LoadPayload "load_payload" (I32) -> I32, PURE;
        /// A word's number, and its value.
        StorePayload "store_payload" (I32, I32) -> Void, EFFECT;
        /// Launches so many mesh groups. Every thread of the task does this, last of all.
        LaunchMeshes "launch_meshes" (I32) -> Void, EFFECT;
        /// The counts of vertices and of primitives. Every thread gives them once, before any output.
        SetMeshSize "set_mesh_size" (I32, I32) -> Void, EFFECT;
        /// A vertex's number, and the 32 bits of its `Slot`.
        VertexOutput "vertex_output" (I32, Any) -> Void, EFFECT;
        /// A primitive's number, and the 32 bits of its `Slot`.
        PrimitiveOutput "primitive_output" (I32, Any) -> Void, EFFECT;
        /// A primitive's number, and an `i32x4` that starts with its vertices.
        PrimitiveIndices "primitive_indices" (I32, Any) -> Void, EFFECT;
        /// A primitive's number, and whether it is dropped.
        CullPrimitive "cull_primitive" (I32, Bool) -> Void, EFFECT;

        /// A bit for each active lane in which the condition holds: `i64` for 64 lanes, `i32` for fewer, or
/// `i32x4` for any number.
        Ballot "ballot" (Bool) -> Any, OBSERVES;
        /// The 32-bit value of the lane whose number in the quad is this one's xor `Index` (1 to 3).
        QuadSwap "quad_swap" (Any) -> Same, OBSERVES;
        /// The 32-bit value of the quad's lane `Index`.
        QuadBroadcast "quad_broadcast" (Any) -> Same, OBSERVES;

        /// Four components, or one `f32` with a `Reference`. See [`ImageAccess`](crate::ImageAccess) for all of these.
        Sample "sample" () -> Any, OBSERVES | VARIADIC;
        /// One component (or comparison) of each of four texels.
        Gather "gather" () -> Any, OBSERVES | VARIADIC;
        /// A texel of a texture, by integer coordinates.
        Fetch "fetch" () -> Any, OBSERVES | VARIADIC;
        /// `i32x4`: the size in each dimension, then the layers of an array, then zeros.
        ImageSize "image_size" () -> Any, OBSERVES | VARIADIC;
        /// The number of levels.
        ImageLevels "image_levels" () -> I32, OBSERVES | VARIADIC;
        /// The number of samples of each texel.
        ImageSamples "image_samples" () -> I32, OBSERVES | VARIADIC;
        /// `f32x4`: the level that would be read, the level before clamping, and two zeros.
        ImageLod "image_lod" () -> Any, OBSERVES | VARIADIC;
        /// A texel of a storage image. Zeros when out of range.
        ImageLoad "image_load" () -> Any, OBSERVES | VARIADIC;
        /// Does nothing when out of range.
        ImageStore "image_store" () -> Void, EFFECT | VARIADIC;
        /// Gives the old value; when out of range it does nothing and gives 0.
        ImageAtomic "image_atomic" () -> Any, EFFECT | VARIADIC;

        /// Opens the first arm, which the lanes take where the condition holds.
        If "if" (Bool) -> Void, CONTROL;
        /// Ends the first arm and opens the second. Every `if` has one.
        Else "else" () -> Void, CONTROL;
        /// Where the two arms join.
        EndIf "end_if" () -> Void, CONTROL;
        /// A loop's header, where its entry joins each `continue`.
        Loop "loop" () -> Void, CONTROL | EFFECT;
        /// Where a loop's `break`s join.
        EndLoop "end_loop" () -> Void, CONTROL | EFFECT;
        /// Leaves the innermost loop.
        Break "break" () -> Void, CONTROL | EFFECT;
        /// Goes back to the innermost loop's header.
        Continue "continue" () -> Void, CONTROL | EFFECT;
        /// Takes a helper's result, if it has one.
        Return "return" () -> Void, CONTROL | EFFECT | VARIADIC;
    }
}

impl Op {
    /// Its name in the text form.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    #[inline]
    const fn is(self, flags: u8) -> bool {
        FLAGS[self as usize] & flags != 0
    }

    /// Whether the result depends on the operands alone, so that the instruction may be moved.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.is(PURE | ARITH) || matches!(self, Self::Call | Self::Vector)
    }

    /// Whether the instruction is kept even when its result is unused.
    #[inline]
    pub const fn has_effect(self) -> bool {
        self.is(EFFECT)
    }

    /// Whether it marks a construct, or leaves one.
    #[inline]
    pub const fn is_control(self) -> bool {
        self.is(CONTROL)
    }

    /// Whether reaching the instruction takes an [edge](crate::Function::edge) into a join.
    #[inline]
    pub const fn is_edge(self) -> bool {
        matches!(self, Self::Else | Self::EndIf | Self::Loop | Self::Break | Self::Continue)
    }

    /// Whether it takes an [`ImageAccess`](crate::ImageAccess).
    #[inline]
    pub const fn is_image(self) -> bool {
        Self::Sample as u8 <= self as u8 && self as u8 <= Self::ImageAtomic as u8
    }

    /// Whether it is an ordinary instruction of the body whose operands are all inline. The sweeps over a function have
    /// a short path for these, which leaves out constants, casts, phis, control flow and pooled operands.
    #[inline]
    pub(crate) fn is_simple(self) -> bool {
        static TABLE: [bool; Op::ALL.len()] = {
            use Op::*;
            let mut table = [false; _];
            let mut number = 0;
            while number < table.len() {
                let op = Op::ALL[number];
                let is_special = matches!(op, Const | Undef | Bitcast | Phi | Call | Invoke | Vector);
                table[number] = !(is_special || op.is_image() || op.is_control());
                number += 1;
            }
            table
        };
        TABLE[self as usize]
    }

    /// Whether it is an image instruction or control flow. Those end the table.
    #[inline]
    pub(crate) const fn is_image_or_control(self) -> bool {
        self as u8 >= Self::Sample as u8
    }

    /// Whether it is an image instruction that needs a sampler.
    pub const fn takes_sampler(self) -> bool {
        matches!(self, Self::Sample | Self::Gather | Self::ImageLod)
    }

    pub(crate) const fn takes_rounding(self) -> bool {
        matches!(self, Self::FAdd | Self::FMul | Self::Fma | Self::FConvert | Self::SToF | Self::UToF)
    }

    pub(crate) const fn takes_slot(self) -> bool {
        use Op::*;
        matches!(self, Input | InputAtCentroid | InputAtSample | InputAtOffset | Output | LoadOutput)
            || matches!(self, InputOfVertex | VertexOutput | PrimitiveOutput)
    }

    pub(crate) const fn needs_immediate(self) -> bool {
        use Op::*;
        self.takes_slot()
            || matches!(
                self,
                Param | Call | Invoke | Element | FCompare | Read | Load | Store | Atomic | Fence | System | Report
            )
            || matches!(self, EmitVertex | EndPrimitive | QuadSwap | QuadBroadcast | Barycentric | LinearBarycentric)
    }

    #[inline]
    pub(crate) const fn is_numbered(self) -> bool {
        self.is(PURE)
    }

    #[inline]
    pub(crate) const fn commutes(self) -> bool {
        self.is(COMMUTES)
    }

    /// The fixed operands' rules, the result's, and whether more operands may follow.
    pub(crate) const fn signature(self) -> (&'static [Rule], Rule, bool) {
        let row = &ROWS[self as usize];
        (row.operands, row.result, row.flags & VARIADIC != 0)
    }
}

/// A set of opcodes. A function keeps the set that it uses, so a pass with nothing to do costs nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpSet([u64; 3]);

const _: () = assert!(Op::ALL.len() <= 192);

impl OpSet {
    /// The opcodes that make a function's result depend on more than its arguments, or that give it an effect.
    pub(crate) const IMPURE: Self = {
        let mut set = Self([0; 3]);
        let mut number = 0;
        while number < Op::ALL.len() {
            let op = Op::ALL[number];
            if !(op.is_pure() || op.is_control() || matches!(op, Op::Phi)) {
                set.0[number / 64] |= 1 << (number % 64);
            }
            number += 1;
        }
        set
    };

    /// The set of these opcodes.
    pub const fn of(ops: &[Op]) -> Self {
        let mut bits = [0; 3];
        let mut i = 0;
        while i < ops.len() {
            bits[ops[i] as usize / 64] |= 1 << (ops[i] as u32 % 64);
            i += 1;
        }
        Self(bits)
    }

    /// From a byte of 0 or 1 for each opcode.
    pub(crate) fn from_bytes(bytes: &[u8; 256]) -> Self {
        // The product gathers the low bit of each byte in the top byte.
        let gather = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let eights = bytes.as_chunks::<8>().0;
        Self(std::array::from_fn(|word| u64::from_le_bytes(std::array::from_fn(|at| gather(&eights[8 * word + at])))))
    }

    /// Whether an opcode is in the set.
    #[inline]
    pub const fn contains(self, op: Op) -> bool {
        self.0[op as usize / 64] >> (op as u32 % 64) & 1 != 0
    }

    /// Whether the two sets have an opcode in common.
    #[inline]
    pub const fn meets(self, other: Self) -> bool {
        (self.0[0] & other.0[0]) | (self.0[1] & other.0[1]) | (self.0[2] & other.0[2]) != 0
    }
}

// `is_image_or_control` relies on the table's order.
const _: () = {
    let mut number = 0;
    while number < Op::ALL.len() {
        let op = Op::ALL[number];
        assert!(op.is_image_or_control() == (op.is_image() || op.is_control()));
        number += 1;
    }
};
