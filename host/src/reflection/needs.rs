//! What a shader asks of its host, what it takes for granted, and where it falls short of the guest.

use super::record::{flags, numbered, record};

record! {
    /// What the host must offer.
    pub struct Needs {
        /// The optional features that the code uses.
        pub features: Features,
        /// How its lanes depend on each other.
        pub subgroup: SubgroupNeed,
        /// The host subgroup size that the code was made for, or 0 if it does not depend on one.
        pub subgroup_size: u32,
        /// How it reaches memory that no slot names.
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
        /// Arithmetic on 8-bit integers.
        INT8 = 0,
        /// Arithmetic on 16-bit integers.
        INT16 = 1,
        /// Arithmetic on 64-bit integers.
        INT64 = 2,
        /// Arithmetic on half-precision floats.
        FLOAT16 = 3,
        /// Arithmetic on double-precision floats.
        FLOAT64 = 4,
        /// Bytes in storage buffers and device memory.
        STORAGE_8BIT = 5,
        /// Half words in storage buffers and device memory.
        STORAGE_16BIT = 6,
        /// Memory that is reached by its device address.
        DEVICE_ADDRESS = 7,
        /// 64-bit atomics in buffers and device memory.
        BUFFER_INT64_ATOMICS = 8,
        /// 64-bit atomics in shared memory.
        SHARED_INT64_ATOMICS = 9,
        /// 64-bit atomics in images.
        IMAGE_INT64_ATOMICS = 10,
        /// Shared memory seen at several widths at once.
        SHARED_LAYOUT = 11,
        /// Stores or atomics before the rasteriser.
        VERTEX_STORES = 12,
        /// Stores or atomics in a fragment shader.
        FRAGMENT_STORES = 13,
        /// Images that are chosen at run time, from the heaps.
        IMAGE_HEAP = 14,
        /// Samplers that are chosen at run time, from the heap.
        SAMPLER_HEAP = 15,
        /// Reads of a storage image whose format the code does not state.
        IMAGE_READ_WITHOUT_FORMAT = 16,
        /// Writes to a storage image whose format the code does not state.
        IMAGE_WRITE_WITHOUT_FORMAT = 17,
        /// Arrays of cube maps.
        CUBE_ARRAY = 18,
        /// Gathers with computed offsets.
        GATHER_OFFSETS = 19,
        /// Sampling with a lower limit on the level of detail.
        MIN_LOD = 20,
        /// Multisampled storage images.
        MULTISAMPLE_STORAGE = 21,
        /// The geometry stage.
        GEOMETRY = 22,
        /// The two tessellation stages.
        TESSELLATION = 23,
        /// The mesh stage.
        MESH = 24,
        /// The task stage.
        TASK = 25,
        /// Clip distances.
        CLIP_DISTANCE = 26,
        /// Cull distances.
        CULL_DISTANCE = 27,
        /// Point size in a geometry or tessellation stage.
        LATE_POINT_SIZE = 28,
        /// Layer or viewport written before the geometry stage.
        EARLY_LAYER_VIEWPORT = 29,
        /// More than one viewport.
        MULTI_VIEWPORT = 30,
        /// The draw's base vertex, base instance or index.
        DRAW_PARAMETERS = 31,
        /// A fragment shader that runs for each sample.
        SAMPLE_SHADING = 32,
        /// A fragment's weights, and the inputs of each of its vertices.
        BARYCENTRICS = 33,
        /// A discarded fragment goes on as a helper lane.
        DEMOTE = 34,
        /// Votes, ballots, shuffles and reductions in this stage.
        SUBGROUP_OPERATIONS = 35,
        /// Exchanges within a quad of lanes, in this stage.
        QUAD_OPERATIONS = 36,
        /// Lanes that diverged run together again as soon as the control flow allows.
        MAXIMAL_RECONVERGENCE = 37,
        /// Signed zeros, infinities and NaNs are kept at each float width in use.
        FLOAT_SPECIALS = 38,
        /// Single-precision denormals are kept.
        FLOAT32_DENORMALS = 39,
        /// A texel out of range may be fetched, or stored to no effect.
        ROBUST_IMAGES = 40,
        /// A sample mask that reflects the early depth and stencil tests.
        POST_DEPTH_COVERAGE = 41,
        /// A primitive may go to several viewports.
        VIEWPORT_MASK = 42,
        /// The subgroup's clock.
        CLOCK = 43,
        /// The word at `root::LOCK` guards 64-bit atomics, which the host lacks.
        DEVICE_LOCK = 44,
        /// The memory at `root::GLOBAL_DATA` is RDNA2's global data share.
        GLOBAL_DATA = 45,
        /// It calls through pointers that the game gives it, and so needs its own guest address at `root::CODE_ADDRESS`.
        CODE_ADDRESS = 46,
        /// It adds the biases at `root::SAMPLER_BIASES` and `root::HEAP_BIASES`, so its samplers must have none.
        SAMPLER_BIASES = 47,
        /// Half-precision denormals are kept.
        FLOAT16_DENORMALS = 48,
        /// Double-precision denormals are kept.
        FLOAT64_DENORMALS = 49,
        /// A single-precision result that is denormal becomes 0.
        FLUSH_TO_ZERO = 50,
        /// A single-precision operand that is denormal counts as 0. Vulkan has no query for it, so only some drivers are
        /// known to do so.
        FLUSHED_OPERANDS = 51,
        /// Double-precision denormals are kept, by a driver that cannot be asked to.
        UNASKED_FLOAT64_DENORMALS = 52,
        /// Every float instruction keeps signed zeros, infinities and NaNs, and not only those of core SPIR-V.
        FLOAT_CONTROLS2 = 53,
        /// A multiply-add of halves rounds once.
        FLOAT16_FMA = 54,
        /// A multiply-add of singles rounds once.
        FLOAT32_FMA = 55,
        /// A multiply-add of doubles rounds once.
        FLOAT64_FMA = 56,
        /// Past the end of a buffer a load gives 0, and a store does nothing.
        ROBUST_BUFFERS2 = 57,
        /// A fetch from a level that its texture lacks gives 0.
        ROBUST_IMAGES2 = 58,
    }
}

