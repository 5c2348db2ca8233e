//! `build.json`: how a folder was built. It names this machine's paths, so it stays out of the library and the map.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::RECORD;
use crate::build::Shard;
use crate::profile::Transcript;
use crate::{Error, Result, text};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub format: u32,
    pub chain: String,
    pub targets: Vec<String>,
    pub raw_memory: String,
    /// A digest of the profile, by which `merge` tells shards of different builds apart.
    pub profile: String,
    pub shard: Option<Shard>,
    /// With `key_skip`, what `extract` needs to find a shader again.
    pub inputs: Vec<StoredPath>,
    pub key_skip: Vec<Range<usize>>,
    /// What `translate` needs to translate one of them as the build did.
    pub settings: Transcript,
    /// The same, for the facts that pairs gave.
    pub linked: Vec<String>,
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

impl Default for Record {
    fn default() -> Self {
        let (chain, targets, raw_memory, profile, shard, inputs, key_skip, settings, linked, warnings) =
            Default::default();
        Self {
            format: FORMAT,
            chain,
            targets,
            raw_memory,
            profile,
            shard,
            inputs,
            key_skip,
            settings,
            linked,
            warnings,
        }
    }
}

impl Record {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(RECORD);
        match serde_json::from_str::<Self>(&text::read(&path)?) {
            Ok(record) if record.format <= FORMAT => Ok(record),
            Ok(_) => Err(Error::at_line(&path, 1, "it needs a later release of shaderlift")),
            Err(error) => Err(Error::at_line(&path, error.line(), error)),
        }
    }

    pub fn headline(&self) -> String {
        let shard = self.shard.map(|shard| format!(" · shard {shard}")).unwrap_or_default();
        format!("chain {} · {} · raw memory by {}{shard}", self.chain, self.targets.join(", "), self.raw_memory)
    }
}
