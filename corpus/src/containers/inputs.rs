//! Lists the files under a build's inputs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::Problem;
use crate::{Error, Result};

pub(crate) struct InputFile {
    pub path: PathBuf,
    /// The path from the input that it lies under, with `/` on every system.
    pub name: String,
    pub length: u64,
    /// For `NAME.bin`, the `NAME.json` beside it.
    pub sidecar: Option<PathBuf>,
}

/// Every regular file under `inputs`, largest first, so that no thread starts a long job last.
///
/// Links are followed. The folders in `excluded` (a build's own output) are not entered.
pub(crate) fn list(inputs: &[PathBuf], excluded: &[&Path], problems: &mut Vec<Problem>) -> Result<Vec<InputFile>> {
    let excluded: Vec<_> = excluded.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let is_excluded = |folder: &Path| {
        let resembles = excluded.iter().any(|known| known.file_name() == folder.file_name());
        resembles && folder.canonicalize().is_ok_and(|folder| excluded.contains(&folder))
    };

    let mut files = Vec::new();
    for input in inputs {
        let metadata = input.metadata().map_err(Error::reading(input))?;
        if !metadata.is_dir() {
            let name = input.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let sidecars = ["json", "JSON"].into_iter().map(|extension| input.with_extension(extension));
            let sidecar = sidecars.filter(|_| has_extension(input, "bin")).find(|path| path.is_file());
            files.push(InputFile { path: input.clone(), name, length: metadata.len(), sidecar });
            continue;
        }

        let first = files.len();
        let walk = WalkDir::new(input).min_depth(1).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| !(entry.file_type().is_dir() && is_excluded(entry.path()))) {
            let file = entry.and_then(|entry| match entry.file_type().is_file() {
                true => Ok(Some((entry.metadata()?.len(), entry.into_path()))),
                false => Ok(None),
            });
            match file {
                Ok(Some((length, path))) => {
                    files.push(InputFile { name: relative_name(&path, input), path, length, sidecar: None });
                }
                Ok(None) => {}
                // A link to a folder above it leads to nothing that is not searched anyway.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => problems.push(Problem {
                    source: relative_name(error.path().unwrap_or(input), input),
                    message: format!(
                        "it cannot be read: {}",
                        error.io_error().map_or(error.to_string(), |it| it.to_string())
                    ),
                }),
            }
        }
        attach_sidecars(&mut files[first..]);
    }
    files.sort_unstable_by(|a, b| b.length.cmp(&a.length).then_with(|| a.name.cmp(&b.name)));
    Ok(files)
}

fn attach_sidecars(files: &mut [InputFile]) {
    let sidecars = files.iter().filter(|file| has_extension(&file.path, "json"));
    let sidecars: FxHashMap<_, _> = sidecars.map(|file| (file.path.with_extension(""), file.path.clone())).collect();
    for file in files.iter_mut().filter(|file| !sidecars.is_empty() && has_extension(&file.path, "bin")) {
        file.sidecar = sidecars.get(&file.path.with_extension("")).cloned();
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(OsStr::new(extension)))
}

fn relative_name(path: &Path, root: &Path) -> String {
    // The walk joins names to the root as it was given, so comparing bytes is enough, and far quicker.
    let bytes = path.as_os_str().as_encoded_bytes();
    let relative = bytes.strip_prefix(root.as_os_str().as_encoded_bytes()).filter(|rest| !rest.is_empty());
    let name = String::from_utf8_lossy(relative.unwrap_or(bytes));
    name.trim_start_matches(std::path::is_separator).replace(std::path::MAIN_SEPARATOR, "/")
}
