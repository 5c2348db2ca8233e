//! A shader out of its container, in the form of raw code with a sidecar.
//!
//! Every container is read into this form, so `extract` can write all that a translation depends on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shaderlift_compiler as compiler;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::{Primitive, Spacing};
use shaderlift_host::{Isa, Stage};

use crate::Failure;

const MAXWELL_HEADER_BYTES: usize = 0x50;
pub(crate) const AMPERE_HEADER_BYTES: usize = 0x80;
const KERNEL_DESCRIPTOR_BYTES: usize = 64;
/// The bank in which every NVIDIA container keeps a program's own constants.
const OWN_BANK: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shader {
    pub(crate) launch: Launch,
    /// NVIDIA graphics code starts with its program header. A kernel's code is its whole image.
    pub(crate) code: Vec<u8>,
    /// The program's own constants, by bank.
    pub(crate) constants: BTreeMap<u8, Vec<u8>>,
}

/// A sidecar's launch facts. Keys are hashed from this JSON, so a new field goes last and is left out by default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub isa: Isa,
    pub stage: Stage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub abi: Option<Abi>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub local: Option<[u32; 3]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared_bytes: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub local_bytes: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload_bytes: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub early_fragment_tests: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub post_depth_coverage: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub per_sample: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tessellation: Option<Tessellation>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_primitive: Option<Primitive>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub passthrough: Option<[u32; 8]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mesh: Option<Mesh>,
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub first_part: Vec<u8>,
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub jump_tables: Vec<u8>,
    #[serde(default, skip_serializing_if = "is_default", with = "hex")]
    pub control: Vec<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wave: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub registers: BTreeMap<String, u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kernel_descriptor: Option<u32>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Abi {
    Deko3d,
    Nvn,
    Nvn2,
    Agc,
    Hsa,
}

impl Abi {
    pub fn isa(self) -> Isa {
        match self {
            Self::Deko3d | Self::Nvn => Isa::Sm53,
            Self::Nvn2 => Isa::Sm86,
            Self::Agc | Self::Hsa => Isa::Rdna2,
        }
    }

