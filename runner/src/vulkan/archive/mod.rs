//! Compiles a library's pipelines into a pipeline cache, and takes them from there again.

mod factory;
mod link;
mod stock;

use std::num::NonZeroUsize;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk;
use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_corpus::archive::{self, Contents, Fault, Pipeline, Plan, Progress, Summary};
use shaderlift_corpus::open_library;
use shaderlift_host::library::Library;
use shaderlift_host::library::archive::{Archive, VulkanSetup, fact};
use shaderlift_host::reflection::{Features, Stage};

pub(super) use self::factory::Code;
pub(super) use self::link::DrawState;
pub use self::stock::PipelineCounts;
pub(super) use self::stock::Stock;
use super::Vulkan;
use super::device::{Device, Session};
use crate::error::{Error, Result};

/// Makes and checks the archives of one Vulkan device.
pub struct Archiver {
    vulkan: Vulkan,
    /// All cores if `None`.
    pub threads: Option<NonZeroUsize>,
    /// The lengths of the heaps in the host's pipeline layout.
    pub heap_images: u32,
    pub heap_samplers: u32,
}

impl Archiver {
    pub const DEFAULT_HEAP_LENGTH: u32 = 4096;

    /// On the best device whose name contains `device`. With `validate`, a validation error is a failure.
    pub fn new(device: &str, validate: bool) -> Result<Self> {
        let heap_images = Self::DEFAULT_HEAP_LENGTH;
        let heap_samplers = Self::DEFAULT_HEAP_LENGTH;
        Ok(Self { vulkan: Vulkan::new(device, validate)?, threads: None, heap_images, heap_samplers })
    }

    /// On the device that an archive was made on, and with its heaps.
    pub fn like(archive: &Archive) -> Result<Self> {
        let VulkanSetup { heap_images, heap_samplers, .. } = archive.vulkan_setup();
        let archiver =
            Self { heap_images, heap_samplers, ..Self::new(archive.fact(fact::DEVICE).unwrap_or_default(), false)? };
        match archiver.fits(archive) {
            true => Ok(archiver),
            false => Err(Error::Refused(format!("{} has another driver than the archive", archiver.description()))),
        }
    }

    pub fn description(&self) -> &str {
        self.vulkan.name()
    }

    /// Whether an archive was made on such a device and driver.
    fn fits(&self, archive: &Archive) -> bool {
        archive.fact(fact::PLATFORM) == Some(&self.vulkan.adapter.platform.to_string())
    }

    /// Publishes the archive of the library in `folder`. The driver starts from the caches of those `seeds` that fit.
    pub fn compile(&self, folder: &Path, seeds: &[Archive], progress: Progress) -> Result<Summary> {
        let library = open_library(folder)?;
        let adapter = &self.vulkan.adapter;
        let (plan, setup) = self.plan(&library)?;
        let heaps = |setup: VulkanSetup| (setup.heap_images, setup.heap_samplers);
        let seeds: Vec<&Archive> =
            seeds.iter().filter(|seed| self.fits(seed) && heaps(seed.vulkan_setup()) == heaps(setup)).collect();
        let device = self.device(Stock::of(setup, &seeds)?)?;
        let (made, mut summary) = self.create_all(&device, &library, &plan, progress)?;

        let mut contents = Contents::new(&library, &adapter.platform);
        contents.add_fact(fact::DEVICE, &adapter.name);
        contents.add_fact(fact::TOOLS, adapter.driver());
        contents.add_fact(fact::FEATURES, setup.features.bits());
        contents.add_fact(fact::HEAP_IMAGES, setup.heap_images);
        contents.add_fact(fact::HEAP_SAMPLERS, setup.heap_samplers);
        contents.add_pipelines(0, made)?;
        // SAFETY: no pipeline is being made any more.
        contents.add_vulkan_cache(unsafe { device.api.get_pipeline_cache_data(device.cache) }?)?;
        contents.publish(folder)?;
        summary.compiled = device.stock.counts().compiles;
        Ok(summary)
    }

    /// What [`Self::compile`] would put into the archive.
    pub fn count(&self, folder: &Path) -> Result<Summary> {
        Ok(self.summary(&self.plan(&open_library(folder)?)?.0))
    }

    /// Creates every pipeline as a host would, from the archive if there is one, and writes nothing.
    pub fn check(&self, folder: &Path, progress: Progress) -> Result<(Summary, PipelineCounts)> {
        let library = open_library(folder)?;
        let (plan, setup) = self.plan(&library)?;
        let device = self.device(match Archive::find(folder, &library, &self.vulkan.adapter.platform)? {
            Some(archive) => Stock::of(archive.vulkan_setup(), &[&archive])?.also_with(setup.features),
            None => Stock::of(setup, &[])?,
        })?;
        let (_, mut summary) = self.create_all(&device, &library, &plan, progress)?;
        summary.compiled = device.stock.counts().compiles;
        Ok((summary, device.stock.counts()))
    }

