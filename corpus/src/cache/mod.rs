//! The build cache: a folder of [`Store`]s, one for each step and chain, which are pruned together to a size limit.
//!
//! A store holds *records*. The record of a translation has a *payload*, which is its code and its reflection as a
//! library stores them. A payload is first written to a *pack*, so that a build that is stopped loses little. Once it is
//! in the library beside the cache's folder, [`compact`] drops it from the pack, and it is read from that library.

mod compaction;
mod frame;
mod payload;
mod store;
mod writer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

pub(crate) use compaction::compact;
pub(crate) use payload::{BlobFields, Contents, Payload};
use shaderlift_host::library::Library;
pub(crate) use store::{CacheCheck, Store};

const PACK: &str = "shlpack";
const INDEX: &str = "shlindex";
/// A build holds open every pack that it uses, and some systems allow a process only 256 files.
const MAX_PACKS: usize = 128;

/// The library of this file name in the folder that holds the cache's folder, if one opens.
pub(crate) fn library_beside(folder: &Path, name: &str) -> Option<Arc<Library>> {
    Library::open(parent_of(folder)?.join(name)).ok().map(Arc::new)
}

/// Whether a cache lies directly in a build's folder. One that is only linked from there may outlive that folder.
pub(crate) fn lies_in(folder: &Path, out: &Path) -> bool {
    out.canonicalize().is_ok_and(|out| parent_of(folder) == Some(out))
}

fn parent_of(folder: &Path) -> Option<PathBuf> {
    Some(folder.canonicalize().ok()?.parent()?.into())
}

/// A pack and its index, or whichever of the two is left.
struct PackFiles {
    last_used: SystemTime,
    bytes: u64,
    paths: Vec<PathBuf>,
}

/// Removes the least recently used packs until the cache fits in `limit` bytes. Other files are left alone.
pub(crate) fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let mut by_stem: BTreeMap<PathBuf, PackFiles> = BTreeMap::new();
    for path in files_in(folder)? {
        // Another build may be pruning too.
        let Ok(metadata) = path.metadata() else { continue };
        let empty = PackFiles { last_used: SystemTime::UNIX_EPOCH, bytes: 0, paths: Vec::new() };
        let pack = by_stem.entry(path.with_extension("")).or_insert(empty);
        pack.last_used = pack.last_used.max(metadata.modified()?);
        pack.bytes += metadata.len();
        pack.paths.push(path);
    }
    let mut packs: Vec<PackFiles> = by_stem.into_values().collect();
    packs.sort_by_key(|pack| pack.last_used);

    let mut total = 0;
    for (rank, pack) in packs.into_iter().rev().enumerate() {
        total += pack.bytes;
        if total > limit || rank >= MAX_PACKS {
            for path in pack.paths {
                // On Windows this fails while another build has the file open. A later build removes it.
                let _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}

/// Whether a file is named as a store names its own: `STEP-CHAIN-TIME`, with 16 hex digits for each of the last two.
pub(crate) fn is_cache_file(path: &Path) -> bool {
    let has_extension = path.extension().is_some_and(|extension| extension == PACK || extension == INDEX);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_number = |part: &&str| part.len() == 16 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
    has_extension && stem.rsplit('-').take_while(is_number).count() == 2
}

/// The packs and indexes in a folder.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| is_cache_file(path));
    Ok(paths)
}

/// The indexes in a folder, by what their names begin with, which is their step and chain. The oldest comes first.
fn indexes_in(folder: &Path) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let mut paths = files_in(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == INDEX));
    paths.sort();
    let mut by_prefix: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = name.rsplit_once('-').map(|(prefix, _)| prefix.into()).unwrap_or_default();
        by_prefix.entry(prefix).or_default().push(path);
    }
    Ok(by_prefix)
}

#[cfg(test)]
#[path = "../../tests/unit/cache.rs"]
mod tests;
