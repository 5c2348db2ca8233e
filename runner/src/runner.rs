//! Takes a case through translation and binding to one of the back ends.

use std::time::Duration;

use shaderlift_compiler::{Denormals, MetalHost, Options, RawMemory, Target};
use shaderlift_corpus::Profile;
use shaderlift_host::Stage;
use shaderlift_host::binder::Binder;
use shaderlift_vulkan::PipelineCounts;

use crate::bench::{self, Timing};
use crate::case::{Action, Case};
use crate::error::{Error, Result};
use crate::interpreter::{self, Interpreting};
use crate::metal::Metal;
use crate::outcome::Outcome;
use crate::timeline::Queue;
use crate::translate::{self, CaseTranslator};
use crate::vulkan::Vulkan;
use crate::workload::{Shader, Workload};
use crate::{partners, timeline};

/// Runs cases on one back end, one after another.
pub struct Runner {
    pub(crate) backend: Backend,
    pub(crate) translator: CaseTranslator,
    /// Whether a dispatch is replaced by its copy plan, where the plan allows.
    pub takes_shortcuts: bool,
}

pub(crate) enum Backend {
    Vulkan(Vulkan),
    Metal(Metal),
    Interpreter(Interpreting),
}

impl Backend {
    fn target(&self) -> Target {
        if matches!(self, Self::Metal(_)) { Target::Msl } else { Target::Spirv }
    }

    /// Returns an outcome for each of some workloads, which all have these `shaders` and the same formats.
    pub fn run(&mut self, workloads: Vec<Workload<'_>>, shaders: &[Shader], binder: &Binder) -> Result<Vec<Outcome>> {
        let partners = match (&self, workloads.first()) {
            (Self::Vulkan(_) | Self::Metal(_), Some(first)) => partners::shaders(first.case, shaders, self.target())?,
            _ => Vec::new(),
        };
        // Moving them shortens their lifetime to that of the partners.
        let mut workloads = workloads;
        for workload in &mut workloads {
            workload.add_partners(&partners, binder)?;
        }
        match self {
            Self::Vulkan(vulkan) => {
                let mut outcomes = vulkan.run(&workloads)?;
                if let [Shader { reflection, .. }] = shaders
                    && reflection.stage == Stage::Vertex
                {
                    for pixels in outcomes.iter_mut().flat_map(|outcome| &mut outcome.targets) {
                        partners::complete_records(pixels, reflection);
                    }
                }
                Ok(outcomes)
            }
            Self::Metal(metal) => metal.run(&workloads),
            Self::Interpreter(how) => workloads.iter().map(|workload| interpreter::run(workload, how)).collect(),
        }
    }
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

