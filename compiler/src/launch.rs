//! How a program is launched: all that decides its translation and is not in its code.
//!
//! Every container reader fills in a [`Launch`], a sidecar is one in JSON, and the guests read it as it stands.
//!
//! The JSON is a stored format, and the keys of raw shaders are hashed from it. So no field may be renamed or moved,
//! and a new field must go last and be left out of the JSON while it has its default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shaderlift_host::reflection::{Primitive, Spacing};
use shaderlift_host::{Isa, Stage};
use shaderlift_ir::{self as ir, Domain};

use crate::Error;

/// A program's launch description. A field that the stage or the guest has no use for keeps its default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Launch {
    /// The guest's instruction set.
    pub isa: Isa,
    /// The pipeline stage in which the program runs.
    pub stage: Stage,
    /// The guest driver's conventions, if they are known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub abi: Option<Abi>,
    /// The size of a compute, task or mesh group, in threads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub local: Option<[u32; 3]>,
    /// The shared memory of a group. For an AMD code object, this is only the dynamic part.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared_bytes: u32,
    /// The private memory of a thread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub local_bytes: u32,
    /// The size of the payload that a task shader passes to its mesh shaders.
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload_bytes: u32,
    /// Whether the depth and stencil tests run before a fragment shader.
    #[serde(default, skip_serializing_if = "is_default")]
    pub early_fragment_tests: bool,
    /// Whether a fragment shader's sample mask leaves out the samples that failed the early tests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub post_depth_coverage: bool,
    /// Whether a fragment shader runs once for each sample.
    #[serde(default, skip_serializing_if = "is_default")]
    pub per_sample: bool,
    /// The tessellator's settings, for a tessellation evaluation shader.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tessellation: Option<Tessellation>,
    /// The primitive that a geometry shader receives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_primitive: Option<Primitive>,
    /// One bit for each attribute word that a passthrough geometry shader copies to its output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passthrough: Option<[u32; 8]>,
    /// The output of a mesh shader.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mesh: Option<Mesh>,
    /// Maxwell: the program header and code of part A of a vertex shader in two parts. It runs before the main code.
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub first_part: Vec<u8>,
    /// NVIDIA: the words of the program's own constant bank that an emulator's cache kept. They serve only as jump
    /// tables, and every other read of that bank goes to the host.
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub jump_tables: Vec<u8>,
    /// NVN2: the control section, which says where the driver puts buffer addresses.
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub control: Vec<u8>,
    /// RDNA2: the number of lanes in a wave, 32 or 64.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wave: Option<u32>,
    /// RDNA2: hardware registers by AMD's names. Those that the front end does not read are part of the key too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub registers: BTreeMap<String, u32>,
    /// An AMD code object: the offset of the kernel's descriptor in the loaded image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kernel_descriptor: Option<u32>,
    /// AGC: the words of the header's list of a pixel program's inputs, or of a vertex program's outputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub semantics: Vec<u32>,
    /// AGC: where the code of the back starts, in a program that was joined of two halves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub back_half: Option<u32>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Launch {
    /// Returns a description that states only the instruction set and the stage.
    pub fn new(isa: Isa, stage: Stage) -> Self {
        Self { isa, stage, ..Self::default() }
    }

    /// Returns the settings of a fragment shader, as the IR holds them.
    pub(crate) fn fragment(&self) -> ir::Fragment {
        ir::Fragment {
            early_tests: self.early_fragment_tests,
            post_depth_coverage: self.post_depth_coverage,
            per_sample: self.per_sample,
        }
    }
}

/// The driver whose conventions a program follows, such as where it finds its buffers and textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Abi {
    /// The homebrew graphics API of the Switch.
    Deko3d,
    /// The Switch's own graphics API.
    Nvn,
    /// The graphics API of the Switch 2.
    Nvn2,
    /// The graphics API of the PS5.
    Agc,
    /// AMD's code objects for compute kernels.
    Hsa,
}

impl Abi {
    /// Every ABI.
    pub const ALL: [Self; 5] = [Self::Deko3d, Self::Nvn, Self::Nvn2, Self::Agc, Self::Hsa];

    /// Returns the name by which profiles and sidecars know this ABI.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deko3d => "deko3d",
            Self::Nvn => "nvn",
            Self::Nvn2 => "nvn2",
            Self::Agc => "agc",
            Self::Hsa => "hsa",
        }
    }

    /// Returns the instruction set of this driver's programs.
    pub const fn isa(self) -> Isa {
        match self {
            Self::Deko3d | Self::Nvn => Isa::Sm53,
            Self::Nvn2 => Isa::Sm86,
            Self::Agc | Self::Hsa => Isa::Rdna2,
        }
    }
}

/// The settings of the fixed-function tessellator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tessellation {
    /// The shape that is divided.
    #[serde(with = "LowercaseDomain")]
    pub domain: Domain,
    /// How an edge is divided.
    #[serde(default)]
    pub spacing: Spacing,
    /// The order of each triangle's vertices.
    #[serde(default)]
    pub winding: Winding,
    /// Whether the tessellator makes points in place of lines or triangles.
    #[serde(default)]
    pub points: bool,
}

/// A sidecar spells a [`Domain`] in lower case, unlike the IR's text form.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Domain", rename_all = "lowercase")]
enum LowercaseDomain {
    Isolines,
    Triangles,
    Quads,
}

impl From<Tessellation> for ir::Tessellation {
    fn from(mode: Tessellation) -> Self {
        let spacing = match mode.spacing {
            Spacing::FractionalOdd => ir::Spacing::FractionalOdd,
            Spacing::FractionalEven => ir::Spacing::FractionalEven,
            _ => ir::Spacing::Equal,
        };
        Self { domain: mode.domain, spacing, clockwise: mode.winding == Winding::Cw, points: mode.points }
    }
}

/// The order in which the tessellator lists a triangle's vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Winding {
    /// Counter-clockwise.
    #[default]
    Ccw,
    /// Clockwise.
    Cw,
}

/// What a mesh shader produces.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mesh {
    /// Points, lines or triangles.
    pub topology: Primitive,
    /// The most vertices that one group writes.
    pub max_vertices: u32,
    /// The most primitives that one group writes.
    pub max_primitives: u32,
    /// Whether a task shader launches this shader.
    #[serde(default)]
    pub after_task: bool,
    /// The second program header, which lists the outputs of each primitive.
    #[serde(default, with = "hex")]
    pub primitive_header: Vec<u8>,
}

/// Returns the IR's form of a primitive that a geometry or mesh shader works on.
///
/// The runtime's list of primitives is longer than the IR's, because it also has the tessellator's domains.
pub(crate) fn ir_primitive(primitive: Primitive) -> Result<ir::Primitive, Error> {
    match primitive {
        Primitive::Points => Ok(ir::Primitive::Points),
        Primitive::Lines => Ok(ir::Primitive::Lines),
        Primitive::Triangles => Ok(ir::Primitive::Triangles),
        Primitive::LinesAdjacency => Ok(ir::Primitive::LinesAdjacency),
        Primitive::TrianglesAdjacency => Ok(ir::Primitive::TrianglesAdjacency),
        other => Err(Error::invalid(format!("a geometry or mesh shader cannot work on {other}"))),
    }
}
