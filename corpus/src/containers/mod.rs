//! Finds shaders in a game's files, by content. `docs/inputs.md` lists the formats.
//!
//! Every byte here is untrusted: each length is checked, and a damaged part costs only itself. Whatever is not
//! searched is named.
//!
//! To follow a search, read `search` (all inputs), `finder` (one file), `scan` (one file, member or unpacked stream)
//! and `formats` (the table of readers), in that order.

// The course of a search.
mod claims;
mod finder;
mod formats;
pub(crate) mod inputs;
mod members;
mod scan;
mod search;
mod signatures;
mod sweep;

// What a search is given, and what it reports.
mod coverage;
mod entropy;
mod fault;
mod limits;
mod obstacle;
mod options;
mod unpacker;

// Reading bytes.
mod codecs;
mod fields;
mod read_ahead;
mod region;

// The readers.
mod amd;
mod archives;
mod capture;
mod case;
mod dksh;
mod emulators;
mod encrypted;
mod executable;
mod nvidia;
mod nvn;
mod sidecar;
mod unity;
mod unreal;

pub use capture::{Capture, Driver};
pub use case::shader_of_case;
pub(crate) use coverage::FileNotes;
pub use coverage::{CompressedFile, Coverage, ListedMember, UnmatchedCapture, Unsearched, UnsearchedGroup};
pub(crate) use finder::{Finder, OpenFile};
pub use options::{Oodle, SearchOptions, UserTools};
pub use search::{SearchResult, search};
pub(crate) use search::{Searched, search_files};
use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};
pub(crate) use sidecar::{Origin, found_in_memory};
pub use unpacker::{InvalidUnpacker, Unpacker};

use crate::facts::Facts;
use crate::shader::Shader;
use crate::{Failure, Problem};

/// One occurrence of a shader, with its code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// The key by which a runtime looks the shader up.
    pub key: Key,
    /// The file and the way into it, such as `Pack/Actor.pack.zs#zstd#SARC#a.bfsha#BNSH@0x1000#var0`.
    pub source: String,
    pub(crate) shader: Result<Shader, Unreadable>,
    /// The state that an emulator or a runtime recorded with it.
    pub(crate) recorded: Facts,
}

impl Found {
    /// Returns the shader, unless it is too damaged to give to the compiler.
    pub fn readable(&self) -> Result<&Shader, Failure> {
        self.shader.as_ref().map_err(|unreadable| unreadable.failure.clone())
    }

    /// Returns its instruction set and stage, as far as they could be read.
    pub fn kind(&self) -> (Option<Isa>, Option<Stage>) {
        match &self.shader {
            Ok(shader) => (Some(shader.launch.isa), Some(shader.launch.stage)),
            Err(unreadable) => (unreadable.isa, unreadable.stage),
        }
    }

    /// Returns the length of its guest code.
    pub fn bytes(&self) -> usize {
        self.shader.as_ref().map_or(0, |shader| shader.code.len())
    }
}

/// Something that is surely a shader, and cannot be given to the compiler.
#[derive(Clone, Debug, Hash, thiserror::Error)]
#[error("{failure}")]
pub(crate) struct Unreadable {
    isa: Option<Isa>,
    stage: Option<Stage>,
    failure: Failure,
}
