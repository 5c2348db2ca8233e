//! What a host must know to run a translated shader: what it reads and writes, its interface and its needs.

mod copy_plan;
mod encoding;
mod interface;
mod layout;
mod needs;
mod record;
mod resources;
mod staging;

pub use copy_plan::*;
pub use encoding::DecodeError;
pub use interface::*;
pub use layout::*;
pub use needs::*;
pub use resources::*;
pub use staging::*;

use record::numbered;

numbered! {
    /// A pipeline stage.
    pub enum Stage {
        /// A kernel.
        Compute = 0 "compute",
        /// A vertex shader.
        Vertex = 1 "vertex",
        /// A tessellation control shader, or hull shader.
        TessControl = 2 "tess_control",
        /// A tessellation evaluation shader, or domain shader.
        TessEval = 3 "tess_eval",
        /// A geometry shader.
        Geometry = 4 "geometry",
        /// A fragment shader, or pixel shader.
        Fragment = 5 "fragment",
        /// A task shader, which launches mesh groups.
        Task = 6 "task",
        /// A mesh shader.
        Mesh = 7 "mesh",
    }
}

numbered! {
    /// A guest instruction set.
    pub enum Isa {
        /// NVIDIA Maxwell.
        Sm53 = 0 "sm53",
        /// NVIDIA Ampere.
        Sm86 = 1 "sm86",
        /// AMD RDNA2.
        Rdna2 = 2 "rdna2",
    }
}

/// One translated shader, as its host sees it. The index of a resource in its list is its slot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Reflection {
    /// The guest's stage.
    pub stage: Stage,
    /// The guest's instruction set.
    pub isa: Isa,
    /// What the host must offer.
    pub needs: Needs,
    /// The threads and the memory of a launch.
    pub launch: Launch,
    /// The fixed-function side of a graphics stage.
    pub interface: Interface,
    /// The constant banks, or ranges of constant memory, that it reads.
    pub constants: Vec<ConstantSlot>,
    /// The storage buffers that it uses.
    pub storage: Vec<StorageSlot>,
    /// The textures and storage images that it uses.
    pub images: Vec<ImageSlot>,
    /// The samplers that it uses.
    pub samplers: Vec<SamplerSlot>,
    /// Each access that indexes the image heaps.
    pub heap_images: Vec<HeapImage>,
    /// The RDNA2 buffer descriptors that a host can find. They are the subjects of assumptions about their fields.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub buffer_descriptors: Vec<Source>,
    /// The scalar arithmetic behind its computed sources, for [`crate::descriptors::Sources`]. It has no jumps.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub descriptor_plan: Vec<PlanStep>,
    /// SPIR-V only: the layout of its descriptor set, in order of the bindings' numbers.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub vulkan_bindings: Vec<VulkanBinding>,
    /// SPIR-V only: the offset in the root block of each word that it takes as a push constant, in their order there.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub pushed_words: Vec<u32>,
    /// The locations that it reads. For a vertex shader, the attributes.
    pub inputs: Vec<Varying>,
    /// The locations that it writes. For a fragment shader, the colour targets.
    pub outputs: Vec<Varying>,
    /// The state that is fixed in its code.
    pub assumptions: Vec<Assumption>,
    /// Which of those a runtime can change by itself.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub derivations: Derivations,
    /// Where the translation is knowingly not exact.
    pub losses: Vec<Loss>,
    /// Whether it is a copy or a fill kernel.
    pub kernel: Kernel,
    /// For [`crate::copy::Planner`]. Empty unless the kernel is a copy or a fill.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub copy_plan: Vec<PlanStep>,
    /// Its part in a draw with stages that the host lacks.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
    pub staging: Staging,
}

#[cfg(feature = "serde")]
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Reflection {
    /// A shader that binds and needs nothing.
    pub fn new(stage: Stage, isa: Isa) -> Self {
        Self { stage, isa, ..Self::default() }
    }

    /// The stage that it is to the graphics API, which may not be the guest's.
    pub fn host_stage(&self) -> Stage {
        match self.staging.function {
            StagedFunction::Own => self.stage,
            StagedFunction::Kernel => Stage::Compute,
            StagedFunction::Mesh => Stage::Mesh,
            StagedFunction::PostTessellation | StagedFunction::Replay => Stage::Vertex,
        }
    }

    /// Whether a fact that turns something on, such as `alpha_test`, is built into the shader.
    pub fn is_on(&self, kind: AssumptionKind) -> bool {
        self.assumptions.iter().any(|assumed| assumed.kind == kind && assumed.value != 0)
    }
}
