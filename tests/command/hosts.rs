//! The profile key `host`, and `inspect --host`.

use serde_json::{Value, json};

use crate::Desk;

/// A report as `vulkaninfo --json` writes it, of a device with few features and `shared_bytes` of shared memory.
fn report(shared_bytes: u32) -> String {
    let device = json!({
        "extensions": {"VK_KHR_swapchain": 70},
        "features": {
            "VkPhysicalDeviceFeatures": {"shaderInt64": true, "geometryShader": false},
            "VkPhysicalDeviceMeshShaderFeaturesNV": {"meshShader": true},
        },
        "properties": {
            "VkPhysicalDeviceProperties": {
                "deviceName": "Example",
                "limits": {"maxComputeSharedMemorySize": shared_bytes, "maxComputeWorkGroupSize": [128, 64, 32]},
            },
            "VkPhysicalDeviceVulkan13Properties": {
                "minSubgroupSize": 32,
                "maxSubgroupSize": 64,
                "requiredSubgroupSizeStages":
                    ["VK_SHADER_STAGE_COMPUTE_BIT", "VK_SHADER_STAGE_ALL", "VK_SHADER_STAGE_MESH_BIT_NV"],
            },
        },
    });
    let report = json!({"capabilities": {"device": device}, "profiles": {"VP_example": {"capabilities": ["device"]}}});
    format!("{report:#}")
}

/// Builds the sample into `out`, and returns the library.
fn build(desk: &Desk, flags: &str) -> Vec<u8> {
    desk.run(&format!("build game -o out --target spirv {flags}")).with(0);
    desk.read("out/library.shl")
}

fn recorded_settings(desk: &Desk) -> Value {
    serde_json::from_str::<Value>(&desk.text("out/build.json")).unwrap()["settings"].clone()
}

#[test]
fn a_build_depends_on_what_a_report_says_and_outlives_its_file() {
    let desk = Desk::new();
    let sidecar = json!({"isa": "sm53", "stage": "compute", "abi": "nvn", "local": [64, 1, 1], "shared_bytes": 1024});
    desk.write("game/shared.json", sidecar.to_string());
    desk.write("game/shared.bin", include_bytes!("../cases/sm53/compute/shared-reduce/k.bin"));
    desk.write("gpu.json", report(32768));
    let roomy = build(&desk, "--set host=gpu.json");
    let values = [
        "maxComputeSharedMemorySize=32768",
        "maxComputeWorkGroupSize[0]=128",
        "maxComputeWorkGroupSize[1]=64",
        "maxComputeWorkGroupSize[2]=32",
        "maxSubgroupSize=64",
        "minSubgroupSize=32",
        "requiredSubgroupSizeStages=160",
        "shaderInt64=1",
    ];
    assert_eq!(recorded_settings(&desk), json!([format!("host={}", json!(values))]));

    // PowerShell saves it so.
    let saved = format!("\u{feff}{}", report(32768).replace('\n', "\r\n"));
    desk.write("saved.json", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert!(build(&desk, "--set host=saved.json") == roomy);

    // The cache is warm, and the file has the same name.
    desk.write("gpu.json", report(4));
    assert!(build(&desk, "--set host=gpu.json") != roomy);
    let scan = desk.run("scan game/shared.bin --json").json();
    let key = scan["shaders"][0]["key"].as_str().unwrap();
    let translate = |arguments: &str| {
        desk.run(&format!("translate {arguments} -o one.spv")).with(0);
        desk.read("one.spv")
    };
    let from_file = translate("game/shared.bin --set host=gpu.json");
    assert_ne!(from_file, translate("game/shared.bin"));
    std::fs::remove_file(desk.path("gpu.json")).unwrap();
    assert_eq!(translate(&format!("out {key}")), from_file);
}

#[test]
fn a_host_that_cannot_be_read_names_the_cause() {
    let desk = Desk::new();
    desk.write("cut.json", &report(1)[..100]);
    desk.write("old.json", report(1).replace("minSubgroupSize", "other"));
    for (host, words) in [
        ("steamdek", "one of: steam-deck"),
        ("cut.json", "not a report of `vulkaninfo --json`"),
        ("old.json", "minSubgroupSize"),
        (r#"["minSubgroupSize=32","maxSubgrupSize=32"]"#, "nearest known name is \"maxSubgroupSize\""),
    ] {
        desk.run(&format!("build game -o out --set host={host}")).with(2).noting(words);
    }
}

#[test]
fn inspect_lists_what_a_device_would_refuse() {
    let desk = Desk::new();
    build(&desk, "");
    let on_deck = desk.run("inspect out --host Steam_Deck --json").with(0).json();
    assert!(on_deck["admitted"].as_u64().unwrap() > 10);

    let on_moltenvk = desk.run("inspect out --host moltenvk --json").with(1).json();
    let is_geometry = |refusal: &&Value| refusal["reason"].as_str().unwrap().starts_with("the geometry shader needs");
    let refusal = on_moltenvk["refused"].as_array().unwrap().iter().find(is_geometry).unwrap();
    let reflection = desk.run(&format!("inspect out {}", refusal["key"].as_str().unwrap())).with(0).json();
    assert_eq!(reflection["stage"], "geometry");
}

#[test]
fn a_library_is_stamped_with_its_host_and_the_keys_over_it() {
    let desk = Desk::new();
    let stamp = |folder: &str| {
        let summary = desk.run(&format!("inspect {folder} --json")).with(0).json();
        [summary["host"].clone(), summary["host_keys"].clone()]
    };
    build(&desk, "");
    assert_eq!(stamp("out"), [json!([]), json!([])]);

    let flags = "--target spirv --set host=steam-deck --set subgroup_size=0x20 --set fused_half_fma=true";
    for shard in [1, 2] {
        desk.run(&format!("build game -o part{shard} --shard {shard}/2 {flags}")).with(0);
    }
    desk.run("merge part1 part2 -o out").with(0);
    let [host, keys] = stamp("out");
    assert!(host.as_array().unwrap().contains(&json!("maxSubgroupSize=64")));
    assert_eq!(keys, json!(["subgroup_size=32"]));

    desk.write("out/library.shl", {
        let mut bytes = desk.read("out/library.shl");
        bytes[80] ^= 1;
        bytes
    });
    desk.run("inspect out").with(1).noting("its host's description fails its checksum");
}

#[test]
fn every_preset_admits_the_fragment_shaders_that_were_built_for_it() {
    let desk = Desk::new();
    let presets = "steam-deck polaris nvidia amd intel adreno-6xx adreno-7xx mali apple-m1 moltenvk";
    for host in presets.split(' ') {
        desk.run(&format!(
            "build game/discard.frag.dksh game/lighting.frag.dksh -o out --validate --target spirv --set host={host}"
        ))
        .with(0);
        assert_eq!(desk.run(&format!("inspect out --host {host} --json")).with(0).json()["admitted"], 2, "{host}");
    }
}

#[test]
fn the_default_point_size_does_not_take_a_vertex_shader_past_128_components() {
    let desk = Desk::new();
    let writes_point_size = |locations: u32| {
        let fact = format!("shader.0-f.next_stage_inputs={}", (1u32 << locations) - 1);
        desk.run(&format!("translate game/discard.vert.dksh --json --set {fact}")).with(0).out.contains("PointSize")
    };
    assert_eq!([30, 31].map(writes_point_size), [true, false]);
}
