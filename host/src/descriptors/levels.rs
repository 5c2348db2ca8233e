//! How a sampler chooses among an image's levels, as the values of four assumptions.
//!
//! Hosts take only small constant texel offsets. A shader with any other moves its coordinates by texels of the levels
//! that are read, and so must know which those are.

use super::{Fixed, Sampler};
use crate::reflection::AssumptionKind;

/// The state of a sampler that decides which levels it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplerLevels {
    /// Whether it blends two levels, and does not take the nearest.
    pub blends: bool,
    /// Whether it filters anisotropically.
    pub is_anisotropic: bool,
    /// What is added to the level of detail.
    pub bias: Fixed,
    /// The lowest level of detail.
    pub min: Fixed,
    /// The highest level of detail.
    pub max: Fixed,
}

impl Default for SamplerLevels {
    /// What a shader assumes without facts: the nearest level, with no bias and no clamp.
    fn default() -> Self {
        Self { blends: false, is_anisotropic: false, bias: Fixed(0), min: Fixed(0), max: Self::UNCLAMPED }
    }
}

impl SamplerLevels {
    /// The kinds of assumption that hold this state.
    pub const KINDS: [AssumptionKind; 4] =
        [AssumptionKind::MipFilter, AssumptionKind::LodBias, AssumptionKind::MinLod, AssumptionKind::MaxLod];
    /// No image has a later level, so a highest level of this or more clamps nothing.
    pub const UNCLAMPED: Fixed = Fixed(15 << 8);

    /// The state of an RDNA2 sampler.
    pub fn of(sampler: &Sampler) -> Self {
        let has_levels = sampler.level_filter != 0;
        Self {
            blends: sampler.level_filter == 2,
            is_anisotropic: sampler.max_anisotropy > 1,
            bias: sampler.bias,
            min: if has_levels { sampler.min_level } else { Fixed(0) },
            max: if has_levels { sampler.max_level } else { Fixed(0) },
        }
    }

    /// The state that these values of [`Self::KINDS`] describe. A kind without a value keeps its default.
    pub fn from_values(value_of: impl Fn(AssumptionKind) -> Option<u32>) -> Self {
        let [filter, bias, min, max] =
            Self::KINDS.map(|kind| value_of(kind).or(Self::default().value(kind)).unwrap_or(0));
        Self {
            blends: filter & 1 != 0,
            is_anisotropic: filter & 2 != 0,
            bias: Fixed((bias as i16).into()),
            min: Fixed(min.min(Self::UNCLAMPED.0 as u32) as i32),
            max: Fixed(max.min(Self::UNCLAMPED.0 as u32) as i32),
        }
    }

    /// The value that an assumption of this kind must have, if it is one of [`Self::KINDS`].
    pub fn value(&self, kind: AssumptionKind) -> Option<u32> {
        let level = |level: Fixed| level.0.clamp(0, Self::UNCLAMPED.0) as u32;
        match kind {
            AssumptionKind::MipFilter => Some(u32::from(self.blends) | u32::from(self.is_anisotropic) << 1),
            AssumptionKind::LodBias => Some((self.bias.0 as u16).into()),
            AssumptionKind::MinLod => Some(level(self.min)),
            AssumptionKind::MaxLod => Some(level(self.max)),
            _ => None,
        }
    }
}
