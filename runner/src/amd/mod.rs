//! What an RDNA2 program gets beyond its case's memory: a kernel's arguments, and images by their descriptors.

mod heaps;

use shaderlift_host::descriptors::{self, Select};
use shaderlift_host::reflection::{AssumptionKind, Isa, NumberClass, Source};

use crate::case::{Address, Bytes, Case, CaseProgram, DepthCompare, Filter, Format, Pool, Sampler, Texture, Wrap};
use crate::error::{Error, Result};
use crate::memory::PAGE_BYTES;

const PACKET_BYTES: usize = 64;
const HIDDEN_ARGUMENT_BYTES: usize = 256;
/// From the case's last pool. No round number, since cases probe those to find memory unmapped.
const LAUNCH_DISTANCE: u64 = 0x1357 * PAGE_BYTES;

/// Gives a code object's kernel a pool with its dispatch packet and its arguments, and the user SGPRs that lead there.
pub(crate) fn add_kernel_launch(case: &mut Case) {
    let (Isa::Rdna2, Some(dispatch), [program]) = (case.isa, &case.dispatch, &case.programs[..]) else { return };
    // A program that cannot be loaded is reported when it is translated.
    let descriptor = crate::translate::load(case, program).map(|(_, program)| program.header).unwrap_or_default();
    let Some(&properties) = descriptor.get(56) else { return };

    let sizes = || dispatch.local.into_iter().flat_map(|side| (side as u16).to_le_bytes());
    let threads = (0..3).flat_map(|axis| dispatch.groups[axis].wrapping_mul(dispatch.local[axis]).to_le_bytes());
    let mut data: Vec<u8> = [0, 0, 3, 0].into_iter().chain(sizes()).chain([0, 0]).chain(threads).collect();
    data.resize(PACKET_BYTES, 0);
    data.extend_from_slice(&case.arguments);
    data.resize(data.len().next_multiple_of(8), 0);
    let end = data.len() + HIDDEN_ARGUMENT_BYTES;
    data.extend(dispatch.groups.into_iter().flat_map(u32::to_le_bytes).chain(sizes()));
    data.resize(end, 0);

    let last = case.memory.iter().map(|pool| pool.address.0 + pool.len()).max().unwrap_or(1 << 32);
    let packet = last.next_multiple_of(PAGE_BYTES) + LAUNCH_DISTANCE;
    let pointer = |address: u64| vec![address as u32, (address >> 32) as u32];
    let user_words = [
        vec![0; 4],
        pointer(packet),
        pointer(0),
        pointer(packet + PACKET_BYTES as u64),
        pointer(0),
        pointer(0),
        vec![0],
    ];
    let enabled = (0..).zip(user_words).filter(|(bit, _)| properties >> bit & 1 == 1);
    case.programs[0].user_sgprs = enabled.flat_map(|(_, words)| words).collect();
    case.memory.push(Pool::of(Address(packet), Bytes(data)));
}

fn word_at(case: &Case, address: u64) -> u32 {
    let bytes = |pool: &Pool| {
        pool.data.get(usize::try_from(address.checked_sub(pool.address.0)?).ok()?..)?.first_chunk().copied()
    };
    case.memory.iter().find_map(bytes).map_or(0, u32::from_le_bytes)
}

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
    (copy.format.channels, copy.storage, copy.expect) = (4, false, None);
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
    use DepthCompare::*;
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
    let tests = [Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual];
    let depth_compare = tests.get((sampler.compare as usize).wrapping_sub(1)).copied().filter(|_| compares);
    Ok(Sampler {
        filter: if sampler.magnifies_linearly { Filter::Linear } else { Filter::Nearest },
        wrap,
        depth_compare,
    })
}
