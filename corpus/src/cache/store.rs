//! One step's remembered results: records found by a digest of the step's inputs, some with a payload.
//!
//! A build appends to files that it alone owns, so builds never wait for each other. `NAME.shlpack` holds the payloads
//! and `NAME.shlindex` the records. Whatever is missing or damaged is simply not found.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shaderlift_host::library::Library;

use super::frame::{self, Frame, Place};
use super::writer::Writer;
use super::{Contents, MAX_PACKS, PACK, Payload};
use crate::digest::Digest;
use crate::{Error, Result};

/// With no cache, payloads stay in memory up to this size, and so are written only to the library.
const SCRATCH_MEMORY_BYTES: u64 = 32 << 20;

/// When cached payloads are checked for damage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CacheCheck {
    /// As they are copied into the library, so that they are read just once. Damage then ends the attempt.
    WhenCopied,
    /// As they are looked up, so that a damaged one is translated again. A second attempt does this.
    WhenFound,
}

pub(crate) struct Store {
    earlier: Vec<Earlier>,
    /// Where each record lies: an index into `earlier`, and an offset in that file.
    frames: FxHashMap<Digest, (usize, usize)>,
    library: Option<Arc<Library>>,
    check: CacheCheck,
    writer: Writer,
    /// For a store that remembers nothing, the size of all the payloads that it has been given.
    scratch_bytes: Option<AtomicU64>,
}

/// The files of an earlier build.
struct Earlier {
    path: PathBuf,
    index: Vec<u8>,
    /// The pack and its length, from the first hit on.
    pack: OnceLock<Option<(Arc<File>, u64)>>,
}

impl Store {
    /// Opens the results of `step` that were made by the part of the chain that `chain` covers.
    pub fn open(folder: &Path, step: &str, chain: Digest) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let prefix = format!("{step}-{:016x}", chain as u64);
        let mut paths = super::indexes_in(folder).map_err(Error::reading(folder))?.remove(&prefix).unwrap_or_default();

        let mut store =
            Self { writer: Writer::new(folder, Some(&prefix)), scratch_bytes: None, ..Self::scratch(folder) };
        // A later record replaces an earlier one that was found damaged.
        for path in paths.drain(paths.len().saturating_sub(MAX_PACKS)..) {
            let index = fs::read(&path).unwrap_or_default();
            let file = store.earlier.len();
            store.frames.extend(frame::list(&index).map(|(digest, at)| (digest, (file, at))));
            store.earlier.push(Earlier { path, index, pack: OnceLock::new() });
        }
        Ok(store)
    }

    /// Says which library holds payloads besides the packs, and when payloads are checked.
    pub fn with_payloads(self, library: Option<Arc<Library>>, check: CacheCheck) -> Self {
        Self { library, check, ..self }
    }

    /// A store that remembers nothing, and holds a payload only while its [`Payload`] lives.
    pub fn scratch(folder: &Path) -> Self {
        Self {
            earlier: Vec::new(),
            frames: FxHashMap::default(),
            library: None,
            check: CacheCheck::WhenCopied,
            writer: Writer::new(folder, None),
            scratch_bytes: Some(AtomicU64::new(0)),
        }
    }

    /// A record, with its payload if it was given one.
    pub fn get<R: DeserializeOwned>(&self, digest: Digest) -> Option<(R, Option<Payload>)> {
        let &(file, at) = self.frames.get(&digest)?;
        let earlier = &self.earlier[file];
        let Frame { place, record, .. } = Frame::decode(&earlier.index[at..])?;
        let pack = earlier.pack.get_or_init(|| earlier.begin_use());
        let Some(contents) = place.contents() else { return Some((frame::decode_record(record)?, None)) };

        let in_library = || {
            let library = self.library.as_ref()?;
            Some(Payload::Library { offset: contents.offset_in(library)?, library: library.clone() })
        };
        let in_pack = || {
            let (Place::Pack(_, offset), Some((file, length))) = (place, pack) else { return None };
            (offset.checked_add(contents.len())? <= *length).then(|| Payload::Pack { file: file.clone(), offset })
        };
        let is_usable = |payload: &Payload| {
            self.check == CacheCheck::WhenCopied || contents.load(|bytes| payload.fill(0, bytes)).is_some()
        };
        let payload = in_library().filter(is_usable).or_else(|| in_pack().filter(is_usable))?;
        Some((frame::decode_record(record)?, Some(payload)))
    }

    /// Remembers a record. Its payload can be read after [`Store::finish`].
    pub fn put(
        &self,
        digest: Digest,
        record: &impl Serialize,
        payload: Option<(Contents, &[u8])>,
    ) -> Result<Option<Payload>> {
        let record = if self.scratch_bytes.is_some() { None } else { frame::encode_record(record) };
        let Some((contents, bytes)) = payload else {
            if let Some(record) = &record {
                self.writer.add_frame(&Frame { digest, place: Place::Nowhere, record })?;
            }
            return Ok(None);
        };
        if let Some(total) = &self.scratch_bytes
            && total.fetch_add(contents.len(), Ordering::Relaxed) + contents.len() <= SCRATCH_MEMORY_BYTES
        {
            return Ok(Some(Payload::Memory(bytes.into())));
        }
        self.writer.add_payload(digest, record.as_deref(), contents, bytes).map(Some)
    }

    /// Writes out all that was put.
    pub fn finish(&self) -> Result<()> {
        self.writer.finish()
    }
}

impl Earlier {
    /// Marks the files as used, and opens the pack.
    fn begin_use(&self) -> Option<(Arc<File>, u64)> {
        // Pruning goes by the index's time. A cache that is read-only still serves.
        let _ = File::options().append(true).open(&self.path).and_then(|index| index.set_modified(SystemTime::now()));
        let pack = File::open(self.path.with_extension(PACK)).ok()?;
        let length = pack.metadata().ok()?.len();
        Some((pack.into(), length))
    }
}

#[cfg(test)]
#[path = "../../tests/unit/store.rs"]
mod tests;
