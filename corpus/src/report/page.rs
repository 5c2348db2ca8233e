//! `report.html`: one page that carries the map as text, and does its own grouping and searching.

use std::io::{self, Write};

use crate::text::escape;

/// The page lies outside `src/`, so that editing it does not change the chain.
const PAGE: &str = include_str!("../../assets/report.html");
/// The page has one of these for each block of data.
const PLACEHOLDER: &str = "@DATA@";

/// `table` is the text of the map, and `warnings` are the build's.
pub(crate) fn write(out: &mut impl Write, headline: &str, warnings: &[String], table: &[u8]) -> io::Result<()> {
    let warnings: String = warnings.iter().map(|warning| format!("{}\n", escape(warning))).collect();
    let mut pieces = PAGE.split(PLACEHOLDER);
    for (data, piece) in [escape(headline).as_bytes(), warnings.as_bytes(), table].into_iter().zip(&mut pieces) {
        out.write_all(piece.as_bytes())?;
        // Only `<` can end a data block, and the page already undoes the map's escapes.
        for (index, run) in data.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                out.write_all(br"\x3c")?;
            }
            out.write_all(run)?;
        }
    }
    for piece in pieces {
        out.write_all(piece.as_bytes())?;
    }
    Ok(())
}

/// Whether a file starts as a report of any release does.
pub(crate) fn looks_like_a_report(head: &[u8]) -> bool {
    String::from_utf8_lossy(head).contains("<title>shaderlift build report</title>")
}
