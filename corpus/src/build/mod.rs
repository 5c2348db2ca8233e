//! `build`: finds every shader, translates what the cache lacks, and publishes a library.
//!
//! A build goes through these phases:
//!
//! 1. Each input is read once, and its shaders are translated as they are found (`scheduler`). Their compressed
//!    outputs go to the cache's packs (`cached`), so only small records stay in memory.
//! 2. When all is found, the shaders that run together are linked, and some are translated again (`linking`).
//! 3. The records are put in key order, which gives the map and the library's index (`assemble`).
//! 4. The outputs are copied from the packs into the library, and the folder is published.
//! 5. A cache inside that folder gives up its own copies of them, and from then on finds them in the library.

mod assemble;
mod cached;
mod jobs;
mod linking;
mod scheduler;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use shaderlift_compiler::{RawMemory, Target};
use shaderlift_host::library::{ChainId, Key, Stamp};

use self::assemble::Assembly;
use self::scheduler::Scheduler;
use crate::cache::CacheCheck;
use crate::chain::Chain;
use crate::containers::{Coverage, SearchOptions, UserTools};
use crate::link::Links;
use crate::output::{self, LIBRARY, Record};
use crate::profile::Profile;
use crate::report::Map;
use crate::shard::Shard;
use crate::translate::{self, Compile};
use crate::{Error, Problem, Result, cache, containers, sync};

/// Room for the largest game, built to both targets by two chains.
pub const DEFAULT_CACHE_BYTES: u64 = 16 << 30;

/// What to build, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The files and folders to search.
    pub inputs: Vec<PathBuf>,
    /// The folder to publish in.
    pub out: PathBuf,
    /// What to translate to.
    pub targets: Vec<Target>,
    /// What the game and its host are like.
    pub profile: Profile,
    /// The user's own code, for inputs that we cannot unpack.
    pub tools: UserTools,
    /// How many threads to use. `None` means one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The cache's folder. With `None`, nothing is remembered.
    pub cache: Option<PathBuf>,
    /// The size that the cache is pruned to.
    pub cache_bytes: u64,
    /// The part of the game to build. `None` means all of it.
    pub shard: Option<Shard>,
    /// Whether output that an outside validator refuses is a failure.
    pub validate: bool,
    /// Whether each output is also written as a file of its own.
    pub loose: bool,
    /// Once this is set, the build saves what it has translated and publishes nothing.
    pub interrupted: Arc<AtomicBool>,
}

impl Request {
    /// Every target on all cores, with a cache inside `out`.
    pub fn new(inputs: Vec<PathBuf>, out: PathBuf) -> Self {
        Self {
            inputs,
            cache: Some(out.join("cache")),
            out,
            targets: Target::ALL.into(),
            profile: Profile::default(),
            tools: UserTools::default(),
            threads: None,
            cache_bytes: DEFAULT_CACHE_BYTES,
            shard: None,
            validate: false,
            loose: false,
            interrupted: Arc::default(),
        }
    }

    fn search_options(&self) -> SearchOptions {
        self.profile.search_options(self.tools.clone())
    }

    fn check_interrupted(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Whether a shader falls to this build's shard.
    fn holds(&self, key: Key) -> bool {
        self.shard.is_none_or(|shard| shard.holds(key))
    }
}

/// How far a build has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The size of the input files that are done.
    pub bytes_done: u64,
    /// The size of all input files.
    pub bytes: u64,
    /// The shaders found so far, repeats included.
    pub found: usize,
}

/// What a build did. Each row of the map is counted as one of `translated`, `cached` or failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The chain that the library is stamped with.
    pub chain: ChainId,
    /// The shaders as they occur, repeats included.
    pub found: usize,
    /// The distinct shaders for which the compiler ran.
    pub translated: usize,
    /// The distinct shaders that came wholly from the cache.
    pub cached: usize,
    /// A row for each distinct shader.
    pub map: Map,
    /// The files that are damaged or unreadable, and the shaders that lost their key to another.
    pub problems: Vec<Problem>,
    /// Where else the search may have missed shaders.
    pub coverage: Coverage,
    /// The parts of the profile that match no shader.
    pub unmatched: Vec<String>,
    /// The parts of the profile that match, and could not be applied in full.
    pub notes: Vec<String>,
    /// The loose files that do not match the library, because they are the user's.
    pub mismatched_files: Vec<Problem>,
}

/// Runs a build. `progress` is called from any thread.
pub fn build(request: &Request, progress: &(dyn Fn(Progress) + Sync)) -> Result<Summary> {
    build_with(translate::compile, request, progress)
}

