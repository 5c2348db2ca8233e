//! What an RDNA2 program gets beyond its case's memory: a kernel's arguments, and images by their descriptors.

mod heaps;
mod kernel;

use shaderlift_host::descriptors::{self, Select};

pub(crate) use self::kernel::add_kernel_launch;
use crate::case::{Bytes, Case, DepthCompare, Filter, Format, Sampler, Texture, Wrap};
use crate::error::{Error, Result};

/// The fields of a T#, and the index of its texture.
pub(crate) fn image_of(case: &Case, words: &[u32; 8]) -> Option<(descriptors::Image, usize)> {
    let image = descriptors::Image::decode(words)?;
    let index = case.textures().iter().position(|texture| texture.address.is_some_and(|own| own.0 == image.address))?;
    Some((image, index))
}

/// A copy of a texture as a view with these selects shows it, unless the texture itself looks the same.
pub(crate) fn with_selects(texture: &Texture, selects: [Select; 4]) -> Option<Texture> {
    let channels = texture.format.channels as u8;
    let is_plain = |(component, select): (u8, Select)| {
        select == Select::Component(component)
            || (component >= channels && select == if component == 3 { Select::One } else { Select::Zero })
    };
    if (0..).zip(selects).all(is_plain) || texture.format == Format::DEPTH {
        return None;
    }
    let mut copy = texture.clone();
    copy.format.channels = 4;
    copy.storage = false;
    copy.expect = None;
    for level in &mut copy.levels {
        let mut bytes = vec![0; level.len() / texture.format.bytes() * copy.format.bytes()];
        for (old, new) in level.chunks(texture.format.bytes()).zip(bytes.chunks_mut(copy.format.bytes())) {
            copy.format.encode(apply_selects(selects, texture.format.decode(old), texture.format), new);
        }
        *level = Bytes(bytes);
    }
    Some(copy)
}

/// What a shader receives of a texel of this format.
pub(crate) fn apply_selects(selects: [Select; 4], texel: [u32; 4], format: Format) -> [u32; 4] {
    selects.map(|select| match select {
        Select::Component(component) => texel[usize::from(component)],
        Select::One => format.default_texel()[3],
        _ => 0,
    })
}

fn refused(what: &str) -> Error {
    Error::Refused(format!("the runner has no sampler {what}"))
}

/// The sampler of an S#. `compares` says whether the shader samples depths.
pub(crate) fn sampler_of(words: &[u32; 4], compares: bool) -> Result<Sampler> {
    let sampler = descriptors::Sampler::decode(words);
    let wrap = match sampler.wrap {
        [s, t, _] if s != t => return Err(refused("that wraps each axis its own way")),
        [descriptors::Wrap::Repeat, ..] => Wrap::Repeat,
        [descriptors::Wrap::Mirror, ..] => Wrap::Mirror,
        [descriptors::Wrap::Edge, ..] => Wrap::Clamp,
        _ => return Err(refused("with a border, or that mirrors once")),
    };
    if sampler.is_unnormalised {
        return Err(refused("for coordinates in texels"));
    }
    let depth_compare = if compares { DepthCompare::from_number(sampler.compare) } else { None };
    Ok(Sampler {
        filter: if sampler.magnifies_linearly { Filter::Linear } else { Filter::Nearest },
        mip_filter: if descriptors::SamplerLevels::of(&sampler).blends { Filter::Linear } else { Filter::Nearest },
        lod_bias: sampler.bias.0 as i16,
        wrap,
        depth_compare,
    })
}
