//! Pruning the cache.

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
