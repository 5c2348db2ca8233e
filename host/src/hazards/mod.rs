//! The hazard tracker: which pass the CPU must wait for before it reads guest memory. It knows no graphics API.
//!
//! A *pass* is a stretch of GPU work whose end the CPU can wait for. Passes finish in order, and one of them is always
//! open. The [pipeline binder](crate::pipeline) notes what each draw or dispatch may write:
//!
//! ```text
//! pass 1 writes   |=========|
//! pass 2 writes         |=========|
//! pass 3 writes                           |=====|
//! a read of       |--|  waits for 1
//! a read of       |---------|  waits for 2
//! a read of                         |--|  waits for nothing
//! ```
//!
//! A label is a word that the guest's CPU polls, so waiting for one is a read too. A pass with raw stores may write
//! anywhere, and only its [write log](crate::write_log) tells afterwards where it did.

mod spans;

use std::ops::Range;

use self::spans::Spans;

/// The number of a pass. They count from 1, so a number can be the value of a timeline semaphore or of a shared event.
pub type Pass = u64;

/// How much is known of where a pass's raw stores go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RawStores {
    /// It has none.
    #[default]
    None,
    /// Each marks the write log.
    Logged,
    /// Some do not, so every pool counts as written.
    Unlogged,
}

/// What the passes that have not finished may still write.
#[derive(Clone, Debug)]
pub struct Hazards {
    open: Pass,
    written: Spans,
    raw_stores: RawStores,
    /// The last unfinished pass with raw stores.
    raw_writer: Option<Pass>,
    /// What the CPU has sent to the device, by the pass that carried it.
    uploaded: Spans,
}

impl Default for Hazards {
    fn default() -> Self {
        Self {
            open: 1,
            written: Spans::default(),
            raw_stores: RawStores::None,
            raw_writer: None,
            uploaded: Spans::default(),
        }
    }
}

impl Hazards {
    /// The pass that is being recorded.
    pub fn open_pass(&self) -> Pass {
        self.open
    }

    /// Notes that the open pass may write a range of guest addresses.
    pub fn note_write(&mut self, range: Range<u64>) {
        self.written.mark(range, self.open);
    }

    /// Notes raw stores of the open pass.
    pub fn note_raw_stores(&mut self, stores: RawStores) {
        self.raw_stores = self.raw_stores.max(stores);
        if stores != RawStores::None {
            self.raw_writer = Some(self.open);
        }
    }

    /// Notes that the open pass sends the CPU's bytes of a range to the device. No earlier pass is copied back over them.
    pub fn note_upload(&mut self, range: Range<u64>) {
        self.uploaded.mark(range, self.open);
    }

    /// The ranges that the open pass is known to write, in order and apart.
    pub fn open_writes(&self) -> impl Iterator<Item = Range<u64>> {
        self.written.all().iter().filter(|span| span.pass == self.open).map(|span| span.start..span.end)
    }

    /// The raw stores of the open pass.
    pub fn open_raw_stores(&self) -> RawStores {
        self.raw_stores
    }

    /// Ends the open pass, opens the next, and returns the number of the one that ended.
    pub fn end_pass(&mut self) -> Pass {
        self.raw_stores = RawStores::None;
        self.open += 1;
        self.open - 1
    }

    /// The last unfinished pass that may write within `range`. Once it has finished, the range can be read.
    pub fn last_writer(&self, range: Range<u64>) -> Option<Pass> {
        let known = self.written.overlapping(&range).iter().map(|span| span.pass).max();
        known.max(self.raw_writer.filter(|_| !range.is_empty()))
    }

    /// The widest range around an address that no unfinished pass may write. It is empty if one may write there.
    pub fn settled_around(&self, address: u64) -> Range<u64> {
        if self.raw_writer.is_some() { address..address } else { self.written.gap_around(address) }
    }

    /// The parts of a range that `pass` wrote, and that the CPU has not replaced since.
    pub fn to_copy_back(&self, pass: Pass, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let newer = self.uploaded.overlapping(&range).iter().filter(move |span| span.pass > pass);
        let holes = newer.map(|span| span.start..span.end).chain(std::iter::once(range.end..range.end));
        let parts = holes.scan(range.start, |start, hole| Some(std::mem::replace(start, hole.end)..hole.start));
        parts.filter(|part| !part.is_empty())
    }

    /// Forgets a pass that has finished, and all before it. What they wrote must have been copied back.
    pub fn retire(&mut self, finished: Pass) {
        self.written.forget(finished);
        self.uploaded.forget(finished);
        self.raw_writer = self.raw_writer.filter(|&pass| pass > finished);
    }
}
