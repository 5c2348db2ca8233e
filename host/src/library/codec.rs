//! How each part is compressed in each version of the format, and the way back. The compressor is in `shaderlift-corpus`.

use std::cell::RefCell;

use zstd::bulk::Decompressor;

use super::{Part, instructions, words};

/// No entry is more than this many times its stored length, so a small file cannot ask for much memory.
pub const MAX_EXPANSION: usize = 255;

thread_local! {
    /// Making a context can take longer than using it.
    static ZSTD: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Words,
    Instructions,
    Lz4,
    Zstd,
}

impl Codec {
    pub fn of(version: u32, part: Part) -> Self {
        match (version, part) {
            (1, Part::Msl) => Self::Lz4,
            (2.., Part::Msl) => Self::Zstd,
            (2.., Part::Spirv) => Self::Instructions,
            _ => Self::Words,
        }
    }

    /// `None` unless `stored` gives exactly `plain_bytes`. Bytes that have that length already are not compressed.
    pub fn unpack(self, stored: Vec<u8>, plain_bytes: usize) -> Option<Vec<u8>> {
        if stored.len() == plain_bytes {
            return Some(stored);
        }
        if plain_bytes > stored.len().saturating_mul(MAX_EXPANSION) {
            return None;
        }
        let plain = match self {
            Self::Words => words::unpack(&stored, plain_bytes)?,
            Self::Instructions => instructions::unpack(&stored, plain_bytes)?,
            Self::Lz4 => lz4_flex::block::decompress(&stored, plain_bytes).ok()?,
            Self::Zstd => ZSTD.with_borrow_mut(|zstd| zstd.decompress(&stored, plain_bytes)).ok()?,
        };
        (plain.len() == plain_bytes).then_some(plain)
    }
}