fn build_with(compile: Compile, request: &Request, progress: &(dyn Fn(Progress) + Sync)) -> Result<Summary> {
    let mut request = request.clone();
    request.targets.sort();
    request.targets.dedup();
    output::ensure_replaceable(&request.out)?;

    let library_of_own_cache = || {
        let folder = request.cache.as_ref().filter(|folder| cache::lies_in(folder, &request.out))?;
        cache::library_beside(folder, LIBRARY)
    };
    // It stays readable once it has been replaced, so the cache can save what the new library lacks.
    let previous_library = library_of_own_cache();

    let pool = sync::thread_pool(request.threads)?;
    let attempt = |check| pool.install(|| attempt(compile, &request, check, progress));
    let summary = match attempt(CacheCheck::WhenCopied) {
        Err(Error::Write { cause, .. }) if cause.kind() == DAMAGED_CACHE => attempt(CacheCheck::WhenFound),
        result => result,
    };
    if let Some(folder) = request.cache.as_ref().filter(|folder| folder.is_dir()) {
        if summary.is_ok()
            && let Some(library) = library_of_own_cache()
        {
            // The outputs are published. If this fails, as on a full disk, the cache only stays larger or forgets.
            let _ = cache::compact(folder, previous_library.as_deref(), &library);
        }
        cache::prune(folder, request.cache_bytes).map_err(Error::writing(folder))?;
    }
    if summary.is_err() {
        // Ctrl-C reaches a running validator too, whose death may be what stopped the build.
        request.check_interrupted()?;
    }
    summary
}

/// How writing the library fails when a cached output turns out to be damaged.
const DAMAGED_CACHE: io::ErrorKind = io::ErrorKind::InvalidData;

fn attempt(
    compile: Compile,
    request: &Request,
    check: CacheCheck,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Summary> {
    let mut problems = Vec::new();
    let is_output = output::own_files(&request.out)?;
    let is_own = |path: &Path| is_output(path) || cache::is_cache_file(path);
    let files = containers::inputs::list(&request.inputs, &is_own, &mut problems)?;
    fs::create_dir_all(&request.out).map_err(Error::writing(&request.out))?;

    let mut scheduler = Scheduler::new(compile, request, check, files.iter().map(|file| file.length).sum(), progress)?;
    let search_and_link = || -> Result<_> {
        let visit = |finder: &_, input: &_, file: &containers::OpenFile| scheduler.visit(finder, input, file);
        let mut searched = containers::search_files(files, &request.search_options(), problems, visit)?;
        let notes = linking::link(request, &mut searched, &mut scheduler)?;
        Ok((searched, notes))
    };
    let linked = search_and_link();
    // Whatever stopped the search, the cache keeps what was translated.
    let finished = scheduler.finish();
    let (searched, notes) = linked?;
    let (links, outcomes) = finished?;
    if searched.files.iter().all(|(_, occurrences)| occurrences.is_empty()) {
        return Err(searched.coverage.nothing_found(&searched.problems));
    }

    let direct_memory = request.profile.options().game.raw_memory == RawMemory::Direct;
    let stamp = Stamp::new(Chain::current().id(), shaderlift_host::abi::VERSION, direct_memory);
    let mut assembly = assemble::assemble(request, stamp, searched, &links, &outcomes);
    assembly.summary.notes.extend(notes);
    request.check_interrupted()?;

    let record = record_of(request, stamp, &assembly, &links);
    let Assembly { mut summary, library, .. } = assembly;
    summary.mismatched_files = output::publish(&request.out, &library, &summary.map, &record, request.loose)?;
    Ok(summary)
}

fn record_of(request: &Request, stamp: Stamp, assembly: &Assembly, links: &Links<Key>) -> Record {
    let summary = &assembly.summary;
    let problems = summary.problems.iter().map(|problem| format!("{}: {}", problem.source, problem.message));
    Record {
        format: Record::FORMAT,
        chain: stamp.chain.to_string(),
        targets: request.targets.iter().map(|target| target.name().into()).collect(),
        raw_memory: if stamp.direct_memory { "direct" } else { "lookup" }.into(),
        profile: request.profile.stable_hash(),
        found: assembly.found_hash.clone(),
        library: assembly.library.id(),
        shard: request.shard,
        inputs: request.inputs.iter().filter_map(|input| Some(input.canonicalize().ok()?.into())).collect(),
        key_skip: request.profile.key_skip().into(),
        joins: assembly.joins.iter().map(|&(front, back)| [front, back].map(|key| key.to_string())).collect(),
        ambiguous_keys: assembly.ambiguous_keys.iter().map(Key::to_string).collect(),
        settings: request.profile.transcript().clone(),
        linked: linking::settings(request, links),
        patches: request.profile.patches().folder.clone().map(Into::into),
        problems: summary.problems.clone(),
        coverage: summary.coverage.clone(),
        warnings: problems.chain(summary.unmatched.clone()).chain(summary.notes.clone()).collect(),
    }
}

#[cfg(test)]
#[path = "../../tests/unit/build.rs"]
mod tests;
