//! Raw code: `NAME.bin`, described by the `NAME.json` beside it.
//!
//! Games have such pairs of their own, so a JSON file is a sidecar only if it names a guest. One that is damaged
//! must not pass for a game's, or its shader would vanish without a word. So the names are also looked for in text
//! that does not parse, and a file that is too short to tell is reported unless its `.bin` turns out to be a container.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shaderlift_host::library::Key;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_host::{Isa, Stage};

use super::fault::{Fault, Parsed, damaged};
use super::limits::{MAX_SHADER_BYTES, MAX_SIDECAR_BYTES};
use super::region::Region;
use super::scan::Scan;
use super::{Found, Unreadable};
use crate::facts::{Facts, Subject};
use crate::shader::{Launch, Shader};
use crate::{Failure, text};

/// Keys whose values are bytes in hex, and so are no numbers whatever they look like.
const BYTE_KEYS: [&str; 5] = ["control", "constant_buffers", "primitive_header", "first_part", "jump_tables"];
/// How much of a JSON file that is too long for a sidecar is read, to tell whether it is meant as one.
const MAX_INSPECTED_BYTES: u64 = 64 << 20;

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

    fn key_and_facts(self, shader: &Shader) -> (Key, Facts) {
        let mut recorded = Facts::default();
        for (kind, subject, value) in self.facts {
            recorded.set(kind, subject, value);
        }
        (self.key.parse().unwrap_or_else(|_| shader.raw_key()), recorded)
    }
}

/// What the JSON file beside a `.bin` is.
pub(super) enum Verdict {
    /// A sidecar, sound or not. Its shader has been listed.
    Sidecar,
    /// Some other file that happens to share the name.
    Unrelated,
    /// There is no telling. The fault says why.
    Unknown(Fault),
}

/// Why a sidecar does not describe a shader.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidSidecar {
    #[error("it is longer than the limit of {} MiB", MAX_SIDECAR_BYTES >> 20)]
    TooLong,
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    #[error(transparent)]
    Field(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("constant_buffers: {0:?} is not a bank's number")]
    BankNumber(String),
    #[error("constant_buffers.{bank}: {error}")]
    BankBytes { bank: String, error: hex::FromHexError },
}

pub(super) fn read(scan: &mut Scan, code: Region, sidecar: &Path) -> Parsed<Verdict> {
    let mut json = Vec::with_capacity(4096);
    if let Err(error) = File::open(sidecar).and_then(|file| file.take(MAX_INSPECTED_BYTES).read_to_end(&mut json)) {
        return Err(Fault::System(format!("the JSON file beside it cannot be read: {error}")));
    }
    let text = text::decode(&json);
    let parsed = match json.len() as u64 {
        0..=MAX_SIDECAR_BYTES => serde_json::from_str(&text).map_err(InvalidSidecar::from),
        _ => Err(InvalidSidecar::TooLong),
    };
    let origin = parsed.as_ref().ok().and_then(Origin::of).unwrap_or_default();
    let parsed = parsed.map(normalise);

    let name = |key: &str| parsed.as_ref().ok()?.get(key)?.as_str();
    let isa = name("isa").and_then(Isa::from_name);
    let stage = name("stage").and_then(Stage::from_name);
    let has_isa_key = parsed.as_ref().is_ok_and(|value| value.get("isa").is_some());
    let is_broken = matches!(parsed, Err(InvalidSidecar::Syntax(_)));
    if !has_isa_key && stage.is_none() && !mentions_guest(&text, is_broken) {
        return Ok(match why_undecided(&text, &parsed, json.len() as u64) {
            Some(state) => {
                Verdict::Unknown(damaged(format!("it may be raw code, but the JSON file beside it {state}")))
            }
            None => Verdict::Unrelated,
        });
    }

    let code = code.head(MAX_SHADER_BYTES + 1)?;
    let shader = if code.len() as u64 > MAX_SHADER_BYTES {
        Err(Failure::new("the code is longer than the limit for a shader"))
    } else {
        let described = parsed.and_then(|value| describe(&value, &[]));
        described.map_err(not_valid)
    };
    match shader {
        Ok(mut shader) => {
            // Code that was read from a file is moved here, and not copied.
            shader.code = code.into_owned();
            let (key, recorded) = origin.key_and_facts(&shader);
            scan.found(key, shader, recorded);
        }
        Err(failure) => scan.unreadable([&code, &json], Unreadable { isa, stage, failure }),
    }
    Ok(Verdict::Sidecar)
}

