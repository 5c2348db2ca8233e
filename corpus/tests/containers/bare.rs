//! Control sections and code areas that lie side by side with no container, and those that only an executable joins.

use crate::support::*;
use crate::writers::*;

const UNPAIRED: &str = "NVN control section whose code was not found";

fn amid_noise(parts: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    [noise(0x67, 1), parts.into_iter().flatten().collect(), noise(0x31, 2)].concat()
}

fn sized(part: &[u8]) -> Vec<u8> {
    [&le(&[part.len()]), part].concat()
}

/// In each layout but the first two, a rule that looks at one control section alone takes a neighbour's code.
#[test]
fn equally_long_shaders_in_a_row_each_get_their_own_code() {
    let layouts: [fn(&Nvn) -> Vec<u8>; 6] = [
        Nvn::control_first,
        Nvn::code_first,
        |shader| [sized(&shader.control), sized(&shader.code)].concat(),
        |shader| [sized(&shader.code), sized(&shader.control)].concat(),
        |shader| [sized(&shader.code), shader.control.clone()].concat(),
        switch_record,
    ];
    let [vertex, fragment, other] = shaders();
    let rows = [
        vec![vertex.clone(), fragment.clone(), other],
        vec![vertex, nvn_compute(1), nvn_compute(2), fragment],
        vec![nvn2_vertex(1), nvn2_vertex(2), nvn2_vertex(3)],
    ];
    for layout in layouts {
        for row in &rows {
            search_one(amid_noise(row.iter().map(layout))).holds(row);
        }
    }
}

#[test]
fn code_may_follow_padding_or_a_control_section_that_misstates_its_length() {
    let with_length = |mut shader: Nvn, stated: usize, real: usize| {
        shader.control = Bytes(shader.control).words(0x20, &[stated]).0;
        shader.control.resize(real, 0);
        shader
    };
    let padded = with_length(nvn_compute(1), 0x848, 0x848);
    search_one([&padded.control, &[0; 8][..], &padded.code].concat()).holds(&[padded]);

    let [short, unstated, distant] = shaders();
    let row = [with_length(short, 0x880, 0x88c), with_length(unstated, 0xdead_beef, 0x880), distant];
    let gap = [&row[2].control, &noise(0x3f0, 3)[..], &row[2].code].concat();
    search_one(amid_noise([row[0].control_first(), row[1].control_first(), gap])).holds(&row);
}

#[test]
fn a_row_whose_order_cannot_be_told_is_named_and_not_guessed() {
    let [lost, first, second] = shaders();
    let outcome = search_one([lost.code.clone(), first.control_first(), second.control_first()].concat());
    assert_eq!(outcome.keys(), [""; 0]);
    assert_eq!(outcome.unsearched(), [format!("a#NVN@0x200: {UNPAIRED}"), format!("a#NVN@0xc80: {UNPAIRED}")]);
}

#[test]
fn a_table_of_control_sections_is_not_paired_with_the_code_next_to_it() {
    let [first, second] = shaders();
    let controls = [&*first.control, &second.control].concat();
    let codes = [&*first.code, &second.code].concat();
    for file in [[controls.clone(), codes.clone()], [codes, controls]] {
        let outcome = search_one(amid_noise(file));
        assert_eq!(outcome.keys(), [""; 0]);
        assert_eq!(outcome.unsearched().len(), 2);
    }
}

#[test]
fn a_row_that_is_cut_short_loses_its_last_shader_alone() {
    let row = shaders::<3>();
    let file: Vec<u8> = row.iter().flat_map(Nvn::control_first).collect();
    let outcome = search_one(&file[..file.len() - 0x40]);
    assert_eq!(outcome.keys(), keys(&row[..2]));
    assert_eq!(outcome.problem_sources(), ["a#NVN@0x1500"]);
}

#[test]
fn a_magic_that_no_reader_claims_is_named() {
    let [shader] = shaders();
    let header = agc_header(&[1; 0x40], 1);
    let chance = [&shader.control[..4], &noise(0x900, 4)].concat();
    let outcome = search(&[("agc", amid_noise([header])), ("chance", chance), ("nvn", amid_noise([shader.control]))]);
    let agc = "agc#AGC@0x67: AGC shader header whose code was not found".to_owned();
    assert_eq!(outcome.unsearched(), [agc, format!("nvn#NVN@0x67: {UNPAIRED}")]);
    assert_eq!(outcome.problems(), [""; 0]);
}

#[test]
fn seads_file_is_a_pair_in_either_order_and_at_any_offset() {
    let [vertex, fragment] = shaders();
    for row in [[vertex.clone(), fragment.clone()], [fragment.clone(), vertex.clone()]] {
        let file = sead(&row[0], &row[1]);
        for file in [file.clone(), amid_noise([file])] {
            assert_eq!(search_one(file).holds(&row).pairs(), [[vertex.key(), fragment.key()]]);
        }
    }
}

#[test]
fn an_executables_relocations_join_distant_parts() {
    let row = shaders::<3>();
    for has_relr in [false, true] {
        let image = image(&row, has_relr);
        for file in [nso(&image, 0b111), nso(&image, 0b101), amid_noise([nso(&image, 0b111)]), nro(&image)] {
            search_one(file).holds(&row);
        }
    }
    assert_eq!(search_one(nso(&image(&row, false), 0b111)).sources()[1], "a#NSO#record@0x4218");
}

#[test]
fn a_damaged_segment_costs_its_own_shaders_and_makes_no_false_ones() {
    let [first, second] = shaders();
    let image =
        Bytes::zeros(0x6000).put(0x2000, &bnsh(&[std::slice::from_ref(&first)])).put(0x4000, &second.control_first()).0;
    let file = nso(&image, 0);
    let at = offset_of(&file, &first.code) + 0x90;
    let outcome = search_one(corrupt(file, at..at + 1));
    assert_eq!(outcome.keys(), [second.key()]);
    assert_eq!(outcome.problems(), ["a#NSO#rodata: its hash is wrong"]);
}
