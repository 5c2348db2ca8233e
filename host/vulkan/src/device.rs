//! A logical device with just the features that some shaders name.

use std::sync::Arc;

use ash::{ext, khr, vk};
use shaderlift_host::device::extension_for;
use shaderlift_host::reflection::Features;

use crate::{Adapter, Archived, FeatureSet, Result};

/// A logical device with one queue. Threads may share it.
///
/// Dropping it destroys it, so no work may be pending then.
pub struct Device {
    api: ash::Device,
    adapter: Arc<Adapter>,
    features: Features,
    archived: Arc<Archived>,
    /// Null if there is no archive.
    cache: vk::PipelineCache,
    keeps_statistics: bool,
}

impl Device {
    /// A device for shaders that need `features`, which the adapter must have admitted.
    ///
    /// It also has the features that the archives were made with, and a pipeline cache of their pipelines.
    pub fn new(adapter: &Arc<Adapter>, features: Features, archived: &Arc<Archived>) -> Result<Self> {
        let features = features | archived.setup().unwrap_or_default().features;
        let mut device = Self::create(adapter, features, FeatureSet::baseline(adapter.offered()), false)?;
        device.cache = archived.create_cache(&device.api)?;
        device.archived = archived.clone();
        Ok(device)
    }

    /// A device for measuring shaders. Its pipelines keep their statistics where the driver allows.
    ///
    /// It has every core feature of the adapter too, since a native shader has no reflection to say what it needs.
    pub fn for_timing(adapter: &Arc<Adapter>, features: Features) -> Result<Self> {
        let keeps_statistics = adapter.has_extension(khr::pipeline_executable_properties::NAME);
        Self::create(adapter, features, FeatureSet::unchecked_core(adapter.offered()), keeps_statistics)
    }

    fn create(
        adapter: &Arc<Adapter>,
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
            for switch in enabled.switches(feature).unwrap_or_default() {
                *switch = vk::TRUE;
            }
            if let Some(name) = extension_for(feature)
                && !extensions.contains(&name)
            {
                extensions.push(name);
            }
        }
        if keeps_statistics {
            extensions.push(khr::pipeline_executable_properties::NAME);
        }

        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family()).queue_priorities(&[1.0])];
        let mut chain = enabled.chain(&extensions);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: `info` outlives the call, and the driver refuses a feature that it lacks.
        let api = unsafe { adapter.instance().api().create_device(adapter.handle(), &info, None) }?;
        Ok(Self {
            api,
            adapter: adapter.clone(),
            features,
            archived: Arc::default(),
            cache: vk::PipelineCache::null(),
            keeps_statistics,
        })
    }

    /// The device's own functions.
    pub fn api(&self) -> &ash::Device {
        &self.api
    }

    /// The physical device.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The features that it was made with.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The archives that it takes pipelines from.
    pub fn archived(&self) -> &Archived {
        &self.archived
    }

    /// Whether its pipelines keep statistics, such as their number of registers.
    pub fn keeps_statistics(&self) -> bool {
        self.keeps_statistics
    }

    /// Its one queue, of the adapter's [family](Adapter::queue_family).
    pub fn queue(&self) -> vk::Queue {
        // SAFETY: the device was made with this queue.
        unsafe { self.api.get_device_queue(self.adapter.queue_family(), 0) }
    }

    /// The content of its pipeline cache, to store in an archive. It is empty if there is no cache.
    pub fn cache_data(&self) -> Result<Vec<u8>> {
        if self.cache == vk::PipelineCache::null() {
            return Ok(Vec::new());
        }
        // SAFETY: the cache is this device's, and the driver synchronises its use.
        Ok(unsafe { self.api.get_pipeline_cache_data(self.cache) }?)
    }

    /// Whether its graphics pipelines are linked from the libraries that an archive holds.
    pub(crate) fn links_pipelines(&self) -> bool {
        self.archived.setup().is_some() && self.adapter.has_pipeline_libraries()
    }

    pub(crate) fn cache(&self) -> vk::PipelineCache {
        self.cache
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: layouts and pipelines borrow the device, so none is left. Whoever submitted work has waited for it.
        unsafe {
            self.api.destroy_pipeline_cache(self.cache, None);
            self.api.destroy_device(None);
        }
    }
}
