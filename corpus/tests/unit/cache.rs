//! Pruning and compacting the cache.

use std::time::Duration;

use shaderlift_host::library::format::Blob;
use shaderlift_host::library::{ChainId, Key, Part, Stamp};

use super::*;

#[test]
fn pruning_keeps_what_was_used_last() {
    let folder = tempfile::tempdir().unwrap();
    let open = |chain| Store::open(folder.path(), "step", chain).unwrap();
    for chain in 0..3 {
        let store = open(chain);
        store.put(7, &vec![0u8; 1000], None).unwrap();
        store.finish().unwrap();
    }
    for entry in fs::read_dir(folder.path()).unwrap() {
        let file = fs::File::options().append(true).open(entry.unwrap().path()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    }
    fs::write(folder.path().join("notes.txt"), [0; 5000]).unwrap();
    assert!(open(0).get::<Vec<u8>>(7).is_some());

    prune(folder.path(), 1500).unwrap();
    assert_eq!([0, 1, 2].map(|chain| open(chain).get::<Vec<u8>>(7).is_some()), [true, false, false]);
    assert!(folder.path().join("notes.txt").exists());
}

#[test]
fn compaction_leaves_the_files_of_a_running_build_alone() {
    let folder = tempfile::tempdir().unwrap();
    let entries = [(Key(1), 0, Part::Msl, &b"a"[..]), (Key(1), 0, Part::MslReflection, b"b")];
    let library = crate::library_of(Stamp::new(ChainId([0; 6]), 2, false), entries);
    let library = Arc::new(Library::from_bytes(library).unwrap());
    let open = || Store::open(folder.path(), "step", 1).unwrap();

    let running = open();
    let contents = Contents::new(Key(1), Blob::describe(b"a", 1), Blob::describe(b"b", 1));
    // The record is so long that the next one has it written out.
    running.put(1, &"x".repeat(2 << 20), Some((contents, b"ab"))).unwrap();
    running.put(2, &"later", None).unwrap();
    compact(folder.path(), None, &library).unwrap();
    running.finish().unwrap();
    assert!(open().get::<String>(1).is_some() && open().get::<String>(2).is_some());

    compact(folder.path(), None, &library).unwrap();
    assert!(open().get::<String>(1).is_none() && open().get::<String>(2).is_some());
    assert!(open().with_payloads(Some(library), CacheCheck::WhenFound).get::<String>(1).is_some());
}
