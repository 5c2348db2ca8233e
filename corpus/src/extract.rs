//! Takes one shader out of a build, with all that decided its translation.
//!
//! A library holds no guest code, so the shader is found again in the build's inputs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;

use crate::containers::{self, Found, Origin, SearchOptions, UserTools};
use crate::digest::digest;
use crate::output::{Record, StoredPath};
use crate::profile::Transcript;
use crate::report::{Map, Row};
use crate::{Error, Failure, Profile, Result, Shader, files};

/// Returns the shader that the build in `folder` translated under `key`.
///
/// A record never names code to run, so `tools` must be given again if the build needed them.
pub fn find_again(folder: &Path, key: Key, tools: &UserTools) -> Result<Found> {
    let record = Record::read(folder)?;
    let map = Map::read(folder)?;
    let row = map.get(key).ok_or_else(|| Error::Refused(format!("the build in {folder:?} has no shader {key}")))?;
    let inputs: Vec<PathBuf> = record.inputs.iter().map(StoredPath::path).collect();
    let present = record.present_inputs();
    let copies_in = |paths: &[PathBuf]| record.search(paths, tools, |own| own == key);
    let is_ambiguous = record.is_ambiguous(row);
    let mut found = None;
    if !is_ambiguous {
        // Its own file nearly always still has it. A file that is searched alone is named without its folders.
        let nearby = copies_in(&files_named_by(&row.source, &present))?;
        found = nearby.into_iter().find(|copy| row.source.ends_with(&copy.source));
    }
    if found.is_none() {
        found = choose_as_built(copies_in(&present)?, row, is_ambiguous);
    }
    found.filter(|found| is_as_built(found, row)).ok_or_else(|| {
        Error::Refused(format!(
            "shader {key} is no longer in the build's inputs, {inputs:?}; it was {:?}; if the build was given --oodle \
             or --unpacker, give them here too",
            row.source
        ))
    })
}

/// Takes many shaders out of the build in `folder`, with one search of its inputs. `rows` are in the order of their keys.
///
/// A shader that is no longer in the inputs as it was built gives `None`.
pub fn extract_all(folder: &Path, rows: &[&Row], tools: &UserTools) -> Result<Vec<Option<Extracted>>> {
    let record = Record::read(folder)?;
    let keys: Vec<Key> = rows.iter().map(|row| row.key).collect();
    let mut copies: BTreeMap<Key, Vec<Found>> = BTreeMap::new();
    if let [key] = keys[..] {
        copies.insert(key, find_again(folder, key, tools).into_iter().collect());
    } else {
        for found in record.search(&record.present_inputs(), tools, |key| keys.binary_search(&key).is_ok())? {
            copies.entry(found.key).or_default().push(found);
        }
    }
    let settings = record.settings.clone().with(record.linked.clone()).for_shaders(&keys);
    let extract = |(row, settings): (&&Row, Vec<String>)| {
        let mut copies = copies.remove(&row.key)?;
        let found = if keys.len() == 1 { copies.pop() } else { choose_as_built(copies, row, record.is_ambiguous(row)) };
        let found = found.filter(|found| is_as_built(found, row))?;
        Some(Extracted::new(&found, found.readable().ok()?, settings))
    };
    Ok(rows.iter().zip(settings).map(extract).collect())
}

/// A profile with the hand patches of the build in `folder`, and no other key.
pub fn patches_of_build(folder: &Path) -> Result<Profile> {
    Record::read(folder)?.patches.map_or_else(|| Ok(Profile::default()), |folder| Profile::of_patches(&folder.path()))
}

impl Record {
    fn present_inputs(&self) -> Vec<PathBuf> {
        self.inputs.iter().map(StoredPath::path).filter(|input| input.exists()).collect()
    }

    fn search(&self, paths: &[PathBuf], tools: &UserTools, wants: impl Fn(Key) -> bool + Sync) -> Result<Vec<Found>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let pipelines = self.joins.iter().map(|keys| keys.iter().flat_map(|key| key.parse()).collect()).collect();
        let options =
            SearchOptions { key_skip: self.key_skip.clone(), pipelines, tools: tools.clone(), list_members: false };
        Ok(containers::search(paths, &options, |found| wants(found.key).then_some(found))?.shaders)
    }

    /// A record of release 0.1.0 lists no ambiguous keys, so any key that was found twice may be one.
    fn is_ambiguous(&self, row: &Row) -> bool {
        self.ambiguous_keys.contains(&row.key.to_string()) || (self.found.is_empty() && row.copies > 1)
    }
}

