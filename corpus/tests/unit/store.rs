//! One step's remembered results.

use shaderlift_host::library::Key;
use shaderlift_host::library::format::Blob;

use super::*;
use crate::cache::INDEX;

fn blob(bytes: &[u8]) -> Blob {
    Blob::describe(bytes, bytes.len() as u32)
}

fn put(store: &Store, n: u8, length: usize) -> Payload {
    let bytes = vec![n; length];
    let contents = Contents::new(Key(0), blob(&bytes), blob(&[]));
    store.put(n.into(), &format!("record {n}"), Some((contents, &bytes))).unwrap().unwrap()
}

fn filled(folder: &Path) {
    let store = Store::open(folder, "step", 1).unwrap();
    for n in 0..8u8 {
        put(&store, n, 100);
    }
    store.finish().unwrap();
}

fn recall(store: &Store, n: u8) -> Option<(String, [u8; 100])> {
    let (record, payload) = store.get(n.into())?;
    let mut bytes = [0; 100];
    assert!(payload.unwrap().fill(0, &mut bytes));
    Some((record, bytes))
}

#[test]
fn records_are_found_only_by_their_own_step_and_chain() {
    let folder = tempfile::tempdir().unwrap();
    filled(folder.path());
    let open = |step, chain| Store::open(folder.path(), step, chain).unwrap();
    assert_eq!(recall(&open("step", 1), 5), Some(("record 5".into(), [5; 100])));
    assert_eq!(recall(&open("step", 2), 5), None);
    assert_eq!(recall(&open("other", 1), 5), None);
}

#[test]
fn a_damaged_index_forgets_and_never_lies() {
    let folder = tempfile::tempdir().unwrap();
    filled(folder.path());
    let path = crate::cache::files_in(folder.path()).unwrap()[0].with_extension(INDEX);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x41;
        fs::write(&path, damaged).unwrap();
        let store = Store::open(folder.path(), "step", 1).unwrap();
        let found: Vec<_> = (0..8).filter_map(|n| Some((n, recall(&store, n)?))).collect();
        assert!(found.len() < 8, "damage at {at} went unnoticed");
        assert!(found.into_iter().all(|(n, found)| found == (format!("record {n}"), [n; 100])));
    }
}

#[test]
fn what_threads_put_at_once_is_all_found() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), "step", 1).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let store = &store;
            scope.spawn(move || (0..30).map(|n| put(store, 4 * n + thread, 200_000)).collect::<Vec<_>>());
        }
    });
    store.finish().unwrap();
    let store = Store::open(folder.path(), "step", 1).unwrap().with_payloads(None, CacheCheck::WhenFound);
    for n in 0..120 {
        assert_eq!(recall(&store, n), Some((format!("record {n}"), [n; 100])));
    }
}

#[test]
fn scratch_bytes_read_back_from_memory_and_from_disk() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::scratch(folder.path());
    let length = 5 << 20;
    let placed: Vec<_> = (0..9u8).map(|n| put(&store, n, length)).collect();
    store.finish().unwrap();
    assert!(matches!(placed[..], [Payload::Memory(_), .., Payload::Pack { .. }]));
    for (n, payload) in (0..).zip(&placed) {
        let mut bytes = vec![9; length];
        assert!(payload.read(0, blob(&vec![n; length]), &mut bytes) && bytes == vec![n; length]);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
