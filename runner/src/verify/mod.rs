//! Runs a translation and its guest code on the same inputs, and compares what they leave behind.
//!
//! | Step | Module |
//! | --- | --- |
//! | Make up inputs that suit the shader, by running the [reference](crate::reference) | `inputs` |
//! | Run the library's own code on them, with [partners](crate::partners) if it is one stage of a draw | this one |
//! | Tell a wrong word from an ill-conditioned one | `compare`, `envelope` |
//! | Say which part is at fault, and find the first instruction that differs | `blame`, `search`, `logging` |
//!
//! `docs/verify.md` says what this can and cannot show.

mod blame;
mod compare;
mod envelope;
mod finding;
mod inputs;
mod logging;
mod search;

use std::path::Path;

use rustc_hash::FxHashSet;
use shaderlift_compiler::Options;
use shaderlift_corpus::Profile;
use shaderlift_corpus::extract::Extracted;
use shaderlift_corpus::patch::Patch;
use shaderlift_corpus::translate::{patch_for, prepare};
use shaderlift_host::binder::needs_triangle_list;
use shaderlift_host::library::{Key, Library};
use shaderlift_host::reflection::{
    Assumption, AssumptionKind, Builtins, Isa, Loss, Rate, Reflection, Stage, StagedFunction,
};

use self::blame::{On, Source, Suspects};
use self::compare::{Expectation, Mismatch};
use self::finding::Word;
pub use self::finding::{Agreement, Blame, Culprit, Finding};
use self::inputs::Round;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::guest::CaseGuest;
use crate::interpreter::Interpreting;
use crate::outcome::Outcome;
use crate::reference::{self, CaseSupplier, Conditions, Reference};
use crate::runner::{Backend, Runner, program_files};
use crate::translate;
use crate::workload::{Shader, Workload};

/// Changes whenever this crate's sources do, and with them what verifying a shader may show.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

/// Words that differ and cannot be judged may hide a fault. So steadier inputs are tried if there is more than one such
/// word for this many that were compared.
const WORDS_TO_ONE_LEFT_OUT: usize = 8;

/// One shader of a build.
pub struct Built<'a> {
    /// The library, whose default variant of the shader is run.
    pub library: &'a Library,
    /// The shader's key.
    pub key: Key,
    /// Its guest code, with the profile keys that applied to it.
    pub guest: &'a Extracted,
    /// A profile with the build's hand patches, if it has one for this shader.
    pub patches: Option<&'a Profile>,
    /// Varies the made-up inputs.
    pub seed: u64,
    /// Where to write a case, if the shader differs.
    pub cases: &'a Path,
}

