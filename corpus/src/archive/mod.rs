//! Pipeline archives: which pipelines a library calls for, and how the compiled ones are published.
//!
//! Apple's tools are driven from here. Vulkan needs a device, so the runner compiles for it.

mod file;
pub mod metal;
mod plan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use file::Contents;
pub use plan::{Member, Pipeline, Plan};
use serde::Serialize;
use shaderlift_host::library::archive::{Archive, FOLDER};

use crate::{Error, Result, open_library};

/// What one archive holds, and what it lacks.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub platform: String,
    /// Metal only: the shaders that have a metallib.
    pub metallibs: usize,
    pub pipelines: usize,
    /// Of the metallibs and pipelines, those that this run had to compile.
    pub compiled: usize,
    pub failures: Vec<Fault>,
    /// How many were not tried, by reason.
    pub left_out: BTreeMap<String, usize>,
}

/// A shader or pipeline that the platform's compiler refused.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fault {
    pub shaders: String,
    pub message: String,
}

/// Told how much of the named work is done, and how much there is. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(&str, usize, usize) + Sync);

/// The archives that were made of the very library in `folder`, by name. A stale or damaged one is passed over.
pub fn current(folder: &Path) -> Result<Vec<Archive>> {
    let library = open_library(folder)?;
    let archives = folder.join(FOLDER);
    let mut paths: Vec<PathBuf> = match archives.read_dir() {
        Ok(entries) => entries.filter_map(|entry| Some(entry.ok()?.path())).collect(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(Error::reading(&archives)(error)),
    };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "shl"));
    paths.sort();
    let archives = paths.iter().filter_map(|path| Archive::open(path).ok());
    Ok(archives.filter(|archive| archive.is_of(&library) && archive.entries().verify().is_ok()).collect())
}

/// A pool of `threads`, or of one for each core.
pub fn thread_pool(threads: Option<std::num::NonZeroUsize>) -> Result<rayon::ThreadPool> {
    // Drivers' compilers recurse as deep as a shader nests.
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).stack_size(16 << 20);
    builder.build().map_err(|error| Error::Refused(format!("cannot start threads: {error}")))
}
