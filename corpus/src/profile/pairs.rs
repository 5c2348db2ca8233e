//! Tables of the shaders that run together, such as nxnative's `shader_pairs.tsv`.
//!
//! Each row holds the keys of one pipeline, among any other columns. A row is either used or refused: only comments,
//! empty rows, titles and one heading are passed over.

use std::path::Path;

use shaderlift_host::library::Key;

use crate::{Error, Result, files};

pub(super) const FILE: &str = "shader_pairs.tsv";
const DELIMITERS: [char; 3] = ['\t', ',', ';'];

pub(super) fn read(path: &Path) -> Result<Vec<Vec<Key>>> {
    let mut pipelines = Vec::new();
    let mut is_past_heading = false;
    let mut has_title = false;
    for (line, number) in files::read_text(path)?.lines().zip(1..) {
        let line = without_comment(line);
        let keys: Vec<Key> = words(line).filter_map(parse_key).collect();
        if keys.len() >= 2 {
            // Without that stage, its neighbours would be taken for a pair.
            if let Some(word) = words(line).find(|word| is_spoiled_key(word)) {
                let message = format!("{word:?} is not a key of 16 hex digits (a spreadsheet must keep it as text)");
                return Err(Error::at_line(path, number, message));
            }
            pipelines.push(keys);
            is_past_heading = true;
        } else if words(line).next().is_some() {
            if is_past_heading || words(line).any(resembles_a_key) {
                let message = "a row needs two keys, each of 16 hex digits (a spreadsheet must keep them as text)";
                return Err(Error::at_line(path, number, message));
            }
            // A title has one cell, and a heading has several.
            is_past_heading = line.split(DELIMITERS).filter(|cell| !cell.trim().is_empty()).count() > 1;
            has_title |= !is_past_heading;
        }
    }
    if pipelines.is_empty() && !is_past_heading && has_title {
        return Err(Error::at_line(path, 1, "no row has two keys, each of 16 hex digits"));
    }
    Ok(pipelines)
}

/// Reads two or more keys, and nothing else.
pub(super) fn parse(text: &str) -> Option<Vec<Key>> {
    words(text).map(parse_key).collect::<Option<Vec<_>>>().filter(|keys| keys.len() >= 2)
}

/// A comment starts with a `#` at the start of a cell or a word. A shader's source has them in the middle.
fn without_comment(line: &str) -> &str {
    let starts_a_word =
        |at: &usize| line[..*at].chars().next_back().is_none_or(|last| is_separator(last) || last == '"');
    line.match_indices('#').map(|(at, _)| at).find(starts_a_word).map_or(line, |at| &line[..at])
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || DELIMITERS.contains(&character) || ":|>".contains(character)
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(is_separator).map(|word| word.trim_matches(|mark: char| !mark.is_alphanumeric()));
    words.filter(|word| !word.is_empty())
}

fn parse_key(word: &str) -> Option<Key> {
    word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word).parse().ok()
}

/// Whether a word may be a key that was shortened, or that a spreadsheet turned into a number.
fn resembles_a_key(word: &str) -> bool {
    const YEAR_DIGITS: usize = 4;
    let is_numeral = word.chars().all(|mark| mark.is_ascii_hexdigit() || "xX.+".contains(mark));
    is_numeral && word.len() > YEAR_DIGITS && word.contains(|mark: char| mark.is_ascii_digit())
}

/// Whether a word is too like a key to be a count or a date: a key in scientific notation, or with a digit or two
/// more or less.
fn is_spoiled_key(word: &str) -> bool {
    const NEARLY_WHOLE_DIGITS: std::ops::RangeInclusive<usize> = 14..=18;
    let digits = word.strip_prefix("0x").unwrap_or(word);
    let is_scientific = digits.contains('+') && digits.parse::<f64>().is_ok();
    let is_nearly_whole =
        NEARLY_WHOLE_DIGITS.contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    (is_scientific || is_nearly_whole) && parse_key(word).is_none()
}
