//! The pipelines that were compiled ahead of time, and how often they served.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ash::vk;
use shaderlift_host::library::archive::{Archive, VulkanSetup};

use crate::Result;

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
    /// The time spent in the driver, for all of them.
    pub time: Duration,
}

/// What some archives hold for one adapter. Several devices may share it, and it counts their pipelines.
///
/// The default stands for having no archive. Its devices have no pipeline cache.
#[derive(Default)]
pub struct Archived {
    setup: Option<VulkanSetup>,
    caches: Vec<Vec<u8>>,
    /// The ids of the archives' pipelines, sorted.
    listed: Vec<u64>,
    counts: Mutex<PipelineCounts>,
}

impl Archived {
    /// Reads `archives`, which may be none. Devices and layouts will be made as `setup` says.
    pub fn read(setup: VulkanSetup, archives: &[&Archive]) -> Result<Self> {
        let mut archived = Self { setup: Some(setup), ..Self::default() };
        for archive in archives {
            archived.caches.push(archive.vulkan_cache()?.to_vec());
            archived.listed.extend(archive.pipelines(0)?);
        }
        archived.listed.sort_unstable();
        Ok(archived)
    }

    /// What devices and layouts must have for the driver to find their pipelines again.
    pub fn setup(&self) -> Option<VulkanSetup> {
        self.setup
    }

    /// How the pipelines so far came to be.
    pub fn counts(&self) -> PipelineCounts {
        *self.lock_counts()
    }

    pub(crate) fn lock_counts(&self) -> MutexGuard<'_, PipelineCounts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn lists(&self, pipeline_id: u64) -> bool {
        self.listed.binary_search(&pipeline_id).is_ok()
    }

    /// Returns a pipeline cache with all that the archives hold, or null if there is to be no cache.
    pub(crate) fn create_cache(&self, api: &ash::Device) -> Result<vk::PipelineCache> {
        if self.setup.is_none() {
            return Ok(vk::PipelineCache::null());
        }
        let mut caches = self.caches.iter().map(Vec::as_slice);
        // SAFETY: the data passed its checksum, and a driver ignores data that another driver made.
        unsafe {
            let create =
                |data| api.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None);
            let cache = create(caches.next().unwrap_or_default())?;
            for data in caches {
                let merged = create(data).and_then(|other| {
                    let merged = api.merge_pipeline_caches(cache, &[other]);
                    api.destroy_pipeline_cache(other, None);
                    merged
                });
                if let Err(why) = merged {
                    api.destroy_pipeline_cache(cache, None);
                    return Err(why.into());
                }
            }
            Ok(cache)
        }
    }
}
