//! Flattens a profile's TOML, or a `--set`, into entries that each know where they were written.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::Selection;
use crate::{Error, Result, files, text};

/// One key and its value.
pub(super) struct Entry {
    /// The dotted key, in lower case. A table in an array is named by its position.
    pub path: Vec<String>,
    /// The parts of `path` as they were written.
    pub spelling: Vec<String>,
    /// The value as text, or each item of an array. `"0x20"`, `0x20` and `32` all read as numbers later.
    pub values: Vec<String>,
    /// The file and line, or the flag.
    pub place: String,
    /// What a file name in the value is relative to.
    pub folder: PathBuf,
}

impl Entry {
    fn new(spelling: &[String], values: Vec<String>, place: String, folder: PathBuf) -> Self {
        let path = spelling.iter().map(|part| part.trim().to_lowercase().replace('-', "_")).collect();
        Self { path, spelling: spelling.into(), values, place, folder }
    }

    /// The dotted key, with one spelling for each selection of shaders.
    pub fn canonical_path(&self) -> String {
        let mut path = self.path.clone();
        if let [first, named, ..] = &mut path[..]
            && first == "shader"
            && let Some(selection) = Selection::parse(named)
        {
            *named = selection.to_string();
        }
        path.join(".")
    }

    /// The values in lower case, with numbers in decimal.
    pub fn canonical_values(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|value| value.to_lowercase()).map(|value| match text::number(&value) {
            Some(number) if value.starts_with("0x") => number.to_string(),
            _ => value,
        })
    }

    pub fn invalid(&self, message: impl ToString) -> Error {
        Error::Invalid { place: self.place.clone(), message: message.to_string() }
    }
}

pub(super) fn file(path: &Path) -> Result<Vec<Entry>> {
    let text = files::read_text(path)?;
    let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line = |at: usize| 1 + line_starts.partition_point(|start| *start <= at);
    let table = DeTable::parse(&text)
        .map_err(|error| Error::at_line(path, line(error.span().map_or(0, |span| span.start)), error.message()))?;

    let mut entries = Vec::new();
    flatten(&DeValue::Table(table.into_inner()), 0, &mut Vec::new(), &mut |keys, values, at| {
        let place = format!("{path:?}, line {}", line(at));
        let folder = path.with_file_name("");
        entries.push((at, Entry::new(keys, values, place, folder)));
    });
    entries.sort_by_key(|(at, _)| *at);
    Ok(entries.into_iter().map(|(_, entry)| entry).collect())
}

/// The value may be TOML, or bare text: a shell has usually eaten the quotes.
pub(super) fn setting(setting: &str) -> Result<Vec<Entry>> {
    let place = format!("--set {}", text::escape(setting));
    let Some((key, value)) = setting.split_once('=') else {
        return Err(Error::Invalid { place, message: "write it as KEY=VALUE".into() });
    };
    let value = value.trim();
    let parsed = value.starts_with(['"', '\'', '[', '{']).then(|| DeValue::parse(value).ok()).flatten();
    let value = parsed.map_or(DeValue::String(value.into()), |parsed| parsed.into_inner());

    let mut entries = Vec::new();
    flatten(&value, 0, &mut key.replace("..", "-").split('.').map(String::from).collect(), &mut |keys, values, _| {
        entries.push(Entry::new(keys, values, place.clone(), PathBuf::new()));
    });
    Ok(entries)
}

type Sink<'a> = &'a mut dyn FnMut(&[String], Vec<String>, usize);

/// `at` is the offset of the value's key in the text. The TOML parser limits the depth.
fn flatten(value: &DeValue, at: usize, path: &mut Vec<String>, sink: Sink) {
    let mut enter = |key: String, value: &DeValue, at: usize| {
        path.push(key);
        flatten(value, at, path, sink);
        path.pop();
    };
    match value {
        DeValue::Table(table) if !table.is_empty() => {
            for (key, value) in table {
                enter(key.get_ref().to_string(), value.get_ref(), key.span().start);
            }
        }
        DeValue::Array(items) if items.iter().any(|item| item.get_ref().is_table()) => {
            for (index, item) in items.iter().enumerate() {
                enter(index.to_string(), item.get_ref(), item.span().start);
            }
        }
        DeValue::Table(_) if path.is_empty() => {}
        DeValue::Table(_) => sink(path, Vec::new(), at),
        DeValue::Array(items) => sink(path, items.iter().map(|item| as_text(item.get_ref())).collect(), at),
        scalar => sink(path, vec![as_text(scalar)], at),
    }
}

fn as_text(value: &DeValue) -> String {
    match value {
        DeValue::String(text) => text.trim().into(),
        DeValue::Integer(number) => {
            u64::from_str_radix(number.as_str(), number.radix()).map_or(number.to_string(), |number| number.to_string())
        }
        DeValue::Float(number) => number.as_str().trim_end_matches(".0").into(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Array(items) => items.iter().map(|item| as_text(item.get_ref())).collect::<Vec<_>>().join(" "),
        other => format!("a {}", other.type_str()),
    }
}
