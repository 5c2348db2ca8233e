//! Turns the effects of a copy plan into transfers between pools. What lies in no pool reads as 0 and is not written.

use std::ops::Range;

use super::kept::reserve;
use super::{DeviceMemory, Error, Transfer};
use crate::copy::Effect;
use crate::pools::{Pools, Slice};

const WORD_BYTES: u64 = 4;
/// A pattern that the device cannot fill with is uploaded once, about this long, and copied again and again.
const TILE_BYTES: u64 = 64 << 10;

pub(super) struct TransferList<'a, D> {
    pub pools: &'a Pools,
    pub device: &'a mut D,
    pub fills_words: bool,
    pub transfers: &'a mut Vec<Transfer>,
}

/// The guest addresses that an effect writes.
pub(super) fn destination(effect: &Effect) -> Range<u64> {
    let (Effect::Copy { to, bytes, .. } | Effect::Fill { to, bytes, .. }) = *effect;
    to..to.saturating_add(bytes)
}

impl<D: DeviceMemory> TransferList<'_, D> {
    pub fn add(&mut self, effect: &Effect) -> Result<(), Error> {
        let whole = destination(effect);
        for (pool, piece) in self.pools.pieces(whole.clone()) {
            let skipped = piece.start - whole.start;
            match effect {
                Effect::Copy { from, .. } => self.copy(from.saturating_add(skipped), pool.slice(piece))?,
                Effect::Fill { pattern, .. } => self.fill(pattern.as_bytes(), skipped, pool.slice(piece))?,
            }
        }
        Ok(())
    }

    fn copy(&mut self, from: u64, to: Slice) -> Result<(), Error> {
        let mut done = 0;
        for (pool, piece) in self.pools.pieces(from..from.saturating_add(to.bytes)) {
            let part = piece.start - from..piece.end - from;
            self.fill(&[0], 0, to.part(done..part.start))?;
            done = part.end;
            self.transfers.push(Transfer::Copy { from: pool.slice(piece), to: to.part(part) });
        }
        self.fill(&[0], 0, to.tail(done))
    }

    /// `skipped` bytes of the repeating pattern come before `to`.
    fn fill(&mut self, pattern: &[u8], skipped: u64, to: Slice) -> Result<(), Error> {
        if to.bytes == 0 {
            return Ok(());
        }
        let period = pattern.len() as u64;
        let byte_at = |offset: u64| pattern[((skipped + offset) % period) as usize];
        let unit = if self.fills_words { WORD_BYTES } else { 1 };
        let repeats_unit = (0..period).all(|offset| byte_at(offset) == byte_at(offset + unit));
        if repeats_unit && (to.offset | to.bytes).is_multiple_of(WORD_BYTES) {
            let word = u32::from_le_bytes([0, 1, 2, 3].map(byte_at));
            self.transfers.push(Transfer::Fill { to, word });
            return Ok(());
        }

        let tile_bytes = to.bytes.min(TILE_BYTES - TILE_BYTES % period);
        let (tile, contents) = reserve(self.device, tile_bytes as usize)?;
        for (offset, byte) in (0..).zip(contents) {
            *byte = byte_at(offset);
        }
        for start in (0..to.bytes).step_by(tile_bytes as usize) {
            let length = tile_bytes.min(to.bytes - start);
            self.transfers.push(Transfer::Copy { from: tile.part(0..length), to: to.part(start..start + length) });
        }
        Ok(())
    }
}
