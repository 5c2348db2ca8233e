//! The compile-time part of an instruction, beside its opcode and operands.

use serde::{Deserialize, Serialize};

use crate::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Immediate {
    #[default]
    None,
    Index(u8),
    /// Never `Nearest`, which is `None`.
    Rounding(Rounding),
    Comparison(Comparison),
    Access(Access),
    Atomic(Space, AtomicOp),
    Scope(Scope),
    System(System),
    Slot(Slot),
    Report(Report),
}

impl Immediate {
    #[inline]
    pub const fn is_none(self) -> bool {
        matches!(self, Self::None)
    }

    /// A cheap stand-in for a hash: equal immediates give equal numbers.
    #[inline]
    pub(crate) const fn digest(self) -> u8 {
        match self {
            Self::Index(number)
            | Self::Access(Access { space: Space::Bank(number), .. })
            | Self::Slot(Slot::Generic(number) | Slot::Patch(number)) => number,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    #[default]
    Nearest,
    Down,
    Up,
    Zero,
}

impl From<Rounding> for Immediate {
    fn from(rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest { Self::None } else { Self::Rounding(rounding) }
    }
}

/// A float comparison. Its number has a bit for each outcome that makes it true: less (1), equal (2),
/// greater (4) and unordered (8). NVIDIA and AMD number theirs the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Never,
    Lt,
    Eq,
    Le,
    Gt,
    Ne,
    Ge,
    Ordered,
    Unordered,
    LtOrNan,
    EqOrNan,
    LeOrNan,
    GtOrNan,
    NeOrNan,
    GeOrNan,
    Always,
}

impl Comparison {
    pub const fn from_bits(bits: u32) -> Self {
        use Comparison::*;
        let ordered = [Never, Lt, Eq, Le, Gt, Ne, Ge, Ordered];
        let unordered = [Unordered, LtOrNan, EqOrNan, LeOrNan, GtOrNan, NeOrNan, GeOrNan, Always];
        if bits & 8 == 0 { ordered[bits as usize & 7] } else { unordered[bits as usize & 7] }
    }

    pub const fn negated(self) -> Self {
        Self::from_bits(!(self as u32))
    }
}

/// Where a memory access goes. Addresses count bytes: `i64` in `Global` and `Host`, else `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// The guest's constant bank of this number. Whole words only.
    Bank(u8),
    /// [`Module::data`](crate::Module::data). Whole words only.
    Data,
    /// The host's root block. Whole words only.
    Root,
    /// An entry of [`Module::buffers`](crate::Module::buffers).
    Buffer(u8),
    Shared,
    Local,
    /// Guest addresses. Passes turn these into `Buffer` or `Host`, so no target sees them.
    Global,
    /// The host's device addresses.
    Host,
}

impl Space {
    pub const fn address_type(self) -> Type {
        if matches!(self, Self::Global | Self::Host) { Type::I64 } else { Type::I32 }
    }
}

/// How much an access moves, and how its address is aligned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Extent {
    /// The whole value (`i32`, `f32`, `i64`, `i32x2` or `i32x4`), aligned to its size.
    #[default]
    Whole,
    /// The whole value, aligned to 4 only.
    Words,
    /// The low byte of an `i32`. A load extends it with zeros.
    Byte,
    /// The low 16 bits of an `i32`, aligned to 2.
    Short,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub space: Space,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extent: Extent,
    /// Other groups may write or read the place meanwhile, so no cache may keep it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub coherent: bool,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Access {
    /// The bytes moved, for a value of this type.
    pub const fn bytes(self, ty: Type) -> u32 {
        match self.extent {
            Extent::Whole | Extent::Words => ty.bits() / 8,
            Extent::Byte => 1,
            Extent::Short => 2,
        }
    }

    pub const fn alignment(self, ty: Type) -> u32 {
        if matches!(self.extent, Extent::Words) { 4 } else { self.bytes(ty) }
    }
}

impl From<Space> for Access {
    fn from(space: Space) -> Self {
        Self { space, extent: Extent::Whole, coherent: false }
    }
}

/// What every target can do atomically, on `i32` or `i64`. [`Builder::atomic_update`](crate::Builder::atomic_update)
/// makes the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    #[default]
    Add,
    UMin,
    UMax,
    SMin,
    SMax,
    And,
    Or,
    Xor,
    Swap,
    CompareSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
    Group,
    Device,
}

/// What a probe tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Report {
    /// The guest instruction's result of this number.
    Value(u8),
    LoopCap,
    Trap,
}

/// A value that the launch gives. A number picks x, y, z or w.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum System {
    LocalId(u8),
    /// The local id as one number, x running fastest.
    LocalIndex,
    GroupId(u8),
    GroupCount(u8),
    /// This lane's number in its warp.
    Lane,
    /// This lane's number in its quad: bit 0 is the right column, bit 1 the lower row.
    QuadLane,
    /// This warp's number in its group.
    Warp,
    /// Includes the base vertex.
    VertexIndex,
    /// Includes the base instance.
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    /// The control point of tessellation control, or the instance of a geometry shader.
    Invocation,
    PrimitiveId,
    PatchVertices,
    TessCoord(u8),
    /// The pixel's centre, its depth, and 1/w.
    FragCoord(u8),
    PointCoord(u8),
    FrontFacing,
    SampleId,
    SamplePosition(u8),
    SampleMask,
    /// The bytes bound to the guest's constant bank of this number.
    BankSize(u8),
}

impl System {
    pub const fn ty(self) -> Type {
        match self {
            Self::TessCoord(_) | Self::FragCoord(_) | Self::PointCoord(_) | Self::SamplePosition(_) => Type::F32,
            Self::FrontFacing => Type::Bool,
            _ => Type::I32,
        }
    }
}

/// One word of a stage's interface. It is read or written as `f32` or `i32`, and the bits are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Slot {
    /// 4 x location + component, below 128.
    Generic(u8),
    /// Per patch: 4 x location + component, below 128.
    Patch(u8),
    Position(u8),
    PointSize,
    ClipDistance(u8),
    Layer,
    Viewport,
    /// A bit for each viewport that gets the primitive.
    ViewportMask,

    /// What a geometry shader hands to the fragment stage.
    PrimitiveId,
    TessOuter(u8),
    TessInner(u8),
    /// 4 x target + component, below 32.
    Color(u8),
    Depth,
    SampleMask,
}

impl Slot {
    pub const fn is_per_patch(self) -> bool {
        matches!(self, Self::Patch(_) | Self::TessOuter(_) | Self::TessInner(_))
    }
}
