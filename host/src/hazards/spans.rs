//! A map from ranges of guest addresses to the last pass that marked them.

use std::ops::Range;

use super::Pass;

#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub start: u64,
    pub end: u64,
    pub pass: Pass,
}

/// The spans are disjoint and in order of their addresses. Neighbours of one pass are joined.
#[derive(Clone, Debug, Default)]
pub(super) struct Spans(Vec<Span>);

impl Spans {
    /// Gives a range to `pass`, and takes it from any other.
    pub fn mark(&mut self, range: Range<u64>, pass: Pass) {
        if range.is_empty() {
            return;
        }
        let first = self.0.partition_point(|span| span.end < range.start);
        let end = self.0.partition_point(|span| span.start <= range.end);
        let touched = &self.0[first..end];

        let mut marked = Span { start: range.start, end: range.end, pass };
        let mut before = None;
        let mut after = None;
        match touched.first().filter(|span| span.start < range.start) {
            Some(span) if span.pass == pass => marked.start = span.start,
            Some(span) => before = Some(Span { end: range.start, ..*span }),
            None => {}
        }
        match touched.last().filter(|span| span.end > range.end) {
            Some(span) if span.pass == pass => marked.end = span.end,
            Some(span) => after = Some(Span { start: range.end, ..*span }),
            None => {}
        }
        self.0.drain(first..end);
        for span in [after, Some(marked), before].into_iter().flatten() {
            self.0.insert(first, span);
        }
    }

    /// The spans that share an address with `range`.
    pub fn overlapping(&self, range: &Range<u64>) -> &[Span] {
        if range.is_empty() {
            return &[];
        }
        let first = self.0.partition_point(|span| span.end <= range.start);
        let end = self.0.partition_point(|span| span.start < range.end);
        &self.0[first..end]
    }

    /// The widest range around `address` that no span touches. It is empty if one holds the address.
    pub fn gap_around(&self, address: u64) -> Range<u64> {
        let next = self.0.partition_point(|span| span.end <= address);
        let start = next.checked_sub(1).map_or(0, |previous| self.0[previous].end);
        let end = self.0.get(next).map_or(u64::MAX, |span| span.start);
        if address < end { start..end } else { address..address }
    }

    pub fn all(&self) -> &[Span] {
        &self.0
    }

    /// Drops the spans of `pass` and of all before it.
    pub fn forget(&mut self, pass: Pass) {
        self.0.retain(|span| span.pass > pass);
    }
}
