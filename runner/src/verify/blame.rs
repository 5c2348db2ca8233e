//! Says which part is at fault in a case that differs, and at which guest instruction.

use shaderlift_compiler::{Options, Program};
use shaderlift_corpus::patch::Patch;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::Stage;

use super::compare::{Expectation, Mismatch};
use super::{Blame, Culprit, Finding, search};
use crate::case::{Case, Draw, MAX_TARGET_SIDE, Work};
use crate::error::Result;
use crate::interpreter::{Interpreting, Invocation, threads_of};
use crate::outcome::Outcome;
use crate::partners;
use crate::reference::{CaseSupplier, Conditions, Reference};
use crate::runner::{Backend, Runner};
use crate::workload::{Shader, Workload};

/// How many invocations are searched before giving up.
const MAX_INVOCATIONS: usize = 3;

/// One program of a case, with what its translation was made from.
pub(super) struct Source<'a> {
    pub key: Key,
    pub program: &'a Program,
    pub options: Options,
    pub patch: &'a Patch,
}

/// A case that has run with these translations, which have their final IR.
#[derive(Clone, Copy)]
pub(super) struct Suspects<'a> {
    pub expectation: &'a Expectation<'a>,
    pub sources: &'a [Source<'a>],
    pub shaders: &'a [Shader],
}

/// What runs a translation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum On {
    Interpreter,
    Backend,
}

impl Runner {
    /// Fills in the blame and the instruction. `mismatches` are the back end's.
    pub(super) fn explain(&mut self, suspects: Suspects, mismatches: &[Mismatch], finding: &mut Finding) -> Result<()> {
        let on_interpreter = match self.run_on(On::Interpreter, suspects.expectation, suspects.shaders) {
            Ok(outcome) => Some(suspects.expectation.compare(&outcome)?.mismatches),
            Err(_) => None,
        };
        let is_patched = |form: &dyn Fn(&Patch) -> bool| suspects.sources.iter().any(|source| form(source.patch));
        let target = self.target();
        let (blame, search) = match &on_interpreter {
            Some(own) if own.is_empty() && is_patched(&|patch| patch.code(target).is_some()) => {
                (Blame::PatchOfCode, None)
            }
            Some(own) if own.is_empty() => (Blame::EmitterOrDriver, Some((On::Backend, mismatches))),
            // A module that does not come to an end on the interpreter leaves no log.
            own => {
                let blame = if is_patched(&Patch::has_ir) { Blame::PatchOfIr } else { Blame::Passes };
                (blame, own.as_deref().map(|own| (On::Interpreter, own)))
            }
        };
        finding.blame = Some(blame);
        if let Some((on, mismatches)) = search {
            finding.instruction = match self.search_vertex_stage(on, suspects)? {
                Some(culprit) => Some(culprit),
                None => self.search(on, suspects, mismatches)?,
            };
        }
        Ok(())
    }

    pub(super) fn run_on(&mut self, on: On, expectation: &Expectation, shaders: &[Shader]) -> Result<Outcome> {
        let binder = self.translator.binder;
        // Passes add code, and the interpreter may run each lane alone.
        let step_limit = 256 * expectation.exact.drawn.steps + 1_000_000;
        let mut interpreter = Backend::Interpreter(Interpreting { step_limit, trace: None });
        let backend = if on == On::Interpreter { &mut interpreter } else { &mut self.backend };
        Ok(backend.run(vec![Workload::new(expectation.case, shaders, &binder)?], shaders, &binder)?.remove(0))
    }

    /// A fault in a draw's vertex stage would show in the fragment stage as a wrong input. So that stage runs alone first.
    fn search_vertex_stage(&mut self, on: On, suspects: Suspects) -> Result<Option<Culprit>> {
        let Expectation { case, reference, exact } = *suspects.expectation;
        let vertex = case.programs.iter().position(|program| program.stage == Stage::Vertex);
        let (Some(draw), Some(vertex), [_, _]) = (&case.draw, vertex, &case.programs[..]) else { return Ok(None) };
        let mut alone = Draw::of_records(draw.count.min(MAX_TARGET_SIDE));
        alone.instances = draw.instances;
        alone.attributes.clone_from(&draw.attributes);
        alone.textures.clone_from(&draw.textures);
        alone.state.indices.clone_from(&draw.state.indices);
        let work = Work::Draw(alone.into());
        let case = &Case::new(case.isa, vec![case.programs[vertex].clone()], work.clone(), case.memory.clone())?;

        let reference = &Reference::new(case.isa, std::slice::from_ref(reference.module(vertex)));
        let exact = &reference.run(&work, &mut CaseSupplier::new(case)?, Conditions::exact(exact.drawn.steps + 1))?;
        let expectation = &Expectation { reference, case, exact };
        let shaders = &suspects.shaders[vertex..=vertex];
        // A device without geometry shaders cannot run a vertex shader alone.
        let Ok(outcome) = self.run_on(on, expectation, shaders) else { return Ok(None) };
        let suspects = Suspects { expectation, sources: &suspects.sources[vertex..=vertex], shaders };
        self.search(on, suspects, &expectation.compare(&outcome)?.mismatches)
    }

    pub(super) fn search(&mut self, on: On, suspects: Suspects, mismatches: &[Mismatch]) -> Result<Option<Culprit>> {
        let Suspects { expectation, sources, shaders } = suspects;
        let mut writers: Vec<(usize, Invocation)> = mismatches.iter().filter_map(|mismatch| mismatch.writer).collect();
        writers.dedup();
        for watched @ (index, invocation) in writers.into_iter().take(MAX_INVOCATIONS) {
            let Source { key, program, options, .. } = &sources[index];
            let translated = &shaders[index].module;
            let is_thread = matches!(invocation, Invocation::Thread { .. });
            if is_thread && threads_of(translated) < threads_of(expectation.reference.module(index)) {
                // Each of the host's threads does the work of several lanes, whose values the log cannot tell apart.
                continue;
            }
            let run = |logging| {
                let mut shaders = shaders.to_vec();
                shaders[index] = partners::emit(logging, expectation.case.isa, options, self.target())?;
                self.run_on(on, expectation, &shaders)
            };
            if let Some(found) = search::first_divergence(expectation, translated, watched, run)? {
                return Ok(Some(Culprit {
                    key: key.to_string(),
                    offset: found.offset,
                    text: self.translator.translator.describe(program, found.offset).unwrap_or_default(),
                    invocation,
                    expected: found.expected,
                    actual: found.actual,
                }));
            }
        }
        Ok(None)
    }
}