flags! {
    /// What a shader does to a resource. An atomic also reads and writes.
    pub struct Access {
        /// It reads the resource.
        READ = 0,
        /// It writes the resource.
        WRITE = 1,
        /// It uses atomics on the resource.
        ATOMIC = 2,
        /// Only for raw memory: its stores do not mark the write log.
        UNLOGGED = 3,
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
        /// Across a warp: the host's subgroups must be full, and no narrower than `Needs::subgroup_size`. So in a compute,
        /// task or mesh shader their size must divide the group's.
        AtLeast = 4 "at_least",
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
        /// What sort of state it is about.
        pub kind: AssumptionKind,
        /// The slot or location that it is about.
        pub subject: u32,
        /// The number of the assumed value, in the enum that the kind names.
        pub value: u32,
    }
}

impl Assumption {
    /// The `InputLocation` of a semantic that the vertex shader does not write. The input then has its default value.
    pub const NO_LOCATION: u32 = 32;
    /// The subject of the `CornerLocation` of a fragment's weights, with perspective.
    pub const WEIGHTS: u32 = 96;
    /// The same, of those that are linear on the screen.
    pub const LINEAR_WEIGHTS: u32 = 97;

    /// An assumption with these fields. The same record gives a fact.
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
        /// The `Primitive` that a geometry shader receives, or that an RDNA2 program passes on in groups.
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
        /// 0 if storage buffers are slots, which needs each to fit one binding, and an RDNA2 one to have the usual layout.
        /// 1 if their accesses are raw.
        RawStorage = 12 "raw_storage",
        /// The location at which an AGC vertex shader writes the semantic that is the subject.
        OutputLocation = 10 "output_location",
        /// The location at which an AGC fragment shader reads the semantic that is the subject. It must be the
        /// `OutputLocation` of that semantic in the vertex shader, or [`Assumption::NO_LOCATION`] if that has none.
        InputLocation = 11 "input_location",
        /// The word (4 x location + component) in which the guest's vertex shader passes on its primitive's number. If a
        /// vertex shader lists it, the fragment shader must too, and then reads the host's number in its place.
        PrimitiveIdWord = 13 "primitive_id_word",
        /// Where a producer writes a copy of the location that is the subject, modulo 32. A fragment shader reads there
        /// the components that it interpolates unlike the location's first. It lists [`Assumption::NO_LOCATION`], and a
        /// loss, if it lacks a copy that it needs. With any other value, its producer must list the same.
        CopyLocation = 14 "copy_location",
        /// The bytes of private memory of each thread, where neither the launch nor the code gives a bound. The guest's
        /// own size may be any that is no greater.
        LocalBytes = 15 "local_bytes",
        /// 1 if the shader is a kernel. On Metal a vertex or evaluation shader must be one before a geometry or tessellation
        /// stage, and an RDNA2 program that runs in groups may be one in place of a mesh shader. This and the six below
        /// are listed only where a fact turned them on and they change the shader.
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
        /// How a sampler slot filters between levels: 1 if it blends them, plus 2 if it is anisotropic. This and the next
        /// three are listed where a shader works out which level is read: see
        /// [`SamplerLevels`](crate::descriptors::SamplerLevels).
        MipFilter = 23 "mip_filter",
        /// That sampler's bias, in 256ths of a level, as 16 bits of two's complement.
        LodBias = 24 "lod_bias",
        /// That sampler's lowest level of detail, in 256ths of a level. Anything above 15 levels counts as 15.
        MinLod = 25 "min_lod",
        /// That sampler's highest level of detail, counted in the same way.
        MaxLod = 26 "max_lod",
        /// A bit for each component that the next stage may read of the output location that is the subject. It is listed
        /// only where the others were left out. The next stage may read fewer.
        NextStageComponents = 27 "next_stage_components",
        /// The stride of an entry of `Reflection::buffer_descriptors`. This and the next six are assumed only where a
        /// fact gives them, and hold their fields' bits: see [`Buffer::assumable`](crate::descriptors::Buffer::assumable).
        BufferStride = 32 "buffer_stride",
        /// Whether that buffer is swizzled.
        BufferSwizzled = 33 "buffer_swizzled",
        /// That buffer's component selects.
        BufferSelects = 34 "buffer_selects",
        /// That buffer's format.
        BufferFormat = 35 "buffer_format",
        /// That buffer's index stride.
        BufferIndexStride = 36 "buffer_index_stride",
        /// Whether that buffer adds the lane's number to the index.
        BufferAddsLane = 37 "buffer_adds_lane",
        /// That buffer's mode of range checking.
        BufferRangeMode = 38 "buffer_range_mode",
        /// Where a vertex shader writes, and a fragment shader reads, what a host without barycentrics lacks. The subject
        /// is 32 x corner + location for an output of one corner of the triangle, or 96 or 97 for the weights. The vertex
        /// shader must list each that the fragment shader does, and the draw must be a list of triangles.
        CornerLocation = 48 "corner_location",
        /// 0 if the host reads an RDNA2 shader's buffer descriptors and the pointers to its constants, and binds what they
        /// lead to. 1 if the shader reads them itself, as it must while an earlier pass may still write them.
        RawDescriptors = 49 "raw_descriptors",
        /// 0 if each RDNA2 buffer that scalar code reads at computed offsets fits a constant slot. 1 if those reads are raw.
        LargeConstants = 50 "large_constants",
        /// 1 if the selects of an RDNA2 storage image slot may move a component that is stored. 0 if none does.
        ReorderedStores = 51 "reordered_stores",
        /// 1 if this is the vertex shader that draws what the shader stores as a kernel. Listed only where it is on.
        Replay = 52 "replay",
        /// 1 if each three vertices are the corners of a rectangle, which is drawn as six. Listed only where it is on.
        Rectangles = 53 "rectangles",
        /// The value of `VGT_ESGS_RING_ITEMSIZE`: the words of shared memory from one input vertex of an RDNA2 geometry
        /// program to the next. This and the next three are listed only where the program lacks the register.
        VertexWords = 54 "vertex_words",
        /// How often that program runs for each primitive, as `VGT_GS_INSTANCE_CNT` says.
        Invocations = 55 "invocations",
        /// The control points that an RDNA2 control program puts out, as `VGT_LS_HS_CONFIG` says.
        ControlPoints = 56 "control_points",
        /// The low byte of `VGT_TF_PARAM`, which sets the tessellator.
        Tessellator = 57 "tessellator",
        /// The most calls of one function that a recursive RDNA2 program has under way at once.
        CallDepth = 58 "call_depth",
    }
}

flags! {
    /// The variants that a [`LibraryStack`](crate::variants::LibraryStack) may make of a shader, with no compiler.
    pub struct Derivations {
        /// Those for other classes of its attributes.
        ATTRIBUTE_CLASSES = 0,
        /// Those for other classes of its targets.
        TARGET_CLASSES = 1,
        /// Those for other classes of the texels of its image slots.
        TEXEL_CLASSES = 2,
        /// Those for a next stage that reads locations or components which the guest never writes.
        PADDING = 3,
        /// That for blending with two sources.
        DUAL_SOURCE = 4,
        /// That with the alpha test.
        ALPHA_TEST = 5,
        /// Those for other shapes of the textures whose shape is assumed.
        IMAGE_SHAPES = 6,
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
    /// A loss with these fields.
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
