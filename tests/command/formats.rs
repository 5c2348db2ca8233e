//! What users stored with any release opens in this one. Each format's every version has a fixture.

use std::fs;

use shaderlift_corpus::Profile;
use shaderlift_corpus::report::Map;
use shaderlift_host::library::{Key, Library, Part};

use crate::Desk;

const FRAGMENT: Key = Key(0x1111);
const WORDS: [u32; 7] = [0x0723_0203, 7, 300, 290, 0x5_0085, 0x7000, 0x7001];
const KERNEL: Key = Key(0xfedc_ba98_7654_3210);

/// The fixture was written from `docs/library.md` with the reference LZ4 and xxHash, not by our writer.
#[test]
fn a_library_of_format_1_opens_whole() {
    let desk = Desk::new();
    let library = Library::open(desk.path("formats/library-1.shl")).unwrap();
    library.verify().unwrap();
    assert_eq!(library.get(FRAGMENT, 0, Part::Spirv).unwrap().unwrap(), WORDS.map(u32::to_le_bytes).as_flattened());
    assert_eq!(library.get(FRAGMENT, 1, Part::Msl).unwrap().unwrap(), b"fragment void main0() {}");
    assert_eq!(library.get(KERNEL, 0, Part::Msl).unwrap().unwrap(), b"kernel ".repeat(40));
    assert_eq!(library.pairs().collect::<Vec<_>>(), [(KERNEL, FRAGMENT)]);

    let summary = desk.run("inspect formats/library-1.shl --json").with(0).json();
    assert!(summary["chain"] == "0123456789ab" && summary["raw_memory"] == "direct" && summary["shaders"] == 2);
    assert_eq!(desk.run("inspect formats/library-1.shl 0000").with(0).json()["stage"], "fragment");
}

/// The fixture was written from `docs/library.md` with the reference zstd and xxHash, not by our writer.
#[test]
fn a_library_of_format_2_opens_whole() {
    let module: [&[u32]; 7] = [
        &[0x0723_0203, 0x1_0600, 0, 500, 0],
        &[0x5_0085, 6, 436, 433, 435],
        &[0x5_0085, 6, 437, 300, 435],
        &[0x4_002b, 6, 9, 0x3f80_0000],
        &[0x1_00fd],
        &[0xb_0050, 7, 438, 20, 21, 22, 23, 24, 25, 26, 27],
        &[0x5_0085, 6, 439, 437, 437],
    ];
    let module: Vec<u8> = module.concat().into_iter().flat_map(u32::to_le_bytes).collect();
    let desk = Desk::new();
    let library = Library::open(desk.path("formats/library-2.shl")).unwrap();
    library.verify().unwrap();
    assert_eq!(library.get(FRAGMENT, 0, Part::Spirv).unwrap().unwrap(), module);
    assert_eq!(library.get(FRAGMENT, 1, Part::Msl).unwrap().unwrap(), b"fragment void main0() {}");
    assert_eq!(library.get(KERNEL, 0, Part::Msl).unwrap().unwrap(), b"kernel ".repeat(40));
    assert_eq!(library.pairs().collect::<Vec<_>>(), [(KERNEL, FRAGMENT)]);
    assert_eq!(desk.run("inspect formats/library-2.shl 0000").with(0).json()["stage"], "fragment");
}

#[test]
fn a_library_of_format_1_that_names_its_host_opens_whole() {
    let library = Library::open(Desk::new().path("formats/library-1-host.shl")).unwrap();
    library.verify().unwrap();
    let host = library.assumed_host();
    assert_eq!(host.device.unwrap().subgroup_sizes(), Some(32..=64));
    assert_eq!((host.keys, library.entries().count()), (vec!["host_keeps_lanes=true".into()], 2));
}

#[test]
fn a_damaged_library_never_serves_wrong_bytes() {
    for name in ["formats/library-1.shl", "formats/library-2.shl"] {
        assert_all_damage_is_noticed(Desk::new().read(name));
    }
}

fn assert_all_damage_is_noticed(whole: Vec<u8>) {
    let original = Library::from_bytes(whole.clone()).unwrap();
    for at in 0..whole.len() {
        assert!(Library::from_bytes(whole[..at].into()).is_err());
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        let Ok(library) = Library::from_bytes(bytes) else { continue };
        assert!(library.verify().is_err(), "damage at {at} went unnoticed");
        for entry in library.entries() {
            if let Ok(served) = library.read(&entry) {
                assert_eq!(Some(served), original.get(entry.key, entry.variant, entry.part).unwrap());
            }
        }
    }
}

