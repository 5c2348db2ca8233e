//! The C API that draws on the game's own Vulkan device: all of `shaderlift-runtime`, and the crate `shaderlift-vulkan`.
//! `include/shaderlift_vulkan.h` is generated from these items and is what is promised.
//!
//! Vulkan's types are imported under their names in C, which is how the header gets them.
//!
//! # Safety
//!
//! The contract is that of `shaderlift-runtime`. Each Vulkan object must also be valid for the use that is made of it.

#![cfg_attr(not(test), warn(clippy::unwrap_used))]
#![allow(clippy::missing_safety_doc, reason = "the one contract is stated above")]

pub mod passes;
pub mod resources;

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex, OnceLock};

use ash::vk::{
    self, Device as VkDevice, DeviceCreateInfo as VkDeviceCreateInfo, Handle, Instance as VkInstance,
    PhysicalDevice as VkPhysicalDevice,
};
use shaderlift_host::library::archive::{Archive, VulkanSetup};
use shaderlift_host::pipeline::MAX_STAGES;
use shaderlift_host::reflection::Features;
use shaderlift_runtime::boundary::{self, lock, required};
use shaderlift_runtime::counters::Counters;
use shaderlift_runtime::key::GuestShader;
use shaderlift_runtime::library::Library;
use shaderlift_runtime::names::ImageName;
use shaderlift_runtime::programs::{Programs, Translator};
use shaderlift_runtime::shader::Target;
use shaderlift_runtime::status::{Failure, Result, Status, guarded};
use shaderlift_vulkan::{Adapter, Archived, Device, Error, Instance, Losses, Pipelines, Requirements, Runtime};

use crate::resources::VulkanTexture;

/// Vulkan's type, which may be null here.
#[repr(transparent)]
#[allow(non_camel_case_types, reason = "it is the name in C")]
pub struct PFN_vkGetInstanceProcAddr(pub Option<vk::PFN_vkGetInstanceProcAddr>);

/// What a runtime for Vulkan is made of.
#[repr(C)]
pub struct VulkanConfig {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// Where its shaders are. The archive for the device is looked for beside it.
    pub library: *const Library,
    /// The game's way to Vulkan. The runtime loads no library itself.
    pub get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    /// The game's instance, of Vulkan 1.3 or later.
    pub instance: VkInstance,
    /// The device that the game has chosen.
    pub physical_device: VkPhysicalDevice,
    /// What translates the variants that the library lacks, or null.
    pub translator: *const Translator,
    /// The folder of the record of play. Null means `played` beside the library, and "" means no record.
    pub record_folder: *const c_char,
    /// From 3 to 8. 0 counts as 3.
    pub frames_in_flight: u32,
    /// The threads that prefetch pipelines. 0 means one for every second core.
    pub prefetch_threads: u32,
    /// The length of each image heap, unless an archive has fixed that. 0 counts as 4096. Longer IDs compile pipelines again.
    pub heap_images: u32,
    /// The same, of the sampler heap.
    pub heap_samplers: u32,
    /// Asked once for each T#, and for each ID that has not been set. `texture` starts as much as a T# says. Fill in the rest
    /// and return true, or return false if there is no such texture. It must not use the runtime, and may be null.
    pub find_texture:
        Option<unsafe extern "C" fn(context: *mut c_void, name: *const ImageName, texture: *mut VulkanTexture) -> bool>,
    /// What `find_texture` is given as its first argument.
    pub context: *mut c_void,
}

/// Draws a guest's work on one queue of the game's device.
///
/// Threads take turns with it, except that adding a program and reading the counters never wait for a draw.
pub struct Vulkan {
    config: VulkanConfig,
    programs: Arc<Programs>,
    adapter: Arc<Adapter>,
    archived: Arc<Archived>,
    features: Features,
    requirements: Mutex<Requirements>,
    /// Both are there once the device is made.
    pipelines: OnceLock<Arc<Pipelines>>,
    runtime: Mutex<Option<Runtime>>,
    losses: Mutex<Losses>,
}

