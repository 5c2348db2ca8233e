//! Makes up a texture that suits the types with which a shader declares it.
//!
//! Its channels have 32 bits and its sampler takes the nearest texel. So every host reads the same bits from it, except
//! where a coordinate lies on the edge between two texels. Some sets of inputs have *flat* textures, whose texels differ only
//! in their last bits. Their results can be compared even where hosts may pick different texels or levels.

use shaderlift_host::reflection::{ImageFormat, ImageShape, ImageType, NumberClass};

use super::words::WordMaker;
use crate::case::{Bytes, Format, Texture};

/// The sides differ, so that swapped coordinates show.
pub(super) const SIZE: [u32; 2] = [16, 8];
pub(super) const LEVELS: u32 = 3;
/// The side of a cube or a volume.
const SMALL_SIDE: u32 = 4;
const LAYERS: u32 = 2;
const BUFFER_TEXELS: u32 = 64;
const LOW_HALF: u32 = 0xffff;

/// `types` is not empty.
pub(super) fn make_up(types: &[ImageType], words: &mut WordMaker) -> Texture {
    // A cube can be viewed as its faces, and an array as its first layer, but not the other way round.
    let shape = types.iter().map(|it| it.shape).max_by_key(|&shape| layers_of(shape)).unwrap_or_default();
    let [width, height] = SIZE;
    let size = match shape {
        ImageShape::Buffer => vec![BUFFER_TEXELS],
        ImageShape::D1 => vec![width],
        ImageShape::D1Array => vec![width, LAYERS],
        ImageShape::D3 => vec![SMALL_SIDE; 3],
        ImageShape::Cube => vec![SMALL_SIDE; 2],
        ImageShape::CubeArray => vec![SMALL_SIDE, SMALL_SIDE, LAYERS],
        ImageShape::D2Array | ImageShape::D2MultisampleArray => vec![width, height, LAYERS],
        _ => vec![width, height],
    };
    let mut texture = Texture::new(shape, size, format_for(types));
    texture.storage = types.iter().any(|it| it.binding.is_storage());

    // Integer textures hold indices, or flags and packed floats.
    let holds_small_integers = texture.format.class() != NumberClass::Float && words.random.bool();
    let is_flat = words.has_flat_textures();
    let levels = if texture.storage || shape == ImageShape::Buffer { 1 } else { LEVELS };
    let format = texture.format;
    let mut word = || match format {
        Format::DEPTH => words.random.f32().to_bits(),
        _ if holds_small_integers => words.integer(),
        _ => words.float(),
    };
    let flat_texel: Vec<u32> = (0..texture.format.bytes().div_ceil(4)).map(|_| word()).collect();
    for level in 0..levels {
        let length = texture.level_bytes(level) as usize;
        let mut bytes = Bytes::of_words(flat_texel.iter().cycle().take(length.div_ceil(4)).map(|flat| match is_flat {
            true if holds_small_integers => *flat,
            true => (flat & !LOW_HALF) | (word() & LOW_HALF),
            false => word(),
        }));
        bytes.0.truncate(length);
        texture.levels.push(bytes);
    }
    texture
}

fn layers_of(shape: ImageShape) -> u32 {
    Texture::new(shape, vec![LAYERS], Format::DEPTH).layers()
}

/// A raw view fixes the size of a texel, and any other view its class.
fn format_for(types: &[ImageType]) -> Format {
    let raw = types.iter().find_map(|it| Format::of_view(it.format));
    let formatted = types.iter().find(|it| it.format == ImageFormat::Any).map(|it| Format::words(it.class));
    match (raw, formatted) {
        _ if types.iter().any(|it| it.depth) => Format::DEPTH,
        (Some(raw), Some(formatted)) if raw.bytes() >= 4 => Format { channels: raw.bytes() as u32 / 4, ..formatted },
        _ => raw.or(formatted).unwrap_or(Format::words(NumberClass::Float)),
    }
}
