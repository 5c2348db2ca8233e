//! Vulkan's formats in the guests' terms: the widths of their channels, and what the bits mean.

use ash::vk::{self, Format};
use shaderlift_host::abi::attribute::{FLOAT, NORMALISED, SCALED, SIGNED, SWAPPED};
use shaderlift_host::pipeline::{AttributeLayout, ColourTarget};
use shaderlift_host::reflection::{ImageFormat, NumberClass};

/// No attribute has this encoding.
const SRGB: u32 = FLOAT | NORMALISED;
const NARROW: &[u32] = &[NORMALISED, NORMALISED | SIGNED, SCALED, SCALED | SIGNED, 0, SIGNED, SRGB];
const PACKED: &[u32] = &[NORMALISED, NORMALISED | SIGNED, SCALED, SCALED | SIGNED, 0, SIGNED];
const HALF: &[u32] = &[NORMALISED, NORMALISED | SIGNED, SCALED, SCALED | SIGNED, 0, SIGNED, FLOAT];
const WIDE: &[u32] = &[0, SIGNED, FLOAT];

/// Formats with consecutive numbers, which differ only in their encoding.
struct Run {
    first: Format,
    widths: [u8; 4],
    /// `SWAPPED` if the first channel is blue, and otherwise 0.
    order: u32,
    encodings: &'static [u32],
}

const fn run(first: Format, widths: [u8; 4], order: u32, encodings: &'static [u32]) -> Run {
    Run { first, widths, order, encodings }
}

/// The commonest attributes come first. A format that is not here holds floats or depths, or is compressed.
const RUNS: [Run; 21] = [
    run(Format::R32G32B32A32_UINT, [32; 4], 0, WIDE),
    run(Format::R32G32B32_UINT, [32, 32, 32, 0], 0, WIDE),
    run(Format::R32G32_UINT, [32, 32, 0, 0], 0, WIDE),
    run(Format::R8G8B8A8_UNORM, [8; 4], 0, NARROW),
    run(Format::R16G16_UNORM, [16, 16, 0, 0], 0, HALF),
    run(Format::R16G16B16A16_UNORM, [16; 4], 0, HALF),
    run(Format::A2B10G10R10_UNORM_PACK32, [10, 10, 10, 2], 0, PACKED),
    run(Format::B8G8R8A8_UNORM, [8; 4], SWAPPED, NARROW),
    run(Format::R32_UINT, [32, 0, 0, 0], 0, WIDE),
    run(Format::R8_UNORM, [8, 0, 0, 0], 0, NARROW),
    run(Format::R8G8_UNORM, [8, 8, 0, 0], 0, NARROW),
    run(Format::R8G8B8_UNORM, [8, 8, 8, 0], 0, NARROW),
    run(Format::B8G8R8_UNORM, [8, 8, 8, 0], SWAPPED, NARROW),
    run(Format::A8B8G8R8_UNORM_PACK32, [8; 4], 0, NARROW),
    run(Format::A2R10G10B10_UNORM_PACK32, [10, 10, 10, 2], SWAPPED, PACKED),
    run(Format::R16_UNORM, [16, 0, 0, 0], 0, HALF),
    run(Format::R16G16B16_UNORM, [16, 16, 16, 0], 0, HALF),
    run(Format::B10G11R11_UFLOAT_PACK32, [11, 11, 10, 0], 0, &[FLOAT]),
    run(Format::R64_UINT, [64, 0, 0, 0], 0, WIDE),
    run(Format::R64G64_UINT, [64, 64, 0, 0], 0, WIDE),
    run(Format::S8_UINT, [8, 0, 0, 0], 0, &[0]),
];

fn layout_of(format: Format) -> Option<AttributeLayout> {
    RUNS.iter().find_map(|run| {
        let encoding = *run.encodings.get(usize::try_from(format.as_raw() - run.first.as_raw()).ok()?)?;
        Some(AttributeLayout { widths: run.widths, encoding: encoding | run.order, ..AttributeLayout::default() })
    })
}

/// The format that reads an attribute, if Vulkan has one.
pub(crate) fn of_attribute(layout: &AttributeLayout) -> Option<Format> {
    let encoding = if layout.encoding & FLOAT != 0 { FLOAT } else { layout.encoding & !SWAPPED };
    let run = RUNS.iter().find(|run| (run.widths, run.order) == (layout.widths, layout.encoding & SWAPPED))?;
    let place = run.encodings.iter().position(|&own| own == encoding)?;
    Some(Format::from_raw(run.first.as_raw() + place as i32))
}

/// Every format that [`of_attribute`] gives has a number below this.
pub(crate) const ATTRIBUTE_FORMATS: i32 = Format::S8_UINT.as_raw() + 1;

/// How a shader sees the numbers of a format.
pub(crate) fn class(format: Format) -> NumberClass {
    layout_of(format).map_or(NumberClass::Float, |layout| layout.class())
}

/// The size of a texel, unless the format is a rare or a compressed one.
pub(crate) fn texel_bits(format: Format) -> Option<u32> {
    layout_of(format).map(|layout| layout.widths.into_iter().map(u32::from).sum())
}

pub(crate) fn colour_target(format: Format) -> ColourTarget {
    ColourTarget { class: (format != Format::UNDEFINED).then(|| class(format)), ..ColourTarget::default() }
}

/// The format of the view through which a shader sees raw texels.
pub(crate) fn of_view(format: ImageFormat) -> Option<Format> {
    Some(match format {
        ImageFormat::R8Uint => Format::R8_UINT,
        ImageFormat::R16Uint => Format::R16_UINT,
        ImageFormat::R32Uint => Format::R32_UINT,
        ImageFormat::Rg32Uint => Format::R32G32_UINT,
        ImageFormat::Rgba32Uint => Format::R32G32B32A32_UINT,
        ImageFormat::R32Sint => Format::R32_SINT,
        ImageFormat::R32Float => Format::R32_SFLOAT,
        ImageFormat::R64Uint => Format::R64_UINT,
        ImageFormat::R64Sint => Format::R64_SINT,
        _ => return None,
    })
}

pub(crate) fn aspects(format: Format) -> vk::ImageAspectFlags {
    use vk::ImageAspectFlags as Aspect;
    match format {
        Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => Aspect::DEPTH,
        Format::S8_UINT => Aspect::STENCIL,
        Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
            Aspect::DEPTH | Aspect::STENCIL
        }
        _ => Aspect::COLOR,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// ash's names are an outside description of each number.
    #[test]
    fn each_core_format_is_what_its_name_says() {
        for format in (1..ATTRIBUTE_FORMATS).map(Format::from_raw) {
            let name = format!("{format:?}");
            let named_class = match () {
                _ if name.contains("UINT") => NumberClass::Unsigned,
                _ if name.contains("SINT") => NumberClass::Signed,
                _ => NumberClass::Float,
            };
            if name.contains("B64") {
                continue;
            }
            assert_eq!(class(format), named_class, "{name}");
            let Some(layout) = layout_of(format) else { continue };
            let channels = name.split('_').next().unwrap().split(char::is_alphabetic);
            assert_eq!(texel_bits(format), Some(channels.filter_map(|bits| bits.parse::<u32>().ok()).sum()), "{name}");
            if !name.contains("SRGB") && !name.starts_with("A8") && format != Format::S8_UINT {
                assert_eq!(of_attribute(&layout), Some(format));
            }
        }
    }
}
