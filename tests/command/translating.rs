//! The commands that give or show one shader's translation agree with each other.

use shaderlift_corpus::report::Map;
use shaderlift_host::library::Key;

use crate::Desk;

fn key_of(desk: &Desk, source: &str) -> Key {
    Map::read(&desk.path("out")).unwrap().rows().iter().find(|row| row.source == source).unwrap().key
}

#[test]
fn the_sample_builds_valid_and_then_from_the_cache() {
    let desk = Desk::new();
    let build = || desk.run("build game -o out --target spirv --validate --json").with(0).json();
    let first = build();
    let library = desk.read("out/library.shl");
    let second = build();
    assert_eq!((&first["translated"], &second["cached"]), (&first["distinct"], &first["distinct"]));
    desk.run("build game -o again --target spirv --no-cache -j1").with(0);
    assert!(desk.read("out/library.shl") == library && desk.read("again/library.shl") == library);
}

#[test]
fn validation_without_a_validator_is_refused() {
    let output = Desk::new().command("build game -o out --target spirv --validate").env("PATH", "").output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("spirv-val"));
}

#[test]
fn what_extract_writes_translates_as_the_build_did() {
    let desk = Desk::new();
    desk.run("build game -o out --target spirv --loose").with(0);
    for row in Map::read(&desk.path("out")).unwrap().rows() {
        let key = row.key;
        desk.run(&format!("extract out {key} -o bug")).with(0);
        desk.run(&format!("translate bug/{key}.bin -o again.spv")).with(0);
        assert!(desk.read("again.spv") == desk.read(&format!("out/spirv/{key}.spv")), "{}", row.source);
        let reflection = desk.run(&format!("inspect out {key}")).with(0).out;
        assert_eq!(reflection.trim_end(), desk.text(&format!("out/reflection/{key}.json")));
        let listing = desk.run(&format!("disasm out {key}")).with(0).out;
        assert!(listing.contains("EXIT") && listing == desk.run(&format!("disasm game/{}", row.source)).out);
    }
}

#[test]
fn a_bad_instruction_fails_one_shader_with_its_name_offset_and_bits() {
    let desk = Desk::new();
    desk.run("build game -o old --target spirv").with(0);
    let mut module = desk.read("game/arrays.comp.dksh");
    module[0x108..0x110].copy_from_slice(&0xffff_0000_0007_0000_u64.to_le_bytes());
    desk.write("game/bad.dksh", module);

    let built = desk.run("build game -o out --target spirv --json").with(1).noting("bad.dksh").noting("at 0x8");
    assert_eq!(built.noting("ffff000000070000").json()["failed"], 1);
    let changes = desk.run("diff old out --json").with(0).json();
    assert!(changes["added"] == 1 && changes["shaders"].as_array().unwrap().len() == 1);
    desk.run("translate game/bad.dksh --target ir").with(1).noting("at 0x8");
    desk.run(&format!("inspect out {}", key_of(&desk, "bad.dksh"))).with(1).noting("at 0x8");
}

#[test]
fn diff_shows_what_a_fact_changed() {
    let desk = Desk::new();
    desk.run("build game -o out --target spirv").with(0);
    let key = key_of(&desk, "lighting.frag.dksh");
    desk.run(&format!("build game -o new --target spirv --set shader.{key}.target_class.0=unsigned")).with(0);
    assert_eq!(desk.run("diff out new --json").with(0).json()["changed"], 1);
    let text = desk.run(&format!("diff out new {key}")).with(0).out;
    assert!(text.lines().any(|line| line.starts_with('+') && line.contains("OpTypePointer")), "{text}");
}
