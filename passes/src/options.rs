//! What a translation is told about the game and its host.

use shaderlift_host::reflection::{Assumption, AssumptionKind};

use crate::Probes;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub raw_memory: RawMemory,
    /// Whether raw stores and atomics mark their chunks in the write log.
    pub write_log: bool,
    /// Whether raw accesses that reach no pool are counted in the write log.
    pub count_misses: bool,
    pub denormals: Denormals,
    /// The host's subgroup size.
    pub subgroup_size: u32,
    /// Whether the host rounds a multiply-add of halves once. If not, it is done in integers.
    pub fused_half_fma: bool,
    /// Whether the host takes every denormal single for zero unless it is told to keep them.
    pub host_flushes: bool,
    /// Whether the Vulkan host can send a primitive to several viewports. If not, that is a loss.
    pub viewport_masks: bool,
    /// The Vulkan host's shared memory. A kernel that needs more keeps it in scratch memory.
    pub max_shared_bytes: u32,
    /// Whether the host may make a load for which no lane is active. Only a software device does.
    pub idle_lanes_load: bool,
    /// Metal: build ballots with `simd_or`, for systems whose `simd_ballot` sees lanes outside a branch.
    pub metal_ballot_by_or: bool,
    /// Metal: keep the compiler from moving a loop's only `break`, where lanes are crossed.
    pub metal_pin_breaks: bool,
    /// Whether a stage that may be the last before the rasteriser converts its depth when the root block says so.
    pub depth_ranges: bool,
    /// Whether fragment positions, texel fetches and size queries allow for targets and textures that are scaled up.
    pub resolution_scaling: bool,
    /// Whether samples blend in a border colour of the host's choice.
    pub border_colours: bool,
    /// Metal: whether fragment shaders can apply a logic operation.
    pub logic_ops: bool,
    /// Values for what would otherwise be assumed. Subjects are numbered as in the reflection.
    pub facts: Vec<Assumption>,
    pub probes: Probes,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            raw_memory: RawMemory::Lookup,
            write_log: true,
            count_misses: false,
            denormals: Denormals::Fast,
            subgroup_size: 32,
            fused_half_fma: true,
            host_flushes: false,
            viewport_masks: true,
            max_shared_bytes: u32::MAX,
            idle_lanes_load: false,
            metal_ballot_by_or: true,
            metal_pin_breaks: true,
            depth_ranges: true,
            resolution_scaling: false,
            border_colours: false,
            logic_ops: false,
            facts: Vec::new(),
            probes: Probes::default(),
        }
    }
}

impl Options {
    /// Whether flushing singles can be left to the host altogether.
    pub fn leaves_flushing(&self) -> bool {
        self.host_flushes && self.denormals == Denormals::Fast
    }

    /// The last fact given about this subject.
    pub fn fact(&self, kind: AssumptionKind, subject: u32) -> Option<u32> {
        self.facts.iter().rfind(|fact| fact.kind == kind && fact.subject == subject).map(|fact| fact.value)
    }

    /// Whether a fact turns something on.
    pub fn is_on(&self, kind: AssumptionKind) -> bool {
        self.fact(kind, 0).is_some_and(|value| value != 0)
    }
}

/// How a shader reaches guest memory that no binding names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RawMemory {
    /// Through the page table.
    #[default]
    Lookup,
    /// The game was handed the host's own addresses.
    Direct,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Denormals {
    /// `f32` arithmetic keeps or flushes them as the host likes. A guest still flushes for a comparison.
    #[default]
    Fast,
    /// Each instruction keeps or flushes them as the guest's does, on any host.
    Exact,
}

/// Where a driver keeps its storage buffer entries (a 64-bit address, then a 32-bit size): `count` of
/// them, `stride` bytes apart, from `offset` in a constant bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferTable {
    pub bank: u8,
    pub offset: u16,
    pub stride: u16,
    pub count: u16,
}
