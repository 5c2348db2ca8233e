//! Draws whose stages the host has no pipeline for.
//!
//! On Metal those are the draws with a geometry or tessellation stage, and the mesh draws that an older GPU cannot
//! launch. On both APIs they are also the draws of RDNA2's merged programs. Those run in groups of threads that share
//! memory, as only kernels and mesh shaders do.
//!
//! A [`Plan`] lists the commands of such a draw. `docs/staged-draws.md` describes each form.
//!
//! The stages before the last are kernels, which hand on their results in scratch memory. A *record* has 16 bytes for each
//! [row](crate::abi::row) that its producer writes. Its reader is told which those are, so any two shaders link.

mod fold;
mod grid;
mod kernels;
mod planner;
mod supply;
mod tessellation;

pub use self::fold::fold;
pub use self::kernels::Kernel;
use self::planner::Planner;
use crate::abi::{RootBlock, metal};
use crate::reflection::{Primitive, Reflection, Stage};

/// The guest's draw. Fans, loops, restarts and triangle strips with adjacency must be turned into indexed lists first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// Whether the primitives form a strip, and not a list.
    pub is_strip: bool,
    /// The control points of a patch.
    pub patch_vertices: u32,
    /// The kind of its primitives. Only an RDNA2 geometry program needs it, since any other says what it takes.
    pub primitive: Primitive,
    /// The grid of a draw that starts with a task or mesh stage, in place of all the above.
    pub groups: [u32; 3],
    /// If these are given, the device reads the counts from them. `vertices` times `instances`, or the product of
    /// `groups`, is then the most that the draw may have.
    pub arguments: Option<Arguments>,
    /// The device address of a word that gets 1 added if the draw is cut short for lack of room, or 0.
    pub overflow_counter: u64,
}

/// The arguments of an indirect draw, in the layout that Vulkan and Metal share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arguments {
    /// Their device address.
    pub address: u64,
    /// Whether they are those of an indexed draw.
    pub is_indexed: bool,
}

impl Draw {
    /// A list that starts at vertex 0 and instance 0.
    pub fn new(vertices: u32, instances: u32) -> Self {
        Self { vertices, instances, ..Self::default() }
    }
}

/// What a device can launch, and how much memory a draw may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most groups in one row of a dispatch.
    pub groups: u32,
    /// The same, of a mesh draw.
    pub mesh_groups: u32,
    /// Whether a mesh draw can be indirect.
    pub has_indirect_meshes: bool,
    /// The scratch memory for what the tessellator makes, and for the primitives that a kernel stores.
    pub primitive_bytes: u64,
}

impl Limits {
    /// What every Vulkan device has.
    pub const VULKAN: Self =
        Self { groups: 0xffff, mesh_groups: 0xffff, has_indirect_meshes: true, primitive_bytes: 128 << 20 };
    /// What every Apple GPU has.
    pub const METAL: Self =
        Self { groups: u32::MAX, mesh_groups: metal::MAX_MESH_GROUPS, has_indirect_meshes: false, ..Self::VULKAN };
    /// What the family Apple9 and its successors have.
    pub const APPLE9: Self = Self { mesh_groups: (1 << 20) - 1, has_indirect_meshes: true, ..Self::METAL };

    /// What an Apple GPU has, by the number of its family.
    pub fn of_apple_family(family: u32) -> Self {
        if family >= 9 { Self::APPLE9 } else { Self::METAL }
    }

    /// What every device of a shader's API has.
    pub fn for_api_of(shader: &Reflection) -> Self {
        if shader.needs.metal_version == 0 { Self::VULKAN } else { Self::METAL }
    }
}

/// All that precedes the fragment stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Device memory that all steps share. It need not be cleared.
    pub scratch_bytes: u64,
    /// In order. A dispatch must wait for all the steps before it, and a draw for the dispatches. A draw of no whole
    /// primitive has none.
    pub steps: Vec<Step>,
}

/// One command, with one function and its resources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The guest's stage whose shader it runs. For a built-in kernel it is `Compute`.
    pub stage: Stage,
    /// Which code it runs.
    pub function: Function,
    /// What to encode.
    pub command: Command,
    root: RootWords,
}

