//! The IR-to-IR passes of shaderlift. Internal: its API may change in any release.
//!
//! A pass looks at what its function holds first, and costs nothing when there is nothing for it.
//! Otherwise it is linear. Their order is in the compiler's `pipeline.rs`.

#![forbid(unsafe_code)]

mod alignment;
mod barrier_exits;
mod buffers;
mod classes;
mod constant_bounds;
mod copy_plan;
mod epilogue;
mod fences;
mod float;
mod helpers;
mod idle_loads;
mod image_bounds;
mod images;
mod lanes;
mod locals;
mod metal;
mod optional;
mod options;
mod pointers;
mod probes;
mod raw_memory;
mod shared_exchange;
mod shared_spill;
mod state;
mod waves;
mod words;

mod reflect;

pub use alignment::align_near_accesses;
pub use barrier_exits::attend_barriers;
pub use buffers::bind_buffers;
pub use classes::{Evidence, classify_interface};
pub use constant_bounds::check_constant_bounds;
pub use copy_plan::{CopyPlan, plan_copy};
pub use fences::drop_covered_fences;
pub use float::{fuse_half_fma, keep_denormals, lower_rounding, soften_doubles};
pub use helpers::{Helpers, remove_unused_helpers};
pub use idle_loads::avoid_idle_loads;
pub use image_bounds::check_image_bounds;
pub use images::bind_images;
pub use lanes::fit_lanes;
pub use locals::{promote_locals, promote_spills};
pub use metal::{fit_metal, needs_fitting_for_metal};
pub use optional::fit_viewport_masks;
pub use options::{BufferTable, Denormals, Options, RawMemory};
pub use pointers::hoist_pointers;
pub use probes::{OptionalPass, Probes, cap_loops, log_probes, show_probes};
pub use raw_memory::lower_raw_memory;
pub use reflect::reflect;
pub use shared_exchange::order_shared_exchanges;
pub use shared_spill::spill_shared;
pub use state::apply_draw_state;
pub use waves::{any_in_quad, distribute, drop_idle_words, fill_waves, first_lane, keep_lockstep, separate_lanes};

/// Why a pass cannot keep a shader's meaning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// Of the guest instruction at fault, if there is one.
    pub offset: Option<u32>,
    pub reason: String,
}

impl Refusal {
    pub fn at(offset: u32, reason: impl Into<String>) -> Self {
        Self { offset: Some(offset), reason: reason.into() }
    }
}

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