impl Runner {
    /// Verifies a build's shader on made-up inputs. An error means that it could not be compared.
    ///
    /// The search for the instruction may take a driver long, or crash it. So `on_difference` is first told what is
    /// known without it.
    pub fn verify_shader(&mut self, built: Built, on_difference: &mut dyn FnMut(&Finding)) -> Result<Finding> {
        let Built { library, key, guest, patches, seed, cases } = built;
        if let Backend::Vulkan(vulkan) = &mut self.backend {
            vulkan.share_one_device();
        }
        let mut shaders = [translate::from_library(library, key, self.target())?];
        let reflection = &shaders[0].reflection;
        check_scope(reflection)?;
        let untranslated = |why: &dyn std::fmt::Display| Error::Translation(why.to_string());
        let found = guest.found().map_err(|why| untranslated(&why))?;
        let profile = Profile::load(None, &guest.settings()).map_err(|why| untranslated(&why))?;
        self.stand_in_for(profile.options().metal);
        let translator = &mut self.translator.translator;
        let (program, options) = prepare(translator, &found, &profile).map_err(|why| untranslated(&why))?;
        let patch = patches.and_then(|patches| patch_for(&found, patches)).unwrap_or_default();
        let sources = &[Source { key, program: &program, options, patch: &patch }];

        let literal = [reference::lift(translator, &program, &sources[0].options, reflection)?];
        let reference = &Reference::new(reflection.isa, &literal);
        if matches!(self.backend, Backend::Interpreter(_)) && !self.recover_ir(&sources[0], &mut shaders[0]) {
            return Err(Error::Refused(Blame::Unknown.to_string()));
        }
        let mut finding = Finding { instructions: inputs::instructions(&literal[0]).len(), ..Finding::default() };
        let mut reached = FxHashSet::default();
        'batches: for make_up in [inputs::make_up, inputs::make_up_steady] {
            let mut rounds = make_up(reference, &shaders[0].reflection, seed ^ key.0)?;
            let outcomes = match self.run_rounds(&mut rounds, &shaders) {
                // The first batch's verdict stands if the second cannot be bound.
                Err(Error::Refused(_)) if !reached.is_empty() => break,
                outcomes => outcomes?,
            };
            reached.extend(rounds.iter().flat_map(|round| &round.recording.reached).copied());
            finding.executed = reached.len();
            for (Round { case, recording }, outcome) in rounds.into_iter().zip(outcomes) {
                let expectation = &Expectation { reference, case: &case, exact: &recording };
                let mismatches = judge(expectation, &outcome, &shaders, &mut finding)?;
                if finding.result == Agreement::Differs {
                    // A folder that cannot be written must not hide the difference.
                    match case.clone().save(cases, &[guest]) {
                        Ok(folder) => finding.case = Some(folder),
                        Err(why) => finding.reason += &format!("; {why}"),
                    }
                    on_difference(&finding);
                    if self.recover_ir(&sources[0], &mut shaders[0]) {
                        let suspects = Suspects { expectation, sources, shaders: &shaders };
                        self.explain_or_note(suspects, &mismatches, &mut finding);
                    } else {
                        finding.blame = Some(Blame::Unknown);
                    }
                }
                if !mismatches.is_empty() {
                    break 'batches;
                }
            }
            if finding.left_out * WORDS_TO_ONE_LEFT_OUT <= finding.compared {
                break;
            }
        }
        Ok(finding)
    }

    /// Runs a case as [`Self::run`] does, and compares it with its guest code on the interpreter.
    pub fn verify_case(&mut self, case: &Case, options: &Options) -> Result<(Outcome, Finding)> {
        let options = self.options_for(case, options)?;
        let work = case.work()?;
        let target = self.target();
        let shaders = translate::translate(&mut self.translator, case, &options, target)?;
        let loaded = case.programs.iter().map(|given| self.translator.load(case, given)).collect::<Result<Vec<_>>>()?;
        let tailored: Vec<_> =
            loaded.iter().map(|it| self.translator.profile.tailor(options.clone(), it.key)).collect();
        let mut sources = Vec::new();
        let mut literals = Vec::new();
        for ((loaded, (options, patch)), shader) in loaded.iter().zip(&tailored).zip(&shaders) {
            let mut options = options.clone();
            literals.push(reference::lift(
                &mut self.translator.translator,
                &loaded.program,
                &options,
                &shader.reflection,
            )?);
            options.game.facts = facts_of(&shader.reflection);
            let patch = patch.as_deref().unwrap_or(Patch::NONE);
            sources.push(Source { key: loaded.key, program: &loaded.program, options, patch });
        }

        let reference = &Reference::new(case.isa, &literals);
        let exact =
            &reference.run(&work, &mut CaseSupplier::new(case)?, Conditions::exact(Interpreting::STEP_LIMIT))?;
        let expectation = &Expectation { reference, case, exact };
        let mut outcome = self.run_on(On::Backend, expectation, &shaders)?;
        let mut finding = Finding::default();
        let mismatches = judge(expectation, &outcome, &shaders, &mut finding)?;
        // The search for the instruction needs the IR, which a library does not hold.
        if finding.result == Agreement::Differs && !self.translator.is_library_only {
            self.explain_or_note(
                Suspects { expectation, sources: &sources, shaders: &shaders },
                &mismatches,
                &mut finding,
            );
        }
        outcome.programs = program_files(shaders, target);
        Ok((outcome, finding))
    }

    /// Drops the rounds that the shader cannot be bound to, and runs the others.
    fn run_rounds(&mut self, rounds: &mut Vec<Round>, shaders: &[Shader; 1]) -> Result<Vec<Outcome>> {
        let binder = self.translator.binder;
        let bind = |case| {
            let workload = Workload::new(case, shaders, &binder)?;
            let reflection = &shaders[0].reflection;
            let guest = CaseGuest::new(case, &case.programs[0], &workload.memory, reflection);
            let contradicted = binder.corrections(reflection, &guest).next().map(|fact| fact.kind);
            contradicted.map_or(Ok(workload), |kind| Err(Error::Refused(format!("no made-up inputs have its {kind}"))))
        };
        let workloads: Vec<Result<Workload>> = rounds.iter().map(|round| bind(&round.case)).collect();
        let are_bound: Vec<bool> = workloads.iter().map(Result::is_ok).collect();
        let workloads: Vec<Workload> = match are_bound.contains(&true) {
            true => workloads.into_iter().flatten().collect(),
            false => workloads.into_iter().collect::<Result<_>>()?,
        };
        let outcomes = if workloads.is_empty() { Vec::new() } else { self.backend.run(workloads, shaders, &binder)? };
        let mut are_bound = are_bound.into_iter();
        rounds.retain(|_| are_bound.next() == Some(true));
        Ok(outcomes)
    }

    /// Translates a library's shader again for its final IR. Returns false if that does not give the library's code.
    fn recover_ir(&mut self, source: &Source, shader: &mut Shader) -> bool {
        let target = self.target();
        let lifted = source.patch.lift(target, &mut self.translator.translator, source.program, &source.options);
        let Ok(mut lifted) = lifted else { return false };
        shader.module = lifted.module().clone();
        source.patch.emit(&mut lifted, target).is_ok_and(|translation| translation.code == shader.code)
    }

    fn explain_or_note(&mut self, suspects: Suspects, mismatches: &[Mismatch], finding: &mut Finding) {
        if let Err(why) = self.explain(suspects, mismatches, finding) {
            finding.reason += &format!("; the search for the instruction was {why}");
        }
    }
}

