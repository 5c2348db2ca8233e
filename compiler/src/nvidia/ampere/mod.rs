//! NVIDIA Ampere (sm_86), as in the Switch 2. What it shares with Maxwell is in `nvidia/`.

mod lift;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use lift::{LateWrites, StageMemory};
pub(crate) use table::TABLE;