fn failure(error: Error) -> Failure {
    let status = match error {
        Error::Bind(error) => return error.into(),
        Error::Archive(error) => return error.into(),
        Error::Record(error) => return error.into(),
        Error::MustSubmit(_) => Status::NotReady,
        Error::Misuse(_) | Error::View { .. } => Status::InvalidArgument,
        Error::Unsupported { .. } | Error::State { .. } | Error::NoDevice => Status::Unsupported,
        _ => Status::Device,
    };
    status.because(error)
}

fn not_started() -> Failure {
    Status::InvalidArgument.because("call `shaderlift_vulkan_start` first")
}

/// The body of a function that needs the device.
#[inline]
fn with_runtime(vulkan: Option<&Vulkan>, work: impl FnOnce(&mut Runtime) -> Result) -> Status {
    guarded(|| work(lock(&required(vulkan)?.runtime).as_mut().ok_or_else(not_started)?))
}

impl Vulkan {
    unsafe fn open(config: VulkanConfig) -> Result<Self> {
        required((!config.instance.is_null() && !config.physical_device.is_null()).then_some(()))?;
        // SAFETY: the contract.
        let (library, programs, adapter) = unsafe {
            let programs = Programs::new(config.library, config.translator, Target::Spirv, config.record_folder)?;
            let instance = Instance::adopt(required(config.get_instance_proc_addr.0)?, config.instance);
            (
                required(config.library.as_ref())?,
                programs,
                Adapter::adopt(&instance, config.physical_device).map_err(failure)?,
            )
        };

        // An archive that cannot be used only means compiling, which the counters show.
        let platform = adapter.platform();
        let archive = Archive::find(&library.folder, library.stack.main(), &platform).ok().flatten();
        let archived = match archive.and_then(|archive| Archived::read(archive.vulkan_setup(), &[&archive]).ok()) {
            Some(archived) => archived,
            None => {
                let length = |given: u32| if given == 0 { VulkanSetup::DEFAULT_HEAP_LENGTH } else { given };
                let mut setup = VulkanSetup::default();
                setup.features = adapter.robustness_for(library.stack.main().assumed_host().device.as_ref());
                setup.heap_images = length(config.heap_images);
                setup.heap_samplers = length(config.heap_samplers);
                Archived::read(setup, &[]).map_err(failure)?
            }
        };
        let recorded = programs.record.as_ref().map(|record| record.compiled(&platform)).unwrap_or_default();
        let archived = archived.with_record(recorded, programs.counters.clone());

        let features = adapter.unchecked_features() | archived.setup().unwrap_or_default().features;
        Ok(Self {
            config,
            programs,
            requirements: Mutex::new(Requirements::new(&adapter, features)),
            adapter,
            archived: Arc::new(archived),
            features,
            pipelines: OnceLock::new(),
            runtime: Mutex::default(),
            losses: Mutex::default(),
        })
    }

    unsafe fn start(&self, device: VkDevice) -> Result {
        let mut slot = lock(&self.runtime);
        if slot.is_some() || device.is_null() {
            return Err(Status::InvalidArgument.because("a runtime is started once, with a device"));
        }
        let config = &self.config;
        // SAFETY: the contract.
        let device = unsafe { Device::adopt(&self.adapter, device, self.features, &self.archived) }.map_err(failure)?;
        let half_of_cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let workers = if config.prefetch_threads == 0 { half_of_cores() } else { config.prefetch_threads as usize };
        let pipelines = Pipelines::new(&device, self.programs.clone(), workers);
        let frames = if config.frames_in_flight == 0 {
            *Runtime::FRAMES_IN_FLIGHT.start()
        } else {
            config.frames_in_flight as usize
        };
        let runtime = slot.insert(Runtime::new(&pipelines, frames).map_err(failure)?);
        if let Some(find) = config.find_texture {
            // SAFETY: the contract.
            unsafe { runtime.find_textures_with(resources::finder(find, config.context)) };
        }
        self.pipelines.get_or_init(|| pipelines);
        Ok(())
    }

    fn pipelines(&self) -> Result<&Pipelines> {
        self.pipelines.get().map(|pipelines| &**pipelines).ok_or_else(not_started)
    }
}

/// Makes a runtime for a physical device, and reads its archive. The library and the translator may be closed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_open(config: *const VulkanConfig, vulkan: *mut *mut Vulkan) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::opening(vulkan, || Vulkan::open(boundary::sized(config)?)) }
}

