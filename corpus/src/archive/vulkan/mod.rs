//! Compiles a library's pipelines into a Vulkan pipeline cache, on a device of this machine.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_host::library::archive::{Archive, OWN_KEY, VulkanSetup, fact};
use shaderlift_host::library::{Library, Part};
use shaderlift_host::reflection::{Features, Reflection, Stage};
pub use shaderlift_vulkan::PipelineCounts;
use shaderlift_vulkan::{Adapter, Archived, Code, Device, Instance};

use super::file::{Contents, Source};
use super::pipelines::{Grouping, Pipeline, PipelineList};
use super::{Progress, Refusal, Summary};
use crate::output::open_library;
use crate::{Error, Result, sync};

/// A pipeline library holds either a fragment shader or all the stages before it.
const GROUPING: Grouping = Grouping {
    target: Target::Spirv,
    joins: |producer, consumer| {
        use Stage::*;
        matches!(
            (producer, consumer),
            (Vertex, TessControl) | (TessControl, TessEval) | (Vertex | TessEval, Geometry) | (Task, Mesh)
        )
    },
    is_complete: |stages| !matches!(stages, [.., Stage::TessControl | Stage::Task]),
};

/// Makes and checks the archives of one Vulkan device.
pub struct Archiver {
    adapter: Arc<Adapter>,
    /// How many pipelines to compile at a time. `None` means one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The length of each image heap in the host's pipeline layout.
    pub heap_images: u32,
    /// The length of the sampler heap.
    pub heap_samplers: u32,
}

impl Archiver {
    /// The length of each heap, unless the user gives another.
    pub const DEFAULT_HEAP_LENGTH: u32 = VulkanSetup::DEFAULT_HEAP_LENGTH;

    /// On the best device whose name contains `device`. With `validate`, a validation error fails its pipeline.
    pub fn new(device: &str, validate: bool) -> Result<Self> {
        Ok(Self {
            adapter: Adapter::choose(&Instance::new(validate)?, device)?,
            threads: None,
            heap_images: Self::DEFAULT_HEAP_LENGTH,
            heap_samplers: Self::DEFAULT_HEAP_LENGTH,
        })
    }

    /// On the device that an archive was made on, and with its heaps.
    pub fn like(archive: &Archive) -> Result<Self> {
        let VulkanSetup { heap_images, heap_samplers, .. } = archive.vulkan_setup();
        let archiver = Self::new(archive.fact(fact::DEVICE).unwrap_or_default(), false)?;
        if !archiver.is_platform_of(archive) {
            return Err(Error::Refused(format!("{} has another driver than the archive", archiver.device_name())));
        }
        Ok(Self { heap_images, heap_samplers, ..archiver })
    }

    /// The name of the device that it compiles on.
    pub fn device_name(&self) -> &str {
        self.adapter.name()
    }

    /// Publishes the archive of the library in `folder`. The driver starts from the caches of those `seeds` that fit.
    pub fn compile(&self, folder: &Path, seeds: &[Archive], progress: Progress) -> Result<Summary> {
        let library = open_library(folder)?;
        let (list, setup) = self.list_pipelines(&library)?;
        let heaps = |setup: VulkanSetup| (setup.heap_images, setup.heap_samplers);
        let fits = |seed: &&Archive| self.is_platform_of(seed) && heaps(seed.vulkan_setup()) == heaps(setup);
        let device = self.device(setup, &seeds.iter().filter(fits).collect::<Vec<_>>())?;
        let (ids, summary) = self.compile_all(&device, &library, &list, progress)?;

        let platform = self.adapter.platform();
        let mut contents = Contents::new(&library, &platform);
        contents.add_fact(fact::DEVICE, self.adapter.name());
        contents.add_fact(fact::TOOLS, self.adapter.driver());
        contents.add_fact(fact::FEATURES, setup.features.bits());
        contents.add_fact(fact::HEAP_IMAGES, setup.heap_images);
        contents.add_fact(fact::HEAP_SAMPLERS, setup.heap_samplers);
        contents.add_pipelines(0, ids)?;
        contents.add(OWN_KEY, 0, Part::VulkanCache, Source::Memory(device.cache_data()?))?;
        contents.publish(folder)?;
        Ok(summary)
    }

    /// Says what [`Self::compile`] would put into the archive.
    pub fn count(&self, folder: &Path) -> Result<Summary> {
        let (list, _) = self.list_pipelines(&open_library(folder)?)?;
        Ok(self.summary_of(&list))
    }

