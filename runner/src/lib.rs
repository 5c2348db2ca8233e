//! The reference host of shaderlift: translates a conformance case, and runs it from a library as a game's runtime
//! would. Internal: its API may change in any release.

#[cfg(test)]
mod agreement;
mod amd;
mod bench;
mod case;
mod draw_state;
mod error;
mod interpreter;
mod job;
mod mapping;
mod memory;
mod metal;
mod outcome;
mod shortcut;
mod software;
mod timeline;
mod translate;
mod vulkan;

use shaderlift_compiler::{Denormals, Options, RawMemory, Target};
use shaderlift_corpus::Profile;

pub use bench::{Timing, Way};
pub use case::Case;
pub use error::Error;
pub use interpreter::Interpreting;
pub use outcome::Outcome;
pub use vulkan::{Archiver, PipelineCounts};

use case::Action;
use error::Result;
use job::Job;
use metal::Metal;
use translate::CaseTranslator;
use vulkan::Vulkan;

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
        Self { backend, translator: CaseTranslator::default(), takes_shortcuts: false }
    }

    /// From now on, gives each shader the overrides and the patch that `profile` has for its key.
    pub fn use_profile(&mut self, profile: Profile) {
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

    pub fn pipeline_counts(&self) -> PipelineCounts {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.pipeline_counts(),
            _ => PipelineCounts::default(),
        }
    }

    /// Times a case's dispatch, `rounds` times in each [`Way`].
    pub fn bench(&mut self, case: &Case, options: &Options, rounds: u32) -> Result<Vec<Timing>> {
        let Backend::Vulkan(vulkan) = &mut self.backend else {
            return Err(Error::Refused("only a Vulkan device is timed".into()));
        };
        bench::run(vulkan, &mut self.translator, case, options, rounds)
    }

    /// Translates a case with `options` and the back end's subgroup size, and runs it.
    pub fn run(&mut self, case: &Case, options: &Options) -> Result<Outcome> {
        let (target, subgroup_size) = match &self.backend {
            Backend::Vulkan(vulkan) => (Target::Spirv, vulkan.subgroup_size()),
            Backend::Metal(_) => (Target::Msl, metal::SIMD_WIDTH as u32),
            Backend::Interpreter(_) => (Target::Spirv, options.host.subgroup_size),
        };
        let mut options = options.clone();
        options.host.subgroup_size = subgroup_size;
        if let Backend::Vulkan(vulkan) = &self.backend {
            // No query tells of these two faults.
            options.host.fused_half_fma &= !vulkan.is_lavapipe();
            options.host.flushes_denormals |= vulkan.flushes_denormals();
            options.host.idle_lanes_load = vulkan.is_lavapipe();
            options.host.viewport_masks &= vulkan.has_viewport_masks();
            // A step's groups may be counted on the device, too late to size its scratch memory.
            let limit = options.host.max_shared_bytes.min(vulkan.max_shared_bytes());
            options.host.max_shared_bytes = if case.steps.is_empty() { limit } else { u32::MAX };
        }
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
        let job = Job::new(case, &shaders)?;
        let plan = self.takes_shortcuts.then(|| shortcut::Verdict::of(&job)).flatten();
        let effects = plan.as_ref().and_then(|plan| plan.effects.as_ref().ok());
        let mut outcome = match (&mut self.backend, effects.map(|effects| shortcut::transfers(&job.memory, effects))) {
            (Backend::Vulkan(vulkan), Some(transfers)) => vulkan.carry_out(&job.memory, &transfers)?,
            (_, Some(transfers)) => shortcut::carry_out(&job.memory, &transfers),
            (Backend::Vulkan(vulkan), None) => vulkan.run(&job)?,
            (Backend::Metal(metal), None) => metal.run(&job)?,
            (Backend::Interpreter(how), None) => interpreter::run(&job, how)?,
        };
        outcome.plan = plan;
        let extension = if target == Target::Spirv { "spv" } else { "metal" };
        let files = shaders
            .into_iter()
            .enumerate()
            .map(|(index, shader)| (format!("program-{index}.{extension}"), shader.code));
        outcome.programs = files.collect();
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
            timeline::run(queue, case, &shaders, self.takes_shortcuts)
        })?;
        for (step, shaders) in outcome.steps.iter_mut().zip(shaders) {
            let files = shaders.into_iter().enumerate();
            step.pass.programs = files.map(|(index, shader)| (format!("program-{index}.spv"), shader.code)).collect();
        }
        Ok(outcome)
    }
}
