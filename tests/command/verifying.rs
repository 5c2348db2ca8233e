//! `shaderlift verify`, on builds of the sample with and without planted faults.

use serde_json::Value;

use crate::{Desk, Ended};

const TWO_SHADERS: &str = "game/discard.frag.dksh game/arrays.comp.dksh";

/// Builds two shaders into `out`, with a patch of this form for the fragment shader. Returns that shader's key.
fn build_with_a_patch(desk: &Desk, form: &str, change: impl FnOnce(String) -> String) -> String {
    let key = desk.key("discard.frag");
    std::fs::create_dir_all(desk.path("fix")).unwrap();
    let patch = format!("fix/{key}.{form}");
    match form {
        "spv" => {
            desk.write(&format!("fix/{key}.ir"), change(desk.run("translate game/discard.frag.dksh --target ir").out));
            desk.run(&format!("translate game/discard.frag.dksh --set patches=fix -o {key}.spv")).with(0);
            std::fs::remove_file(desk.path(&format!("fix/{key}.ir"))).unwrap();
            desk.write(&patch, desk.read(&format!("{key}.spv")));
        }
        "metal" => desk.write(&patch, change(desk.run("translate game/discard.frag.dksh --target msl").out)),
        _ => desk.write(&patch, change(desk.run("translate game/discard.frag.dksh --target ir").out)),
    }
    desk.run(&format!("build {TWO_SHADERS} -o out --set patches=fix")).with(0);
    key
}

/// The one reciprocal root becomes a reciprocal.
pub fn build_with_a_fault(desk: &Desk, form: &str) -> String {
    build_with_a_patch(desk, form, |ir| ir.replace("= frsq ", "= frcp "))
}

fn entry<'a>(result: &'a Value, key: &str) -> &'a Value {
    result["shaders"].as_array().unwrap().iter().find(|shader| shader["key"] == key).unwrap()
}

fn counts(result: &Value) -> [u64; 4] {
    ["agree", "differ", "skipped", "cached"].map(|count| result[count].as_u64().unwrap())
}

#[test]
fn sound_shaders_agree_and_other_stages_are_skipped_with_the_reason() {
    let desk = Desk::new();
    desk.run("build game -o out").with(0);
    for on in ["vulkan", "msl"] {
        let result = desk.run(&format!("verify out --on {on} --json")).with(0).json();
        assert_eq!(counts(&result), [10, 0, 4, 0], "{result}");
        assert_eq!(entry(&result, &desk.key("lighting.geom"))["reason"], "geometry shaders are not verified");
        let [executed, instructions] = ["executed", "instructions"].map(|count| result[count].as_f64().unwrap());
        assert!((0.85..=1.0).contains(&(executed / instructions)), "{result}");
    }
}

#[test]
fn a_wrong_ir_is_named_by_its_instruction_and_its_case_replays() {
    let desk = Desk::new();
    let key = build_with_a_fault(&desk, "ir");
    let result = desk.run("verify out --json").with(1).json();
    assert_eq!(counts(&result), [1, 1, 0, 0]);
    let found = entry(&result, &key);
    assert_eq!(found["blame"], "patch_of_ir");
    let Value::Object(instruction) = &found["instruction"] else { panic!("{found}") };
    assert_ne!(instruction["expected"], instruction["actual"]);
    let listing = desk.run("disasm game/discard.frag.dksh").out;
    let root = listing.lines().find(|line| line.contains("MUFU.RSQ")).unwrap();
    assert_eq!(
        format!("{:04x}  {}", instruction["offset"].as_u64().unwrap(), instruction["text"].as_str().unwrap()),
        root
    );

    // The case needs nothing of the build.
    std::fs::rename(desk.path(found["case"].as_str().unwrap()), desk.path("bug")).unwrap();
    for folder in ["out", "game"] {
        std::fs::remove_dir_all(desk.path(folder)).unwrap();
    }
    desk.run("run bug").with(0);
    let replayed = desk.run("run bug --set patches=fix --json").with(1).json();
    assert_eq!(replayed["cases"][0]["reference"]["instruction"], found["instruction"]);
}

