//! The parallel part of a build: searching each file and running the jobs that its shaders call for.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::link::{Links, Ports};
use super::step::{Outcome, Step};
use super::{Progress, Request, Shard, Trust};
use crate::cache::{self, Digest, Store};
use crate::containers::inputs::InputFile;
use crate::containers::{FileNotes, Finder, Found, OpenFile};
use crate::facts::Facts;
use crate::profile::Plan;
use crate::shader::Shader;
use crate::translate::{Compile, Job};
use crate::{Result, chain, locked};

/// An archive's shaders are shared between threads this many at a time, which bounds the code that is held.
const BATCH_SHADERS: usize = 256;
const BATCH_BYTES: usize = 16 << 20;

/// One occurrence of a shader, without its code.
#[derive(Serialize, Deserialize)]
pub(super) struct Sighting {
    key: u64,
    /// The way into its file.
    pub place: String,
    pub isa: Option<Isa>,
    pub stage: Option<Stage>,
    pub bytes: u32,
    /// Covers all of the shader, which a key may not.
    pub content: Digest,
    pub recorded: Facts,
    pub unreadable: Option<String>,
}

impl Sighting {
    fn of(found: Found) -> (Self, Option<Shader>) {
        let (isa, stage) = found.kind();
        let bytes = found.bytes() as u32;
        let content = cache::digest(&found.shader);
        let Found { key: Key(key), source: place, shader, recorded } = found;
        let unreadable = shader.as_ref().err().map(|reason| reason.to_string());
        (Self { key, place, isa, stage, bytes, content, recorded, unreadable }, shader.ok())
    }

    pub fn key(&self) -> Key {
        Key(self.key)
    }

