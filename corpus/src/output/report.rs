//! `report.html`: one page that carries the map as text and does its own grouping and searching.

use std::io::{self, Write};

use crate::text::escape;

const PAGE: &str = include_str!("report.html");

/// `table` is the text of the map, and `notes` are the build's warnings.
pub(super) fn write(out: &mut impl Write, settings: &str, notes: &[String], table: &[u8]) -> io::Result<()> {
    let notes: String = notes.iter().map(|note| format!("{}\n", escape(note))).collect();
    let mut pieces = PAGE.split("@DATA@");
    for (data, piece) in [escape(settings).as_bytes(), notes.as_bytes(), table].into_iter().zip(&mut pieces) {
        out.write_all(piece.as_bytes())?;
        // Only `<` can end a data block, and the page already undoes the map's escapes.
        for (at, run) in data.split(|&byte| byte == b'<').enumerate() {
            out.write_all(if at == 0 { b"" } else { br"\x3c" })?;
            out.write_all(run)?;
        }
    }
    pieces.try_for_each(|piece| out.write_all(piece.as_bytes()))
}
