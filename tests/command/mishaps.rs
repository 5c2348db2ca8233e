//! What can befall a build: each mishap is told plainly, and loses nothing.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Desk, Ended};

const BUILD: &str = "build game -o out --target spirv --json -j1";
const NOBODY: u32 = 65534;

/// Builds with a validator that passes everything, and runs `script` in the middle of the build.
fn build_meeting(desk: &Desk, script: &str) -> Ended {
    fs::create_dir_all(desk.path("tools")).unwrap();
    let judge = "[ \"$1\" = --version ] && exit; cat > /dev/null; echo >> calls";
    desk.write("validator", format!("#!/bin/sh\n{judge}\nif [ $(wc -l < calls) = 3 ]; then {script}; fi\n"));
    // Another process makes the program, since a thread of this one may be forking while the file is open.
    assert!(
        Command::new("install").args(["validator", "tools/spirv-val"]).current_dir(&desk.0).status().unwrap().success()
    );
    let path = format!("{}:{}", desk.path("tools").display(), std::env::var("PATH").unwrap());
    Ended::of(desk.command(&format!("{BUILD} --validate")).env("PATH", path))
}

/// A desk with a build in `out`, whose next build has a library to write. Gives the files that must survive.
fn built() -> (Desk, impl Fn(&Desk)) {
    let desk = Desk::new();
    desk.run(&format!("{BUILD} --set raw_memory=direct")).with(0);
    let files = |desk: &Desk| ["out/library.shl", "out/shader_map.tsv", "out/build.json"].map(|name| desk.read(name));
    let before = files(&desk);
    (desk, move |desk: &Desk| assert!(files(desk) == before))
}

#[test]
fn ctrl_c_keeps_the_library_and_the_work_done() {
    let (desk, assert_whole) = built();
    build_meeting(&desk, "kill -INT $PPID; sleep 1").with(130).noting("interrupted");
    assert_whole(&desk);
    assert_eq!(build_meeting(&desk, "true").with(0).json()["cached"], 3);
}

#[test]
fn a_validator_that_dies_is_no_verdict_on_its_shader() {
    for (script, status) in [
        ("kill -KILL $$", 2),
        ("kill -INT $PPID $$", 130),
        ("kill -INT $PPID; sleep 1; echo 'error: line 1: stopped' >&2; exit 1", 130),
    ] {
        let (desk, assert_whole) = built();
        build_meeting(&desk, script).with(status);
        assert_whole(&desk);
        assert_eq!(build_meeting(&desk, "true").with(0).json()["cached"], 2, "{script}");
    }
}

#[test]
fn a_killed_build_leaves_the_library_whole() {
    let desk = Desk::new();
    desk.run("build game -o out").with(0);
    let whole = desk.read("out/library.shl");
    for delay in 0..30 {
        // The other mode has another stamp, so each build has a library to write.
        let line = format!("build game -o out --set raw_memory={}", ["direct", "lookup"][delay % 2]);
        let partial = desk.path("out/.shaderlift-partial-library.shl");
        let _ = std::fs::remove_file(&partial);
        let mut build = desk.command(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Each build is killed while it writes its library or a little later, unless it has ended by then.
        while !partial.exists() && build.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(100 * delay as u64));
        build.kill().unwrap();
        build.wait().unwrap();
        desk.run("inspect out").with(0);
    }
    desk.run("build game -o out").with(0);
    assert!(desk.read("out/library.shl") == whole);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_keeps_the_library_and_the_work_done() {
    let (desk, assert_whole) = built();
    symlink("/dev/full", desk.path("out/.shaderlift-partial-shader_map.tsv")).unwrap();
    desk.run(BUILD).with(2).noting("shader_map.tsv\": No space left").noting("make room");
    assert_whole(&desk);
    assert_eq!(desk.run(BUILD).with(0).json()["translated"], 0);
}

#[test]
fn a_read_only_output_is_refused() {
    let (desk, assert_whole) = built();
    let allow = |name: &str, mode: u32| fs::set_permissions(desk.path(name), Permissions::from_mode(mode)).unwrap();
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_shaderlift")).arg(desk.path("")).status().unwrap().success());
    let mut build = Command::new(desk.path("shaderlift"));
    build.args(BUILD.split(' ')).arg("--no-cache").current_dir(&desk.0);
    // Root may write anywhere.
    if desk.path("out").metadata().unwrap().uid() == 0 {
        build.uid(NOBODY);
    }
    allow("", 0o755);
    allow("out", 0o555);
    let ended = Ended::of(&mut build);
    allow("out", 0o755);
    ended.with(2).noting("cannot write \"out").noting("Permission denied").noting("another folder");
    assert_whole(&desk);
}

#[test]
fn two_builds_at_once_leave_one_of_them_whole() {
    let desk = Desk::new();
    let lines = ["direct", "lookup"].map(|mode| format!("{BUILD} --set raw_memory={mode}"));
    let builds = lines.map(|line| desk.command(&line).stdout(Stdio::null()).spawn().unwrap());
    assert!(builds.into_iter().all(|mut build| build.wait().unwrap().success()));
    let mode = desk.run("inspect out --json").with(0).json()["raw_memory"].clone();
    assert!(desk.text("out/build.json").contains(&format!("\"raw_memory\": {mode}")));
    assert_eq!(desk.run(BUILD).with(0).json()["translated"], 0);
}

#[test]
fn a_loop_of_links_costs_no_shader() {
    let desk = Desk::new();
    let found = desk.run(BUILD).with(0).json()["found"].clone();
    symlink("..", desk.path("game/up")).unwrap();
    fs::remove_dir_all(desk.path("formats")).unwrap();
    assert_eq!(desk.run(BUILD).with(0).json()["found"], found);
    symlink("itself", desk.path("game/itself")).unwrap();
    assert_eq!(desk.run(BUILD).with(1).noting("itself: it cannot be read").json()["found"], found);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf_8_are_built_and_extracted() {
    let desk = Desk::new();
    let folder = desk.0.path().join(OsStr::from_bytes(b"jeu\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::rename(desk.path("game/arrays.comp.dksh"), folder.join(OsStr::from_bytes(b"\xff.dksh"))).unwrap();
    Ended::of(desk.command("build -o out").arg(&folder)).with(0);
    let map = desk.text("out/shader_map.tsv");
    let row = map.lines().nth(1).unwrap();
    assert!(row.contains("\tok\t\u{fffd}.dksh\t"), "{row}");
    desk.run(&format!("extract out {} -o bug", &row[..16])).with(0);
}

#[test]
fn an_input_that_shrinks_is_named_and_costs_only_itself() {
    let desk = Desk::new();
    let found = desk.run("scan game --json").json()["found"].as_u64().unwrap();
    // The smallest file is read last.
    desk.write("game/last.bin", [0; 2]);
    let ended = build_meeting(&desk, ": > game/last.bin").with(1);
    assert_eq!(ended.noting("last.bin: it cannot be read: it became shorter").json()["translated"], found);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let desk = Desk::new();
    for line in ["scan game", "build game -o out", "disasm game/arrays.comp.dksh", "completions bash"] {
        let [out, notes] = [(); 2].map(|()| writer.try_clone().unwrap());
        assert!(desk.command(line).stdout(out).stderr(notes).status().unwrap().success(), "{line}");
    }
    desk.run("inspect out").with(0);
}
