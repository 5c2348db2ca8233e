//! One job's results for each target, from the cache or from the compiler.
//!
//! Only a verdict on the input is cached: a translation, or the reason why the compiler or a validator refused it. A
//! panic, or a validator that died, says nothing about the shader.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use shaderlift_compiler::{Target, Translation, Translator};
use shaderlift_host::library::Key;
use shaderlift_host::library::format::Blob;
use shaderlift_host::reflection::{Kernel, Reflection};

use super::Request;
use crate::cache::{self, BlobFields, CacheCheck, Contents, Payload, Store};
use crate::digest::{Digest, digest};
use crate::library::Compressor;
use crate::link::StageIo;
use crate::output::LIBRARY;
use crate::report::{Output, Tally};
use crate::translate::{self, Compile, Form, Job};
use crate::validate::Validator;
use crate::{Failure, Result, chain, facts};

/// What is remembered of a translation. Its payload is the stored code and then the stored reflection.
#[derive(Serialize, Deserialize)]
pub(super) struct Translated {
    #[serde(with = "BlobFields")]
    pub code: Blob,
    #[serde(with = "BlobFields")]
    pub reflection: Blob,
    /// Of the code and the reflection, uncompressed.
    pub hash: u64,
    pub losses: Tally,
    pub assumptions: Tally,
    pub kernel: Kernel,
    pub stage_io: StageIo,
}

/// What became of one job for one target.
pub(super) struct Outcome {
    pub result: Result<Translated, Failure>,
    /// `None` for a failure.
    pub payload: Option<Payload>,
    pub was_cached: bool,
    /// The outcomes for [other input primitives](Form::Alternative).
    pub alternatives: Vec<Outcome>,
}

/// The cache's record of an [`Outcome`]: its result, and how many alternatives it has. Those have records of their own.
type Record<R> = (R, usize);

/// What a thread reuses from shader to shader.
#[derive(Default)]
struct WorkerState {
    translator: Translator,
    packer: Packer,
}

thread_local! {
    static WORKER_STATE: RefCell<WorkerState> = RefCell::default();
}

pub(super) struct CachedTranslator<'a> {
    compile: Compile,
    request: &'a Request,
    /// In the order of the request's targets.
    targets: Vec<TargetCache>,
}

struct TargetCache {
    target: Target,
    store: Store,
    /// It sees every output with `--validate`, and otherwise only patches.
    validator: Option<Validator>,
}

impl<'a> CachedTranslator<'a> {
    pub fn new(compile: Compile, request: &'a Request, check: CacheCheck) -> Result<Self> {
        let library = request.cache.as_ref().and_then(|folder| cache::library_beside(folder, LIBRARY));
        let mut targets = Vec::new();
        for &target in &request.targets {
            let needs_validator = request.validate || request.profile.patches().replace_code_of(target);
            let validator = needs_validator.then(|| Validator::find(target)).transpose()?;
            let version = if request.validate { validator.as_ref().map(Validator::version) } else { None };
            let store = match &request.cache {
                Some(folder) => {
                    let chain = digest(&(chain::for_translating(target), version));
                    Store::open(folder, target.name(), chain)?.with_payloads(library.clone(), check)
                }
                None => Store::scratch(&request.out),
            };
            targets.push(TargetCache { target, store, validator });
        }
        Ok(Self { compile, request, targets })
    }

    /// A job's outcomes, if the cache has all of them.
    pub fn recall(&self, digest: Digest) -> Option<Vec<Outcome>> {
        self.targets.iter().map(|cache| cache.recall(digest)).collect()
    }

    /// A job's outcomes, in the order of the targets. `key` is that of its shader.
    pub fn run(&self, key: Key, digest: Digest, job: Job) -> Result<Vec<Outcome>> {
        let recalled: Vec<_> = self.targets.iter().map(|cache| cache.recall(digest)).collect();
        let missing = self.targets.iter().zip(&recalled).filter(|(_, outcome)| outcome.is_none());
        let missing: Vec<&TargetCache> = missing.map(|(cache, _)| cache).collect();
        if missing.is_empty() {
            return Ok(recalled.into_iter().flatten().collect());
        }
        let mut made =
            WORKER_STATE.with_borrow_mut(|state| self.translate(state, key, digest, job, &missing))?.into_iter();
        Ok(recalled.into_iter().filter_map(|outcome| outcome.or_else(|| made.next())).collect())
    }

    pub fn finish(&self) -> Result<()> {
        for cache in &self.targets {
            cache.store.finish()?;
        }
        Ok(())
    }

