//! What an RDNA2 program gets beyond its case's memory: a kernel's arguments, and images by their descriptors.

mod heaps;
mod kernel;

use shaderlift_host::descriptors::{self, Select};
use shaderlift_host::reflection::NumberClass;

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
    let one = if texture.format.class() == NumberClass::Float { 1f32.to_bits() } else { 1 };
    copy.format.channels = 4;
    copy.storage = false;
    copy.expect = None;
    for level in &mut copy.levels {
        let mut bytes = vec![0; level.len() / texture.format.bytes() * copy.format.bytes()];
        for (old, new) in level.chunks(texture.format.bytes()).zip(bytes.chunks_mut(copy.format.bytes())) {
            let components = texture.format.decode(old);
            let selected = |select: Select| match select {
                Select::Component(component) => components[usize::from(component)],
                Select::One => one,
                _ => 0,
            };
            copy.format.encode(selects.map(selected), new);
        }
        *level = Bytes(bytes);
    }
    Some(copy)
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
    let depth_compare = if compares { depth_compare_of(sampler.compare) } else { None };
    Ok(Sampler {
        filter: if sampler.magnifies_linearly { Filter::Linear } else { Filter::Nearest },
        wrap,
        depth_compare,
    })
}

/// `passing` has a bit for each of less (1), equal (2) and greater (4). Cases have no "never" and no "always".
fn depth_compare_of(passing: u32) -> Option<DepthCompare> {
    match passing {
        0b001 => Some(DepthCompare::Less),
        0b010 => Some(DepthCompare::Equal),
        0b011 => Some(DepthCompare::LessEqual),
        0b100 => Some(DepthCompare::Greater),
        0b101 => Some(DepthCompare::NotEqual),
        0b110 => Some(DepthCompare::GreaterEqual),
        _ => None,
    }
}