/// The code that a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Function {
    /// The shader that was given for its stage.
    Shader,
    /// That shader's variant with the further fact `replay`.
    Replay,
    /// A built-in kernel. It binds nothing but a root block, which starts as the default.
    Kernel(Kernel),
}

/// Groups have the reflection's `launch.group_size`, and lie in one row. A draw has one instance, no vertex buffers, and a
/// list of primitives. Each `u64` is an offset in the scratch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// A dispatch.
    Dispatch {
        /// The number of groups.
        groups: u32,
    },
    /// A mesh draw. It has a task stage only if the guest's draw has.
    DrawMeshes {
        /// The number of groups.
        groups: u32,
    },
    /// A draw without indices.
    Draw {
        /// Points, lines or triangles.
        primitive: Primitive,
        /// The number of vertices.
        vertices: u32,
    },
    /// An indirect dispatch.
    DispatchIndirect {
        /// Where its arguments are.
        arguments: u64,
    },
    /// An indirect mesh draw with no task stage.
    DrawMeshesIndirect {
        /// Where its arguments are.
        arguments: u64,
    },
    /// An indirect draw.
    DrawIndirect {
        /// Points, lines or triangles.
        primitive: Primitive,
        /// Where its arguments are.
        arguments: u64,
        /// Where its 32-bit indices are, if it has any.
        indices: Option<u64>,
    },
}

impl Command {
    /// Whether it runs a kernel, and so belongs outside a render pass.
    pub fn is_dispatch(self) -> bool {
        matches!(self, Self::Dispatch { .. } | Self::DispatchIndirect { .. })
    }
}

/// Why a draw has no plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// A vertex or evaluation shader that feeds another stage is not the variant with the fact `as_kernel`.
    #[error("the vertex or evaluation shader is not the variant `as_kernel`")]
    NotAKernel,
    /// The stages do not form a pipeline, or need no plan.
    #[error("these are not the reflections of a staged draw's shaders, in the order in which they run")]
    NoPipeline,
    /// The draw's primitives cannot be given to these stages.
    #[error("the shaders cannot take the draw's kind of primitive, or its number of control points")]
    Topology,
    /// A count would not fit 31 bits.
    #[error("the draw has 2^31 vertices or runs of a shader, or more")]
    TooLarge,
}

/// What a step writes into a root block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct RootWords {
    /// Root offsets, each with a word.
    words: Vec<(u32, u32)>,
    /// Root offsets, each with a place in the scratch memory.
    places: Vec<(u32, u64)>,
}

impl RootWords {
    fn word(&mut self, offset: u32, word: u32) -> &mut Self {
        self.words.push((offset, word));
        self
    }

    fn pair(&mut self, offset: u32, [low, high]: [u32; 2]) -> &mut Self {
        self.word(offset, low).word(offset + 4, high)
    }

    fn address(&mut self, offset: u32, address: u64) -> &mut Self {
        self.pair(offset, [address as u32, (address >> 32) as u32])
    }

    fn place(&mut self, offset: u32, place: u64) -> &mut Self {
        self.places.push((offset, place));
        self
    }
}

impl Step {
    /// Writes this step's words into a root block. `scratch` is a device address.
    ///
    /// The step's own function needs them. So does the fragment shader of a draw, but no mesh shader after a task.
    pub fn fill(&self, root: &mut RootBlock, scratch: u64) {
        for &(offset, word) in &self.root.words {
            root.set_u32(offset, word);
        }
        for &(offset, place) in &self.root.places {
            root.set_u64(offset, scratch + place);
        }
    }
}

impl Plan {
    /// `stages` are the reflections before the fragment stage's, in the pipeline's order. The plan suits every device.
    pub fn new(draw: &Draw, stages: &[&Reflection]) -> Result<Self, PlanError> {
        let first = stages.first().ok_or(PlanError::NoPipeline)?;
        Self::within(Limits::for_api_of(first), draw, stages)
    }

    /// As [`Self::new`], for a device with these limits.
    pub fn within(limits: Limits, draw: &Draw, stages: &[&Reflection]) -> Result<Self, PlanError> {
        Planner::new(limits, draw).plan(stages)
    }
}
