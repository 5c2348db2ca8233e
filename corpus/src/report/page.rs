//! `report.html`: one page that carries the map as text, and does its own grouping and searching.

use std::io::{self, Write};

use crate::containers::Coverage;
use crate::text::escape;

/// The page lies outside `src/`, so that editing it does not change the chain.
const PAGE: &str = include_str!("../../assets/report.html");
/// The page has one of these for each block of data.
const PLACEHOLDER: &str = "@DATA@";

/// `table` is the text of the map, and `warnings` are the build's.
pub(crate) fn write(
    out: &mut impl Write,
    headline: &str,
    warnings: &[String],
    coverage: &Coverage,
    refusals: &str,
    table: &[u8],
) -> io::Result<()> {
    let warnings: String = warnings.iter().map(|warning| format!("{}\n", escape(warning))).collect();
    let mut pieces = PAGE.split(PLACEHOLDER);
    let coverage = coverage_table(coverage);
    let headline = escape(headline);
    let blocks = [headline.as_bytes(), warnings.as_bytes(), coverage.as_bytes(), refusals.as_bytes(), table];
    for (data, piece) in blocks.into_iter().zip(&mut pieces) {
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

/// A row for each entry, whose first cell names the page's table that shows the rest.
fn coverage_table(coverage: &Coverage) -> String {
    let mut table = String::new();
    let mut add_row = |cells: &[&str]| {
        table.push_str(&cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join("\t"));
        table.push('\n');
    };
    for group in coverage.groups() {
        add_row(&[&["unsearched", &group.parts.to_string(), group.reason, group.advice], &group.sources[..]].concat());
    }
    for file in &coverage.compressed_files {
        add_row(&["compressed", &file.bytes.to_string(), &file.source]);
    }
    for capture in &coverage.unmatched_captures {
        add_row(&["captures", &capture.key, &capture.source]);
    }
    table
}

/// Whether a file starts as a report of any release does.
pub(crate) fn looks_like_a_report(head: &[u8]) -> bool {
    String::from_utf8_lossy(head).contains("<title>shaderlift build report</title>")
}
