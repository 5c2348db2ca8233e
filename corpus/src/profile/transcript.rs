//! A profile's keys as `--set` takes them, so that a build and a bug report can say how a shader was translated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;

use super::reader::{self, Entry};
use super::{Selection, keys};
use crate::digest::StableHash;

/// Settings of the form `KEY=VALUE`, in order. It holds no key that names a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Transcript(Vec<String>);

impl Transcript {
    pub fn from_settings(settings: &[String]) -> Self {
        let mut transcript = Self::default();
        for entry in settings.iter().flat_map(|setting| reader::setting(setting)).flatten() {
            transcript.note(&entry);
        }
        transcript
    }

    pub fn with(mut self, further: Vec<String>) -> Self {
        self.0.extend(further);
        self
    }

    pub fn into_settings(self) -> Vec<String> {
        self.0
    }

    /// Those that apply to one shader.
    pub fn for_shader(&self, key: Key) -> Vec<String> {
        self.for_shaders(&[key]).swap_remove(0)
    }

    /// Those that apply to each of `keys`, which are in order.
    pub fn for_shaders(&self, keys: &[Key]) -> Vec<Vec<String>> {
        let mut lists = vec![Vec::new(); keys.len()];
        for setting in &self.0 {
            let selection = |rest: &str| rest.split('.').next().and_then(Selection::parse);
            let named = match setting.strip_prefix("shader.").map(selection) {
                Some(selection) => selection.map_or(0..0, |selection| selection.places_among(keys)),
                None => 0..keys.len(),
            };
            for list in &mut lists[named] {
                list.push(setting.clone());
            }
        }
        lists
    }

    /// Adds what the settings mean to a hash. Their order, letter case and the base of their numbers do not count.
    pub(super) fn add_to(&self, hash: &mut StableHash) {
        let entries = self.0.iter().flat_map(|setting| reader::setting(setting)).flatten();
        let last_entries: BTreeMap<String, Entry> = entries.map(|entry| (entry.canonical_path(), entry)).collect();
        for (path, entry) in last_entries {
            hash.add(path);
            for value in entry.canonical_values() {
                hash.add(value);
            }
        }
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        if keys::stands_alone(entry) && !entry.values.is_empty() {
            let values = serde_json::Value::from(&entry.values[..]);
            self.0.push(format!("{}={values}", entry.path.join(".").replace("..", "_")));
        }
    }
}
