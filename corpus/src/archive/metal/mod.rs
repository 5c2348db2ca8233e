//! Drives Apple's tools: each shader becomes a metallib, and the pipelines become one archive for each GPU family.

mod dry_run;
mod groups;
mod script;
mod tool_cache;
mod tools;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rayon::prelude::*;
use shaderlift_compiler::Target;
use shaderlift_host::Stage;
use shaderlift_host::library::archive::{Archive, Platform, fact};
use shaderlift_host::library::{Entry, Library, Part};
use shaderlift_host::reflection::Builtins;

pub use self::dry_run::dry_run;
use self::tool_cache::{ToolCache, ToolOutput};
pub use self::tools::{Os, Tools};
use super::file::{Contents, Source};
use super::pipelines::{Grouping, Pipeline, PipelineList};
use super::{Progress, Refusal, Summary};
use crate::output::open_library;
use crate::{Error, Result, sync};

/// The first version of macOS and iOS with Metal 4's archives.
pub const FIRST_OS_VERSION: u32 = 26;
/// How long one run of a tool may take, unless the user gives another limit.
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(1800);
/// Offsets within a file's code for one GPU stop at 4 GiB, and packing adds to what the pieces take.
pub const DEFAULT_PART_BYTES: u64 = 7 << 29;

/// Metal compiles whole pipelines.
const GROUPING: Grouping = Grouping {
    target: Target::Msl,
    joins: |producer, consumer| {
        matches!((producer, consumer), (Stage::Vertex | Stage::Mesh, Stage::Fragment) | (Stage::Task, Stage::Mesh))
    },
    is_complete: |stages| matches!(stages, [Stage::Compute] | [_, .., Stage::Fragment]),
};

/// What to archive, and for which systems.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// A build's folder.
    pub folder: PathBuf,
    /// The system that will load the archive.
    pub os: Os,
    /// That system's major version.
    pub os_version: u32,
    /// GPU families such as `g13g`, each as [`gpu_name`] returns it.
    pub gpus: Vec<String>,
    /// How many tools to run at a time. `None` means one for each core.
    pub threads: Option<NonZeroUsize>,
    /// A cache that others may share, and that is never pruned. With `None`, the cache is inside `folder`.
    pub cache: Option<PathBuf>,
    /// How long one run of a tool may take.
    pub time_limit: Duration,
    /// The size past which a GPU's pipelines go to a further file.
    pub part_bytes: u64,
}

impl Request {
    /// For the first version of `os` that has archives, and for its usual GPU.
    pub fn new(folder: PathBuf, os: Os) -> Self {
        Self {
            folder,
            os,
            os_version: FIRST_OS_VERSION,
            gpus: vec![os.default_gpu().into()],
            threads: None,
            cache: None,
            time_limit: DEFAULT_TIME_LIMIT,
            part_bytes: DEFAULT_PART_BYTES,
        }
    }

    /// For the Mac that this runs on. Where that is no Mac, or the archive is for iOS, it is as [`Self::new`].
    pub fn for_this_machine(folder: PathBuf, os: Os) -> Self {
        let mut request = Self::new(folder, os);
        if os == Os::Macos {
            request.os_version = tools::running_os_version().unwrap_or_default().max(FIRST_OS_VERSION);
            request.gpus = tools::running_gpu().map_or(request.gpus, |gpu| vec![gpu]);
        }
        request
    }

