//! The values of the keys that turn probes on. Each has one that turns it off, for a narrower selection.

use shaderlift_compiler::optional_passes;

use super::keys::choice;
use super::reader::Entry;
use crate::{Result, text};

const COLOURS: [(&str, u32); 8] = [
    ("red", 0xff0000),
    ("green", 0x00ff00),
    ("blue", 0x0000ff),
    ("cyan", 0x00ffff),
    ("magenta", 0xff00ff),
    ("yellow", 0xffff00),
    ("black", 0x000000),
    ("white", 0xffffff),
];

fn is_off(word: &str) -> bool {
    ["none", "off", "false", ""].iter().any(|off| off.eq_ignore_ascii_case(word))
}

/// Reads a value with `read`, unless it turns the probe off. `form` completes "it is".
fn unless_off<T>(entry: &Entry, form: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let value = entry.values.join(" ");
    let problem = || entry.invalid(format!("{} cannot be {value:?}; it is {form}, or none", entry.path.join(".")));
    if is_off(&value) { Ok(None) } else { read(&value).map(Some).ok_or_else(problem) }
}

fn word(text: &str) -> Option<u32> {
    text::number(text)?.try_into().ok()
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|item| !item.is_empty())
}

pub(super) fn colour(entry: &Entry) -> Result<Option<[u8; 4]>> {
    unless_off(entry, "a colour such as magenta, \"#ff8000\" or \"#ff800040\"", |text| {
        let named = COLOURS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let named = named.map(|(_, colour)| (colour << 8 | 0xff).to_be_bytes());
        named.or_else(|| match hex::decode(text.strip_prefix('#').unwrap_or(text)).ok()?[..] {
            [red, green, blue] => Some([red, green, blue, 0xff]),
            [red, green, blue, alpha] => Some([red, green, blue, alpha]),
            _ => None,
        })
    })
}

pub(super) fn offset(entry: &Entry) -> Result<Option<u32>> {
    // The listing prints hex with zeros in front, which must not pass for decimal.
    let is_padded = |text: &str| text.starts_with('0') && !text.starts_with("0x") && !text.starts_with("0X");
    unless_off(entry, "an instruction's offset, such as 0x48", |text| {
        if is_padded(text) { u32::from_str_radix(text, 16).ok() } else { word(text) }
    })
}

pub(super) fn invocation(entry: &Entry) -> Result<Option<[u32; 3]>> {
    unless_off(entry, "up to three numbers, such as a pixel's [x, y]", |text| {
        let numbers = items(text).map(word).collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() <= 3)?;
        Some(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0)))
    })
}

pub(super) fn cap(entry: &Entry) -> Result<u32> {
    Ok(unless_off(entry, "a number of iterations", word)?.unwrap_or(0))
}

pub(super) fn passes(entry: &Entry) -> Result<Vec<&'static str>> {
    let form = format!("any of {}", optional_passes().join(", "));
    let named = |item: &str| optional_passes().into_iter().find(|name| name.eq_ignore_ascii_case(item));
    let read = |text: &str| items(text).map(|item| named(&item.replace('-', "_"))).collect::<Option<Vec<_>>>();
    let mut passes = unless_off(entry, &form, read)?.unwrap_or_default();
    passes.sort_unstable();
    passes.dedup();
    Ok(passes)
}

pub(super) fn traps(entry: &Entry) -> Result<bool> {
    choice(entry, &[("refuse", false), ("trap", true)])
}
