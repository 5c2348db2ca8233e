//! Conformance cases: what a guest GPU is given, and what it must leave behind.

mod compare;
mod draw;
mod format;
mod literals;
mod save;
mod state;
mod steps;
mod texture;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shaderlift_host::abi;
use shaderlift_host::binder::word_at;
use shaderlift_host::reflection::{Isa, Stage};

pub(crate) use compare::Compare;
pub(crate) use draw::{Attribute, Draw, MAX_TARGET_SIDE, Target, Topology};
pub(crate) use format::{Encoding, Format};
pub(crate) use literals::{Address, Bytes};
pub(crate) use state::{Fetch, Indices, State};
pub(crate) use steps::{Action, Indirect, Step};
pub(crate) use texture::{DepthCompare, Filter, Sampler, Texture, Wrap};

use crate::error::{Error, Result};

const FILE_NAME: &str = "case.json";
const FORMAT_VERSION: u32 = 1;
/// Bounds what a few bytes of JSON can make the runner allocate.
const MAX_BYTES: u64 = 1 << 30;

/// One draw or dispatch, with its programs and all of the guest state that they see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    format: u32,
    pub(crate) isa: Isa,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    /// Whether it must leave behind what its guest code does on the interpreter, in place of any `expect`.
    #[serde(default)]
    pub(crate) reference: bool,
    #[serde(default)]
    pub(crate) programs: Vec<CaseProgram>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dispatch: Option<Dispatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) draw: Option<Draw>,
    #[serde(default)]
    pub(crate) memory: Vec<Pool>,
    #[serde(default, rename = "steps", skip_serializing)]
    step_descriptions: Vec<serde_json::Value>,
    /// In place of programs and their one draw or dispatch.
    #[serde(skip)]
    pub(crate) steps: Vec<Step>,
    /// A code object's explicit arguments.
    #[serde(default, skip_serializing)]
    pub(crate) arguments: Bytes,
    /// For a benchmark's native kernel.
    #[serde(default, skip_serializing)]
    pub(crate) push_constants: Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CaseProgram {
    pub stage: Stage,
    pub file: String,
    /// A sidecar that `extract` wrote, which says all about the program in place of `launch_facts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecar: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    constant_buffers: BTreeMap<String, Bytes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_sgprs: Vec<u32>,
    /// Where the guest has put the program's file, for RDNA2 code that is given pointers into itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_address: Option<Address>,
    /// The other keys: all that the translator may be told.
    #[serde(flatten)]
    pub launch_facts: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub address: Address,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Bytes,
    /// In the case's folder. It holds the data of a pool that is too large for JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    size: u64,
    /// Whether it is a ring that the guest's hardware owns, whose content means nothing afterwards.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scratch: bool,
    #[serde(skip_serializing)]
    pub expect: Option<Bytes>,
    #[serde(default, skip_serializing)]
    pub compare: Compare,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub groups: [u32; 3],
    pub local: [u32; 3],
    #[serde(default, skip_serializing_if = "is_default")]
    pub dynamic_shared: u32,
    #[serde(default)]
    pub textures: Vec<Texture>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What a case launches.
#[derive(Clone, Debug)]
pub(crate) enum Work {
    Dispatch(Dispatch),
    Draw(Box<Draw>),
}

impl Work {
    pub fn dispatch(groups: [u32; 3], local: [u32; 3]) -> Self {
        Self::Dispatch(Dispatch { groups, local, dynamic_shared: 0, textures: Vec::new() })
    }

    pub fn textures_mut(&mut self) -> &mut Vec<Texture> {
        match self {
            Self::Dispatch(dispatch) => &mut dispatch.textures,
            Self::Draw(draw) => &mut draw.textures,
        }
    }
}

impl Case {
    /// A case that is judged by its guest code on the interpreter.
    pub(crate) fn new(isa: Isa, programs: Vec<CaseProgram>, work: Work, memory: Vec<Pool>) -> Result<Self> {
        let (dispatch, draw) = match work {
            Work::Dispatch(dispatch) => (Some(dispatch), None),
            Work::Draw(draw) => (None, Some(*draw)),
        };
        let case = Self {
            folder: PathBuf::new(),
            format: FORMAT_VERSION,
            isa,
            tags: Vec::new(),
            reference: true,
            programs,
            dispatch,
            draw,
            memory,
            step_descriptions: Vec::new(),
            steps: Vec::new(),
            arguments: Bytes::default(),
            push_constants: Bytes::default(),
        };
        case.check().map_err(Error::Case)?;
        Ok(case)
    }

    /// Reads the case in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let text = std::fs::read(folder.join(FILE_NAME)).map_err(|why| Error::Case(format!("{FILE_NAME}: {why}")))?;
        let mut case = Self::parse(folder, &text)?;
        if !case.step_descriptions.is_empty() {
            case.steps = steps::read(folder, &case, &text)?;
        }
        Ok(case)
    }

    /// Reads a case with no steps from the text of its `case.json`. The files that it names lie in `folder`.
    pub fn parse(folder: &Path, text: &[u8]) -> Result<Self> {
        let mut case: Self = serde_json::from_slice(text).map_err(|why| Error::Case(format!("{FILE_NAME}: {why}")))?;
        case.folder = folder.to_owned();
        for pool in &mut case.memory {
            if let Some(name) = &pool.file {
                pool.data =
                    Bytes(std::fs::read(folder.join(name)).map_err(|why| Error::Case(format!("{name}: {why}")))?);
            }
        }
        case.check().map_err(Error::Case)?;
        crate::amd::add_kernel_launch(&mut case);
        Ok(case)
    }

    /// The folders at or under `root` that hold a case, in order of their paths.
    pub fn find(root: &Path) -> std::io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        let mut pending = vec![root.to_owned()];
        while let Some(folder) = pending.pop() {
            if folder.join(FILE_NAME).is_file() {
                found.push(folder);
                continue;
            }
            for entry in std::fs::read_dir(&folder)? {
                let entry = entry?;
                if entry.file_type()?.is_dir() {
                    pending.push(entry.path());
                }
            }
        }
        found.sort();
        Ok(found)
    }

    /// Whether the case has this tag. Its ISA, its stages, and `draw`, `dispatch` or `steps` count as tags.
    pub fn has_tag(&self, tag: &str) -> bool {
        let work = if self.draw.is_some() {
            "draw"
        } else if self.dispatch.is_some() {
            "dispatch"
        } else {
            "steps"
        };
        self.tags.iter().any(|own| own == tag)
            || self.isa.name() == tag
            || self.programs.iter().any(|program| program.stage.name() == tag)
            || tag == work
    }

    /// Whether it must leave behind what its guest code does on the interpreter.
    pub fn is_judged_by_reference(&self) -> bool {
        self.reference
    }

    /// The profile keys with which its programs were translated, if they come from a build or a running game.
    pub fn settings(&self) -> Vec<String> {
        let sidecars = self.programs.iter().filter_map(|program| program.sidecar.as_ref());
        sidecars.flat_map(|name| shaderlift_corpus::extract::settings_of_sidecar(&self.folder.join(name))).collect()
    }

    /// What the reference runs. It fails for a list of steps.
    pub(crate) fn work(&self) -> Result<Work> {
        match (&self.draw, &self.dispatch) {
            (Some(draw), _) => Ok(Work::Draw(draw.clone().into())),
            (_, Some(dispatch)) => Ok(Work::Dispatch(dispatch.clone())),
            (None, None) => Err(Error::Refused("a list of steps has no reference".into())),
        }
    }

    /// The sampler with this NVIDIA ID.
    pub(crate) fn sampler(&self, id: u32) -> Sampler {
        let is_owner = |texture: &&Texture| texture.handle.map(abi::sampler_id) == Some(id);
        self.textures().iter().filter(is_owner).find_map(Texture::sampler).unwrap_or_default()
    }

    pub(crate) fn textures(&self) -> &[Texture] {
        match (&self.draw, &self.dispatch) {
            (Some(draw), _) => &draw.textures,
            (_, Some(dispatch)) => &dispatch.textures,
            (None, None) => &[],
        }
    }

    /// The back ends rely on everything that is checked here.
    fn check(&self) -> std::result::Result<(), String> {
        if self.format != FORMAT_VERSION {
            return Err(format!("it has format {}, and this release reads {FORMAT_VERSION}", self.format));
        }
        let stages: Vec<Stage> = self.programs.iter().map(|program| program.stage).collect();
        match (&self.draw, &self.dispatch) {
            (None, None) if stages.is_empty() && !self.step_descriptions.is_empty() => {}
            _ if !self.step_descriptions.is_empty() => return Err("with `steps`, each has its own programs".into()),
            (Some(draw), None) => draw.check(self.isa, &stages)?,
            (None, Some(_)) if stages == [Stage::Compute] => {}
            (None, Some(_)) => return Err("a dispatch takes one compute program".into()),
            _ => return Err("it needs either `draw` or `dispatch`".into()),
        }
        if self.memory.iter().fold(0, |sum: u64, pool| sum.saturating_add(pool.len())) > MAX_BYTES {
            return Err(format!("its pools hold more than {MAX_BYTES} bytes"));
        }
        for (index, texture) in self.textures().iter().enumerate() {
            texture.check().map_err(|why| format!("texture {index} {why}"))?;
        }
        Ok(())
    }
}

