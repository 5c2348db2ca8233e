//! Decodes a V# for a shader that has it as a storage slot, and tells whether its layout is the usual one.
//!
//! The usual buffer is not swizzled, adds no lane and is aligned. The four modes of range checking then come down to one
//! limit on the index and one on the offset, so the shader need not know the mode.

use super::Buffer;
use crate::abi::{MAX_STORAGE_BYTES, buffer_layout};
use crate::reflection::Addressing;

/// A limit that nothing is past.
const UNLIMITED: u32 = u32::MAX;

/// For each run of formats with one size, its first format and the bytes of an element.
const ELEMENT_BYTES: [(u32, u32); 8] = [(0, 0), (1, 1), (7, 2), (20, 4), (62, 8), (72, 12), (75, 16), (78, 0)];

/// An RDNA2 buffer, as a storage slot holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlacedBuffer {
    /// The guest address of its first record.
    pub address: u64,
    /// How far from there the shader may reach unchecked. The slot's binding must hold all of that.
    pub bytes: u32,
    /// What goes in the root block at [`root::buffer_layout`](crate::abi::root::buffer_layout).
    pub layout: [u32; buffer_layout::BYTES as usize / 4],
}

impl Buffer {
    /// The first index and the first offset that are out of range.
    fn limits(&self) -> (u32, u32) {
        let (index_limit, offset_limit) = match self.range_mode {
            0 => (self.records, self.stride),
            1 => (self.records, UNLIMITED),
            2 => (UNLIMITED, UNLIMITED),
            _ => (UNLIMITED, self.records),
        };
        if self.records == 0 || offset_limit == 0 { (0, 0) } else { (index_limit, offset_limit) }
    }

    fn element_bytes(&self) -> u32 {
        ELEMENT_BYTES.iter().rfind(|(first, _)| *first <= self.format).map_or(0, |(_, bytes)| *bytes)
    }
}

impl Addressing {
    /// The buffer that a descriptor describes. `None` if its layout is not the one that these accesses were made for, so
    /// that the shader needs the fact `raw_storage`.
    pub fn place(&self, words: &[u32; 4]) -> Option<PlacedBuffer> {
        let buffer = Buffer::decode(words);
        let (index_limit, offset_limit) = buffer.limits();
        let layout = [buffer.stride, index_limit, offset_limit, words[3]];
        if index_limit == 0 && !buffer.adds_lane {
            return Some(PlacedBuffer { address: buffer.address, bytes: 0, layout });
        }

        let stride = if self.has_index { buffer.stride } else { 0 };
        let element_bytes = if self.has_format { buffer.element_bytes() } else { 0 };
        // The shader moves an element that is smaller than a word byte by byte.
        let alignment = if element_bytes >= 4 { 4 } else { self.alignment.max(1) };
        let is_aligned = (buffer.address | u64::from(stride)).is_multiple_of(alignment.into());
        // A limit of all ones stands for no limit, so a layout cannot say that just the last index is out of range.
        let has_ambiguous_limit = self.has_index && buffer.records == UNLIMITED && buffer.range_mode != 2;
        if buffer.is_swizzled || buffer.adds_lane || !is_aligned || has_ambiguous_limit {
            return None;
        }
        if self.offsets_end > offset_limit {
            return None;
        }

        // With an index the shader checks a computed place against its binding too, so a whole record will do.
        let computed_end = match (self.has_computed_offsets, offset_limit) {
            (false, _) => 0,
            (true, UNLIMITED) if self.has_index => stride,
            (true, limit) => limit,
        };
        let fixed_end = if self.offsets_end == 0 { 0 } else { self.extent.saturating_add(element_bytes) };
        let last_record = u64::from(index_limit.saturating_sub(1)) * u64::from(stride);
        let bytes = u32::try_from(last_record + u64::from(fixed_end.max(computed_end))).ok()?;
        (bytes <= MAX_STORAGE_BYTES).then_some(PlacedBuffer { address: buffer.address, bytes, layout })
    }
}
