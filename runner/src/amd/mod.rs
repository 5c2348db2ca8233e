//! What an RDNA2 program gets beyond its case's memory: a kernel's arguments, and images by their descriptors.

mod heaps;
mod kernel;

use shaderlift_host::descriptors::{self, Select};
use shaderlift_host::reflection::{AssumptionKind, NumberClass, Source};

pub(crate) use self::kernel::add_kernel_launch;
use crate::case::{Bytes, Case, CaseProgram, DepthCompare, Filter, Format, Pool, Sampler, Texture, Wrap};
use crate::error::{Error, Result};

fn word_at(case: &Case, address: u64) -> u32 {
    let word_of = |pool: &Pool| {
        let offset = usize::try_from(address.checked_sub(pool.address.0)?).ok()?;
        pool.data.get(offset..)?.first_chunk().copied()
    };
    case.memory.iter().find_map(word_of).map_or(0, u32::from_le_bytes)
}

/// Reads the descriptor of `N` words that a source leads to.
fn follow<const N: usize>(case: &Case, program: &CaseProgram, source: Source) -> Option<[u32; N]> {
    source.descriptor(&program.user_sgprs, |address| word_at(case, address))
}

/// The T# that a slot's source leads to, and the index of its texture.
pub(crate) fn find_image(case: &Case, program: &CaseProgram, source: Source) -> Option<(descriptors::Image, usize)> {
    image_of(case, &follow(case, program, source)?)
}

/// What a V# holds in the field that an assumption of this kind is about.
pub(crate) fn buffer_field(
    case: &Case,
    program: &CaseProgram,
    source: Option<&Source>,
    kind: AssumptionKind,
) -> Option<u32> {
    descriptors::Buffer::assumable(&follow(case, program, *source?)?, kind)
}

fn image_of(case: &Case, words: &[u32; 8]) -> Option<(descriptors::Image, usize)> {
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

/// The sampler of the S# that a slot's source leads to. `compares` says whether the shader samples depths.
pub(crate) fn find_sampler(case: &Case, program: &CaseProgram, source: Source, compares: bool) -> Result<Sampler> {
    sampler_of(&follow(case, program, source).ok_or_else(|| refused("from this source"))?, compares)
}

fn refused(what: &str) -> Error {
    Error::Refused(format!("the runner has no sampler {what}"))
}

fn sampler_of(words: &[u32; 4], compares: bool) -> Result<Sampler> {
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
