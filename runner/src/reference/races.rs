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
    GlobalData(u64),
    /// At this byte offset of the first level.
    Texel(ImageName, usize),
}

/// What the order of invocations decides.
#[derive(Default)]
pub(crate) struct Races {
    /// The cells whose content it decides.
    pub cells: FxHashSet<Cell>,
    /// The cells where it only decides what atomics return.
    pub contended: FxHashSet<Cell>,
}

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

/// The accesses to one part of a cell.
#[derive(Default)]
struct History {
    bytes: u8,
    loads: Latest,
    writes: Latest,
}

#[derive(Default)]
pub(super) struct RaceDetector {
    histories: FxHashMap<Cell, Vec<History>>,
    pub races: Races,
}

impl RaceDetector {
    pub fn note(&mut self, cell: Cell, access: Access) {
        let parts = self.histories.entry(cell).or_default();
        let earlier = parts.iter().flat_map(|part| part.loads.iter().chain(&part.writes).flatten());
        for earlier in earlier.filter(|earlier| is_unordered(cell, earlier, &access)) {
            match access.kind {
                kind if kind != earlier.kind || kind == Kind::Atomic(AtomicOp::Swap) => self.races.cells.insert(cell),
                Kind::Atomic(_) => self.races.contended.insert(cell),
                Kind::Load | Kind::Store(_) => continue,
            };
        }
        let part = parts.iter().position(|part| part.bytes == access.bytes).unwrap_or_else(|| {
            parts.push(History { bytes: access.bytes, ..History::default() });
            parts.len() - 1
        });
        let history = &mut parts[part];
        let latest = if access.kind == Kind::Load { &mut history.loads } else { &mut history.writes };
        if latest[0].is_some_and(|last| (last.group, last.invocation) != (access.group, access.invocation)) {
            latest[1] = latest[0];
        }
        latest[0] = Some(access);
    }
}

/// Whether two accesses overlap, and nothing says which comes first.
fn is_unordered(cell: Cell, a: &Access, b: &Access) -> bool {
    let is_shared = matches!(cell, Cell::Shared(_));
    let is_in_step = is_shared && a.warp == b.warp && a.instruction != b.instruction;
    let is_ordered = match a.group == b.group {
        true => a.invocation == b.invocation || a.barriers != b.barriers || is_in_step,
        false => is_shared,
    };
    a.bytes & b.bytes != 0 && !is_ordered
}
