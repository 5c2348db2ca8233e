//! A whole shader: its functions, and what they assume about their launch.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::immediate::is_default;
use crate::{Class, Function, Image, Listing, Source, Staged};

/// One shader.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    /// Its stage, with what that stage's launch fixes.
    pub stage: Stage,
    /// Set for a task or mesh shader.
    #[serde(skip_serializing_if = "is_default")]
    pub meshing: Option<Meshing>,
    /// Set if the guest's stage is not [`Self::stage`], which stands in for it.
    #[serde(skip_serializing_if = "is_default")]
    pub staged: Option<Staged>,
    /// The warp's width, as lane instructions see it. That is the guest's, until the module is fitted to a host.
    pub lanes: u32,
    /// What it needs of the host's subgroups.
    #[serde(skip_serializing_if = "is_default")]
    pub lane_use: LaneUse,
    /// Whether the host must be asked to join parted lanes again as the IR says, because they are crossed meanwhile.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_reconvergence: bool,
    /// Whether `f32` denormals must be kept. A target then asks the host for that.
    #[serde(skip_serializing_if = "is_default")]
    pub exact_denormals: bool,
    /// Whether [`Slot::ViewportMask`](crate::Slot::ViewportMask) may be written.
    #[serde(skip_serializing_if = "is_default")]
    pub has_viewport_mask: bool,
    /// Whether the guest leaves the group size to each launch, so that the stage's is an assumption.
    #[serde(skip_serializing_if = "is_default")]
    pub assumes_group_size: bool,
    /// The size that is assumed of the guest's private memory, if nothing bounds it.
    #[serde(skip_serializing_if = "is_default")]
    pub assumed_local_bytes: Option<u32>,
    /// What else is assumed of the launch. Each is as a reflection stores it: a kind, a subject and a value.
    #[serde(skip_serializing_if = "is_default")]
    pub assumptions: Vec<[u32; 3]>,
    /// The size of [`Space::Shared`](crate::Space::Shared).
    #[serde(skip_serializing_if = "is_default")]
    pub shared_bytes: u32,
    /// The size of [`Space::Local`](crate::Space::Local), for each invocation.
    #[serde(skip_serializing_if = "is_default")]
    pub local_bytes: u32,
    /// The program's own constants, where it reads them at computed offsets.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Vec<u32>,
    /// The storage buffers that accesses are bound to.
    #[serde(skip_serializing_if = "is_default")]
    pub buffers: Vec<Buffer>,
    /// The same, for a guest whose buffers have descriptors. A module has buffers of one kind only.
    #[serde(skip_serializing_if = "is_default")]
    pub described_buffers: Vec<DescribedBuffer>,
    /// The banks that stand for ranges of guest memory.
    #[serde(skip_serializing_if = "is_default")]
    pub constant_ranges: Vec<ConstantRange>,
    /// What the host computes to find those ranges and some descriptors. Each step is as a reflection stores it: its
    /// operation, whether that has 64 bits, and three operands.
    #[serde(skip_serializing_if = "is_default")]
    pub descriptor_plan: Vec<[u32; 5]>,
    /// The textures and storage images that accesses are bound to.
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    /// The class that was assumed for each entry of `images` whose format decides the sign of an atomic.
    #[serde(skip_serializing_if = "is_default")]
    pub atomic_classes: Vec<(u16, Class)>,
    /// Whether some arithmetic was chosen by the class of an image's texels.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_texel_classes: bool,
    /// Whether a query or an operand was left out because of an image's assumed shape.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_image_shapes: bool,
    /// The samplers that accesses are bound to.
    #[serde(skip_serializing_if = "is_default")]
    pub samplers: Vec<Source>,
    /// The entries of `samplers` whose way of choosing levels is built into the code.
    #[serde(skip_serializing_if = "is_default")]
    pub level_samplers: Vec<u16>,
    /// The entries of which the code needs less: that they read the first level when it asks for that.
    #[serde(skip_serializing_if = "is_default")]
    pub first_level_samplers: Vec<u16>,
    /// The buffer descriptors that a host can find, and so give facts about.
    #[serde(skip_serializing_if = "is_default")]
    pub buffer_descriptors: Vec<Source>,
    /// Of each fragment input location, by number. One that is missing is `Perspective`.
    #[serde(skip_serializing_if = "is_default")]
    pub interpolation: Vec<Interpolation>,
    /// Where the outputs of a vertex shader or the inputs of a fragment shader lie, if the guest names them by semantics.
    #[serde(skip_serializing_if = "is_default")]
    pub semantics: Vec<SemanticLocation>,
    /// The output word in which a vertex shader would pass on its primitive's number, or the input word in whose place a
    /// fragment shader reads the host's.
    #[serde(skip_serializing_if = "is_default")]
    pub primitive_id_word: Option<u8>,
    /// The copies of locations that a producer writes, or that a fragment shader needs. Each is the location (plus 32 for
    /// its second copy), and where the copy lies if it has a place.
    #[serde(skip_serializing_if = "is_default")]
    pub location_copies: Vec<(u8, Option<u8>)>,
    /// What a vertex shader writes, or a fragment shader reads, in place of the host's barycentrics. Each is a subject
    /// of the assumption `corner_location`, and its location.
    #[serde(skip_serializing_if = "is_default")]
    pub corner_locations: Vec<(u8, u8)>,
    /// Whether some of the guest's outputs were removed, because no partner reads them.
    #[serde(skip_serializing_if = "is_default")]
    pub has_trimmed_outputs: bool,
    /// Of each vertex attribute, by location. One that is missing is `Float`.
    #[serde(skip_serializing_if = "is_default")]
    pub attribute_classes: Vec<Class>,
    /// Of each colour target, by number. One that is missing is `Float`.
    #[serde(skip_serializing_if = "is_default")]
    pub target_classes: Vec<Class>,
    /// Whether the shader reads, and whether it writes, guest memory that no binding names.
    #[serde(skip_serializing_if = "is_default")]
    pub raw_memory: RawUse,
    /// The ways in which it is knowingly not exact.
    #[serde(skip_serializing_if = "is_default")]
    pub losses: Vec<Loss>,
    /// Whether image instructions may still lack their image and sampler, because a guest's pass will bind them.
    #[serde(skip)]
    pub awaits_bindings: bool,
    /// Whether the lanes cross only because the proof that they need not ran out of its budget.
    #[serde(skip_serializing_if = "is_default")]
    pub has_unfinished_proof: bool,
    /// The guest code as text, if the output is to carry it.
    #[serde(skip)]
    pub listing: Option<Listing>,
    /// The function that each invocation runs.
    #[serde(skip)]
    pub entry: Function,
    /// A helper calls only those before it.
    #[serde(skip)]
    pub helpers: Vec<Function>,
}

