//! Groups a build's failures, losses and unsearched files by cause, for the terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use shaderlift_corpus::containers::Coverage;
use shaderlift_corpus::escape;
use shaderlift_corpus::report::{Map, Row, Status};

use crate::console::{note, warn};

const MAX_CAUSES: usize = 12;
const MAX_EXAMPLES: usize = 3;

pub fn note_causes(map: &Map, folder: &Path) {
    let failures = map.rows().iter().filter(|row| row.status == Status::Failed).map(|row| (row.cause.as_str(), row));
    let losses = map.rows().iter().flat_map(|row| row.losses.iter().map(move |(loss, _)| (loss, row)));
    let cut_short = [note_groups("failed", failures, MAX_EXAMPLES), note_groups("lossy", losses, 0)];
    if cut_short.contains(&true) {
        note(format_args!("see {} for all of them", escape(&folder.join("report.html").to_string_lossy())));
    }
}

pub fn note_unsearched(coverage: &Coverage) {
    for group in coverage.groups() {
        warn(group);
    }
}

/// Adds the lists of `coverage` to the JSON object `report`.
pub fn add_coverage(report: &mut Value, coverage: &Coverage) {
    report["unsearched"] = json!(coverage.unsearched);
    report["compressed_files"] = json!(coverage.compressed_files);
    report["unmatched_captures"] = json!(coverage.unmatched_captures);
}

/// Returns whether anything was left out.
fn note_groups<'a>(status: &str, members: impl Iterator<Item = (&'a str, &'a Row)>, examples: usize) -> bool {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (cause, row) in members {
        groups.entry(cause).or_default().push(row);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, rows)| Reverse(rows.len()));

    for (cause, rows) in groups.iter().take(MAX_CAUSES) {
        note(format_args!("{} {status}: {}", rows.len(), escape(cause)));
        for row in rows.iter().take(examples) {
            note(format_args!("    {} {}: {}", row.key, escape(&row.source), escape(&row.failure)));
        }
    }
    groups.len() > MAX_CAUSES || groups.iter().any(|(_, rows)| rows.len() > examples)
}
