//! What one input file may cost. `docs/limits.md` states these limits.

use super::fault::{Fault, Parsed};

pub(super) const MAX_NESTING: usize = 16;
/// The most bytes that formats which must be unpacked whole may hold at once, over all levels of nesting.
const MAX_HELD_BYTES: u64 = 2 << 30;
pub(super) const MAX_SHADER_BYTES: u64 = 16 << 20;
pub(super) const MAX_SIDECAR_BYTES: u64 = 4 << 20;

const BASE_BUDGET_BYTES: u64 = 256 << 20;
/// An unpacked byte is charged about five times on its way into a shader, and half of a budget is shared out
/// among an archive's members. So every member may be packed about 50 to 1, and one alone much tighter.
const BUDGET_BYTES_PER_BYTE: u64 = 512;
/// The least that a magic, a member or a table row is charged, so that many small ones cost as one large one does.
pub(super) const STEP_BYTES: u64 = 1 << 10;
/// What a magic that leads nowhere is charged. It ends the search of a file that is made of little else.
pub(super) const FALSE_MAGIC_BYTES: u64 = 16 << 10;

/// The bytes that a file's containers may still make the search unpack, copy or visit.
#[derive(Clone)]
pub(super) struct Budget {
    total: u64,
    left: u64,
    held: u64,
    /// Whether something was refused that a larger budget would have allowed.
    pub ran_short: bool,
}

impl Budget {
    pub fn for_file(length: u64) -> Self {
        let mut budget = Self { total: BASE_BUDGET_BYTES, left: BASE_BUDGET_BYTES, held: 0, ran_short: false };
        budget.extend(length);
        budget
    }

    /// Accounts for a further file that belongs with this one.
    pub fn extend(&mut self, length: u64) {
        let more = length.saturating_mul(BUDGET_BYTES_PER_BYTE);
        self.total = self.total.saturating_add(more);
        self.left = self.left.saturating_add(more);
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    /// A budget for a member. What it spends comes off this one in [`Self::settle`].
    pub fn share(&self, bytes: u64) -> Self {
        Self { total: bytes, left: bytes, held: self.held, ran_short: false }
    }

    pub fn settle(&mut self, share: &Self) {
        self.left = self.left.saturating_sub(share.total - share.left);
    }

    pub fn spend(&mut self, bytes: u64) -> Parsed<()> {
        self.allows(bytes)?;
        self.left -= bytes;
        Ok(())
    }

    pub fn step(&mut self) -> Parsed<()> {
        self.spend(STEP_BYTES)
    }

    /// Whether `bytes` more could be spent. It spends nothing.
    pub fn allows(&mut self, bytes: u64) -> Parsed<()> {
        if bytes <= self.left {
            return Ok(());
        }
        self.ran_short = true;
        Err(Fault::Limit(format!("it expands past the limit of {} MiB for data of its size", self.total >> 20)))
    }

    /// Spends `bytes` that stay in memory until [`Self::release`].
    pub fn hold(&mut self, bytes: u64) -> Parsed<()> {
        if self.held.saturating_add(bytes) > MAX_HELD_BYTES {
            return Err(too_much_held());
        }
        self.spend(bytes)?;
        self.held += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: u64) {
        self.held -= bytes;
    }
}

/// A buffer whose length the input states. Running out of memory is a fault and not the end of the process.
pub(super) fn zeroed(length: u64) -> Parsed<Vec<u8>> {
    if length > MAX_HELD_BYTES {
        return Err(too_much_held());
    }
    bytemuck::allocation::try_zeroed_vec(length as usize).map_err(|()| Fault::out_of_memory())
}

fn too_much_held() -> Fault {
    Fault::Limit(format!("it needs more than the limit of {} MiB in memory at once", MAX_HELD_BYTES >> 20))
}
