//! A device that is watched for work that never ends, and the objects that are made on it for one case.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ash::vk;
use gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use shaderlift_host::reflection::Features;
use shaderlift_vulkan::{Device, Pipeline};

use crate::error::{Error, Result};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Drivers are slow to allocate, so memory is taken in blocks of this size, which later sessions use again.
const BLOCK_BYTES: u64 = 32 << 20;

/// A part of a block of device memory.
pub(super) struct Memory {
    pub block: vk::DeviceMemory,
    pub offset: u64,
    /// Null if the host cannot reach it.
    pub contents: *mut u8,
}

pub(super) struct WatchedDevice {
    /// It comes first, so that it is dropped before its device. It is counted for the same reason as that.
    allocator: Rc<RefCell<Allocator>>,
    /// Counted only so that a stuck device can be leaked.
    device: Rc<Device>,
    /// Work was submitted and did not finish, so nothing of the device may be destroyed or used again.
    stuck: Cell<bool>,
    /// The time spent waiting for it, since this was last taken.
    pub waited: Cell<Duration>,
}

impl WatchedDevice {
    pub fn new(device: Device) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: device.adapter().instance().api().clone(),
            device: device.api().clone(),
            physical_device: device.adapter().handle(),
            debug_settings: Default::default(),
            buffer_device_address: device.features().contains(Features::DEVICE_ADDRESS),
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        let allocator = Rc::new(RefCell::new(allocator.map_err(|why| Error::Failed(why.to_string()))?));
        Ok(Self { allocator, device: Rc::new(device), stuck: Cell::new(false), waited: Cell::default() })
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.get()
    }

    /// Calls `wait` with the time limit in nanoseconds. The device is stuck unless it succeeds.
    pub fn wait(&self, wait: impl FnOnce(u64) -> ash::prelude::VkResult<()>) -> Result<()> {
        let start = Instant::now();
        self.stuck.set(true);
        wait(TIME_LIMIT.as_nanos() as u64).map_err(|why| match why {
            vk::Result::TIMEOUT => Error::Failed(format!("the device did not finish in {TIME_LIMIT:?}")),
            why => why.into(),
        })?;
        self.stuck.set(false);
        self.waited.set(self.waited.get() + start.elapsed());
        Ok(())
    }
}

impl Deref for WatchedDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for WatchedDevice {
    fn drop(&mut self) {
        if self.is_stuck() {
            std::mem::forget((self.allocator.clone(), self.device.clone()));
        }
    }
}

type Cleanup<'a> = Box<dyn FnOnce() + 'a>;

/// One command buffer, and the objects that must live until it has run.
pub(super) struct Session<'a> {
    pub device: &'a WatchedDevice,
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
    pub fn new(device: &'a WatchedDevice) -> Result<Self> {
        let api = device.api();
        let mut session = Self {
            device,
            api,
            commands: vk::CommandBuffer::null(),
            stopwatch: Cell::new(None),
            cleanups: RefCell::default(),
        };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter().queue_family());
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

    /// Memory for a buffer, which is linear, or for an image. It is freed when the session ends.
    pub fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Memory> {
        let allocator = &self.device.allocator;
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let wanted = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let allocation = allocator.borrow_mut().allocate(&wanted).map_err(|why| Error::Failed(why.to_string()))?;
        let contents = allocation.mapped_ptr().map_or(std::ptr::null_mut(), |start| start.as_ptr().cast());
        // SAFETY: the block is only bound, and outlives the session's objects.
        let memory = Memory { block: unsafe { allocation.memory() }, offset: allocation.offset(), contents };
        self.cleanups.borrow_mut().push(Box::new(move || _ = allocator.borrow_mut().free(allocation)));
        Ok(memory)
    }

    /// Keeps `value` until the objects made after it are gone.
    pub fn keep<T: 'a>(&self, value: T) {
        self.cleanups.borrow_mut().push(Box::new(move || drop(value)));
    }

    /// Keeps a pipeline until the session ends, and returns its handle.
    pub fn keep_pipeline(&self, pipeline: Pipeline<'a>) -> vk::Pipeline {
        let handle = pipeline.handle();
        self.keep(pipeline);
        handle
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
        Ok(self.device.adapter().instance().check_validation()?)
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