/// Adds the features and the extensions that the runtime needs to the game's description of its device.
///
/// All that `info` asks for stays, and a structure of features in its chain is written to. Ask for a feature of core Vulkan in
/// the structure of its version, such as `VkPhysicalDeviceVulkan12Features`. `info` then points into the runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_enable(
    vulkan: Option<&Vulkan>,
    info: Option<&mut VkDeviceCreateInfo>,
) -> Status {
    guarded(|| {
        // SAFETY: the contract. The requirements lie in the handle, which does not move.
        unsafe { lock(&required(vulkan)?.requirements).add_to(required(info)?) };
        Ok(())
    })
}

/// Gives the runtime the device that was made from that description. The device must outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_start(vulkan: Option<&Vulkan>, device: VkDevice) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe { required(vulkan)?.start(device) })
}

/// Waits for the passes that were submitted, saves the record as well as it can, and destroys the runtime's objects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_close(vulkan: *mut Vulkan) {
    // SAFETY: the contract.
    if let Some(open) = unsafe { vulkan.as_ref() }.filter(|open| open.pipelines.get().is_some()) {
        shaderlift_vulkan_save(Some(open));
        guarded(|| lock(&open.runtime).take().map_or(Ok(()), Runtime::close).map_err(failure));
    }
    // SAFETY: the contract.
    unsafe { boundary::close(vulkan) }
}

/// Takes the `count` shaders of a program that the game has just made, and gives a key for each. Its pipelines are prefetched
/// by other threads. With a translator, the runtime keeps a copy of the code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_add_program(
    vulkan: Option<&Vulkan>,
    shaders: *const *const GuestShader,
    count: usize,
    keys: *mut u64,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let vulkan = required(vulkan)?;
        let pipelines = vulkan.pipelines()?;
        if !(1..=MAX_STAGES).contains(&count) {
            return Err(Status::InvalidArgument.because(format_args!("a program has from 1 to {MAX_STAGES} shaders")));
        }
        let keys = required(std::ptr::NonNull::new(keys))?;
        let added = boundary::items(shaders, count)?.iter().map(|&shader| vulkan.programs.add(shader));
        let added = added.collect::<Result<Vec<_>>>()?;
        for (index, key) in added.iter().enumerate() {
            keys.add(index).write(key.0);
        }
        pipelines.prefetch(&added);
        Ok(())
    })
}

/// Returns once every program has been prefetched, as a loading screen may want.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_finish_prefetches(vulkan: Option<&Vulkan>) -> Status {
    guarded(|| {
        required(vulkan)?.pipelines()?.finish_prefetches();
        Ok(())
    })
}

/// Forgets every pipeline, as a game may when it leaves a level. Those that are needed again come from the caches.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_forget_pipelines(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| {
        runtime.forget_pipelines();
        Ok(())
    })
}

/// Gives shaders that were built with probes the device address of their log, or 0 for none.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_set_probe_log(vulkan: Option<&Vulkan>, address: u64) -> Status {
    with_runtime(vulkan, |runtime| {
        runtime.probe_log = address;
        Ok(())
    })
}

/// Fills in the counters, whose `struct_size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_counters(vulkan: Option<&Vulkan>, counters: *mut Counters) -> Status {
    guarded(|| {
        let vulkan = required(vulkan)?;
        let losses = *lock(&vulkan.losses);
        let own = Counters {
            queued_programs: vulkan.pipelines.get().map_or(0, |pipelines| pipelines.queued() as u64),
            archived_pipelines: vulkan.archived.pipeline_count() as u64,
            cut_draws: losses.cut_draws,
            missed_descriptors: losses.missed_descriptors,
            ..Counters::from(&*vulkan.programs.counters)
        };
        // SAFETY: the contract.
        unsafe { boundary::fill_sized(counters, own) }
    })
}

/// Adds the pairs of stages that were drawn with, and the pipelines that the driver had to compile, to the record of play. It
/// also fails if the capture of a translation could not be written. It writes files, so call it where a game may pause.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_save(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| {
        let programs = &required(vulkan)?.programs;
        programs.record.iter().try_for_each(|record| runtime.save(record)).map_err(failure)?;
        programs.check_saved()
    })
}
