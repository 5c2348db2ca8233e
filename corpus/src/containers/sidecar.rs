//! Raw code: `NAME.bin`, described by the `NAME.json` beside it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_host::{Isa, Stage};

use super::limits::{MAX_SHADER_BYTES, MAX_SIDECAR_BYTES};
use super::region::{Parsed, Region, damaged};
use super::scan::Scan;
use crate::facts::{Facts, Subject};
use crate::shader::{Launch, Shader};
use crate::text;

/// Keys whose values are bytes in hex, and so are no numbers whatever they look like.
const BYTE_KEYS: [&str; 5] = ["control", "constant_buffers", "primitive_header", "first_part", "jump_tables"];

/// What an extracted shader's sidecar holds beside its launch facts, under [`Origin::FIELD`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// The key that its container gave it, which its bytes alone may not give.
    pub key: String,
    /// What an emulator's cache recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<(AssumptionKind, Subject, u32)>,
    /// The profile keys that applied to it, as `--set` takes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
}

impl Origin {
    pub const FIELD: &str = "extracted";

    pub fn of(sidecar: &Value) -> Option<Self> {
        Self::deserialize(sidecar.get(Self::FIELD)?).ok()
    }
}

/// Returns false if the JSON is some other file that happens to share the name.
pub(super) fn read(scan: &mut Scan, code: Region, sidecar: &Path) -> Parsed<bool> {
    let json = match text::read_at_most(sidecar, MAX_SIDECAR_BYTES) {
        Ok(json) => json,
        Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => return Ok(false),
        Err(error) => return Err(damaged(format!("the JSON file beside it cannot be read: {error}"))),
    };
    let text = text::decode(&json);
    let value = serde_json::from_str(&text);
    let origin = value.as_ref().ok().and_then(Origin::of).unwrap_or_default();
    let value = value.map(normalise);
    let names_a_guest =
        |value: &Value| value.get("isa").is_some() || name(value, "stage").and_then(Stage::from_name).is_some();
    if !value.as_ref().map_or_else(|_| text.to_lowercase().contains("isa\""), names_a_guest) {
        return Ok(false);
    }

    let code = code.head(MAX_SHADER_BYTES + 1)?;
    let shader = match &value {
        _ if code.len() as u64 > MAX_SHADER_BYTES => Err("the code is longer than the limit for a shader".into()),
        Ok(value) => describe(value, &code).map_err(|message| format!("the sidecar is not valid: {message}")),
        Err(error) => Err(format!("the sidecar is not valid: {error}")),
    };
    match shader {
        Ok(shader) => {
            let mut recorded = Facts::default();
            for (kind, subject, value) in origin.facts {
                recorded.set(kind, subject, value);
            }
            scan.found(origin.key.parse().unwrap_or_else(|_| shader.raw_key()), shader, recorded);
        }
        Err(reason) => {
            let name = |key| name(value.as_ref().ok()?, key);
            scan.unreadable(
                &[&code, &json],
                name("isa").and_then(Isa::from_name),
                name("stage").and_then(Stage::from_name),
                reason,
            );
        }
    }
    Ok(true)
}

fn name<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

pub(super) fn describe(value: &Value, code: &[u8]) -> Result<Shader, String> {
    #[derive(serde::Deserialize)]
    struct Banks {
        #[serde(default)]
        constant_buffers: BTreeMap<String, String>,
    }

    let mut launch: Launch = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    let banks: Banks = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    launch.registers = launch.registers.into_iter().map(|(name, value)| (name.to_uppercase(), value)).collect();

    let mut shader = Shader::new(launch, code);
    for (bank, bytes) in banks.constant_buffers {
        let number = text::number(&bank).and_then(|number| u8::try_from(number).ok());
        let number = number.ok_or_else(|| format!("constant_buffers: {bank:?} is not a bank's number"))?;
        let bytes = hex::decode(bytes).map_err(|error| format!("constant_buffers.{bank}: {error}"))?;
        shader.constants.extend((!bytes.is_empty()).then_some((number, bytes)));
    }
    Ok(shader)
}

/// Makes the spellings that people use into the one that `Launch` reads: no stray spaces or capitals, no nulls, and
/// numbers and booleans out of their quotes.
pub(super) fn normalise(value: Value) -> Value {
    fn visit(value: Value, holds_bytes: bool) -> Value {
        match value {
            Value::Object(members) => members
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| {
                    let key = key.trim().to_lowercase();
                    let value = visit(value, holds_bytes || BYTE_KEYS.contains(&key.as_str()));
                    (key, value)
                })
                .collect(),
            Value::Array(items) => items.into_iter().map(|item| visit(item, holds_bytes)).collect(),
            Value::String(digits) if holds_bytes => digits.split_whitespace().collect::<String>().into(),
            Value::String(word) => {
                let word = word.trim().to_lowercase();
                let scalar =
                    text::number(&word).map(Value::from).or_else(|| word.parse::<bool>().ok().map(Value::from));
                scalar.unwrap_or(Value::String(word))
            }
            Value::Number(number) => match number.as_f64() {
                Some(real) if real == f64::from(real as u32) => (real as u32).into(),
                _ => number.into(),
            },
            other => other,
        }
    }
    visit(value, false)
}
