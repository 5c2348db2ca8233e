//! What a build tells its user: the map of its shaders, how two maps differ, and the page that shows one.

mod diff;
mod map;
pub(crate) mod page;
mod refusals;
mod saved;
mod tally;
pub(crate) mod verified;

pub use diff::{Change, Difference, diff};
pub(crate) use map::MAP;
pub use map::{Map, Output, Row, Status};
pub use refusals::refusal;
pub use saved::SavedMap;
pub(crate) use saved::looks_like_a_map;
pub use tally::Tally;
pub use verified::Verified;
