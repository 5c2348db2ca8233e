//! What passes need to know about a function. No analysis changes one, and each result holds until the next edit.
//!
//! | question | analysis |
//! | --- | --- |
//! | Where does an instruction stand, and which `if`s and loops are around it? | [`Regions`] |
//! | Where is a value first and last used? | [`Uses`] |
//! | Which values may this one be, behind its phis and selects? | [`Origins`] |
//! | How large can a float be, and can it be a NaN or a denormal? | [`FloatRange`] |
//! | How large can an integer be, and how many of its low bits are 0? | [`KnownBits`] |
//! | Is a value the same in all lanes of a warp? | [`Uniformity`] |
//!
//! The last two are [`Analysis`]es for the one dataflow solver, [`solve`]. A pass with a question of its own should
//! write another, and not a loop of its own.

mod dataflow;
mod float_range;
mod known_bits;
mod origins;
mod regions;
mod uniformity;
mod uses;

pub use cranelift_entity::SecondaryMap;

pub use self::dataflow::{Analysis, Facts, solve};
pub use self::float_range::FloatRange;
pub use self::known_bits::KnownBits;
pub use self::origins::{Origins, common_origin};
pub use self::regions::Regions;
pub use self::uniformity::Uniformity;
pub use self::uses::{Uses, for_each_use};
use crate::{Function, Value};

/// A table with an entry for each value of a function, all `default` at first.
pub fn side_table<T: Clone>(function: &Function, default: T) -> SecondaryMap<Value, T> {
    let mut table = SecondaryMap::with_default(default);
    table.resize(function.value_count());
    table
}
