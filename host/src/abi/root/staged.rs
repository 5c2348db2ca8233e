//! The root words of a [staged draw](crate::staged), which [`Step::fill`](crate::staged::Step::fill) writes.
//!
//! A step's *items* are what its threads are launched for: vertices, patches, primitives or runs of a geometry shader.

/// `u64`: the device address of the vertex records that the stage reads.
pub const INPUT: u32 = 704;
/// `u64`: the device address of those that it writes.
pub const OUTPUT: u32 = 712;
/// `u64`: the device address of the patch records, or of RDNA2's [ring blocks](RING_BLOCK_BYTES).
pub const PATCHES: u32 = 720;
/// `u64`: the device address of the first patch's tessellation levels.
pub const LEVELS: u32 = 728;
/// `u64`: a bit for each [row](crate::abi::row) of an input vertex's record.
pub const INPUT_ROWS: u32 = 736;
/// `u64`: the same, of a patch's record.
pub const PATCH_ROWS: u32 = 744;
/// `u32`: the number of the launch's first item.
pub const FIRST_ITEM: u32 = 752;
/// `u32`: the items of the whole draw.
pub const ITEMS: u32 = 756;
/// `u32`: the primitives or patches of one instance.
pub const PRIMITIVES: u32 = 760;
/// `u32`: the vertices from one primitive's first vertex to the next one's. 1 for a strip.
pub const VERTEX_STEP: u32 = 764;
/// `u32`: the draw's first vertex, or first index.
pub const FIRST_VERTEX: u32 = 768;
/// `u32`: the draw's first instance.
pub const FIRST_INSTANCE: u32 = 772;
/// `u32`: the vertices of each primitive or patch that the stage receives.
pub const CORNERS: u32 = 776;
/// `u32`: the items that each group of an RDNA2 program takes.
pub const GROUP_ITEMS: u32 = 780;
/// `u64`: the device address of a [`launch`], whose counts take the place of the root block's. 0 if there is none.
pub const LAUNCH: u32 = 784;
/// `u64`: the device address of the tessellator's [`point`]s. 0 if the draw does not tessellate.
pub const POINTS: u32 = 792;
/// `u32`: the patches that share one ring block.
pub const RING_PATCHES: u32 = 800;
/// `u32`: the bytes from one patch's levels to the next one's.
pub const LEVEL_BYTES: u32 = 804;
/// `u32`: the control points that an NVIDIA evaluation shader receives.
pub const CONTROL_POINTS: u32 = 808;
/// `u32`: the size of all ring blocks together.
pub const RING_LIMIT: u32 = 812;
/// `u32`: the size of all patches' levels together.
pub const LEVEL_LIMIT: u32 = 816;
/// `u64`: the device address of a word for each ring block, which says where the primitives of its patches end.
///
/// A group of an RDNA2 program can read only one block. So the primitives of each block start a new group, and a gap
/// follows them. It is 0 where no group reads the blocks, and then there are no gaps.
pub const RING_ENDS: u32 = 824;
/// `u64`: for a fragment shader, [`POINTS`] if its primitives are the tessellator's own, and else 0.
pub const DRAWN_POINTS: u32 = 832;
/// `u64`: the device address of those primitives' indices, or 0 if they have none.
pub const DRAWN_INDICES: u32 = 840;
/// Three `u32`: the guest's grid of task or mesh groups, if it is launched in rows. If [`LAUNCH`] is not 0, it has the
/// address of the three words that count in their place.
pub const GRID: u32 = 848;

/// The memory in which one group of an RDNA2 control program leaves its outputs for the evaluation program.
pub const RING_BLOCK_BYTES: u32 = 32 << 10;

