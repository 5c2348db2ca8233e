//! Gives one shader to the compiler, with the settings and facts that apply to it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use shaderlift_compiler::{Options, Program, Target, Translation, Translator};
use shaderlift_host::Reflection;

use crate::Failure;
use crate::containers::Found;
use crate::facts::Facts;
use crate::patch::Patch;
use crate::profile::{Profile, Settings, VariantSet};
use crate::shader::Shader;

/// One variant of one shader.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub shader: &'a Shader,
    pub settings: &'a Settings,
    pub facts: &'a Facts,
    /// Whether [alternatives](Form::Alternative) are wanted too.
    pub wants_alternatives: bool,
}

/// What a result of a job is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// The job's own facts.
    Asked,
    /// Another input primitive than the one that was guessed. NVIDIA's geometry shaders do not say which they receive,
    /// and the guess is wrong for any that leaves its last vertices unread.
    Alternative,
}

/// Receives the results in the order of the targets. A target's alternatives come before the form that was asked for.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Form, Result<Translation, Failure>);

/// The compiler, as a build sees it. Tests of the build put a simpler function in its place.
pub(crate) type Compile = fn(&mut Translator, Job, &[Target], Sink) -> Result<(), Failure>;

/// What to give the compiler for the default variant of a shader, exactly as a build does.
pub fn prepare(translator: &mut Translator, found: &Found, profile: &Profile) -> Result<(Program, Options), Failure> {
    let shader = found.readable()?;
    let set = profile.variants_of(found.key, &found.recorded);
    Job::default_of(shader, &set).prepare(translator)
}

/// The code and reflection that a build gives the default variant of a shader.
pub fn translate(
    translator: &mut Translator,
    found: &Found,
    profile: &Profile,
    target: Target,
) -> Result<(Vec<u8>, Reflection), Failure> {
    let set = profile.variants_of(found.key, &found.recorded);
    let mut result = None;
    let job = Job::default_of(found.readable()?, &set);
    compile(translator, job, &[target], &mut |_, made| {
        result = Some(made.map(|it| (it.code.to_vec(), it.reflection)))
    })?;
    result.unwrap_or_else(|| Err(Failure::new("internal error: a translation was lost")))
}

/// The patch that a build gives a shader.
pub fn patch_for(found: &Found, profile: &Profile) -> Option<Arc<Patch>> {
    profile.variants_of(found.key, &found.recorded).settings.patch
}

impl<'a> Job<'a> {
    fn default_of(shader: &'a Shader, set: &'a VariantSet) -> Self {
        Self { shader, settings: &set.settings, facts: &set.variants[0], wants_alternatives: false }
    }

    fn prepare(self, translator: &mut Translator) -> Result<(Program, Options), Failure> {
        let mut program = self.shader.program()?;
        program.launch.abi = self.settings.abi_for(&self.shader.launch);
        let mut options = self.settings.options.clone();
        options.game.facts = self.facts.numbered();
        if self.facts.has_handles() {
            // Only a first translation says which slot each handle was given. If it fails, so will the real one.
            if let Ok(first) = translator.lift(&program, &options)?.reflection() {
                options.game.facts.extend(self.facts.corrections(&first));
            }
        }
        Ok((program, options))
    }
}

pub(crate) fn compile(translator: &mut Translator, job: Job, targets: &[Target], sink: Sink) -> Result<(), Failure> {
    let (program, options) = job.prepare(translator)?;
    let patch = job.settings.patch.as_deref().unwrap_or(Patch::NONE);
    let mut remaining = targets;
    let mut failures = Vec::new();
    while let Some((&first, others)) = remaining.split_first() {
        match patch.lift(first, translator, &program, &options) {
            Ok(mut lifted) => {
                for failure in failures {
                    sink(Form::Asked, Err(failure));
                }
                let primitives = if job.wants_alternatives { lifted.other_input_primitives() } else { Vec::new() };
                lifted.end_with(others.last().copied().unwrap_or(first));
                for &target in remaining {
                    for &primitive in &primitives {
                        sink(Form::Alternative, lifted.emit_for_input(target, primitive).map_err(Failure::from));
                    }
                    sink(Form::Asked, patch.emit(&mut lifted, target));
                }
                return Ok(());
            }
            // It may be only this target's host that lacks something.
            Err(failure) => failures.push(failure),
        }
        remaining = others;
    }
    if let Some(first) = failures.first().filter(|first| failures.iter().all(|other| other == *first)) {
        return Err(first.clone());
    }
    for failure in failures {
        sink(Form::Asked, Err(failure));
    }
    Ok(())
}

/// Runs `work`, and turns a panic into a failure. A panic is a bug of ours, but costs only the shader that met it.
pub(crate) fn catching_panics<T>(
    translator: &mut Translator,
    work: impl FnOnce(&mut Translator) -> T,
) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(|| work(translator))).map_err(|payload| {
        *translator = Translator::new();
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Failure::detailed("internal error in shaderlift, which should be reported", message.unwrap_or("a panic"))
    })
}
