//! Compares two builds shader by shader. Totals would hide one shader breaking while another is fixed.

use shaderlift_host::library::Key;

use super::{Map, Output, Row, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    Same,
    Changed,
    Added,
    Removed,
    Fixed,
    NewlyFailing,
    NewlyLossy,
}

impl Change {
    pub const ALL: &[Self] =
        &[Self::Same, Self::Changed, Self::Added, Self::Removed, Self::Fixed, Self::NewlyFailing, Self::NewlyLossy];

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

    pub fn is_regression(self) -> bool {
        matches!(self, Self::NewlyFailing | Self::NewlyLossy)
    }
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference<'a> {
    pub key: Key,
    pub change: Change,
    /// The shader's new row, or its old one if it was removed.
    pub row: &'a Row,
}

/// Every shader of either map, ordered by key.
pub fn diff<'a>(old: &'a Map, new: &'a Map) -> Vec<Difference<'a>> {
    let present = new.rows.iter().map(|row| (row, old.get(row.key).map_or(Change::Added, |old| compare(old, row))));
    let removed = old.rows.iter().filter(|row| new.get(row.key).is_none()).map(|row| (row, Change::Removed));
    let mut all: Vec<_> =
        present.chain(removed).map(|(row, change)| Difference { key: row.key, change, row }).collect();
    all.sort_by_key(|difference| difference.key);
    all
}

fn compare(old: &Row, new: &Row) -> Change {
    let targets = [(old.spirv, new.spirv), (old.msl, new.msl)];
    let in_both = || targets.into_iter().filter(|(old, new)| *old != Output::NotAsked && *new != Output::NotAsked);
    let failed = |row: &Row| row.status == Status::Failed;

    if (failed(new) && !failed(old)) || in_both().any(|(old, new)| old != Output::Failed && new == Output::Failed) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::parse_row;

    fn row(status: &str, spirv: &str, msl: &str, losses: &str) -> Row {
        let hash = |cell: &str| if cell.len() == 1 { cell.repeat(16) } else { cell.into() };
        let key = hash("0");
        let spirv = hash(spirv);
        let msl = hash(msl);
        parse_row([&key, "vertex", "sm53", status, "a", "1", "8", &spirv, &msl, losses, "", "", "", "", ""]).unwrap()
    }

    #[test]
    fn changes_are_judged_by_target_and_by_loss() {
        let ok = row("ok", "a", "b", "");
        let half = row("failed", "a", "failed", "");
        let lossy = row("lossy", "c", "b", "f64 (2)");
        for (old, new, change) in [
            (&ok, &ok, Change::Same),
            (&ok, &row("ok", "a", "", ""), Change::Same),
            (&ok, &row("ok", "a", "c", ""), Change::Changed),
            (&ok, &half, Change::NewlyFailing),
            (&half, &half, Change::Same),
            (&half, &row("failed", "failed", "b", ""), Change::NewlyFailing),
            (&half, &lossy, Change::Fixed),
            (&ok, &lossy, Change::NewlyLossy),
            (&lossy, &row("lossy", "d", "b", "f64 (3)"), Change::NewlyLossy),
            (&lossy, &row("lossy", "d", "b", "other"), Change::NewlyLossy),
            (&lossy, &row("lossy", "d", "b", "f64"), Change::Fixed),
        ] {
            assert_eq!(compare(old, new), change, "{old:?} to {new:?}");
        }
    }
}
