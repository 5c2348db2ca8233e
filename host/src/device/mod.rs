//! What a Vulkan device has, and whether a shader can run on it. It needs neither the device nor Vulkan.
//!
//! A [`DeviceDescription`] holds the features, properties and extensions that shaders depend on, under the names that
//! Vulkan's specification gives them. A live device, a saved report and a preset all fill it in the same way, so all
//! three are judged by the same rules.

mod admit;
mod floats;
mod limits;
mod names;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use admit::Shortfall;
pub use floats::Independence;
pub use names::{extension_for, switches_for};

use crate::Stage;

/// The widest subgroup that Vulkan allows.
const MAX_LANES: u32 = 128;
/// When it is asked for wider vectors, lavapipe reports wider subgroups and still runs this many lanes.
const LAVAPIPE_MAX_LANES: u32 = 16;
const APPLE_VENDOR_ID: u32 = 0x106b;

/// A driver that behaves in some way for which Vulkan has no query. Its number is its `VkDriverId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// NVIDIA's own driver.
    Nvidia = 4,
    /// Mesa's software device.
    Lavapipe = 13,
    /// Vulkan over Metal.
    MoltenVk = 14,
}

/// The features, properties and extensions of a Vulkan 1.3 device.
///
/// Each is a number, as in Vulkan's structures: 1 for a feature or an extension, and a mask for a set of flags. A feature
/// that is not stated is missing, and a limit that is not stated is not checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceDescription {
    /// No value is 0.
    values: BTreeMap<&'static str, u32>,
}

impl DeviceDescription {
    /// All the names that a description can hold.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names::all()
    }

    /// States one value, and returns whether shaders depend on it. If they do not, it is left out.
    ///
    /// Letter case and underscores do not count, so `shader_int8` is `shaderInt8`.
    pub fn set(&mut self, name: &str, value: u32) -> bool {
        let Some(name) = Self::names().find(|known| is_same_name(known, name)) else { return false };
        if value == 0 {
            self.values.remove(name);
        } else {
            self.values.insert(name, value);
        }
        true
    }

    /// The values that are not 0, ordered by name.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, u32)> {
        self.values.iter().map(|(name, value)| (*name, *value))
    }

    /// Whether the device has this driver.
    pub fn has_driver(&self, driver: Driver) -> bool {
        self.get("driverID") == driver as u32
    }

    /// The narrowest and the widest size that its subgroups really have. It is `None` if the description states no
    /// sizes, or sizes that Vulkan does not allow.
    pub fn subgroup_sizes(&self) -> Option<RangeInclusive<u32>> {
        let usual = self.get("subgroupSize");
        let sizes = if self.has_driver(Driver::Lavapipe) {
            let size = usual.min(LAVAPIPE_MAX_LANES);
            size..=size
        } else if self.has_driver(Driver::MoltenVk) && self.get("vendorID") == APPLE_VENDOR_ID {
            // MoltenVK reports a minimum of 4, but an Apple GPU has only one width.
            usual..=usual
        } else {
            self.get("minSubgroupSize")..=self.get("maxSubgroupSize")
        };
        let is_allowed = |size: &u32| size.is_power_of_two() && *size <= MAX_LANES;
        (is_allowed(sizes.start()) && is_allowed(sizes.end()) && !sizes.is_empty()).then_some(sizes)
    }

    /// Whether a pipeline can require one of those sizes for this stage.
    pub fn can_require_subgroup_size(&self, stage: Stage) -> bool {
        self.get("requiredSubgroupSizeStages") & stage_bit(stage) != 0
    }

    /// The bytes of shared memory that a kernel may have.
    pub fn max_shared_bytes(&self) -> u32 {
        self.limit("maxComputeSharedMemorySize")
    }

    /// The most bytes that one storage buffer's descriptor may cover.
    pub fn max_storage_bytes(&self) -> u32 {
        self.limit("maxStorageBufferRange")
    }

    /// This device as it would be with no feature that `other` lacks, and no limit above `other`'s.
    ///
    /// It keeps its own driver and subgroup sizes, which nothing can change.
    pub fn restricted_to(&self, other: &Self) -> Self {
        let independence = self.denormal_independence().stricter(other.denormal_independence());
        let value_of = |name: &str| match name {
            "driverID" | "vendorID" | "requiredSubgroupSizeStages" => self.get(name),
            "subgroupSize" | "minSubgroupSize" | "maxSubgroupSize" => self.get(name),
            "denormBehaviorIndependence" => independence as u32,
            _ if name.starts_with("max") && (self.has(name) || other.has(name)) => {
                self.limit(name).min(other.limit(name))
            }
            _ => self.get(name) & other.get(name),
        };
        Self { values: Self::names().map(|name| (name, value_of(name))).filter(|(_, value)| *value != 0).collect() }
    }

    fn get(&self, name: &str) -> u32 {
        debug_assert!(Self::names().any(|known| known == name), "{name} is not in the table of names");
        self.values.get(name).copied().unwrap_or(0)
    }

    fn has(&self, name: &str) -> bool {
        self.get(name) != 0
    }

    fn limit(&self, name: &str) -> u32 {
        if self.has(name) { self.get(name) } else { u32::MAX }
    }
}

/// Whether two spellings name the same member of Vulkan's structures.
pub fn is_same_name(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    letters(first).eq(letters(second))
}

/// A stage's bit in `VkShaderStageFlags`.
pub const fn stage_bit(stage: Stage) -> u32 {
    match stage {
        Stage::Vertex => 0x01,
        Stage::TessControl => 0x02,
        Stage::TessEval => 0x04,
        Stage::Geometry => 0x08,
        Stage::Fragment => 0x10,
        Stage::Compute => 0x20,
        Stage::Task => 0x40,
        Stage::Mesh => 0x80,
    }
}
