//! NVIDIA Maxwell (sm_53), as in the Switch. What it shares with Ampere is in `nvidia/`.

mod lift;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use table::TABLE;
