//! How a stage is launched, and what flows in and out of it.

use super::NumberClass;
use super::record::{flags, numbered, record};

record! {
    /// The memory and threads of one launch.
    pub struct Launch {
        /// The host's threads in a group. Zeros for a stage without groups.
        pub group_size: [u32; 3],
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
        pub reads: Builtins,
        pub writes: Builtins,
        pub fragment: FragmentFlags,
        /// A bit for each clip distance that is written.
        pub clip_distances: u32,
        pub clip_distances_read: u32,
        /// What a geometry shader receives, or a tessellation domain.
        pub input_primitive: Primitive,
        /// What a geometry, tessellation or mesh stage produces.
        pub output_primitive: Primitive,
        /// The most vertices of a geometry or mesh stage, or the control points of a patch.
        pub output_vertices: u32,
        pub output_primitives: u32,
        /// How often a geometry shader runs for each primitive.
        pub invocations: u32,
        pub spacing: Spacing,
        pub clockwise: bool,
    }
}

flags! {
    /// Values that the fixed-function pipeline gives or takes.
    pub struct Builtins {
        POSITION = 0,
        POINT_SIZE = 1,
        CLIP_DISTANCE = 2,
        LAYER = 3,
        VIEWPORT = 4,
        PRIMITIVE_ID = 5,
        VERTEX_ID = 6,
        INSTANCE_ID = 7,
        BASE_VERTEX = 8,
        BASE_INSTANCE = 9,
        DRAW_INDEX = 10,
        FRONT_FACING = 11,
        POINT_COORD = 12,
        SAMPLE_ID = 13,
        SAMPLE_MASK = 14,
        DEPTH = 15,
        TESS_LEVELS = 16,
        TESS_COORD = 17,
        GROUP_COUNT = 18,
        BARYCENTRICS = 19,
        CULL_DISTANCE = 20,
        STENCIL = 21,
        VIEWPORT_MASK = 22,
    }
}

flags! {
    /// How a fragment shader meets the tests around it.
    pub struct FragmentFlags {
        DISCARDS = 0,
        EARLY_TESTS = 1,
        PER_SAMPLE = 2,
        POST_DEPTH_COVERAGE = 3,
        /// Output 1 is no target, but the second source of target 0.
        DUAL_SOURCE = 4,
    }
}

numbered! {
    /// A kind of primitive. A geometry shader's lines and triangles come out as strips.
    pub enum Primitive {
        None = 0 "none",
        Points = 1 "points",
        Lines = 2 "lines",
        Triangles = 3 "triangles",
        LinesAdjacency = 4 "lines_adjacency",
        TrianglesAdjacency = 5 "triangles_adjacency",
        Quads = 6 "quads",
        Isolines = 7 "isolines",
    }
}

numbered! {
    /// How the tessellator divides an edge.
    pub enum Spacing {
        Equal = 0 "equal",
        FractionalOdd = 1 "fractional_odd",
        FractionalEven = 2 "fractional_even",
    }
}

record! {
    /// One location of a stage's inputs or outputs.
    pub struct Varying {
        pub location: u32,
        /// A bit for each of x, y, z and w that the guest reads or writes. A host masks a target's other components.
        pub components: u32,
        pub class: NumberClass,
        pub rate: Rate,
    }
}

numbered! {
    /// What a varying has one value for.
    pub enum Rate {
        Vertex = 0 "vertex",
        Patch = 1 "patch",
        Primitive = 2 "primitive",
    }
}
