//! Vulkan's names for the things of a case.

use ash::vk;
use shaderlift_host::reflection::ImageShape;
use shaderlift_vulkan::Border;

use crate::case::{Draw, Encoding, Filter, Format, Sampler, Wrap};
use crate::error::Error;

/// Vulkan numbers these formats in runs: by channel count, then unorm, snorm, two scaled ones, uint, sint and float.
pub(super) fn format(format: Format) -> vk::Format {
    use vk::Format as F;
    let place = match format.encoding {
        Encoding::Depth => return F::D32_SFLOAT,
        Encoding::Unorm => 0,
        Encoding::Snorm => 1,
        Encoding::Uint => 4,
        Encoding::Sint => 5,
        Encoding::Float => 6,
    };
    let (runs, first_place) = match format.bits {
        8 => ([F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8_UNORM, F::R8G8B8A8_UNORM], 0),
        16 => ([F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16_UNORM, F::R16G16B16A16_UNORM], 0),
        32 => ([F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT], 4),
        _ => ([F::R64_UINT, F::R64G64_UINT, F::R64G64B64_UINT, F::R64G64B64A64_UINT], 4),
    };
    F::from_raw(runs[format.channels as usize - 1].as_raw() + place - first_place)
}

pub(super) fn aspect(format: Format) -> vk::ImageAspectFlags {
    if format.encoding == Encoding::Depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
}

pub(super) fn image_type(shape: ImageShape) -> vk::ImageType {
    match shape {
        ImageShape::D1 | ImageShape::D1Array => vk::ImageType::TYPE_1D,
        ImageShape::D3 => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    }
}

pub(super) fn samples(draw: &Draw) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(draw.state.samples.max(1))
}

/// With a `border`, it clamps to that colour.
pub(super) fn sampler(sampler: Sampler, border: Option<[u32; 4]>) -> shaderlift_vulkan::Sampler {
    let filter = match sampler.filter {
        Filter::Nearest => vk::Filter::NEAREST,
        Filter::Linear => vk::Filter::LINEAR,
    };
    let between_levels = match sampler.mip_filter {
        Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
        Filter::Linear => vk::SamplerMipmapMode::LINEAR,
    };
    let wrap = match sampler.wrap {
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::Border { .. } => vk::SamplerAddressMode::CLAMP_TO_BORDER,
    };
    shaderlift_vulkan::Sampler {
        magnify: filter,
        minify: filter,
        between_levels,
        wrap: [wrap; 3],
        bias: sampler.lod_bias.into(),
        compare: sampler.depth_compare.map(|compare| vk::CompareOp::from_raw(compare as i32)),
        border: border.map_or(Border::TransparentBlack, Border::Custom),
        ..Default::default()
    }
}

impl From<shaderlift_vulkan::Error> for Error {
    fn from(error: shaderlift_vulkan::Error) -> Self {
        use shaderlift_vulkan::Error::{Bind, State, Unsupported, View};
        match error {
            Bind(why) => why.into(),
            Unsupported { .. } | State { .. } | View { .. } => Self::Refused(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        shaderlift_vulkan::Error::from(result).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_found_in_their_runs() {
        for (name, expected) in [
            ("rgba8_snorm", vk::Format::R8G8B8A8_SNORM),
            ("rg8_sint", vk::Format::R8G8_SINT),
            ("rgba16_float", vk::Format::R16G16B16A16_SFLOAT),
            ("r32_uint", vk::Format::R32_UINT),
            ("rgb32_float", vk::Format::R32G32B32_SFLOAT),
            ("r64_sint", vk::Format::R64_SINT),
        ] {
            assert_eq!(format(Format::try_from(name.to_owned()).unwrap()), expected);
        }
    }
}
