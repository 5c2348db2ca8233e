//! Runs what stands in for a feature that a host lacks.

use shaderlift_compiler::{HostCaps, Options};
use shaderlift_corpus::profile::{describe_host, local_device};
use shaderlift_host::reflection::Features;

use crate::{CASES, LAVAPIPE, lavapipe, run, shaderlift};

const EMULATED: Features = Features::FLOAT16
    .union(Features::FLOAT64)
    .union(Features::STORAGE_8BIT)
    .union(Features::STORAGE_16BIT)
    .union(Features::SHARED_LAYOUT)
    .union(Features::BUFFER_INT64_ATOMICS)
    .union(Features::SHARED_INT64_ATOMICS)
    .union(Features::ROBUST_BUFFERS2)
    .union(Features::ROBUST_IMAGES2)
    .union(Features::FLOAT_CONTROLS2);

#[test]
fn cases_are_right_on_a_host_with_only_words_and_singles() {
    let host = HostCaps { features: Features::all() - EMULATED, ..HostCaps::default() };
    run(lavapipe(), "", None, &Options { host, ..Options::default() }, LAVAPIPE);
}

#[test]
fn a_build_for_a_host_no_longer_needs_what_can_be_emulated() {
    let scratch = tempfile::tempdir().unwrap();
    let refusals = |host: &str, flags: &str| {
        let out = scratch.path().display();
        shaderlift(CASES, &format!("build . -o {out} --target spirv --no-cache {flags}"));
        shaderlift(CASES, &format!("inspect {out} --host {host}")).1["refused"].to_string()
    };
    for (host, features) in
        [("adreno-6xx", &["float64", "storage_8bit", "float16_denormals"][..]), ("polaris", &["float16"])]
    {
        let by_default = refusals(host, "");
        let fitted = refusals(host, &format!("--set host={host}"));
        for feature in features {
            assert!(by_default.contains(feature) && !fitted.contains(feature), "{feature} on {host}: {fitted}");
        }
    }
}

#[test]
fn a_run_is_held_to_the_features_and_limits_of_its_host() {
    let run_as =
        |host: &str, folder: &str| shaderlift(CASES, &format!("run {folder} --device llvmpipe --set host={host}")).1;
    let on_moltenvk = run_as("moltenvk", "sm53/graphics");
    assert!(on_moltenvk["wrong"] == 0 && on_moltenvk["right"].as_u64().unwrap() >= 10, "{on_moltenvk}");
    assert!(on_moltenvk.to_string().contains("the geometry shader needs geometry"), "{on_moltenvk}");

    let reason_with = |threads: u32| {
        let mut host = describe_host("local", Some(local_device)).unwrap();
        host.set("maxComputeWorkGroupInvocations", threads);
        let values: Vec<String> = host.values().map(|(name, value)| format!("{name}={value}")).collect();
        run_as(&serde_json::json!(values).to_string(), "sm86/compute/work-blur")["cases"][0]["reason"].to_string()
    };
    assert_eq!(reason_with(1024), "\"\"");
    assert!(reason_with(2).contains("needs groups of"));
}

#[test]
fn the_local_device_admits_what_was_built_for_it() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().display();
    shaderlift(CASES, &format!("build sm53/graphics -o {out} --target spirv --set host=local"));
    let verdict = shaderlift(CASES, &format!("inspect {out} --host local")).1;
    // A kernel that needs a whole warp is refused already by the translator, on a device with fewer lanes.
    let mut reasons = verdict["refused"].as_array().unwrap().iter().map(|refusal| refusal["reason"].as_str().unwrap());
    assert!(reasons.all(|reason| reason.contains("the host's subgroups have")), "{verdict}");
    assert!(verdict["admitted"].as_u64().unwrap() >= 10, "{verdict}");
}
