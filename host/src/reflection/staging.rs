//! What stands in for a stage that Metal lacks.

use super::record::{numbered, record};

record! {
    /// A shader's part in a [staged draw](crate::staged). All zeros in SPIR-V's reflection, and for other shaders.
    pub struct Staging {
        /// The kind of Metal function that it has become.
        pub function: StagedFunction,
        /// The vertices, patches or runs of a geometry shader that one threadgroup takes.
        pub items_per_group: u32,
        /// The record that it writes for each vertex: 64 bits, one for each [row](crate::abi::row) that is there.
        pub vertex_rows: [u32; 2],
        /// The same, for each patch.
        pub patch_rows: [u32; 2],
        /// Whether a geometry shader only hands its primitive on, so that [`fold`](crate::staged::fold) may drop it.
        pub is_relay: bool,
        /// For a relay that writes the layer: the input word (4 x location + component) of its first vertex that it is.
        pub layer_from: u32,
        /// The same, for the viewport.
        pub viewport_from: u32,
    }
}

numbered! {
    /// The kind of Metal function that a shader has become.
    pub enum StagedFunction {
        /// That of its own stage. A task's is an object function.
        Own = 0 "own",
        /// A kernel, for a vertex or tessellation control shader.
        Kernel = 1 "kernel",
        /// A mesh function, for a geometry shader.
        Mesh = 2 "mesh",
        /// A post-tessellation vertex function, for a tessellation evaluation shader.
        PostTessellation = 3 "post_tessellation",
    }
}
