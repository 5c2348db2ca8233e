//! A shader out of its container, in the form of raw code with a sidecar.
//!
//! Every container is read into this form, so `extract` can write all that a translation depends on.

use std::collections::BTreeMap;

use serde::Serialize;
use shaderlift_compiler::Program;
pub(crate) use shaderlift_compiler::{Abi, Domain, Launch, Mesh, Tessellation, Winding};
use shaderlift_host::library::Key;

use crate::Failure;

pub(crate) const AMPERE_HEADER_BYTES: usize = Program::AMPERE_HEADER_BYTES;

/// A shader's bytes and its launch description, as a container holds them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shader {
    pub(crate) launch: Launch,
    /// NVIDIA graphics code starts with its program header. A kernel's code is its whole image.
    pub(crate) code: Vec<u8>,
    /// The program's own constants, by bank.
    pub(crate) constants: BTreeMap<u8, Vec<u8>>,
}

impl Shader {
    pub(crate) fn new(launch: Launch, code: impl Into<Vec<u8>>) -> Self {
        Self { launch, code: code.into(), constants: BTreeMap::new() }
    }

    /// Adds the contents of the bank in which NVIDIA containers keep a program's own constants.
    pub(crate) fn with_constants(mut self, bytes: &[u8]) -> Self {
        if !bytes.is_empty() {
            self.constants.insert(Program::OWN_BANK, bytes.to_vec());
        }
        self
    }

    /// Returns the key of a shader whose container gives it none.
    pub fn raw_key(&self) -> Key {
        let mut constants = Vec::new();
        for (&bank, bytes) in &self.constants {
            constants.extend(u32::from(bank).to_le_bytes());
            constants.extend((bytes.len() as u32).to_le_bytes());
            constants.extend_from_slice(bytes);
        }
        Key::raw(&serde_json::to_string(&self.launch).unwrap_or_default(), &self.code, &constants)
    }

    /// Returns the content of `NAME.bin`.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// Returns the content of the `NAME.json` that goes beside a file of [`Shader::code`].
    pub fn sidecar(&self, file: &str) -> serde_json::Value {
        #[derive(Serialize)]
        struct Sidecar<'a> {
            file: &'a str,
            #[serde(flatten)]
            launch: &'a Launch,
            #[serde(skip_serializing_if = "BTreeMap::is_empty")]
            constant_buffers: BTreeMap<u8, String>,
        }
        let constant_buffers = self.constants.iter().map(|(&bank, bytes)| (bank, hex::encode(bytes))).collect();
        serde_json::to_value(Sidecar { file, launch: &self.launch, constant_buffers }).unwrap_or_default()
    }

    /// Returns this shader as the compiler takes it.
    pub fn program(&self) -> Result<Program, Failure> {
        Ok(Program::new(self.launch.clone(), &self.code, self.constants.clone())?)
    }
}
