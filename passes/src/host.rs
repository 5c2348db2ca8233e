//! What the passes know of the GPU and driver that will run a translation.

use std::cell::Cell;
use std::ops::RangeInclusive;

use shaderlift_host::device::{DeviceDescription, Driver, Independence};
use shaderlift_host::reflection::{self, Features};
use shaderlift_ir::Stage;

/// What some desktop GPU lacks, and code can always do without. It is used only on a device that is known to have it.
const EXTRAS: Features = Features::FLOAT32_DENORMALS
    .union(Features::FLOAT64_DENORMALS)
    .union(Features::FLUSH_TO_ZERO)
    .union(Features::FLUSHED_OPERANDS)
    .union(Features::UNASKED_FLOAT64_DENORMALS)
    .union(Features::FLOAT_CONTROLS2)
    .union(Features::FLOAT16_FMA)
    .union(Features::FLOAT32_FMA)
    .union(Features::FLOAT64_FMA);

/// The description of one target's host. The default is right on every desktop GPU under Vulkan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostCaps {
    /// The features that code may use. Some of the others are emulated, and a shader that needs the rest cannot run.
    pub features: Features,
    /// Whether it stands for one device. If not, code asks for no feature only to save a few instructions.
    pub is_described: bool,
    /// Which widths of float may treat denormals differently.
    pub denormal_independence: Independence,
    /// How wide its subgroups are.
    pub subgroups: Subgroups,
    /// Whether lanes that parted run together again as soon as they can, without being asked to.
    pub keeps_lanes_together: bool,
    /// Whether a thread that has exited counts as arrived at each later barrier, as it does on the guests.
    pub counts_exits_at_barriers: bool,
    /// Whether the host rounds a multiply-add of halves once, without promising to. If not, it is done in singles.
    pub fused_half_fma: bool,
    /// The user's word on [`Self::flushes_operands`].
    pub flushes_denormals: Option<bool>,
    /// The user's word on [`Self::keeps_doubles_unasked`].
    pub keeps_double_denormals: Option<bool>,
    /// Whether the host can send a primitive to several viewports. If not, that is a loss.
    pub viewport_masks: bool,
    /// Whether a fragment shader that has barycentrics can also read its inputs at each vertex.
    pub corner_inputs: bool,
    /// Whether the host's pipelines tessellate. If not, an evaluation shader is drawn as a list of numbered vertices.
    pub tessellates: bool,
    /// The host's shared memory. A kernel that needs more keeps it in scratch memory.
    pub max_shared_bytes: u32,
    /// Whether the host may make a load for which no lane is active. Only a software device does.
    pub idle_lanes_load: bool,
}

impl Default for HostCaps {
    fn default() -> Self {
        Self {
            features: Features::all() - EXTRAS,
            is_described: false,
            denormal_independence: Independence::SinglesOnly,
            subgroups: Subgroups::DESKTOP,
            keeps_lanes_together: false,
            counts_exits_at_barriers: false,
            fused_half_fma: true,
            flushes_denormals: None,
            keeps_double_denormals: None,
            viewport_masks: true,
            corner_inputs: true,
            tessellates: true,
            max_shared_bytes: u32::MAX,
            idle_lanes_load: false,
        }
    }
}

impl HostCaps {
    /// Those of one device.
    pub fn of(device: &DeviceDescription) -> Self {
        let mut host = Self::default();
        host.fit_to(device);
        host
    }

    /// As [`Self::narrow_to`], but the first device also brings what it has beyond the default.
    pub fn fit_to(&mut self, device: &DeviceDescription) {
        if !self.is_described {
            self.is_described = true;
            self.features |= EXTRAS;
            self.denormal_independence = Independence::All;
        }
        self.narrow_to(device);
    }

