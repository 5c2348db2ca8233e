//! The key that names a shader, which a runtime computes from the bytes that the game hands it.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use sha2::{Digest, Sha256};

/// The first eight bytes of a SHA-256 over a shader, written as 16 hex digits.
///
/// Profiles and logs refer to shaders by key, so the recipes here never change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

impl Key {
    /// The key of an NVN (Maxwell) shader, from its control section and whole code area.
    ///
    /// The control bytes in `skip` (the profile's `key_skip`) are hashed as zeros.
    pub fn nvn(control: &[u8], code: &[u8], skip: &[Range<usize>]) -> Self {
        let stated = control.get(0x20..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word) as usize);
        let prefix = stated.filter(|length| (0x760..0x880).contains(length)).unwrap_or(0x880);
        Self::of_control(control, prefix, skip.iter().cloned(), code)
    }

    /// The key of an NVN2 (Ampere) shader. The arguments are those of [`Key::nvn`].
    pub fn nvn2(control: &[u8], code: &[u8], skip: &[Range<usize>]) -> Self {
        // The control's own length is present in files and zero in memory.
        const LENGTH_FIELD: Range<usize> = 0x30..0x34;
        Self::of_control(control, 0x48, skip.iter().cloned().chain([LENGTH_FIELD]), code)
    }

    /// The key of a deko3d shader, from its 64-byte program record and its file's whole code section.
    pub fn dksh(record: &[u8], code_section: &[u8]) -> Self {
        Self::of_parts(&[b"dksh", record, code_section])
    }

    /// The key of an AGC shader, from its header (before the driver fixes up its pointers) and its code.
    pub fn agc(header: &[u8], code: &[u8]) -> Self {
        Self::of_parts(&[b"agc", header, code])
    }

    /// The key of the AGC program that a game makes of two halves, from the [keys](Self::agc) of those.
    pub fn joined(front: Self, back: Self) -> Self {
        Self::of_parts(&[b"joined", &front.0.to_le_bytes(), &back.0.to_le_bytes()])
    }

    /// The key of any other shader, from its launch facts in canonical JSON, its code and its own constants.
    pub fn raw(launch: &str, code: &[u8], constants: &[u8]) -> Self {
        Self::of_parts(&[b"raw", launch.as_bytes(), code, constants])
    }

    /// The key's 16 lower-case hex digits.
    pub fn digits(self) -> [u8; 16] {
        std::array::from_fn(|at| b"0123456789abcdef"[(self.0 >> (60 - 4 * at)) as usize & 15])
    }

    fn of_control(control: &[u8], prefix: usize, skip: impl Iterator<Item = Range<usize>>, code: &[u8]) -> Self {
        let mut hashed = [0; 0x880];
        let prefix = prefix.min(control.len());
        hashed[..prefix].copy_from_slice(&control[..prefix]);
        for range in skip {
            let end = range.end.min(prefix);
            hashed[range.start.min(end)..end].fill(0);
        }
        Self::finish(Sha256::new().chain_update(&hashed[..prefix]).chain_update(code))
    }

    fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        Self::finish(hash)
    }

    fn finish(hash: Sha256) -> Self {
        let digest = hash.finalize();
        Self(u64::from_be_bytes(std::array::from_fn(|at| digest[at])))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// Text that is not a key.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a key, which is 16 hex digits")]
pub struct ParseKeyError(String);

impl FromStr for Key {
    type Err = ParseKeyError;

    fn from_str(text: &str) -> Result<Self, ParseKeyError> {
        let well_formed = text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        match u64::from_str_radix(text, 16) {
            Ok(value) if well_formed => Ok(Self(value)),
            _ => Err(ParseKeyError(text.into())),
        }
    }
}