    /// The pipelines that the device can run, and the one device that runs them all.
    fn plan(&self, library: &Library) -> Result<(Plan, VulkanSetup)> {
        let adapter = &self.vulkan.adapter;
        let mut plan = Plan::new(library, Target::Spirv)?;
        let mut setup = VulkanSetup::default();
        (setup.heap_images, setup.heap_samplers) = (self.heap_images, self.heap_samplers);
        for pipeline in std::mem::take(&mut plan.pipelines) {
            let shaders = || pipeline.stages.iter().map(|&member| &plan.members[member].reflection);
            if let Err(why) = shaders().try_for_each(|shader| adapter.admit(shader)) {
                plan.leave_out(&format!("pipelines that were {why}"), 1);
            } else if !adapter.has_pipeline_libraries() && shaders().any(|shader| shader.stage != Stage::Compute) {
                plan.leave_out("graphics stages, since the driver lacks graphics pipeline libraries", 1);
            } else {
                setup.features |= shaders().map(|shader| shader.needs.features).collect::<Features>();
                plan.pipelines.push(pipeline);
            }
        }
        Ok((plan, setup))
    }

    fn device(&self, stock: Stock) -> Result<Device> {
        Device::new(&self.vulkan.instance, &self.vulkan.adapter, Features::empty(), &Rc::new(stock))
    }

    /// Returns the ids of the pipelines that were made.
    fn create_all(
        &self,
        device: &Device,
        library: &Library,
        plan: &Plan,
        progress: Progress,
    ) -> Result<(Vec<u64>, Summary)> {
        let session = Session::new(device)?;
        let compute = session.archived_layout(vk::PipelineBindPoint::COMPUTE)?;
        let graphics = session.archived_layout(vk::PipelineBindPoint::GRAPHICS)?;
        self.vulkan.instance.check_findings()?;
        let factory = device.factory();
        let api = &device.api;
        let done = AtomicUsize::new(0);
        let create = |pipeline: &Pipeline| -> Result<()> {
            let members = || pipeline.stages.iter().map(|&member| &plan.members[member]);
            let bytes = members().map(|member| Ok(member.code(library)?)).collect::<Result<Vec<_>>>()?;
            let stages: Vec<Code> =
                members().zip(&bytes).map(|(member, bytes)| Code { bytes, reflection: &member.reflection }).collect();
            let made = match stages[0].reflection.stage {
                Stage::Compute => factory.compute(stages[0], compute),
                // Without dynamic state, the likeliest patch is as large as the one that comes out.
                _ => factory.library(
                    &stages,
                    stages.get(1).map_or(1, |it| it.reflection.interface.output_vertices),
                    graphics,
                ),
            };
            // SAFETY: nothing uses the pipeline.
            unsafe { api.destroy_pipeline(made?, None) };
            factory.instance.check_findings()
        };
        let results: Vec<Result<()>> = archive::thread_pool(self.threads)?.install(|| {
            let count =
                |_: &Result<()>| progress("pipelines", done.fetch_add(1, Ordering::Relaxed) + 1, plan.pipelines.len());
            plan.pipelines.par_iter().with_max_len(1).map(create).inspect(count).collect()
        });

        let mut made = Vec::new();
        let mut summary = self.summary(plan);
        for (pipeline, result) in plan.pipelines.iter().zip(results) {
            match result {
                Ok(()) => made.push(pipeline.id),
                Err(why) => summary.failures.push(Fault { shaders: plan.describe(pipeline), message: why.to_string() }),
            }
        }
        summary.pipelines = made.len();
        Ok((made, summary))
    }

    fn summary(&self, plan: &Plan) -> Summary {
        let mut summary = Summary::default();
        (summary.platform, summary.pipelines) = (self.vulkan.adapter.platform.to_string(), plan.pipelines.len());
        summary.left_out.clone_from(&plan.left_out);
        summary
    }
}

impl Vulkan {
    /// From now on, takes pipelines first from the archive of the library in `folder`.
    pub fn use_archive(&mut self, folder: &Path) -> Result<()> {
        let archive = Archive::find(folder, &open_library(folder)?, &self.adapter.platform)?.ok_or_else(|| {
            Error::Refused(format!("{folder:?} has no archive for {}; run `shaderlift archive`", self.name()))
        })?;
        self.stock = Rc::new(Stock::of(archive.vulkan_setup(), &[&archive])?);
        self.devices.clear();
        Ok(())
    }

    pub fn pipeline_counts(&self) -> PipelineCounts {
        self.stock.counts()
    }
}

impl From<shaderlift_corpus::Error> for Error {
    fn from(error: shaderlift_corpus::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<shaderlift_host::library::Error> for Error {
    fn from(error: shaderlift_host::library::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