    /// Returns an outcome for each of `caches`.
    fn translate(
        &self,
        state: &mut WorkerState,
        key: Key,
        digest: Digest,
        job: Job,
        caches: &[&TargetCache],
    ) -> Result<Vec<Outcome>> {
        let WorkerState { translator, packer } = state;
        let targets: Vec<Target> = caches.iter().map(|cache| cache.target).collect();
        let mut outcomes: Vec<Result<Outcome>> = Vec::with_capacity(caches.len());
        let mut keep = |cache: &TargetCache, digest: Digest, result: Result<Translation, Failure>, alternatives| {
            let result = self.validated(cache, job, result)?;
            cache.keep(key, digest, result, alternatives, packer)
        };
        let mut alternatives: Vec<Result<Outcome>> = Vec::new();
        let ending = translate::catching_panics(translator, |translator| {
            (self.compile)(translator, job, &targets, &mut |form, result| {
                let cache = caches[outcomes.len()];
                match form {
                    Form::Alternative => {
                        let digest = alternative_digest(digest, alternatives.len());
                        alternatives.push(keep(cache, digest, result, Vec::new()));
                    }
                    Form::Asked => {
                        let alternatives: Result<Vec<Outcome>> = alternatives.drain(..).collect();
                        outcomes.push(alternatives.and_then(|alternatives| keep(cache, digest, result, alternatives)));
                    }
                }
            })
        });
        if ending.is_err() && job.wants_alternatives {
            // The panic may have been an alternative's, which must not cost the shader itself.
            let plain = Job { wants_alternatives: false, ..job };
            let rest = self.translate(state, key, digest, plain, &caches[outcomes.len()..])?;
            return outcomes.into_iter().chain(rest.into_iter().map(Ok)).collect();
        }
        // A failure before the targets part ways, or a panic, is the failure of each target that is left.
        for cache in &caches[outcomes.len()..] {
            match &ending {
                Ok(Ok(())) => unreachable!("the compiler gives each target a result"),
                Ok(Err(failure)) => outcomes.push(keep(cache, digest, Err(failure.clone()), Vec::new())),
                Err(panic) => outcomes.push(Ok(Outcome {
                    result: Err(panic.clone()),
                    payload: None,
                    was_cached: false,
                    alternatives: Vec::new(),
                })),
            }
        }
        outcomes.into_iter().collect()
    }

    /// Validates a result if that is called for. A refusal takes its place.
    fn validated<'t>(
        &self,
        cache: &TargetCache,
        job: Job,
        result: Result<Translation<'t>, Failure>,
    ) -> Result<Result<Translation<'t>, Failure>> {
        let is_patched = job.settings.patch.as_ref().is_some_and(|patch| patch.code(cache.target).is_some());
        if let (Some(validator), Ok(translation)) = (&cache.validator, &result)
            && (self.request.validate || is_patched)
            && let Err(failure) = validator.judge(translation.code)?
        {
            // A tool that catches Ctrl-C may exit as if it had found a fault.
            self.request.check_interrupted()?;
            return Ok(Err(failure));
        }
        Ok(result)
    }
}

impl TargetCache {
    fn keep(
        &self,
        key: Key,
        digest: Digest,
        result: Result<Translation, Failure>,
        alternatives: Vec<Outcome>,
        packer: &mut Packer,
    ) -> Result<Outcome> {
        // A failed target may not have reached its alternatives, so it never has any.
        let alternatives = if result.is_ok() { alternatives } else { Vec::new() };
        packer.compressor.clear();
        let result = result.map(|translation| packer.pack(self.target, &translation));
        let contents = result.as_ref().ok().map(|it| Contents::new(key, it.code, it.reflection));
        let record: Record<_> = (&result, alternatives.len());
        let payload = self.store.put(digest, &record, contents.map(|it| (it, packer.compressor.stored())))?;
        Ok(Outcome { result, payload, was_cached: false, alternatives })
    }

    fn recall(&self, digest: Digest) -> Option<Outcome> {
        let ((result, count), payload) = self.store.get::<Record<_>>(digest)?;
        let alternatives = (0..count).map(|index| self.recall(alternative_digest(digest, index)));
        Some(Outcome { result, payload, was_cached: true, alternatives: alternatives.collect::<Option<_>>()? })
    }
}

fn alternative_digest(of_job: Digest, index: usize) -> Digest {
    digest(&(of_job, index))
}

/// Compresses a translation as the library will store it.
#[derive(Default)]
struct Packer {
    compressor: Compressor,
    reflection: Vec<u8>,
}

impl Packer {
    fn pack(&mut self, target: Target, Translation { code, reflection }: &Translation) -> Translated {
        self.reflection.clear();
        reflection.encode(&mut self.reflection);
        let parts = target.backend().parts();
        Translated {
            code: self.compressor.append(parts.code, code),
            reflection: self.compressor.append(parts.reflection, &self.reflection),
            hash: Output::hash_variant(code, &self.reflection),
            losses: Tally::of(reflection.losses.iter().map(|loss| loss.message.as_str())),
            assumptions: tally_assumptions(reflection),
            kernel: reflection.kernel,
            stage_io: StageIo::of(reflection),
        }
    }
}

fn tally_assumptions(reflection: &Reflection) -> Tally {
    let mut assumed: Vec<_> = reflection.assumptions.iter().map(|assumed| (assumed.kind, assumed.value)).collect();
    assumed.sort_unstable();
    let runs = assumed.chunk_by(|a, b| a == b);
    Tally::from_counts(runs.map(|run| (facts::describe(run[0].0, run[0].1), run.len() as u32)))
}
