//! What a translation is told: about the host, about the game, and by someone who is debugging.

use shaderlift_host::reflection::{Assumption, AssumptionKind};

use crate::{HostCaps, MetalHost};

/// Everything but the program that decides a translation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The description of the Vulkan host. `Backend::host` gives each target's in this form.
    pub host: HostCaps,
    /// The description of the Metal host.
    pub metal: MetalHost,
    /// How the game and its runtime use their shaders.
    pub game: GameSettings,
    /// Probes and switches for finding a fault.
    pub debug: DebugOptions,
}

impl Options {
    /// The last fact given about this subject.
    pub fn fact(&self, kind: AssumptionKind, subject: u32) -> Option<u32> {
        self.game.facts.iter().rfind(|fact| fact.kind == kind && fact.subject == subject).map(|fact| fact.value)
    }

    /// Whether a fact turns something on.
    pub fn is_on(&self, kind: AssumptionKind) -> bool {
        self.fact(kind, 0).is_some_and(|value| value != 0)
    }

    /// The size that facts give a group, if they name any side of it. The other sides are 1.
    pub fn group_size(&self) -> Option<[u32; 3]> {
        let sides = [0, 1, 2].map(|axis| self.fact(AssumptionKind::GroupSize, axis));
        sides.iter().any(Option::is_some).then(|| sides.map(|side| side.unwrap_or(1)))
    }
}

/// The game's settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GameSettings {
    /// How shaders reach guest memory that no binding names.
    pub raw_memory: RawMemory,
    /// Whether raw stores and atomics mark their chunks in the write log.
    pub write_log: bool,
    /// Whether raw accesses that reach no pool are counted in the write log.
    pub count_misses: bool,
    /// How closely denormal singles follow the guest.
    pub denormals: Denormals,
    /// Whether results may differ from the guest's in their last bits.
    pub precision: Precision,
    /// Whether a stage that may be the last before the rasteriser converts its depth when the root block says so.
    pub depth_ranges: bool,
    /// Whether every pair of stages is known, so that a stage puts out only the components that its partners read.
    pub trim_outputs: bool,
    /// Whether fragment positions, texel fetches and size queries allow for targets and textures that are scaled up.
    pub resolution_scaling: bool,
    /// Whether samples blend in a border colour of the host's choice.
    pub border_colours: bool,
    /// Whether fragment shaders can apply a logic operation, on a target whose pipelines cannot.
    pub logic_ops: bool,
    /// Values for what would otherwise be assumed. Subjects are numbered as in the reflection.
    pub facts: Vec<Assumption>,
}

impl Default for GameSettings {
    fn default() -> Self {
        Self {
            raw_memory: RawMemory::Lookup,
            write_log: true,
            count_misses: false,
            denormals: Denormals::Fast,
            precision: Precision::Exact,
            depth_ranges: true,
            trim_outputs: false,
            resolution_scaling: false,
            border_colours: false,
            logic_ops: false,
            facts: Vec::new(),
        }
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

/// How closely denormal singles follow the guest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Denormals {
    /// `f32` arithmetic keeps or flushes them as the host likes. A guest still flushes for a comparison.
    #[default]
    Fast,
    /// Each instruction keeps or flushes them as the guest's does, on any host.
    Exact,
}

/// How closely float results follow the guest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Each instruction rounds as the guest's does.
    #[default]
    Exact,
    /// The last bits may be traded for speed. Every shader trades them alike, so that positions stay invariant.
    Relaxed,
}

/// What a porter turns on to find one fault among many shaders. `docs/debugging.md` describes each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugOptions {
    /// The shader's key, for its name and its records. It is 0 while no probe [needs it](Self::need_key).
    pub key: u64,
    /// Whether the output carries the guest's listing.
    pub listing: bool,
    /// Red, green, blue and alpha for each pixel.
    pub paint: Option<[u8; 4]>,
    /// The offset of the guest instruction whose result becomes the pixel's colour.
    pub show_value: Option<u32>,
    /// The offset of the guest instruction whose results are logged.
    pub log_value: Option<u32>,
    /// The one invocation that logs values.
    pub log_at: Option<[u32; 3]>,
    /// The iterations of one loop after which an invocation ends. 0 means no limit.
    pub loop_cap: u32,
    /// Whether an instruction that cannot be translated ends the invocation, instead of failing the shader.
    pub traps: bool,
    /// The optional passes that are left out, by the names that `skip_pass` takes.
    pub skipped_passes: Vec<&'static str>,
}

impl DebugOptions {
    /// Whether the output names the shader.
    pub fn need_key(&self) -> bool {
        self.listing || self.log_value.is_some() || self.loop_cap != 0 || self.traps
    }

    /// The offsets of the guest instructions that must report their results.
    pub fn watched(&self) -> [Option<u32>; 2] {
        [self.show_value, self.log_value]
    }
}
