//! What a search says of the places where it may have missed shaders.

use shaderlift_corpus::containers::{Capture, Driver};

use crate::support::*;
use crate::writers::*;

#[test]
fn an_encrypted_image_says_to_extract_it() {
    let cartridge = Bytes::zeros(0x100).put(0x100, b"HEAD").0;
    let package = b"PFS0....0123.nca";
    let zipped = zip(&[("game.nsp", 0, 8, package)]);
    let outcome = search(&[("a", &package[..]), ("b.xci", &cartridge), ("c", b"\x7fFIH...."), ("d", &zipped)]);
    let unsearched = &outcome.0.coverage.unsearched;
    assert_eq!(unsearched.iter().map(|entry| &entry.source).collect::<Vec<_>>(), ["a", "b.xci", "c", "d#zip#game.nsp"]);
    assert!(unsearched.iter().all(|entry| entry.reason.starts_with("encrypted") && entry.advice.contains("extract")));
    assert_eq!(outcome.problems(), [""; 0]);
}

#[test]
fn the_members_of_a_large_archive_are_counted_once_enough_are_named() {
    let names: Vec<_> = (0..250).map(|index| format!("{index:03}")).collect();
    let members: Vec<_> = names.iter().map(|name| (name.as_str(), &[1; 8][..])).collect();
    let coverage = search_one(Pak::new(11, "Oodle").of(&members)).0.coverage;
    assert_eq!(coverage.unsearched.len(), 101);
    assert_eq!(coverage.unsearched[0].parts, 150);
    let summary = coverage.groups()[0].to_string();
    assert!(summary.starts_with("not searched: Oodle compression; name your own"), "{summary}");
    assert!(summary.contains("\n  a#pak#Content/000\n") && summary.ends_with("and 245 more"), "{summary}");
}

#[test]
fn large_files_that_look_compressed_and_gave_nothing_are_ranked() {
    let dense = noise(1 << 20, 1);
    let outcome = search(&[
        ("dense", dense.clone()),
        ("denser", [&dense[..], &dense[..0x100]].concat()),
        ("holds a shader", [DKSH, &dense].concat()),
        ("known format", zstd(&dense, &[])),
        ("movie", [&b"\0\0\0\x18ftyp"[..], &dense].concat()),
        ("small", dense[..0x1000].to_vec()),
        ("sparse", vec![0; 2 << 20]),
    ]);
    let ranked = outcome.clean().0.coverage.compressed_files;
    let ranked: Vec<_> = ranked.iter().map(|file| (file.source.as_str(), file.bytes)).collect();
    assert_eq!(ranked, [("denser", 0x10_0100), ("dense", 0x10_0000)]);
}

#[test]
fn captures_that_no_game_file_holds_are_listed() {
    let [held, missed] = shaders();
    let capture = |shader: &Nvn| {
        Capture { driver: Driver::Nvn, header: &shader.control, code: &shader.code, constants: &[], facts: &[] }
            .to_bytes()
    };
    let outcome = search(&[
        ("game", bnsh(&[std::slice::from_ref(&held)])),
        ("held.shlc", capture(&held)),
        ("missed.shlc", capture(&missed)),
    ]);
    let unmatched = outcome.clean().0.coverage.unmatched_captures;
    let unmatched: Vec<_> = unmatched.iter().map(|capture| [&capture.source, &capture.key]).collect();
    assert_eq!(unmatched, [["missed.shlc", &missed.key()]]);
}
