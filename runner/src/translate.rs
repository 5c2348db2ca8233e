//! Translates a case's programs from their launch facts alone.

use shaderlift_compiler::{Options, Program, RawMemory, Target, Translator};
use shaderlift_corpus::Profile;
use shaderlift_corpus::extract::Extracted;
use shaderlift_corpus::validate::Validator;
use shaderlift_host::abi;
use shaderlift_host::binder::Binder;
use shaderlift_host::library::{ChainId, Key, Library, Part, Stamp};
use shaderlift_host::reflection::{Assumption, Reflection, Stage};

use crate::built;
use crate::case::{Case, CaseProgram};
use crate::error::{Error, Result};
use crate::linking::link_case;
use crate::workload::Shader;

/// The compiler, with what a profile says about single shaders.
#[derive(Default)]
pub(crate) struct CaseTranslator {
    pub translator: Translator,
    pub profile: Profile,
    /// It checks the assumptions, for the back end's device.
    pub binder: Binder,
    /// Whether a case gets only the shaders that the library of a build gives.
    pub is_library_only: bool,
}

/// A case's program, as the compiler takes it.
pub(crate) struct Loaded {
    pub key: Key,
    pub program: Program,
    /// What an emulator or a runtime recorded with it.
    facts: Vec<Assumption>,
}

impl CaseTranslator {
    pub fn load(&mut self, case: &Case, given: &CaseProgram) -> Result<Loaded> {
        let Some(sidecar) = &given.sidecar else {
            return load(case, given).map(|(key, program)| Loaded { key, program, facts: Vec::new() });
        };
        let bad = |why: &dyn std::fmt::Display| Error::Case(format!("{}: {why}", given.file));
        let extracted = Extracted::read(&case.folder.join(&given.file), &case.folder.join(sidecar));
        let found = extracted.map_err(|why| bad(&why))?.found().map_err(|why| bad(&why))?;
        if found.kind() != (Some(case.isa), Some(given.stage)) {
            return Err(bad(&"its sidecar names another stage or instruction set"));
        }
        let prepared = shaderlift_corpus::translate::prepare(&mut self.translator, &found, &self.profile);
        let (program, options) = prepared.map_err(|why| bad(&why))?;
        Ok(Loaded { key: found.key, program, facts: options.game.facts })
    }
}

/// The case's shaders, as [`link_case`] orders them.
pub(crate) fn translate(
    translator: &mut CaseTranslator,
    case: &Case,
    options: &Options,
    target: Target,
) -> Result<Vec<Shader>> {
    let programs = case.programs.iter().map(|given| translator.load(case, given)).collect::<Result<Vec<_>>>()?;
    let binder = translator.binder;
    if translator.is_library_only {
        return built::shaders(case, &translator.profile, options, &binder, target);
    }
    link_case(case, options, &binder, &mut |index, options| {
        let program = &programs[index];
        let mut options = options.clone();
        options.game.facts.splice(..0, program.facts.iter().copied());
        through_library(emit(translator, &case.programs[index], program, &options, target)?, &options, target)
    })
}

/// Loads a program with its launch facts, and with nothing of the case's memory, constants or descriptors.
pub(crate) fn load(case: &Case, given: &CaseProgram) -> Result<(Key, Program)> {
    let (key, shader) = load_raw(case, given)?;
    Ok((key, shader.program().map_err(|why| Error::Case(format!("{}: {why}", given.file)))?))
}

/// The same, in the form that a build finds.
pub(crate) fn load_raw(case: &Case, given: &CaseProgram) -> Result<(Key, shaderlift_corpus::Shader)> {
    let bad = |why: &dyn std::fmt::Display| Error::Case(format!("{}: {why}", given.file));
    let file = std::fs::read(case.folder.join(&given.file)).map_err(|why| bad(&why))?;
    let mut facts = given.launch_facts.clone();
    facts.insert("stage".into(), given.stage.name().into());
    // Vulkan wants a mesh shader to declare the very payload of its task.
    let task = case.programs.iter().find(|program| program.stage == Stage::Task && given.stage == Stage::Mesh);
    if let Some(bytes) = task.and_then(|task| task.launch_facts.get("payload_bytes")) {
        facts.insert("payload_bytes".into(), bytes.clone());
    }
    if let Some(dispatch) = &case.dispatch {
        facts.entry("local").or_insert(dispatch.local.as_slice().into());
        facts.entry("shared_bytes").or_insert(dispatch.dynamic_shared.into());
    }
    shaderlift_corpus::shader_of_case(case.isa.name(), &facts.into(), &file).map_err(|why| bad(&why))
}

fn emit(
    translator: &mut CaseTranslator,
    given: &CaseProgram,
    Loaded { key, program, .. }: &Loaded,
    options: &Options,
    target: Target,
) -> Result<Shader> {
    let failed = |why: &dyn std::fmt::Display| Error::Translation(format!("{}: {why}", given.file));
    let (options, patch) = translator.profile.tailor(options.clone(), *key);
    let patch = patch.unwrap_or_default();
    if let Some(code) = patch.code(target) {
        let verdict = Validator::find(target).and_then(|validator| validator.judge(code));
        verdict.map_err(|why| Error::Failed(why.to_string()))?.map_err(|why| failed(&why))?;
    }
    let mut lifted = patch.lift(target, &mut translator.translator, program, &options).map_err(|why| failed(&why))?;
    let module = lifted.module().clone();
    let translation = patch.emit(&mut lifted, target).map_err(|why| failed(&why))?;
    Ok(Shader { code: translation.code.to_vec(), reflection: translation.reflection, module })
}

/// Stores a shader in a library and reads it back, so that a case runs only on what a library can hold.
fn through_library(shader: Shader, options: &Options, target: Target) -> Result<Shader> {
    let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("the case's library: {why}"));
    let parts = target.backend().parts();
    let key = Key::raw("", &shader.code, &[]);
    let reflection = shader.reflection.to_bytes();
    let stamp = Stamp::new(ChainId([0; 6]), abi::VERSION, options.game.raw_memory == RawMemory::Direct);
    let entries = [(key, 0, parts.code, &*shader.code), (key, 0, parts.reflection, &*reflection)];
    let library = Library::from_bytes(shaderlift_corpus::library_of(stamp, entries)).map_err(|why| failed(&why))?;
    Ok(Shader { module: shader.module, ..from_library(&library, key, target)? })
}

/// The default variant of a library's shader. A library holds no IR, so its module is empty.
pub(crate) fn from_library(library: &Library, key: Key, target: Target) -> Result<Shader> {
    let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("the library: {why}"));
    let read = |part: Part| {
        library.get(key, 0, part).map_err(|why| failed(&why))?.ok_or_else(|| failed(&"an entry is missing"))
    };
    let parts = target.backend().parts();
    let reflection = Reflection::decode(&read(parts.reflection)?).map_err(|why| failed(&why))?;
    Ok(Shader { code: read(parts.code)?, reflection, module: Default::default() })
}
