//! One step's remembered results: records found by a digest of the step's inputs, each with a payload of bytes.
//!
//! A build appends to files that it alone owns, so builds need no lock between them. `NAME.shlpack` holds the payloads
//! and `NAME.shlindex` the records, each in a checksummed frame. Whatever is missing or damaged is simply not found.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use bincode::config::Config;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shaderlift_host::library::format::checksum;

use super::pack::Pack;
use super::{INDEX, MAX_PACKS, PACK};
use crate::digest::Digest;
use crate::sync::locked;
use crate::{Error, Result};

const MAX_RECORD_BYTES: usize = 64 << 20;
/// Pruning removes whole packs, so they are kept small beside the cache's limit.
const FULL_PACK_BYTES: u64 = 256 << 20;
/// The most work that a killed build loses.
const FLUSH_BYTES: usize = 1 << 20;
/// With no cache, outputs stay in memory up to this size.
const SCRATCH_FLUSH_BYTES: usize = 16 << 20;
/// A frame is the length and checksum of its body, which is a digest, the payload's offset and length, and a record.
const FRAME_HEADER_BYTES: usize = 12;

fn encoding() -> impl Config {
    bincode::config::standard().with_limit::<MAX_RECORD_BYTES>()
}

/// Where a record's payload lies. It keeps the payload readable even if another build prunes the file.
#[derive(Clone)]
pub(crate) struct Payload {
    pack: Arc<Pack>,
    offset: u64,
}

impl Payload {
    pub fn read(&self, start: u32, bytes: &mut [u8]) -> io::Result<()> {
        self.pack.read(self.offset + u64::from(start), bytes)
    }
}

pub(crate) struct Store {
    folder: PathBuf,
    /// What this step's file names begin with, or `None` if nothing is kept.
    prefix: Option<String>,
    earlier: Vec<Earlier>,
    /// Where each record lies: an index into `earlier`, and an offset in that file.
    frames: FxHashMap<Digest, (usize, usize)>,
    writer: Mutex<Option<Writer>>,
}

/// The files of an earlier build. The pack is opened at its first hit.
struct Earlier {
    path: PathBuf,
    index: Vec<u8>,
    pack: OnceLock<Option<Arc<Pack>>>,
}

struct Writer {
    pack: Arc<Pack>,
    index: Option<File>,
    frames: Vec<u8>,
}

