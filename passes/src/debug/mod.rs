//! Probes, which a porter turns on to find one fault among many shaders. With none on, nothing here runs.
//!
//! Guests and [`cap_loops`] leave `report` instructions. [`show_probes`] makes colours of some, and [`log_probes`]
//! makes records of the rest.

mod colour;
mod log;
mod loops;

pub use colour::show_probes;
pub use log::log_probes;
pub use loops::cap_loops;
