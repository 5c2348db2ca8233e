//! `shaderlift run`, as a user meets it.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{copy_case, refusal, shaderlift};

/// A copy of a case in the folder `name`, with its description changed.
fn copy(desk: &TempDir, case: &str, name: &str, change: impl FnOnce(&mut Value)) -> PathBuf {
    let folder = desk.path().join("cases").join(name);
    copy_case(case, &folder);
    let mut description = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    change(&mut description);
    fs::write(folder.join("case.json"), description.to_string()).unwrap();
    folder
}

fn run(desk: &TempDir, line: &str) -> (i32, Value) {
    shaderlift(desk, &format!("run {line}"))
}

fn files(folder: PathBuf) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

#[test]
fn a_dump_holds_what_ran_right_or_wrong_and_nothing_of_what_did_not() {
    let desk = tempfile::tempdir().unwrap();
    let mut expected = String::new();
    copy(&desk, "sm53/graphics/clip-00", "right", |case| {
        expected = case["draw"]["targets"][0]["expect"].as_str().unwrap().into()
    });
    copy(&desk, "sm53/graphics/clip-00", "wrong", |case| {
        case["draw"]["targets"][0]["expect"] = "44".repeat(expected.len() / 2).into()
    });
    let refused = copy(&desk, "sm53/graphics/clip-00", "refused", |_| {}).join("frag.dksh");
    let mut module = fs::read(&refused).unwrap();
    module[0x188..0x190].fill(0xff);
    fs::write(refused, module).unwrap();

    let (status, report) = run(&desk, "cases --on msl --dump dump");
    assert_eq!((status, [&report["right"], &report["wrong"], &report["not_run"]]), (1, [&json!(1); 3]));
    assert!(report["cases"][0]["reason"].as_str().unwrap().contains("frag.dksh: unknown opcode at 0x8"));
    assert_eq!(files(desk.path().join("dump")), ["right", "wrong"]);
    assert_eq!(files(desk.path().join("dump/wrong")), ["program-0.metal", "program-1.metal", "target-0.bin"]);
    let [right, wrong] =
        ["right", "wrong"].map(|name| fs::read(desk.path().join("dump").join(name).join("target-0.bin")).unwrap());
    assert_eq!((right.len(), &right), (expected.len() / 2, &wrong));

    assert_eq!(run(&desk, "cases/right --validate --dump vulkan").0, 0);
    assert_eq!(files(desk.path().join("vulkan/right")), ["program-0.spv", "program-1.spv", "target-0.bin"]);
}

#[test]
fn a_pool_without_an_expectation_must_not_change() {
    let desk = tempfile::tempdir().unwrap();
    copy(&desk, "sm53/opcodes/bfi-00", "case", |case| {
        for pool in case["memory"].as_array_mut().unwrap().iter_mut() {
            pool.as_object_mut().unwrap().remove("expect");
        }
    });
    assert_eq!(run(&desk, "cases --on ir").1["wrong"], 1);
}

#[test]
fn a_malformed_case_is_named_and_costs_only_itself() {
    let desk = tempfile::tempdir().unwrap();
    let faults: [(&str, Value, &str); 8] = [
        ("/format", json!(2), "format 2"),
        ("/draw/count", json!(4_000_000_000u32), "too few vertices"),
        ("/draw/size", json!([0, 1 << 30]), "a side of the targets"),
        ("/draw/textures/0/levels", json!(["00"]), "bytes in level 0"),
        ("/draw/textures/0/size", json!([]), "impossible size"),
        ("/draw/targets/0/format", json!("rgba7_unorm"), "unknown format"),
        ("/programs/1/stage", json!("vertex"), "do not make a pipeline"),
        ("/programs/1/file", json!("missing.dksh"), "missing.dksh"),
    ];
    for (index, (pointer, value, _)) in faults.iter().enumerate() {
        copy(&desk, "sm53/graphics/tex-linear-01-frag", &index.to_string(), |case| {
            *case.pointer_mut(pointer).unwrap() = value.clone()
        });
    }
    copy(&desk, "sm53/graphics/tex-linear-01-frag", "whole", |_| {});
    let (status, report) = run(&desk, "cases");
    assert_eq!((status, &report["right"]), (1, &json!(1)));
    for ((_, _, words), case) in faults.iter().zip(report["cases"].as_array().unwrap()) {
        assert!(case["reason"].as_str().unwrap().contains(words), "{case}");
    }
}

#[test]
fn it_cannot_start_without_a_case_or_a_device() {
    let desk = tempfile::tempdir().unwrap();
    assert!(refusal(&desk, "run .").contains("no case.json"));
    copy(&desk, "sm53/opcodes/bfi-00", "case", |_| {});
    assert!(refusal(&desk, "run cases --device no-such-device").contains("no Vulkan 1.3 device"));
}