/// The fixtures are what the first release wrote, loose files included. Only the inputs' path was changed.
#[test]
fn builds_of_format_1_are_extracted_from_merged_and_built_over() {
    let desk = Desk::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/builds");
    for shard in ["format-1-shard-1", "format-1-shard-2"] {
        for folder in ["", "spirv", "reflection"].map(|folder| format!("{shard}/{folder}")) {
            fs::create_dir(desk.path(&folder)).unwrap();
            let files = fs::read_dir(format!("{fixtures}/{folder}")).unwrap().map(Result::unwrap);
            for file in files.filter(|file| file.path().is_file()) {
                fs::copy(file.path(), desk.path(&folder).join(file.file_name())).unwrap();
            }
        }
    }
    assert_eq!(desk.run("merge format-1-shard-1 format-1-shard-2 -o whole --json").with(0).json()["distinct"], 3);
    assert_eq!(desk.run("inspect whole --json").with(0).json()["shaders"], 3);
    let merged = Library::open(desk.path("whole/library.shl")).unwrap();
    let module = merged.get(Key(0x60e9_4ef7_bec5_1051), 0, Part::Spirv).unwrap();
    assert!(module == Some(desk.read("format-1-shard-2/spirv/60e94ef7bec51051.spv")));

    fs::rename(desk.path("game"), desk.path("romfs")).unwrap();
    desk.run("extract format-1-shard-2 5a55 -o bug").with(0);
    assert!(desk.text("bug/5a55c476c4301ca1.json").contains("denormals="));

    desk.write("format-1-shard-2/spirv/60e94ef7bec51051.spv", "mine");
    desk.run("build romfs/image.comp.dksh -o format-1-shard-2").with(0).noting("60e94ef7bec51051.spv");
    assert_eq!(desk.list("format-1-shard-2/spirv"), ["60e94ef7bec51051.spv"]);
}

#[test]
fn a_profile_of_format_1_loads() {
    let profile = Profile::load(Some(&Desk::new().path("formats/profile-1.toml")), &[]).unwrap();
    assert_eq!((profile.options().host.subgroups.max, profile.options().game.write_log), (64, false));
}

#[test]
fn a_lock_of_format_1_names_each_part_that_differs() {
    let desk = Desk::new();
    desk.run("lock check --lock formats/lock-1.lock")
        .with(1)
        .noting("ir: the lock has 4444444444444444, this shaderlift has ");
    desk.run("build game -o out --lock formats/lock-1.lock").with(1).noting("chain: the lock has 0123456789ab");
    assert!(!desk.path("out").exists());
}

#[test]
fn a_fresh_lock_holds_and_its_header_has_the_id() {
    let desk = Desk::new();
    desk.run("lock check").with(2);
    let updated = desk.run("lock update --header chain.h --json").with(0).json();
    assert!(desk.text("chain.h").contains(&format!("#define SHADERLIFT_CHAIN_ID {}", updated["chain"])));
    desk.write("shaderlift.lock", format!("\u{feff}{}", desk.text("shaderlift.lock").replace('\n', "\r\n")));
    desk.run("lock check").with(0);
}

#[test]
fn maps_of_format_1_are_read_and_compared() {
    let desk = Desk::new();
    assert_eq!(Map::read(&desk.path("formats/map-1.tsv")).unwrap().get(FRAGMENT).unwrap().source, "=odd\tname");
    desk.write(
        "worse.tsv",
        desk.text("formats/map-1.tsv").replace("(2)", "(3)").replace("aaaa", "dddd").replace('\n', "\r\n"),
    );

    let totals = desk.run("diff formats/map-1.tsv worse.tsv --json").with(1).json();
    assert!(totals["same"] == 1 && totals["newly_lossy"] == 1);
    assert!(desk.run("diff worse.tsv formats/map-1.tsv").with(0).out.starts_with("fixed\t0000000000001111"));
    assert!(desk.run("diff formats/map-1.tsv worse.tsv 00").with(1).out.contains("+losses: precision (3)"));
}
