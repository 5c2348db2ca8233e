//! Translates a conformance case, and runs it from a library as a game's runtime would.
//!
//! This crate is internal: its API may change in any release.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]

mod amd;
mod bench;
mod case;
mod draw_state;
mod error;
mod guest;
mod interpreter;
mod linking;
mod mapping;
mod memory;
mod metal;
mod outcome;
mod shortcut;
mod software;
mod timeline;
mod translate;
mod vulkan;
mod workload;

use shaderlift_compiler::{Denormals, Options, RawMemory, Target};
use shaderlift_corpus::Profile;

pub use bench::{Method, Timing};
pub use case::Case;
pub use error::Error;
pub use interpreter::Interpreting;
pub use linking::link_case;
pub use outcome::Outcome;
pub use shaderlift_vulkan::PipelineCounts;
pub use workload::Shader;

use case::Action;
use error::Result;
use metal::Metal;
use translate::CaseTranslator;
use vulkan::Vulkan;
use workload::Workload;

/// Runs cases on one back end, one after another.
pub struct Runner {
    backend: Backend,
    translator: CaseTranslator,
    /// Whether a dispatch is replaced by its copy plan, where the plan allows.
    pub takes_shortcuts: bool,
}

enum Backend {
    Vulkan(Vulkan),
    Metal(Metal),
    Interpreter(Interpreting),
}

impl Runner {
    /// On the best Vulkan device whose name contains `device`. With `validate`, a validation error fails its case.
    pub fn on_vulkan(device: &str, validate: bool) -> Result<Self> {
        Ok(Self::new(Backend::Vulkan(Vulkan::new(device, validate)?)))
    }

    /// On the CPU, as MSL that clang compiles against a stand-in for Metal's library.
    pub fn on_msl() -> Result<Self> {
        Ok(Self::new(Backend::Metal(Metal::new()?)))
    }

    /// On the IR's interpreter, which runs dispatches only.
    pub fn on_ir(how: Interpreting) -> Self {
        Self::new(Backend::Interpreter(how))
    }

    fn new(backend: Backend) -> Self {
        let mut translator = CaseTranslator::default();
        if let Backend::Vulkan(vulkan) = &backend {
            translator.binder = vulkan.binder();
        }
        Self { backend, translator, takes_shortcuts: false }
    }

    /// From now on, gives each shader the overrides and the patch that `profile` has for its key.
    ///
    /// If the profile names a host, a Vulkan device is also held to that host's features and limits.
    pub fn use_profile(&mut self, profile: Profile) {
        if let (Backend::Vulkan(vulkan), Some(host)) = (&mut self.backend, profile.host()) {
            vulkan.restrict_to(host);
            self.translator.binder = vulkan.binder();
        }
        self.translator.profile = profile;
    }