/// The shader that a search would find in raw code with this sidecar.
pub(crate) fn found_in_memory(sidecar: &Value, code: &[u8]) -> Result<Found, Failure> {
    let shader = describe(&normalise(sidecar.clone()), code).map_err(not_valid)?;
    let (key, recorded) = Origin::of(sidecar).unwrap_or_default().key_and_facts(&shader);
    Ok(Found { key, source: format!("{key}.bin"), shader: Ok(shader), recorded })
}

fn not_valid(why: InvalidSidecar) -> Failure {
    Failure::detailed("the sidecar is not valid", &why.to_string())
}

/// Whether `text` has `isa` and then an instruction set, however they are quoted.
///
/// In text that `is_broken`, `isa` alone is enough, and so is `stage` and then a stage.
fn mentions_guest(text: &str, is_broken: bool) -> bool {
    // UTF-16 without a byte-order mark has a NUL beside each letter.
    let text = text.replace('\0', "").to_lowercase();
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let mut previous = "";
    for word in words.filter(|word| !word.is_empty()) {
        let is_named = match previous {
            "isa" => Isa::from_name(word).is_some(),
            "stage" => is_broken && Stage::from_name(word).is_some(),
            _ => false,
        };
        if is_named || (is_broken && word == "isa") {
            return true;
        }
        previous = word;
    }
    false
}

/// The state of a JSON file that names no guest, if a sidecar's damage could have left it so.
fn why_undecided(text: &str, parsed: &Result<Value, InvalidSidecar>, bytes_read: u64) -> Option<&'static str> {
    // A file that was being written when its machine stopped may end in NULs, or be nothing else.
    let text = text.trim_matches(|character: char| character.is_whitespace() || character == '\0');
    match parsed {
        _ if text.is_empty() => Some("is empty"),
        Ok(Value::Null) => Some("is empty"),
        Ok(Value::Object(members)) if members.is_empty() => Some("is empty"),
        Ok(_) => None,
        Err(InvalidSidecar::TooLong) => (bytes_read == MAX_INSPECTED_BYTES).then_some("is too long to tell"),
        Err(_) => {
            let is_cut_short = serde_json::from_str::<Value>(text).is_err_and(|error| error.is_eof());
            let ends_inside_a_character = text.ends_with(char::REPLACEMENT_CHARACTER);
            (is_cut_short || ends_inside_a_character).then_some("is cut short")
        }
    }
}

/// Makes a shader of `code` and a sidecar that has been through [`normalise`].
pub(super) fn describe(value: &Value, code: &[u8]) -> Result<Shader, InvalidSidecar> {
    #[derive(Deserialize)]
    struct Banks {
        #[serde(default)]
        constant_buffers: BTreeMap<String, String>,
    }

    let mut launch: Launch = serde_path_to_error::deserialize(value)?;
    let banks: Banks = serde_path_to_error::deserialize(value)?;
    launch.registers = launch.registers.into_iter().map(|(name, value)| (name.to_uppercase(), value)).collect();

    let mut shader = Shader::new(launch, code);
    for (bank, digits) in banks.constant_buffers {
        let Some(number) = text::number(&bank).and_then(|number| u8::try_from(number).ok()) else {
            return Err(InvalidSidecar::BankNumber(bank));
        };
        let bytes = hex::decode(digits).map_err(|error| InvalidSidecar::BankBytes { bank, error })?;
        if !bytes.is_empty() {
            shader.constants.insert(number, bytes);
        }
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
