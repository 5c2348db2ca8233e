//! What the command says of files that it cannot search, and the user's own tools for them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::Desk;

const SHADER: &str = "game/arrays.comp.dksh";

/// What the stand-in for Oodle unpacks, and what the unpacker below does.
fn hidden(plain: &[u8]) -> Vec<u8> {
    [0x8c, 0x0a].into_iter().chain(plain.iter().map(|byte| byte ^ 0x5a)).collect()
}

/// A pak of version 7 with one member, `Shader`, which is one block of the custom method or is stored.
fn pak(plain: &[u8], is_oodle: bool) -> Vec<u8> {
    let number = |value: usize, bytes: usize| (value as u64).to_le_bytes()[..bytes].to_vec();
    let data = if is_oodle { hidden(plain) } else { plain.to_vec() };
    let blocks = if is_oodle { [number(1, 4), number(73, 8), number(73 + data.len(), 8)].concat() } else { Vec::new() };
    let sizes = [number(0, 8), number(data.len(), 8), number(plain.len(), 8)].concat();
    let entry = [sizes, number(4 * usize::from(is_oodle), 4), vec![1; 20], blocks, vec![0; 5]].concat();
    let index = [number(0, 4), number(1, 4), number(7, 4), b"Shader\0".to_vec(), entry.clone()].concat();
    let place = [number(entry.len() + data.len(), 8), number(index.len(), 8)].concat();
    [entry, data, index, vec![0], number(0x5a6f_12e1, 4), number(7, 4), place, vec![0; 20]].concat()
}

impl Desk {
    /// With a plain shader in the folder `in`.
    fn with_inputs() -> Self {
        let desk = Self::new();
        fs::create_dir_all(desk.path("in/Data")).unwrap();
        desk.write("in/plain.dksh", desk.read("game/discard.vert.dksh"));
        desk
    }

    /// Compiles the stand-in for Oodle as `oodle.lib`.
    fn build_oodle(&self) {
        let mut rustc = Command::new("rustc");
        rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/oodle-stand-in.rs"));
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(self.path("oodle.lib"));
        assert!(rustc.status().unwrap().success());
    }

    fn write_script(&self, name: &str, body: &str) {
        // Another test may start a process while the file is open here, and it could then not be run.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        assert!(Command::new("cp").arg(self.path("script.txt")).arg(self.path(name)).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn key_of(&self, file: &str) -> String {
        self.run(&format!("scan {file} --json")).json()["shaders"][0]["key"].as_str().unwrap().into()
    }
}

fn sources(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["source"].as_str().unwrap()).collect()
}

#[test]
fn oodle_data_is_named_until_the_user_gives_a_library() {
    let desk = Desk::with_inputs();
    desk.write("in/game.pak", pak(&desk.read(SHADER), true));
    let without = desk.run("build in -o out --json").with(1).noting("not searched: Oodle compression; name your own");
    let entry = &without.json()["unsearched"][0];
    assert_eq!([&entry["source"], &entry["reason"]], ["game.pak#pak#Shader", "Oodle compression"]);
    assert_eq!(without.json()["problems"], json!([]));

    // The cache has the search without the library, and must serve neither way for the other.
    desk.build_oodle();
    let with = desk.run("build in -o out --json --oodle oodle.lib").with(0).json();
    assert_eq!([&with["distinct"], &with["unsearched"]], [&json!(2), &json!([])]);
    let key = desk.key_of(SHADER);
    desk.run(&format!("extract out {key} -o bug")).with(2).noting("--oodle");
    desk.run(&format!("extract out {key} -o bug --oodle oodle.lib")).with(0);
    desk.run(&format!("translate out {key} --target msl --oodle oodle.lib")).with(0);
    assert_eq!(desk.run("build in -o out --json").with(1).json()["distinct"], 1);
}

#[test]
fn a_library_that_cannot_be_used_stops_the_command() {
    let desk = Desk::with_inputs();
    desk.run("scan in --oodle missing.so").with(2).noting("cannot read the Oodle library \"missing.so\"");
    desk.run("scan in --oodle in/plain.dksh").with(2).noting("it must be built for this system");
}

