//! Groups a build's failures and losses by cause, for the terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use shaderlift_corpus::escape;
use shaderlift_corpus::report::{Map, Row, Status};

use crate::console::note;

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
