//! A library that is damaged says so and is built again, and one that is whole says what failed.

use std::fs::{self, File};

use shaderlift_host::library::{Error, Library, Part};

use crate::Desk;

const BUILD: &str =
    "build game/discard.vert.dksh game/lighting.frag.dksh -o out --set shader.0-f.variants.0.alpha_test=on";

#[test]
fn every_flipped_bit_of_the_index_is_damage() {
    let desk = Desk::new();
    desk.run(BUILD).with(0);
    let whole = desk.read("out/library.shl");
    let index = u64::from_le_bytes(whole[24..32].try_into().unwrap()) as usize;
    assert_eq!(whole.len() - index, 12 * 32);
    for bit in 8 * index..8 * whole.len() {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(Library::from_bytes(bytes), Err(Error::Damaged(_))), "bit {bit}");
    }
}

#[test]
fn a_library_that_is_overwritten_while_open_gives_errors() {
    let desk = Desk::new();
    desk.run(BUILD).with(0);
    desk.run("build game/image.comp.dksh -o other").with(0);
    let whole = desk.read("out/library.shl");
    let library = Library::open(desk.path("out/library.shl")).unwrap();
    for content in [Vec::new(), desk.read("other/library.shl")] {
        desk.write("out/library.shl", content);
        assert!(library.entries().all(|entry| matches!(library.read(&entry), Err(Error::DamagedEntry(_)))));
    }
    // A build replaces the file by renaming, which the open library does not see.
    desk.write("out/library.shl", whole);
    desk.run("build game/image.comp.dksh -o out").with(0);
    library.verify().unwrap();
}

#[test]
fn a_damaged_library_is_built_again_whatever_its_time() {
    let desk = Desk::new();
    desk.run(BUILD).with(0);
    let whole = desk.read("out/library.shl");
    for at in [100, whole.len() - 1] {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        desk.write("out/library.shl", bytes);
        File::options()
            .append(true)
            .open(desk.path("out/library.shl"))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        assert_eq!(desk.run("inspect out --json").with(1).noting("build it again").json()["whole"], false);
        desk.run(BUILD).with(0);
        assert!(desk.read("out/library.shl") == whole);
    }
}

#[test]
fn a_library_alone_tells_a_failed_key_from_an_unknown_one() {
    let desk = Desk::new();
    desk.add_raw("small/good", "00000000000000aa", 1);
    desk.add_raw("small/bad", "00000000000000bb", 1);
    desk.write("small/bad.bin", [0xff; 32]);
    desk.run("build small -o out").with(1);
    fs::rename(desk.path("out/library.shl"), desk.path("alone.shl")).unwrap();

    let library = Library::open(desk.path("alone.shl")).unwrap();
    let reason = library.get("00000000000000bb".parse().unwrap(), 0, Part::MslFailure).unwrap().unwrap();
    let reason = String::from_utf8(reason).unwrap();
    assert!(!reason.is_empty() && desk.text("out/shader_map.tsv").contains(&reason));
    desk.run("inspect alone.shl 00000000000000bb").with(1).noting(&reason);
    desk.run("inspect alone.shl 00000000000000cc").with(2).noting("no shader has that key");
    let summary = desk.run("inspect alone.shl --json").with(0).json();
    assert!(summary["shaders"] == 1 && summary["failed"] == 1);
}

#[test]
fn extract_gives_the_shader_that_was_built_of_two_with_one_key() {
    const KEY: &str = "00000000000000aa";
    // In the second pair even the sources are equal.
    for (inputs, names) in
        [("one", ["one/a/k", "one/k"]), ("one two", ["one/k", "two/k"]), ("two one", ["one/k", "two/k"])]
    {
        let desk = Desk::new();
        desk.add_raw(names[0], KEY, 1);
        desk.add_raw(names[1], KEY, 2);
        desk.run(&format!("build {inputs} -o out --loose")).with(1).noting("has the same key");
        desk.run(&format!("extract out {KEY} -o bug")).with(0);
        desk.run(&format!("translate bug/{KEY}.bin -o again.spv")).with(0);
        assert!(desk.read("again.spv") == desk.read(&format!("out/spirv/{KEY}.spv")), "{names:?}");
    }

    // Nor does the other one stand in for it once it is gone, or when it came later.
    let desk = Desk::new();
    desk.add_raw("one/a", KEY, 1);
    desk.run("build one/a.bin one -o before").with(0);
    desk.add_raw("one/b", KEY, 2);
    desk.run("build one -o after").with(1);
    desk.run(&format!("extract before {KEY} -o bug")).with(0);
    assert!(desk.text(&format!("bug/{KEY}.json")).replace([' ', '\n'], "").contains("\"local\":[1,1,1]"));
    fs::remove_file(desk.path("one/a.bin")).unwrap();
    desk.run(&format!("extract after {KEY} -o gone")).with(2).noting("no longer in the build's inputs");
}
