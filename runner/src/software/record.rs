//! A vertex's *record*: all that a vertex shader can hand to the rasteriser, in the rows of [`row`].

use shaderlift_host::abi::row;
use shaderlift_ir::Slot;
use shaderlift_passes::support::epilogue::{default_bits, row_of, slots_in_row};

use super::raster::Vertex;
use crate::case::Draw;

#[derive(Clone, Debug)]
pub(crate) struct Record(pub [[u32; 4]; row::COUNT as usize]);

/// What a shader gives that writes nothing.
impl Default for Record {
    fn default() -> Self {
        let mut record = Self([[0; 4]; row::COUNT as usize]);
        for slot in Self::slots() {
            record.set(slot, default_bits(slot));
        }
        record
    }
}

impl Record {
    pub const BYTES: usize = size_of::<Self>();

    /// Every slot that a record holds.
    pub fn slots() -> impl Iterator<Item = Slot> {
        (0..row::COUNT).flat_map(|row| slots_in_row(row, false))
    }

    /// The records of a draw with no vertex program, whose attributes stand for that program's outputs.
    pub fn of_attributes(draw: &Draw) -> Vec<Self> {
        let mut records = vec![Self::default(); draw.count as usize];
        for attribute in draw.attributes.iter().filter(|attribute| attribute.location < row::COUNT) {
            for (record, element) in records.iter_mut().zip(attribute.data.chunks(attribute.format.bytes())) {
                record.0[attribute.location as usize] = attribute.format.decode(element);
            }
        }
        records
    }

    /// The pixels of the target of a draw with no fragment program.
    pub fn to_pixels(records: &[Self]) -> Vec<u8> {
        records.iter().flat_map(|record| record.0.as_flattened()).flat_map(|word| word.to_le_bytes()).collect()
    }

    /// 0 for a slot that records do not hold.
    pub fn get(&self, slot: Slot) -> u32 {
        row_of(slot).map_or(0, |(row, word)| self.0[row as usize][word as usize])
    }

    pub fn set(&mut self, slot: Slot, bits: u32) {
        if let Some((row, word)) = row_of(slot) {
            self.0[row as usize][word as usize] = bits;
        }
    }

    pub fn for_rasteriser(&self) -> Vertex {
        let float = |slot: Slot| f32::from_bits(self.get(slot));
        Vertex {
            position: self.0[row::POSITION as usize].map(f32::from_bits),
            point_size: float(Slot::PointSize),
            clip_distances: (0..8).map(|index| float(Slot::ClipDistance(index))).collect(),
        }
    }
}
