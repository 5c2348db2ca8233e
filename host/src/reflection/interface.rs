//! How a stage is launched, and what flows in and out of it.

use super::NumberClass;
use super::record::{flags, numbered, record};

record! {
    /// The memory and threads of one launch.
    pub struct Launch {
        /// The host's threads in a group. Zeros for a stage without groups.
        pub group_size: [u32; 3],
        /// The memory that a group's threads share.
        pub shared_bytes: u32,
        /// Private memory for each thread.
        pub local_bytes: u32,
        /// Device memory for each group of the grid, which the host passes as `root::SCRATCH`.
        pub scratch_bytes: u32,
        /// What a task hands to its mesh groups.
        pub payload_bytes: u32,
    }
}

record! {
    /// The fixed-function side of a graphics stage. Fields of other stages are 0.
    pub struct Interface {
        /// The built-in values that it reads.
        pub reads: Builtins,
        /// The built-in values that it writes.
        pub writes: Builtins,
        /// How a fragment shader meets the tests around it.
        pub fragment: FragmentFlags,
        /// A bit for each clip distance that is written.
        pub clip_distances: u32,
        /// A bit for each clip distance that is read.
        pub clip_distances_read: u32,
        /// What a geometry shader receives, or a tessellation domain.
        pub input_primitive: Primitive,
        /// What a geometry, tessellation or mesh stage produces.
        pub output_primitive: Primitive,
        /// The most vertices of a geometry or mesh stage, or the control points of a patch.
        pub output_vertices: u32,
        /// The most primitives of a mesh stage.
        pub output_primitives: u32,
        /// How often a geometry shader runs for each primitive.
        pub invocations: u32,
        /// How the tessellator divides an edge.
        pub spacing: Spacing,
        /// Whether the tessellator's triangles are wound clockwise.
        pub clockwise: bool,
    }
}

flags! {
    /// Values that the fixed-function pipeline gives or takes.
    pub struct Builtins {
        /// A vertex's position in clip space, or a fragment's in the target.
        POSITION = 0,
        /// The size of a point.
        POINT_SIZE = 1,
        /// The distances to the user's clip planes.
        CLIP_DISTANCE = 2,
        /// The layer of the target that a primitive goes to.
        LAYER = 3,
        /// The viewport that a primitive goes to.
        VIEWPORT = 4,
        /// The primitive's number.
        PRIMITIVE_ID = 5,
        /// The vertex's index.
        VERTEX_ID = 6,
        /// The instance's number.
        INSTANCE_ID = 7,
        /// The draw's first vertex, or what is added to its indices.
        BASE_VERTEX = 8,
        /// The draw's first instance.
        BASE_INSTANCE = 9,
        /// The draw's number within a multi-draw.
        DRAW_INDEX = 10,
        /// Whether the primitive faces the viewer.
        FRONT_FACING = 11,
        /// A fragment's place within its point.
        POINT_COORD = 12,
        /// The sample's number.
        SAMPLE_ID = 13,
        /// The samples that a fragment covers.
        SAMPLE_MASK = 14,
        /// A fragment's depth.
        DEPTH = 15,
        /// The tessellation levels of a patch.
        TESS_LEVELS = 16,
        /// A vertex's place within its patch.
        TESS_COORD = 17,
        /// The number of groups in the launch.
        GROUP_COUNT = 18,
        /// A fragment's weights of its primitive's vertices.
        BARYCENTRICS = 19,
        /// The distances to the user's cull planes.
        CULL_DISTANCE = 20,
        /// A fragment's stencil reference.
        STENCIL = 21,
        /// The set of viewports that a primitive goes to.
        VIEWPORT_MASK = 22,
    }
}

flags! {
    /// How a fragment shader meets the tests around it.
    pub struct FragmentFlags {
        /// It may discard its fragment.
        DISCARDS = 0,
        /// The depth and stencil tests come before it.
        EARLY_TESTS = 1,
        /// It runs for each sample.
        PER_SAMPLE = 2,
        /// Its sample mask is what the early tests left.
        POST_DEPTH_COVERAGE = 3,
        /// Output 1 is no target, but the second source of target 0.
        DUAL_SOURCE = 4,
    }
}

numbered! {
    /// A kind of primitive. A geometry shader's lines and triangles come out as strips.
    pub enum Primitive {
        /// The stage has no primitive here.
        None = 0 "none",
        /// Points.
        Points = 1 "points",
        /// Lines.
        Lines = 2 "lines",
        /// Triangles.
        Triangles = 3 "triangles",
        /// Lines, each with two neighbouring vertices.
        LinesAdjacency = 4 "lines_adjacency",
        /// Triangles, each with three neighbouring vertices.
        TrianglesAdjacency = 5 "triangles_adjacency",
        /// The tessellation domain of a square.
        Quads = 6 "quads",
        /// The tessellation domain of parallel lines.
        Isolines = 7 "isolines",
    }
}

impl Interface {
    /// The length of the array of clip distances that is written. It ends with the last one that is.
    pub const fn clip_distance_count(&self) -> u32 {
        u32::BITS - self.clip_distances.leading_zeros()
    }
}

impl Primitive {
    /// The vertices of one primitive. `None` for a domain.
    pub const fn vertices(self) -> Option<u32> {
        match self {
            Self::Points => Some(1),
            Self::Lines => Some(2),
            Self::Triangles => Some(3),
            Self::LinesAdjacency => Some(4),
            Self::TrianglesAdjacency => Some(6),
            Self::None | Self::Quads | Self::Isolines => None,
        }
    }
}

numbered! {
    /// How the tessellator divides an edge.
    pub enum Spacing {
        /// Into equal segments.
        Equal = 0 "equal",
        /// Into an odd number of segments, two of which may be shorter.
        FractionalOdd = 1 "fractional_odd",
        /// Into an even number of segments, two of which may be shorter.
        FractionalEven = 2 "fractional_even",
    }
}

record! {
    /// One location of a stage's inputs or outputs.
    pub struct Varying {
        /// The location's number, or the colour target's.
        pub location: u32,
        /// A bit for each of x, y, z and w that the guest reads or writes. A host masks a target's other components.
        pub components: u32,
        /// The kind of number that it holds.
        pub class: NumberClass,
        /// What it has one value for.
        pub rate: Rate,
    }
}

numbered! {
    /// What a varying has one value for.
    pub enum Rate {
        /// Each vertex has a value.
        Vertex = 0 "vertex",
        /// Each patch has a value.
        Patch = 1 "patch",
        /// Each primitive of a mesh has a value.
        Primitive = 2 "primitive",
    }
}
