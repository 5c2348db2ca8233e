//! The list of targets.

use shaderlift_backend::Backend;

/// A language that shaders are translated to. Adding one here is all that the compiler needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    /// SPIR-V, for Vulkan.
    Spirv,
    /// The Metal Shading Language.
    Msl,
}

impl Target {
    /// Every target, in the order in which builds make them.
    pub const ALL: [Self; 2] = [Self::Spirv, Self::Msl];

    /// The target's passes, emitter and tools.
    pub fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Spirv => &shaderlift_spirv::Spirv,
            Self::Msl => &shaderlift_msl::Msl,
        }
    }

    /// What commands, maps and folders call the target.
    pub fn name(self) -> &'static str {
        self.backend().name()
    }
}
