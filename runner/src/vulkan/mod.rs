//! Runs cases on a Vulkan 1.3 device, which is found at run time.

mod adapter;
mod archive;
mod buffer;
mod convert;
mod descriptors;
mod device;
mod draw_timing;
mod features;
mod image;
mod instance;
mod pipeline;
mod queue;
mod resources;
mod timing;
mod transfers;

use std::rc::Rc;

use ash::vk;
use shaderlift_host::reflection::Features;

use self::adapter::Adapter;
use self::archive::Stock;
pub use self::archive::{Archiver, PipelineCounts};
use self::buffer::Buffer;
use self::device::{Device, Session};
use self::instance::Instance;
use self::pipeline::Indirect;
use self::queue::Timeline;
use self::resources::Resources;
use crate::bench::{Entrant, Timing, Way};
use crate::case::{Action, Case};
use crate::error::Result;
use crate::job::{Job, Shader};
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::Transfer;
use crate::timeline::Queue;

/// A logical device takes long to make and drivers allow few, so the last ones used are kept.
const KEPT_DEVICES: usize = 6;

pub(crate) struct Vulkan {
    /// One for each set of features, the last used last.
    devices: Vec<Device>,
    stock: Rc<Stock>,
    adapter: Rc<Adapter>,
    instance: Rc<Instance>,
}

impl Vulkan {
    /// Takes the best device whose name contains `name`. With `validate`, a validation error fails its case.
    pub fn new(name: &str, validate: bool) -> Result<Self> {
        let instance = Rc::new(Instance::new(validate)?);
        Ok(Self {
            devices: Vec::new(),
            stock: Rc::default(),
            adapter: Rc::new(Adapter::choose(&instance, name)?),
            instance,
        })
    }

    pub fn name(&self) -> &str {
        &self.adapter.name
    }

    pub fn is_lavapipe(&self) -> bool {
        self.adapter.is_lavapipe()
    }

    /// Vulkan has no query for what a driver does unasked.
    pub fn flushes_denormals(&self) -> bool {
        self.adapter.is_nvidia()
    }

    pub fn has_viewport_masks(&self) -> bool {
        self.adapter.has_extension(ash::nv::viewport_array2::NAME)
    }

    pub fn max_shared_bytes(&self) -> u32 {
        self.adapter.limits.max_compute_shared_memory_size
    }

    pub fn subgroup_size(&self) -> u32 {
        self.adapter.subgroup_size()
    }

    pub fn run(&mut self, job: &Job<'_>) -> Result<Outcome> {
        let mut features = Features::empty();
        for bound in &job.stages {
            self.adapter.admit(&bound.shader.reflection)?;
            features |= bound.shader.reflection.needs.features;
        }
        self.with_device(features, |device| execute(device, job))
    }

    /// Gives `work` a queue over the case's memory, on a device for all of `shaders`.
    pub fn with_queue<T>(
        &mut self,
        case: &Case,
        shaders: &[Vec<Shader>],
        has_write_log: bool,
        work: impl FnOnce(&mut dyn Queue) -> Result<T>,
    ) -> Result<T> {
        let reflections = || shaders.iter().flatten().map(|shader| &shader.reflection);
        reflections().try_for_each(|reflection| self.adapter.admit(reflection))?;
        let mut features: Features = reflections().map(|reflection| reflection.needs.features).collect();
        // Nobody checks an indirect draw's arguments against its vertices.
        let is_unchecked = |action: &Action| matches!(action, Action::Pass(pass) if pass.indirect.is_some() && pass.case.draw.is_some());
        if case.steps.iter().any(|step| is_unchecked(&step.action)) {
            features |= Features::ROBUST_IMAGES;
        }
        let mode = reflections().map(|reflection| reflection.needs.raw_memory).max().unwrap_or_default();
        let memory = GuestMemory::new(&case.memory)?;
        self.with_device(features, |device| work(&mut Timeline::new(device, memory, mode, has_write_log)?))
    }

