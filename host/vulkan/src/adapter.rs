//! Choosing a physical device, and telling what it cannot run.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use ash::vk;
use shaderlift_host::binder::lacks_corners;
use shaderlift_host::device::{DeviceDescription, Shortfall};
use shaderlift_host::library::archive::{Platform, VulkanSetup};
use shaderlift_host::limits::DescriptorCounts;
use shaderlift_host::reflection::{Features, Reflection, Stage};

use crate::{Error, FeatureSet, HeapLengths, Instance, Result, description};

const ROBUSTNESS: Features = Features::ROBUST_IMAGES.union(Features::ROBUST_IMAGES2).union(Features::ROBUST_BUFFERS2);

/// A physical device with Vulkan 1.3 and a queue for both graphics and compute.
#[derive(Clone)]
pub struct Adapter {
    instance: Arc<Instance>,
    handle: vk::PhysicalDevice,
    name: String,
    queue_family: u32,
    offered: FeatureSet,
    extensions: Vec<CString>,
    memory: vk::PhysicalDeviceMemoryProperties,
    core: vk::PhysicalDeviceProperties,
    description: DeviceDescription,
}

impl Adapter {
    /// Returns the best device whose name contains `name`. A GPU is better than a software device.
    pub fn choose(instance: &Arc<Instance>, name: &str) -> Result<Arc<Self>> {
        // SAFETY: the instance is alive.
        let handles = unsafe { instance.api().enumerate_physical_devices() }?;
        let adapters = handles.into_iter().filter_map(|handle| Self::new(instance, handle));
        let named = adapters.filter(|adapter| adapter.name.to_lowercase().contains(&name.to_lowercase()));
        let best = named.min_by_key(|adapter| match adapter.core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 2,
            _ => 1,
        });
        match best {
            Some(adapter) => Ok(Arc::new(adapter)),
            None if name.is_empty() => Err(Error::NoDevice),
            None => Err(Error::NoDeviceNamed(name.into())),
        }
    }

    /// The physical device that the game has chosen.
    ///
    /// # Safety
    ///
    /// `handle` must be one of the instance's.
    pub unsafe fn adopt(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Result<Arc<Self>> {
        Self::new(instance, handle).map(Arc::new).ok_or(Error::NoDevice)
    }

    fn new(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Option<Self> {
        let api = instance.api();
        // SAFETY: these only query a device of the instance, with structures of its version and extensions.
        unsafe {
            let core = api.get_physical_device_properties(handle);
            if core.api_version < vk::API_VERSION_1_3 {
                return None;
            }
            let work = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let families = api.get_physical_device_queue_family_properties(handle);
            let extensions = api.enumerate_device_extension_properties(handle).ok()?;
            let extensions: Vec<&CStr> =
                extensions.iter().filter_map(|extension| extension.extension_name_as_c_str().ok()).collect();
            let mut adapter = Self {
                instance: instance.clone(),
                handle,
                name: core.device_name_as_c_str().ok()?.to_string_lossy().into_owned(),
                queue_family: families.iter().position(|family| family.queue_flags.contains(work))? as u32,
                offered: FeatureSet::default(),
                extensions: extensions.iter().map(|name| (*name).to_owned()).collect(),
                memory: api.get_physical_device_memory_properties(handle),
                core,
                description: DeviceDescription::default(),
            };
            let mut features = adapter.offered.chain(&extensions);
            api.get_physical_device_features2(handle, &mut features);
            adapter.offered.core = features.features;
            adapter.description = description::describe(&adapter);
            Some(adapter)
        }
    }

    /// This device standing in for another: it refuses all that `host` would, but keeps its own subgroup sizes.
    pub fn restricted_to(&self, host: &DeviceDescription) -> Arc<Self> {
        let mut adapter = self.clone();
        adapter.name = format!("{} (as the profile's host)", self.name);
        adapter.description = self.description.restricted_to(host);
        adapter.core.limits.max_storage_buffer_range = adapter.description.max_storage_bytes();
        Arc::new(adapter)
    }

    /// The instance that it belongs to.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// Vulkan's handle of it.
    pub fn handle(&self) -> vk::PhysicalDevice {
        self.handle
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's name and version.
    pub fn driver(&self) -> String {
        let driver: vk::PhysicalDeviceDriverProperties = self.query();
        let words = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()];
        words.map(|word| word.unwrap_or_default().to_string_lossy()).join(" ")
    }

    /// What its archives are filed under.
    pub fn platform(&self) -> Platform {
        let core = &self.core;
        Platform::vulkan(core.vendor_id, core.device_id, core.driver_version, core.pipeline_cache_uuid)
    }

    /// A queue family that does both graphics and compute.
    pub fn queue_family(&self) -> u32 {
        self.queue_family
    }

    /// The limits of core Vulkan.
    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.core.limits
    }

    /// Its types of memory, by index.
    pub fn memory_types(&self) -> &[vk::MemoryType] {
        self.memory.memory_types_as_slice()
    }

    /// Whether it has a device extension.
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|own| own.as_c_str() == name)
    }

    /// Whether graphics stages can be compiled apart and linked at a draw.
    pub fn has_pipeline_libraries(&self) -> bool {
        self.offered.libraries.graphics_pipeline_library == vk::TRUE
    }

    /// Its features, properties and extensions, as far as shaders depend on them.
    pub fn description(&self) -> &DeviceDescription {
        &self.description
    }

    /// Fails, naming what is missing, if a shader needs more than the device has.
    pub fn admit(&self, reflection: &Reflection) -> Result<()> {
        self.description.admit(reflection).map_err(|shortfall| self.refusal(reflection.stage, shortfall))
    }

    /// Fails, naming the limit, if the device has no room for a pipeline of `shaders` with the heaps of `setup`.
    pub fn admit_pipeline(&self, shaders: &[&Reflection], setup: VulkanSetup) -> Result<()> {
        let features: Features = shaders.iter().map(|shader| shader.needs.features).collect();
        self.admit_layout(shaders, HeapLengths::of(features, setup))
    }

    /// The bounds checks that it offers and that a library may count on. Any others would only cost time.
    ///
    /// `host` is the description that the library was built for, or `None` for the default one.
    pub fn robustness_for(&self, host: Option<&DeviceDescription>) -> Features {
        let is_wanted = |feature| self.description.offers(feature) && host.is_none_or(|host| host.offers(feature));
        ROBUSTNESS.iter().filter(|&feature| is_wanted(feature)).collect()
    }

    /// All that it offers to shaders, but for bounds checks.
    pub fn unchecked_features(&self) -> Features {
        (Features::all() - ROBUSTNESS).iter().filter(|&feature| self.description.offers(feature)).collect()
    }

    pub(crate) fn admit_layout(&self, shaders: &[&Reflection], heaps: HeapLengths) -> Result<()> {
        if lacks_corners(shaders) {
            return Err(self.refusal(Stage::Fragment, Shortfall::Features(Features::BARYCENTRICS)));
        }
        let mut counts = None;
        for heap in heaps.heaps() {
            counts.get_or_insert_with(DescriptorCounts::default).add(heap.descriptor, heap.length);
        }
        let fits = self.description.check_limits(shaders, counts);
        fits.map_err(|exceeded| self.refusal(exceeded.stage, Shortfall::Room(exceeded)))
    }

    pub(crate) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: this only queries a device of the instance.
        unsafe { self.instance.api().get_physical_device_format_properties(self.handle, format) }
    }

    fn refusal(&self, stage: Stage, shortfall: Shortfall) -> Error {
        Error::Unsupported { stage, need: shortfall.to_string(), device: self.name.clone() }
    }

    pub(crate) fn offered(&self) -> &FeatureSet {
        &self.offered
    }

    pub(crate) fn has_dynamic_patches(&self) -> bool {
        self.offered.dynamic_state2.extended_dynamic_state2_patch_control_points == vk::TRUE
    }

    pub(crate) fn extensions(&self) -> &[CString] {
        &self.extensions
    }

    pub(crate) fn vendor_id(&self) -> u32 {
        self.core.vendor_id
    }

    /// One of Vulkan's structures of properties, which the device must know.
    pub(crate) fn query<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut head = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: this only queries a device of the instance.
        unsafe { self.instance().api().get_physical_device_properties2(self.handle(), &mut head) };
        properties
    }
}
