//! What control sections of both versions have in common.

use std::borrow::Cow;

use super::{nvn1, nvn2};
use crate::containers::fault::{Parsed, damaged, require};
use crate::containers::fields::Fields;
use crate::containers::region::Region;

pub(in crate::containers) const CONTROL_MAGIC: [u8; 4] = 0x9876_1234_u32.to_le_bytes();
const VERSION_AT: u64 = 4;
const NVN_VERSION: u32 = 1;
pub(super) const NVN2_VERSION: u32 = 0xc9;
/// Nothing past this is read or hashed, however long a control section is.
const MAX_READ_BYTES: u64 = 0x880;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Nvn,
    Nvn2,
}

/// The start of a control section.
pub(super) struct Control<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub version: Version,
    /// The length of the code area that it belongs to.
    pub code_bytes: u64,
}

impl<'a> Control<'a> {
    pub fn load(region: Region<'a>) -> Parsed<Self> {
        let bytes = region.head(MAX_READ_BYTES)?;
        require(bytes.starts_with(&CONTROL_MAGIC), "a control section lacks its magic")?;
        let (version, code_bytes) = match bytes.u32_at(VERSION_AT)? {
            NVN_VERSION => (Version::Nvn, bytes.size_at(nvn1::CODE_LENGTH_AT)?),
            NVN2_VERSION => (Version::Nvn2, bytes.size_at(nvn2::CODE_LENGTH_AT)?),
            other => return Err(damaged(format!("a control section has the unknown version {other:#x}"))),
        };
        Ok(Self { bytes, version, code_bytes })
    }
}

/// Whether the magic that `bytes` start with is followed by what could be a version, and so is no chance.
///
/// Half of a known version is enough, since in data that an unknown LZ codec has packed, the zeros may be gone.
pub(in crate::containers) fn has_version(bytes: &[u8]) -> bool {
    const MAX_LIKELY_VERSION: u32 = 0xfff;
    let Ok(version) = bytes.u32_at(VERSION_AT) else { return false };
    (1..=MAX_LIKELY_VERSION).contains(&version) || [NVN_VERSION, NVN2_VERSION].contains(&(version & 0xffff))
}
