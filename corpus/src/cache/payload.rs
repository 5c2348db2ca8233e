//! A translation's stored bytes: how they are recognised, and the places where they may lie.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shaderlift_host::library::format::Blob;
use shaderlift_host::library::storage::fill_from;
use shaderlift_host::library::{Key, Library};

/// Describes a payload well enough to check it, and to find it in any library that holds it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Contents {
    key: u64,
    #[serde(with = "BlobFields")]
    code: Blob,
    #[serde(with = "BlobFields")]
    reflection: Blob,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Blob")]
pub(crate) struct BlobFields {
    stored_bytes: u32,
    plain_bytes: u32,
    checksum: u32,
}

impl Contents {
    pub fn new(Key(key): Key, code: Blob, reflection: Blob) -> Self {
        Self { key, code, reflection }
    }

    pub(super) fn len(&self) -> u64 {
        u64::from(self.code.stored_bytes) + u64::from(self.reflection.stored_bytes)
    }

    /// Where a library has the payload, as any variant of its shader. A reflection follows its code there too.
    pub(super) fn offset_in(&self, library: &Library) -> Option<u64> {
        let mut entries = library.entries_of(Key(self.key));
        loop {
            let code = entries.find(|entry| entry.blob == self.code)?;
            if entries.next()?.blob == self.reflection {
                return Some(code.offset);
            }
        }
    }

    /// Reads a whole payload with `read`. `None` if that fails, or if the bytes are damaged.
    pub(super) fn load(&self, read: impl FnOnce(&mut [u8]) -> bool) -> Option<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.len()).ok()?];
        let is_read = read(&mut bytes);
        let (code, reflection) = bytes.split_at(self.code.stored_bytes as usize);
        (is_read && self.code.matches(code) && self.reflection.matches(reflection)).then_some(bytes)
    }
}

/// Where a payload lies. It stays readable even if another build removes or replaces the file.
pub(crate) enum Payload {
    Memory(Box<[u8]>),
    Pack { file: Arc<File>, offset: u64 },
    Library { library: Arc<Library>, offset: u64 },
}

impl Payload {
    /// Reads the stored bytes that lie at `start`. Returns whether they are undamaged.
    pub fn read(&self, start: u32, blob: Blob, stored: &mut [u8]) -> bool {
        self.fill(start, stored) && (matches!(self, Self::Memory(_)) || blob.matches(stored))
    }

    /// Returns whether `bytes` could be filled from `start`.
    pub(super) fn fill(&self, start: u32, bytes: &mut [u8]) -> bool {
        match self {
            Self::Memory(payload) => payload.get(start as usize..).unwrap_or_default().read_exact(bytes).is_ok(),
            Self::Pack { file, offset } => fill_from(file, offset + u64::from(start), bytes).unwrap_or(false),
            Self::Library { library, offset } => library.read_at(offset + u64::from(start), bytes).is_ok(),
        }
    }
}
