//! The form of an index file: one checksummed frame after another.
//!
//! A frame is the length and the checksum of its body, and then the body. That is a digest, a [`Place`] and a record.
//! Only the record's own step and chain can decode it, but any build can move a frame and its payload to other files.

use bincode::config::Config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shaderlift_host::library::format::checksum;

use super::Contents;
use crate::digest::Digest;

const MAX_RECORD_BYTES: usize = 64 << 20;
const HEADER_BYTES: usize = 12;

/// Where a record's payload is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Place {
    /// The record has no payload.
    Nowhere,
    /// At an offset in the pack that has the index's name.
    Pack(Contents, u64),
    /// Only in the library beside the cache.
    Library(Contents),
}

impl Place {
    pub fn contents(self) -> Option<Contents> {
        match self {
            Self::Nowhere => None,
            Self::Pack(contents, _) | Self::Library(contents) => Some(contents),
        }
    }
}

pub(super) struct Frame<'a> {
    pub digest: Digest,
    pub place: Place,
    pub record: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame that `bytes` begins with, unless it is damaged.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (_, body) = split(bytes).filter(|(expected, body)| checksum(body) == *expected)?;
        let (digest, rest) = body.split_first_chunk()?;
        let (place, length) = bincode::serde::decode_from_slice(rest, encoding()).ok()?;
        Some(Self { digest: Digest::from_le_bytes(*digest), place, record: &rest[length..] })
    }

    pub fn append_to(&self, index: &mut Vec<u8>) {
        let start = index.len();
        index.extend([0; HEADER_BYTES]);
        index.extend(self.digest.to_le_bytes());
        bincode::serde::encode_into_std_write(self.place, index, encoding()).expect("a place is a few numbers");
        index.extend_from_slice(self.record);
        let (header, body) = index[start..].split_at_mut(HEADER_BYTES);
        header[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        header[4..].copy_from_slice(&checksum(body).to_le_bytes());
    }
}

/// The stated digest and the offset of each frame of an index. Nothing is checked.
pub(super) fn list(index: &[u8]) -> impl Iterator<Item = (Digest, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let at = next;
        let (_, body) = split(&index[at..])?;
        next += HEADER_BYTES + body.len();
        Some((Digest::from_le_bytes(*body.first_chunk()?), at))
    })
}

/// `None` for a record that is too long to be read back.
pub(super) fn encode_record(record: &impl Serialize) -> Option<Vec<u8>> {
    bincode::serde::encode_to_vec(record, encoding()).ok().filter(|bytes| bytes.len() <= MAX_RECORD_BYTES)
}

pub(super) fn decode_record<R: DeserializeOwned>(bytes: &[u8]) -> Option<R> {
    bincode::serde::decode_from_slice(bytes, encoding()).ok().map(|(record, _)| record)
}

/// The stated checksum and the body of the frame that `bytes` begins with.
fn split(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (expected, rest) = rest.split_first_chunk()?;
    Some((u64::from_le_bytes(*expected), rest.get(..u32::from_le_bytes(*length) as usize)?))
}

fn encoding() -> impl Config {
    bincode::config::standard().with_limit::<MAX_RECORD_BYTES>()
}
