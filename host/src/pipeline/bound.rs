//! What the binder makes of a draw or dispatch: transfers and commands that either graphics API can record as they are.

use arrayvec::ArrayVec;

use super::{AttributeLayout, MAX_STAGES, Topology};
use crate::abi::vulkan::PUSH_BYTES;
use crate::binder::Bindings;
use crate::copy::{Decline, Effect};
use crate::pools::Slice;

/// A bound draw or dispatch. Record its transfers, and then its commands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bound {
    /// They may run in any order, after all earlier work and before all later work.
    pub transfers: Vec<Transfer>,
    /// In order. There are none if the transfers replace a dispatch.
    pub commands: Vec<Command>,
    /// A buffer for each input of the vertex shader, in the order of its reflection.
    pub vertex_buffers: Vec<VertexBuffer>,
    /// The slots of each of the pipeline's [shaders](super::Linked::shaders). Any further entries mean nothing.
    pub slots: Vec<Slots>,
    /// Why the kernel runs as a shader, if its copy plan was asked.
    pub declined: Option<Decline>,
    /// What the copy plan does in place of the kernel.
    pub effects: Vec<Effect>,
}

/// A copy or a fill on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// Copies between two slices of one size.
    Copy {
        /// The source.
        from: Slice,
        /// The destination.
        to: Slice,
    },
    /// Fills whole words. On Metal the word's four bytes are equal.
    Fill {
        /// The destination.
        to: Slice,
        /// The word, in little-endian order.
        word: u32,
    },
}

/// What one shader binds. Each list has an entry for each slot of the reflection's list of the same name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Slots {
    /// The guest's names for the images and the samplers.
    pub bindings: Bindings,
    /// The constant slots.
    pub constants: Vec<Slice>,
    /// The storage slots.
    pub storage: Vec<Slice>,
}

/// The buffer of one vertex attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBuffer {
    /// The location that reads it.
    pub location: u32,
    /// Its elements.
    pub slice: Slice,
    /// How they are stored.
    pub layout: AttributeLayout,
}

/// One draw or dispatch of the graphics API.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// Its pipeline, in the order in which the stages run.
    pub functions: ArrayVec<BoundFunction, MAX_STAGES>,
    /// What it launches.
    pub kind: Kind,
    /// How much of that.
    pub counts: Counts,
    /// The indices that the graphics API reads.
    pub indices: Option<BoundIndices>,
    /// Whether all earlier work must finish before it starts.
    pub waits: bool,
    /// Vulkan: its push constants.
    pub pushed: [u8; PUSH_BYTES as usize],
}

/// One stage of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundFunction {
    /// Its place among the pipeline's [shaders](super::Linked::shaders), and among the [slots](Bound::slots).
    pub shader: usize,
    /// Its root block. It is empty for SPIR-V that takes all of its root words as push constants.
    pub root: Slice,
}

/// What a command launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Groups of a kernel.
    Dispatch,
    /// Groups of a task or mesh shader.
    Meshes,
    /// Vertices. Their topology is never that of rectangles.
    Vertices(Topology),
}

/// How much a command launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// The groups along each axis.
    Groups([u32; 3]),
    /// Vertices, or indices if the command has some.
    Vertices {
        /// Those of one instance.
        count: u32,
        /// The number of instances.
        instances: u32,
        /// The first vertex, or the first index.
        first: u32,
        /// The number of the first instance.
        first_instance: u32,
    },
    /// The device reads the counts here, in the layout that Vulkan and Metal share.
    Indirect(Slice),
}

/// The index buffer of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundIndices {
    /// The indices, from index 0.
    pub slice: Slice,
    /// The size of each: 2 or 4.
    pub index_bytes: u32,
    /// What a direct draw adds to each.
    pub base_vertex: i32,
    /// Whether an index of all ones ends a strip or a fan.
    pub restarts: bool,
}
