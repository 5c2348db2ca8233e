//! Reading the text that people save, and writing theirs so that it stays text.

use std::borrow::Cow;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Decodes UTF-8, or whatever a byte-order mark names.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads a file, unless it is longer than `limit` bytes.
pub(crate) fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(4096);
    // A pipe states no length, and a file may grow.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let message = format!("it is longer than the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// A number in decimal, or in hex after `0x`.
pub(crate) fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// The known name that `unknown` most resembles.
pub(crate) fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let unknown = unknown.to_lowercase();
    known.into_iter().min_by_key(|name| strsim::damerau_levenshtein(&unknown, name))
}

/// Makes text safe as one cell of a table or one line of a terminal.
///
/// Control characters and backslashes become `\xNN`, as does a first character that a spreadsheet would act on.
pub fn escape(text: &str) -> Cow<'_, str> {
    let needs_escape = |at: usize, character: char| {
        character.is_control() || character == '\\' || (at == 0 && matches!(character, '=' | '+' | '-' | '@' | '"'))
    };
    let is_plain = |all: bool, byte: u8| all & (b' '..0x7f).contains(&byte) & (byte != b'\\');
    let is_plain_ascii = text.bytes().fold(true, is_plain) && !text.starts_with(|first| needs_escape(0, first));
    if is_plain_ascii || !text.char_indices().any(|(at, character)| needs_escape(at, character)) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for (at, character) in text.char_indices() {
        if needs_escape(at, character) {
            let _ = write!(escaped, "\\x{:02x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Undoes [`escape`].
pub(crate) fn unescape(text: &str) -> String {
    let mut pieces = text.split("\\x");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => plain.extend([code.into()].into_iter().chain(piece[2..].chars())),
            None => plain.extend(["\\x", piece]),
        }
    }
    plain
}

#[cfg(test)]
#[path = "../tests/unit/text.rs"]
mod tests;
