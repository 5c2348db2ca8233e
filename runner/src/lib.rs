//! The reference host of shaderlift.
