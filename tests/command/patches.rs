//! Hand patches and debug output, in builds of the sample.

use shaderlift_corpus::report::Map;

use crate::{Desk, Ended};

/// A build in `old`, an empty folder `fix`, and the key of one fragment shader.
fn desk() -> (Desk, String) {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("fix")).unwrap();
    desk.run("build game/discard.frag.dksh game/arrays.comp.dksh -o old --loose").with(0);
    let map = Map::read(&desk.path("old")).unwrap();
    let key = map.rows().iter().find(|row| row.stage == "fragment").unwrap().key.to_string();
    (desk, key)
}

const BUILD: &str = "build game/discard.frag.dksh game/arrays.comp.dksh -o out --loose --json --set patches=fix";

#[test]
fn a_patch_of_each_form_is_built_marked_and_cached_by_its_content() {
    let (desk, key) = desk();
    let forms = || Map::read(&desk.path("out")).unwrap().get(key.parse().unwrap()).unwrap().patch.clone();
    let counts = || {
        let summary = desk.run(BUILD).with(0).json();
        [&summary["translated"], &summary["cached"]].map(|count| count.as_u64().unwrap())
    };
    assert_eq!((counts(), forms()), ([2, 0], String::new()));
    assert!(desk.read("out/library.shl") == desk.read("old/library.shl"));

    desk.run(&format!("translate old {key} --target ir --set paint=red -o fix/{key}.ir")).with(0);
    assert_eq!((counts(), counts(), forms()), ([1, 1], [0, 2], "ir".into()));
    let is_red =
        |build: &str| desk.text(&format!("{build}/msl/{key}.metal")).contains("out.v0.y = as_type<float>(0u);");
    assert!(is_red("out") && !is_red("old"));

    desk.run(&format!("translate old {key} --set paint=blue -o fix/{key}.spv")).with(0);
    let metal = desk.text(&format!("out/msl/{key}.metal")) + "// Mine.\n";
    desk.write(&format!("fix/{key}.metal"), metal.replace('\n', "\r\n"));
    assert_eq!((counts(), forms()), ([1, 1], "ir spv metal".into()));
    assert!(desk.read(&format!("out/spirv/{key}.spv")) == desk.read(&format!("fix/{key}.spv")));
    assert_eq!(desk.text(&format!("out/msl/{key}.metal")), metal);

    desk.run(&format!("{BUILD} --set shader.0-f.apply_patches=false")).with(0);
    assert!(desk.read("out/library.shl") == desk.read("old/library.shl"));
}

#[test]
fn spirv_for_a_host_with_float_controls_prints_and_serves_as_a_patch() {
    let (desk, key) = desk();
    let translate = "translate game/discard.frag.dksh --set host=steam-deck";
    assert!(desk.run(&format!("{translate} --json")).with(0).out.contains("OpExecutionModeId"));
    desk.run(&format!("{translate} --set paint=blue -o fix/{key}.spv")).with(0);
    desk.run(&format!("{BUILD} --set host=steam-deck")).with(0);
    assert!(desk.read(&format!("out/spirv/{key}.spv")) == desk.read(&format!("fix/{key}.spv")));
}

