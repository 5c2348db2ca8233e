//! Vulkan archives. lavapipe keeps nothing in a pipeline cache, so what is archived counts as hit or recompiled.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{CASES, copy_case, refusal, shaderlift};

const ARCHIVED: [&str; 4] = ["clip-00", "geometry-strips-02", "tessellation-02", "nan-00-comp"];

/// A build in `out` of the cases in `game`, with each stage paired with the next.
fn built(flags: &str) -> TempDir {
    let desk = tempfile::tempdir().unwrap();
    let mut pairs = String::new();
    for name in ARCHIVED {
        let folder = desk.path().join("game").join(name);
        copy_case(&format!("sm53/graphics/{name}"), &folder);
        let (_, found) = shaderlift(&folder, "scan .");
        let key = |stage: &str| found["shaders"].as_array().unwrap().iter().find(|it| it["stage"] == stage);
        let keys: Vec<_> = ["vertex", "tess_control", "tess_eval", "geometry"].into_iter().filter_map(key).collect();
        pairs.extend(keys.windows(2).map(|pair| format!("[{}, {}],", pair[0]["key"], pair[1]["key"])));
    }
    fs::write(desk.path().join("game.toml"), format!("pairs = [{pairs}]")).unwrap();
    assert_eq!(shaderlift(&desk, &format!("build game --target spirv --profile game.toml {flags}")).0, 0);
    desk
}

/// How many pipelines were archived, and how many were not.
fn served(counts: &Value) -> (u64, u64) {
    let count = |name: &str| counts[name].as_u64().unwrap();
    (count("hits") + count("recompiles"), count("compiles"))
}

#[test]
fn the_host_draws_with_what_was_archived_and_compiles_only_the_rest() {
    let desk = built("-o out");
    assert!(refusal(&desk, "run game --archive out").contains("has no archive for"));
    let (status, before) = shaderlift(&desk, "archive out --for vulkan --check");
    let (_, planned) = shaderlift(&desk, "archive out --for vulkan --dry-run");
    assert!(status == 1 && !desk.path().join("out/archive").exists());

    let (status, made) = shaderlift(&desk, "archive out --for vulkan --validate");
    let count = made["pipelines"].as_u64().unwrap();
    assert_eq!((status, &made["left_out"], &planned["pipelines"]), (0, &json!({}), &json!(count)), "{made}");
    let (status, after) = shaderlift(&desk, "archive out --for vulkan --check");
    assert_eq!((status, served(&before["check"]), served(&after["check"])), (0, (0, count), (count, 0)));

    // Each draw takes two libraries.
    let (status, report) = shaderlift(&desk, "run game --archive out --validate");
    assert_eq!((status, served(&report["pipelines"])), (0, (7, 0)), "{report}");
    let archive = desk.path().join("out");
    let (status, report) = shaderlift(CASES, &format!("run steps/indirect-draw --archive {}", archive.display()));
    assert_eq!((status, served(&report["pipelines"])), (0, (0, 3)), "{report}");
}

#[test]
fn an_archive_of_another_memory_mode_or_a_damaged_one_is_refused_and_then_replaced() {
    let desk = built("-o out");
    let (_, made) = shaderlift(&desk, "archive out --for vulkan");
    let path = desk.path().join(format!("out/archive/{}.shl", made["platform"].as_str().unwrap()));
    let mut bytes = fs::read(&path).unwrap();
    bytes[70] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert!(refusal(&desk, "run game --archive out").contains("the archive is damaged"));
    assert_eq!(shaderlift(&desk, "archive out --for vulkan").1["compiled"], made["pipelines"]);
    assert_eq!(shaderlift(&desk, "archive out --for vulkan").1["compiled"], 0);
    assert_eq!(shaderlift(&desk, "archive out --for vulkan --heap-images 9").1["compiled"], made["pipelines"]);

    assert_eq!(shaderlift(&desk, "build game -o out --target spirv --set raw_memory=direct").0, 0);
    assert!(refusal(&desk, "archive out --for vulkan --check").contains("made of another build"));
    let (status, made) = shaderlift(&desk, "archive out --for vulkan");
    // Two tessellation shaders, and a geometry shader, whose five variants count as one.
    assert_eq!((status, &made["left_out"]), (0, &json!({ "shaders in no known pipeline": 3 })));
}

#[test]
fn heaps_that_the_device_has_no_room_for_leave_out_only_the_shaders_that_use_them() {
    let desk = tempfile::tempdir().unwrap();
    assert_eq!(shaderlift(&desk, &format!("build {CASES}/sm53/graphics/tex-array-00-frag -o out --target spirv")).0, 0);
    let (status, made) = shaderlift(&desk, "archive out --for vulkan --validate --heap-images 1048576");
    let reasons: Vec<&String> = made["left_out"].as_object().unwrap().keys().collect();
    assert_eq!((status, &made["pipelines"], reasons.len()), (0, &json!(1), 1), "{made}");
    assert!(reasons[0].contains("the fragment shader needs room for 2097153 sampled images"), "{made}");
}

#[test]
fn a_library_of_abi_1_never_reaches_a_driver() {
    let desk = tempfile::tempdir().unwrap();
    let old = Path::new(CASES).join("../fixtures/builds/format-1-shard-1/library.shl");
    fs::copy(old, desk.path().join("library.shl")).unwrap();
    let (status, summary) = shaderlift(&desk, "inspect .");
    assert_eq!((status, &summary["abi_version"], &summary["whole"]), (0, &json!(1), &json!(true)));
    assert!(refusal(&desk, "archive . --for vulkan").contains("for ABI 1"));
    assert!(!desk.path().join("archive").exists());
}