impl Store {
    /// Opens the results of `step` that were made by the part of the chain that `chain` covers.
    pub fn open(folder: &Path, step: &str, chain: Digest) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let prefix = format!("{step}-{:016x}-", chain as u64);
        let mut paths = super::files_in(folder).map_err(Error::reading(folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == INDEX));
        paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix)));
        // Names sort by age, and a later record replaces an earlier one that was found damaged.
        paths.sort();

        let mut store = Self { prefix: Some(prefix), ..Self::scratch(folder) };
        for path in paths.drain(paths.len().saturating_sub(MAX_PACKS)..) {
            let index = fs::read(&path).unwrap_or_default();
            let mut at = 0;
            while let Some((_, body)) = frame(&index[at..]) {
                let Some(digest) = body.first_chunk() else { break };
                store.frames.insert(Digest::from_le_bytes(*digest), (store.earlier.len(), at));
                at += FRAME_HEADER_BYTES + body.len();
            }
            store.earlier.push(Earlier { path, index, pack: OnceLock::new() });
        }
        Ok(store)
    }

    /// A store that remembers nothing, and holds payloads only while it or a [`Payload`] lives.
    pub fn scratch(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            prefix: None,
            earlier: Vec::new(),
            frames: FxHashMap::default(),
            writer: Mutex::default(),
        }
    }

    pub fn get<R: DeserializeOwned>(&self, digest: Digest) -> Option<(R, Payload)> {
        let &(file, at) = self.frames.get(&digest)?;
        let earlier = &self.earlier[file];
        let (_, body) = frame(&earlier.index[at..]).filter(|(expected, body)| checksum(body) == *expected)?;
        let ((offset, length, record), _): ((u64, u64, R), _) =
            bincode::serde::decode_from_slice(&body[size_of::<Digest>()..], encoding()).ok()?;
        let pack = earlier.pack.get_or_init(|| earlier.open_pack()).clone()?;
        (offset.checked_add(length)? <= pack.len()).then_some((record, Payload { pack, offset }))
    }

    pub fn put<R: Serialize>(&self, digest: Digest, record: &R, payload: &[u8]) -> Result<Payload> {
        let mut slot = locked(&self.writer);
        let writer = match &mut *slot {
            Some(writer) => writer,
            None => slot.insert(self.start_pack().map_err(Error::writing(&self.folder))?),
        };
        let placed = Payload { pack: writer.pack.clone(), offset: writer.pack.len() };
        let waiting = writer.pack.append(payload);
        if self.prefix.is_some() {
            writer.add_frame(digest, &(placed.offset, payload.len() as u64, record));
        }
        let flush_bytes = if self.prefix.is_some() { FLUSH_BYTES } else { SCRATCH_FLUSH_BYTES };
        if waiting + writer.frames.len() >= flush_bytes {
            writer.flush()?;
            if self.prefix.is_some() && writer.pack.len() >= FULL_PACK_BYTES {
                *slot = None;
            }
        }
        Ok(placed)
    }

    /// Writes out whatever later builds should find.
    pub fn finish(&self) -> Result<()> {
        match &mut *locked(&self.writer) {
            Some(writer) if self.prefix.is_some() => writer.flush(),
            _ => Ok(()),
        }
    }

    fn start_pack(&self) -> io::Result<Writer> {
        let Some(prefix) = &self.prefix else {
            return Ok(Writer {
                pack: Pack::scratch(self.folder.clone(), SCRATCH_FLUSH_BYTES + FLUSH_BYTES).into(),
                index: None,
                frames: Vec::new(),
            });
        };
        let mut time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        loop {
            let path = self.folder.join(format!("{prefix}{time:016x}"));
            match Pack::create(path.with_extension(PACK)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => time += 1,
                created => {
                    let pack = created?.into();
                    let index = File::create(path.with_extension(INDEX))?;
                    return Ok(Writer { pack, index: Some(index), frames: Vec::new() });
                }
            }
        }
    }
}

impl Earlier {
    fn open_pack(&self) -> Option<Arc<Pack>> {
        // Pruning goes by the index's time. A cache that is read-only still serves.
        let _ = File::options().append(true).open(&self.path).and_then(|index| index.set_modified(SystemTime::now()));
        Pack::open(self.path.with_extension(PACK)).ok().map(Arc::new)
    }
}

impl Writer {
    fn add_frame(&mut self, digest: Digest, content: &impl Serialize) {
        let mut body = digest.to_le_bytes().to_vec();
        if bincode::serde::encode_into_std_write(content, &mut body, encoding()).is_ok_and(|n| n <= MAX_RECORD_BYTES) {
            self.frames.extend((body.len() as u32).to_le_bytes());
            self.frames.extend(checksum(&body).to_le_bytes());
            self.frames.extend(body);
        }
    }

    /// The payload goes first, so that no frame names bytes that a killed build did not write.
    fn flush(&mut self) -> Result<()> {
        self.pack.flush().map_err(Error::writing(self.pack.path()))?;
        if let Some(index) = &mut self.index {
            index.write_all(&self.frames).map_err(Error::writing(self.pack.path()))?;
        }
        self.frames.clear();
        Ok(())
    }
}

/// The stated checksum and the body of the frame that `bytes` begins with.
fn frame(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (expected, rest) = rest.split_first_chunk()?;
    Some((u64::from_le_bytes(*expected), rest.get(..u32::from_le_bytes(*length) as usize)?))
}

#[cfg(test)]
#[path = "../../tests/unit/store.rs"]
mod tests;
