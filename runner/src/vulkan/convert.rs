//! Vulkan's names for the things of a case.

use ash::vk;
use shaderlift_host::reflection::ImageShape;

use crate::case::{DepthCompare, Draw, Encoding, Filter, Format, Sampler, Topology, Wrap};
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

/// The type of a view, and its number of layers.
pub(super) fn view_type(shape: ImageShape) -> (vk::ImageViewType, u32) {
    match shape {
        ImageShape::D1 => (vk::ImageViewType::TYPE_1D, 1),
        ImageShape::D3 => (vk::ImageViewType::TYPE_3D, 1),
        ImageShape::Cube => (vk::ImageViewType::CUBE, 6),
        ImageShape::D1Array => (vk::ImageViewType::TYPE_1D_ARRAY, vk::REMAINING_ARRAY_LAYERS),
        ImageShape::D2Array => (vk::ImageViewType::TYPE_2D_ARRAY, vk::REMAINING_ARRAY_LAYERS),
        ImageShape::CubeArray => (vk::ImageViewType::CUBE_ARRAY, vk::REMAINING_ARRAY_LAYERS),
        _ => (vk::ImageViewType::TYPE_2D, 1),
    }
}

pub(super) fn topology(topology: Topology) -> vk::PrimitiveTopology {
    match topology {
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        Topology::Triangles | Topology::Rectangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
        Topology::LinesAdjacency => vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY,
        Topology::TrianglesAdjacency => vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::Patches => vk::PrimitiveTopology::PATCH_LIST,
    }
}

pub(super) fn samples(draw: &Draw) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(draw.state.samples.max(1))
}

pub(super) fn sampler(sampler: Sampler) -> vk::SamplerCreateInfo<'static> {
    let filter = match sampler.filter {
        Filter::Nearest => vk::Filter::NEAREST,
        Filter::Linear => vk::Filter::LINEAR,
    };
    let mip_filter = match sampler.mip_filter {
        Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
        Filter::Linear => vk::SamplerMipmapMode::LINEAR,
    };
    let wrap = match sampler.wrap {
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::Border { .. } => vk::SamplerAddressMode::CLAMP_TO_BORDER,
    };
    let border = match sampler.wrap {
        Wrap::Border { is_white: true, is_integer: true } => vk::BorderColor::INT_OPAQUE_WHITE,
        Wrap::Border { is_white: true, .. } => vk::BorderColor::FLOAT_OPAQUE_WHITE,
        Wrap::Border { is_integer: true, .. } => vk::BorderColor::INT_TRANSPARENT_BLACK,
        _ => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
    };
    let compare = sampler.depth_compare.map(|compare| match compare {
        DepthCompare::Less => vk::CompareOp::LESS,
        DepthCompare::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
        DepthCompare::Equal => vk::CompareOp::EQUAL,
        DepthCompare::NotEqual => vk::CompareOp::NOT_EQUAL,
        DepthCompare::GreaterEqual => vk::CompareOp::GREATER_OR_EQUAL,
        DepthCompare::Greater => vk::CompareOp::GREATER,
    });
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(mip_filter)
        .mip_lod_bias(sampler.bias())
        .address_mode_u(wrap)
        .address_mode_v(wrap)
        .address_mode_w(wrap)
        .border_color(border)
        .compare_enable(compare.is_some())
        .compare_op(compare.unwrap_or_default())
        .max_lod(vk::LOD_CLAMP_NONE)
}

impl From<shaderlift_vulkan::Error> for Error {
    fn from(error: shaderlift_vulkan::Error) -> Self {
        match error {
            shaderlift_vulkan::Error::Unsupported { .. } => Self::Refused(error.to_string()),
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
