//! The counts and times that a host polls.

use shaderlift_host::counters::{self, Event};

/// How often something has happened, and how long that took in all.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The number of times.
    pub count: u64,
    /// Their total time.
    pub nanoseconds: u64,
}

/// All that can stall a frame, since the start. A binder that is not Vulkan's counts only translations.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Counters {
    /// The `sizeof` of this struct, which the caller sets.
    pub struct_size: usize,
    /// Variants that were translated on the spot.
    pub translations: Tally,
    /// Pipelines that the driver compiled, and that no archive lists. Those of prefetches count too.
    pub compiles: Tally,
    /// Pipelines that the driver compiled although an archive lists them. lavapipe keeps nothing in a cache.
    pub recompiles: Tally,
    /// Pipelines that the driver took from an archive, or from the record of earlier play.
    pub archive_hits: Tally,
    /// Compiled stages that were joined with a vertex layout and targets, which compiles nothing.
    pub links: Tally,
    /// Draws that waited for a pipeline which a prefetch was making.
    pub pipeline_waits: Tally,
    /// Waits for a pass, to read what it wrote.
    pub memory_waits: Tally,
    /// Waits for the oldest frame in flight. A game that is faster than its GPU has one in every frame.
    pub frame_waits: Tally,
    /// The programs that are still to be prefetched.
    pub queued_programs: u64,
    /// The pipelines that the archive lists. It is 0 if this device has no archive, or a stale or damaged one.
    pub archived_pipelines: u64,
    /// Staged draws that were cut short for lack of room, as of the last frame.
    pub cut_draws: u64,
    /// Threads that picked an RDNA2 descriptor which had not been entered, in the frames that have left the ring.
    pub missed_descriptors: u64,
}

impl From<&counters::Counters> for Counters {
    fn from(counters: &counters::Counters) -> Self {
        let tally = |event| {
            let counters::Tally { count, time } = counters.get(event);
            Tally { count, nanoseconds: time.as_nanos() as u64 }
        };
        Self {
            translations: tally(Event::Translation),
            compiles: tally(Event::Compile),
            recompiles: tally(Event::Recompile),
            archive_hits: tally(Event::ArchiveHit),
            links: tally(Event::Link),
            pipeline_waits: tally(Event::PipelineWait),
            memory_waits: tally(Event::MemoryWait),
            frame_waits: tally(Event::FrameWait),
            ..Self::default()
        }
    }
}
