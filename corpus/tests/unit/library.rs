//! Writing libraries.

use shaderlift_host::library::ChainId;

use super::*;

#[test]
fn compression_does_not_depend_on_what_came_before() {
    let text = |bytes: u32| -> Vec<u8> { (0..bytes).map(|n| (n.wrapping_mul(n) >> 7) as u8 % 11).collect() };
    let mut compressor = Compressor::default();
    let fresh = compressor.append(Part::Msl, &text(9000));
    compressor.append(Part::Msl, &text(200_000));
    let used = compressor.append(Part::Msl, &text(9000));
    let length = fresh.stored_bytes as usize;
    assert!(fresh == used && length < 9000);
    assert!(compressor.stored().ends_with(&compressor.stored()[..length]));
}

#[test]
fn entries_read_back_by_key_variant_and_part() {
    let stamp = Stamp::new(ChainId([1, 2, 3, 4, 5, 6]), 7, true);
    let entries: [(_, _, _, &[u8]); 5] = [
        // It would shrink by more than a reader allows.
        (Key(8), 0, Part::Msl, &[b'x'; 40_000]),
        (Key(9), 0, Part::Msl, &[b'x'; 4000]),
        (Key(2), 1, Part::Spirv, b"variant"),
        (Key(2), 0, Part::Spirv, b"default"),
        (Key(2), 0, Part::SpirvReflection, b""),
    ];
    let library = Library::from_bytes(library_of(stamp, entries)).unwrap();
    library.verify().unwrap();
    assert_eq!(library.stamp(), stamp);
    for (key, variant, part, bytes) in entries {
        assert_eq!(library.get(key, variant, part).unwrap().unwrap(), bytes);
    }
    assert!(library.get(Key(9), 0, Part::Spirv).unwrap().is_none());
    assert!(library.get(Key(5), 0, Part::Msl).unwrap().is_none());
}

#[test]
fn a_library_of_many_runs_is_recognised_only_while_every_byte_is_right() {
    let mut random = fastrand::Rng::with_seed(1);
    let entries = (0..40).map(|key| {
        let mut bytes = vec![0; random.usize(..200_000)];
        random.fill(&mut bytes);
        (Entry::new(Key(key), 0, Part::Msl, 0, Blob::describe(&bytes, bytes.len() as u32)), bytes)
    });
    let layout = Layout::new(Stamp::new(ChainId([1; 6]), 7, true), AssumedHost::default(), entries.collect(), vec![]);
    assert!(layout.runs().count() > 2);
    let mut whole = Vec::new();
    layout.write(&mut whole).unwrap();
    Library::from_bytes(whole.clone()).unwrap().verify().unwrap();

    let file = tempfile::NamedTempFile::new().unwrap();
    let is_recognised = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        layout.is_at(file.path())
    };
    assert!(is_recognised(&whole) && !is_recognised(&whole[..whole.len() - 1]));
    assert!(!is_recognised(&[&whole[..], &[0]].concat()));
    for at in (0..whole.len()).step_by(300_000).chain([whole.len() - 1]) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        assert!(!is_recognised(&damaged), "{at}");
    }
}

#[test]
fn any_flipped_bit_of_the_header_is_damage_and_a_later_version_is_not() {
    use shaderlift_host::library::Error;
    let sound = library_of(Stamp::new(ChainId([1; 6]), 7, true), [(Key(2), 0, Part::Spirv, &b"code"[..])]);
    for bit in 0..8 * HEADER_BYTES {
        let mut bytes = sound.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(Library::from_bytes(bytes), Err(Error::Damaged(_))), "bit {bit}");
    }

    let mut later = sound;
    later[4] = 3;
    let checksum = format::checksum(&later[..56]);
    later[56..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
    assert!(matches!(Library::from_bytes(later), Err(Error::Newer(3))));
}
