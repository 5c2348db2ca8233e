//! Runs cases on a Vulkan 1.3 device, which is found at run time.

mod buffer;
mod convert;
mod draw_timing;
mod image;
mod limits;
mod pass;
mod queue;
mod session;
mod timing;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shaderlift_compiler::HostCaps;
use shaderlift_host::binder::Binder;
use shaderlift_host::device::DeviceDescription;
use shaderlift_host::library::LibraryParts;
use shaderlift_host::library::archive::Archive;
use shaderlift_host::reflection::{Features, RawMemory, Reflection, StagedFunction};
use shaderlift_host::staged::Kernel;
use shaderlift_vulkan::{Adapter, Archived, Device, Instance, PipelineCounts};

use self::queue::{Sharing, Timeline};
use self::session::WatchedDevice;
use crate::bench::{Candidate, Method, Timing};
use crate::case::Case;
use crate::error::{Error, Result};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::timeline::Queue;
use crate::workload::{Shader, Workload};

/// A logical device takes long to make and drivers allow few, so the last ones used are kept.
const KEPT_DEVICES: usize = 6;

pub(crate) struct Vulkan {
    /// One for each set of features, with the most recently used last.
    devices: Vec<WatchedDevice>,
    archived: Arc<Archived>,
    /// The device as it is, and as far as the profile's host lets it be used.
    whole_adapter: Arc<Adapter>,
    adapter: Arc<Adapter>,
    /// The time spent making devices, and waiting for them.
    waited: Duration,
    /// What each device has beyond its shaders' needs, if one device is to serve all of them.
    shared_features: Option<Features>,
}

impl Vulkan {
    /// Takes the best device whose name contains `name`. With `validate`, a validation error fails its case.
    pub fn new(name: &str, validate: bool) -> Result<Self> {
        let adapter = Adapter::choose(&Instance::new(validate)?, name)?;
        let whole_adapter = adapter.clone();
        let archived = Arc::default();
        Ok(Self {
            devices: Vec::new(),
            archived,
            whole_adapter,
            adapter,
            waited: Duration::ZERO,
            shared_features: None,
        })
    }

    pub fn name(&self) -> &str {
        self.adapter.name()
    }

    /// The device and its driver, in as much detail as tells them from all others.
    pub fn identity(&self) -> String {
        format!("{} {} {:?}", self.name(), self.adapter.driver(), self.adapter.platform())
    }

    /// The time that the driver has taken to make devices and pipelines, and to run them.
    pub fn busy(&self) -> Duration {
        self.waited + self.pipeline_counts().time
    }

    pub fn binder(&self) -> Binder {
        Binder::new(self.adapter.limits().max_storage_buffer_range)
    }

    pub fn description(&self) -> &DeviceDescription {
        self.adapter.description()
    }

    /// Fits translations to this device. With an archive they must stay those of its build, so they gain nothing.
    pub fn fit(&self, host: &mut HostCaps) {
        match self.archived.setup() {
            Some(_) => host.narrow_to(self.description()),
            None => host.fit_to(self.description()),
        }
    }

    /// From now on, also refuses what `host` would refuse, in place of any earlier one.
    pub fn restrict_to(&mut self, host: Option<&DeviceDescription>) {
        let adapter = host.map_or_else(|| self.whole_adapter.clone(), |host| self.whole_adapter.restricted_to(host));
        if !Arc::ptr_eq(&adapter, &self.adapter) {
            self.adapter = adapter;
            self.devices.clear();
        }
    }

    /// From now on, takes pipelines first from the archive of the library in `folder`.
    pub fn use_archive(&mut self, folder: &Path) -> Result<()> {
        let library = shaderlift_corpus::open_library(folder).map_err(|why| Error::Failed(why.to_string()))?;
        library.stamp().check_abi().map_err(|why| Error::Refused(why.to_string()))?;
        let archive = Archive::find(folder, &library, &self.adapter.platform());
        let archive = archive.map_err(|why| Error::Failed(why.to_string()))?.ok_or_else(|| {
            Error::Refused(format!("{folder:?} has no archive for {}; run `shaderlift archive`", self.name()))
        })?;
        self.archived = Arc::new(Archived::read(archive.vulkan_setup(), &[&archive])?);
        self.devices.clear();
        Ok(())
    }

    /// From now on, runs all shaders on one device, as a game does. It gets robustness once a shader needs that.
    pub fn share_one_device(&mut self) {
        self.shared_features.get_or_insert_with(|| self.adapter.unchecked_features());
    }

    pub fn pipeline_counts(&self) -> PipelineCounts {
        self.archived.counts()
    }

