//! Whatever a profile asks for is done, refused or warned of.

use std::fs;

use shaderlift_host::library::{Key, Library, Part};

use crate::Desk;

const BUILD: &str = "build game/lighting.vert.dksh game/lighting.geom.dksh game/lighting.frag.dksh -o out";

fn keys(desk: &Desk) -> [String; 3] {
    ["lighting.vert", "lighting.geom", "lighting.frag"].map(|name| desk.key(name))
}

fn library(desk: &Desk) -> Library {
    Library::open(desk.path("out/library.shl")).unwrap()
}

/// Each variant's entry for one part of a shader.
fn variants(desk: &Desk, key: &str, part: Part) -> Vec<Vec<u8>> {
    let library = library(desk);
    let entries = library.entries_of(key.parse().unwrap()).filter(|entry| entry.part == part);
    entries.map(|entry| library.read(&entry).unwrap()).collect()
}

#[test]
fn each_row_of_a_table_of_pairs_is_used() {
    let desk = Desk::new();
    let [vertex, geometry, fragment] = keys(&desk);
    let key = |text: &str| text.parse::<Key>().unwrap();
    let mut expected = [(key(&vertex), key(&geometry)), (key(&geometry), key(&fragment))];
    expected.sort();
    for table in [
        format!("source\tfirst\tnext\na.bnsh#BNSH#var0\t{vertex}\t{geometry}\n{fragment}.bin\t{geometry}\t{fragment}"),
        format!(
            "Pairs 2026;\r\n\"first\";\"next\"\r\n;\r\n\"0x{vertex}\";\"{geometry}\"\r\n{fragment} {geometry} # {vertex}"
        ),
        format!("# A whole pipeline, in any order.\n{fragment},{},{geometry}", vertex.to_uppercase()),
    ] {
        desk.write("pairs.tsv", &table);
        assert_eq!(desk.run(&format!("{BUILD} --set pairs_file=pairs.tsv")).with(0).notes, "");
        assert_eq!(library(&desk).pairs().collect::<Vec<_>>(), expected, "{table}");
    }
    desk.write("game.toml", format!("pairs = [['{vertex}', '{geometry}', '{fragment}']]"));
    desk.run(&format!("{BUILD} --profile game.toml")).with(0);
    assert_eq!(library(&desk).pairs().collect::<Vec<_>>(), expected);
}

#[test]
fn a_row_of_pairs_that_cannot_be_used_is_named() {
    let desk = Desk::new();
    let [vertex, geometry, _] = keys(&desk);
    for (table, line) in [
        (format!("{}\t{}", &vertex[..8], &geometry[..8]), 1),
        (format!("first\tnext\n1.2E+15\t{geometry}"), 2),
        (format!("first\tnext\nwater.vert\twater.frag\n{vertex}\t{geometry}"), 2),
        (format!("{vertex}\t{geometry}\n{vertex}"), 2),
        ("water.vert water.frag".into(), 1),
        (format!("{vertex}\t{geometry}\t123456\n{vertex}\t1.23457E+15\t{geometry}"), 2),
        (format!("{vertex};{geometry};{}", &vertex[1..]), 1),
    ] {
        desk.write("pairs.tsv", table);
        desk.run(&format!("{BUILD} --set pairs_file=pairs.tsv")).with(2).noting(&format!("line {line}"));
    }
    desk.write("game.toml", format!("pairs = [['{vertex}', '{geometry}', '{}']]", &vertex[..8]));
    desk.run(&format!("{BUILD} --profile game.toml")).with(2).noting("16 hex digits");
    desk.write("game.toml", format!("pairs = [['{vertex}', '{vertex}']]"));
    desk.run(&format!("{BUILD} --profile game.toml")).with(0).noting("a vertex shader cannot feed a vertex shader");
}

#[test]
fn two_tables_are_two_variants_however_their_selections_are_spelled() {
    let desk = Desk::new();
    let fragment = desk.key("lighting.frag");
    for selection in ["0-f", "0-F", "00-ff", "'0..f'"] {
        let second = format!("[[shader.{selection}.variants]]\ntarget_class = {{ 0 = 'signed' }}");
        desk.write("game.toml", format!("[[shader.0-f.variants]]\nalpha_test = true\n{second}"));
        desk.run(&format!("{BUILD} --profile game.toml")).with(0);
        let built = variants(&desk, &fragment, Part::Spirv);
        assert_eq!(built.len(), 3, "{selection}");
    }
    desk.write("game.toml", "[shader.0-f]\npaint = 'red'\n[shader.0-F]\npaint = 'blue'");
    desk.run(&format!("{BUILD} --profile game.toml")).with(2).noting("line 4").noting("line 2");
}

#[test]
fn more_variants_than_a_library_holds_fail_their_shader_alone() {
    let desk = Desk::new();
    let fragment = desk.key("lighting.frag");
    desk.write("game.toml", format!("shader.{fragment}.variants = [{}]", "{alpha_test = true},".repeat(65_536)));
    let built = desk.run(&format!("{BUILD} --profile game.toml --json")).with(1);
    assert_eq!(built.noting("65537 are asked for, and the limit is 65536").json()["translated"], 2);
}

#[test]
fn a_patch_takes_no_variant_away_and_leaves_the_other_target_alone() {
    let desk = Desk::new();
    let [vertex, geometry, _] = keys(&desk);
    fs::create_dir(desk.path("fix")).unwrap();
    let variant = format!("[[shader.{vertex}.variants]]\nvertex_fetch = true");
    desk.write("game.toml", format!("pairs = [['{vertex}', '{geometry}']]\npatches = 'fix'\n{variant}"));
    let build = format!("{BUILD} --profile game.toml");
    desk.run(&build).with(0);
    let [spirv, msl] = [Part::Spirv, Part::Msl].map(|part| variants(&desk, &vertex, part));
    // The third and the fourth are the first two as kernels, which makes no difference to SPIR-V.
    assert!(spirv.len() == 4 && spirv[0] == spirv[2] && msl[0] != msl[2]);

    desk.run(&format!("translate out {vertex} --set debug=true -o fix/{vertex}.spv")).with(0);
    let patch = desk.read(&format!("fix/{vertex}.spv"));
    desk.run(&build).with(0).noting("stands for its default variant");
    assert!(variants(&desk, &vertex, Part::Spirv) == [patch.clone(), spirv[1].clone(), patch, spirv[3].clone()]);
    assert!(variants(&desk, &vertex, Part::Msl) == msl);

    assert_eq!(desk.run(&format!("{build} --target msl")).with(0).notes, "");
    assert!(variants(&desk, &vertex, Part::Msl) == msl);
}
