//! `build`: finds every shader, translates what the cache lacks, and publishes a library.
//!
//! Each input is read once. Its shaders are translated as they are found, and their compressed outputs go to the
//! cache's packs (`work`). Only small records stay in memory. When all is found, shaders are fitted to their
//! partners (`link`), the records are put in key order (`assemble`), and the outputs are copied into the library.

mod assemble;
mod link;
mod shard;
mod step;
#[cfg(test)]
mod tests;
mod validate;
mod work;

use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use shaderlift_compiler::{RawMemory, Target};
use shaderlift_host::library::{ChainId, Part, Stamp};
pub use shard::Shard;
pub use validate::Validator;

use crate::chain::Chain;
use crate::containers::{self, Problem};
use crate::map::Map;
use crate::output::publish::Publication;
use crate::output::record::Record;
use crate::output::{self, LIBRARY, loose};
use crate::profile::Profile;
use crate::translate::{self, Compile};
use crate::{Error, Result, cache};
use assemble::Assembly;
use work::Work;

/// Room for the largest game, built to both targets by two chains.
pub const DEFAULT_CACHE_BYTES: u64 = 16 << 30;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Files and folders.
    pub inputs: Vec<PathBuf>,
    pub out: PathBuf,
    pub targets: Vec<Target>,
    pub profile: Profile,
    /// All cores if `None`.
    pub threads: Option<NonZeroUsize>,
    /// Nothing is remembered if `None`.
    pub cache: Option<PathBuf>,
    pub cache_bytes: u64,
    pub shard: Option<Shard>,
    /// Whether output that an outside validator refuses is a failure.
    pub validate: bool,
    /// Whether each output is also written as a file of its own.
    pub loose: bool,
    /// Once set, the build saves what it has translated and publishes nothing.
    pub interrupted: Arc<AtomicBool>,
}

impl Request {
    /// Both targets on all cores, with a cache inside `out`.
    pub fn new(inputs: Vec<PathBuf>, out: PathBuf) -> Self {
        Self {
            inputs,
            cache: Some(out.join("cache")),
            out,
            targets: Target::ALL.into(),
            profile: Profile::default(),
            threads: None,
            cache_bytes: DEFAULT_CACHE_BYTES,
            shard: None,
            validate: false,
            loose: false,
            interrupted: Arc::default(),
        }
    }

    fn go_on(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Of the input files, those that are done and all.
    pub bytes_done: u64,
    pub bytes: u64,
    pub found: usize,
}

/// What a build did. Each row of the map is counted as one of `translated`, `cached` or failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    pub chain: ChainId,
    /// Shaders as they occur, repeats included.
    pub found: usize,
    pub translated: usize,
    pub cached: usize,
    pub map: Map,
    /// Files that could not be searched, and shaders that lost their key to another.
    pub problems: Vec<Problem>,
    /// Parts of the profile that match nothing.
    pub unmatched: Vec<String>,
}

/// Runs a build. `progress` is called from any thread.
pub fn build(request: &Request, progress: &(dyn Fn(Progress) + Sync)) -> Result<Summary> {
    build_with(translate::compile, request, progress)
}

fn build_with(compile: Compile, request: &Request, progress: &(dyn Fn(Progress) + Sync)) -> Result<Summary> {
    let mut request = request.clone();
    request.targets.sort();
    request.targets.dedup();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(request.threads.map_or(0, usize::from)).stack_size(16 << 20);
    let pool = pool.build().map_err(|error| Error::Refused(format!("cannot start threads: {error}")))?;

    let attempt = |trust| pool.install(|| attempt(compile, &request, trust, progress));
    let summary = match attempt(Trust::Cache) {
        Err(Error::Write { cause, .. }) if cause.kind() == DAMAGED => attempt(Trust::Nothing),
        result => result,
    };
    if let Some(folder) = request.cache.as_ref().filter(|folder| folder.is_dir()) {
        cache::prune(folder, request.cache_bytes).map_err(Error::writing(folder))?;
    }
    summary
}

/// Cached outputs are first read when they are copied into the library. If one turns out to be damaged then, the
/// build starts again, checking each as it is looked up and translating those that fail.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Cache,
    Nothing,
}