    /// Creates every pipeline as a host would, from the archive if there is one, and writes nothing.
    pub fn check(&self, folder: &Path, progress: Progress) -> Result<(Summary, PipelineCounts)> {
        let library = open_library(folder)?;
        let (list, setup) = self.list_pipelines(&library)?;
        let device =
            match Archive::find(folder, &library, &self.adapter.platform()).map_err(Error::in_library(folder))? {
                Some(archive) => {
                    let mut archived = archive.vulkan_setup();
                    archived.features |= setup.features;
                    self.device(archived, &[&archive])?
                }
                None => self.device(setup, &[])?,
            };
        let (_, summary) = self.compile_all(&device, &library, &list, progress)?;
        Ok((summary, device.archived().counts()))
    }

    /// Whether an archive was made on such a device and driver.
    fn is_platform_of(&self, archive: &Archive) -> bool {
        archive.fact(fact::PLATFORM) == Some(&self.adapter.platform().to_string())
    }

    /// Returns the pipelines that the adapter can run, and the setup of one device that runs them all.
    fn list_pipelines(&self, library: &Library) -> Result<(PipelineList, VulkanSetup)> {
        library.stamp().check_abi().map_err(|why| Error::Refused(why.to_string()))?;
        let mut list = PipelineList::new(library, &GROUPING)?;
        let mut setup = VulkanSetup::default();
        // A driver finds a pipeline only on a device with the same features, even those that the pipeline does not use.
        // A runtime turns them all on, for what it translates on the spot. Heaps are stated only where they are used,
        // because they also change each layout.
        setup.features = self.adapter.unchecked_features() - (Features::IMAGE_HEAP | Features::SAMPLER_HEAP);
        setup.features |= self.adapter.robustness_for(library.assumed_host().device.as_ref());
        setup.heap_images = self.heap_images;
        setup.heap_samplers = self.heap_samplers;
        for pipeline in std::mem::take(&mut list.pipelines) {
            let shaders = || list.members_of(&pipeline).map(|member| &member.reflection);
            let refusal = self.admit(&shaders().collect::<Vec<_>>(), setup).err();
            let is_graphics = shaders().any(|shader| shader.host_stage() != Stage::Compute);
            let features: Features = shaders().map(|shader| shader.needs.features).collect();
            if let Some(why) = refusal {
                list.leave_out(&format!("pipelines that were refused: {why}"), 1);
            } else if is_graphics && !self.adapter.has_pipeline_libraries() {
                list.leave_out("graphics stages, since the driver lacks graphics pipeline libraries", 1);
            } else {
                setup.features |= features;
                list.pipelines.push(pipeline);
            }
        }
        Ok((list, setup))
    }

    fn admit(&self, shaders: &[&Reflection], setup: VulkanSetup) -> shaderlift_vulkan::Result<()> {
        for shader in shaders {
            self.adapter.admit(shader)?;
        }
        self.adapter.admit_pipeline(shaders, setup)
    }

    fn device(&self, setup: VulkanSetup, archives: &[&Archive]) -> Result<Arc<Device>> {
        Ok(Device::new(&self.adapter, self.adapter.unchecked_features(), &Arc::new(Archived::read(setup, archives)?))?)
    }

    /// Returns the ids of the pipelines that were made, with the summary.
    fn compile_all(
        &self,
        device: &Arc<Device>,
        library: &Library,
        list: &PipelineList,
        progress: Progress,
    ) -> Result<(Vec<u64>, Summary)> {
        let compile = |pipeline: &Pipeline| -> Result<()> {
            let modules = list.members_of(pipeline).map(|member| member.code(library)).collect::<Result<Vec<_>>>()?;
            let stages = list.members_of(pipeline).zip(&modules);
            let stages: Vec<_> = stages.map(|(member, spirv)| Code { spirv, reflection: &member.reflection }).collect();
            shaderlift_vulkan::Pipeline::part(device, &stages, device.heaps_for(Features::empty()), None)?;
            Ok(())
        };
        let done = AtomicUsize::new(0);
        let compile_and_count = |pipeline: &Pipeline| {
            let result = compile(pipeline);
            progress("pipelines", done.fetch_add(1, Ordering::Relaxed) + 1, list.pipelines.len());
            result
        };
        let results: Vec<Result<()>> = sync::thread_pool(self.threads)?
            .install(|| list.pipelines.par_iter().with_max_len(1).map(compile_and_count).collect());

        let mut ids = Vec::new();
        let mut summary = self.summary_of(list);
        for (pipeline, result) in list.pipelines.iter().zip(results) {
            match result {
                Ok(()) => ids.push(pipeline.id),
                Err(why) => {
                    summary.failures.push(Refusal { shaders: list.describe(pipeline), message: why.to_string() })
                }
            }
        }
        summary.pipelines = ids.len();
        summary.compiled = device.archived().counts().compiles;
        Ok((ids, summary))
    }

    fn summary_of(&self, list: &PipelineList) -> Summary {
        Summary {
            platform: self.adapter.platform().to_string(),
            pipelines: list.pipelines.len(),
            left_out: list.left_out.clone(),
            ..Summary::default()
        }
    }
}
