//! A device that is watched for work that never ends, and the objects that are made on it for one case.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::{Assumption, Features};
use shaderlift_host::variants::{FindError, Shader, ShaderSource};
use shaderlift_vulkan::{Device, Pipelines, Runtime, full_barrier};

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
    /// It comes first, so that it is dropped before its device. It is counted so that a stuck device can be leaked.
    allocator: Rc<RefCell<Allocator>>,
    /// It is kept from case to case, with its memory.
    runtime: Cell<Option<Runtime>>,
    device: Arc<Device>,
    /// Work was submitted and did not finish, so nothing of the device may be destroyed or used again.
    stuck: Cell<bool>,
    /// The time spent waiting for it, since this was last taken.
    pub waited: Cell<Duration>,
}

impl WatchedDevice {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: device.adapter().instance().api().clone(),
            device: device.api().clone(),
            physical_device: device.adapter().handle(),
            debug_settings: Default::default(),
            buffer_device_address: device.features().contains(Features::DEVICE_ADDRESS),
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        let allocator = Rc::new(RefCell::new(allocator.map_err(|why| Error::Failed(why.to_string()))?));
        Ok(Self { allocator, runtime: Cell::new(None), device, stuck: Cell::new(false), waited: Cell::default() })
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.get()
    }

    /// Its runtime, or a new one if the last was not given back.
    pub fn take_runtime(&self) -> Result<Runtime> {
        let fresh =
            || Runtime::new(&Pipelines::new(&self.device, Arc::new(NoShaders), 0), *Runtime::FRAMES_IN_FLIGHT.start());
        Ok(self.runtime.take().map_or_else(fresh, Ok)?)
    }

    /// Takes back a runtime that has no work pending.
    pub fn keep_runtime(&self, runtime: Runtime) {
        self.runtime.set(Some(runtime));
    }

    pub fn forget_pipelines(&self) {
        if let Some(mut runtime) = self.runtime.take() {
            runtime.forget_pipelines();
            self.keep_runtime(runtime);
        }
    }

    /// The device is stuck unless `wait` succeeds.
    pub fn wait(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        self.stuck.set(true);
        wait()?;
        self.stuck.set(false);
        self.waited.set(self.waited.get() + start.elapsed());
        Ok(())
    }
}

/// The runner picks its variants before it has a device, so its runtime is never asked to.
struct NoShaders;

impl ShaderSource for NoShaders {
    fn find(&self, key: Key, _: &[Assumption]) -> std::result::Result<Arc<Shader>, FindError> {
        Err(FindError::NotFound(key))
    }
}

impl Deref for WatchedDevice {
    type Target = Arc<Device>;

    fn deref(&self) -> &Arc<Device> {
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
    cleanups: RefCell<Vec<Cleanup<'a>>>,
}

/// The type of ash's `destroy_*` and `free_memory` methods.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

impl<'a> Session<'a> {
    /// Starts recording.
    pub fn new(device: &'a WatchedDevice) -> Result<Self> {
        let api = device.api();
        let mut session = Self { device, api, commands: vk::CommandBuffer::null(), cleanups: RefCell::default() };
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

    /// Orders all that was recorded before all that follows, the host's reads included.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        // SAFETY: the buffer is being recorded, outside any rendering.
        unsafe { full_barrier(self.api, self.commands, images) };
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
            self.device.wait(|| {
                api.queue_submit(self.device.queue(), &[vk::SubmitInfo::default().command_buffers(&commands)], fence)?;
                Ok(api.wait_for_fences(&[fence], true, TIME_LIMIT.as_nanos() as u64)?)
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
