//! The fixed-function parts of a GPU, for the back ends that run shaders on the CPU.

pub(crate) mod device;
pub(crate) mod raster;
pub(crate) mod record;
pub(crate) mod sampler;
pub(crate) mod targets;
pub(crate) mod texels;
