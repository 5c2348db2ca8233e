//! What a host must know to run a translated shader: what it reads and writes, its interface and its needs.

mod copy_plan;
mod encoding;
mod interface;
mod needs;
mod record;
mod resources;
mod staging;

pub use copy_plan::*;
pub use encoding::DecodeError;
pub use interface::*;
pub use needs::*;
pub use resources::*;
pub use staging::*;

use record::numbered;

numbered! {
    /// A pipeline stage.
    pub enum Stage {
        Compute = 0 "compute",
        Vertex = 1 "vertex",
        TessControl = 2 "tess_control",
        TessEval = 3 "tess_eval",
        Geometry = 4 "geometry",
        Fragment = 5 "fragment",
        Task = 6 "task",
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
    pub stage: Stage,
    pub isa: Isa,
    pub needs: Needs,
    pub launch: Launch,
    pub interface: Interface,
    pub constants: Vec<ConstantSlot>,
    pub storage: Vec<StorageSlot>,
    pub images: Vec<ImageSlot>,
    pub samplers: Vec<SamplerSlot>,
    /// Each access that indexes the image heaps.
    pub heap_images: Vec<HeapImage>,
    /// The paths to RDNA2 buffer descriptors. Nothing is bound for one: it is a subject for assumptions.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub buffer_descriptors: Vec<Source>,
    pub inputs: Vec<Varying>,
    /// For a fragment shader, the colour targets.
    pub outputs: Vec<Varying>,
    pub assumptions: Vec<Assumption>,
    pub losses: Vec<Loss>,
    pub kernel: Kernel,
    /// For [`crate::copy::Planner`]. Empty unless the kernel is a copy or a fill.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub copy_plan: Vec<PlanStep>,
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
}
