//! A logical device with just the features that a case's shaders name, and the objects made for one case.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use ash::{ext, khr, vk};
use shaderlift_host::reflection::Features;

use super::adapter::Adapter;
use super::archive::Stock;
use super::features::{self, FeatureSet};
use super::instance::Instance;
use crate::error::{Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Device {
    pub api: ash::Device,
    pub features: Features,
    pub adapter: Rc<Adapter>,
    pub instance: Rc<Instance>,
    pub stock: Rc<Stock>,
    /// Of the stock's pipelines. Null without an archive.
    pub cache: vk::PipelineCache,
    /// Whether pipelines keep their statistics, such as their registers.
    pub keeps_statistics: bool,
    /// Work was submitted and did not finish, so nothing of the device may be destroyed or used again.
    stuck: Cell<bool>,
}

impl Device {
    /// The adapter must have admitted `features`.
    pub fn new(instance: &Rc<Instance>, adapter: &Rc<Adapter>, features: Features, stock: &Rc<Stock>) -> Result<Self> {
        let features = features | stock.features();
        let mut device = Self::create(instance, adapter, features, FeatureSet::baseline(&adapter.offered), false)?;
        (device.cache, device.stock) = (stock.create_cache(&device.api)?, stock.clone());
        Ok(device)
    }

    /// With every core feature of the adapter too, since a native kernel has no reflection to say what it needs.
    pub fn for_timing(instance: &Rc<Instance>, adapter: &Rc<Adapter>, features: Features) -> Result<Self> {
        let keeps_statistics = adapter.has_extension(khr::pipeline_executable_properties::NAME);
        Self::create(instance, adapter, features, FeatureSet::unchecked_core(&adapter.offered), keeps_statistics)
    }

    fn create(
        instance: &Rc<Instance>,
        adapter: &Rc<Adapter>,
        features: Features,
        mut enabled: FeatureSet,
        keeps_statistics: bool,
    ) -> Result<Self> {
        let mut extensions = vec![
            khr::maintenance5::NAME,
            ext::external_memory_host::NAME,
            khr::pipeline_library::NAME,
            ext::graphics_pipeline_library::NAME,
            ext::extended_dynamic_state2::NAME,
        ];
        extensions.retain(|name| adapter.has_extension(name));
        for feature in features {
            for switch in enabled.switches(feature).into_iter().flatten() {
                *switch = vk::TRUE;
            }
            extensions.extend(features::extension(feature).filter(|name| !extensions.contains(name)));
        }
        extensions.extend(keeps_statistics.then_some(khr::pipeline_executable_properties::NAME));
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
        let mut chain = enabled.chain(&extensions);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        // SAFETY: the adapter offers all that is enabled, and `info` outlives the call.
        let api = unsafe { instance.api.create_device(adapter.handle, &info.push_next(&mut chain), None) }?;
        Ok(Self {
            api,
            features,
            adapter: adapter.clone(),
            instance: instance.clone(),
            stock: Rc::default(),
            cache: vk::PipelineCache::null(),
            keeps_statistics,
            stuck: Cell::new(false),
        })
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.get()
    }

    pub fn queue(&self) -> vk::Queue {
        // SAFETY: the device was made with this one queue.
        unsafe { self.api.get_device_queue(self.adapter.queue_family, 0) }
    }

    /// Gives `wait` its limit in nanoseconds. The device is stuck unless it succeeds.
    pub fn wait(&self, wait: impl FnOnce(u64) -> ash::prelude::VkResult<()>) -> Result<()> {
        self.stuck.set(true);
        wait(TIME_LIMIT.as_nanos() as u64).map_err(|why| match why {
            vk::Result::TIMEOUT => Error::Failed(format!("the device did not finish in {TIME_LIMIT:?}")),
            why => why.into(),
        })?;
        self.stuck.set(false);
        Ok(())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.is_stuck() {
            std::mem::forget(self.instance.clone());
        } else {
            // SAFETY: every session has destroyed its objects, and no work is pending.
            unsafe {
                self.api.destroy_pipeline_cache(self.cache, None);
                self.api.destroy_device(None);
            }
        }
    }
}

type Cleanup<'a> = Box<dyn FnOnce() + 'a>;

/// One command buffer, and the objects that must live until it has run.
pub(super) struct Session<'a> {
    pub device: &'a Device,
    pub api: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    /// Two timestamps for a draw that is timed.
    pub stopwatch: Cell<Option<vk::QueryPool>>,
    cleanups: RefCell<Vec<Cleanup<'a>>>,
}

/// The type of ash's `destroy_*` and `free_memory` methods.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

impl<'a> Session<'a> {
    /// Starts recording.
    pub fn new(device: &'a Device) -> Result<Self> {
        let api = &device.api;
        let mut session = Self {
            device,
            api,
            commands: vk::CommandBuffer::null(),
            stopwatch: Cell::new(None),
            cleanups: RefCell::default(),
        };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the pool and its one buffer belong to this session alone.
        unsafe {
            let pool = session.own(api.create_command_pool(&info, None)?, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            session.commands = api.allocate_command_buffers(&info)?[0];
            api.begin_command_buffer(session.commands, &vk::CommandBufferBeginInfo::default())?;
        }
        Ok(session)
    }

    /// Destroys `object` when the session ends, before all that was made earlier.
    pub fn own<T: Copy + 'a>(&self, object: T, destroy: Destroy<T>) -> T {
        let api = self.api;
        // SAFETY: cleanups run once, and only when no work is pending.
        self.cleanups.borrow_mut().push(Box::new(move || unsafe { destroy(api, object, None) }));
        object
    }

    /// Keeps `value` until the objects made after it are gone.
    pub fn keep<T: 'a>(&self, value: T) {
        self.cleanups.borrow_mut().push(Box::new(move || drop(value)));
    }

    /// Orders all that was recorded before all that follows, the host's reads included.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
        let memory =
            [vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later)];
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let host = vk::PipelineStageFlags::HOST;
        // SAFETY: the buffer is being recorded, outside any rendering.
        unsafe {
            self.api.cmd_pipeline_barrier(self.commands, all, all | host, Default::default(), &memory, &[], images)
        };
    }

    /// Ends the recording. What the validation layers faulted must not be submitted.
    pub fn finish(&self) -> Result<()> {
        self.barrier(&[]);
        // SAFETY: the buffer is being recorded.
        unsafe { self.api.end_command_buffer(self.commands) }?;
        self.device.instance.check_findings()
    }

    /// Runs what was recorded, and waits for it.
    pub fn submit(&self) -> Result<()> {
        self.finish()?;
        let api = self.api;
        let commands = [self.commands];
        // SAFETY: all that the commands use lives until the fence is signalled, or for ever.
        unsafe {
            let fence = self.own(api.create_fence(&Default::default(), None)?, ash::Device::destroy_fence);
            self.device.wait(|limit| {
                api.queue_submit(self.device.queue(), &[vk::SubmitInfo::default().command_buffers(&commands)], fence)?;
                api.wait_for_fences(&[fence], true, limit)
            })
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let cleanups = self.cleanups.take();
        if self.device.is_stuck() {
            std::mem::forget(cleanups);
        } else {
            for cleanup in cleanups.into_iter().rev() {
                cleanup();
            }
        }
    }
}
