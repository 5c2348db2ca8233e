//! Pipeline archives: which pipelines a library calls for, and how each platform compiles them ahead of time.

mod file;
pub mod metal;
mod pipelines;
#[cfg(feature = "vulkan")]
pub mod vulkan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use shaderlift_host::library::archive::{Archive, FOLDER};

use crate::output::open_library;
use crate::{Error, Result};

/// What one archive holds, and what it lacks.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The stem of the archive's file name.
    pub platform: String,
    /// How many shaders have a metallib. Only Metal has any.
    pub metallibs: usize,
    /// How many pipelines it holds.
    pub pipelines: usize,
    /// How many of the metallibs and pipelines this run had to compile.
    pub compiled: usize,
    /// What the platform's compiler refused.
    pub failures: Vec<Refusal>,
    /// How many were not tried, by reason.
    pub left_out: BTreeMap<String, usize>,
}

/// A shader or pipeline that the platform's compiler refused.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Refusal {
    /// The keys of its shaders.
    pub shaders: String,
    /// The compiler's message.
    pub message: String,
}

/// A function that is told the name of some work, how much of it is done, and how much there is. Any thread may call it.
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