impl Module {
    /// A module with no code yet.
    pub fn new(stage: Stage, lanes: u32) -> Self {
        Self { stage, lanes, ..Self::default() }
    }

    /// Makes this a new module, but keeps the entry function's memory for reuse.
    pub fn reset(&mut self, stage: Stage, lanes: u32) {
        *self = Self { entry: std::mem::take(&mut self.entry), ..Self::new(stage, lanes) };
    }

    /// The number of [`Space::Buffer`](crate::Space::Buffer)s.
    pub fn buffer_count(&self) -> usize {
        self.buffers.len() + self.described_buffers.len()
    }

    /// The helpers, then the entry.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.helpers.iter().chain([&self.entry])
    }

    /// The helpers, then the entry.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.helpers.iter_mut().chain([&mut self.entry])
    }

    /// A number that changes whenever an instruction of the module does.
    pub fn revision(&self) -> u32 {
        self.functions().fold(0, |sum, function| sum.wrapping_mul(31).wrapping_add(function.revision))
    }

    /// Records an approximation, once for each kind.
    pub fn lose(&mut self, offset: u32, what: impl Into<Cow<'static, str>>) {
        let what = what.into();
        if self.losses.iter().all(|loss| loss.what != what) {
            self.losses.push(Loss { offset, what });
        }
    }
}

/// A shader stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Runs once for each vertex.
    #[default]
    Vertex,
    /// Runs once for each control point that it puts out.
    TessControl {
        /// The number of those points.
        output_vertices: u32,
    },
    /// Runs once for each vertex that the tessellator makes.
    TessEval(Tessellation),
    /// Runs for each primitive, and may make others.
    Geometry(Geometry),
    /// Runs once for each pixel or sample.
    Fragment(Fragment),
    /// Runs in groups of threads.
    Compute {
        /// The threads of a group, by axis.
        size: [u32; 3],
    },
}

/// What makes a [`Stage::Compute`] module a task or mesh shader. To the passes it is a compute group like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Meshing {
    /// Launches mesh groups.
    Task {
        /// What it hands to each of them.
        payload_bytes: u32,
    },
    /// Makes vertices and primitives.
    Mesh {
        /// The kind of its primitives.
        topology: Primitive,
        /// The most vertices that one group makes.
        max_vertices: u32,
        /// The most primitives that one group makes.
        max_primitives: u32,
        /// What it takes from its task.
        payload_bytes: u32,
    },
}

