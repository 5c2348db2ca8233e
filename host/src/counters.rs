//! Counts and times of all that can stall a frame, for a host to poll.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Something that costs a runtime time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A shader was translated on the spot.
    Translation,
    /// The driver compiled a pipeline that no archive lists.
    Compile,
    /// The driver compiled a pipeline although an archive lists it. lavapipe keeps nothing in a cache.
    Recompile,
    /// The driver took a pipeline from an archive.
    ArchiveHit,
    /// Compiled stages were joined with a draw's vertex layout and targets, which compiles nothing.
    Link,
    /// A thread waited for a pipeline that another was making.
    PipelineWait,
    /// The CPU waited for a pass, to read what that wrote.
    MemoryWait,
    /// The CPU waited for the oldest frame in flight, to use its memory again.
    FrameWait,
}

impl Event {
    const COUNT: usize = Self::FrameWait as usize + 1;
}

/// How often an event has happened, and how long that took in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The number of times.
    pub count: u64,
    /// Their total time.
    pub time: Duration,
}

/// A tally of each event. Any thread may add to it or read it.
#[derive(Debug, Default)]
pub struct Counters {
    counts: [AtomicU64; Event::COUNT],
    nanoseconds: [AtomicU64; Event::COUNT],
}

impl Counters {
    /// Counts an event that began at `start` and has just ended.
    pub fn add(&self, event: Event, start: Instant) {
        self.counts[event as usize].fetch_add(1, Ordering::Relaxed);
        self.nanoseconds[event as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    }

    /// Does some work, and counts it as one event.
    pub fn time<T>(&self, event: Event, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(event, start);
        result
    }

    /// The tally of an event so far.
    pub fn get(&self, event: Event) -> Tally {
        Tally {
            count: self.counts[event as usize].load(Ordering::Relaxed),
            time: Duration::from_nanos(self.nanoseconds[event as usize].load(Ordering::Relaxed)),
        }
    }
}