/// Byte offsets in a *launch*: the arguments and the counts of a step, where only the device knows them.
pub mod launch {
    /// The size of a launch.
    pub const BYTES: u32 = 64;
    /// Three `u32`: the arguments of an indirect dispatch or mesh draw.
    pub const GROUPS: u32 = 0;
    /// Five `u32`: the arguments of an indirect draw, indexed or not.
    pub const DRAW: u32 = 12;
    /// `u32`: in place of [`super::ITEMS`].
    pub const ITEMS: u32 = 32;
    /// `u32`: in place of [`root::VERTICES`](crate::abi::root::VERTICES).
    pub const VERTICES: u32 = 36;
    /// `u32`: in place of [`super::PRIMITIVES`].
    pub const PRIMITIVES: u32 = 40;
    /// `u32`: in place of [`super::FIRST_VERTEX`].
    pub const FIRST_VERTEX: u32 = 44;
    /// `u32`: in place of [`super::FIRST_INSTANCE`].
    pub const FIRST_INSTANCE: u32 = 48;
    /// `u32`: in place of [`root::BASE_VERTEX`](crate::abi::root::BASE_VERTEX).
    pub const BASE_VERTEX: u32 = 52;
}

/// A *point* is a vertex that the tessellator has made. It has four words.
pub mod point {
    /// The size of a point.
    pub const BYTES: u32 = 16;
    /// The word with the `f32` u. The next has v.
    pub const U: usize = 0;
    /// The word with its patch's number in the whole draw.
    pub const PATCH: usize = 2;
    /// The word with that patch's number in its instance.
    pub const PATCH_ID: usize = 3;
}

/// The root words that only the [built-in kernels](crate::staged::Kernel) read. They bind no slots, so these take the
/// place of the buffer layouts.
pub mod kernel {
    /// `u64`: the device address of the guest's arguments of an indirect draw.
    pub const ARGUMENTS: u32 = 1024;
    /// `u64`: the device address of a word that counts the draws which did not fit their scratch memory, or 0.
    pub const OVERFLOWS: u32 = 1032;
    /// `u64`: the device address of the [`MAX_LAUNCHES`] launches that the kernel writes.
    pub const LAUNCHES: u32 = 1040;
    /// `u64`: the device address of two words for each patch: the numbers of its first point and its first primitive.
    pub const STARTS: u32 = 1048;
    /// `u64`: the device address of the 32-bit indices of the tessellator's primitives. If it is 0, each primitive gets
    /// points of its own.
    pub const INDICES: u32 = 1056;
    /// `u32`: not 0 if the arguments are those of an indexed draw.
    pub const IS_INDEXED: u32 = 1064;
    /// `u32`: the vertices of an indirect draw, or the tessellator's primitives, that there is room for.
    pub const CAPACITY: u32 = 1068;
    /// `u32`: the number of the domain's [`Primitive`](crate::reflection::Primitive).
    pub const DOMAIN: u32 = 1072;
    /// `u32`: the number of the [`Spacing`](crate::reflection::Spacing).
    pub const SPACING: u32 = 1076;
    /// `u32`: not 0 if triangles wind clockwise.
    pub const IS_CLOCKWISE: u32 = 1080;
    /// `u32`: the vertices of each primitive that the tessellator makes. 1 asks for points, whatever the domain.
    pub const OUTPUT_CORNERS: u32 = 1084;
    /// `u32`: four bits for each of the four outer and two inner levels, which give its word among a patch's levels.
    pub const LEVEL_WORDS: u32 = 1088;
    /// `u32`: with [`RING_ENDS`](super::RING_ENDS), the primitives that one group takes.
    pub const GROUP_PRIMITIVES: u32 = 1092;
    /// A [`rule`] for each launch.
    pub const RULES: u32 = 1104;

    /// How many launches one kernel writes.
    pub const MAX_LAUNCHES: u32 = 2;

    /// Byte offsets in a *rule*, which says how a launch follows from a draw's counts.
    pub mod rule {
        /// The size of a rule.
        pub const BYTES: u32 = 16;
        /// `u32`: the items for each vertex of the draw.
        pub const VERTEX_ITEMS: u32 = 0;
        /// `u32`: the items for each primitive.
        pub const PRIMITIVE_ITEMS: u32 = 4;
        /// `u32`: the items that one group takes.
        pub const GROUP_ITEMS: u32 = 8;
        /// `u32`: the vertices that are drawn for each group.
        pub const GROUP_VERTICES: u32 = 12;
    }
}
