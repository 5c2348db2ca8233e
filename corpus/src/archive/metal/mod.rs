//! Drives Apple's tools: each shader to a metallib, and groups of pipelines to one archive for each GPU family.

mod dry_run;
mod groups;
mod script;
mod tools;
mod workshop;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_host::library::archive::{Archive, Platform, fact};
use shaderlift_host::library::{Library, Part};

pub use self::dry_run::dry_run;
pub use self::tools::{Os, Tools};
use self::workshop::Workshop;
use super::file::{Contents, Source};
use super::{Fault, Pipeline, Plan, Progress, Summary, thread_pool};
use crate::{Error, Result, open_library};

/// The first with Metal 4's archives.
pub const FIRST_OS_VERSION: u32 = 26;
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(1800);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// A build's folder.
    pub folder: PathBuf,
    pub os: Os,
    pub os_version: u32,
    /// Families such as `g13g`, each of letters and digits.
    pub gpus: Vec<String>,
    /// All cores if `None`.
    pub threads: Option<NonZeroUsize>,
    /// A cache that others may share, and that is never pruned. If `None`, one inside `folder`.
    pub cache: Option<PathBuf>,
    /// For each run of a tool.
    pub time_limit: Duration,
}

impl Request {
    pub fn new(folder: PathBuf, os: Os) -> Self {
        let os_version = FIRST_OS_VERSION;
        let gpus = vec![os.default_gpu().into()];
        Self { folder, os, os_version, gpus, threads: None, cache: None, time_limit: DEFAULT_TIME_LIMIT }
    }

    /// The request that would make an archive like this one, unless it is not for Metal.
    pub fn like(archive: &Archive, folder: &Path) -> Option<Self> {
        let name = archive.fact(fact::PLATFORM)?.strip_prefix("metal-")?;
        let (os, version) = Os::ALL.into_iter().find_map(|os| Some((os, name.strip_prefix(os.name())?)))?;
        let gpus = archive.gpus().map(gpu_name).collect::<Result<_, _>>().ok()?;
        Some(Self { os_version: version.parse().ok()?, gpus, ..Self::new(folder.into(), os) })
    }

    fn platform(&self) -> Platform {
        match self.os {
            Os::Macos => Platform::macos(self.os_version),
            Os::Ios => Platform::ios(self.os_version),
        }
    }
}

/// A GPU family's name, which goes into arguments and file names.
pub fn gpu_name(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let name = text.strip_prefix("applegpu_").unwrap_or(&text);
    let is_plain = !name.is_empty() && name.bytes().all(|letter| letter.is_ascii_alphanumeric());
    is_plain.then(|| name.into()).ok_or("a GPU family is letters and digits, such as g13g")
}

/// Publishes the archive. What `seeds` hold is not compiled again: they are archives of this library or of its shards.
pub fn archive(request: &Request, tools: &Tools, seeds: &[Archive], progress: Progress) -> Result<Summary> {
    let library = open_library(&request.folder)?;
    let platform = request.platform();
    let fits = |seed: &&Archive| seed.fact(fact::PLATFORM) == Some(&platform.to_string()) && tools.made(seed);
    let seeds: Vec<&Archive> = seeds.iter().filter(fits).collect();
    thread_pool(request.threads)?.install(|| {
        let mut plan = plan(&library)?;
        let workshop = Workshop::open(request, tools)?;
        let mut summary = Summary { platform: platform.to_string(), ..Summary::default() };
        let mut contents = Contents::new(&library, &platform);
        contents.add_fact(fact::TOOLS, tools);
        contents.add_fact(fact::GPUS, request.gpus.join(","));

        let metallibs = compile_shaders(&workshop, &library, &plan, &seeds, progress)?;
        for (member, metallib) in plan.members.iter().zip(&metallibs) {
            match metallib {
                Ok(name) => {
                    let source = Source::File(workshop.path(name));
                    contents.add(member.entry.key, member.entry.variant, Part::Metallib, source)?;
                    summary.metallibs += 1;
                }
                Err(message) => summary.failures.push(Fault { shaders: member.to_string(), message: message.clone() }),
            }
        }
        let lost =
            plan.pipelines.extract_if(.., |it| it.stages.iter().any(|&member| metallibs[member].is_err())).count();
        plan.leave_out("pipelines of shaders that did not compile", lost);

        let metallibs: Vec<String> = metallibs.into_iter().map(Result::unwrap_or_default).collect();
        let mut packed = Vec::new();
        for (list, gpu) in (0..).zip(&request.gpus) {
            let (mut ids, mut pieces) = inherit(&seeds, gpu)?;
            let missing = plan.pipelines.iter().filter(|pipeline| ids.binary_search(&pipeline.id).is_err()).collect();
            let lowered = groups::lower_all(&workshop, &plan, &metallibs, missing, gpu, progress)?;
            ids.extend(lowered.ids);
            pieces.extend(lowered.pieces.into_iter().map(PathBuf::from));
            summary.failures.extend(lowered.failures);
            summary.pipelines += ids.len();
            contents.add_pipelines(list, ids)?;
            packed.push(workshop.pack(&pieces)?);
            contents.add_metal_pipelines(gpu, packed[usize::from(list)].as_deref().map(Path::to_owned));
        }
        contents.publish(&request.folder)?;
        // A seed's pipelines keep no piece in use, and the next build will want those pieces again.
        if seeds.is_empty() {
            workshop.prune();
        }
        (summary.compiled, summary.left_out) = (workshop.compiled(), plan.left_out);
        Ok(summary)
    })
}

fn plan(library: &Library) -> Result<Plan> {
    let mut plan = Plan::new(library, Target::Msl)?;
    let needs_layout =
        |pipeline: &mut Pipeline| script::needs_vertex_layout(&plan.members[pipeline.stages[0]].reflection);
    let count = plan.pipelines.extract_if(.., needs_layout).count();
    plan.leave_out("pipelines that need a vertex layout, for want of the fact vertex_fetch", count);
    Ok(plan)
}

/// Each member's file in the workshop, or the compiler's complaint.
fn compile_shaders(
    workshop: &Workshop,
    library: &Library,
    plan: &Plan,
    seeds: &[&Archive],
    progress: Progress,
) -> Result<Vec<Result<String, String>>> {
    let done = AtomicUsize::new(0);
    let metallibs = plan.members.par_iter().with_max_len(1).map(|member| {
        let known = || seeds.iter().find_map(|seed| seed.metallib(member.entry.key, member.entry.variant).ok()?);
        let metallib = workshop.metallib(&member.code(library)?, member.reflection.needs.metal_version, known);
        progress("shaders", done.fetch_add(1, Relaxed) + 1, plan.members.len());
        metallib
    });
    metallibs.collect()
}

/// The pipelines that the seeds hold for a GPU, in order, and their files.
fn inherit(seeds: &[&Archive], gpu: &str) -> Result<(Vec<u64>, Vec<PathBuf>)> {
    let mut ids = Vec::new();
    let mut pieces = Vec::new();
    for seed in seeds {
        let Some((list, path)) = seed.gpus().position(|own| own == gpu).zip(seed.metal_pipelines(gpu)) else {
            continue;
        };
        ids.extend(seed.pipelines(list as u16).map_err(|cause| Error::Library { path: path.clone(), cause })?);
        pieces.push(path.canonicalize().map_err(Error::reading(&path))?);
    }
    ids.sort_unstable();
    ids.dedup();
    Ok((ids, pieces))
}
