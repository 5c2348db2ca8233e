//! What a shader asks of its host, what it takes for granted, and where it falls short of the guest.

use super::record::{flags, numbered, record};

record! {
    /// What the host must offer.
    pub struct Needs {
        pub features: Features,
        pub subgroup: SubgroupNeed,
        /// The host subgroup size that the code was made for, or 0 if it does not depend on one.
        pub subgroup_size: u32,
        pub raw_memory: RawMemory,
        /// Whether the shader reads or writes memory that no slot names.
        pub raw_access: Access,
        /// A bit for each RDNA2 user SGPR that is read.
        pub user_words: u32,
        /// The least Metal language version, as 100 x major + 10 x minor. 0 for SPIR-V.
        pub metal_version: u32,
    }
}

flags! {
    /// Host features beyond what every Vulkan 1.3 device, or every Metal 3 device, has.
    pub struct Features {
        INT8 = 0,
        INT16 = 1,
        INT64 = 2,
        FLOAT16 = 3,
        FLOAT64 = 4,
        /// Bytes in storage buffers and device memory.
        STORAGE_8BIT = 5,
        /// Half words in storage buffers and device memory.
        STORAGE_16BIT = 6,
        DEVICE_ADDRESS = 7,
        BUFFER_INT64_ATOMICS = 8,
        SHARED_INT64_ATOMICS = 9,
        IMAGE_INT64_ATOMICS = 10,
        /// Shared memory seen at several widths at once.
        SHARED_LAYOUT = 11,
        /// Stores or atomics before the rasteriser.
        VERTEX_STORES = 12,
        FRAGMENT_STORES = 13,
        IMAGE_HEAP = 14,
        SAMPLER_HEAP = 15,
        IMAGE_READ_WITHOUT_FORMAT = 16,
        IMAGE_WRITE_WITHOUT_FORMAT = 17,
        CUBE_ARRAY = 18,
        /// Gathers with computed offsets.
        GATHER_OFFSETS = 19,
        MIN_LOD = 20,
        MULTISAMPLE_STORAGE = 21,
        GEOMETRY = 22,
        TESSELLATION = 23,
        MESH = 24,
        TASK = 25,
        CLIP_DISTANCE = 26,
        CULL_DISTANCE = 27,
        /// Point size in a geometry or tessellation stage.
        LATE_POINT_SIZE = 28,
        /// Layer or viewport written before the geometry stage.
        EARLY_LAYER_VIEWPORT = 29,
        MULTI_VIEWPORT = 30,
        DRAW_PARAMETERS = 31,
        SAMPLE_SHADING = 32,
        BARYCENTRICS = 33,
        DEMOTE = 34,
        /// Votes, ballots, shuffles and reductions in this stage.
        SUBGROUP_OPERATIONS = 35,
        QUAD_OPERATIONS = 36,
        MAXIMAL_RECONVERGENCE = 37,
        /// Signed zeros, infinities and NaNs are kept at each float width in use.
        FLOAT_SPECIALS = 38,
        /// Single-precision denormals are kept.
        FLOAT32_DENORMALS = 39,
        /// A texel out of range may be fetched.
        ROBUST_IMAGES = 40,
        POST_DEPTH_COVERAGE = 41,
        /// A primitive may go to several viewports.
        VIEWPORT_MASK = 42,
        /// The subgroup's clock.
        CLOCK = 43,
        /// Metal only: the word at `root::LOCK` guards 64-bit atomics.
        DEVICE_LOCK = 44,
    }
}

flags! {
    /// What a shader does to a resource. An atomic also reads and writes.
    pub struct Access {
        READ = 0,
        WRITE = 1,
        ATOMIC = 2,
    }
}

numbered! {
    /// How a shader's lanes talk to each other.
    pub enum SubgroupNeed {
        /// They do not, so any subgroup size will do.
        Any = 0 "any",
        /// Only within a quad.
        Quad = 1 "quad",
        /// Across a warp: the host must run subgroups of exactly `Needs::subgroup_size`.
        Exact = 2 "exact",
        /// Across a warp that need not be full: the host's subgroups must be no wider than `Needs::subgroup_size`.
        AtMost = 3 "at_most",
    }
}

