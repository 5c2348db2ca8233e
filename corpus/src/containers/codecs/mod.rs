//! Compression. Every codec but Yaz0 is a crate's.
//!
//! Compressed data comes in two shapes. A *block* has a known unpacked size and is unpacked in one call; an archive
//! made of blocks is read at any offset through [`blocks::Blocks`]. A *stream* ends when its decoder says so, and is
//! searched while it is unpacked (`stream`).

pub(super) mod blocks;
pub(super) mod deflate;
pub(super) mod input;
pub(super) mod lz4;
pub(super) mod lzma;
mod spool;
pub(super) mod stream;
pub(super) mod yaz0;
pub(super) mod zstd;

use std::fmt::Display;

use super::Oodle;
use super::fault::{Fault, Parsed, damaged, require};
use super::obstacle::Obstacle;

/// How a block is compressed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    Stored,
    Zlib,
    Gzip,
    Zstd,
    Lz4,
    Lzma,
    Oodle,
}

impl Codec {
    /// Fills `unpacked` from one block. It is damage if the block unpacks to any other length.
    pub fn unpack(self, packed: &[u8], unpacked: &mut [u8], oodle: Option<&dyn Oodle>) -> Parsed<()> {
        let length = match self {
            Self::Stored => {
                let stored = packed.get(..unpacked.len()).ok_or_else(|| damaged("it is cut short"))?;
                unpacked.copy_from_slice(stored);
                stored.len()
            }
            Self::Zlib => deflate::unpack_zlib(packed, unpacked)?,
            Self::Gzip => deflate::unpack_gzip(packed, unpacked)?,
            Self::Zstd => zstd::unpack_block(packed, unpacked)?,
            Self::Lz4 => lz4::unpack_block(packed, unpacked)?,
            Self::Lzma => lzma::unpack_block(packed, unpacked)?,
            Self::Oodle => {
                let is_filled = oodle.ok_or(Obstacle::Oodle)?.decompress(packed, unpacked);
                require(is_filled, "the Oodle library cannot unpack it")?;
                unpacked.len()
            }
        };
        require(length == unpacked.len(), "it does not unpack to its stated size")
    }
}

/// Whether `packed` starts as an Oodle stream does: a block header, and then the number of a decoder.
pub(super) fn starts_oodle(packed: &[u8]) -> bool {
    const COMPRESSED: u8 = 0x8c;
    const STORED: u8 = 0xcc;
    const HAS_CHECKSUMS: u8 = 0x80;
    const DECODERS: std::ops::RangeInclusive<u8> = 1..=12;
    matches!(packed, [COMPRESSED | STORED, decoder, ..] if DECODERS.contains(&(decoder & !HAS_CHECKSUMS)))
}

fn cannot_unpack(error: impl Display) -> Fault {
    damaged(format!("it cannot be unpacked: {error}"))
}

/// Sorts a decoder's error into a verdict on the data, or a want of memory.
fn decoder_fault(error: std::io::Error) -> Fault {
    match error.kind() {
        std::io::ErrorKind::OutOfMemory => Fault::out_of_memory(),
        _ => cannot_unpack(error),
    }
}
