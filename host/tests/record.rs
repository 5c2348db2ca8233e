//! The record of play, as it is stored.

use std::fs;
use std::path::Path;

use shaderlift_host::library::Key;
use shaderlift_host::library::archive::Platform;
use shaderlift_host::record::{Compiled, Error, Fault, Record, decode_pairs};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/played-1");
const SCENE: (Key, Key) = (Key(0xd937_f4a6_cb90_6c07), Key(0xcc92_9c71_61d9_4ab6));

fn lavapipe() -> Platform {
    Platform::vulkan(0x10005, 0, 0x0680_2003, *b"26.2.3aaaaaaaaaa")
}

fn pairs_in(folder: &Path) -> Result<Vec<(Key, Key)>, Fault> {
    decode_pairs(&fs::read(folder.join("pairs.shlp")).unwrap())
}

#[test]
fn a_record_of_format_1_opens_whole() {
    assert_eq!(pairs_in(Path::new(FORMAT_1)), Ok(vec![SCENE]));
    let compiled = Record::new(FORMAT_1).compiled(&lavapipe());
    assert_eq!((compiled.pipelines.len(), compiled.cache.len()), (2, 32));
}

#[test]
fn a_record_grows_from_one_play_to_the_next() {
    let desk = tempfile::tempdir().unwrap();
    let record = Record::new(desk.path().join("played"));
    record.add_pairs([]).unwrap();
    assert!(!record.folder().exists());
    record.add_pairs([SCENE]).unwrap();
    record.add_pairs([(Key(1), Key(2)), SCENE]).unwrap();
    assert_eq!(pairs_in(record.folder()), Ok(vec![(Key(1), Key(2)), SCENE]));

    let compiled = Compiled { pipelines: vec![3, 4], cache: vec![5; 7] };
    record.save_compiled(&lavapipe(), &compiled).unwrap();
    assert_eq!(record.compiled(&lavapipe()), compiled);
}

#[test]
fn a_damaged_file_is_replaced_and_a_foreign_or_newer_one_is_kept() {
    let desk = tempfile::tempdir().unwrap();
    let record = Record::new(desk.path());
    let path = desk.path().join("pairs.shlp");
    let whole = fs::read(Path::new(FORMAT_1).join("pairs.shlp")).unwrap();

    for length in [0].into_iter().chain(4..whole.len()) {
        fs::write(&path, &whole[..length]).unwrap();
        assert_eq!(pairs_in(desk.path()), Err(Fault::Damaged));
        record.add_pairs([SCENE]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
    let newer = [&whole[..4], &[2], &whole[5..]].concat();
    for (content, wanted) in [(&b"my notes"[..], Fault::Foreign), (&newer, Fault::Newer)] {
        fs::write(&path, content).unwrap();
        assert!(matches!(record.add_pairs([SCENE]), Err(Error::InTheWay(_, fault)) if fault == wanted));
        assert_eq!(fs::read(&path).unwrap(), content);
    }
}
