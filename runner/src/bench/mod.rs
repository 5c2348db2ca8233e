//! Times a kernel on a Vulkan device with each method of reaching raw memory, and natively; or a draw, and its source.
//!
//! All methods run on the same device buffers, in turn, from the same contents. Direct mode needs the data's
//! pointers to be the device's, so every aligned 64-bit word that points into a pool is moved with its pool.

mod search;

use std::time::Duration;

use shaderlift_compiler::{Options, RawMemory, Subgroups, Target};
use shaderlift_host::Stage;

pub(crate) use search::pool_table;

use crate::case::Case;
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::translate::{CaseTranslator, translate};
use crate::vulkan::Vulkan;
use crate::workload::{Shader, Workload};

/// The kernel's source compiled to SPIR-V, in the case's folder. It takes the case's `push_constants`.
const NATIVE_FILE: &str = "k.spv";

/// How a timed kernel reaches raw memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// It takes guest addresses for the device's.
    Direct,
    /// It goes through the page table.
    Lookup,
    /// The usual method elsewhere: the last pool used, then a hint for each 2 MiB, then a binary search.
    Search,
    /// It is the kernel's source, compiled straight to SPIR-V.
    Native,
}

impl Method {
    /// The word that `bench` prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Lookup => "lookup",
            Self::Search => "search",
            Self::Native => "native",
        }
    }
}

/// What was measured of one method.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The method.
    pub method: Method,
    /// The median of the rounds.
    pub median: Duration,
    /// The registers of a thread, if the driver says.
    pub registers: Option<u64>,
    /// The words of memory that end up other than in direct mode.
    pub differing_words: usize,
}

pub(crate) enum Candidate<'a> {
    Translated(Method, Box<Workload<'a>>),
    Native(Box<Shader>, Vec<u8>),
}

pub(crate) fn run(
    vulkan: &mut Vulkan,
    translator: &mut CaseTranslator,
    case: &Case,
    options: &Options,
    rounds: u32,
) -> Result<Vec<Timing>> {
    let mut options = options.clone();
    options.host.subgroups = Subgroups::of(vulkan.description()).unwrap_or(options.host.subgroups);
    if case.draw.is_some() {
        return time_draw(vulkan, translator, case, &options, rounds.max(1));
    }
    let groups = case.dispatch.as_ref().ok_or_else(|| Error::Refused("a list of steps is not timed".into()))?.groups;
    let mut shaders =
        |raw_memory: RawMemory| translate(translator, case, &with_raw_memory(&options, raw_memory), Target::Spirv);
    let direct = shaders(RawMemory::Direct)?;
    let lookup = shaders(RawMemory::Lookup)?;
    let searching = direct.iter().map(search::with_searches).collect::<Result<Vec<_>>>()?;
    let translated = [(Method::Direct, &direct), (Method::Lookup, &lookup), (Method::Search, &searching)];
    let candidates = translated.into_iter().map(|(method, shaders)| {
        Ok(Candidate::Translated(method, Workload::new(case, shaders, &translator.binder)?.into()))
    });
    let mut candidates = candidates.collect::<Result<Vec<_>>>()?;
    if let Ok(code) = std::fs::read(case.folder.join(NATIVE_FILE)) {
        let shader = Shader {
            code,
            reflection: shaderlift_host::Reflection::new(Stage::Compute, case.isa),
            module: Default::default(),
        };
        candidates.push(Candidate::Native(Box::new(shader), case.push_constants.to_vec()));
    }
    vulkan.time(&mut candidates, groups, rounds.max(1))
}

/// A native program, `native-I.spv` for program I, uses the bindings of its translation.
fn time_draw(
    vulkan: &mut Vulkan,
    translator: &mut CaseTranslator,
    case: &Case,
    options: &Options,
    rounds: u32,
) -> Result<Vec<Timing>> {
    let options = with_raw_memory(options, RawMemory::Lookup);
    let translated = translate(translator, case, &options, Target::Spirv)?;
    let mut native = translate(translator, case, &options, Target::Spirv)?;
    let mut has_native = false;
    for (index, shader) in native.iter_mut().enumerate() {
        if let Ok(code) = std::fs::read(case.folder.join(format!("native-{index}.spv"))) {
            let fits = Target::Spirv.backend().check_patch(&shader.code, &code, &mut shader.reflection);
            fits.map_err(|why| Error::Case(format!("native-{index}.spv: {why}")))?;
            shader.code = code;
            has_native = true;
        }
    }
    let methods = [(Method::Lookup, &translated)].into_iter().chain(has_native.then_some((Method::Native, &native)));
    let candidates = methods
        .map(|(method, shaders)| Ok((method, Workload::new(case, shaders, &translator.binder)?)))
        .collect::<Result<Vec<_>>>()?;
    vulkan.time_draws(&candidates, rounds)
}

/// Moves each pointer among these bytes to the same place in its run's new home.
pub(crate) fn relocate(bytes: &mut [u8], memory: &GuestMemory, homes: &[u64]) {
    for word in bytes.as_chunks_mut::<8>().0 {
        let address = u64::from_le_bytes(*word);
        if let Some((run, range)) = memory.locate(address, 1) {
            *word = (homes[run] + range.start as u64).to_le_bytes();
        }
    }
}

fn with_raw_memory(options: &Options, raw_memory: RawMemory) -> Options {
    let mut options = options.clone();
    options.game.raw_memory = raw_memory;
    options
}
