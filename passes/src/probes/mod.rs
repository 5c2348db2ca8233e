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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Probes {
    /// The shader's key, for its name and its records. 0 while no probe [needs it](Self::need_key).
    pub key: u64,
    /// Whether the output carries the guest's listing.
    pub debug: bool,
    /// Red, green, blue and alpha for each pixel.
    pub paint: Option<[u8; 4]>,
    /// The offset of the guest instruction whose result becomes the pixel's colour.
    pub show_value: Option<u32>,
    /// The offset of the guest instruction whose results are logged.
    pub log_value: Option<u32>,
    /// The one invocation that logs values.
    pub log_at: Option<[u32; 3]>,
    /// The turns of one loop after which an invocation ends. 0 for no limit.
    pub loop_cap: u32,
    /// Whether an instruction that cannot be translated ends the invocation, instead of failing the shader.
    pub traps: bool,
    pub skipped: Vec<OptionalPass>,
}

impl Probes {
    pub fn need_key(&self) -> bool {
        self.debug || self.log_value.is_some() || self.loop_cap != 0 || self.traps
    }

    /// The offsets of the guest instructions that must report their results.
    pub fn watched(&self) -> [Option<u32>; 2] {
        [self.show_value, self.log_value]
    }

    pub fn keeps(&self, pass: OptionalPass) -> bool {
        !self.skipped.contains(&pass)
    }
}

/// A pass without which a shader is slower or needs more of its host, but means the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OptionalPass {
    SeparateLanes,
    PromoteLocals,
    PlanCopy,
    BindBuffers,
    MergeLoads,
}

impl OptionalPass {
    pub const NAMED: [(&str, Self); 5] = [
        ("separate_lanes", Self::SeparateLanes),
        ("promote_locals", Self::PromoteLocals),
        ("plan_copy", Self::PlanCopy),
        ("bind_buffers", Self::BindBuffers),
        ("merge_loads", Self::MergeLoads),
    ];
}
