//! What one input file may cost. `docs/limits.md` states these limits.

use super::region::{Fault, Parsed};

pub(super) const MAX_NESTING: usize = 16;
/// The most unpacked bytes that are alive at once, over all levels of nesting.
pub(super) const MAX_HELD_BYTES: u64 = 2 << 30;
pub(super) const MAX_SHADER_BYTES: u64 = 16 << 20;
pub(super) const MAX_SIDECAR_BYTES: u64 = 4 << 20;

const BASE_BUDGET_BYTES: u64 = 256 << 20;
const BUDGET_BYTES_PER_BYTE: u64 = 64;
/// What trying a magic, a member or a table row is charged, so that many small ones cost as one large one does.
const STEP_BYTES: u64 = 1 << 10;

/// The bytes that a file's containers may still make the search unpack, copy or visit.
pub(super) struct Budget {
    total: u64,
    left: u64,
    held: u64,
}

impl Budget {
    pub fn for_file(length: u64) -> Self {
        let total = length.saturating_mul(BUDGET_BYTES_PER_BYTE).saturating_add(BASE_BUDGET_BYTES);
        Self { total, left: total, held: 0 }
    }

    /// Accounts for a further file that belongs with this one.
    pub fn extend(&mut self, length: u64) {
        let more = length.saturating_mul(BUDGET_BYTES_PER_BYTE);
        (self.total, self.left) = (self.total.saturating_add(more), self.left.saturating_add(more));
    }

    pub fn spend(&mut self, bytes: u64) -> Parsed<()> {
        self.allows(bytes)?;
        self.left = self.left.saturating_sub(bytes.max(STEP_BYTES));
        Ok(())
    }

    pub fn step(&mut self) -> Parsed<()> {
        self.spend(STEP_BYTES)
    }

    /// Whether `bytes` more could be unpacked and held. It spends nothing.
    pub fn can_hold(&self, bytes: u64) -> Parsed<()> {
        self.allows(bytes)?;
        self.fits(bytes)
    }

    /// Whether `bytes` fit in memory beside what is held.
    pub fn fits(&self, bytes: u64) -> Parsed<()> {
        if self.held + bytes > MAX_HELD_BYTES { Err(too_much_held()) } else { Ok(()) }
    }

    pub fn hold(&mut self, bytes: u64) {
        self.held += bytes;
    }

    pub fn release(&mut self, bytes: u64) {
        self.held -= bytes;
    }

    fn allows(&self, bytes: u64) -> Parsed<()> {
        if bytes <= self.left {
            return Ok(());
        }
        Err(Fault::Limit(format!("it expands past the limit of {} MiB for a file of its size", self.total >> 20)))
    }
}

pub(super) fn too_much_held() -> Fault {
    Fault::Limit(format!("it needs more than the limit of {} MiB in memory at once", MAX_HELD_BYTES >> 20))
}
