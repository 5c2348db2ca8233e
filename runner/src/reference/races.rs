//! Finds the places whose content depends on the order in which invocations run.
//!
//! Two accesses race if they come from different invocations, at least one of them writes, and nothing orders them. A
//! barrier orders those of one group. The lanes of a warp also keep their order in shared memory, from one instruction
//! to the next. Stores of one value do not race with each other, nor do atomics that commute.
//!
//! A race that is not one only costs the comparison of those words, and only if they differ.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::AtomicOp;

use super::ImageName;

/// A word or a texel that shaders can store to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cell {
    Memory(u64),
    /// The word at this offset, in every group.
    Shared(u64),
    /// At this byte offset of the first level.
    Texel(ImageName, usize),
}

/// The cells that have a race.
pub(crate) type Races = FxHashSet<Cell>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Load,
    Store(u128),
    Atomic(AtomicOp),
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub kind: Kind,
    /// A bit for each byte of the cell that it touches.
    pub bytes: u8,
    /// Counts the groups, and the batches of vertices or fragments.
    pub group: u32,
    pub invocation: u32,
    pub warp: u32,
    /// How many barriers the invocation has passed.
    pub barriers: u32,
    /// Counts the memory instructions that warps have run.
    pub instruction: u64,
}

/// The latest access, and the latest before that by another invocation.
type Latest = [Option<Access>; 2];

#[derive(Default)]
struct History {
    loads: Latest,
    writes: Latest,
}

#[derive(Default)]
pub(super) struct RaceDetector {
    histories: FxHashMap<Cell, History>,
    pub races: Races,
}

impl RaceDetector {
    pub fn note(&mut self, cell: Cell, access: Access) {
        let history = self.histories.entry(cell).or_default();
        if history.loads.iter().chain(&history.writes).flatten().any(|earlier| races(cell, earlier, &access)) {
            self.races.insert(cell);
        }
        let latest = if access.kind == Kind::Load { &mut history.loads } else { &mut history.writes };
        if latest[0].is_some_and(|last| (last.group, last.invocation) != (access.group, access.invocation)) {
            latest[1] = latest[0];
        }
        latest[0] = Some(access);
    }
}

fn races(cell: Cell, a: &Access, b: &Access) -> bool {
    let is_shared = matches!(cell, Cell::Shared(_));
    let commute = a.kind == b.kind && a.kind != Kind::Atomic(AtomicOp::Swap);
    let is_in_step = is_shared && a.warp == b.warp && a.instruction != b.instruction;
    let is_ordered = match a.group == b.group {
        true => a.invocation == b.invocation || a.barriers != b.barriers || is_in_step,
        false => is_shared,
    };
    a.bytes & b.bytes != 0 && !commute && !is_ordered
}
