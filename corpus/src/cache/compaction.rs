//! Rewrites a cache after a build, so that each payload is stored once: in the library, or else in a pack.
//!
//! A payload that the new library holds leaves its pack. One that only the previous library held, such as another
//! target's, goes back into a pack. New files are written before old ones are removed, and a payload is found by its
//! contents, never by a remembered offset in a library. So a kill, or another build at the same time, can make the
//! cache forget a translation but cannot make it give a wrong one.

use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use shaderlift_host::library::Library;
use shaderlift_host::library::storage::fill_from;

use super::frame::{self, Frame, Place};
use super::writer::Writer;
use super::{Contents, PACK};
use crate::digest::Digest;
use crate::{Error, Result};

/// `library` is the one beside the cache, and `previous` the one that it replaced.
pub(crate) fn compact(folder: &Path, previous: Option<&Library>, library: &Library) -> Result<()> {
    let is_library_new = previous.is_none_or(|previous| previous.id() != library.id());
    let has_payloads = |index: &PathBuf| index.with_extension(PACK).metadata().is_ok_and(|pack| pack.len() > 0);
    let mut compactions = Vec::new();
    for (prefix, indexes) in super::indexes_in(folder).map_err(Error::reading(folder))? {
        let mut compaction = Compaction {
            previous,
            library,
            without_payloads: Writer::new(folder, Some(&prefix)),
            with_payloads: Writer::new(folder, Some(&prefix)),
            kept: FxHashSet::default(),
            rewritten: Vec::new(),
        };
        // Of two records with one digest, the newer one counts.
        for index in indexes.into_iter().rev().filter(|index| is_library_new || has_payloads(index)) {
            compaction.rewrite(index)?;
        }
        compaction.with_payloads.finish()?;
        compactions.push(compaction);
    }

    // The records of the library's own entries are finished last, so they are the last to be pruned.
    for compaction in compactions {
        compaction.without_payloads.finish()?;
        for index in compaction.rewritten {
            for path in [index.with_extension(PACK), index] {
                // Another build may have removed it already.
                let _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}

/// The compaction of one step and chain.
struct Compaction<'a> {
    previous: Option<&'a Library>,
    library: &'a Library,
    without_payloads: Writer,
    with_payloads: Writer,
    kept: FxHashSet<Digest>,
    /// The indexes that are no longer needed once the writers have finished.
    rewritten: Vec<PathBuf>,
}

impl Compaction<'_> {
    /// Copies an index and its pack to the writers, if any of its payloads is in the library or was in one.
    fn rewrite(&mut self, path: PathBuf) -> Result<()> {
        let Some(index) = read_finished(&path) else { return Ok(()) };
        let frames = || frame::list(&index).filter_map(|(_, at)| Frame::decode(&index[at..]));
        let concerns_library = |frame: Frame| match frame.place {
            Place::Nowhere => false,
            Place::Pack(contents, _) => contents.offset_in(self.library).is_some(),
            Place::Library(_) => true,
        };
        if !frames().any(concerns_library) {
            return Ok(());
        }
        let pack = File::open(path.with_extension(PACK)).ok();
        for frame in frames() {
            if !self.kept.contains(&frame.digest) && self.keep(&frame, pack.as_ref())? {
                self.kept.insert(frame.digest);
            }
        }
        self.rewritten.push(path);
        Ok(())
    }

    /// Gives a frame to one of the writers. Returns false if its payload is lost.
    fn keep(&self, frame: &Frame, pack: Option<&File>) -> Result<bool> {
        match frame.place.contents() {
            None => self.without_payloads.add_frame(frame)?,
            Some(contents) if contents.offset_in(self.library).is_some() => {
                self.without_payloads.add_frame(&Frame { place: Place::Library(contents), ..*frame })?;
            }
            Some(contents) => {
                let Some(bytes) = self.load(frame.place, contents, pack) else { return Ok(false) };
                self.with_payloads.add_payload(frame.digest, Some(frame.record), contents, &bytes)?;
            }
        }
        Ok(true)
    }

    /// Reads a payload that the library lacks.
    fn load(&self, place: Place, contents: Contents, pack: Option<&File>) -> Option<Vec<u8>> {
        if let Place::Pack(_, offset) = place {
            let pack = pack?;
            let is_inside = offset.checked_add(contents.len())? <= pack.metadata().ok()?.len();
            return is_inside.then(|| contents.load(|bytes| fill_from(pack, offset, bytes).unwrap_or(false)))?;
        }
        let previous = self.previous?;
        let offset = contents.offset_in(previous)?;
        contents.load(|bytes| previous.read_at(offset, bytes).is_ok())
    }
}

/// Reads an index, unless a running build is still appending to it.
fn read_finished(path: &Path) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
        return None;
    }
    let mut index = Vec::new();
    file.read_to_end(&mut index).ok()?;
    Some(index)
}