    /// What runs the cases, in words.
    pub fn description(&self) -> &str {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.name(),
            Backend::Metal(metal) => metal.name(),
            Backend::Interpreter(_) => "the interpreter",
        }
    }

    /// From now on, takes pipelines first from the archive of the build in `folder`.
    pub fn use_archive(&mut self, folder: &std::path::Path) -> Result<()> {
        match &mut self.backend {
            Backend::Vulkan(vulkan) => vulkan.use_archive(folder),
            _ => Err(Error::Refused("only a Vulkan device takes pipelines from an archive".into())),
        }
    }

    /// How the Vulkan pipelines so far came to be.
    pub fn pipeline_counts(&self) -> PipelineCounts {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.pipeline_counts(),
            _ => PipelineCounts::default(),
        }
    }

    /// Times a case's dispatch, `rounds` times in each [`Method`].
    pub fn bench(&mut self, case: &Case, options: &Options, rounds: u32) -> Result<Vec<Timing>> {
        let Backend::Vulkan(vulkan) = &mut self.backend else {
            return Err(Error::Refused("only a Vulkan device is timed".into()));
        };
        bench::run(vulkan, &mut self.translator, case, options, rounds)
    }

    /// Translates a case with `options`, as far as the back end allows them, and runs it.
    pub fn run(&mut self, case: &Case, options: &Options) -> Result<Outcome> {
        let mut options = options.clone();
        let target = match &self.backend {
            Backend::Vulkan(vulkan) => {
                vulkan.fit(&mut options.host);
                if !case.steps.is_empty() {
                    // A step's groups may be counted on the device, too late to size its scratch memory.
                    options.host.max_shared_bytes = u32::MAX;
                }
                Target::Spirv
            }
            Backend::Metal(_) => Target::Msl,
            Backend::Interpreter(_) => Target::Spirv,
        };
        if case.has_tag("denormal") {
            options.game.denormals = Denormals::Exact;
        }
        if case.has_tag("unmapped") && options.game.raw_memory == RawMemory::Direct {
            return Err(Error::Refused("it reaches unmapped memory, which direct mode does not survive".into()));
        }
        if !case.steps.is_empty() {
            return self.run_steps(case, &options);
        }
        let shaders = translate::translate(&mut self.translator, case, &options, target)?;
        let mut outcome = self.execute(case, &shaders)?;
        outcome.programs = program_files(shaders, target);
        Ok(outcome)
    }

    /// Runs a case's draw or dispatch with shaders that are already translated, one for each of its programs.
    pub fn execute(&mut self, case: &Case, shaders: &[Shader]) -> Result<Outcome> {
        let workload = Workload::new(case, shaders, &self.translator.binder)?;
        let plan = if self.takes_shortcuts { shortcut::CopyDecision::of(&workload) } else { None };
        let effects = plan.as_ref().and_then(|plan| plan.effects.as_ref().ok());
        let transfers = effects.map(|effects| shortcut::transfers(&workload.memory, effects));
        let mut outcome = match (&mut self.backend, transfers) {
            (Backend::Vulkan(vulkan), Some(transfers)) => vulkan.carry_out(&workload.memory, &transfers)?,
            (_, Some(transfers)) => shortcut::carry_out(&workload.memory, &transfers),
            (Backend::Vulkan(vulkan), None) => vulkan.run(&workload)?,
            (Backend::Metal(metal), None) => metal.run(&workload)?,
            (Backend::Interpreter(how), None) => interpreter::run(&workload, how)?,
        };
        outcome.plan = plan;
        Ok(outcome)
    }

    fn run_steps(&mut self, case: &Case, options: &Options) -> Result<Outcome> {
        let Backend::Vulkan(vulkan) = &mut self.backend else {
            return Err(Error::Refused("a list of steps needs a Vulkan device".into()));
        };
        let shaders = case.steps.iter().map(|step| match &step.action {
            Action::Pass(pass) => translate::translate(&mut self.translator, &pass.case, options, Target::Spirv),
            Action::Read { .. } => Ok(Vec::new()),
        });
        let shaders = shaders.collect::<Result<Vec<_>>>()?;
        // No reflection says whether its shader marks the write log, and an override may turn that off.
        let mut has_write_log = true;
        for pass in case.steps.iter().filter_map(|step| step.action.pass()) {
            for program in &pass.case.programs {
                let (key, _) = translate::load(&pass.case, program)?;
                has_write_log &= self.translator.profile.tailor(options.clone(), key).0.game.write_log;
            }
        }
        let mut outcome = vulkan.with_queue(case, &shaders, has_write_log, |queue| {
            timeline::run(queue, case, &shaders, &self.translator.binder, self.takes_shortcuts)
        })?;
        for (step, shaders) in outcome.steps.iter_mut().zip(shaders) {
            step.pass.programs = program_files(shaders, Target::Spirv);
        }
        Ok(outcome)
    }
}

/// The name and the content of each shader's file in a dump.
fn program_files(shaders: Vec<Shader>, target: Target) -> Vec<(String, Vec<u8>)> {
    let extension = target.backend().extension();
    let numbered = shaders.into_iter().enumerate();
    numbered.map(|(index, shader)| (format!("program-{index}.{extension}"), shader.code)).collect()
}
