//! Archives that belong to no engine.

pub(super) mod sarc;
pub(super) mod zip;
