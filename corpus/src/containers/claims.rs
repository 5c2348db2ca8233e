//! The bytes that readers have accounted for.
//!
//! A claim keeps the search from reading a container's bytes a second time, and from taking a control section that
//! a container has read for a bare one.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set of offsets, kept as disjoint ranges: the end of each, by its start.
#[derive(Default)]
pub(super) struct Claims(BTreeMap<u64, u64>);

impl Claims {
    pub fn insert(&mut self, mut range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        while let Some((&start, &end)) = self.0.range(..=range.end).next_back()
            && end >= range.start
        {
            self.0.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.0.insert(range.start, range.end);
    }

    /// The first offset from `at` on that is not claimed.
    pub fn next_unclaimed(&self, at: u64) -> u64 {
        self.0.range(..=at).next_back().map_or(at, |(_, &end)| end.max(at))
    }

    /// The parts of `range` that are not claimed. Two that a claim below `min_claim_bytes` separates are joined.
    pub fn gaps(&self, range: Range<u64>, min_claim_bytes: u64) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        let mut start = self.next_unclaimed(range.start);
        for (&claim_start, &claim_end) in self.0.range(start.min(range.end)..range.end) {
            if claim_end - claim_start >= min_claim_bytes {
                gaps.push(start..claim_start);
                start = claim_end;
            }
        }
        gaps.extend((start < range.end).then_some(start..range.end));
        gaps
    }

    pub fn overlaps(&self, range: Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    pub fn total_bytes(&self) -> u64 {
        self.0.iter().map(|(start, end)| end - start).sum()
    }
}
