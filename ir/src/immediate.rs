//! The compile-time part of an instruction, beside its opcode and operands.

use serde::{Deserialize, Serialize};

use crate::Type;

/// An instruction's compile-time operand. The opcode says which kind it takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Immediate {
    /// The opcode takes none.
    #[default]
    None,
    /// A parameter, helper, element, lane, vertex or stream, by number.
    Index(u8),
    /// Never `Nearest`, which is `None`.
    Rounding(Rounding),
    /// What an `fcompare` tests.
    Comparison(Comparison),
    /// Where a read, load or store goes.
    Access(Access),
    /// Where an atomic goes, and what it does.
    Atomic(Space, AtomicOp),
    /// How far a fence reaches.
    Scope(Scope),
    /// Which value of the launch is read.
    System(System),
    /// Which word of the interface is read or written.
    Slot(Slot),
    /// What a probe reports.
    Report(Report),
}

impl Immediate {
    /// Whether there is no immediate.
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

/// The rounding modes of IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    /// Ties go to even.
    #[default]
    Nearest,
    /// Toward negative infinity.
    Down,
    /// Toward positive infinity.
    Up,
    /// Toward zero.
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
    /// False.
    Never,
    /// Less.
    Lt,
    /// Equal.
    Eq,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Less or greater. False for a NaN.
    Ne,
    /// Greater or equal.
    Ge,
    /// Neither is a NaN.
    Ordered,
    /// Either is a NaN.
    Unordered,
    /// Less, or unordered.
    LtOrNan,
    /// Equal, or unordered.
    EqOrNan,
    /// Not greater.
    LeOrNan,
    /// Greater, or unordered.
    GtOrNan,
    /// Not equal.
    NeOrNan,
    /// Not less.
    GeOrNan,
    /// True.
    Always,
}

impl Comparison {
    /// The comparison whose number is the low four bits.
    pub const fn from_bits(bits: u32) -> Self {
        use Comparison::*;
        let ordered = [Never, Lt, Eq, Le, Gt, Ne, Ge, Ordered];
        let unordered = [Unordered, LtOrNan, EqOrNan, LeOrNan, GtOrNan, NeOrNan, GeOrNan, Always];
        if bits & 8 == 0 { ordered[bits as usize & 7] } else { unordered[bits as usize & 7] }
    }

    /// The comparison that holds exactly when this one does not.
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
    /// The memory that a group shares.
    Shared,
    /// An invocation's private memory.
    Local,
    /// Guest addresses. Passes turn these into `Buffer` or `Host`, so no target sees them.
    Global,
    /// The host's device addresses.
    Host,
}

impl Space {
    /// The type of an address in this space.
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

/// Where a read, load or store goes, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// Its address space.
    pub space: Space,
    /// Its size and alignment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extent: Extent,
    /// Other groups may write or read the place meanwhile, so no cache may keep it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub coherent: bool,
    /// No other thread writes the place while the shader runs, so a load needs no order with their accesses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub invariant: bool,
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

    /// What the address is a multiple of, for a value of this type.
    pub const fn alignment(self, ty: Type) -> u32 {
        if matches!(self.extent, Extent::Words) { 4 } else { self.bytes(ty) }
    }
}

impl From<Space> for Access {
    fn from(space: Space) -> Self {
        Self { space, extent: Extent::Whole, coherent: false, invariant: false }
    }
}

/// What every target can do atomically, on `i32` or `i64`. [`Builder::atomic_update`](crate::Builder::atomic_update)
/// makes the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    /// Adds, and wraps.
    #[default]
    Add,
    /// Keeps the unsigned minimum.
    UMin,
    /// Keeps the unsigned maximum.
    UMax,
    /// Keeps the signed minimum.
    SMin,
    /// Keeps the signed maximum.
    SMax,
    /// Clears bits.
    And,
    /// Sets bits.
    Or,
    /// Flips bits.
    Xor,
    /// Stores the value.
    Swap,
    /// Stores the value if the place holds what is expected.
    CompareSwap,
}

/// The invocations that a fence orders accesses for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
    /// Those of this group.
    Group,
    /// All on the device.
    Device,
}

/// What a probe tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Report {
    /// The guest instruction's result of this number.
    Value(u8),
    /// A loop has run for more iterations than the cap allows.
    LoopCap,
    /// An instruction that could not be translated was reached.
    Trap,
    /// A guest instruction was reached. The operand says whether it takes effect. Only a literal lift has this.
    Reached,
    /// The operand is a word of an RDNA2 buffer descriptor. Only a literal lift has this.
    BufferWord {
        /// Which of the four words it is.
        number: u8,
        /// Whether the access picks a record by an index.
        is_indexed: bool,
    },
}

/// A value that the launch gives. A number picks x, y, z or w.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum System {
    /// This thread's place in its group.
    LocalId(u8),
    /// The local id as one number, x running fastest.
    LocalIndex,
    /// This group's place in the grid.
    GroupId(u8),
    /// The size of the grid, in groups.
    GroupCount(u8),
    /// This lane's number in its warp.
    Lane,
    /// This lane's number in its quad: bit 0 is the right column, bit 1 the lower row.
    QuadLane,
    /// This warp's number in its group.
    Warp,
    /// The lanes of a warp, in a module that is right at several widths.
    SubgroupSize,
    /// Includes the base vertex.
    VertexIndex,
    /// Includes the base instance.
    InstanceIndex,
    /// What the draw adds to each vertex index.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// The draw's number among those of one command.
    DrawIndex,
    /// The control point of tessellation control, or the instance of a geometry shader.
    Invocation,
    /// The primitive's number in its instance.
    PrimitiveId,
    /// The number of vertices of the input patch or primitive.
    PatchVertices,
    /// The place in the patch that the tessellator chose.
    TessCoord(u8),
    /// The pixel's centre, its depth, and 1/w.
    FragCoord(u8),
    /// The place within a point, from 0 to 1.
    PointCoord(u8),
    /// Whether the primitive faces the front.
    FrontFacing,
    /// The number of the sample that is shaded.
    SampleId,
    /// That sample's place within its pixel.
    SamplePosition(u8),
    /// A bit for each sample that the primitive covers.
    SampleMask,
    /// The bytes bound to the guest's constant bank of this number.
    BankSize(u8),
    /// Where a group's share starts in one of the guest's rings. A pass removes it, so no target sees it.
    RingOffset(u8),
}

impl System {
    /// The value's type.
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
    /// A component of the position in clip space.
    Position(u8),
    /// A point's width in pixels.
    PointSize,
    /// One of eight clip distances.
    ClipDistance(u8),
    /// The layer of the targets.
    Layer,
    /// The viewport's number.
    Viewport,
    /// A bit for each viewport that gets the primitive.
    ViewportMask,

    /// What a geometry shader hands to the fragment stage.
    PrimitiveId,
    /// One of four outer tessellation levels.
    TessOuter(u8),
    /// One of two inner tessellation levels.
    TessInner(u8),
    /// 4 x target + component, below 32.
    Color(u8),
    /// A fragment's depth.
    Depth,
    /// A bit for each sample that a fragment may write.
    SampleMask,
}

impl Slot {
    /// Whether a patch has one of these, and not one for each control point.
    pub const fn is_per_patch(self) -> bool {
        matches!(self, Self::Patch(_) | Self::TessOuter(_) | Self::TessInner(_))
    }
}
