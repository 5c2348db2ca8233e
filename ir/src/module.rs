//! A whole shader: its functions, and what they assume about their launch.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::immediate::is_default;
use crate::{Class, Function, Image, Listing, Source};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    pub stage: Stage,
    #[serde(skip_serializing_if = "is_default")]
    pub meshing: Option<Meshing>,
    /// The warp's width, as lane instructions see it: 32 or 64.
    pub lanes: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub lane_use: LaneUse,
    /// Whether `f32` denormals must be kept. A target then asks the host for that.
    #[serde(skip_serializing_if = "is_default")]
    pub exact_denormals: bool,
    /// Whether [`Slot::ViewportMask`](crate::Slot::ViewportMask) may be written.
    #[serde(skip_serializing_if = "is_default")]
    pub has_viewport_mask: bool,
    /// Whether the guest leaves the group size to each launch, so that the stage's is an assumption.
    #[serde(skip_serializing_if = "is_default")]
    pub assumes_group_size: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub shared_bytes: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub local_bytes: u32,
    /// The program's own constants, where it reads them at computed offsets.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Vec<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub buffers: Vec<Buffer>,
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "is_default")]
    pub samplers: Vec<Source>,
    /// The buffer descriptors that a host can find, and so give facts about.
    #[serde(skip_serializing_if = "is_default")]
    pub buffer_descriptors: Vec<Source>,
    /// Of each fragment input location, by number. One that is missing is `Perspective`.
    #[serde(skip_serializing_if = "is_default")]
    pub interpolation: Vec<Interpolation>,
    /// Of each vertex attribute, by location. One that is missing is `Float`.
    #[serde(skip_serializing_if = "is_default")]
    pub attribute_classes: Vec<Class>,
    /// Of each colour target, by number. One that is missing is `Float`.
    #[serde(skip_serializing_if = "is_default")]
    pub target_classes: Vec<Class>,
    /// Whether the shader reads, and whether it writes, guest memory that no binding names.
    #[serde(skip_serializing_if = "is_default")]
    pub raw_memory: RawUse,
    #[serde(skip_serializing_if = "is_default")]
    pub losses: Vec<Loss>,
    /// Whether image instructions may still lack their image and sampler, because a guest's pass will bind them.
    #[serde(skip)]
    pub awaits_bindings: bool,
    #[serde(skip)]
    pub listing: Option<Listing>,
    #[serde(skip)]
    pub entry: Function,
    /// A helper calls only those before it.
    #[serde(skip)]
    pub helpers: Vec<Function>,
}

impl Module {
    pub fn new(stage: Stage, lanes: u32) -> Self {
        Self { stage, lanes, ..Self::default() }
    }

    /// Makes this a new module, but keeps the entry function's memory for reuse.
    pub fn reset(&mut self, stage: Stage, lanes: u32) {
        *self = Self { entry: std::mem::take(&mut self.entry), ..Self::new(stage, lanes) };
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Vertex,
    TessControl {
        output_vertices: u32,
    },
    TessEval(Tessellation),
    Geometry(Geometry),
    Fragment(Fragment),
    Compute {
        size: [u32; 3],
    },
}

/// What makes a [`Stage::Compute`] module a task or mesh shader. To the passes it is a compute group like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Meshing {
    Task { payload_bytes: u32 },
    Mesh { topology: Primitive, max_vertices: u32, max_primitives: u32, payload_bytes: u32 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tessellation {
    pub domain: Domain,
    pub spacing: Spacing,
    pub clockwise: bool,
    pub points: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Domain {
    Isolines,
    #[default]
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    #[default]
    Equal,
    FractionalOdd,
    FractionalEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// An assumption: guest code does not record it.
    pub input: Primitive,
    /// Points, or strips of lines or triangles.
    pub output: Primitive,
    pub max_vertices: u32,
    pub invocations: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    Points,
    Lines,
    #[default]
    Triangles,
    LinesAdjacency,
    TrianglesAdjacency,
}

impl Primitive {
    pub const fn vertices(self) -> u32 {
        [1, 2, 3, 4, 6][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Fragment {
    pub early_tests: bool,
    pub post_depth_coverage: bool,
    pub per_sample: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    #[default]
    Perspective,
    Linear,
    Flat,
}

/// How a shader's lanes talk to each other, which decides what it needs of the host's subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LaneUse {
    #[default]
    Independent,
    Quad,
    /// Uses subgroup instructions, but is right at any width.
    AnyWidth,
    /// Right in subgroups no wider than [`Module::lanes`], which are warps that are not full.
    Partial,
    /// Needs subgroups of exactly [`Module::lanes`], full, and reconverging as the IR says.
    Warp,
}

/// A storage buffer, named by the constant bank entry (address and size) that describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffer {
    pub bank: u8,
    pub offset: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawUse {
    pub reads: bool,
    pub writes: bool,
}

/// A way in which the translation is knowingly not exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The first guest instruction that it touches.
    pub offset: u32,
    pub what: Cow<'static, str>,
}