numbered! {
    /// How a shader reaches guest memory that no slot names.
    pub enum RawMemory {
        /// It does not.
        Unused = 0 "unused",
        /// Through the page table.
        Lookup = 1 "lookup",
        /// Guest addresses are the host's.
        Direct = 2 "direct",
    }
}

record! {
    /// State that had to be fixed in the code. If the bound state differs, the host needs another variant.
    pub struct Assumption {
        pub kind: AssumptionKind,
        /// The slot or location that it is about.
        pub subject: u32,
        /// The number of the assumed value, in the enum that the kind names.
        pub value: u32,
    }
}

impl Assumption {
    pub fn new(kind: AssumptionKind, subject: u32, value: u32) -> Self {
        Self { kind, subject, value }
    }
}

numbered! {
    /// What an [`Assumption`] is about.
    pub enum AssumptionKind {
        /// The `NumberClass` of an image slot's texels.
        TexelClass = 0 "texel_class",
        /// The `ImageShape` of an image slot.
        ImageShape = 1 "image_shape",
        /// The `NumberClass` of the vertex attribute at a location.
        AttributeClass = 2 "attribute_class",
        /// The `NumberClass` of a colour target.
        TargetClass = 3 "target_class",
        /// The `Primitive` that a geometry shader receives.
        InputPrimitive = 4 "input_primitive",
        /// The `NumberClass` of the texels of an entry of `Reflection::heap_images`.
        HeapTexelClass = 5 "heap_texel_class",
        /// The `ImageShape` of an entry of `Reflection::heap_images`.
        HeapImageShape = 6 "heap_image_shape",
        /// A bit for each location that the next stage reads. Given as a fact, it adds outputs of (0, 0, 0, 1) for
        /// those that the shader does not write.
        NextStageInputs = 7 "next_stage_inputs",
        /// The threads along an axis, for a compute shader that leaves its group size to each launch.
        GroupSize = 8 "group_size",
        /// A bit for each location that a fragment shader receives per primitive. It is only given as a fact, which is
        /// needed after a mesh shader that has outputs of that rate.
        PrimitiveInputs = 9 "primitive_inputs",
        /// 1 if on Metal a vertex shader is a kernel, as it must be before a geometry or tessellation stage. This and
        /// the six below are listed only where a fact turned them on and they change the shader.
        AsKernel = 16 "as_kernel",
        /// The output word (4 x location + component) that a vertex shader also gives as the layer.
        LayerFrom = 17 "layer_from",
        /// The same, for the viewport.
        ViewportFrom = 18 "viewport_from",
        /// 1 if a vertex shader reads its indices and attributes from memory itself.
        VertexFetch = 19 "vertex_fetch",
        /// 1 if a fragment shader makes the alpha test.
        AlphaTest = 20 "alpha_test",
        /// 1 if a fragment shader's second colour is the second source of the first target's blending.
        DualSource = 21 "dual_source",
        /// 1 if a vertex or geometry shader also stores its outputs.
        TransformFeedback = 22 "transform_feedback",
        /// The stride of an entry of `Reflection::buffer_descriptors`. This and the next six are assumed only where a
        /// fact gives them, and hold their fields' bits: see [`Buffer::assumable`](crate::descriptors::Buffer::assumable).
        BufferStride = 32 "buffer_stride",
        BufferSwizzled = 33 "buffer_swizzled",
        BufferSelects = 34 "buffer_selects",
        BufferFormat = 35 "buffer_format",
        BufferIndexStride = 36 "buffer_index_stride",
        BufferAddsLane = 37 "buffer_adds_lane",
        BufferRangeMode = 38 "buffer_range_mode",
    }
}

/// A place where the translation only approximates the guest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Loss {
    /// The byte offset of the first guest instruction affected, if the loss has a place.
    pub offset: Option<u32>,
    /// What is lost. It names no offset, so that equal losses can be counted together.
    pub message: String,
}

impl Loss {
    pub fn new(offset: Option<u32>, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

impl std::fmt::Display for Loss {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.offset {
            Some(offset) => write!(formatter, "at {offset:#x}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}
