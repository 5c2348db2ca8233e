//! No command deletes or overwrites a file of the user's, and no output outlives what it was made of.

use std::fs;

use crate::Desk;

const BUILD: &str = "build game/discard.frag.dksh game/discard.vert.dksh -o out";
const WORK: &str = "hours of work";

#[test]
fn a_folder_that_is_no_build_keeps_its_files_of_the_same_names() {
    let desk = Desk::new();
    desk.run("build game/discard.vert.dksh -o shard").with(0);
    for (name, content) in [
        ("build.json", r#"{"format": 1, "chain": "mine"}"#),
        ("report.html", "<p>mine"),
        ("shader_map.tsv", "key\tstage\tisa\tstatus\tmy notes\n"),
        ("library.shl", "#!/bin/sh"),
    ] {
        fs::create_dir(desk.path("out")).unwrap();
        desk.write(&format!("out/{name}"), content);
        for line in [BUILD, "merge shard -o out"] {
            desk.run(line).with(2).noting(name).noting("is in the way");
            assert_eq!((desk.list("out"), desk.text(&format!("out/{name}"))), (vec![name.into()], content.into()));
        }
        fs::remove_dir_all(desk.path("out")).unwrap();
    }
}

#[test]
fn files_with_the_names_of_locks_temporaries_and_packs_are_kept() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("out/cache")).unwrap();
    let names = ["out/.lock", "out/library.shl.partial", "out/cache/backup.shlpack", "game.lock.partial"];
    for name in names {
        desk.write(name, WORK);
    }
    desk.run(&format!("{BUILD} --cache-limit 0")).with(0);
    desk.run("lock update --lock game.lock").with(0);
    assert_eq!(names.map(|name| desk.text(name)), [WORK; 4]);
    assert_eq!(desk.list("out/cache"), ["backup.shlpack"]);
}

#[test]
fn a_folder_that_has_only_some_of_a_build_or_a_damaged_one_is_built_again() {
    let desk = Desk::new();
    desk.run(BUILD).with(0);
    let names = ["out/build.json", "out/library.shl", "out/report.html", "out/shader_map.tsv"];
    let whole = names.map(|name| desk.read(name));
    for (name, bytes) in names.into_iter().zip(&whole) {
        desk.write(name, &bytes[..bytes.len() / 2]);
        desk.run(BUILD).with(0);
        assert!(names.map(|name| desk.read(name)) == whole, "{name} cut short");

        // As in a fresh clone of a port that checks this file in.
        fs::remove_dir_all(desk.path("out")).unwrap();
        fs::create_dir(desk.path("out")).unwrap();
        desk.write(name, bytes);
        desk.run(BUILD).with(0);
        assert!(names.map(|name| desk.read(name)) == whole, "{name} alone");
    }
}

#[test]
fn loose_files_that_the_user_added_or_edited_stay() {
    let desk = Desk::new();
    let key = desk.key("discard.frag");
    desk.run(&format!("{BUILD} --loose")).with(0);
    let added = [
        format!("out/msl/{key}.my-fix.metal"),
        format!("out/spirv/{key}.7.spv"),
        "out/msl/0000000000000000.metal".into(),
    ];
    for name in &added {
        desk.write(name, WORK);
    }
    desk.run(&format!("{BUILD} --loose --set paint=red")).with(0);

    let edited = format!("out/msl/{key}.metal");
    desk.write(&edited, WORK);
    let built = desk.run(&format!("{BUILD} --loose --json --set paint=blue")).with(1).noting("left as it is");
    assert_eq!(built.json()["mismatched_files"][0]["source"], edited["out/".len()..]);
    desk.run(&format!("translate out {key} -o blue.spv")).with(0);
    assert!(desk.read("blue.spv") == desk.read(&format!("out/spirv/{key}.spv")));

    desk.run(BUILD).with(0);
    for name in added.iter().chain([&edited]) {
        assert_eq!(desk.text(name), WORK, "{name}");
    }
}

#[test]
fn loose_files_last_exactly_as_long_as_their_library() {
    let desk = Desk::new();
    let counts = || ["spirv", "msl", "reflection"].map(|folder| desk.list(&format!("out/{folder}")).len());
    desk.run(&format!("{BUILD} --loose")).with(0);
    desk.run(BUILD).with(0);
    assert_eq!(counts(), [2, 2, 2]);
    desk.run(&format!("{BUILD} --set paint=red")).with(0);
    assert_eq!(counts(), [0, 0, 0]);

    desk.run(&format!("{BUILD} --loose")).with(0);
    desk.run("build game/discard.vert.dksh -o out --loose --target msl").with(0);
    assert_eq!(counts(), [0, 1, 1]);
    desk.run("build game/image.comp.dksh -o shard").with(0);
    desk.run("merge shard -o out").with(0);
    assert_eq!(counts(), [0, 0, 0]);
}

#[test]
fn a_lock_a_header_an_extraction_or_a_translation_replaces_nothing_else() {
    let desk = Desk::new();
    desk.write("mine", WORK);
    desk.run("lock update --lock mine").with(2).noting("is in the way");
    desk.run("lock update --header mine").with(2).noting("is in the way");
    assert!(desk.text("mine") == WORK && !desk.path("shaderlift.lock").exists());
    desk.run("lock update --header chain.h").with(0);
    desk.write("shaderlift.lock", format!("<<<<<<< a merge that went wrong\n{}", desk.text("shaderlift.lock")));
    desk.run("lock update --header chain.h").with(0);

    let key = desk.key("discard.frag");
    for flags in ["", "--set paint=red"] {
        desk.run(&format!("{BUILD} {flags}")).with(0);
        desk.run(&format!("extract out {key} -o bug")).with(0);
    }
    for name in [format!("bug/{key}.bin"), format!("bug/{key}.json")] {
        let extracted = desk.read(&name);
        desk.run(&format!("translate bug/{key}.bin -o {name}")).with(2).noting("the shader itself");
        assert!(desk.read(&name) == extracted);
        desk.write(&name, WORK);
        desk.run(&format!("extract out {key} -o bug")).with(2).noting("is in the way");
        assert_eq!(desk.text(&name), WORK);
        desk.write(&name, extracted);
    }
}

#[test]
fn a_dump_does_not_go_into_a_case() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("cases/one")).unwrap();
    desk.write("cases/one/case.json", "{}");
    desk.run("run cases --on ir --dump cases").with(2).noting("holds a case");
}
