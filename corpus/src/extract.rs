//! Takes one shader out of a build, with all that decided its translation.
//!
//! A library holds no guest code, so the shader is found again in the build's inputs.

use std::fs;
use std::path::{Path, PathBuf};

use shaderlift_host::library::Key;

use crate::containers::{self, Found, Origin, SearchOptions, UserTools};
use crate::digest::digest;
use crate::output::{Record, StoredPath};
use crate::profile::Transcript;
use crate::report::{Map, Row};
use crate::{Error, Result, Shader, files};

/// Returns the shader that the build in `folder` translated under `key`.
///
/// A record never names code to run, so `tools` must be given again if the build needed them.
pub fn find_again(folder: &Path, key: Key, tools: &UserTools) -> Result<Found> {
    let record = Record::read(folder)?;
    let map = Map::read(folder)?;
    let row = map.get(key).ok_or_else(|| Error::Refused(format!("the build in {folder:?} has no shader {key}")))?;
    let inputs: Vec<PathBuf> = record.inputs.iter().map(StoredPath::path).collect();
    let present: Vec<PathBuf> = inputs.iter().filter(|input| input.exists()).cloned().collect();
    let options = SearchOptions { key_skip: record.key_skip.clone(), tools: tools.clone(), list_members: false };
    let copies_in = |paths: &[PathBuf]| -> Result<Vec<Found>> {
        Ok(containers::search(paths, &options, |found| (found.key == key).then_some(found))?.shaders)
    };

    // A record of release 0.1.0 lists no ambiguous keys, so any key that was found twice may be one.
    let is_ambiguous = record.ambiguous_keys.contains(&key.to_string()) || (record.found.is_empty() && row.copies > 1);
    let mut found = None;
    if !is_ambiguous {
        // Its own file nearly always still has it. A file that is searched alone is named without its folders.
        let nearby = copies_in(&files_named_by(&row.source, &present))?;
        found = nearby.into_iter().find(|copy| row.source.ends_with(&copy.source));
    }
    if found.is_none() {
        found = choose_as_built(copies_in(&present)?, row, is_ambiguous);
    }
    let is_as_built = |found: &Found| {
        found.bytes() == row.bytes as usize && found.kind().1.is_none_or(|stage| stage.name() == row.stage)
    };
    found.filter(is_as_built).ok_or_else(|| {
        Error::Refused(format!(
            "shader {key} is no longer in the build's inputs, {inputs:?}; it was {:?}; if the build was given --oodle \
             or --unpacker, give them here too",
            row.source
        ))
    })
}

/// The files that a source may lie in. A file's own name may hold a `#` too.
fn files_named_by(source: &str, inputs: &[PathBuf]) -> Vec<PathBuf> {
    let names = source.match_indices('#').map(|(end, _)| &source[..end]).chain([source]);
    let paths = names.flat_map(|name| inputs.iter().map(move |input| input.join(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// A build keeps the content that the map's source names. Its default variant has the least recorded state.
fn choose_as_built(copies: Vec<Found>, row: &Row, is_ambiguous: bool) -> Option<Found> {
    let content_of = |copy: &Found| digest(&copy.shader);
    let content = match copies.iter().filter(|copy| copy.source == row.source).map(content_of).min() {
        Some(content) => content,
        None if is_ambiguous => return None,
        // Its file was moved. A copy elsewhere will do, unless there is now a choice.
        None => {
            Some(content_of(copies.first()?)).filter(|first| copies.iter().all(|copy| content_of(copy) == *first))?
        }
    };
    copies.into_iter().filter(|copy| content_of(copy) == content).min_by(|a, b| a.recorded.cmp(&b.recorded))
}

/// The profile keys with which the build in `folder` translated a shader, as `--set` takes them.
pub fn settings_of_build(folder: &Path, key: Key) -> Result<Vec<String>> {
    let record = Record::read(folder)?;
    Ok(record.settings.with(record.linked).for_shader(key))
}

/// The profile keys in a sidecar that [`write`] wrote. None for any other file.
pub fn settings_of_sidecar(sidecar: &Path) -> Vec<String> {
    let json = files::read_text(sidecar).ok().and_then(|text| serde_json::from_str(&text).ok());
    let settings = json.as_ref().and_then(Origin::of).unwrap_or_default().settings;
    // A bug report comes from a stranger, so the keys that name other files are dropped.
    Transcript::from_settings(&settings).into_settings()
}

/// Writes `KEY.bin` and `KEY.json` into `folder`, and returns their paths. `shader` is that of `found`.
///
/// An earlier extraction of the same shader is replaced. Files of these names that hold anything else are not.
pub fn write(found: &Found, shader: &Shader, settings: Vec<String>, folder: &Path) -> Result<[PathBuf; 2]> {
    let name = format!("{}.bin", found.key);
    let code_path = folder.join(&name);
    let sidecar_path = code_path.with_extension("json");
    let mut sidecar = shader.sidecar(&name);

    if fs::read(&code_path).is_ok_and(|present| !shader.code().starts_with(&present)) {
        return Err(Error::InTheWay(code_path));
    }
    if let Ok(present) = files::read_text(&sidecar_path) {
        let mut present: serde_json::Value = serde_json::from_str(&present).unwrap_or_default();
        if let Some(members) = present.as_object_mut() {
            members.remove(Origin::FIELD);
        }
        if present != sidecar {
            return Err(Error::InTheWay(sidecar_path));
        }
    }

    let origin = Origin { key: found.key.to_string(), facts: found.recorded.iter().collect(), settings };
    sidecar[Origin::FIELD] = serde_json::to_value(origin).unwrap_or_default();
    fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    fs::write(&code_path, shader.code()).map_err(Error::writing(&code_path))?;
    files::replace(&sidecar_path, &format!("{sidecar:#}\n"))?;
    Ok([code_path, sidecar_path])
}
