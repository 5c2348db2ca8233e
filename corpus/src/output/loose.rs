//! `--loose`: a library's entries as one file each, for other tools to read.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use shaderlift_host::Reflection;
use shaderlift_host::library::{Entry, Key, Library, Part};

use super::LIBRARY;
use crate::{Error, Result};

/// The folder and extension of a part's files.
fn kind(part: Part) -> (&'static str, &'static str) {
    match part {
        Part::Spirv => ("spirv", "spv"),
        Part::Msl => ("msl", "metal"),
        _ => ("reflection", "json"),
    }
}

/// Writes out `library`, and removes files of the given code `parts` that an earlier build left.
pub(crate) fn write(folder: &Path, library: &Library, parts: &[Part]) -> Result<()> {
    // There is one reflection file for a shader: that of its first target.
    let mut described = FxHashSet::default();
    let files: Vec<_> = library
        .entries()
        .filter(|entry| parts.contains(&entry.part) || described.insert((entry.key, entry.variant)))
        .map(|entry| (path_of(folder, &entry), entry))
        .collect();

    let wanted: FxHashSet<_> = files.iter().map(|(path, _)| path.as_path()).collect();
    for (name, extension) in parts.iter().chain(&[Part::SpirvReflection]).map(|&part| kind(part)) {
        let folder = folder.join(name);
        for file in fs::create_dir_all(&folder).and_then(|()| fs::read_dir(&folder)).map_err(Error::writing(&folder))? {
            let path = file.map_err(Error::reading(&folder))?.path();
            if is_ours(&path, extension) && !wanted.contains(path.as_path()) {
                fs::remove_file(&path).map_err(Error::writing(&path))?;
            }
        }
    }

    files.par_iter().try_for_each(|(path, entry)| {
        let mut bytes = library.read(entry).map_err(|cause| Error::Library { path: folder.join(LIBRARY), cause })?;
        if !parts.contains(&entry.part) {
            let reflection = Reflection::decode(&bytes).map_err(|error| Error::Refused(error.to_string()))?;
            bytes = serde_json::to_vec_pretty(&reflection).map_err(|error| Error::writing(path)(error.into()))?;
        }
        fs::write(path, bytes).map_err(Error::writing(path))
    })
}

fn path_of(folder: &Path, entry: &Entry) -> PathBuf {
    let (name, extension) = kind(entry.part);
    folder.join(name).join(match entry.variant {
        0 => format!("{}.{extension}", entry.key),
        variant => format!("{}.{variant}.{extension}", entry.key),
    })
}

fn is_ours(path: &Path, extension: &str) -> bool {
    let has_key = path.file_prefix().and_then(|stem| stem.to_str()).is_some_and(|stem| stem.parse::<Key>().is_ok());
    has_key && path.extension().is_some_and(|found| found == extension)
}
