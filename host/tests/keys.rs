//! The recipes of keys.

use shaderlift_host::library::Key;

#[test]
fn an_nvn_key_covers_the_stated_prefix_less_skipped_ranges() {
    let mut control = [1u8; 0x900];
    control[0x20..0x24].copy_from_slice(&0x838u32.to_le_bytes());
    let key = |control: &[u8]| Key::nvn(control, b"code", &[0x770..0x7e8, 0x2000..0x3000]);
    for (at, counts) in [(0x76f, true), (0x770, false), (0x7e7, false), (0x837, true), (0x838, false)] {
        let mut changed = control;
        changed[at] = 2;
        assert_eq!(key(&changed) != key(&control), counts, "{at:#x}");
    }
}

#[test]
fn an_nvn2_key_is_the_same_in_a_file_and_in_memory() {
    let mut in_file = [0u8; 0xd8];
    in_file[0x30] = 0xd8;
    assert_eq!(Key::nvn2(&in_file, b"code", &[]), Key::nvn2(&[0; 0xd8], b"code", &[]));
}

#[test]
fn keys_print_and_parse() {
    let key = Key(0x00ab_cdef_0123_4567);
    assert_eq!(key.to_string().as_bytes(), key.digits());
    assert_eq!("00ABCDEF01234567".parse::<Key>().unwrap(), key);
    assert!("+0abcdef01234567".parse::<Key>().is_err());
}
