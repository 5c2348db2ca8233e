//! One step's remembered results.

use super::*;

fn filled(folder: &Path) {
    let store = Store::open(folder, "step", 1).unwrap();
    for n in 0..8u8 {
        store.put(n.into(), &format!("record {n}"), &[n; 100]).unwrap();
    }
    store.finish().unwrap();
}

fn recall(store: &Store, n: u8) -> Option<(String, [u8; 100])> {
    let (record, payload) = store.get(n.into())?;
    let mut bytes = [0; 100];
    payload.read(0, &mut bytes).unwrap();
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
fn scratch_bytes_read_back_from_memory_and_from_disk() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::scratch(folder.path());
    let placed: Vec<_> = (0..5u8).map(|n| store.put(0, &(), &vec![n; 5 << 20]).unwrap()).collect();
    for (n, payload) in placed.iter().enumerate() {
        let mut last = [9];
        payload.read((5 << 20) - 1, &mut last).unwrap();
        assert_eq!(last, [n as u8]);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
