//! The float modes that a device can be asked for, and those that its driver is known to have unasked.

use super::{DeviceDescription, Driver};
use crate::reflection::Features;

const AMD_VENDOR_ID: u32 = 0x1002;

/// Which widths of float may treat denormals differently in one shader. Its number is Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Independence {
    /// Each width has a mode of its own.
    All = 1,
    /// Halves and doubles share one mode.
    SinglesOnly = 0,
    /// All widths share one mode.
    None = 2,
}

impl Independence {
    /// The one that allows only what both allow.
    pub fn stricter(self, other: Self) -> Self {
        if self == Self::All || other == Self::None { other } else { self }
    }

    /// Whether one shader may have these features, which say what widths it uses and what modes it asks for.
    pub fn allows(self, features: Features) -> bool {
        let mode_of = |width: Features, kept: Features| features.contains(width).then(|| features.contains(kept));
        let keeps_halves = mode_of(Features::FLOAT16, Features::FLOAT16_DENORMALS);
        let keeps_doubles = mode_of(Features::FLOAT64, Features::FLOAT64_DENORMALS);
        match self {
            Self::All => true,
            Self::SinglesOnly => keeps_halves.zip(keeps_doubles).is_none_or(|(halves, doubles)| halves == doubles),
            Self::None => [keeps_halves, keeps_doubles].into_iter().flatten().all(|keeps| {
                keeps == features.contains(Features::FLOAT32_DENORMALS) && !features.contains(Features::FLUSH_TO_ZERO)
            }),
        }
    }
}

impl DeviceDescription {
    /// Which widths of float may treat denormals differently.
    pub fn denormal_independence(&self) -> Independence {
        match self.get("denormBehaviorIndependence") {
            0 => Independence::SinglesOnly,
            1 => Independence::All,
            _ => Independence::None,
        }
    }

    /// Whether the device has the float properties that `feature` needs, in a shader that needs all of `features`.
    pub(super) fn has_float_modes_for(&self, feature: Features, features: Features) -> bool {
        let at_each_width = |[half, single, double]: [&str; 3]| {
            let is_unused_or = |width: Features, name: &str| !features.contains(width) || self.has(name);
            is_unused_or(Features::FLOAT16, half) && self.has(single) && is_unused_or(Features::FLOAT64, double)
        };
        let can_ask_for = |name: &str| self.has(name) && self.denormal_independence().allows(features);
        match feature {
            // A module with halves asks for rounding to the nearest, at all its widths since a device may tie them.
            Features::FLOAT16 => at_each_width([
                "shaderRoundingModeRTEFloat16",
                "shaderRoundingModeRTEFloat32",
                "shaderRoundingModeRTEFloat64",
            ]),
            Features::FLOAT_SPECIALS => at_each_width([
                "shaderSignedZeroInfNanPreserveFloat16",
                "shaderSignedZeroInfNanPreserveFloat32",
                "shaderSignedZeroInfNanPreserveFloat64",
            ]),
            Features::FLOAT16_DENORMALS => can_ask_for("shaderDenormPreserveFloat16"),
            Features::FLOAT32_DENORMALS => can_ask_for("shaderDenormPreserveFloat32"),
            Features::FLOAT64_DENORMALS => can_ask_for("shaderDenormPreserveFloat64"),
            Features::FLUSH_TO_ZERO => can_ask_for("shaderDenormFlushToZeroFloat32"),
            // Vulkan's mode promises to flush results alone. On AMD's hardware that one mode also covers operands.
            Features::FLUSHED_OPERANDS => {
                let is_told = features.contains(Features::FLUSH_TO_ZERO);
                self.has_driver(Driver::Nvidia) || (is_told && self.get("vendorID") == AMD_VENDOR_ID)
            }
            Features::UNASKED_FLOAT64_DENORMALS => self.has_driver(Driver::Nvidia),
            _ => true,
        }
    }

    /// The features that it offers, less the float modes that it lacks, and less each float type for which it lacks a
    /// mode that translated code always asks for.
    pub fn usable_features(&self) -> Features {
        let is_usable = |feature: &Features| self.offers(*feature) && self.has_float_modes_for(*feature, *feature);
        let mut features: Features = Features::all().iter().filter(is_usable).collect();
        if !self.has("shaderSignedZeroInfNanPreserveFloat64") {
            features -= Features::FLOAT64;
        }
        if !self.has("shaderSignedZeroInfNanPreserveFloat16") || !self.has_float_modes_for(Features::FLOAT16, features)
        {
            features -= Features::FLOAT16;
        }
        // Where widths are tied, a shader with halves or doubles could not be told to flush.
        let can_always_flush = self.denormal_independence() != Independence::None;
        if can_always_flush && self.has_float_modes_for(Features::FLUSHED_OPERANDS, features) {
            features |= Features::FLUSHED_OPERANDS;
        }
        features
    }
}
