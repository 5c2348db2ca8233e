//! The root words and tables through which shaders see a draw's state.

use shaderlift_host::abi::{RootBlock, attribute, root};
use shaderlift_host::reflection::Stage;

use crate::case::{Draw, Encoding, Format};
use crate::error::Result;
use crate::job::BoundStage;

/// Copies bytes to the device, and gives their address.
pub(crate) type Place<'a> = &'a mut dyn FnMut(&[u8]) -> Result<u64>;

pub(crate) fn describe(draw: &Draw, stage: &BoundStage<'_>, block: &mut RootBlock, place: Place<'_>) -> Result<()> {
    if stage.shader.reflection.stage == Stage::Vertex {
        block.set_u64(root::ATTRIBUTES, attribute_table(draw, place)?);
    }
    Ok(())
}

fn attribute_table(draw: &Draw, place: Place<'_>) -> Result<u64> {
    let mut table = [[0; attribute::BYTES as usize / 4]; 32];
    for (location, entry) in (0..).zip(&mut table) {
        let mut set = |offset: u32, word: u32| entry[offset as usize / 4] = word;
        let Some(given) = draw.attributes.iter().find(|given| given.location == location) else {
            set(attribute::ENCODING, attribute::FLOAT);
            continue;
        };
        let (address, format) = (place(&given.data)?, given.format);
        set(attribute::ADDRESS, address as u32);
        set(attribute::ADDRESS + 4, (address >> 32) as u32);
        set(attribute::STRIDE, format.bytes() as u32);
        set(attribute::COUNT, (given.data.len() / format.bytes()) as u32);
        set(attribute::WIDTHS, channel_bits(format));
        let encoding = match format.encoding {
            Encoding::Uint => 0,
            Encoding::Sint => attribute::SIGNED,
            Encoding::Unorm => attribute::NORMALISED,
            Encoding::Snorm => attribute::NORMALISED | attribute::SIGNED,
            Encoding::Float | Encoding::Depth => attribute::FLOAT,
        };
        set(attribute::ENCODING, encoding);
    }
    place(&table.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())
}

/// A byte for each channel.
fn channel_bits(format: Format) -> u32 {
    (0..format.channels).map(|channel| format.bits.min(32) << (8 * channel)).sum()
}
