//! The parallel part of a build: searches each file, and runs each job that its shaders call for just once.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_host::library::Key;

use super::cached::{CachedTranslator, Outcome};
use super::jobs::{JobId, JobSet, Occurrence};
use super::{Progress, Request};
use crate::cache::{CacheCheck, Store};
use crate::containers::inputs::InputFile;
use crate::containers::{FileNotes, Finder, OpenFile};
use crate::digest::Digest;
use crate::link::{Links, StageIo};
use crate::sync::locked;
use crate::translate::Compile;
use crate::{Result, Shader, chain};

/// An archive's shaders are shared between threads this many at a time, which bounds the code that is held.
const BATCH_SHADERS: usize = 256;
const BATCH_BYTES: usize = 16 << 20;

/// Each job's outcome for each target. The list is empty while some thread is running the job.
pub(super) type Outcomes = FxHashMap<Digest, Vec<Outcome>>;

/// What the search of one file gives.
type SearchResult = (FileNotes, Vec<Occurrence>);

/// A shader, and those of its jobs that this thread has claimed.
struct Claimed {
    key: Key,
    shader: Shader,
    jobs: JobSet,
    claimed: Vec<(JobId, Digest)>,
}

pub(super) struct Scheduler<'a> {
    request: &'a Request,
    /// Empty until every file has been searched once.
    pub links: Links<Key>,
    /// Shaders of other shards that are paired with this shard's. They are translated only so that those can be linked.
    pub foreign_partners: FxHashSet<Key>,
    translator: CachedTranslator<'a>,
    searches: Option<Store>,
    outcomes: Mutex<Outcomes>,
    bytes: u64,
    bytes_done: AtomicU64,
    found: AtomicUsize,
    progress: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Scheduler<'a> {
    /// `bytes` is the size of all the input files.
    pub fn new(
        compile: Compile,
        request: &'a Request,
        check: CacheCheck,
        bytes: u64,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Result<Self> {
        let open_searches = |folder: &std::path::PathBuf| Store::open(folder, "find", chain::for_finding());
        Ok(Self {
            request,
            links: Links::default(),
            foreign_partners: FxHashSet::default(),
            translator: CachedTranslator::new(compile, request, check)?,
            searches: request.cache.as_ref().map(open_searches).transpose()?,
            outcomes: Mutex::default(),
            bytes,
            bytes_done: AtomicU64::new(0),
            found: AtomicUsize::new(0),
            progress,
        })
    }

    /// Searches a file, and runs the jobs of its shaders.
    pub fn visit(&self, finder: &Finder, input: &InputFile, file: &OpenFile) -> Result<SearchResult> {
        self.request.check_interrupted()?;
        let cache = self.searches.as_ref().and_then(|store| Some((store, finder.digest_of(file)?)));
        let result = match cache {
            Some((store, digest)) => self.search_cached(finder, file, store, digest)?,
            None => self.search(finder, file, true)?,
        };
        self.bytes_done.fetch_add(input.length, Relaxed);
        self.report_progress();
        Ok(result)
    }

    /// Runs the jobs that linking has added for a file's shaders.
    pub fn revisit(&self, finder: &Finder, file: &OpenFile) -> Result<()> {
        self.search(finder, file, false)?;
        Ok(())
    }

    /// What a shader's default variant reads and writes, if it was translated for some target.
    pub fn stage_io(&self, occurrence: &Occurrence) -> Option<StageIo> {
        let jobs = self.jobs_of(occurrence)?;
        let outcomes = locked(&self.outcomes);
        let translated = outcomes.get(&jobs.digest(jobs.default_id()))?.iter().flat_map(|outcome| &outcome.result);
        translated.map(|translated| translated.stage_io.clone()).max_by_key(StageIo::detail)
    }

    /// Whether some translation of a shader needs a variant `replay`.
    pub fn is_replayed(&self, occurrence: &Occurrence) -> bool {
        let Some(jobs) = self.jobs_of(occurrence) else { return false };
        let digests: Vec<Digest> = jobs.ids().map(|id| jobs.digest(id)).collect();
        let outcomes = locked(&self.outcomes);
        let mut of_jobs = digests.iter().filter_map(|digest| outcomes.get(digest)).flatten();
        of_jobs.any(|outcome| outcome.result.as_ref().is_ok_and(|translated| translated.stage_io.is_replayed))
    }

    /// Writes out what later builds should find in the cache.
    pub fn finish(self) -> Result<(Links<Key>, Outcomes)> {
        self.translator.finish()?;
        if let Some(searches) = &self.searches {
            searches.finish()?;
        }
        let outcomes = std::mem::take(&mut *locked(&self.outcomes));
        Ok((self.links, outcomes))
    }

    fn search_cached(&self, finder: &Finder, file: &OpenFile, store: &Store, digest: Digest) -> Result<SearchResult> {
        let Some(((notes, occurrences), _)) = store.get::<SearchResult>(digest) else {
            let result = self.search(finder, file, true)?;
            // A search that the system cut short says nothing about the file.
            if !result.0.interrupted {
                store.put(digest, &result, None)?;
            }
            return Ok(result);
        };
        // If every job is cached too, the file need not be unpacked at all.
        if occurrences.iter().all(|occurrence| self.recall(occurrence)) {
            self.found.fetch_add(occurrences.len(), Relaxed);
            return Ok((notes, occurrences));
        }
        self.search(finder, file, true)
    }

    fn search(&self, finder: &Finder, file: &OpenFile, is_first_visit: bool) -> Result<SearchResult> {
        // Most files hold one shader or none, and a build keeps this list for each.
        let mut occurrences = Vec::with_capacity(1);
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        // The search cannot be stopped from here, so after an error the rest of the file is only listed.
        let mut status = Ok(());
        let notes = finder.search(file, &mut |found| {
            if is_first_visit {
                self.found.fetch_add(1, Relaxed);
            }
            let (occurrence, shader) = Occurrence::split(found);
            if status.is_ok()
                && let Some(claimed) = shader.and_then(|shader| self.claim(&occurrence, shader))
            {
                batch_bytes += claimed.shader.code.len();
                batch.push(claimed);
            }
            occurrences.push(occurrence);
            if batch.len() >= BATCH_SHADERS || batch_bytes >= BATCH_BYTES {
                status = self.run_batch(std::mem::take(&mut batch));
                batch_bytes = 0;
                self.report_progress();
            }
        });
        status?;
        self.run_batch(batch)?;
        occurrences.shrink_to_fit();
        Ok((notes, occurrences))
    }

    /// `None` if this build does not translate the shader.
    fn jobs_of(&self, occurrence: &Occurrence) -> Option<JobSet> {
        let key = occurrence.key();
        let is_wanted = self.request.holds(key) || self.foreign_partners.contains(&key);
        (is_wanted && occurrence.unreadable.is_none()).then(|| JobSet::new(self.request, &self.links, occurrence))
    }

    /// Takes those jobs of a shader that no thread has taken yet.
    fn claim(&self, occurrence: &Occurrence, shader: Shader) -> Option<Claimed> {
        let jobs = self.jobs_of(occurrence)?;
        let mut claimed = Vec::new();
        for id in jobs.ids() {
            let digest = jobs.digest(id);
            if let Entry::Vacant(slot) = locked(&self.outcomes).entry(digest) {
                slot.insert(Vec::new());
                claimed.push((id, digest));
            }
        }
        (!claimed.is_empty()).then_some(Claimed { key: occurrence.key(), shader, jobs, claimed })
    }

    /// Takes the outcomes of a shader's jobs from the cache. Returns false if some job has to be run.
    fn recall(&self, occurrence: &Occurrence) -> bool {
        let Some(jobs) = self.jobs_of(occurrence) else { return true };
        for id in jobs.ids() {
            let digest = jobs.digest(id);
            if locked(&self.outcomes).contains_key(&digest) {
                continue;
            }
            let Some(outcomes) = self.translator.recall(digest) else { return false };
            locked(&self.outcomes).entry(digest).or_insert(outcomes);
        }
        true
    }

    fn run_batch(&self, mut batch: Vec<Claimed>) -> Result<()> {
        if let [only] = &batch[..] {
            return self.run(only);
        }
        // The largest go first, so that no thread starts a long job last.
        batch.sort_unstable_by_key(|claimed| Reverse(claimed.shader.code.len()));
        batch.par_iter().with_max_len(1).try_for_each(|claimed| self.run(claimed))
    }

    fn run(&self, Claimed { key, shader, jobs, claimed }: &Claimed) -> Result<()> {
        for &(id, digest) in claimed {
            self.request.check_interrupted()?;
            let outcomes = self.translator.run(*key, digest, jobs.job(id, shader))?;
            locked(&self.outcomes).insert(digest, outcomes);
        }
        Ok(())
    }

    fn report_progress(&self) {
        let bytes_done = self.bytes_done.load(Relaxed).min(self.bytes);
        (self.progress)(Progress { bytes_done, bytes: self.bytes, found: self.found.load(Relaxed) });
    }
}
