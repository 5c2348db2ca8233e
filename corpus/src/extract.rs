//! Takes one shader out of a build, with all that decided its translation. A library holds no guest code, so that is
//! found again in the build's inputs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::AssumptionKind;

use crate::containers::{self, Found};
use crate::facts::Subject;
use crate::map::Map;
use crate::output::record::{Record, StoredPath};
use crate::profile::Transcript;
use crate::translate::Failure;
use crate::{Error, Result, text};

/// The shader with `key` of the build in `folder`.
pub fn find_again(folder: &Path, key: Key) -> Result<Found> {
    let record = Record::read(folder)?;
    let map = Map::read(folder)?;
    let row = map.get(key).ok_or_else(|| Error::Refused(format!("the build in {folder:?} has no shader {key}")))?;
    let search = |inputs: &[PathBuf]| -> Result<Option<Found>> {
        let (mut copies, _) =
            containers::search(inputs, &record.key_skip, |found| (found.key == key).then_some(found))?;
        // Different shaders may share a key, and the map says which was built.
        copies.sort_by_key(|found| !row.source.ends_with(&found.source));
        Ok(copies.into_iter().next())
    };

    // Its own file is nearly always enough. A file's name may hold a `#` too.
    let names = row.source.match_indices('#').map(|(at, _)| &row.source[..at]).chain([row.source.as_str()]);
    let given: Vec<_> = record.inputs.iter().map(StoredPath::path).collect();
    let files = names.flat_map(|name| given.iter().map(move |input| input.join(name)));
    let files: Vec<_> = files.filter(|path| path.is_file()).collect();
    let inputs: Vec<_> = given.iter().filter(|input| input.exists()).cloned().collect();
    let found = search(&files)?.map_or_else(|| search(&inputs), |found| Ok(Some(found)))?;
    found.ok_or_else(|| {
        Error::Refused(format!("shader {key} is no longer in the build's inputs, {given:?}; it was {:?}", row.source))
    })
}

/// What an extracted shader's sidecar holds beside its launch facts, under [`Origin::FIELD`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// Its container's, which its bytes alone may not give.
    pub key: String,
    /// What an emulator's cache recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(AssumptionKind, Subject, u32)>,
    /// The profile keys that applied to it, as `--set` takes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
}

impl Origin {
    const FIELD: &str = "extracted";

    pub fn of(sidecar: &Value) -> Option<Self> {
        Self::deserialize(sidecar.get(Self::FIELD)?).ok()
    }
}

/// The profile keys with which the build in `folder` translated a shader, as `--set` takes them.
pub fn settings_of_build(folder: &Path, key: Key) -> Result<Vec<String>> {
    let record = Record::read(folder)?;
    Ok(record.settings.with(record.linked).for_shader(key))
}

/// The same, from the sidecar that `extract` wrote. None for any other file.
pub fn extracted_settings(sidecar: &Path) -> Vec<String> {
    let json = text::read(sidecar).ok().and_then(|text| serde_json::from_str(&text).ok());
    let settings = json.as_ref().and_then(Origin::of).unwrap_or_default().settings;
    // A bug report comes from a stranger, so it may not name other files.
    Transcript::from_settings(&settings).into_settings()
}

/// The content of the `NAME.json` that goes beside the `file` that holds a shader's code.
pub fn sidecar_of(found: &Found, file: &str, settings: Vec<String>) -> Result<String, Failure> {
    let origin = Origin { key: found.key.to_string(), facts: found.recorded.iter().collect(), settings };
    let mut sidecar = found.readable()?.sidecar(file);
    sidecar[Origin::FIELD] = serde_json::to_value(origin).unwrap_or_default();
    Ok(format!("{sidecar:#}\n"))
}
