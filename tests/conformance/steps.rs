//! Lists of steps. Each case says where the CPU may wait, and is wrong if it waits anywhere else.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{CASES, copy_case};

/// Runs the shared cases with `flags`, after `change` to the one that is named.
fn run(name: &str, flags: &str, change: impl FnOnce(&mut Value)) -> (TempDir, Value) {
    let desk = tempfile::tempdir().unwrap();
    copy_case("steps/programs", &desk.path().join("programs"));
    let mut case = serde_json::from_slice(&fs::read(format!("{CASES}/steps/{name}/case.json")).unwrap()).unwrap();
    change(&mut case);
    fs::create_dir(desk.path().join("case")).unwrap();
    fs::write(desk.path().join("case/case.json"), case.to_string()).unwrap();
    let (_, report) = crate::shaderlift(&desk, &format!("run case {flags}"));
    (desk, report["cases"][0].clone())
}

#[test]
fn every_list_is_right_in_each_memory_mode_and_as_msl() {
    let modes = ["--validate", "--set raw_memory=direct", "--set write_log=false", "--set shader.0-f.write_log=false"];
    for flags in modes.into_iter().chain(["--on msl"]) {
        let (status, report) = crate::shaderlift(format!("{CASES}/steps"), &format!("run . {flags}"));
        assert_eq!((status, &report["right"]), (0, &json!(6)), "{flags}: {report}");
    }
}

#[test]
fn a_copy_kernel_runs_while_its_record_is_pending_and_is_replaced_once_it_is_not() {
    let (desk, case) = run("copy-record", "--shortcut --validate --dump dump", |_| {});
    assert_eq!(case["status"], "right");
    let steps: Value = serde_json::from_slice(&fs::read(desk.path().join("dump/case/steps.json")).unwrap()).unwrap();
    assert_eq!(steps[1]["plan"]["declined"], "memory that the plan must read is not ready");
    assert_eq!(steps[1]["waited_for"], Value::Null);
    let copy = json!([{ "copy": { "from": "0x500400000", "to": "0x500c00000", "bytes": 20 } }]);
    assert_eq!(steps[3]["plan"]["effect"], copy);
}

#[test]
fn transform_feedback_is_a_write_that_a_read_waits_for() {
    let (_, case) = run("indirect-draw", "--validate", |case| {
        // The w of the first three positions.
        let address = "0x600000000";
        let ones = "0000803f".repeat(3);
        let draw = &mut case["steps"][1]["draw"];
        (draw["count"], draw["targets"]) = (json!(3), json!([{ "format": "rgba8_unorm" }]));
        draw["state"] = json!({ "feedback": { "address": address, "words": [131], "vertices": 3 } });
        case["steps"][1]["indirect"] = Value::Null;
        case["steps"][1]["programs"][0]["constant_buffers"] = json!({});
        case["memory"][1] = json!({ "address": address, "size": 12, "expect": ones });
        case["steps"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "read": { "address": address, "expect": ones }, "waits_for": 1 }));
    });
    assert_eq!(case["status"], "right", "{case}");
}

#[test]
fn another_wait_or_other_bytes_make_a_case_wrong() {
    let (_, case) = run("last-writer", "", |case| {
        case["steps"][4]["waits_for"] = json!(2);
        case["steps"][5]["waits_for"] = Value::Null;
        case["steps"][8]["wait"]["value"] = json!(6);
    });
    let reasons = [
        "step 4 waited for nothing, not for step 2",
        "step 5 waited for step 1, not for nothing",
        "step 8 has 0x00000004 at byte 0x0, not 0x00000006 (and 0 more differ)",
    ];
    assert_eq!((&case["status"], &case["reason"]), (&json!("wrong"), &json!(reasons.join("; "))));
}

#[test]
fn a_step_that_cannot_run_is_named_even_while_others_are_held_back() {
    let (_, case) = run("raw-writer", "--validate", |case| case["steps"][6]["indirect"] = json!("0x1000"));
    assert_eq!(case["reason"], "bad case: no pool holds 12 aligned bytes at 0x1000");
    let (_, case) = run("raw-writer", "", |case| case["steps"][3] = json!({}));
    assert_eq!(case["reason"], "bad case: step 3: it needs one of `programs`, `read` and `wait`");
    assert_eq!(run("raw-writer", "--on ir", |_| {}).1["reason"], "refused: the interpreter runs no list of steps");
}

/// Makes a case's draw the one step of a list, with its counts in memory. The draw's own counts become a looser bound.
fn as_indirect_draw(name: &str, flags: &str) -> Value {
    let desk = tempfile::tempdir().unwrap();
    copy_case(name, desk.path());
    let mut case: Value = serde_json::from_slice(&fs::read(desk.path().join("case.json")).unwrap()).unwrap();
    let [programs, mut draw] = ["programs", "draw"].map(|key| case.as_object_mut().unwrap().remove(key).unwrap());
    let count = |key: &str| draw[key].as_u64().unwrap_or(1);
    let counts: Vec<u64> = match draw["groups"].as_array() {
        Some(groups) => groups.iter().map(|side| side.as_u64().unwrap()).collect(),
        None => vec![count("count"), count("instances"), 0, 0],
    };
    match draw.get_mut("groups") {
        Some(groups) => groups[0] = json!(counts[0] + 2),
        None => draw["instances"] = json!(counts[1] + 2),
    }
    let address = "0x7700000000";
    let data: String = counts.iter().map(|&count| format!("{:08x}", (count as u32).swap_bytes())).collect();
    let mut pools = case["memory"].as_array().cloned().unwrap_or_default();
    pools.push(json!({ "address": address, "data": data }));
    case["memory"] = pools.into();
    case["steps"] = json!([{ "programs": programs, "draw": draw, "indirect": address }]);
    fs::write(desk.path().join("case.json"), case.to_string()).unwrap();
    crate::shaderlift(&desk, &format!("run . {flags}")).1["cases"][0].clone()
}

#[test]
fn staged_draws_take_their_counts_from_the_device() {
    let of_nvidia = ["sm53/graphics/geometry-strips-02", "sm53/graphics/tessellation-02", "sm86/graphics/mesh-07"];
    let of_rdna2 = ["rdna2/graphics/cull-06", "rdna2/graphics/geometry-00", "rdna2/graphics/tessellation-wide-11"];
    for (names, flags) in [
        (of_nvidia, "--on msl"),
        (of_nvidia, "--on msl --set metal_family=apple9"),
        (of_rdna2, "--on msl"),
        (of_rdna2, "--validate"),
        (of_rdna2, "--validate --set shader.0-f.as_kernel=true"),
    ] {
        for name in names {
            let case = as_indirect_draw(name, flags);
            assert_eq!(case["status"], "right", "{name} with {flags}: {case}");
        }
    }
}
