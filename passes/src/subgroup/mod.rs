//! Passes that keep the meaning of a guest's warps and groups on a host whose subgroups promise less.

mod barrier_exits;
mod lower;
mod shared_exchange;

pub use barrier_exits::defer_exits_past_barriers;
pub use lower::{local_id, lower_subgroup_ops};
pub use shared_exchange::order_shared_exchanges;