    /// The digest of each variant's job: the shader, and the part of the profile that applies to it.
    pub fn jobs<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = (Digest, &'a Facts)> + use<'a> {
        let content = self.content;
        plan.variants.iter().map(move |facts| (cache::digest(&(content, &plan.settings, facts)), facts))
    }
}

/// Each job's outcome for each target. A job that some thread is still running has none.
pub(super) type Outcomes = FxHashMap<Digest, Vec<Outcome>>;

/// A shader, and the jobs of it that this thread has claimed.
struct Claimed {
    shader: Shader,
    plan: Plan,
    jobs: Vec<(Digest, usize)>,
}

pub(super) struct Work<'a> {
    request: &'a Request,
    pub links: Links,
    step: Step,
    searches: Option<Store>,
    outcomes: Mutex<Outcomes>,
    bytes: u64,
    bytes_done: AtomicU64,
    found: AtomicUsize,
    progress: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Work<'a> {
    pub fn new(
        compile: Compile,
        request: &'a Request,
        trust: Trust,
        bytes: u64,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Result<Self> {
        let step = Step::new(compile, request, trust)?;
        let searches = request.cache.as_ref().map(|it| Store::open(it, "find", chain::for_finding())).transpose()?;
        let (links, outcomes, bytes_done, found) = Default::default();
        Ok(Self { request, links, step, searches, outcomes, bytes, bytes_done, found, progress })
    }

    pub fn visit(&self, finder: &Finder, input: &InputFile, file: &OpenFile) -> Result<(FileNotes, Vec<Sighting>)> {
        self.request.go_on()?;
        let remembered = self.searches.as_ref().and_then(|store| Some((store, finder.digest_of(file)?)));
        let recalled = remembered.and_then(|(store, digest)| store.get::<(FileNotes, Vec<Sighting>)>(digest));
        let result = match recalled {
            // With every job cached too, the file need not be unpacked at all.
            Some((result, _)) if result.1.iter().all(|sighting| self.recall(sighting)) => {
                self.found.fetch_add(result.1.len(), Relaxed);
                result
            }
            recalled => {
                let result = self.search(finder, file, true)?;
                if let Some((store, digest)) = remembered.filter(|_| recalled.is_none() && !result.0.interrupted) {
                    store.put(digest, &result, &[])?;
                }
                result
            }
        };
        self.bytes_done.fetch_add(input.length, Relaxed);
        self.report_progress();
        Ok(result)
    }

    /// Runs the jobs that links have added for a file's shaders.
    pub fn revisit(&self, finder: &Finder, file: &OpenFile) -> Result<()> {
        self.search(finder, file, false).map(drop)
    }

    /// Of a shader's default variant, if that was translated. Only Metal's reflection, the last, knows a relay.
    pub fn ports(&self, sighting: &Sighting) -> Option<Ports> {
        let (digest, _) = sighting.jobs(&self.plan(sighting)?).next()?;
        locked(&self.outcomes).get(&digest)?.iter().rev().find_map(|outcome| Some(outcome.record.as_ref().ok()?.ports))
    }

    pub fn finish(self) -> Result<Outcomes> {
        self.step.finish()?;
        self.searches.as_ref().map_or(Ok(()), Store::finish)?;
        Ok(std::mem::take(&mut locked(&self.outcomes)))
    }

    fn search(&self, finder: &Finder, file: &OpenFile, is_first: bool) -> Result<(FileNotes, Vec<Sighting>)> {
        // Most files hold one shader or none, and a build keeps this list for each.
        let mut sightings = Vec::with_capacity(1);
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        let mut result = Ok(());
        let notes = finder.search(file, &mut |found| {
            self.found.fetch_add(is_first.into(), Relaxed);
            let (sighting, shader) = Sighting::of(found);
            if let Some(claimed) = shader.filter(|_| result.is_ok()).and_then(|shader| self.claim(&sighting, shader)) {
                batch_bytes += claimed.shader.code.len();
                batch.push(claimed);
            }
            sightings.push(sighting);
            if batch.len() >= BATCH_SHADERS || batch_bytes >= BATCH_BYTES {
                (result, batch_bytes) = (self.run(std::mem::take(&mut batch)), 0);
                self.report_progress();
            }
        });
        result.and_then(|()| self.run(batch))?;
        sightings.shrink_to_fit();
        Ok((notes, sightings))
    }

    fn plan(&self, sighting: &Sighting) -> Option<Plan> {
        let key = sighting.key();
        let is_ours = self.request.shard.unwrap_or(Shard::WHOLE).holds(key) || self.links.visitors.contains(&key);
        (is_ours && sighting.unreadable.is_none())
            .then(|| self.links.apply(key, self.request.profile.plan(key, &sighting.recorded)))
    }

    /// Takes the jobs of a shader that no thread has taken yet.
    fn claim(&self, sighting: &Sighting, shader: Shader) -> Option<Claimed> {
        let plan = self.plan(sighting)?;
        let is_new = |digest: Digest| match locked(&self.outcomes).entry(digest) {
            Entry::Occupied(_) => false,
            Entry::Vacant(slot) => slot.insert(Vec::new()).is_empty(),
        };
        let jobs = sighting.jobs(&plan).enumerate().map(|(variant, (digest, _))| (digest, variant));
        let jobs: Vec<_> = jobs.filter(|(digest, _)| is_new(*digest)).collect();
        (!jobs.is_empty()).then_some(Claimed { shader, plan, jobs })
    }

    /// Settles a sighting's jobs without its code, if that can be done.
    fn recall(&self, sighting: &Sighting) -> bool {
        let Some(plan) = self.plan(sighting) else { return true };
        sighting.jobs(&plan).all(|(digest, _)| {
            let is_claimed = locked(&self.outcomes).contains_key(&digest);
            is_claimed
                || self.step.recall(digest).map(|it| _ = locked(&self.outcomes).entry(digest).or_insert(it)).is_some()
        })
    }

    fn run(&self, mut batch: Vec<Claimed>) -> Result<()> {
        let run_one = |Claimed { shader, plan, jobs }: &Claimed| {
            self.request.go_on()?;
            jobs.iter().try_for_each(|&(digest, variant)| {
                let outcomes =
                    self.step.run(digest, Job { shader, settings: &plan.settings, facts: &plan.variants[variant] })?;
                locked(&self.outcomes).insert(digest, outcomes);
                Ok(())
            })
        };
        if batch.len() <= 1 {
            return batch.iter().try_for_each(run_one);
        }
        batch.sort_unstable_by_key(|claimed| Reverse(claimed.shader.code.len()));
        batch.par_iter().with_max_len(1).try_for_each(run_one)
    }

    fn report_progress(&self) {
        let bytes_done = self.bytes_done.load(Relaxed).min(self.bytes);
        (self.progress)(Progress { bytes_done, bytes: self.bytes, found: self.found.load(Relaxed) });
    }
}
