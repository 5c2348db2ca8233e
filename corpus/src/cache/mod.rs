//! The build cache: a folder of [`Store`]s, one for each step and chain, pruned together to a size limit.

mod pack;
mod store;

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

pub(crate) use store::{Bulk, Store};
use xxhash_rust::xxh3::Xxh3Default;

const PACK: &str = "shlpack";
const INDEX: &str = "shlindex";
/// A build holds open every pack that it uses, and some systems allow a process only 256 files.
const MAX_PACKS: usize = 128;

/// 128 bits that stand for a step's inputs. They are never published, so the recipe may change with the chain.
pub(crate) type Digest = u128;

pub(crate) fn digest(inputs: &impl Hash) -> Digest {
    let mut hasher = Xxh3Default::new();
    inputs.hash(&mut hasher);
    hasher.digest128()
}

/// Removes the least recently used packs until the cache fits in `limit` bytes. Other files are left alone.
pub(crate) fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let mut stems: Vec<_> = [files_in(folder, PACK)?, files_in(folder, INDEX)?].concat();
    for path in &mut stems {
        path.set_extension("");
    }
    stems.sort();
    stems.dedup();

    let mut packs: Vec<_> = stems
        .into_iter()
        .map(|stem| {
            let files = [INDEX, PACK].map(|kind| stem.with_extension(kind));
            let present = || files.iter().filter_map(|path| path.metadata().ok());
            let used = present().filter_map(|file| file.modified().ok()).max().unwrap_or(SystemTime::UNIX_EPOCH);
            (used, present().map(|file| file.len()).sum::<u64>(), files)
        })
        .collect();
    packs.sort();

    let mut total = 0;
    for (rank, (_, bytes, files)) in packs.into_iter().rev().enumerate() {
        total += bytes;
        if total > limit || rank >= MAX_PACKS {
            // Another build may be pruning too, or (on Windows) may have the file open.
            for path in &files {
                _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}

fn files_in(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn pruning_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let open = |chain| Store::open(folder.path(), "step", chain).unwrap();
        for chain in 0..3 {
            let store = open(chain);
            store.put(7, &(), &[0; 1000]).unwrap();
            store.finish().unwrap();
        }
        for entry in fs::read_dir(folder.path()).unwrap() {
            let file = fs::File::options().append(true).open(entry.unwrap().path()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
        fs::write(folder.path().join("notes.txt"), [0; 5000]).unwrap();
        assert!(open(0).get::<()>(7).is_some());

        prune(folder.path(), 1500).unwrap();
        assert_eq!([0, 1, 2].map(|chain| open(chain).get::<()>(7).is_some()), [true, false, false]);
        assert!(folder.path().join("notes.txt").exists());
    }
}
