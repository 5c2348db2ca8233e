//! Runs cases on a Vulkan 1.3 device, which is found at run time.

mod adapter;
mod buffer;
mod convert;
mod descriptors;
mod device;
mod features;
mod image;
mod instance;
mod pipeline;
mod resources;
mod timing;
mod transfers;

use std::rc::Rc;

use ash::vk;
use shaderlift_host::reflection::Features;

use self::adapter::Adapter;
use self::device::{Device, Session};
use self::instance::Instance;
use self::resources::Resources;
use crate::bench::{Entrant, Timing};
use crate::error::Result;
use crate::job::Job;
use crate::memory::GuestMemory;
use crate::outcome::Outcome;
use crate::shortcut::Transfer;

/// A logical device takes long to make and drivers allow few, so the last ones used are kept.
const KEPT_DEVICES: usize = 6;

pub(crate) struct Vulkan {
    /// One for each set of features, the last used last.
    devices: Vec<Device>,
    adapter: Rc<Adapter>,
    instance: Rc<Instance>,
}

impl Vulkan {
    /// Takes the best device whose name contains `name`. With `validate`, a validation error fails its case.
    pub fn new(name: &str, validate: bool) -> Result<Self> {
        let instance = Rc::new(Instance::new(validate)?);
        Ok(Self { devices: Vec::new(), adapter: Rc::new(Adapter::choose(&instance, name)?), instance })
    }

    pub fn name(&self) -> &str {
        &self.adapter.name
    }

    pub fn is_lavapipe(&self) -> bool {
        self.adapter.is_lavapipe()
    }

    pub fn has_viewport_masks(&self) -> bool {
        self.adapter.has_extension(ash::nv::viewport_array2::NAME)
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

    pub fn carry_out(&mut self, memory: &GuestMemory, transfers: &[Transfer]) -> Result<Outcome> {
        self.with_device(Features::empty(), |device| transfers::carry_out(device, memory, transfers))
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
        let device = match self.devices.iter().position(|device| device.features == features) {
            Some(index) => self.devices.remove(index),
            None => Device::new(&self.instance, &self.adapter, features)?,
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
    session.barrier(&[]);
    let mut targets = Vec::new();
    if let Some(draw) = &job.case.draw {
        targets = session.draw(job, draw, session.bind(job, &resources, vk::PipelineBindPoint::GRAPHICS)?)?;
    } else if let Some(dispatch) = &job.case.dispatch {
        session.dispatch(job, dispatch, session.bind(job, &resources, vk::PipelineBindPoint::COMPUTE)?)?;
    }
    session.barrier(&[]);
    let textures = job.writable_textures().map(|index| Ok((index, session.download(&resources.textures[index])?)));
    let textures = textures.collect::<Result<Vec<_>>>()?;
    session.submit()?;

    let mut outcome = Outcome { memory: job.memory.clone(), ..Outcome::default() };
    for (run, buffer) in outcome.memory.runs.iter_mut().zip(&resources.runs) {
        run.bytes = session.read(buffer);
    }
    outcome.targets = targets.iter().map(|buffer| session.read(buffer)).collect();
    outcome.textures = textures.iter().map(|(index, buffer)| (*index, session.read(buffer))).collect();
    Ok(outcome)
}