#[test]
fn a_bad_patch_fails_its_shader_alone() {
    let (desk, key) = desk();
    let spirv = desk.read(&format!("old/spirv/{key}.spv"));
    let metal = desk.text(&format!("old/msl/{key}.metal"));
    desk.run("translate game/arrays.comp.dksh -o kernel.spv").with(0);
    let textured = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/sm53/graphics/tex-linear-01-frag/frag.dksh");
    Ended::of(desk.command("translate -o textured.spv").arg(textured)).with(0);
    let kernel = desk.run("translate game/arrays.comp.dksh --target ir").with(0).out;
    // With a bound of 1 on its ids.
    let invalid = [&spirv[..12], &[1, 0, 0, 0], &spirv[16..]].concat();
    for (form, content, words) in [
        ("ir", b"entry {\n  %0: i32 = iadd %9, 1\n}".to_vec(), "line 2"),
        ("ir", kernel.into(), "it is a compute shader, for a fragment shader"),
        ("spv", b"text".to_vec(), "not SPIR-V"),
        ("spv", desk.read("kernel.spv"), "of the shader's stage"),
        ("spv", desk.read("textured.spv"), "which the host does not bind"),
        ("spv", invalid, "not valid"),
        ("metal", metal.replace("return out;", "return nothing;").into(), "not valid"),
    ] {
        let name = format!("fix/{key}.{form}");
        desk.write(&name, content);
        assert_eq!(desk.run(BUILD).with(1).noting(words).json()["failed"], 1, "{form}: {words}");
        std::fs::remove_file(desk.path(&name)).unwrap();
    }
}

#[test]
fn a_patch_that_matches_nothing_is_reported() {
    let (desk, _) = desk();
    desk.write("fix/00000000000000aa.ir", "");
    desk.write("fix/3fa9.metal", "");
    let built = desk.run(BUILD).with(0).noting("the patch for 00000000000000aa matches no shader");
    assert_eq!(built.noting("\"3fa9.metal\" among the patches").json()["unmatched"].as_array().unwrap().len(), 2);
}

#[test]
fn debug_output_names_the_key_and_each_instruction() {
    let (desk, key) = desk();
    desk.run(&format!("{BUILD} --validate --set shader.{key}.debug=true")).with(0);
    assert_eq!(desk.run("diff old out --json").with(0).json()["changed"], 1);
    let listing = desk.run(&format!("disasm old {key}")).with(0).out;
    let (number, kill) = (1..).zip(listing.lines()).find(|(_, line)| line.contains("KIL")).unwrap();

    let spirv = desk.run(&format!("translate out {key} --json")).with(0).json()["code"].as_str().unwrap().to_owned();
    let before_kill = spirv.split("OpDemoteToHelperInvocation").next().unwrap();
    assert!(before_kill.trim_end().ends_with(&format!(" {number} 0")), "{spirv}");
    assert!(spirv.contains(kill) && spirv.contains(&format!("shader_{key}")));
    let metal = desk.text(&format!("out/msl/{key}.metal"));
    assert!(metal.contains(&format!("// Shader {key}\n")) && metal.contains(&format!("// {kill}\n")));
}

#[test]
fn an_extracted_shader_keeps_the_profile_of_its_build() {
    let (desk, key) = desk();
    let profile = format!(
        "patches = 'fix'\ndebug = true\n[shader.'0..f']\npaint = '#102030'\n[shader.{key}]\ntarget_class.0 = 'signed'"
    );
    desk.write("game.toml", profile + "\n[shader.0000]\nloop_cap = 5");
    desk.run("build game/discard.frag.dksh -o out --loose --profile game.toml").with(0);
    desk.run(&format!("extract out {key} -o bug")).with(0);
    for shader in [format!("bug/{key}.bin"), format!("out {key}")] {
        let again = desk.run(&format!("translate {shader} --target msl")).with(0).out;
        assert!(again == desk.text(&format!("out/msl/{key}.metal")) && again.contains("int4"), "{again}");
    }
    let sidecar = desk.text(&format!("bug/{key}.json"));
    assert!(!sidecar.contains("loop_cap") && !sidecar.contains("patches"));
}

#[test]
fn the_ir_is_printed_after_any_pass() {
    let desk = Desk::new();
    let after = |pass: &str| desk.run(&format!("translate game/arrays.comp.dksh --after {pass}"));
    let before = after("lift").with(0).out;
    let bound = after("bind_buffers").with(0).out;
    assert!(before.contains("<Global>") && !bound.contains("<Global>") && bound.contains("<Buffer(0)>"));
    assert!(after("all").out.contains(&before) && after("all").out.contains(&bound));
    after("bind").with(2).noting("bind_images, ");
}
