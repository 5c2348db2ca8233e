//! The pipelines that were compiled ahead of time or in earlier play, and how often they served.
//!
//! A device has two pipeline caches. One holds the archives. The other takes all that they lack, so that it can be
//! [recorded](shaderlift_host::record) without writing the archives again.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ash::vk;
use shaderlift_host::counters::{Counters, Event};
use shaderlift_host::library::archive::{Archive, VulkanSetup};
use shaderlift_host::record::Compiled;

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
    recorded: Compiled,
    counters: Arc<Counters>,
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

    /// Adds what was compiled in earlier play, and counts in `counters` from now on.
    pub fn with_record(self, recorded: Compiled, counters: Arc<Counters>) -> Self {
        Self { recorded, counters, ..self }
    }

    /// What devices and layouts must have for the driver to find their pipelines again.
    pub fn setup(&self) -> Option<VulkanSetup> {
        self.setup
    }

    /// The number of pipelines that the archives list.
    pub fn pipeline_count(&self) -> usize {
        self.listed.len()
    }

    /// Every event of its devices.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// How the pipelines so far came to be.
    pub fn counts(&self) -> PipelineCounts {
        let events = [Event::ArchiveHit, Event::Recompile, Event::Compile, Event::Link];
        let tallies = events.map(|event| self.counters.get(event));
        let [hits, recompiles, compiles, _] = tallies.map(|tally| tally.count as usize);
        PipelineCounts { hits, recompiles, compiles, time: tallies.iter().map(|tally| tally.time).sum() }
    }
}

/// The pipeline caches of one device. Both are null if there is to be none.
pub(crate) struct Caches {
    archived: Arc<Archived>,
    of_archives: vk::PipelineCache,
    of_play: vk::PipelineCache,
    /// The ids of the pipelines that this device has added to the second.
    compiled: Mutex<BTreeSet<u64>>,
}

impl Caches {
    pub fn new(archived: &Arc<Archived>) -> Self {
        let null = vk::PipelineCache::null();
        Self { archived: archived.clone(), of_archives: null, of_play: null, compiled: Mutex::default() }
    }

    pub fn create(&mut self, api: &ash::Device) -> Result<()> {
        if self.archived.setup.is_none() {
            return Ok(());
        }
        self.of_play = create_cache(api, &self.archived.recorded.cache)?;
        let mut archives = self.archived.caches.iter().map(Vec::as_slice);
        self.of_archives = create_cache(api, archives.next().unwrap_or_default())?;
        for data in archives {
            let other = create_cache(api, data)?;
            // SAFETY: both caches are this device's, and no other thread has them yet.
            unsafe {
                let merged = api.merge_pipeline_caches(self.of_archives, &[other]);
                api.destroy_pipeline_cache(other, None);
                merged?;
            }
        }
        Ok(())
    }

    /// The cache to make a pipeline with, and whether it should have that pipeline.
    pub fn for_pipeline(&self, id: u64) -> (vk::PipelineCache, bool) {
        if self.archived.listed.binary_search(&id).is_ok() {
            return (self.of_archives, true);
        }
        (self.of_play, self.archived.recorded.pipelines.binary_search(&id).is_ok())
    }

    pub fn note_compiled(&self, id: u64) {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner).insert(id);
    }

    /// All that was compiled in play, now and earlier, or `None` if this device has added nothing.
    pub fn of_play(&self, api: &ash::Device) -> Result<Option<Compiled>> {
        let mut ids = self.compiled.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if ids.is_empty() || self.of_play == vk::PipelineCache::null() {
            return Ok(None);
        }
        ids.extend(&self.archived.recorded.pipelines);
        // SAFETY: the cache is this device's, and the driver synchronises its use.
        let cache = unsafe { api.get_pipeline_cache_data(self.of_play) }?;
        Ok(Some(Compiled { pipelines: ids.into_iter().collect(), cache }))
    }

    pub fn all_data(&self, api: &ash::Device) -> Result<Vec<u8>> {
        if self.of_play == vk::PipelineCache::null() {
            return Ok(Vec::new());
        }
        let both = create_cache(api, &[])?;
        // SAFETY: all three caches are this device's, and no other thread has the new one.
        unsafe {
            let merged = api.merge_pipeline_caches(both, &[self.of_archives, self.of_play]);
            let data = merged.and_then(|()| api.get_pipeline_cache_data(both));
            api.destroy_pipeline_cache(both, None);
            Ok(data?)
        }
    }

    /// # Safety
    ///
    /// The caches must not be used again.
    pub unsafe fn destroy(&self, api: &ash::Device) {
        for cache in [self.of_archives, self.of_play] {
            // SAFETY: the caller vouches for that, and destroying a null handle does nothing.
            unsafe { api.destroy_pipeline_cache(cache, None) };
        }
    }
}

fn create_cache(api: &ash::Device, data: &[u8]) -> Result<vk::PipelineCache> {
    // SAFETY: the data passed its checksum, and a driver ignores data that another driver made.
    Ok(unsafe { api.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None) }?)
}
