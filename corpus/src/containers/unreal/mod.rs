//! Unreal Engine's files.
//!
//! A game's files lie in *paks*, or from 4.25 in *IoStore* containers. Its shaders lie there in one of three ways: in a
//! *shader archive*, in the *groups* of an IoStore shader library, or in *shader maps* inside the packages that use
//! them. In each the shaders are compressed once more, by a method that nothing names (see `payload`). An unpacked
//! shader is a short header and then a bare NVN pair or an AGC shader, which the usual search finds.

pub(super) mod agc;
pub(super) mod iostore;
pub(super) mod pak;
mod pak_directory;
mod pak_index;
mod payload;
pub(super) mod shader_archive;
pub(super) mod shader_map;
pub(super) mod toc;

use super::codecs::Codec;
use super::fault::Parsed;
use super::fields::{Cursor, text_of};
use super::obstacle::Obstacle;
use super::signatures::LOOKBEHIND_BYTES;

/// The lengths that the hashes of shaders and of shader maps may have. Nothing in a file says which it uses.
const HASH_LENGTHS: [u64; 2] = [20, 8];

/// Whether every part of `bytes` has as few zeros as random bytes do. It looks at the last part first.
fn looks_like_hashes(bytes: &[u8]) -> bool {
    let looks_random = |part: &[u8]| part.iter().filter(|&&byte| byte == 0).count() <= 3 + part.len() / 16;
    bytes.rchunks(LOOKBEHIND_BYTES as usize).all(looks_random)
}

/// Reads an `FString`: a length and 8-bit text, or a negative length and UTF-16.
fn read_string(cursor: &mut Cursor) -> Parsed<String> {
    let length = cursor.u32()?.cast_signed();
    let units = u64::from(length.unsigned_abs());
    if length >= 0 {
        return Ok(text_of(&cursor.take(units)?.load()?));
    }
    let bytes = cursor.take(2 * units)?.load()?;
    Ok(text_of(encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes).0.as_bytes()))
}

/// The codec that a pak or an IoStore container calls `name`.
fn codec_named(name: &str) -> Result<Codec, Obstacle> {
    match name.to_ascii_lowercase().as_str() {
        "zlib" => Ok(Codec::Zlib),
        "gzip" => Ok(Codec::Gzip),
        "zstd" => Ok(Codec::Zstd),
        "lz4" => Ok(Codec::Lz4),
        "oodle" => Ok(Codec::Oodle),
        _ => Err(Obstacle::UnknownCompression(name.into())),
    }
}

/// The codec with the number `method`, which is 0 for none and otherwise counts `names` from 1.
fn codec_numbered(method: u32, names: &[String]) -> Parsed<Codec> {
    let Some(index) = method.checked_sub(1) else { return Ok(Codec::Stored) };
    match names.get(index as usize).filter(|name| !name.is_empty()) {
        Some(name) => Ok(codec_named(name)?),
        None => Err(Obstacle::UnknownCompression(format!("method {method}")).into()),
    }
}