    /// Runs workloads that all have the same shaders and formats, with one pipeline.
    pub fn run(&mut self, workloads: &[Workload<'_>]) -> Result<Vec<Outcome>> {
        let Some(first) = workloads.first() else { return Ok(Vec::new()) };
        let linked = first.link()?;
        // A kernel that the device cannot run may still be replaced by copies.
        let features = match self.admit(linked.reflections()) {
            Err(_) if first.takes_shortcuts => Features::empty(),
            admitted => admitted?,
        };
        let run = |device: &WatchedDevice, workload: &Workload<'_>| {
            let mut timeline = Timeline::new(device, workload.memory.clone(), workload.raw_memory, Sharing::Shared)?;
            timeline.record(workload, &linked, &|_, _, _| Ok(()))?;
            let (memory, mut images) = timeline.finish()?;
            Ok(Outcome { memory, ..images.remove(0) })
        };
        self.with_device(features, |device| workloads.iter().map(|workload| run(device, workload)).collect())
    }

    /// Calls `work` with a queue over the case's memory, on a device for all of `shaders`.
    pub fn with_queue<T>(
        &mut self,
        case: &Case,
        shaders: &[Vec<Shader>],
        mode: RawMemory,
        work: impl FnOnce(&mut dyn Queue) -> Result<T>,
    ) -> Result<T> {
        let reflections = || shaders.iter().flatten().map(|shader| &shader.reflection);
        let mut features = self.admit(reflections())?;
        if reflections().any(|shader| shader.staging.function != StagedFunction::Own) {
            for kernel in Kernel::ALL {
                let kernel = kernel.shader(LibraryParts::SPIRV).map_err(|why| Error::Failed(why.to_string()))?;
                features |= self.admit([&kernel.reflection].into_iter())?;
            }
        }
        // Nobody checks an indirect draw's arguments against its vertices.
        let mut passes = case.steps.iter().filter_map(|step| step.action.pass());
        if passes.any(|pass| pass.indirect.is_some() && pass.case.draw.is_some()) {
            features |= Features::ROBUST_IMAGES;
        }
        let memory = GuestMemory::new(&case.memory)?;
        self.with_device(features, |device| work(&mut Timeline::new(device, memory, mode, Sharing::Copied)?))
    }

    pub fn time_draws(&mut self, candidates: &[(Method, Workload<'_>)], rounds: u32) -> Result<Vec<Timing>> {
        let features = self.admit(candidates.iter().flat_map(|(_, workload)| reflections_of(workload)))?;
        self.with_device(features, |device| draw_timing::time(device, candidates, rounds))
    }

    pub fn time(&mut self, candidates: &mut [Candidate<'_>], groups: [u32; 3], rounds: u32) -> Result<Vec<Timing>> {
        let mut features = Features::DEVICE_ADDRESS;
        for candidate in candidates.iter() {
            if let Candidate::Translated(_, workload) = candidate {
                features |= self.admit(reflections_of(workload))?;
            }
        }
        timing::time(&WatchedDevice::new(Device::for_timing(&self.adapter, features)?)?, candidates, groups, rounds)
    }

    /// Returns the features that some shaders need, or refuses them if the adapter cannot run one.
    fn admit<'a>(&self, shaders: impl Iterator<Item = &'a Reflection>) -> Result<Features> {
        let mut features = Features::empty();
        for shader in shaders {
            self.adapter.admit(shader)?;
            features |= shader.needs.features;
        }
        Ok(features)
    }

    fn with_device<T>(&mut self, features: Features, work: impl FnOnce(&WatchedDevice) -> Result<T>) -> Result<T> {
        let mut features = features | self.archived.setup().unwrap_or_default().features;
        if let Some(shared) = &mut self.shared_features {
            *shared |= features;
            features = *shared;
            self.devices.retain(|device| device.features() == features);
        }
        let start = Instant::now();
        let device = match self.devices.iter().position(|device| device.features() == features) {
            Some(index) => self.devices.remove(index),
            None => WatchedDevice::new(Device::new(&self.adapter, features, &self.archived)?)?,
        };
        self.waited += start.elapsed();
        let outcome = work(&device);
        device.forget_pipelines();
        self.waited += device.waited.take();
        if !device.is_stuck() {
            self.devices.push(device);
            self.devices.drain(..self.devices.len().saturating_sub(KEPT_DEVICES));
        }
        self.adapter.instance().check_validation()?;
        outcome
    }
}

fn reflections_of<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = &'a Reflection> {
    workload.stages.iter().map(|stage| &stage.shader.reflection)
}
