//! Appends records and payloads to new files, which no other build writes to.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use super::frame::{Frame, Place};
use super::{Contents, INDEX, PACK, Payload};
use crate::digest::Digest;
use crate::sync::locked;
use crate::{Error, Result};

/// Pruning removes whole packs, so they are kept small beside the cache's limit.
const FULL_PACK_BYTES: u64 = 256 << 20;
/// About the most work that a killed build loses.
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Writer {
    folder: PathBuf,
    /// What the files' names begin with. With `None`, payloads go to nameless files and records go nowhere.
    prefix: Option<String>,
    batch: Mutex<Option<Batch>>,
}

/// A pack and its index.
struct Files {
    /// For messages.
    path: PathBuf,
    pack: Arc<File>,
    /// The mutex is held to write to either file. The index is locked too, so that no compaction takes it meanwhile.
    index: Mutex<Option<File>>,
}

/// What has been appended and is not yet written.
struct Batch {
    files: Arc<Files>,
    /// Where the payloads belong in the pack.
    start: u64,
    payloads: Vec<u8>,
    frames: Vec<u8>,
}

impl Writer {
    pub fn new(folder: &Path, prefix: Option<&str>) -> Self {
        Self { folder: folder.into(), prefix: prefix.map(Into::into), batch: Mutex::default() }
    }

    /// Appends a frame whose payload, if it has one, lies elsewhere.
    pub fn add_frame(&self, frame: &Frame) -> Result<()> {
        self.with_batch(|batch| frame.append_to(&mut batch.frames))
    }

    /// Appends a payload, and a frame for it if there is a record. It can be read after [`Writer::finish`].
    pub fn add_payload(
        &self,
        digest: Digest,
        record: Option<&[u8]>,
        contents: Contents,
        bytes: &[u8],
    ) -> Result<Payload> {
        self.with_batch(|batch| {
            let offset = batch.end();
            batch.payloads.extend_from_slice(bytes);
            if let Some(record) = record {
                Frame { digest, place: Place::Pack(contents, offset), record }.append_to(&mut batch.frames);
            }
            Payload::Pack { file: batch.files.pack.clone(), offset }
        })
    }

    pub fn finish(&self) -> Result<()> {
        locked(&self.batch).take().map_or(Ok(()), Batch::write)
    }

    /// Lets `append` add to a batch that has room. A full one is written afterwards, while other threads go on.
    fn with_batch<T>(&self, append: impl FnOnce(&mut Batch) -> T) -> Result<T> {
        let mut slot = locked(&self.batch);
        let full = slot.take_if(|batch| batch.payloads.len() + batch.frames.len() >= BATCH_BYTES);
        let batch = match (&mut *slot, &full) {
            (Some(batch), _) => batch,
            (None, Some(full)) if self.prefix.is_none() || full.end() < FULL_PACK_BYTES => {
                slot.insert(Batch::new(full.files.clone(), full.end()))
            }
            (None, _) => slot.insert(Batch::new(self.create_files().map_err(Error::writing(&self.folder))?.into(), 0)),
        };
        let result = append(batch);
        drop(slot);
        full.map_or(Ok(()), Batch::write)?;
        Ok(result)
    }

    fn create_files(&self) -> io::Result<Files> {
        let Some(prefix) = &self.prefix else {
            let pack = tempfile::tempfile_in(&self.folder)?.into();
            return Ok(Files { path: self.folder.clone(), pack, index: Mutex::default() });
        };
        let mut time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        loop {
            let path = self.folder.join(format!("{prefix}-{time:016x}.{PACK}"));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => time += 1,
                created => {
                    let pack = created?.into();
                    let index = File::create(path.with_extension(INDEX))?;
                    // Where files cannot be locked, a compaction at the same time only makes the cache forget.
                    let _ = index.lock();
                    return Ok(Files { path, pack, index: Mutex::new(Some(index)) });
                }
            }
        }
    }
}

impl Batch {
    fn new(files: Arc<Files>, start: u64) -> Self {
        // Room costs nothing until it is used, and saves copying the payloads as they grow.
        Self { files, start, payloads: Vec::with_capacity(2 * BATCH_BYTES), frames: Vec::new() }
    }

    fn end(&self) -> u64 {
        self.start + self.payloads.len() as u64
    }

    /// The payloads go first, so that no frame names bytes that a killed build did not write.
    fn write(self) -> Result<()> {
        let write_both = || {
            let mut index = locked(&self.files.index);
            let mut pack = &*self.files.pack;
            pack.seek(SeekFrom::Start(self.start))?;
            pack.write_all(&self.payloads)?;
            index.as_mut().map_or(Ok(()), |index| index.write_all(&self.frames))
        };
        write_both().map_err(Error::writing(&self.files.path))
    }
}

impl Drop for Files {
    /// Closing the index would not release its lock while a child process that is just starting shares it.
    fn drop(&mut self) {
        if let Some(index) = &*locked(&self.index) {
            let _ = index.unlock();
        }
    }
}
