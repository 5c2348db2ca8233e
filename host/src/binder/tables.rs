//! The tables that a root block points to: vertex attributes, transform feedback and border colours.

use crate::abi::{MAX_SAMPLER_SLOTS, attribute, feedback};

const LOCATIONS: usize = 32;
const ATTRIBUTE_BYTES: usize = attribute::BYTES as usize;
const COLOUR_BYTES: usize = 16;

/// A vertex attribute in device memory. [`abi::attribute`](crate::abi::attribute) describes each field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attribute {
    /// The location that reads it, below 32.
    pub location: u32,
    /// The device address of element 0.
    pub address: u64,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// The number of elements.
    pub count: u32,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
    /// The bits of each channel.
    pub widths: [u8; 4],
    /// The flags of [`abi::attribute`](crate::abi::attribute).
    pub encoding: u32,
}

/// Where transform feedback stores one word of each vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FeedbackWord {
    /// Which output it is: 4 times its [row](crate::abi::row), plus its component.
    pub word: u32,
    /// The device address of the first vertex's word, a multiple of 4.
    pub address: u64,
    /// The bytes from one vertex to the next, a multiple of 4.
    pub stride: u32,
    /// The vertices that there is room for.
    pub capacity: u32,
}

fn put(entry: &mut [u8], offset: u32, bytes: &[u8]) {
    entry[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}

/// A location that has no attribute reads as the floats (0, 0, 0, 1).
pub(super) fn attributes(given: &[Attribute]) -> [u8; LOCATIONS * ATTRIBUTE_BYTES] {
    let absent = Attribute { encoding: attribute::FLOAT, ..Attribute::default() };
    let mut table = [0; LOCATIONS * ATTRIBUTE_BYTES];
    for (location, entry) in (0..).zip(table.chunks_exact_mut(ATTRIBUTE_BYTES)) {
        let own = given.iter().find(|own| own.location == location).unwrap_or(&absent);
        put(entry, attribute::ADDRESS, &own.address.to_le_bytes());
        put(entry, attribute::STRIDE, &own.stride.to_le_bytes());
        put(entry, attribute::COUNT, &own.count.to_le_bytes());
        put(entry, attribute::DIVISOR, &own.divisor.to_le_bytes());
        put(entry, attribute::WIDTHS, &own.widths);
        put(entry, attribute::ENCODING, &own.encoding.to_le_bytes());
    }
    table
}

/// The counter starts at 0.
pub(super) fn feedback(captured: &[FeedbackWord]) -> [u8; feedback::BYTES as usize] {
    let mut table = [0; feedback::BYTES as usize];
    let entries = table[..feedback::COUNTER as usize].chunks_exact_mut(feedback::ENTRY_BYTES as usize);
    for (word, entry) in (0..).zip(entries) {
        if let Some(own) = captured.iter().rfind(|own| own.word == word) {
            put(entry, feedback::ADDRESS, &own.address.to_le_bytes());
            put(entry, feedback::STRIDE, &own.stride.to_le_bytes());
            put(entry, feedback::CAPACITY, &own.capacity.to_le_bytes());
        }
    }
    table
}

/// Returns the table, and a bit for each slot that has a colour in it.
pub(super) fn border_colours(colours: &[Option<[u32; 4]>]) -> ([u8; MAX_SAMPLER_SLOTS as usize * COLOUR_BYTES], u128) {
    let mut table = [0; MAX_SAMPLER_SLOTS as usize * COLOUR_BYTES];
    let mut custom = 0;
    for (slot, (entry, colour)) in table.chunks_exact_mut(COLOUR_BYTES).zip(colours).enumerate() {
        if let Some(colour) = colour {
            put(entry, 0, colour.map(u32::to_le_bytes).as_flattened());
            custom |= 1 << slot;
        }
    }
    (table, custom)
}

/// The table of biases, with an entry for every sampler slot that a shader can have.
pub(super) fn lod_biases(biases: &[f32]) -> [[u8; 4]; MAX_SAMPLER_SLOTS as usize] {
    std::array::from_fn(|slot| biases.get(slot).map_or([0; 4], |bias| bias.to_le_bytes()))
}
