//! A shader's losses or assumptions, counted by kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Kinds with their counts.
///
/// A build holds very many of these, so each is one string in the form that the map shows: `a kind; another kind (3)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(String);

impl Tally {
    pub(crate) fn of<'a>(kinds: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts = BTreeMap::<_, u32>::new();
        for kind in kinds {
            *counts.entry(kind).or_default() += 1;
        }
        Self::from_counts(counts)
    }

    pub(crate) fn from_counts(counts: impl IntoIterator<Item = (impl AsRef<str>, u32)>) -> Self {
        let mut text = String::new();
        for (kind, count) in counts {
            let kind = kind.as_ref();
            if !text.is_empty() {
                text.push_str("; ");
            }
            text.push_str(&kind.replace(';', ","));
            // A kind that ends in a bracket always gets a count, so that its own bracket is not read as one.
            if count > 1 || kind.ends_with(')') {
                text.push_str(&format!(" ({count})"));
            }
        }
        Self(text)
    }

    pub(crate) fn from_text(text: String) -> Self {
        Self(text)
    }

    /// Raises each count to the other's, so that the tally covers two translations of one shader.
    pub(crate) fn include(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if self != other {
            let mut counts: BTreeMap<_, _> = self.iter().collect();
            for (kind, count) in other.iter() {
                let own = counts.entry(kind).or_default();
                *own = count.max(*own);
            }
            *self = Self::from_counts(counts);
        }
    }

    /// Whether some kind occurs here more often than in `other`.
    pub(crate) fn exceeds(&self, other: &Self) -> bool {
        self.iter().any(|(kind, count)| !other.iter().any(|(known, limit)| known == kind && limit >= count))
    }

    /// Each kind, with its count.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.split_terminator("; ").map(|item| {
            let counted = item.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
            counted.and_then(|(kind, count)| Some((kind, count.parse().ok()?))).unwrap_or((item, 1))
        })
    }

    /// Whether nothing was counted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text that the map shows.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
