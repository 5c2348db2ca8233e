//! One shader as a game holds it, taken out of its container.

use std::collections::BTreeMap;

use shaderlift_host::{Isa, Stage};
use shaderlift_ir::{Fragment, Primitive, Tessellation};

/// Everything that decides a shader's translation, and no name. `Hash` visits all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    pub isa: Isa,
    pub stage: Stage,
    /// The guest driver's conventions, if they are known.
    pub abi: Option<Abi>,
    /// NVIDIA graphics: the shader program header. An AMD code object: the kernel descriptor.
    pub header: Vec<u8>,
    /// Offsets in errors count from its start. NVIDIA: from the first instruction (on Maxwell, its control
    /// word) on. AMD: the whole loaded image, since the code reaches its constants by their distance.
    pub code: Vec<u8>,
    /// Where in `code` the program starts. 0 for NVIDIA.
    pub entry: u32,
    /// Part A of a Maxwell vertex shader in two parts. It runs first, and the fields above are part B's.
    pub first_part: Option<Part>,
    /// NVIDIA: the banks whose contents are the program's own.
    pub constants: Vec<Constants>,
    /// NVN2: the control section, which says how a compute shader packs bank 0.
    pub control: Vec<u8>,
    pub launch: Launch,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Part {
    pub header: Vec<u8>,
    pub code: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants {
    pub bank: u8,
    pub bytes: Vec<u8>,
    /// An emulator's cache keeps only the words that it needed. They give jump tables; other reads go to the host's bank.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Abi {
    Deko3d,
    Nvn,
    Nvn2,
    Agc,
    Hsa,
}

impl Abi {
    pub const ALL: [Self; 5] = [Self::Deko3d, Self::Nvn, Self::Nvn2, Self::Agc, Self::Hsa];

    pub const fn name(self) -> &'static str {
        ["deko3d", "nvn", "nvn2", "agc", "hsa"][self as usize]
    }
}

/// What the code and its header do not say. Fields that a stage or guest has no use for keep their defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    /// Of a compute, task or mesh group.
    pub group_size: Option<[u32; 3]>,
    /// For an AMD code object, the dynamic part only.
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub tessellation: Option<Tessellation>,
    pub fragment: Fragment,
    /// What a geometry shader receives.
    pub input_primitive: Option<Primitive>,
    /// The attribute words that a passthrough geometry shader hands on, a bit each.
    pub passthrough: Option<[u32; 8]>,
    pub mesh: Option<Mesh>,
    pub payload_bytes: u32,
    /// RDNA2: 32 or 64.
    pub wave: Option<u32>,
    /// RDNA2: hardware registers by AMD's names.
    pub registers: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mesh {
    pub topology: Primitive,
    pub max_vertices: u32,
    pub max_primitives: u32,
    pub after_task: bool,
    /// The second program header, which lists the outputs of each primitive.
    pub primitive_header: Vec<u8>,
}
