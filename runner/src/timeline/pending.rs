//! What the passes that have not finished may still write.

use std::collections::VecDeque;
use std::ops::Range;

/// The guest memory that one pass may write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writes {
    /// Known before it runs: its storage slots with write access. Each lies within one run of memory.
    pub ranges: Vec<Range<u64>>,
    /// It has raw stores, and only its write log will tell where they went.
    pub anywhere: bool,
}

/// Passes by their step, in order.
#[derive(Default)]
pub(super) struct Pending(VecDeque<(usize, Writes)>);

impl Pending {
    pub fn push(&mut self, step: usize, writes: Writes) {
        self.0.push_back((step, writes));
    }

    pub fn last(&self) -> Option<usize> {
        self.0.back().map(|(step, _)| *step)
    }

    pub fn last_writer(&self, read: &Range<u64>) -> Option<usize> {
        let overlaps = |written: &Range<u64>| written.start < read.end && read.start < written.end;
        let writer = self.0.iter().rev().find(|(_, writes)| writes.anywhere || writes.ranges.iter().any(overlaps));
        writer.map(|(step, _)| *step)
    }

    /// Forgets a pass that has finished, and all before it.
    pub fn retire(&mut self, finished: usize) {
        self.0.retain(|(step, _)| *step > finished);
    }
}