    /// Takes a device's subgroups and its driver's faults, and gives up whatever the device lacks.
    pub fn narrow_to(&mut self, device: &DeviceDescription) {
        self.features &= device.usable_features();
        self.denormal_independence = self.denormal_independence.stricter(device.denormal_independence());
        // Any other driver flushes operands only when it is told to flush.
        if !device.has_driver(Driver::Nvidia) && !self.features.contains(Features::FLUSH_TO_ZERO) {
            self.features -= Features::FLUSHED_OPERANDS;
        }
        self.subgroups = Subgroups::of(device).unwrap_or(self.subgroups);
        self.viewport_masks &= device.offers(Features::VIEWPORT_MASK);
        self.max_shared_bytes = self.max_shared_bytes.min(device.max_shared_bytes());
        // Vulkan has no query for the rest.
        let is_lavapipe = device.has_driver(Driver::Lavapipe);
        self.fused_half_fma &= !is_lavapipe;
        self.idle_lanes_load = is_lavapipe;
    }

    /// Whether every denormal single that is an operand counts as 0, so that a guest's flushes need no code.
    pub fn flushes_operands(&self) -> bool {
        self.flushes_denormals.unwrap_or(self.features.contains(Features::FLUSHED_OPERANDS))
    }

    /// Whether the host keeps denormal doubles without being asked to.
    pub fn keeps_doubles_unasked(&self) -> bool {
        self.keeps_double_denormals.unwrap_or(self.features.contains(Features::UNASKED_FLOAT64_DENORMALS))
    }
}

/// The sizes that a host's subgroups may have. Each is a power of two, and at most 128.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subgroups {
    /// The narrowest.
    pub min: u32,
    /// The widest.
    pub max: u32,
    /// Whether a compute, task or mesh pipeline can require one of those sizes.
    pub can_require_in_compute: bool,
    /// Whether the other stages can.
    pub can_require_in_graphics: bool,
}

impl Subgroups {
    /// Every desktop GPU can give a kernel 32 lanes or 64, but no one of the two can be had on all.
    pub const DESKTOP: Self = Self { min: 32, max: 64, can_require_in_compute: false, can_require_in_graphics: false };

    /// A host whose subgroups always have this size, or can be made to.
    pub const fn fixed(size: u32) -> Self {
        Self { min: size, max: size, can_require_in_compute: true, can_require_in_graphics: true }
    }

    /// Those of a device, if its description states them.
    pub fn of(device: &DeviceDescription) -> Option<Self> {
        use reflection::Stage::{Compute, Fragment, Mesh, Task, TessControl};
        let (min, max) = device.subgroup_sizes()?.into_inner();
        let can_require = |stage| device.can_require_subgroup_size(stage);
        let can_require_in_meshing = !device.offers(Features::MESH) || (can_require(Task) && can_require(Mesh));
        Some(Self {
            min,
            max,
            can_require_in_compute: can_require(Compute) && can_require_in_meshing,
            // The other graphics stages run as warps of one lane, at any size.
            can_require_in_graphics: can_require(Fragment) && can_require(TessControl),
        })
    }

    /// The sizes at which code for this stage must be right, when the guest's warps have `lanes` lanes.
    pub fn sizes(self, stage: Stage, lanes: u32) -> RangeInclusive<u32> {
        let is_compute = matches!(stage, Stage::Compute { .. });
        let can_require = if is_compute { self.can_require_in_compute } else { self.can_require_in_graphics };
        let best = lanes.clamp(self.min, self.max);
        if can_require { best..=best } else { self.min..=self.max }
    }
}

/// A host's description, as the shared passes read it.
///
/// Each target has its own. A module is made for one target, and serves the others too unless some pass asked a question
/// that their hosts would answer differently. So a pass asks only when the answer matters.
pub struct Host<'a> {
    own: &'a HostCaps,
    others: &'a [HostCaps],
    has_found_difference: Cell<bool>,
}

impl<'a> Host<'a> {
    /// `others` are the hosts of the targets that might share the module.
    pub fn new(own: &'a HostCaps, others: &'a [HostCaps]) -> Self {
        Self { own, others, has_found_difference: Cell::new(false) }
    }

    /// Reads part of the description.
    pub fn ask<T: PartialEq>(&self, question: impl Fn(&HostCaps) -> T) -> T {
        let answer = question(self.own);
        if self.others.iter().any(|other| question(other) != answer) {
            self.has_found_difference.set(true);
        }
        answer
    }

    /// Whether every answer so far holds for the other hosts too.
    pub fn is_target_independent(&self) -> bool {
        !self.has_found_difference.get()
    }
}