/// Fails for a shader that the runner cannot launch by itself.
fn check_scope(reflection: &Reflection) -> Result<()> {
    let stage = reflection.stage;
    if !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
        return Err(Error::Refused(format!("{stage} shaders are not verified")));
    }
    if reflection.isa == Isa::Rdna2 && reflection.staging.function != StagedFunction::Own {
        return Err(Error::Refused("vertex programs that run as a group are not verified".into()));
    }
    let mut images =
        reflection.images.iter().map(|slot| slot.image).chain(reflection.heap_images.iter().map(|heap| heap.image));
    if images.any(|image| image.shape.is_multisampled()) {
        return Err(Error::Refused("a case has no multisampled images".into()));
    }
    let needs_partner =
        [AssumptionKind::AsKernel, AssumptionKind::DualSource].into_iter().any(|kind| reflection.is_on(kind));
    let is_per_primitive = reflection.inputs.iter().any(|input| input.rate != Rate::Vertex);
    if needs_partner || is_per_primitive || needs_triangle_list(reflection) {
        return Err(Error::Refused("its default variant runs only with a certain partner or blend state".into()));
    }
    Ok(())
}

/// The facts that give a module the reflection that it has.
fn facts_of(reflection: &Reflection) -> Vec<Assumption> {
    let mut facts = reflection.assumptions.clone();
    let written = reflection.outputs.iter().fold(0, |mask, output| mask | 1 << output.location);
    facts.push(Assumption::new(AssumptionKind::NextStageInputs, 0, written));
    facts
}

/// Adds one run's comparison to `finding`, and returns its wrong words.
fn judge(
    expectation: &Expectation,
    outcome: &Outcome,
    shaders: &[Shader],
    finding: &mut Finding,
) -> Result<Vec<Mismatch>> {
    let mut comparison = expectation.compare(outcome)?;
    // Metal has no point size beside a layer.
    let writes = shaders[0].reflection.interface.writes;
    if writes.contains(Builtins::LAYER) && !writes.contains(Builtins::POINT_SIZE) {
        comparison.mismatches.retain(|mismatch| !mismatch.is_point_size);
    }
    finding.compared += expectation.exact.results().len().saturating_sub(comparison.left_out);
    finding.left_out += comparison.left_out;
    (finding.result, finding.reason) = match (&comparison.mismatches[..], loss_of_passes(expectation, shaders)) {
        ([], _) if finding.compared == 0 && finding.left_out > 0 => {
            (Agreement::Skipped, "all that it leaves behind is ill-conditioned or undefined, or has a race".into())
        }
        ([], _) => (Agreement::Agrees, String::new()),
        (_, Some(loss)) => {
            (Agreement::Skipped, format!("it differs, but its translation records a loss: {}", loss.message))
        }
        ([Mismatch { place, expected, actual, .. }, others @ ..], None) => {
            let reason = format!("{place} is {}, not {}", Word(*actual), Word(*expected));
            (Agreement::Differs, format!("{reason} (and {} more words differ)", others.len()))
        }
    };
    Ok(comparison.mismatches)
}

/// A loss of a translation that the reference does not share.
fn loss_of_passes<'a>(expectation: &Expectation, shaders: &'a [Shader]) -> Option<&'a Loss> {
    shaders.iter().enumerate().find_map(|(program, shader)| {
        let shared = &expectation.reference.module(program).losses;
        shader.reflection.losses.iter().find(|loss| shared.iter().all(|own| own.what != loss.message))
    })
}
