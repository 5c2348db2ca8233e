//! `build.json`: how a folder was built. It names this machine's paths, so it stays out of the library and the map.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::RECORD;
use crate::containers::Coverage;
use crate::profile::Transcript;
use crate::shard::Shard;
use crate::{Error, Problem, Result, files, text};

/// A field may be added without changing the format, if it means "not known" when it is empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u32,
    pub chain: String,
    pub targets: Vec<String>,
    pub raw_memory: String,
    /// A hash of the profile. This and the next two tell `merge` which folders belong together.
    pub profile: String,
    /// A hash of every shader that was found and of where it lay, whichever shard it fell to.
    #[serde(default)]
    pub found: String,
    /// The id of the library beside the record.
    #[serde(default)]
    pub library: String,
    pub shard: Option<Shard>,
    /// Where `extract` looks for a shader again.
    pub inputs: Vec<StoredPath>,
    pub key_skip: Vec<Range<usize>>,
    /// The keys of each front and back that were joined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<[String; 2]>,
    /// The keys whose copies differ from each other, so that `extract` must choose among them as the build did.
    #[serde(default)]
    pub ambiguous_keys: Vec<String>,
    /// What `translate` needs to translate a shader as the build did.
    pub settings: Transcript,
    /// Further settings, for the facts that linking gave.
    pub linked: Vec<String>,
    /// The folder of hand patches, where `verify` finds the IR of a patched shader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patches: Option<StoredPath>,
    /// The files that are damaged or unreadable, and the shaders that lost their key to another.
    #[serde(default)]
    pub problems: Vec<Problem>,
    /// Where else the search may have missed shaders.
    #[serde(default)]
    pub coverage: Coverage,
    /// The problems and every other warning, as the report shows them.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum StoredPath {
    Text(String),
    /// A path that is not Unicode.
    Raw(OsString),
}

impl From<PathBuf> for StoredPath {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into_string().map_or_else(Self::Raw, Self::Text)
    }
}

impl StoredPath {
    pub fn path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Raw(raw) => raw.into(),
        }
    }
}

impl Record {
    pub const FORMAT: u32 = 1;

    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder.join(RECORD);
        let text = files::read_text(&path)?;
        if serde_json::from_str(&text).is_ok_and(|Version { format }| format > Self::FORMAT) {
            return Err(Error::at_line(&path, 1, "it needs a later release of shaderlift"));
        }
        serde_json::from_str(&text).map_err(|error| Error::at_line(&path, error.line(), error))
    }

    /// The line under the report's title.
    pub fn headline(&self) -> String {
        let shard = self.shard.map(|shard| format!(" · shard {shard}")).unwrap_or_default();
        format!("chain {} · {} · raw memory by {}{shard}", self.chain, self.targets.join(", "), self.raw_memory)
    }
}

/// Whether a file starts as a record does. It may be cut short, or be from another release.
pub(super) fn looks_like_a_record(head: &[u8]) -> bool {
    let text = text::decode(head);
    let names = text.lines().skip(1).take(3).map(|line| line.trim().split(':').next().unwrap_or_default());
    names.eq(["\"format\"", "\"chain\"", "\"targets\""])
}
