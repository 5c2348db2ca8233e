//! Choosing a physical device, and telling what it cannot run.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use ash::vk;
use shaderlift_host::library::archive::Platform;
use shaderlift_host::reflection::{Features, Reflection, Stage, SubgroupNeed};

use crate::{Error, FeatureSet, Instance, Result, extension_for, stage_flags};

/// When it is asked for wider vectors, lavapipe reports wider subgroups and still runs this many lanes.
const LAVAPIPE_MAX_LANES: u32 = 16;
/// Every guest has warps of this width, or of a multiple of it.
const PREFERRED_SUBGROUP_SIZE: u32 = 32;

/// A physical device with Vulkan 1.3 and a queue for both graphics and compute.
pub struct Adapter {
    instance: Arc<Instance>,
    handle: vk::PhysicalDevice,
    name: String,
    queue_family: u32,
    offered: FeatureSet,
    extensions: Vec<CString>,
    memory: vk::PhysicalDeviceMemoryProperties,
    core: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
}

impl Adapter {
    /// Returns the best device whose name contains `name`. A GPU is better than a software device.
    pub fn choose(instance: &Arc<Instance>, name: &str) -> Result<Arc<Self>> {
        // SAFETY: the instance is alive.
        let handles = unsafe { instance.api().enumerate_physical_devices() }?;
        let adapters = handles.into_iter().filter_map(|handle| Self::describe(instance, handle));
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

    fn describe(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Option<Self> {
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
                v11: Default::default(),
                v12: Default::default(),
                v13: Default::default(),
            };
            let mut features = adapter.offered.chain(&extensions);
            api.get_physical_device_features2(handle, &mut features);
            adapter.offered.core = features.features;
            let mut properties = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut adapter.v11)
                .push_next(&mut adapter.v12)
                .push_next(&mut adapter.v13);
            api.get_physical_device_properties2(handle, &mut properties);
            Some(adapter)
        }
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
        let words = [self.v12.driver_name_as_c_str(), self.v12.driver_info_as_c_str()];
        words.map(|word| word.unwrap_or_default().to_string_lossy()).join(" ")
    }

    /// Which driver it is, for the behaviour that Vulkan has no query for.
    pub fn driver_id(&self) -> vk::DriverId {
        self.v12.driver_id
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

    /// The subgroup size that shaders should be translated for.
    pub fn subgroup_size(&self) -> u32 {
        if self.driver_id() == vk::DriverId::MESA_LLVMPIPE {
            return self.v11.subgroup_size.min(LAVAPIPE_MAX_LANES);
        }
        PREFERRED_SUBGROUP_SIZE.max(self.v13.min_subgroup_size).min(self.v13.max_subgroup_size)
    }

    /// Fails, naming what is missing, if a shader needs more than the device has.
    pub fn admit(&self, reflection: &Reflection) -> Result<()> {
        let Reflection { needs, launch, stage, .. } = reflection;
        let limits = self.limits();
        let lacks = |need: String| Err(Error::Unsupported { stage: *stage, need, device: self.name.clone() });

        let missing: Features = needs.features.iter().filter(|feature| !self.offers(*feature, reflection)).collect();
        if !missing.is_empty() {
            return lacks(missing.names().collect::<Vec<_>>().join(" and "));
        }
        if let Err(need) = self.subgroup_size_for(reflection) {
            return lacks(need);
        }
        if *stage == Stage::Compute && launch.shared_bytes > limits.max_compute_shared_memory_size {
            return lacks(format!("{} bytes of shared memory", launch.shared_bytes));
        }
        let threads: u64 = launch.group_size.into_iter().map(u64::from).product();
        let is_too_long = launch.group_size.iter().zip(limits.max_compute_work_group_size).any(|(own, max)| *own > max);
        if is_too_long || threads > limits.max_compute_work_group_invocations.into() {
            return lacks(format!("groups of {:?} threads", launch.group_size));
        }
        Ok(())
    }

    pub(crate) fn offered(&self) -> &FeatureSet {
        &self.offered
    }

    pub(crate) fn has_dynamic_patches(&self) -> bool {
        self.offered.dynamic_state2.extended_dynamic_state2_patch_control_points == vk::TRUE
    }

    /// The subgroup size that a pipeline must require for this shader, if any. The error says what the device lacks.
    pub(crate) fn subgroup_size_for(&self, reflection: &Reflection) -> std::result::Result<Option<u32>, String> {
        let Reflection { needs, launch, stage, .. } = reflection;
        let size = needs.subgroup_size;
        let (allowed, words) = match needs.subgroup {
            SubgroupNeed::Exact => (size..=size, "exactly"),
            SubgroupNeed::AtMost => (1..=size, "at most"),
            SubgroupNeed::AtLeast => (size..=u32::MAX, "at least"),
            _ => return Ok(None),
        };
        // Subgroups are full only if their size divides the width of the group, which is 0 in a stage that has none.
        let suits = |size: &u32| allowed.contains(size) && launch.group_size[0].is_multiple_of(*size);
        let mut sizes = self.subgroup_sizes();
        let found = match self.can_require_subgroup_size(*stage) {
            true if needs.subgroup == SubgroupNeed::AtMost => sizes.filter(suits).last().map(Some),
            true => sizes.find(suits).map(Some),
            // A SPIR-V 1.6 module may be given any size that the device has.
            false => sizes.all(|size| suits(&size)).then_some(None),
        };
        found.ok_or_else(|| format!("full subgroups of {words} {size} lanes"))
    }

    /// The sizes that the device's subgroups may have, from the least.
    fn subgroup_sizes(&self) -> impl Iterator<Item = u32> {
        let (least, most) = match self.driver_id() {
            vk::DriverId::MESA_LLVMPIPE => (self.subgroup_size(), self.subgroup_size()),
            _ => (self.v13.min_subgroup_size, self.v13.max_subgroup_size),
        };
        (least.ilog2()..=most.ilog2()).map(|power| 1 << power)
    }

    fn can_require_subgroup_size(&self, stage: Stage) -> bool {
        self.v13.required_subgroup_size_stages.contains(stage_flags(stage))
    }

    fn offers(&self, feature: Features, reflection: &Reflection) -> bool {
        let mut offered = self.offered;
        self.has_properties_for(feature, reflection)
            && extension_for(feature).is_none_or(|name| self.has_extension(name))
            && offered.switches(feature).is_some_and(|switches| switches.iter().all(|switch| **switch == vk::TRUE))
    }

    /// Some features are properties of the device, which cannot be turned on or off.
    fn has_properties_for(&self, feature: Features, reflection: &Reflection) -> bool {
        use vk::SubgroupFeatureFlags as Operations;
        let stage = reflection.stage;
        let has_operations = |operations: Operations| {
            self.v11.subgroup_supported_stages.contains(stage_flags(stage))
                && self.v11.subgroup_supported_operations.contains(operations)
        };
        let is_unused_or =
            |width: Features, is_kept: vk::Bool32| !reflection.needs.features.contains(width) || is_kept == vk::TRUE;
        match feature {
            Features::SUBGROUP_OPERATIONS => {
                has_operations(Operations::VOTE | Operations::BALLOT | Operations::SHUFFLE | Operations::ARITHMETIC)
            }
            Features::QUAD_OPERATIONS => {
                let everywhere = self.v11.subgroup_quad_operations_in_all_stages == vk::TRUE;
                has_operations(Operations::QUAD) && (everywhere || matches!(stage, Stage::Fragment | Stage::Compute))
            }
            Features::FLOAT_SPECIALS => {
                self.v12.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE
                    && is_unused_or(Features::FLOAT16, self.v12.shader_signed_zero_inf_nan_preserve_float16)
                    && is_unused_or(Features::FLOAT64, self.v12.shader_signed_zero_inf_nan_preserve_float64)
            }
            Features::FLOAT32_DENORMALS => self.v12.shader_denorm_preserve_float32 == vk::TRUE,
            _ => true,
        }
    }
}
