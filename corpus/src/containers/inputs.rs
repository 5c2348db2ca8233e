//! Lists the files under a search's inputs.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::Problem;
use super::unreal::iostore;
use crate::{Error, Result};

pub(crate) struct InputFile {
    pub path: PathBuf,
    /// The path from the input that it lies under, with `/` on every system.
    pub name: String,
    /// The bytes that its search covers. For an IoStore container that includes its partitions.
    pub length: u64,
    pub(super) own_length: u64,
    /// For `NAME.bin`, the `NAME.json` beside it.
    pub sidecar: Option<PathBuf>,
}

impl InputFile {
    fn new(path: PathBuf, name: String, length: u64) -> Self {
        Self { path, name, length, own_length: length, sidecar: None }
    }
}

/// Every regular file under `inputs`, largest first, so that no thread starts a long job last.
///
/// Links are followed. A file in a folder is left out if `is_own` says that a build wrote it. No folder is left out,
/// whatever its name, since users keep their own files in and around a build's.
pub(crate) fn list(
    inputs: &[PathBuf],
    is_own: &dyn Fn(&Path) -> bool,
    problems: &mut Vec<Problem>,
) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for input in inputs {
        if input.metadata().map_err(Error::reading(input))?.is_dir() {
            files.extend(list_folder(input, is_own, problems));
        } else {
            files.extend(named_file(input, inputs)?);
        }
    }
    fold_partitions(&mut files);
    files.sort_unstable_by(|a, b| b.length.cmp(&a.length).then_with(|| a.name.cmp(&b.name)));
    Ok(files)
}

/// The file to search for an input that is no folder. An IoStore partition stands for its container.
fn named_file(input: &Path, all_inputs: &[PathBuf]) -> Result<Option<InputFile>> {
    let toc = has_extension(input, "ucas").then(|| iostore::toc_path(input)).filter(|toc| toc.is_file());
    if toc.as_ref().is_some_and(|toc| all_inputs.contains(toc)) {
        return Ok(None);
    }
    let path = toc.unwrap_or_else(|| input.into());
    let length = path.metadata().map_err(Error::reading(&path))?.len();
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut file = InputFile::new(path, name, length);
    if has_extension(input, "bin") {
        let mut sidecars = ["json", "JSON", "Json"].into_iter().map(|extension| input.with_extension(extension));
        file.sidecar = sidecars.find(|path| path.is_file());
    }
    Ok(Some(file))
}

fn list_folder(folder: &Path, is_own: &dyn Fn(&Path) -> bool, problems: &mut Vec<Problem>) -> Vec<InputFile> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).follow_links(true) {
        let listed = entry.and_then(|entry| {
            if entry.file_type().is_file() && !is_own(entry.path()) {
                let length = entry.metadata()?.len();
                let name = relative_name(entry.path(), folder);
                files.push(InputFile::new(entry.into_path(), name, length));
            }
            Ok(())
        });
        // A link to a folder above it leads to nothing that is not searched anyway.
        if let Err(error) = listed
            && error.loop_ancestor().is_none()
        {
            let source = relative_name(error.path().unwrap_or(folder), folder);
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            problems.push(Problem { source, message: format!("it cannot be read: {cause}") });
        }
    }
    attach_sidecars(&mut files);
    files
}

fn attach_sidecars(files: &mut [InputFile]) {
    let sidecars =
        files.iter().filter_map(|file| Some((without_extension(&file.path, "json")?.to_vec(), file.path.clone())));
    let sidecars: FxHashMap<Vec<u8>, PathBuf> = sidecars.collect();
    for file in files {
        file.sidecar = without_extension(&file.path, "bin").and_then(|stem| sidecars.get(stem)).cloned();
    }
}

/// Drops the IoStore partitions that are searched through their container, and counts their bytes with it.
fn fold_partitions(files: &mut Vec<InputFile>) {
    let mut folded = FxHashSet::default();
    for toc in files.iter_mut().filter(|file| has_extension(&file.path, "utoc")) {
        for partition in iostore::partition_paths(&toc.path) {
            toc.length += partition.metadata().map_or(0, |file| file.len());
            folded.insert(partition);
        }
    }
    if !folded.is_empty() {
        files.retain(|file| !folded.contains(&file.path));
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    without_extension(path, extension).is_some()
}

/// The bytes of a path up to its extension, if it has this one in any letter case.
fn without_extension<'a>(path: &'a Path, extension: &str) -> Option<&'a [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let (rest, found) = bytes.split_at(bytes.len().checked_sub(extension.len())?);
    rest.strip_suffix(b".").filter(|_| found.eq_ignore_ascii_case(extension.as_bytes()))
}

fn relative_name(path: &Path, root: &Path) -> String {
    // The walk joins names to the root as it was given, so comparing bytes is enough, and far quicker.
    let bytes = path.as_os_str().as_encoded_bytes();
    let relative = bytes.strip_prefix(root.as_os_str().as_encoded_bytes()).filter(|rest| !rest.is_empty());
    let name = String::from_utf8_lossy(relative.unwrap_or(bytes));
    name.trim_start_matches(std::path::is_separator).replace(std::path::MAIN_SEPARATOR, "/")
}
