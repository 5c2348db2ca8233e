//! One translated shader, and whether its assumptions hold.

use std::sync::Weak;

use shaderlift_host::library::{Key, LibraryParts};
use shaderlift_host::reflection::{self as host, Assumption, AssumptionKind, Rate};

use crate::boundary::{self, Bytes, required};
use crate::library::Layer;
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
        let known = |fact: &Self| match AssumptionKind::from_number(fact.kind) {
            Some(kind) => Ok(Assumption::new(kind, fact.subject, fact.value)),
            None => Err(Status::InvalidArgument.because(format_args!("there is no fact {}", fact.kind))),
        };
        // SAFETY: the contract.
        unsafe { boundary::items(first, count) }?.iter().map(known).collect()
    }
}

/// One variant of one shader, for one target. It owns its code and its reflection.
pub struct Shader {
    pub(crate) key: Key,
    /// In words, for SPIR-V, and ending in a zero byte, for MSL.
    code: Vec<u32>,
    code_bytes: usize,
    pub(crate) reflection: host::Reflection,
    records: Records,
    /// The library that it came from, and its variant there.
    pub(crate) origin: Option<(Weak<Layer>, u16)>,
}

impl Shader {
    /// Copies a translation. `origin` is the library that it came from, with its variant there.
    pub fn new(key: Key, code: &[u8], reflection: host::Reflection, origin: Option<(Weak<Layer>, u16)>) -> Self {
        let (words, rest) = code.as_chunks();
        let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        let words = words.iter().copied().chain([last]).map(u32::from_ne_bytes).collect();
        Self { key, code: words, code_bytes: code.len(), records: Records::new(key, &reflection), reflection, origin }
    }
}

/// A fact that the shader was not made for. State that it does not depend on is none.
pub(crate) fn contradiction(shader: &host::Reflection, facts: &[Assumption]) -> Option<Assumption> {
    let locations = |varyings: &[host::Varying], rate: Option<Rate>| {
        let chosen = varyings.iter().filter(|varying| rate.is_none_or(|rate| varying.rate == rate));
        chosen.fold(0, |mask, varying| mask | 1u32.unbounded_shl(varying.location))
    };
    // A location is read whole, unless a fact names its components.
    let is_unnamed = |own: &&Assumption| facts.iter().all(|fact| (fact.kind, fact.subject) != (own.kind, own.subject));
    let trimmed = shader.assumptions.iter().filter(|own| own.kind == AssumptionKind::NextStageComponents);
    let trimmed = trimmed.filter(is_unnamed).fold(0, |mask, own| mask | 1u32.unbounded_shl(own.subject));
    let holds = |fact: &Assumption| match (fact.kind, assumed(shader, fact)) {
        (AssumptionKind::NextStageInputs, _) => fact.value & (!locations(&shader.outputs, None) | trimmed) == 0,
        (AssumptionKind::PrimitiveInputs, _) => {
            fact.value & locations(&shader.inputs, None) == locations(&shader.inputs, Some(Rate::Primitive))
        }
        (AssumptionKind::NextStageComponents, Some(kept)) => fact.value & !kept == 0,
        (_, Some(value)) => value == fact.value,
        (AssumptionKind::LayerFrom | AssumptionKind::ViewportFrom | AssumptionKind::CopyLocation, None) => false,
        (AssumptionKind::CornerLocation, None) => false,
        (kind, None) => !is_request(shader, kind) || fact.value == 0,
    };
    let is_unasked = |own: &&Assumption| is_request(shader, own.kind) && facts.iter().all(|fact| fact.kind != own.kind);
    let unasked = shader.assumptions.iter().find(is_unasked).map(|own| Assumption::new(own.kind, own.subject, 0));
    facts.iter().copied().find(|fact| !holds(fact)).or(unasked)
}

/// Whether a kind is off unless a fact asks for it, and so is listed only by the variants that have it.
fn is_request(shader: &host::Reflection, kind: AssumptionKind) -> bool {
    use AssumptionKind::*;
    matches!(kind, AsKernel | LayerFrom | ViewportFrom | VertexFetch | AlphaTest | DualSource | TransformFeedback)
        || matches!(kind, Replay | Rectangles)
        || matches!(kind, Replay | Rectangles)
        || (kind == CornerLocation && shader.stage == host::Stage::Vertex)
}

/// The value that a shader lists for a fact's kind and subject.
pub fn assumed(shader: &host::Reflection, fact: &Assumption) -> Option<u32> {
    shader.assumptions.iter().find(|own| (own.kind, own.subject) == (fact.kind, fact.subject)).map(|own| own.value)
}

/// SPIR-V, aligned to 4 bytes, or MSL, followed by a zero byte that `size` does not count.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_shader_code(shader: Option<&Shader>) -> Bytes {
    shader.map_or(Bytes::of(&[]), |shader| Bytes { data: shader.code.as_ptr().cast(), size: shader.code_bytes })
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
