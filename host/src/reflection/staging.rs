//! What stands in for a stage that the host lacks.

use super::record::{numbered, record};

record! {
    /// A shader's part in a [staged draw](crate::staged). All zeros for any other shader.
    pub struct Staging {
        /// The kind of function that it has become.
        pub function: StagedFunction,
        /// The most vertices, patches, primitives or runs of a geometry shader that one group takes.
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
        /// The most vertices that the items of one group may have between them, if the shader is an RDNA2 program that
        /// runs both them and their primitives.
        pub input_vertices: u32,
        /// The items for each primitive that it receives. 0 counts as 1.
        pub items_per_primitive: u32,
        /// Whether that RDNA2 program's vertices are the tessellator's.
        pub follows_tessellation: bool,
        /// For a kernel in place of a mesh shader: the bytes that each group stores.
        pub group_bytes: u32,
        /// The vertices with which its variant `replay` draws what one group stored.
        pub replayed_vertices: u32,
    }
}

numbered! {
    /// The kind of function that a shader has become.
    pub enum StagedFunction {
        /// That of its own stage. On Metal a task's is an object function.
        Own = 0 "own",
        /// A kernel.
        Kernel = 1 "kernel",
        /// A mesh shader.
        Mesh = 2 "mesh",
        /// A vertex shader that evaluates the tessellator's points.
        PostTessellation = 3 "post_tessellation",
        /// A vertex shader that draws what a kernel has stored.
        Replay = 4 "replay",
    }
}
