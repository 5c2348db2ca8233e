//! A case's textures, storage images and samplers.

use serde::{Deserialize, Serialize};
use shaderlift_host::reflection::{ImageShape, ImageType};

use super::{Address, Bytes, Compare, Format, is_default};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Texture {
    /// The handle that an NVIDIA program finds it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<u32>,
    /// The base address in the T# that an RDNA2 program finds it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
    #[serde(rename = "type")]
    pub shape: ImageShape,
    size: Vec<u32>,
    pub format: Format,
    pub levels: Vec<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<Filter>,
    #[serde(default, skip_serializing_if = "is_default")]
    mip_filter: Filter,
    #[serde(default, skip_serializing_if = "is_default")]
    lod_bias: f32,
    #[serde(default)]
    wrap: Wrap,
    #[serde(skip_serializing_if = "Option::is_none")]
    depth_compare: Option<DepthCompare>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub storage: bool,
    #[serde(skip_serializing)]
    pub expect: Option<Bytes>,
    #[serde(default, skip_serializing)]
    pub compare: Compare,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sampler {
    pub filter: Filter,
    /// The filter between levels.
    pub mip_filter: Filter,
    /// In [steps](Self::STEPS_IN_LEVEL), as both guests hold it.
    pub lod_bias: i16,
    pub wrap: Wrap,
    pub depth_compare: Option<DepthCompare>,
}

impl Sampler {
    const STEPS_IN_LEVEL: f32 = 256.0;

    /// What it adds to the level of detail.
    pub fn bias(self) -> f32 {
        f32::from(self.lod_bias) / Self::STEPS_IN_LEVEL
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wrap {
    Repeat,
    Mirror,
    #[default]
    Clamp,
    /// To transparent black or opaque white, which every host has.
    #[serde(skip)]
    Border {
        is_white: bool,
    },
}

impl DepthCompare {
    /// The comparison that has this number as a `VkCompareOp`, and in an RDNA2 sampler: a bit for each of less (1),
    /// equal (2) and greater (4). Cases have no "never" and no "always".
    pub fn from_number(passing: u32) -> Option<Self> {
        use DepthCompare::*;
        [Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual].into_iter().find(|it| *it as u32 == passing)
    }
}

/// A comparison of the reference, on the left, with a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DepthCompare {
    Less = 1,
    Equal = 2,
    LessEqual = 3,
    Greater = 4,
    NotEqual = 5,
    GreaterEqual = 6,
}

impl Texture {
    /// A texture with no name, no sampler and no levels yet.
    pub fn new(shape: ImageShape, size: Vec<u32>, format: Format) -> Self {
        Self {
            handle: None,
            address: None,
            shape,
            size,
            format,
            levels: Vec::new(),
            filter: None,
            mip_filter: Filter::Nearest,
            lod_bias: 0.0,
            wrap: Wrap::default(),
            depth_compare: None,
            storage: false,
            expect: None,
            compare: Compare::default(),
        }
    }

    /// One texel of zeros, for a slot whose handle names nothing.
    pub fn blank(image: ImageType) -> Self {
        let own_format = if image.depth { Format::DEPTH } else { Format::words(image.class) };
        let mut texture = Self::new(image.shape, vec![1; 3], Format::of_view(image.format).unwrap_or(own_format));
        texture.levels.push(Bytes(vec![0; texture.level_bytes(0) as usize]));
        texture
    }

    pub fn set_sampler(&mut self, sampler: Sampler) {
        self.filter = Some(sampler.filter);
        self.mip_filter = sampler.mip_filter;
        self.lod_bias = sampler.bias();
        self.wrap = sampler.wrap;
        self.depth_compare = sampler.depth_compare;
    }

    /// None for a storage image.
    pub fn sampler(&self) -> Option<Sampler> {
        let Self { mip_filter, wrap, depth_compare, .. } = *self;
        let lod_bias = (self.lod_bias * Sampler::STEPS_IN_LEVEL).round() as i16;
        self.filter.map(|filter| Sampler { filter, mip_filter, lod_bias, wrap, depth_compare })
    }

    /// The width, height and depth of a level.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let side = |axis: usize| self.size.iter().take(self.shape.sides()).nth(axis).copied().unwrap_or(1);
        std::array::from_fn(|axis| (side(axis) >> level).max(1))
    }

    /// The number of layers, of which a cube has six.
    pub fn layers(&self) -> u32 {
        let elements = self.size.last().copied().unwrap_or(1);
        match self.shape {
            ImageShape::Cube => 6,
            ImageShape::CubeArray => 6 * elements,
            ImageShape::D1Array | ImageShape::D2Array | ImageShape::D2MultisampleArray => elements,
            _ => 1,
        }
    }

    pub fn level_bytes(&self, level: u32) -> u128 {
        let texels: u128 = self.extent(level).into_iter().map(u128::from).product();
        texels * u128::from(self.layers()) * self.format.bytes() as u128
    }

    pub fn check(&self) -> Result<(), String> {
        if self.size.is_empty() || !self.size.iter().all(|side| (1..=1 << 27).contains(side)) {
            return Err("has an impossible size".into());
        }
        let most_levels = self.extent(0).into_iter().fold(1, u32::max).ilog2() + 1;
        if !(1..=most_levels as usize).contains(&self.levels.len()) {
            return Err(format!("needs between 1 and {most_levels} levels"));
        }
        match (0..).zip(&self.levels).find(|(level, bytes)| bytes.len() as u128 != self.level_bytes(*level)) {
            Some((level, _)) => Err(format!("needs {} bytes in level {level}", self.level_bytes(level))),
            None => Ok(()),
        }
    }
}
