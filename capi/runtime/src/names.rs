//! Images and samplers as the guest names them, with RDNA2's descriptors decoded.

use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors::{self, SamplerLevels, Select};

/// An image, as the guest names it: by an NVIDIA ID, or by an RDNA2 T#.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ImageName {
    /// NVIDIA: the texture's ID. The other fields are then 0.
    pub id: u32,
    /// Whether it is a T# that describes an image. A null T# does not, and has only its words.
    pub is_described: bool,
    /// The T#.
    pub words: [u32; 8],
    /// The guest address of its texels.
    pub address: u64,
    /// Their format, by the hardware's numbers.
    pub format: u32,
    /// The `SHADERLIFT_CLASS_` of that format.
    pub number_class: u32,
    /// How they lie in memory, where 0 is linear.
    pub tiling: u32,
    /// A `SHADERLIFT_SHAPE_` value. A cube may be an array of cubes.
    pub shape: u32,
    /// The width, the height, and the depth or the number of the last layer plus one.
    pub size: [u32; 3],
    /// The first layer of the view.
    pub first_layer: u32,
    /// Its first mip level.
    pub first_level: u32,
    /// Its last mip level. For a multisampled image, the logarithm of its number of samples.
    pub last_level: u32,
    /// What a shader receives in x, y, z and w: 0 for zero, 1 for one, and 2 to 5 for the format's components.
    pub selects: [u8; 4],
}

impl From<&GuestImage> for ImageName {
    fn from(name: &GuestImage) -> Self {
        let words = match *name {
            GuestImage::Id(id) => return Self { id, ..Self::default() },
            GuestImage::Descriptor(words) => words,
        };
        let Some(image) = descriptors::Image::decode(&words) else { return Self { words, ..Self::default() } };
        Self {
            id: 0,
            is_described: true,
            words,
            address: image.address,
            format: image.format,
            number_class: descriptors::number_class(image.format) as u32,
            tiling: image.tiling,
            shape: image.shape as u32,
            size: image.size,
            first_layer: image.first_layer,
            first_level: image.first_level,
            last_level: image.last_level,
            selects: image.selects.map(|select| match select {
                Select::Component(component) => 2 + component,
                Select::One => 1,
                _ => 0,
            }),
        }
    }
}

/// How a sampler chooses among an image's levels. Levels are in 256ths.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// Whether it blends two levels, and does not take the nearest.
    pub blends: bool,
    /// Whether it filters anisotropically.
    pub is_anisotropic: bool,
    /// What is added to the level of detail.
    pub bias: i32,
    /// The lowest level of detail.
    pub min: i32,
    /// The highest level of detail.
    pub max: i32,
}

impl From<SamplerLevels> for Levels {
    fn from(SamplerLevels { blends, is_anisotropic, bias, min, max, .. }: SamplerLevels) -> Self {
        Self { blends, is_anisotropic, bias: bias.0, min: min.0, max: max.0 }
    }
}

impl From<Levels> for SamplerLevels {
    fn from(given: Levels) -> Self {
        let mut levels = Self::default();
        levels.blends = given.blends;
        levels.is_anisotropic = given.is_anisotropic;
        [levels.bias, levels.min, levels.max] = [given.bias, given.min, given.max].map(descriptors::Fixed);
        levels
    }
}

/// A sampler, as the guest names it: by an NVIDIA ID, or by an RDNA2 S#.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SamplerName {
    /// NVIDIA: the sampler's ID. The other fields are then 0.
    pub id: u32,
    /// Whether it is an S#.
    pub is_described: bool,
    /// Whether magnification blends texels.
    pub magnifies_linearly: bool,
    /// Whether minification blends texels.
    pub minifies_linearly: bool,
    /// Whether coordinates count texels.
    pub is_unnormalised: bool,
    /// The S#.
    pub words: [u32; 4],
    /// For each axis: 0 repeats, 1 mirrors, 2 clamps to the edge, 4 halfway to the border, and 6 to the border. 3, 5 and 7
    /// mirror once before they clamp so.
    pub wrap: [u32; 3],
    /// How it chooses levels.
    pub levels: Levels,
    /// The greatest ratio of anisotropic filtering, from 1 to 16.
    pub max_anisotropy: u32,
    /// Its `VkCompareOp`.
    pub compare: u32,
    /// 0 blends, 1 takes the least texel and 2 the greatest.
    pub reduction: u32,
    /// 0 is transparent black, 1 opaque black, 2 white, and 3 the entry `border_index` of the guest's table.
    pub border: u32,
    /// An entry of the guest's table of border colours.
    pub border_index: u32,
}

impl From<&GuestSampler> for SamplerName {
    fn from(name: &GuestSampler) -> Self {
        let words = match *name {
            GuestSampler::Id(id) => return Self { id, ..Self::default() },
            GuestSampler::Descriptor(words) => words,
        };
        let sampler = descriptors::Sampler::decode(&words);
        Self {
            id: 0,
            is_described: true,
            magnifies_linearly: sampler.magnifies_linearly,
            minifies_linearly: sampler.minifies_linearly,
            is_unnormalised: sampler.is_unnormalised,
            words,
            wrap: sampler.wrap.map(|wrap| wrap as u32),
            levels: SamplerLevels::of(&sampler).into(),
            max_anisotropy: sampler.max_anisotropy,
            compare: sampler.compare,
            reduction: sampler.reduction,
            border: sampler.border,
            border_index: sampler.border_index,
        }
    }
}
