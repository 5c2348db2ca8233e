//! Unity's bundles and serialized files.

use crate::support::*;
use crate::writers::*;

const SHADER: usize = 48;
const COMPUTE_SHADER: usize = 72;
const SCRIPT: usize = 114;
const SWITCH: usize = 19;
const UNITY_2021: usize = 202_012_090;

fn assets_of(programs: &[Vec<u8>]) -> Vec<u8> {
    serialized(22, false, &[(SHADER, &shader_object(UNITY_2021, SWITCH, programs))])
}

#[test]
fn every_version_of_a_serialized_file_is_read_with_or_without_type_trees() {
    let [vertex, fragment] = shaders();
    let kernel = nvn_compute(1);
    let shader = shader_object(UNITY_2021, SWITCH, &[switch_program(&[vertex.clone(), fragment.clone()])]);
    let objects =
        [(SCRIPT, &[1; 9][..]), (SHADER, &shader), (COMPUTE_SHADER, &switch_program(std::slice::from_ref(&kernel)))];
    for version in 17..=22 {
        for has_trees in [false, true] {
            let outcome = search_one(serialized(version, has_trees, &objects));
            let outcome = outcome.holds(&[vertex.clone(), fragment.clone(), kernel.clone()]);
            assert_eq!(outcome.sources()[0], "a#Unity#Shader2#platform19#program0");
        }
    }
}

#[test]
fn a_programs_stages_are_a_pair_and_two_programs_are_not() {
    let row = shaders::<4>();
    for date in [201_806_140, UNITY_2021] {
        let object = shader_object(date, SWITCH, &[switch_program(&row[..2]), switch_program(&row[2..])]);
        let outcome = search_one(serialized(21, false, &[(SHADER, &object)])).holds(&row);
        assert_eq!(outcome.pairs(), keys(&row).as_chunks::<2>().0);
    }
    let early = shader_object(201_609_010, SWITCH, &row.each_ref().map(early_switch_program));
    assert_eq!(search_one(serialized(17, false, &[(SHADER, &early)])).holds(&row).pairs().len(), 0);
}

#[test]
fn every_layout_of_a_bundle_is_read() {
    let row = shaders::<2>();
    let assets = assets_of(&[switch_program(&row)]);
    let whole = usize::MAX;
    for (format, release, flags, block_method, block_bytes) in [
        (6, "2017.4.28f1", 0x41, 1, whole),
        (6, "2018.4.2f1", 0x40, 1, 0x100),
        (6, "2019.4.36f1", 0x43, 2, 0x100),
        (7, "2020.3.30f1", 0xc2, 3, 0x100),
        (7, "2021.3.2f1", 0x243, 0, 0x100),
        (8, "6000.0.50f1", 0x2c3, 3, 0x100),
        (8, "0.0.0", 0x243, 1, whole),
    ] {
        let bundle = Bundle { format, release, flags, block_method, block_bytes };
        let file = bundle.of(&[("CAB-1.resS", &noise(0x333, 1)), ("CAB-1", &assets)]);
        let outcome = search_one(&file).holds(&row);
        assert_eq!(outcome.sources()[0], "a#UnityFS#CAB-1#Unity#Shader1#platform19#program0");
        search_one([noise(7, 2), file].concat()).holds(&row);
    }
}

#[test]
fn a_node_too_large_to_load_is_read_through_its_blocks() {
    let row = shaders::<2>();
    let object = shader_object(UNITY_2021, SWITCH, &[switch_program(&row[..1])]);
    let assets = serialized(22, false, &[(28, &vec![0; 9 << 20]), (SHADER, &object), (49, &glslc(&row[1..], false))]);
    search_one(Bundle { block_bytes: 128 << 10, ..Bundle::USUAL }.of(&[("odd", &[1; 77]), ("CAB-1", &assets)]))
        .holds(&row);
}

#[test]
fn ps5_programs_are_searched_and_named_if_they_give_nothing() {
    let assets = |program: Vec<u8>| serialized(22, false, &[(SHADER, &shader_object(UNITY_2021, 23, &[program]))]);
    assert_eq!(search_one(assets(agc(&[9; 0x40], 48))).clean().keys().len(), 1);
    let unsearched = "a#Unity#Shader1#platform23: Unity programs of an unknown layout (platform 23)";
    assert_eq!(search_one(assets(noise(0x200, 1))).unsearched(), [unsearched]);

    let for_a_pc = shader_object(UNITY_2021, 4, &[noise(0x200, 1)]);
    search_one(serialized(22, false, &[(SHADER, &for_a_pc)])).holds(&[]);
}

#[test]
fn bundles_that_are_closed_to_us_are_named() {
    let nodes = [("CAB-1", &noise(0x100, 1)[..])];
    let outcome = search(&[
        ("future", Bundle { format: 9, ..Bundle::USUAL }.of(&nodes)),
        ("lzham", Bundle { block_method: 4, ..Bundle::USUAL }.of(&nodes)),
        ("new", Bundle { flags: 0x443, ..Bundle::USUAL }.of(&nodes)),
        ("old", Bundle { release: "2021.3.1f1", ..Bundle::USUAL }.of(&nodes)),
        ("serialized", serialized(23, false, &[(SHADER, &[0; 8])])),
    ]);
    let unsearched = [
        "future#UnityFS: Unity bundle of the unknown version 9",
        "lzham#UnityFS: unknown compression (LZHAM)",
        "new#UnityFS: encrypted Unity bundle",
        "old#UnityFS: encrypted Unity bundle",
        "serialized#Unity: Unity serialized file of the unknown version 23",
    ];
    assert_eq!(outcome.unsearched(), unsearched);
    assert_eq!(outcome.problems(), [""; 0]);
}

#[test]
fn damage_costs_one_node_or_one_object() {
    let [first, second] = shaders();
    let [first_program, second_program] =
        [&first, &second].map(|shader| [switch_program(std::slice::from_ref(shader))]);
    let nodes = [("first", &assets_of(&first_program)[..]), ("second", &assets_of(&second_program))];
    let bundle = Bundle { block_bytes: 0x40, ..Bundle::USUAL }.of(&nodes);
    let outcome = search_one(&bundle[..bundle.len() - 8]);
    assert_eq!(outcome.keys(), [first.key()]);
    assert_eq!(outcome.problem_sources(), ["a#UnityFS", "a#UnityFS#second"]);

    let damaged = shader_object(UNITY_2021, SWITCH, &first_program);
    let end = damaged.len();
    let objects = [corrupt(damaged, end - 0x60..end - 0x20), shader_object(UNITY_2021, SWITCH, &second_program)];
    let outcome = search_one(serialized(22, false, &[(SHADER, &objects[0]), (SHADER, &objects[1])]));
    assert_eq!(outcome.keys(), [second.key()]);
    assert_eq!(outcome.problem_sources(), ["a#Unity#Shader1#platform19"]);
}