    pub fn carry_out(&mut self, memory: &GuestMemory, transfers: &[Transfer]) -> Result<Outcome> {
        self.with_device(Features::empty(), |device| transfers::carry_out(device, memory, transfers))
    }

    pub fn time_draws(&mut self, entrants: &[(Way, Job<'_>)], rounds: u32) -> Result<Vec<Timing>> {
        let shaders = || entrants.iter().flat_map(|(_, job)| &job.stages).map(|bound| &bound.shader.reflection);
        shaders().try_for_each(|shader| self.adapter.admit(shader))?;
        let features = shaders().fold(Features::empty(), |all, shader| all | shader.needs.features);
        self.with_device(features, |device| draw_timing::time(device, entrants, rounds))
    }

    pub fn time(&mut self, entrants: &mut [Entrant<'_>], groups: [u32; 3], rounds: u32) -> Result<Vec<Timing>> {
        let mut features = Features::DEVICE_ADDRESS;
        for entrant in entrants.iter() {
            if let Entrant::Translated(_, job) = entrant {
                self.adapter.admit(&job.stages[0].shader.reflection)?;
                features |= job.stages[0].shader.reflection.needs.features;
            }
        }
        timing::time(&Device::for_timing(&self.instance, &self.adapter, features)?, entrants, groups, rounds)
    }

    fn with_device<T>(&mut self, features: Features, work: impl FnOnce(&Device) -> Result<T>) -> Result<T> {
        let features = features | self.stock.features();
        let device = match self.devices.iter().position(|device| device.features == features) {
            Some(index) => self.devices.remove(index),
            None => Device::new(&self.instance, &self.adapter, features, &self.stock)?,
        };
        let outcome = work(&device);
        if !device.is_stuck() {
            self.devices.push(device);
            self.devices.drain(..self.devices.len().saturating_sub(KEPT_DEVICES));
        }
        self.instance.check_findings().and(outcome)
    }
}

fn execute(device: &Device, job: &Job<'_>) -> Result<Outcome> {
    let session = Session::new(device)?;
    let resources = Resources::new(&session, job)?;
    let downloads = record(&session, job, &resources, None)?;
    session.submit()?;

    let mut outcome = Outcome { memory: job.memory.clone(), ..downloads.read(&session) };
    for (run, buffer) in outcome.memory.runs.iter_mut().zip(&resources.runs) {
        run.bytes = session.read(buffer);
    }
    Ok(outcome)
}

/// Records a job's draw or dispatch.
fn record(
    session: &Session<'_>,
    job: &Job<'_>,
    resources: &Resources,
    indirect: Option<Indirect>,
) -> Result<Downloads> {
    session.barrier(&[]);
    let mut targets = Vec::new();
    if let Some(draw) = &job.case.draw {
        targets = session.draw(job, draw, indirect, session.bind(job, resources, vk::PipelineBindPoint::GRAPHICS)?)?;
    } else if let Some(dispatch) = &job.case.dispatch {
        session.dispatch(job, dispatch, indirect, session.bind(job, resources, vk::PipelineBindPoint::COMPUTE)?)?;
    }
    session.barrier(&[]);
    let textures = job.writable_textures().map(|index| Ok((index, session.download(&resources.textures[index])?)));
    Ok(Downloads { targets, probe_log: resources.probe_log, textures: textures.collect::<Result<_>>()? })
}

/// The buffers that will hold a job's images.
#[derive(Default)]
struct Downloads {
    targets: Vec<Buffer>,
    textures: Vec<(usize, Buffer)>,
    probe_log: Option<Buffer>,
}

impl Downloads {
    fn read(&self, session: &Session<'_>) -> Outcome {
        let targets = self.targets.iter().map(|buffer| session.read(buffer)).collect();
        let textures = self.textures.iter().map(|(index, buffer)| (*index, session.read(buffer))).collect();
        let probe_log = self.probe_log.map(|log| session.read(&log)).unwrap_or_default();
        Outcome { targets, textures, probe_log, ..Outcome::default() }
    }
}