/// What the tessellator does between the two tessellation stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tessellation {
    /// The shape of a patch.
    pub domain: Domain,
    /// How edges are divided.
    pub spacing: Spacing,
    /// Whether triangles wind clockwise.
    pub clockwise: bool,
    /// Whether it makes points, whatever the domain.
    pub points: bool,
}

/// The shape of a patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Domain {
    /// Parallel lines.
    Isolines,
    /// A triangle.
    #[default]
    Triangles,
    /// A square.
    Quads,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    /// Into a whole number of equal parts.
    #[default]
    Equal,
    /// Into an odd number of parts, two of which may be shorter.
    FractionalOdd,
    /// Into an even number of parts, two of which may be shorter.
    FractionalEven,
}

/// What a geometry shader takes and makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// An assumption: guest code does not record it.
    pub input: Primitive,
    /// Points, or strips of lines or triangles.
    pub output: Primitive,
    /// The most vertices that one invocation emits.
    pub max_vertices: u32,
    /// How often it runs for each primitive.
    pub invocations: u32,
}

/// A kind of primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    /// One vertex each.
    Points,
    /// Two vertices each.
    Lines,
    /// Three vertices each.
    #[default]
    Triangles,
    /// Lines, with a neighbour at each end.
    LinesAdjacency,
    /// Triangles, with a neighbour across each edge.
    TrianglesAdjacency,
}

impl Primitive {
    /// The vertices of one primitive.
    pub const fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
            Self::LinesAdjacency => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

/// How a fragment shader is launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Fragment {
    /// Whether the depth and stencil tests come before the shader.
    pub early_tests: bool,
    /// Whether the sample mask that it reads leaves out the samples that failed those tests.
    pub post_depth_coverage: bool,
    /// Whether it runs for each sample.
    pub per_sample: bool,
}

/// How a fragment's input follows from its primitive's vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    /// Linearly in clip space.
    #[default]
    Perspective,
    /// Linearly on the screen.
    Linear,
    /// It is the provoking vertex's.
    Flat,
}

/// How a shader's lanes talk to each other, which decides what it needs of the host's subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LaneUse {
    /// They do not.
    #[default]
    Independent,
    /// Only within each quad.
    Quad,
    /// Uses subgroup instructions, but is right at any width.
    AnyWidth,
    /// Right in subgroups no wider than [`Module::lanes`], which are warps that are not full.
    Partial,
    /// Needs full subgroups of [`Module::lanes`] or more.
    WarpOrWider,
    /// Needs subgroups of exactly [`Module::lanes`], full.
    Warp,
}

/// The location that was chosen for a value that passes between stages under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SemanticLocation {
    /// The guest's name for the value.
    pub semantic: u8,
    /// `None` for an input that the stage before does not supply.
    pub location: Option<u8>,
}

/// A storage buffer, named by the constant bank entry (address and size) that describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffer {
    /// The constant bank.
    pub bank: u8,
    /// The entry's byte offset there.
    pub offset: u16,
}

/// A storage buffer that an RDNA2 descriptor describes, with what its accesses take for granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DescribedBuffer {
    /// Where the host finds the descriptor.
    pub source: Source,
    /// Whether the accesses pick a record by an index.
    pub has_index: bool,
    /// Whether some compute their offset.
    pub has_computed_offsets: bool,
    /// Whether some take their size from the descriptor's format.
    pub has_format: bool,
    /// What the buffer's address and stride are multiples of.
    pub alignment: u32,
    /// The offsets below this are in range.
    pub offsets_end: u32,
    /// How far into a record the accesses at fixed offsets reach, not counting an element of the descriptor's format.
    pub extent: u32,
}

/// A range of guest memory that does not change while the shader runs, and is read as a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConstantRange {
    /// The bank's number.
    pub bank: u8,
    /// The step of [`Module::descriptor_plan`] that gives its address.
    pub address: u32,
    /// The step that gives its size in bytes.
    pub size: u32,
}

/// What a shader does to guest memory that no binding names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawUse {
    /// Whether it loads, or makes atomics.
    pub reads: bool,
    /// Whether it stores, or makes atomics.
    pub writes: bool,
}

/// A way in which the translation is knowingly not exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The first guest instruction that it touches.
    pub offset: u32,
    /// What is different, in words that all shaders with this loss share.
    pub what: Cow<'static, str>,
}