fn is_as_built(found: &Found, row: &Row) -> bool {
    found.bytes() == row.bytes as usize && found.kind().1.is_none_or(|stage| stage.name() == row.stage)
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

/// The profile keys in a sidecar that [`Extracted::write`] wrote. None for any other file.
pub fn settings_of_sidecar(sidecar: &Path) -> Vec<String> {
    let json = files::read_text(sidecar).ok().and_then(|text| serde_json::from_str(&text).ok());
    json.as_ref().map(settings_in).unwrap_or_default()
}

fn settings_in(sidecar: &serde_json::Value) -> Vec<String> {
    // A bug report comes from a stranger, so the keys that name other files are dropped.
    Transcript::from_settings(&Origin::of(sidecar).unwrap_or_default().settings).into_settings()
}

/// A shader as raw code, with a sidecar that also holds its key, its recorded facts and its profile keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extracted {
    #[serde(with = "hex")]
    code: Vec<u8>,
    sidecar: serde_json::Value,
}

impl Extracted {
    /// `shader` is that of `found`.
    pub fn new(found: &Found, shader: &Shader, settings: Vec<String>) -> Self {
        let origin = Origin { key: found.key.to_string(), facts: found.recorded.iter().collect(), settings };
        Self::with_origin(shader, origin)
    }

    /// A shader with no recorded facts and no profile keys.
    pub fn plain(key: Key, shader: &Shader) -> Self {
        Self::with_origin(shader, Origin { key: key.to_string(), ..Origin::default() })
    }

    fn with_origin(shader: &Shader, origin: Origin) -> Self {
        let mut sidecar = shader.sidecar(&format!("{}.bin", origin.key));
        sidecar[Origin::FIELD] = serde_json::to_value(origin).unwrap_or_default();
        Self { code: shader.code().into(), sidecar }
    }

    /// Reads the two files that [`Self::write`] wrote.
    pub fn read(code: &Path, sidecar: &Path) -> Result<Self> {
        let json = serde_json::from_str(&files::read_text(sidecar)?);
        let sidecar = json.map_err(|error| Error::at_line(sidecar, error.line(), error))?;
        Ok(Self { code: fs::read(code).map_err(Error::reading(code))?, sidecar })
    }

    /// The shader, as a search of its two files would find it.
    pub fn found(&self) -> std::result::Result<Found, Failure> {
        containers::found_in_memory(&self.sidecar, &self.code)
    }

    /// The profile keys that applied to it, as `--set` takes them.
    pub fn settings(&self) -> Vec<String> {
        settings_in(&self.sidecar)
    }

    /// The names of its two files: `KEY.bin` and `KEY.json`.
    pub fn file_names(&self) -> [String; 2] {
        let key = Origin::of(&self.sidecar).and_then(|origin| origin.key.parse().ok()).unwrap_or(Key(0));
        ["bin", "json"].map(|extension| format!("{key}.{extension}"))
    }

    /// Writes its two files into `folder`, and returns their paths.
    ///
    /// An earlier extraction of the same shader is replaced. Files of these names that hold anything else are not.
    pub fn write(&self, folder: &Path) -> Result<[PathBuf; 2]> {
        let [code_path, sidecar_path] = self.file_names().map(|name| folder.join(name));
        if fs::read(&code_path).is_ok_and(|present| !self.code.starts_with(&present)) {
            return Err(Error::InTheWay(code_path));
        }
        if let Ok(present) = files::read_text(&sidecar_path) {
            let without_origin = |mut sidecar: serde_json::Value| {
                sidecar.as_object_mut().and_then(|members| members.remove(Origin::FIELD));
                sidecar
            };
            if without_origin(serde_json::from_str(&present).unwrap_or_default())
                != without_origin(self.sidecar.clone())
            {
                return Err(Error::InTheWay(sidecar_path));
            }
        }
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        fs::write(&code_path, &self.code).map_err(Error::writing(&code_path))?;
        files::replace(&sidecar_path, &format!("{:#}\n", self.sidecar))?;
        Ok([code_path, sidecar_path])
    }
}