    /// On the IR's interpreter, which runs dispatches, and draws with only a vertex and a fragment stage.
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
        if let Backend::Vulkan(vulkan) = &mut self.backend {
            vulkan.restrict_to(profile.host());
            self.translator.binder = vulkan.binder();
        }
        self.translator.profile = profile;
    }

    /// From now on, runs a case only from what a build of its programs puts in the library, as a game would that has
    /// no translator. The interpreter cannot, since a library holds no IR.
    pub fn use_library_only(&mut self) -> Result<()> {
        if matches!(self.backend, Backend::Interpreter(_)) {
            return Err(Error::Refused("a library holds no IR for the interpreter".into()));
        }
        self.translator.is_library_only = true;
        Ok(())
    }

    /// What runs the cases, in words.
    pub fn description(&self) -> &str {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.name(),
            Backend::Metal(metal) => metal.name(),
            Backend::Interpreter(_) => "the interpreter",
        }
    }

    /// What runs the cases, in as much detail as tells it from all that may give other results.
    pub fn identity(&self) -> String {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.identity(),
            _ => self.description().into(),
        }
    }

    /// The time that a driver or clang has taken so far, to compile shaders and to run them.
    pub fn time_outside(&self) -> Duration {
        match &self.backend {
            Backend::Vulkan(vulkan) => vulkan.busy(),
            Backend::Metal(metal) => metal.busy,
            Backend::Interpreter(_) => Duration::ZERO,
        }
    }

    /// The target whose translations it runs.
    pub fn target(&self) -> Target {
        self.backend.target()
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

    /// Times a case's dispatch, `rounds` times in each [`Method`](crate::Method).
    pub fn bench(&mut self, case: &Case, options: &Options, rounds: u32) -> Result<Vec<Timing>> {
        let Backend::Vulkan(vulkan) = &mut self.backend else {
            return Err(Error::Refused("only a Vulkan device is timed".into()));
        };
        bench::run(vulkan, &mut self.translator, case, options, rounds)
    }

    /// Translates a case with `options`, as far as the back end allows them, and runs it.
    pub fn run(&mut self, case: &Case, options: &Options) -> Result<Outcome> {
        let options = self.options_for(case, options)?;
        if !case.steps.is_empty() {
            return self.run_steps(case, &options);
        }
        let target = self.target();
        let shaders = translate::translate(&mut self.translator, case, &options, target)?;
        let mut outcome = self.execute(case, &shaders)?;
        outcome.programs = program_files(shaders, target);
        Ok(outcome)
    }

    /// From now on, the stand-in for Metal has the limits and the faults of this host.
    pub fn stand_in_for(&mut self, host: MetalHost) {
        if let Backend::Metal(metal) = &mut self.backend {
            metal.host = host;
        }
    }

    pub(crate) fn options_for(&mut self, case: &Case, options: &Options) -> Result<Options> {
        self.stand_in_for(options.metal);
        let mut options = options.clone();
        if let Backend::Vulkan(vulkan) = &self.backend {
            vulkan.fit(&mut options.host);
            if !case.steps.is_empty() {
                // A step's groups may be counted on the device, too late to size its scratch memory.
                options.host.max_shared_bytes = u32::MAX;
            }
        }
        if case.has_tag("denormal") {
            options.game.denormals = Denormals::Exact;
        }
        if case.has_tag("unmapped") && options.game.raw_memory == RawMemory::Direct {
            return Err(Error::Refused("it reaches unmapped memory, which direct mode does not survive".into()));
        }
        Ok(options)
    }

    /// Runs a case's draw or dispatch with shaders that are already translated, one for each of its programs.
    pub fn execute(&mut self, case: &Case, shaders: &[Shader]) -> Result<Outcome> {
        let mut workload = Workload::new(case, shaders, &self.translator.binder)?;
        workload.takes_shortcuts = self.takes_shortcuts;
        Ok(self.backend.run(vec![workload], shaders, &self.translator.binder)?.remove(0))
    }

    fn run_steps(&mut self, case: &Case, options: &Options) -> Result<Outcome> {
        let target = self.target();
        let shaders = case.steps.iter().map(|step| match &step.action {
            Action::Pass(pass) => translate::translate(&mut self.translator, &pass.case, options, target),
            Action::Read { .. } => Ok(Vec::new()),
        });
        let shaders = shaders.collect::<Result<Vec<_>>>()?;
        let mode = shaders.iter().flatten().map(|shader| shader.reflection.needs.raw_memory).max().unwrap_or_default();
        let run_on =
            |queue: &mut dyn Queue| timeline::run(queue, case, &shaders, &self.translator.binder, self.takes_shortcuts);
        let mut outcome = match &mut self.backend {
            Backend::Vulkan(vulkan) => vulkan.with_queue(case, &shaders, mode, run_on)?,
            Backend::Metal(metal) => run_on(&mut metal.queue(case, mode)?)?,
            Backend::Interpreter(_) => return Err(Error::Refused("the interpreter runs no list of steps".into())),
        };
        for (step, shaders) in outcome.steps.iter_mut().zip(shaders) {
            step.pass.programs = program_files(shaders, target);
        }
        Ok(outcome)
    }
}

/// The name and the content of each shader's file in a dump.
pub(crate) fn program_files(shaders: Vec<Shader>, target: Target) -> Vec<(String, Vec<u8>)> {
    let extension = target.backend().extension();
    let numbered = shaders.into_iter().enumerate();
    numbered.map(|(index, shader)| (format!("program-{index}.{extension}"), shader.code)).collect()
}