#[test]
fn an_unpacker_runs_on_the_files_that_match_and_what_it_writes_is_searched() {
    let desk = Desk::with_inputs();
    let shifted: Vec<u8> = desk.read(SHADER).iter().map(|byte| byte.wrapping_add(1)).collect();
    desk.write("in/Data/-a $(b); 森.CPK", &shifted);
    desk.write("in/other.dat", &shifted);
    desk.write_script(
        "unpack",
        r#"mkdir "$2/d"; echo noise; LC_ALL=C tr '\001-\377\000' '\000-\377' < "$1" > "$2/d/member""#,
    );

    let scanned = desk.run("scan in --json --unpacker *.cpk=./unpack").with(0).json();
    assert_eq!(sources(&scanned["shaders"]), ["Data/-a $(b); 森.CPK#unpacked#d/member", "plain.dksh"]);
    assert_eq!(desk.run("build in -o out --json --unpacker data/*=./unpack").with(0).json()["distinct"], 2);
    desk.run(&format!("extract out {} -o bug --unpacker data/*=./unpack", desk.key_of(SHADER))).with(0);
    assert_eq!(desk.run("build in -o out --json").with(0).json()["distinct"], 1);
}

#[test]
fn an_unpacker_that_fails_or_matches_nothing_is_a_problem() {
    let desk = Desk::with_inputs();
    desk.write_script("fail", "echo 'no such key' >&2; exit 3");
    let failed = desk.run("scan in --json --unpacker *.dksh=./fail").with(1).noting("(exit status: 3): no such key");
    assert_eq!(failed.json()["found"], 1, "the file itself is searched instead");
    desk.run("scan in --unpacker *.dksh=./missing")
        .with(1)
        .noting("plain.dksh: the unpacker \"./missing\" cannot be run");
    desk.run("scan in --unpacker *.cpk=./fail")
        .with(1)
        .noting("*.cpk: this pattern of an unpacker matches no input file");
    desk.run("scan in --unpacker ./fail").with(2).noting("PATTERN=PROGRAM");
}

#[test]
fn a_profile_cannot_name_code_to_run() {
    let desk = Desk::with_inputs();
    desk.write_script("unpack", "touch ran");
    for line in ["unpacker = \"*=./unpack\"", "oodle = \"unpack\""] {
        desk.write("profile.toml", line);
        desk.run("build in -o out --profile profile.toml").with(2);
    }
    assert!(!desk.path("ran").exists());
}

#[test]
fn a_file_that_stops_being_searchable_fails_its_baseline() {
    let desk = Desk::with_inputs();
    desk.write("in/game.pak", pak(&desk.read(SHADER), false));
    desk.run("build in -o old").with(0);
    desk.write("in/game.pak", pak(&desk.read(SHADER), true));
    desk.run("build in -o new --baseline old/shader_map.tsv --game-updated").with(1).noting("regression");
    assert!(desk.run("diff old new").with(1).out.contains("Oodle compression"));
    desk.run("build in -o again --baseline new/shader_map.tsv").with(0);
}

#[test]
fn a_merge_reports_what_its_shards_could_not_search() {
    let desk = Desk::with_inputs();
    desk.write("in/game.pak", pak(&desk.read(SHADER), true));
    for number in [1, 2] {
        desk.run(&format!("build in -o shard{number} --shard {number}/2")).with(1);
    }
    let merged = desk.run("merge shard1 shard2 -o out --json").with(1).noting("not searched: Oodle");
    assert_eq!(sources(&merged.json()["unsearched"]), ["game.pak#pak#Shader"]);
    assert!(desk.text("out/report.html").contains("unsearched\t1\tOodle compression\t"));
}

#[test]
fn a_search_that_finds_nothing_says_where_to_look() {
    let desk = Desk::with_inputs();
    desk.write("in/Data/game.pak", pak(&desk.read(SHADER), true));
    desk.write("in/Data/data.arc", (0..=255).cycle().take(2 << 20).collect::<Vec<u8>>());
    let ended = desk.run("build in/Data -o out").with(2).noting("no shader was found");
    ended.noting("--oodle\n  game.pak#pak#Shader").noting("data.arc: it looks compressed");
}

#[test]
fn scan_lists_the_members_of_archives() {
    let desk = Desk::with_inputs();
    desk.write("in/game.pak", pak(b"abc", false));
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let listed = desk.run("scan in/game.pak --members").with(0).out;
    assert_eq!(listed, format!("sha256\tbytes\tsource\n{hash}\t3\tgame.pak#pak#Shader\n"));
}

#[test]
fn inputs_inside_the_output_or_in_a_folder_named_cache_are_found() {
    let desk = Desk::with_inputs();
    fs::create_dir_all(desk.path("in/out/cache")).unwrap();
    fs::create_dir_all(desk.path("in/cache")).unwrap();
    desk.write("in/out/a.dksh", desk.read(SHADER));
    desk.write("in/out/cache/b.dksh", desk.read("game/image.comp.dksh"));
    desk.write("in/cache/c.dksh", desk.read("game/lighting.frag.dksh"));
    // The later builds also have the earlier ones' files among their inputs.
    for out in ["in/out", "in/out", "in", "in"] {
        assert_eq!(desk.run(&format!("build in -o {out} --loose --json")).with(0).json()["found"], 4);
    }
}