const DAMAGED: io::ErrorKind = io::ErrorKind::InvalidData;

fn attempt(compile: Compile, request: &Request, trust: Trust, progress: &(dyn Fn(Progress) + Sync)) -> Result<Summary> {
    let mut problems = Vec::new();
    let own_folders: Vec<_> = [&request.out].into_iter().chain(&request.cache).map(PathBuf::as_path).collect();
    let files = containers::inputs::list(&request.inputs, &own_folders, &mut problems)?;
    fs::create_dir_all(&request.out).map_err(Error::writing(&request.out))?;

    let mut work = Work::new(compile, request, trust, files.iter().map(|file| file.length).sum(), progress)?;
    let visit = |finder: &_, input: &_, file: &containers::OpenFile| work.visit(finder, input, file);
    let searched = containers::search_files(files, request.profile.key_skip(), problems, visit);
    let searched = searched.and_then(|mut searched| link::link(request, &mut searched, &mut work).map(|()| searched));
    let links = std::mem::take(&mut work.links);
    // Whatever stopped the search, the cache keeps what was translated.
    let outcomes = work.finish();
    let searched = searched?;
    let outcomes = outcomes?;
    if searched.files.iter().all(|(_, sightings)| sightings.is_empty()) {
        return Err(Error::NothingFound { problems: searched.problems });
    }

    let direct_memory = request.profile.options().game.raw_memory == RawMemory::Direct;
    let stamp = Stamp::new(Chain::current().id(), shaderlift_host::abi::VERSION, direct_memory);
    let assembly = assemble::assemble(request, stamp, searched, &links, &outcomes);
    request.go_on()?;
    publish(request, stamp, &assembly, &links)?;
    Ok(assembly.summary)
}

fn publish(
    request: &Request,
    stamp: Stamp,
    Assembly { summary, layout }: &Assembly,
    links: &link::Links,
) -> Result<()> {
    let record = Record {
        chain: stamp.chain.to_string(),
        targets: request.targets.iter().map(|target| target.name().into()).collect(),
        raw_memory: if stamp.direct_memory { "direct" } else { "lookup" }.into(),
        profile: format!("{:016x}", cache::digest(&request.profile) as u64),
        shard: request.shard,
        inputs: request.inputs.iter().filter_map(|input| Some(input.canonicalize().ok()?.into())).collect(),
        settings: request.profile.transcript().clone(),
        linked: links.settings(request),
        key_skip: request.profile.key_skip().into(),
        warnings: summary
            .problems
            .iter()
            .map(|it| format!("{}: {}", it.source, it.message))
            .chain(summary.unmatched.clone())
            .collect(),
        ..Record::default()
    };

    let mut publication = Publication::begin(&request.out)?;
    // The map is written after the library, so a library that is older has not been written to since.
    let modified = |name: &str| fs::metadata(request.out.join(name)).and_then(|file| file.modified()).ok();
    let is_untouched = request.cache.is_some()
        && modified(LIBRARY).zip(modified(output::MAP)).is_some_and(|(library, map)| library < map);
    if !layout.is_at(&request.out.join(LIBRARY), is_untouched) {
        publication.stage(LIBRARY, |file| {
            layout.write(file, |entry, (bulk, start), stored| match step::read(bulk, *start, entry.blob, stored) {
                true => Ok(()),
                false => Err(io::Error::new(DAMAGED, "what was written to the cache does not read back")),
            })
        })?;
    }
    output::stage_descriptions(&mut publication, &summary.map, &record)?;
    publication.commit()?;

    if request.loose {
        let parts: Vec<_> = request.targets.iter().map(|&target| parts_of(target)[0]).collect();
        loose::write(&request.out, &output::open_library(&request.out)?, &parts)?;
    }
    Ok(())
}

/// The parts of a library that hold a target's code and its reflection.
pub fn parts_of(target: Target) -> [Part; 2] {
    match target {
        Target::Spirv => [Part::Spirv, Part::SpirvReflection],
        Target::Msl => [Part::Msl, Part::MslReflection],
    }
}
