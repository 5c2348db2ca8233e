//! Whether a device has the features, the subgroups and the room that one shader needs.

use std::fmt;

use super::{DeviceDescription, extension_for, stage_bit, switches_for};
use crate::limits::LimitExceeded;
use crate::reflection::{Features, Reflection, Stage, SubgroupNeed};

/// The bits of `VkSubgroupFeatureFlags` for votes, arithmetic, ballots and shuffles.
const WARP_OPERATIONS: u32 = 0x02 | 0x04 | 0x08 | 0x10;
/// The bit of `VkSubgroupFeatureFlags` for exchanges within a quad.
const QUAD_OPERATIONS: u32 = 0x80;

/// What a shader needs and a device lacks. Its text completes the words "the shader needs".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortfall {
    /// These features.
    Features(Features),
    /// Subgroups of exactly, at most or at least this size.
    Subgroups(SubgroupNeed, u32),
    /// This many bytes of shared memory.
    SharedMemory(u32),
    /// Groups of this size.
    GroupSize([u32; 3]),
    /// More descriptors, inputs or outputs than a limit allows.
    Room(LimitExceeded),
}

impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Features(features) => formatter.write_str(&features.names().collect::<Vec<_>>().join(" and ")),
            Self::Subgroups(need, size) => {
                let relation = match need {
                    SubgroupNeed::AtMost => "at most",
                    SubgroupNeed::AtLeast => "at least",
                    _ => "exactly",
                };
                write!(formatter, "full subgroups of {relation} {size} lanes")
            }
            Self::SharedMemory(bytes) => write!(formatter, "{bytes} bytes of shared memory"),
            Self::GroupSize(size) => write!(formatter, "groups of {size:?} threads"),
            Self::Room(exceeded) => write!(formatter, "room for {exceeded}"),
        }
    }
}

impl std::error::Error for Shortfall {}

impl DeviceDescription {
    /// Fails, naming what is missing, if the shader with this SPIR-V reflection cannot run on the device.
    ///
    /// The stages of a pipeline must also fit together: see [`check_limits`](Self::check_limits).
    pub fn admit(&self, reflection: &Reflection) -> Result<(), Shortfall> {
        let Reflection { needs, launch, .. } = reflection;
        let stage = reflection.host_stage();
        let is_missing = |feature: &Features| !self.offers(*feature) || !self.has_properties_for(*feature, reflection);
        let missing: Features = needs.features.iter().filter(is_missing).collect();
        if !missing.is_empty() {
            return Err(Shortfall::Features(missing));
        }
        self.subgroup_size_for(reflection)?;
        if stage == Stage::Compute && launch.shared_bytes > self.max_shared_bytes() {
            return Err(Shortfall::SharedMemory(launch.shared_bytes));
        }
        let axes = ["maxComputeWorkGroupSize[0]", "maxComputeWorkGroupSize[1]", "maxComputeWorkGroupSize[2]"];
        let is_too_long = launch.group_size.iter().zip(axes).any(|(size, axis)| *size > self.limit(axis));
        let threads = launch.group_size.into_iter().fold(1, u32::saturating_mul);
        if is_too_long || threads > self.limit("maxComputeWorkGroupInvocations") {
            return Err(Shortfall::GroupSize(launch.group_size));
        }
        self.check_limits(&[reflection], None).map_err(Shortfall::Room)
    }

    /// Whether one feature can be turned on. A shader that needs it may need some property of the device as well.
    pub fn offers(&self, feature: Features) -> bool {
        let has_extension = extension_for(feature).is_none_or(|name| self.has(&name.to_string_lossy()));
        has_extension && switches_for(feature).is_some_and(|switches| switches.iter().all(|name| self.has(name)))
    }

    /// The subgroup size that a pipeline must require for this shader, if any.
    pub fn subgroup_size_for(&self, reflection: &Reflection) -> Result<Option<u32>, Shortfall> {
        let Reflection { needs, launch, .. } = reflection;
        let stage = reflection.host_stage();
        let size = needs.subgroup_size;
        let allowed = match needs.subgroup {
            SubgroupNeed::Exact => size..=size,
            SubgroupNeed::AtMost => 1..=size,
            SubgroupNeed::AtLeast => size..=u32::MAX,
            _ => return Ok(None),
        };
        let shortfall = Shortfall::Subgroups(needs.subgroup, size);
        let range = self.subgroup_sizes().ok_or(shortfall)?;
        let mut sizes = (range.start().ilog2()..=range.end().ilog2()).map(|power| 1 << power);
        // Subgroups are full only if their size divides the width of the group, which is 0 in a stage that has none.
        let suits = |size: &u32| allowed.contains(size) && launch.group_size[0].is_multiple_of(*size);
        let found = match self.can_require_subgroup_size(stage) {
            true if needs.subgroup == SubgroupNeed::AtMost => sizes.rfind(suits).map(Some),
            true => sizes.find(suits).map(Some),
            // A SPIR-V 1.6 module may be given any size that the device has.
            false => sizes.all(|size| suits(&size)).then_some(None),
        };
        found.ok_or(shortfall)
    }

    /// Some features are properties of the device, which cannot be turned on or off.
    fn has_properties_for(&self, feature: Features, reflection: &Reflection) -> bool {
        let stage = reflection.host_stage();
        let has_operations = |operations: u32| {
            self.get("subgroupSupportedStages") & stage_bit(stage) != 0
                && self.get("subgroupSupportedOperations") & operations == operations
        };
        match feature {
            Features::SUBGROUP_OPERATIONS => has_operations(WARP_OPERATIONS),
            Features::QUAD_OPERATIONS => {
                let everywhere = self.has("subgroupQuadOperationsInAllStages");
                has_operations(QUAD_OPERATIONS) && (everywhere || matches!(stage, Stage::Fragment | Stage::Compute))
            }
            _ => self.has_float_modes_for(feature, reflection.needs.features),
        }
    }
}
