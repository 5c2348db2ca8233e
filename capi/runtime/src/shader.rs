//! One translated shader, and whether its assumptions hold.

use std::ops::Deref;
use std::sync::Arc;

use shaderlift_host::library::LibraryParts;
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_host::variants::{self, contradiction};

use crate::boundary::{self, Bytes, required};
use crate::reflection::{Records, Reflection};
use crate::status::{Result, Status, guarded};

/// A language that shaders are translated to.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// SPIR-V, for Vulkan.
    Spirv = 1,
    /// The Metal Shading Language.
    Msl = 2,
}

impl Target {
    /// The target with this number.
    pub fn of(number: u32) -> Result<Self> {
        let target = [Self::Spirv, Self::Msl].into_iter().find(|target| *target as u32 == number);
        target.ok_or_else(|| Status::InvalidArgument.because(format_args!("there is no target {number}")))
    }

    /// Where a library keeps its results.
    pub fn parts(self) -> LibraryParts {
        match self {
            Self::Spirv => LibraryParts::SPIRV,
            Self::Msl => LibraryParts::MSL,
        }
    }
}

/// State that must be fixed in a shader's code: as the shader assumes it, or as it is bound.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Fact {
    /// A `SHADERLIFT_FACT_` value.
    pub kind: u32,
    /// The slot, location or axis that it is about, or 0.
    pub subject: u32,
    /// The state's value, as a number of the enum that `kind` names.
    pub value: u32,
}

impl From<&Assumption> for Fact {
    fn from(fact: &Assumption) -> Self {
        Self { kind: fact.kind as u32, subject: fact.subject, value: fact.value }
    }
}

impl Fact {
    /// Reads an array of facts, and fails on a kind that is unknown.
    pub unsafe fn read(first: *const Self, count: usize) -> Result<Vec<Assumption>> {
        // SAFETY: the contract.
        unsafe { boundary::items(first, count) }?.iter().map(Self::known).collect()
    }

    pub(crate) fn known(&self) -> Result<Assumption> {
        match AssumptionKind::from_number(self.kind) {
            Some(kind) => Ok(Assumption::new(kind, self.subject, self.value)),
            None => Err(Status::InvalidArgument.because(format_args!("there is no fact {}", self.kind))),
        }
    }
}

/// One variant of one shader, for one target. It owns its code and its reflection.
pub struct Shader {
    shared: Arc<variants::Shader>,
    /// The code again: in words, for SPIR-V, and ending in a zero byte, for MSL.
    words: Vec<u32>,
    records: Records,
}

impl From<Arc<variants::Shader>> for Shader {
    fn from(shared: Arc<variants::Shader>) -> Self {
        let (words, rest) = shared.code.as_chunks();
        let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        let words = words.iter().copied().chain([last]).map(u32::from_ne_bytes).collect();
        Self { words, records: Records::new(shared.key, &shared.reflection), shared }
    }
}

impl Deref for Shader {
    type Target = Arc<variants::Shader>;

    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}

/// SPIR-V, aligned to 4 bytes, or MSL, followed by a zero byte that `size` does not count.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_shader_code(shader: Option<&Shader>) -> Bytes {
    shader.map_or(Bytes::of(&[]), |shader| Bytes { data: shader.words.as_ptr().cast(), size: shader.code.len() })
}

/// Returns what a host must know to run a shader.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_shader_reflection(shader: Option<&Shader>) -> Option<&Reflection> {
    shader.map(|shader| &shader.records.reflection)
}

/// `OK` if the shader is right for the bound state, and `MISMATCH` if that needs another variant. A fact that turns
/// something on, such as `ALPHA_TEST`, counts as off if it is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_shader_check(
    shader: Option<&Shader>,
    facts: *const Fact,
    fact_count: usize,
) -> Status {
    guarded(|| {
        let shader = required(shader)?;
        // SAFETY: the contract.
        let facts = unsafe { Fact::read(facts, fact_count) }?;
        let Some(Assumption { kind, subject, value, .. }) = contradiction(&shader.reflection, &facts) else {
            return Ok(());
        };
        Err(Status::Mismatch.because(format_args!("shader {} was not made for {kind}.{subject} = {value}", shader.key)))
    })
}

/// Closes a shader. Its code and its reflection are no longer valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_shader_close(shader: *mut Shader) {
    // SAFETY: the contract.
    unsafe { boundary::close(shader) }
}
