//! Choosing a physical device, and telling what it cannot run.

use std::ffi::{CStr, CString};

use ash::vk;
use shaderlift_host::library::archive::Platform;
use shaderlift_host::reflection::{Features, Reflection, Stage, SubgroupNeed};

use super::convert;
use super::features::{self, FeatureSet};
use super::instance::Instance;
use crate::error::{Error, Result};

/// Asked for wider vectors, lavapipe reports wider subgroups and still runs this many lanes.
const LAVAPIPE_MOST_LANES: u32 = 16;
/// Every guest has warps of this width, or a multiple of it.
const PREFERRED_SUBGROUP_SIZE: u32 = 32;

pub(super) struct Adapter {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    pub platform: Platform,
    pub queue_family: u32,
    pub offered: FeatureSet,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    kind: vk::PhysicalDeviceType,
    extensions: Vec<CString>,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
}

impl Adapter {
    /// The best device whose name contains `name`: a GPU before a software one.
    pub fn choose(instance: &Instance, name: &str) -> Result<Self> {
        // SAFETY: the instance is alive.
        let handles = unsafe { instance.api.enumerate_physical_devices() }?;
        let adapters = handles.into_iter().filter_map(|handle| Self::describe(instance, handle));
        let named = adapters.filter(|adapter| adapter.name.to_lowercase().contains(&name.to_lowercase()));
        let best = named.min_by_key(|adapter| match adapter.kind {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 2,
            _ => 1,
        });
        let wanted = if name.is_empty() { String::new() } else { format!(" named {name:?}") };
        best.ok_or_else(|| Error::Failed(format!("no Vulkan 1.3 device{wanted}")))
    }

    fn describe(instance: &Instance, handle: vk::PhysicalDevice) -> Option<Self> {
        let api = &instance.api;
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
                extensions.iter().filter_map(|one| one.extension_name_as_c_str().ok()).collect();
            let mut adapter = Self {
                handle,
                name: core.device_name_as_c_str().ok()?.to_string_lossy().into_owned(),
                platform: Platform::vulkan(
                    core.vendor_id,
                    core.device_id,
                    core.driver_version,
                    core.pipeline_cache_uuid,
                ),
                queue_family: families.iter().position(|family| family.queue_flags.contains(work))? as u32,
                offered: FeatureSet::default(),
                limits: core.limits,
                memory: api.get_physical_device_memory_properties(handle),
                kind: core.device_type,
                extensions: extensions.iter().map(|name| (*name).to_owned()).collect(),
                v11: Default::default(),
                v12: Default::default(),
                v13: Default::default(),
            };
            let mut features = adapter.offered.chain(&extensions);
            api.get_physical_device_features2(handle, &mut features);
            adapter.offered.core = features.features;
            let properties = vk::PhysicalDeviceProperties2::default();
            let mut properties =
                properties.push_next(&mut adapter.v11).push_next(&mut adapter.v12).push_next(&mut adapter.v13);
            api.get_physical_device_properties2(handle, &mut properties);
            Some(adapter)
        }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|own| own.as_c_str() == name)
    }

    pub fn has_pipeline_libraries(&self) -> bool {
        self.offered.libraries.graphics_pipeline_library == vk::TRUE
    }

    pub fn has_dynamic_patches(&self) -> bool {
        self.offered.dynamic_state2.extended_dynamic_state2_patch_control_points == vk::TRUE
    }

    /// The driver's name and version.
    pub fn driver(&self) -> String {
        let words = [self.v12.driver_name_as_c_str(), self.v12.driver_info_as_c_str()];
        words.map(|word| word.unwrap_or_default().to_string_lossy()).join(" ")
    }

    /// The size that shaders are translated for.
    pub fn subgroup_size(&self) -> u32 {
        if self.is_lavapipe() {
            return self.v11.subgroup_size.min(LAVAPIPE_MOST_LANES);
        }
        PREFERRED_SUBGROUP_SIZE.max(self.v13.min_subgroup_size).min(self.v13.max_subgroup_size)
    }

    pub fn is_nvidia(&self) -> bool {
        self.v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY
    }

    pub fn is_lavapipe(&self) -> bool {
        self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
    }

    pub fn can_require_subgroup_size(&self, stage: Stage) -> bool {
        self.v13.required_subgroup_size_stages.contains(convert::stage(stage))
    }

    /// Refuses a shader that needs more than the device has, by name.
    pub fn admit(&self, reflection: &Reflection) -> Result<()> {
        let needs = &reflection.needs;
        let launch = &reflection.launch;
        let stage = reflection.stage;
        let refuse =
            |what: String| Err(Error::Refused(format!("the {stage} shader needs {what}, which {} lacks", self.name)));
        let lacking: Features = needs.features.iter().filter(|feature| !self.offers(*feature, reflection)).collect();
        if !lacking.is_empty() {
            return refuse(lacking.names().collect::<Vec<_>>().join(" and "));
        }
        let size_is_certain = self.can_require_subgroup_size(stage) || self.v11.subgroup_size == needs.subgroup_size;
        if needs.subgroup == SubgroupNeed::Exact && !(needs.subgroup_size == self.subgroup_size() && size_is_certain) {
            return refuse(format!("subgroups of {} lanes", needs.subgroup_size));
        }
        if stage == Stage::Compute && launch.shared_bytes > self.limits.max_compute_shared_memory_size {
            return refuse(format!("{} bytes of shared memory", launch.shared_bytes));
        }
        let threads: u64 = launch.group_size.into_iter().map(u64::from).product();
        let too_long =
            launch.group_size.iter().zip(self.limits.max_compute_work_group_size).any(|(own, most)| *own > most);
        if too_long || threads > self.limits.max_compute_work_group_invocations.into() {
            return refuse(format!("groups of {:?} threads", launch.group_size));
        }
        Ok(())
    }

    fn offers(&self, feature: Features, reflection: &Reflection) -> bool {
        use vk::SubgroupFeatureFlags as Operations;
        let stage = reflection.stage;
        let features = reflection.needs.features;
        let has_operations = |operations: Operations| {
            self.v11.subgroup_supported_stages.contains(convert::stage(stage))
                && self.v11.subgroup_supported_operations.contains(operations)
        };
        let has_properties = match feature {
            Features::SUBGROUP_OPERATIONS => {
                has_operations(Operations::VOTE | Operations::BALLOT | Operations::SHUFFLE | Operations::ARITHMETIC)
            }
            Features::QUAD_OPERATIONS => {
                let everywhere = self.v11.subgroup_quad_operations_in_all_stages == vk::TRUE;
                has_operations(Operations::QUAD) && (everywhere || matches!(stage, Stage::Fragment | Stage::Compute))
            }
            Features::FLOAT_SPECIALS => [
                (Features::FLOAT_SPECIALS, self.v12.shader_signed_zero_inf_nan_preserve_float32),
                (Features::FLOAT16, self.v12.shader_signed_zero_inf_nan_preserve_float16),
                (Features::FLOAT64, self.v12.shader_signed_zero_inf_nan_preserve_float64),
            ]
            .into_iter()
            .all(|(width, kept)| kept == vk::TRUE || !features.contains(width)),
            Features::FLOAT32_DENORMALS => self.v12.shader_denorm_preserve_float32 == vk::TRUE,
            _ => true,
        };
        let mut offered = self.offered;
        has_properties
            && features::extension(feature).is_none_or(|name| self.has_extension(name))
            && offered.switches(feature).is_some_and(|switches| switches.iter().all(|switch| **switch == vk::TRUE))
    }
}
