//! Compares two builds shader by shader. Totals would hide one shader breaking while another is fixed.

use rustc_hash::FxHashMap;
use shaderlift_host::library::Key;

use super::{Map, Output, Row, Status};
use crate::Problem;

/// How one shader differs between two builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// Its outputs are equal.
    Same,
    /// Its outputs differ.
    Changed,
    /// Only the new build has it.
    Added,
    /// Only the old build has it.
    Removed,
    /// A target no longer fails, or losses went away.
    Fixed,
    /// A target that worked fails, or the shader is gone because its file can no longer be read.
    NewlyFailing,
    /// A kind of loss is new or more frequent.
    NewlyLossy,
}

impl Change {
    /// Every kind of change, from the mildest.
    pub const ALL: &[Self] =
        &[Self::Same, Self::Changed, Self::Added, Self::Removed, Self::Fixed, Self::NewlyFailing, Self::NewlyLossy];

    /// The words that `diff` prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Fixed => "fixed",
            Self::NewlyFailing => "newly failing",
            Self::NewlyLossy => "newly lossy",
        }
    }

    /// Whether it is for the worse, even after an update of the game.
    pub fn is_regression(self) -> bool {
        matches!(self, Self::NewlyFailing | Self::NewlyLossy)
    }
}

/// One shader of either build.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// The shader's key.
    pub key: Key,
    /// How it differs.
    pub change: Change,
    /// Its new row, or its old one if the new build lacks it.
    pub row: &'a Row,
    /// Why it fails now, or what it loses. Empty if it does neither.
    pub reason: &'a str,
}

impl Difference<'_> {
    /// Whether the old build had a real shader here, and nothing explains why the new one lacks it.
    pub fn has_vanished(&self) -> bool {
        self.change == Change::Removed && !self.row.is_unreadable()
    }
}

/// Every shader of either map, ordered by key. `problems` are those of the new build, as far as they are known.
///
/// Damage to a file changes the keys of its shaders, or hides them. So an old shader that is gone counts as newly
/// failing if its file has one of the `problems`, or if it lay where the new build found a new shader that fails.
pub fn diff<'a>(old: &'a Map, new: &'a Map, problems: &'a [Problem]) -> Vec<Difference<'a>> {
    let mut damage: FxHashMap<&str, &str> =
        problems.iter().map(|problem| (problem.source.as_str(), problem.message.as_str())).collect();
    // Damage to one part may hide the parts after it, and an update moves the offsets that sources hold.
    for Problem { source, message } in problems {
        if let Some((file, _)) = source.split_once('#') {
            damage.entry(file).or_insert(message);
        }
    }
    let mut differences = Vec::new();
    for row in new.rows() {
        let change = old.get(row.key).map_or(Change::Added, |old| compare(old, row));
        if change == Change::Added && row.status == Status::Failed {
            damage.insert(&row.source, &row.failure);
        }
        let reason = if row.failure.is_empty() { row.losses.as_str() } else { &row.failure };
        differences.push(Difference { key: row.key, change, row, reason });
    }
    for row in old.rows().iter().filter(|row| new.get(row.key).is_none()) {
        let (change, reason) = match enclosing_places(&row.source).find_map(|place| damage.get(place)) {
            Some(&reason) if row.status != Status::Failed => (Change::NewlyFailing, reason),
            _ => (Change::Removed, ""),
        };
        differences.push(Difference { key: row.key, change, row, reason });
    }
    differences.sort_by_key(|difference| difference.key);
    differences
}

/// A source, and then each container, file and folder that encloses it, from the innermost.
fn enclosing_places(source: &str) -> impl Iterator<Item = &str> {
    [source].into_iter().chain(source.rmatch_indices(['/', '#', '@']).map(|(end, _)| &source[..end]))
}

fn compare(old: &Row, new: &Row) -> Change {
    let outputs = old.outputs.map(|(target, output)| (output, new.output(target)));
    let in_both = || outputs.into_iter().filter(|(old, new)| *old != Output::NotAsked && *new != Output::NotAsked);
    let has_failed = |row: &Row| row.status == Status::Failed;

    let a_target_broke = in_both().any(|(old, new)| old != Output::Failed && new == Output::Failed);
    if a_target_broke || (has_failed(new) && !has_failed(old)) {
        Change::NewlyFailing
    } else if in_both().any(|(old, new)| old == Output::Failed && new != Output::Failed) {
        Change::Fixed
    } else if new.losses.exceeds(&old.losses) {
        Change::NewlyLossy
    } else if in_both().all(|(old, new)| old == new) {
        Change::Same
    } else if old.losses.exceeds(&new.losses) {
        Change::Fixed
    } else {
        Change::Changed
    }
}
