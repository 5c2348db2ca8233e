//! Finds the signatures of a region of any size, on all threads and in little memory.
//!
//! The region is cut into spans, which threads search at the same time. Each thread slides a [`Window`] over its
//! span. Finding signatures changes nothing, so the readers can still run one after another, in file order.

use std::ops::Range;

use rayon::prelude::*;

use super::claims::Claims;
use super::fault::{Fault, Parsed};
use super::region::Region;
use super::signatures::{self, Hit, LOOKAHEAD_BYTES, LOOKBEHIND_BYTES};

/// How much is read and searched at a time: little enough to stay in the processor's cache.
pub(super) const WINDOW_BYTES: u64 = 256 << 10;
const SPAN_BYTES: u64 = 4 << 20;
/// A shorter claim costs less to search than to leave out.
const MIN_SKIPPED_BYTES: u64 = 8 << 10;
/// Most containers start their region and claim all of it, so the first step is short.
const FIRST_STEP_BYTES: u64 = 1;
const MAX_STEP_BYTES: u64 = 64 * SPAN_BYTES;

/// The progress of the search for signatures in one region.
pub(super) struct Sweep<'a> {
    region: Region<'a>,
    position: u64,
    step_bytes: u64,
    /// Why some part could not be read.
    fault: Option<Fault>,
}

impl<'a> Sweep<'a> {
    pub fn new(region: Region<'a>) -> Self {
        Self { region, position: 0, step_bytes: FIRST_STEP_BYTES, fault: None }
    }

    /// The signatures of the next stretch that does not start in a claim, in order. Returns `None` at the end.
    pub fn next_hits(&mut self, claims: &Claims) -> Option<Vec<Hit>> {
        let region = self.region;
        let origin = region.extent().start;
        let start = claims.next_unclaimed(origin + self.position) - origin;
        if start >= region.len() || matches!(self.fault, Some(Fault::Limit(_) | Fault::System(_))) {
            return None;
        }
        let end = region.len().min(start + self.step_bytes);
        self.position = end;
        self.step_bytes = (4 * self.step_bytes).clamp(SPAN_BYTES, MAX_STEP_BYTES);

        let mut spans = Vec::new();
        for gap in claims.gaps(origin + start..origin + end, MIN_SKIPPED_BYTES) {
            for span_start in gap.clone().step_by(SPAN_BYTES as usize) {
                spans.push(span_start - origin..gap.end.min(span_start + SPAN_BYTES) - origin);
            }
        }
        let search_span = |span: Range<u64>| {
            let mut hits = Vec::new();
            let result = find_in_span(region, span, &mut hits);
            (hits, result)
        };
        let results: Vec<_> = if end - start > SPAN_BYTES {
            spans.into_par_iter().map(search_span).collect()
        } else {
            spans.into_iter().map(search_span).collect()
        };
        let mut all_hits = Vec::new();
        for (hits, result) in results {
            all_hits.extend(hits);
            // A fault that ends the search outranks damage.
            if let Err(fault) = result
                && (self.fault.is_none() || matches!(fault, Fault::System(_)))
            {
                self.fault = Some(fault);
            }
        }
        Some(all_hits)
    }

    /// Fails if some part of the region could not be read.
    pub fn finish(self) -> Parsed<()> {
        self.fault.map_or(Ok(()), Err)
    }
}

fn find_in_span(region: Region, span: Range<u64>, hits: &mut Vec<Hit>) -> Parsed<()> {
    if let Some(bytes) = region.in_memory() {
        for start in span.clone().step_by(WINDOW_BYTES as usize) {
            let end = span.end.min(start + WINDOW_BYTES);
            signatures::find(bytes, 0, start as usize..end as usize, hits);
        }
        return Ok(());
    }

    let read_end = region.len().min(span.end + LOOKAHEAD_BYTES);
    let mut window = Window::starting_at(span.start);
    while window.end() < read_end {
        // Reads end where compressed blocks do, so that a block is unpacked straight into the window.
        let at = window.end();
        let to_boundary = WINDOW_BYTES - (region.extent().start + at) % WINDOW_BYTES;
        let length = to_boundary.min(read_end - at) as usize;
        region.read_at(at, window.space(length))?;
        window.advance(length);
        window.search(hits);
    }
    window.search_until(span.end, hits);
    Ok(())
}

/// The latest bytes of data that arrives in pieces. It keeps enough of one piece to search across the seam.
pub(super) struct Window {
    buffer: Vec<u8>,
    filled: usize,
    /// The offset in the data of the buffer's first byte.
    start: u64,
    /// The offset in the data up to which signatures have been found.
    searched: u64,
}

impl Window {
    /// A window that finds the signatures from `offset` on. Its first piece starts at [`Self::end`].
    pub fn starting_at(offset: u64) -> Self {
        Self { buffer: Vec::new(), filled: 0, start: offset.saturating_sub(LOOKBEHIND_BYTES), searched: offset }
    }

    /// The offset in the data of the next piece.
    pub fn end(&self) -> u64 {
        self.start + self.filled as u64
    }

    /// The bytes that it holds, which end at [`Self::end`].
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    /// Room for the next piece. [`Self::advance`] says how much of it was filled.
    pub fn space(&mut self, length: usize) -> &mut [u8] {
        let stale = (self.searched - self.start).saturating_sub(LOOKBEHIND_BYTES) as usize;
        self.buffer.copy_within(stale..self.filled, 0);
        self.start += stale as u64;
        self.filled -= stale;
        if self.buffer.len() < self.filled + length {
            self.buffer.resize(self.filled + length, 0);
        }
        &mut self.buffer[self.filled..][..length]
    }

    pub fn advance(&mut self, length: usize) {
        self.filled += length;
    }

    /// Finds the signatures that can be judged without the next piece.
    pub fn search(&mut self, hits: &mut Vec<Hit>) {
        self.search_until(self.end().saturating_sub(LOOKAHEAD_BYTES), hits);
    }

    /// Finds the signatures that start before `offset`.
    pub fn search_until(&mut self, offset: u64, hits: &mut Vec<Hit>) {
        if offset > self.searched {
            let range = (self.searched - self.start) as usize..(offset - self.start) as usize;
            signatures::find(self.bytes(), self.start, range, hits);
            self.searched = offset;
        }
    }

    /// Passes over what it holds without searching it.
    pub fn pass(&mut self) {
        self.searched = self.end();
    }
}
