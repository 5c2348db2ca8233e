//! A logical device: one that is made here with just the features that some shaders name, or the game's own.

use std::sync::Arc;

use ash::{ext, khr, vk};
use shaderlift_host::reflection::{Features, Reflection};

use crate::cache::Caches;
use crate::{Adapter, Archived, Error, FeatureSet, HeapLengths, Requirements, Result};

/// A logical device. Threads may share it, and every object that is made on it keeps it alive.
pub struct Device {
    api: ash::Device,
    pub(crate) meshes: ext::mesh_shader::Device,
    pub(crate) dynamic_state2: ext::extended_dynamic_state2::Device,
    adapter: Arc<Adapter>,
    features: Features,
    archived: Arc<Archived>,
    caches: Caches,
    keeps_statistics: bool,
    is_owned: bool,
}

impl Device {
    /// A device with one queue, for shaders that need `features`, which the adapter must have admitted.
    ///
    /// It also has the features that the archives were made with, and a pipeline cache of their pipelines.
    pub fn new(adapter: &Arc<Adapter>, features: Features, archived: &Arc<Archived>) -> Result<Arc<Self>> {
        let features = features | archived.setup().unwrap_or_default().features;
        let api = create(adapter, Requirements::new(adapter, features))?;
        let mut device = Self::over(api, adapter, features, archived);
        device.is_owned = true;
        device.with_caches()
    }

    /// A device for measuring shaders. Its pipelines keep their statistics where the driver allows.
    ///
    /// It has every core feature of the adapter too, since a native shader has no reflection to say what it needs.
    pub fn for_timing(adapter: &Arc<Adapter>, features: Features) -> Result<Arc<Self>> {
        let mut requirements = Requirements::over(FeatureSet::unchecked_core(adapter.offered()), adapter, features);
        let keeps_statistics = adapter.has_extension(khr::pipeline_executable_properties::NAME);
        if keeps_statistics {
            requirements.add_extension(khr::pipeline_executable_properties::NAME);
        }
        let mut device = Self::over(create(adapter, requirements)?, adapter, features, &Arc::default());
        device.keeps_statistics = keeps_statistics;
        device.is_owned = true;
        device.with_caches()
    }

    /// The game's own device, which stays the game's to destroy.
    ///
    /// # Safety
    ///
    /// `handle` must have been made on the adapter with the [`Requirements`] of `features`, and must outlive the result.
    pub unsafe fn adopt(
        adapter: &Arc<Adapter>,
        handle: vk::Device,
        features: Features,
        archived: &Arc<Archived>,
    ) -> Result<Arc<Self>> {
        // SAFETY: the caller vouches for the device.
        let api = unsafe { ash::Device::load(adapter.instance().api().fp_v1_0(), handle) };
        Self::over(api, adapter, features, archived).with_caches()
    }

    fn over(api: ash::Device, adapter: &Arc<Adapter>, features: Features, archived: &Arc<Archived>) -> Self {
        let instance = adapter.instance().api();
        Self {
            meshes: ext::mesh_shader::Device::new(instance, &api),
            dynamic_state2: ext::extended_dynamic_state2::Device::new(instance, &api),
            api,
            adapter: adapter.clone(),
            features,
            archived: archived.clone(),
            caches: Caches::new(archived),
            keeps_statistics: false,
            is_owned: false,
        }
    }

    fn with_caches(mut self) -> Result<Arc<Self>> {
        self.caches.create(&self.api)?;
        Ok(Arc::new(self))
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

    /// The first queue of the adapter's [family](Adapter::queue_family), which a device that was made here has.
    pub fn queue(&self) -> vk::Queue {
        // SAFETY: the device was made with this queue.
        unsafe { self.api.get_device_queue(self.adapter.queue_family(), 0) }
    }

    /// The heaps that the layout of a pipeline with these features has, unless a game's IDs need longer ones.
    pub fn heaps_for(&self, features: Features) -> HeapLengths {
        let setup = self.archived.setup().unwrap_or_default();
        HeapLengths::of(features | setup.features, setup)
    }

    /// Fails, naming what is missing, if a shader needs more than the device has or was made with.
    pub fn admit(&self, shader: &Reflection) -> Result<()> {
        self.adapter.admit(shader)?;
        let missing = shader.needs.features - self.features;
        if missing.is_empty() {
            return Ok(());
        }
        let need = shaderlift_host::device::Shortfall::Features(missing).to_string();
        Err(Error::Unsupported { stage: shader.stage, need, device: "the logical device".into() })
    }

    /// All that its pipeline caches hold, to store in an archive. It is empty if it has none.
    pub fn cache_data(&self) -> Result<Vec<u8>> {
        self.caches.all_data(&self.api)
    }

    pub(crate) fn caches(&self) -> &Caches {
        &self.caches
    }
}

fn create(adapter: &Adapter, mut requirements: Requirements) -> Result<ash::Device> {
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family()).queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    // SAFETY: `info` and the requirements outlive the call, and the driver refuses a feature that it lacks.
    unsafe {
        requirements.add_to(&mut info);
        Ok(adapter.instance().api().create_device(adapter.handle(), &info, None)?)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every object keeps the device alive, so none is left. Whoever submitted work has waited for it.
        unsafe {
            self.caches.destroy(&self.api);
            if self.is_owned {
                self.api.destroy_device(None);
            }
        }
    }
}