    /// The request that would make an archive like this one, or `None` if it is not for Metal.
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

/// Checks and normalises the name of a GPU family, which goes into arguments and file names.
pub fn gpu_name(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let name = text.strip_prefix("applegpu_").unwrap_or(&text);
    let is_plain = !name.is_empty() && name.bytes().all(|letter| letter.is_ascii_alphanumeric());
    is_plain.then(|| name.into()).ok_or("a GPU family is letters and digits, such as g13g")
}

/// Publishes the archive. `seeds` are archives of this library or of its shards, and what they hold is not compiled again.
pub fn archive(request: &Request, tools: &Tools, seeds: &[Archive], progress: Progress) -> Result<Summary> {
    let platform = request.platform().to_string();
    let fits = |seed: &&Archive| seed.fact(fact::PLATFORM) == Some(&platform) && tools.made(seed);
    let seeds: Vec<&Archive> = seeds.iter().filter(fits).collect();
    sync::thread_pool(request.threads)?.install(|| compile_and_publish(request, tools, &seeds, progress))
}

fn compile_and_publish(request: &Request, tools: &Tools, seeds: &[&Archive], progress: Progress) -> Result<Summary> {
    let library = open_library(&request.folder)?;
    let platform = request.platform();
    let mut list = list_pipelines(&library)?;
    let cache = ToolCache::open(request, tools)?;
    let mut summary = Summary { platform: platform.to_string(), ..Summary::default() };
    let mut contents = Contents::new(&library, &platform);
    contents.add_fact(fact::TOOLS, tools);
    contents.add_fact(fact::GPUS, request.gpus.join(","));

    let metallibs = compile_shaders(&cache, &library, &list, seeds, progress)?;
    for (member, metallib) in list.members.iter().zip(&metallibs) {
        match metallib {
            Ok(name) => {
                contents.add(member.entry.key, member.entry.variant, Part::Metallib, Source::File(cache.path(name)))?;
                summary.metallibs += 1;
            }
            Err(message) => summary.failures.push(Refusal { shaders: member.to_string(), message: message.clone() }),
        }
    }
    let lacks_a_metallib = |pipeline: &mut Pipeline| pipeline.stages.iter().any(|&member| metallibs[member].is_err());
    let lost = list.pipelines.extract_if(.., lacks_a_metallib).count();
    list.leave_out("pipelines of shaders that did not compile", lost);

    let metallibs: Vec<String> = metallibs.into_iter().map(Result::unwrap_or_default).collect();
    // These are temporary files, which must last until the archive is published.
    let mut packed_files = Vec::new();
    for (index, gpu) in (0..).zip(&request.gpus) {
        let (mut ids, mut pieces) = inherit(seeds, gpu)?;
        let missing = list.pipelines.iter().filter(|pipeline| ids.binary_search(&pipeline.id).is_err()).collect();
        let lowered = groups::lower_all(&cache, &list, &metallibs, missing, gpu, progress)?;
        ids.extend(lowered.ids);
        pieces.extend(lowered.pieces.into_iter().map(PathBuf::from));
        summary.failures.extend(lowered.failures);
        summary.pipelines += ids.len();
        contents.add_pipelines(index, ids)?;
        let sizes = pieces.iter().map(|piece| cache.size_of(piece)).collect::<Result<Vec<_>>>()?;
        let parts = split_into_parts(&sizes, request.part_bytes)?.into_iter().map(|part| cache.pack(&pieces[part]));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        contents.add_metal_parts(gpu, &parts);
        packed_files.push(parts);
    }
    contents.publish(&request.folder)?;
    // Pipelines from a seed use no piece of the cache, though the next library will want those pieces again.
    if seeds.is_empty() && request.cache.is_none() {
        cache.remove_unused();
    }
    summary.compiled = cache.compiled();
    summary.left_out = list.left_out;
    Ok(summary)
}

fn list_pipelines(library: &Library) -> Result<PipelineList> {
    let mut list = PipelineList::new(library, &GROUPING)?;
    let needs_layout =
        |pipeline: &mut Pipeline| script::needs_vertex_layout(&list.members[pipeline.stages[0]].reflection);
    let count = list.pipelines.extract_if(.., needs_layout).count();
    list.leave_out("pipelines that need a vertex layout, for want of the fact vertex_fetch", count);

    // A pipeline that is specialized from an archived one is reported to give every primitive the number 0.
    let reads_primitive_id = |&member: &usize| {
        let shader = &list.members[member].reflection;
        shader.stage == Stage::Fragment && shader.interface.reads.contains(Builtins::PRIMITIVE_ID)
    };
    let count = list.pipelines.extract_if(.., |pipeline| pipeline.stages.iter().any(reads_primitive_id)).count();
    list.leave_out("pipelines that read the primitive ID, which a host must compile whole", count);
    Ok(list)
}

/// Splits pieces of these sizes into runs that each fit `limit`, unless one piece alone does not.
fn split_into_parts(sizes: &[u64], limit: u64) -> Result<Vec<Range<usize>>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut filled = 0;
    for (index, &size) in sizes.iter().enumerate() {
        filled += size;
        match parts.last_mut() {
            Some(part) if filled <= limit => part.end += 1,
            _ => {
                parts.push(index..index + 1);
                filled = size;
            }
        }
    }
    match u8::try_from(parts.len()) {
        Ok(_) => Ok(parts),
        Err(_) => {
            Err(Error::Refused(format!("an archive has at most {} parts for a GPU; raise --part-bytes", u8::MAX)))
        }
    }
}

/// Returns each member's metallib, or the compiler's complaint.
fn compile_shaders(
    cache: &ToolCache,
    library: &Library,
    list: &PipelineList,
    seeds: &[&Archive],
    progress: Progress,
) -> Result<Vec<ToolOutput>> {
    let done = AtomicUsize::new(0);
    let metallibs = list.members.par_iter().with_max_len(1).map(|member| {
        let Entry { key, variant, .. } = member.entry;
        let from_a_seed = || seeds.iter().find_map(|seed| seed.entries().get(key, variant, Part::Metallib).ok()?);
        let metallib = cache.metallib(&member.code(library)?, member.reflection.needs.metal_version, from_a_seed);
        progress("shaders", done.fetch_add(1, Relaxed) + 1, list.members.len());
        metallib
    });
    metallibs.collect()
}

/// Returns the sorted ids of the pipelines that the seeds hold for a GPU, and the files that hold them.
fn inherit(seeds: &[&Archive], gpu: &str) -> Result<(Vec<u64>, Vec<PathBuf>)> {
    let mut ids = Vec::new();
    let mut pieces = Vec::new();
    for seed in seeds {
        let parts = seed.metal_parts(gpu);
        if let (Some(index), Some(first)) = (seed.gpus().position(|own| own == gpu), parts.first()) {
            ids.extend(seed.pipelines(index as u16).map_err(Error::in_library(first))?);
        }
        for part in parts {
            pieces.push(part.canonicalize().map_err(Error::reading(&part))?);
        }
    }
    ids.sort_unstable();
    ids.dedup();
    Ok((ids, pieces))
}
