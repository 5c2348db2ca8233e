//! The table in which a shader finds the heap index of a descriptor that it chose at run time.
//!
//! It is a hash table with linear probing. The first 16 bytes hold the number of entries less one, and then [`MISSES`].
//! Each entry is a 64-bit key (0 if it is empty), a 32-bit index and 32 spare bits. A descriptor that is not there gets
//! index 0, and is counted.

use std::collections::BTreeMap;

/// The byte offset of the `u32` in which shaders count the look-ups that found nothing, once for each thread.
pub const MISSES: u32 = 4;

#[doc(hidden)]
pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
#[doc(hidden)]
pub const ENTRY_BYTES: u32 = 16;
/// The bits of a sampler's last word that count. Some shaders keep scratch values in the others.
#[doc(hidden)]
pub const SAMPLER_LAST_WORD: u32 = 0xc000_0fff;

fn key(words: &[u32]) -> u64 {
    let mix = |state: u64, &word: &u32| {
        let product = (state ^ u64::from(word)).wrapping_mul(MULTIPLIER);
        product ^ product >> 32
    };
    words.iter().fold(words.len() as u64, mix) | 1
}

/// The heap index of each descriptor that a shader may choose.
#[derive(Clone, Debug, Default)]
pub struct DescriptorTable(BTreeMap<u64, u32>);

impl DescriptorTable {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Enters a T#. An instruction that reads only four words of one looks for those, followed by zeros.
    pub fn insert_image(&mut self, words: &[u32; 8], index: u32) {
        self.0.insert(key(words), index);
    }

    /// Enters an S#.
    pub fn insert_sampler(&mut self, &[x, y, z, w]: &[u32; 4], index: u32) {
        self.0.insert(key(&[x, y, z, w & SAMPLER_LAST_WORD]), index);
    }

    /// What the host uploads, 16-aligned and writable, and names in `root::DESCRIPTOR_TABLE`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let last = (2 * self.0.len()).next_power_of_two() - 1;
        let mut entries = vec![0u128; last + 2];
        entries[0] = last as u128;
        for (&key, &index) in &self.0 {
            let mut place = (key >> 32) as usize & last;
            while entries[place + 1] != 0 {
                place = (place + 1) & last;
            }
            entries[place + 1] = u128::from(key) | u128::from(index) << 64;
        }
        entries.into_iter().flat_map(u128::to_le_bytes).collect()
    }
}