    pub fn for_compiler(self) -> compiler::Abi {
        match self {
            Self::Deko3d => compiler::Abi::Deko3d,
            Self::Nvn => compiler::Abi::Nvn,
            Self::Nvn2 => compiler::Abi::Nvn2,
            Self::Agc => compiler::Abi::Agc,
            Self::Hsa => compiler::Abi::Hsa,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Tessellation {
    pub domain: Domain,
    #[serde(default)]
    pub spacing: Spacing,
    #[serde(default)]
    pub winding: Winding,
    #[serde(default)]
    pub points: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Winding {
    #[default]
    Ccw,
    Cw,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mesh {
    pub topology: Primitive,
    pub max_vertices: u32,
    pub max_primitives: u32,
    #[serde(default)]
    pub after_task: bool,
    #[serde(default, with = "hex")]
    pub primitive_header: Vec<u8>,
}

impl Launch {
    pub fn new(isa: Isa, stage: Stage) -> Self {
        Self { isa, stage, ..Self::default() }
    }

    fn for_compiler(&self) -> Result<compiler::Launch, Failure> {
        let mesh = |mesh: &Mesh| {
            Ok::<_, Failure>(compiler::Mesh {
                topology: primitive(mesh.topology)?,
                max_vertices: mesh.max_vertices,
                max_primitives: mesh.max_primitives,
                after_task: mesh.after_task,
                primitive_header: mesh.primitive_header.clone(),
            })
        };
        Ok(compiler::Launch {
            group_size: self.local,
            shared_bytes: self.shared_bytes,
            local_bytes: self.local_bytes,
            tessellation: self.tessellation.map(Tessellation::for_compiler),
            fragment: compiler::Fragment {
                early_tests: self.early_fragment_tests,
                post_depth_coverage: self.post_depth_coverage,
                per_sample: self.per_sample,
            },
            input_primitive: self.input_primitive.map(primitive).transpose()?,
            passthrough: self.passthrough,
            mesh: self.mesh.as_ref().map(mesh).transpose()?,
            payload_bytes: self.payload_bytes,
            wave: self.wave,
            registers: self.registers.clone(),
        })
    }
}

impl Tessellation {
    fn for_compiler(self) -> compiler::Tessellation {
        let domain = match self.domain {
            Domain::Isolines => compiler::Domain::Isolines,
            Domain::Triangles => compiler::Domain::Triangles,
            Domain::Quads => compiler::Domain::Quads,
        };
        let spacing = match self.spacing {
            Spacing::FractionalOdd => compiler::Spacing::FractionalOdd,
            Spacing::FractionalEven => compiler::Spacing::FractionalEven,
            _ => compiler::Spacing::Equal,
        };
        compiler::Tessellation { domain, spacing, clockwise: self.winding == Winding::Cw, points: self.points }
    }
}

fn primitive(primitive: Primitive) -> Result<compiler::Primitive, Failure> {
    Ok(match primitive {
        Primitive::Points => compiler::Primitive::Points,
        Primitive::Lines => compiler::Primitive::Lines,
        Primitive::Triangles => compiler::Primitive::Triangles,
        Primitive::LinesAdjacency => compiler::Primitive::LinesAdjacency,
        Primitive::TrianglesAdjacency => compiler::Primitive::TrianglesAdjacency,
        other => return Err(Failure::new(format!("a geometry or mesh shader cannot work on {other}"))),
    })
}

impl Shader {
    pub(crate) fn new(launch: Launch, code: impl Into<Vec<u8>>) -> Self {
        Self { launch, code: code.into(), constants: BTreeMap::new() }
    }

    pub(crate) fn with_constants(mut self, bytes: &[u8]) -> Self {
        self.constants.extend((!bytes.is_empty()).then(|| (OWN_BANK, bytes.to_vec())));
        self
    }

    /// The key of a shader whose container gives it none.
    pub fn raw_key(&self) -> Key {
        let mut constants = Vec::new();
        for (&bank, bytes) in &self.constants {
            constants.extend([bank.into(), bytes.len() as u32].into_iter().flat_map(u32::to_le_bytes));
            constants.extend_from_slice(bytes);
        }
        Key::raw(&serde_json::to_string(&self.launch).unwrap_or_default(), &self.code, &constants)
    }

    /// The content of `NAME.bin`.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// The content of the `NAME.json` that goes beside a file of [`Shader::code`].
    pub fn sidecar(&self, file: &str) -> serde_json::Value {
        #[derive(Serialize)]
        struct Sidecar<'a> {
            file: &'a str,
            #[serde(flatten)]
            launch: &'a Launch,
            #[serde(skip_serializing_if = "is_default")]
            constant_buffers: BTreeMap<u8, String>,
        }
        let constant_buffers = self.constants.iter().map(|(&bank, bytes)| (bank, hex::encode(bytes))).collect();
        serde_json::to_value(Sidecar { file, launch: &self.launch, constant_buffers }).unwrap_or_default()
    }

    /// The compiler's view of this shader.
    pub fn program(&self) -> Result<compiler::Program, Failure> {
        let launch = &self.launch;
        let whole =
            |(&bank, bytes): (&u8, &Vec<u8>)| compiler::Constants { bank, bytes: bytes.clone(), is_partial: false };
        let mut constants: Vec<_> = self.constants.iter().map(whole).collect();
        if !launch.jump_tables.is_empty() && !self.constants.contains_key(&OWN_BANK) {
            constants.push(compiler::Constants { bank: OWN_BANK, bytes: launch.jump_tables.clone(), is_partial: true });
        }

        let (compiler::Part { header, code }, entry) = match launch.kernel_descriptor {
            Some(descriptor) => {
                self.kernel(descriptor).ok_or_else(|| Failure::new("the kernel lies outside its image"))?
            }
            None => (self.split(&self.code)?, 0),
        };
        Ok(compiler::Program {
            isa: launch.isa,
            stage: launch.stage,
            abi: launch.abi.map(Abi::for_compiler),
            header,
            code,
            entry,
            first_part: (!launch.first_part.is_empty()).then(|| self.split(&launch.first_part)).transpose()?,
            constants,
            control: launch.control.clone(),
            launch: launch.for_compiler()?,
        })
    }

    fn split(&self, bytes: &[u8]) -> Result<compiler::Part, Failure> {
        let header_bytes = match (self.launch.isa, self.launch.stage) {
            (_, Stage::Compute) => 0,
            (Isa::Sm53, _) => MAXWELL_HEADER_BYTES,
            (Isa::Sm86, _) => AMPERE_HEADER_BYTES,
            _ => 0,
        };
        let parts = bytes.split_at_checked(header_bytes);
        let (header, code) = parts.ok_or_else(|| Failure::new("the code is shorter than its program header"))?;
        Ok(compiler::Part { header: header.into(), code: code.into() })
    }

    fn kernel(&self, descriptor_at: u32) -> Option<(compiler::Part, u32)> {
        let descriptor = self.code.get(descriptor_at as usize..)?.get(..KERNEL_DESCRIPTOR_BYTES)?;
        let distance = i64::from_le_bytes(*descriptor[16..].first_chunk()?);
        let entry = u32::try_from(distance.checked_add(descriptor_at.into())?).ok()?;
        let part = compiler::Part { header: descriptor.into(), code: self.code.clone() };
        ((entry as usize) < self.code.len()).then_some((part, entry))
    }
}