#[test]
fn wrong_code_of_a_right_ir_is_not_blamed_on_the_passes() {
    let desk = Desk::new();
    let key = build_with_a_fault(&desk, "spv");
    assert_eq!(entry(&desk.run("verify out --json").with(1).json(), &key)["blame"], "patch_of_code");
    desk.run("verify out --on ir").with(0);
}

#[test]
fn races_and_approximations_raise_no_false_alarm() {
    let cases = ["atomic-chased", "atomic-last-group", "approx-special"].map(|name| format!("compute/{name}"));
    let forms = ["forms/image-extreme-signed-format".to_owned()];
    let draws = ["derivatives-02-frag", "tex-linear-01-frag", "skinning-02"].map(|name| format!("graphics/{name}"));
    let folders = cases
        .iter()
        .chain(&forms)
        .chain(&draws)
        .map(|case| format!("{}/tests/cases/sm53/{case}", env!("CARGO_MANIFEST_DIR")));
    let desk = Desk::new();
    let result = Ended::of(desk.command("run --reference --json").args(folders)).with(0).json();
    for case in result["cases"].as_array().unwrap() {
        assert!(case["reference"]["compared"].as_u64() > Some(0), "{case}");
    }
}

#[test]
fn results_are_cached_by_content_and_shards_share_the_shaders_out() {
    let desk = Desk::new();
    let verify = |flags: &str| counts(&desk.run(&format!("verify out --on ir --json {flags}")).json());
    desk.run(&format!("build {TWO_SHADERS} -o out")).with(0);
    assert_eq!(verify("--shard 1/2")[0] + verify("--shard 2/2")[0], 2);
    assert_eq!([verify(""), verify("--seed 1"), verify("--no-cache")], [[2, 0, 0, 2], [2, 0, 0, 0], [2, 0, 0, 0]]);
    build_with_a_fault(&desk, "ir");
    assert_eq!(verify(""), [1, 1, 0, 1]);

    let kept = desk.read("out/verify/findings.txt");
    desk.write("out/verify/findings.txt", &kept[..9]);
    assert_eq!([verify(""), verify("")], [[1, 1, 0, 0], [1, 1, 0, 1]]);
}

#[test]
fn a_shader_that_crashes_or_hangs_costs_only_itself() {
    let desk = Desk::new();
    let ending_in = |code: &str| build_with_a_patch(&desk, "metal", |msl| msl.replace("return out;", code));
    let reason = |ended: Ended, key: &str| entry(&ended.json(), key)["reason"].as_str().unwrap().to_owned();

    let key = ending_in("__builtin_trap();");
    let ended = desk.run("verify out --on msl -j 1 --json").with(0);
    assert_eq!(counts(&ended.json()), [1, 0, 1, 0]);
    assert!(reason(ended, &key).starts_with("the process that ran it ended with"));

    ending_in("for (volatile int turn = 0;;) { turn = 1; }");
    let ended = desk.run(&format!("verify out {key} --on msl --time-limit 2 --json")).with(0);
    assert_eq!(reason(ended, &key), "it did not end within 2 s");
}

#[test]
fn what_cannot_be_verified_is_said() {
    let desk = Desk::new();
    desk.run(&format!("build {TWO_SHADERS} -o out --target spirv")).with(0);
    desk.run("verify out --on msl").with(2).noting("has no msl code");
    desk.run("verify out 0123456789").with(2).noting("no shader has the key");
    std::fs::remove_file(desk.path("game/arrays.comp.dksh")).unwrap();
    let said = desk.run("verify out --on ir").with(0).out;
    assert!(said.contains("it is no longer in the build's inputs") && said.contains("1 of 2 agree"), "{said}");
}
