//! `--loose`: a library's entries as one file each, for other tools to read.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use shaderlift_compiler::Target;
use shaderlift_host::Reflection;
use shaderlift_host::library::{Entry, Library};

use super::{LIBRARY, open_library};
use crate::files::Ledger;
use crate::{Error, Result};

const REFLECTION_FOLDER: &str = "reflection";

/// One loose file.
struct LooseFile {
    entry: Entry,
    /// The target whose code it holds, or `None` for a reflection.
    target: Option<Target>,
}

/// Writes out the library in `folder`. Returns the names that were taken by files of the user's.
pub(super) fn write(folder: &Path) -> Result<Vec<String>> {
    let library = open_library(folder)?;
    let files = files_of(&library);
    for name in files.iter().map(LooseFile::folder).collect::<FxHashSet<_>>() {
        let path = folder.join(name);
        fs::create_dir_all(&path).map_err(Error::writing(&path))?;
    }
    let ledger = Ledger::open(folder)?;
    let taken = files.par_iter().map(|file| match ledger.write(&file.name(), &file.content(folder, &library)?) {
        Ok(()) => Ok(None),
        Err(Error::InTheWay(_)) => Ok(Some(file.name())),
        Err(error) => Err(error),
    });
    taken.filter_map(Result::transpose).collect()
}

/// Removes the loose files of the library in `folder`. Returns the names of those that were edited, which stay.
pub(super) fn remove(folder: &Path) -> Result<Vec<String>> {
    let mut ledger = Ledger::open(folder)?;
    if ledger.is_empty() { remove_unrecorded(folder) } else { ledger.remove_all() }
}

/// Release 0.1.0 kept no ledger, and a user may delete one. The library itself then says what was written.
fn remove_unrecorded(folder: &Path) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    if folder.join(REFLECTION_FOLDER).is_dir()
        && let Ok(library) = open_library(folder)
    {
        for file in files_of(&library) {
            let path = folder.join(file.name());
            let Ok(present) = fs::read(&path) else { continue };
            if file.content(folder, &library).is_ok_and(|content| content == present) {
                fs::remove_file(&path).map_err(Error::writing(&path))?;
            } else {
                edited.push(file.name());
            }
        }
    }
    Ok(edited)
}

/// A variant has a file for each target's code, and one for the reflection of its first target.
fn files_of(library: &Library) -> Vec<LooseFile> {
    let mut files = Vec::new();
    let mut last_described = None;
    for entry in library.entries() {
        for target in Target::ALL {
            let parts = target.backend().parts();
            if entry.part == parts.code {
                files.push(LooseFile { entry, target: Some(target) });
            } else if entry.part == parts.reflection && last_described != Some((entry.key, entry.variant)) {
                last_described = Some((entry.key, entry.variant));
                files.push(LooseFile { entry, target: None });
            }
        }
    }
    files
}

impl LooseFile {
    fn folder(&self) -> &'static str {
        self.target.map_or(REFLECTION_FOLDER, Target::name)
    }

    /// Its path from the build's folder.
    fn name(&self) -> String {
        let folder = self.folder();
        let extension = self.target.map_or("json", |target| target.backend().extension());
        match self.entry {
            Entry { key, variant: 0, .. } => format!("{folder}/{key}.{extension}"),
            Entry { key, variant, .. } => format!("{folder}/{key}.{variant}.{extension}"),
        }
    }

    fn content(&self, folder: &Path, library: &Library) -> Result<Vec<u8>> {
        let bytes = library.read(&self.entry).map_err(|cause| Error::Library { path: folder.join(LIBRARY), cause })?;
        if self.target.is_some() {
            return Ok(bytes);
        }
        let reflection = Reflection::decode(&bytes).map_err(|error| Error::Refused(error.to_string()))?;
        serde_json::to_vec_pretty(&reflection).map_err(|error| Error::Refused(error.to_string()))
    }
}
