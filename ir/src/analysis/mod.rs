//! Analyses.

mod regions;

pub use regions::Regions;
