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

pub(crate) use self::arithmetic::on_numbers;
use crate::reflection::PlanStep;

/// What a dispatch is given.
pub trait Dispatch {
    /// The number of groups along each axis.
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
    /// Bytes are copied unchanged.
    Copy {
        /// The guest address of the source.
        from: u64,
        /// The guest address of the destination.
        to: u64,
        /// The length of both.
        bytes: u64,
    },
    /// A pattern repeats from `to`, and is cut at the end.
    Fill {
        /// The guest address of the destination.
        to: u64,
        /// The length of the destination.
        bytes: u64,
        /// The bytes that repeat.
        pattern: Pattern,
    },
}

/// What a fill repeats: from 1 to 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    bytes: [u8; Pattern::MAX_BYTES],
    length: u8,
}

impl Pattern {
    const MAX_BYTES: usize = 32;

    /// The bytes of one repetition.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

/// What may be done in place of a dispatch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shortcut<'a> {
    /// The copies and fills, which may be done in any order.
    pub effects: &'a [Effect],
    /// The guest memory that was read to find them.
    pub reads: &'a [Range<u64>],
}

/// Why the shader must run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Decline {
    /// The shader has no copy plan.
    #[error("it is not a copy or fill kernel")]
    NoPlan,
    /// The plan is not well formed.
    #[error("the plan is damaged")]
    Damaged,
    /// [`Dispatch::read`] returned false.
    #[error("memory that the plan must read is not ready")]
    NotReady,
    /// What is stored is not what was loaded.
    #[error("the data is changed on its way, as by a format conversion")]
    Converts,
    /// An address or a condition is not a linear function of the thread's number.
    #[error("an address or a guard is not linear in the thread's number, as with a swizzle or a gather")]
    NotLinear,
    /// The bytes end up in another order than they had.
    #[error("source and destination advance differently")]
    Reorders,
    /// The stores do not cover whole ranges.
    #[error("the stores leave gaps")]
    Gaps,
    /// The result would depend on the order of the threads.
    #[error("it writes memory that it also reads, or writes it twice")]
    Overlaps,
    /// The plan goes past the planner's [`Limits`].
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
    /// The most steps of the plan to evaluate. Each iteration of a loop and each record of a list counts anew.
    pub steps: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: u64::MAX, ranges: 4096, steps: 100_000 }
    }
}

/// Evaluates copy plans. It keeps its memory from one dispatch to the next.
#[derive(Default)]
pub struct Planner {
    limits: Limits,
    memory: machine::Memory,
}

impl Planner {
    /// A planner with other limits than the default ones.
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Returns the copies and fills that do exactly what `dispatch` would, or why there are none.
    pub fn evaluate(&mut self, plan: &[PlanStep], dispatch: &mut dyn Dispatch) -> Result<Shortcut<'_>, Decline> {
        machine::run(plan, dispatch, self.limits, &mut self.memory)?;
        let machine::Memory { ranges, reads, .. } = &mut self.memory;
        Ok(Shortcut { effects: ranges.finish(reads, self.limits)?, reads })
    }
}