impl CaseProgram {
    /// A program that has no file yet, and nothing bound.
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            file: String::new(),
            sidecar: None,
            constant_buffers: BTreeMap::new(),
            user_sgprs: Vec::new(),
            code_address: None,
            launch_facts: serde_json::Map::new(),
        }
    }

    pub fn set_bank(&mut self, bank: u32, bytes: Vec<u8>) {
        self.constant_buffers.insert(bank.to_string(), Bytes(bytes));
    }

    /// RDNA2: the user SGPRs, and then the address that a merged or NGG program gets in s0 and s1.
    pub fn user_words(&self) -> Vec<u32> {
        let register = |half: &str| {
            let registers = self.launch_facts.get("registers")?;
            let names = ["GS", "HS"].map(|stage| format!("SPI_SHADER_USER_DATA_ADDR_{half}_{stage}"));
            Some(names.iter().find_map(|name| registers.get(name)?.as_u64())? as u32)
        };
        let mut words = self.user_sgprs.clone();
        if let Some(low) = register("LO") {
            words.resize(abi::USER_DATA_ADDRESS as usize, 0);
            words.extend([low, register("HI").unwrap_or(0)]);
        }
        words
    }

    /// Lets `change` rewrite each of its constant banks, and its user SGPRs.
    pub fn change_words(&mut self, change: impl Fn(&mut [u8])) {
        for bank in self.constant_buffers.values_mut() {
            change(&mut bank.0);
        }
        let mut bytes: Vec<u8> = self.user_sgprs.iter().copied().flat_map(u32::to_le_bytes).collect();
        change(&mut bytes);
        self.user_sgprs = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    }

    /// The bytes of a constant bank; none if the case leaves it unbound.
    pub fn bank(&self, bank: u32) -> &[u8] {
        self.constant_buffers.get(&bank.to_string()).map_or(&[], |bytes| bytes)
    }

    /// The word at a byte offset of a bank. Bytes past its end are 0.
    pub fn constant(&self, bank: u32, offset: u32) -> u32 {
        word_at(self.bank(bank), offset)
    }
}

impl Pool {
    /// A pool that the case must leave unchanged. Zeros follow its data, up to `size`.
    pub fn of(address: Address, data: Bytes, size: u64) -> Self {
        Self { address, data, file: None, size, scratch: false, expect: None, compare: Compare::default() }
    }

    pub fn len(&self) -> u64 {
        self.size.max(self.data.len() as u64)
    }
}
