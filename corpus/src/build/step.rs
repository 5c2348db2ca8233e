//! The translation step: one job's results for each target, from the cache or from the compiler.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use shaderlift_compiler::{Target, Translation, Translator};
use shaderlift_host::library::format::{Blob, checksum};
use shaderlift_host::reflection::Kernel;
use shaderlift_host::reflection::Reflection;

use super::link::Ports;
use super::validate::Validator;
use super::{Request, Trust, parts_of};
use crate::cache::{self, Bulk, Digest, Store};
use crate::map::Tally;
use crate::output::library::Compressor;
use crate::translate::{self, Compile, Failure, Job};
use crate::{Result, chain, facts};

/// What is remembered of a translation. Its bulk is the stored code and then the stored reflection.
#[derive(Serialize, Deserialize)]
pub(super) struct Translated {
    /// For code and reflection: stored bytes, plain bytes and checksum.
    blobs: [[u32; 3]; 2],
    pub hash: u64,
    pub losses: Tally,
    pub assumptions: Tally,
    pub kernel: Kernel,
    pub ports: Ports,
}

impl Translated {
    /// The code and the reflection, each with its start in the bulk.
    pub fn blobs(&self) -> [(u32, Blob); 2] {
        let [code, reflection] =
            self.blobs.map(|[stored_bytes, plain_bytes, checksum]| Blob { stored_bytes, plain_bytes, checksum });
        [(0, code), (code.stored_bytes, reflection)]
    }
}

pub(super) struct Outcome {
    pub record: Result<Translated, Failure>,
    pub bulk: Bulk,
    pub was_cached: bool,
}

/// What a thread reuses from shader to shader.
#[derive(Default)]
struct Workbench {
    translator: Translator,
    packer: Packer,
}

thread_local! {
    static WORKBENCH: RefCell<Workbench> = RefCell::default();
}

pub(super) struct Step {
    compile: Compile,
    trust: Trust,
    targets: Vec<TargetStep>,
}

struct TargetStep {
    target: Target,
    store: Store,
    /// For all outputs if `validates_all`, else for patches.
    validator: Option<Validator>,
    validates_all: bool,
}

impl Step {
    pub fn new(compile: Compile, request: &Request, trust: Trust) -> Result<Self> {
        let step = |&target: &Target| {
            let is_needed = request.validate || request.profile.patches().replace_code_of(target);
            let validator = is_needed.then(|| Validator::find(target)).transpose()?;
            let version = validator.as_ref().filter(|_| request.validate).map(Validator::version);
            let chain = cache::digest(&(chain::for_translating(target), version));
            let store = match &request.cache {
                Some(folder) => Store::open(folder, target.name(), chain)?,
                None => Store::scratch(&request.out),
            };
            Ok(TargetStep { target, store, validator, validates_all: request.validate })
        };
        Ok(Self { compile, trust, targets: request.targets.iter().map(step).collect::<Result<_>>()? })
    }

    /// A job's outcomes, if the cache has all of them.
    pub fn recall(&self, digest: Digest) -> Option<Vec<Outcome>> {
        self.targets.iter().map(|step| self.recall_one(step, digest)).collect()
    }

    /// A job's outcomes, in the order of the targets.
    pub fn run(&self, digest: Digest, job: Job) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<_> = self.targets.iter().map(|step| self.recall_one(step, digest).map(Ok)).collect();
        let missing = self.targets.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_none());
        let missing: Vec<_> = missing.map(|(step, _)| step.target).collect();
        if !missing.is_empty() {
            WORKBENCH.with_borrow_mut(|Workbench { translator, packer }| {
                let mut slots = self.targets.iter().zip(&mut outcomes).filter(|(_, outcome)| outcome.is_none());
                let mut keep = |result: Result<Translation, Failure>| {
                    if let Some((step, slot)) = slots.next() {
                        *slot = Some(step.keep(digest, job, result.as_ref(), packer));
                    }
                };
                // A failure before the targets part, or a panic, is the failure of each target that is left.
                let result = translate::catching_panics(translator, |it| (self.compile)(it, job, &missing, &mut keep));
                if let Some(failure) = result.err() {
                    for _ in &missing {
                        keep(Err(failure.clone()));
                    }
                }
            });
        }
        let lost = || Err(crate::Error::Refused("internal error: a translation was lost".into()));
        outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(lost)).collect()
    }

    pub fn finish(&self) -> Result<()> {
        self.targets.iter().try_for_each(|step| step.store.finish())
    }

    fn recall_one(&self, step: &TargetStep, digest: Digest) -> Option<Outcome> {
        let (record, bulk): (Result<Translated, Failure>, _) = step.store.get(digest)?;
        let is_whole =
            |it: &Translated| it.blobs().iter().all(|&(start, blob)| read(&bulk, start, blob, &mut Vec::new()));
        let is_usable = self.trust == Trust::Cache || record.as_ref().map_or(true, is_whole);
        is_usable.then_some(Outcome { record, bulk, was_cached: true })
    }
}

impl TargetStep {
    fn keep(
        &self,
        digest: Digest,
        job: Job,
        result: Result<&Translation, &Failure>,
        packer: &mut Packer,
    ) -> Result<Outcome> {
        let mut result = result.map_err(Failure::clone);
        let is_patched = job.settings.patch.as_ref().is_some_and(|patch| patch.code(self.target).is_some());
        let validator = self.validator.as_ref().filter(|_| self.validates_all || is_patched);
        if let (Some(validator), Ok(translation)) = (validator, &result) {
            result = validator.judge(translation.code)?.and(result);
        }
        packer.bulk.clear();
        let record = result.map(|translation| packer.pack(self.target, translation));
        let bulk = self.store.put(digest, &record, &packer.bulk)?;
        Ok(Outcome { record, bulk, was_cached: false })
    }
}

#[derive(Default)]
struct Packer {
    compressor: Compressor,
    reflection: Vec<u8>,
    bulk: Vec<u8>,
}

impl Packer {
    fn pack(&mut self, target: Target, Translation { code, reflection }: &Translation) -> Translated {
        self.reflection.clear();
        reflection.encode(&mut self.reflection);
        let [code_part, reflection_part] = parts_of(target);
        let parts = [(code_part, *code), (reflection_part, &self.reflection)];
        let blobs = parts.map(|(part, plain)| self.compressor.append(part, plain, &mut self.bulk));
        Translated {
            blobs: blobs.map(|blob| [blob.stored_bytes, blob.plain_bytes, blob.checksum]),
            hash: join_hashes(checksum(code), checksum(&self.reflection)),
            losses: Tally::of(reflection.losses.iter().map(|loss| loss.message.as_str())),
            assumptions: assumptions(reflection),
            kernel: reflection.kernel,
            ports: Ports::of(reflection),
        }
    }
}

fn assumptions(reflection: &Reflection) -> Tally {
    let mut assumed: Vec<_> = reflection.assumptions.iter().map(|it| (it.kind, it.value)).collect();
    assumed.sort_unstable();
    let runs = assumed.chunk_by(|a, b| a == b);
    Tally::from_counts(runs.map(|run| (facts::describe(run[0].0, run[0].1), run.len() as u32)))
}

pub(super) fn join_hashes(first: u64, second: u64) -> u64 {
    checksum([first.to_le_bytes(), second.to_le_bytes()].as_flattened())
}

/// Fetches stored bytes, and says whether they are whole.
pub(super) fn read(bulk: &Bulk, start: u32, blob: Blob, stored: &mut Vec<u8>) -> bool {
    stored.resize(blob.stored_bytes as usize, 0);
    bulk.read(start, stored).is_ok() && blob.matches(stored)
}
