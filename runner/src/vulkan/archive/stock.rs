//! The pipelines that were compiled ahead of time, and how often they served.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ash::vk;
use shaderlift_host::library::archive::{Archive, VulkanSetup};
use shaderlift_host::reflection::Features;

use crate::error::Result;

/// How each pipeline, or pipeline library, came to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineCounts {
    /// The driver took it from the archive.
    pub hits: usize,
    /// The archive lists it, and the driver compiled it all the same. lavapipe keeps nothing in a cache.
    pub recompiles: usize,
    /// No archive lists it.
    pub compiles: usize,
    /// In the driver, for all of them.
    pub time: Duration,
}

/// The default has no archive.
#[derive(Default)]
pub(in crate::vulkan) struct Stock {
    pub setup: Option<VulkanSetup>,
    caches: Vec<Vec<u8>>,
    /// Pipeline ids, in order.
    listed: Vec<u64>,
    counts: Mutex<PipelineCounts>,
}

impl Stock {
    pub fn of(setup: VulkanSetup, archives: &[&Archive]) -> Result<Self> {
        let mut stock = Self { setup: Some(setup), ..Self::default() };
        for archive in archives {
            stock.caches.push(archive.vulkan_cache()?.to_vec());
            stock.listed.extend(archive.pipelines(0)?);
        }
        stock.listed.sort_unstable();
        Ok(stock)
    }

    pub fn also_with(mut self, features: Features) -> Self {
        if let Some(setup) = &mut self.setup {
            setup.features |= features;
        }
        self
    }

    /// What a device has beyond its shaders' needs, so that the driver knows its pipelines again.
    pub fn features(&self) -> Features {
        self.setup.unwrap_or_default().features
    }

    /// A cache with all that the archives hold. Null if there are to be none.
    pub fn create_cache(&self, api: &ash::Device) -> Result<vk::PipelineCache> {
        if self.setup.is_none() {
            return Ok(vk::PipelineCache::null());
        }
        let (first, others) = self.caches.split_first().map_or((&[][..], &[][..]), |(first, others)| (first, others));
        // SAFETY: the data passed its checksum, and came from this device and driver.
        unsafe {
            let create =
                |data| api.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None);
            let cache = create(first)?;
            for data in others {
                let merged = create(data).and_then(|other| {
                    let merged = api.merge_pipeline_caches(cache, &[other]);
                    api.destroy_pipeline_cache(other, None);
                    merged
                });
                merged.inspect_err(|_| api.destroy_pipeline_cache(cache, None))?;
            }
            Ok(cache)
        }
    }

    pub fn lists(&self, pipeline: u64) -> bool {
        self.listed.binary_search(&pipeline).is_ok()
    }

    pub fn counts(&self) -> PipelineCounts {
        *self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, change: impl FnOnce(&mut PipelineCounts)) {
        change(&mut self.counts.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
