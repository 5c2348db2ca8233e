//! nxnative's `shader_pairs.tsv`: on each line a producer's key and then a fragment shader's.

use std::path::Path;

use shaderlift_host::library::Key;

use crate::{Error, Result, text};

pub(super) const FILE: &str = "shader_pairs.tsv";

pub(super) fn read(path: &Path) -> Result<Vec<(Key, Key)>> {
    let mut pairs = Vec::new();
    for (line, number) in text::read(path)?.lines().zip(1..) {
        let line = line.split('#').next().unwrap_or_default();
        let has_a_long_number = words(line).any(|word| word.chars().filter(char::is_ascii_hexdigit).count() >= 12);
        match parse(line) {
            Some(pair) => pairs.push(pair),
            // A blank row, or a heading.
            None if words(line).next().is_none() || (pairs.is_empty() && !has_a_long_number) => {}
            None => return Err(Error::at_line(path, number, "a row needs two keys, each of 16 hex digits")),
        }
    }
    Ok(pairs)
}

/// The first two keys of a line. Other columns are ignored.
pub(super) fn parse(line: &str) -> Option<(Key, Key)> {
    let mut keys = words(line).filter_map(|word| word.strip_prefix("0x").unwrap_or(word).parse().ok());
    Some((keys.next()?, keys.next()?))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}
