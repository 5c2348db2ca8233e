//! A profile's keys as `--set` takes them, so that a build and a bug report can say how a shader was translated.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;

use super::reader::{self, Entry};
use super::{Selection, keys};

/// It holds no key that names a file. Profiles that mean the same are equal however they are spelled, so all
/// transcripts are equal too.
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
    pub fn for_shader(self, key: Key) -> Vec<String> {
        let applies = |setting: &String| match setting.strip_prefix("shader.") {
            Some(rest) => rest.split('.').next().and_then(Selection::parse).is_some_and(|it| it.names_any(&[key])),
            None => true,
        };
        self.0.into_iter().filter(applies).collect()
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        if keys::stands_alone(entry) && !entry.values.is_empty() {
            let values = serde_json::Value::from(&entry.values[..]);
            self.0.push(format!("{}={values}", entry.path.join(".").replace("..", "_")));
        }
    }
}

impl PartialEq for Transcript {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Transcript {}

impl Hash for Transcript {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
