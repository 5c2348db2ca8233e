//! Replaces a dispatch of a copy or fill kernel by byte ranges.
//!
//! The [`Planner`] runs a shader's [plan](crate::Reflection::copy_plan) once for all threads together.
//! What the launch gives is known; what depends on the thread is kept as a linear form in its ids; and
//! loaded bytes are kept as where they came from. A test of a form splits the threads into intervals.
//! If the stores then tile whole ranges, and none touches anything that was read, those ranges are
//! exactly what the dispatch does. Whatever cannot be shown so is declined: a missed copy costs time,
//! and a false one corrupts a game.

mod arithmetic;
mod machine;
mod ranges;
mod stores;
mod threads;

use std::ops::Range;

use crate::reflection::PlanStep;

/// What a dispatch is given.
pub trait Dispatch {
    fn groups(&self) -> [u32; 3];

    /// A word of an NVIDIA constant bank. 0 past its end.
    fn constant(&self, _bank: u32, _offset: u32) -> u32 {
        0
    }

    /// An RDNA2 user SGPR.
    fn user_word(&self, _number: u32) -> u32 {
        0
    }

    /// Reads guest memory as the dispatch will find it. Earlier GPU work may still be writing there:
    /// wait for that, or return `false` to have the shader run.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;
}

/// A range of guest addresses to write. No effect of a shortcut writes what another reads or writes.
///
/// As for the shader, bytes outside every pool read as 0 and are not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    Copy {
        from: u64,
        to: u64,
        bytes: u64,
    },
    /// The pattern repeats from `to`, and is cut at the end.
    Fill {
        to: u64,
        bytes: u64,
        pattern: Pattern,
    },
}

/// From 1 to 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    bytes: [u8; Pattern::MOST],
    length: u8,
}

impl Pattern {
    const MOST: usize = 32;

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

/// What may be done in place of a dispatch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shortcut<'a> {
    pub effects: &'a [Effect],
    /// The guest memory that was read to find them.
    pub reads: &'a [Range<u64>],
}

/// Why the shader must run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Decline {
    #[error("it is not a copy or fill kernel")]
    NoPlan,
    #[error("the plan is damaged")]
    Damaged,
    #[error("memory that the plan must read is not ready")]
    NotReady,
    #[error("the data is changed on its way, as by a format conversion")]
    Converts,
    #[error("an address or a guard is not linear in the thread's number, as with a swizzle or a gather")]
    NotLinear,
    #[error("source and destination advance differently")]
    Reorders,
    #[error("the stores leave gaps")]
    Gaps,
    #[error("it writes memory that it also reads, or writes it twice")]
    Overlaps,
    #[error("it takes more steps, ranges or bytes than the host's limits allow")]
    OverLimit,
}

/// How far a host lets a plan go.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes to write.
    pub bytes: u64,
    /// The most ranges, counted before they are joined.
    pub ranges: usize,
    /// The most steps of the plan to evaluate. A loop's turns and a list's records each take their own.
    pub steps: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: u64::MAX, ranges: 4096, steps: 100_000 }
    }
}

/// Keeps its memory from one dispatch to the next.
#[derive(Default)]
pub struct Planner {
    limits: Limits,
    memory: machine::Memory,
}

impl Planner {
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    pub fn evaluate(&mut self, plan: &[PlanStep], dispatch: &mut dyn Dispatch) -> Result<Shortcut<'_>, Decline> {
        machine::run(plan, dispatch, self.limits, &mut self.memory)?;
        let machine::Memory { ranges, reads, .. } = &mut self.memory;
        Ok(Shortcut { effects: ranges.finish(reads, self.limits)?, reads })
    }
}
