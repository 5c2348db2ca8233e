//! Programs assembled from the encoding table, run on the IR's interpreter.

mod arithmetic;
mod assembled;
mod flow;
mod idioms;
mod memory;
mod stages;
mod textures;

use shaderlift_host::{Isa, Stage};

use crate::nvidia::{Subject, check_catalogue, check_random_programs, check_round_trip};
use shaderlift_compiler::isa::nvidia::InstructionSet;

fn kernel(body: &str) -> Subject {
    Subject::kernel(Isa::Sm53, body)
}

fn shader(stage: Stage, text: &str) -> Subject {
    Subject::new(Isa::Sm53, stage, text).with(|program| program.launch.abi = Some(shaderlift_compiler::Abi::Nvn))
}

#[test]
fn every_row_assembles_back() {
    check_round_trip(InstructionSet::MAXWELL);
}

/// `evidence.txt` has one word of each form that an executed case, or else a compiler's output, holds.
#[test]
fn the_manual_lists_every_form() {
    check_catalogue(InstructionSet::MAXWELL, "maxwell.md", include_str!("evidence.txt"));
}

#[test]
fn random_programs_never_panic() {
    check_random_programs(Isa::Sm53, "EXIT");
}

#[test]
fn known_words_have_their_text() {
    for (word, text) in [
        (0x4c10800005070404, "IADD R4.CC, R4, c[0x0][0x140]"),
        (0x5c100000009e0606, "@!P6 IADD R6, R6, R9"),
        (0xeed6200000070408, "LDG.E.128 R8, [R4+0x0]"),
        (0x5d019348f2572425, "HFMA2.FMZ R37, R36.H1_H1, -R37.H1_H1, -R38.F32"),
        (0x5bdf1321b2572427, "LEA.HI PT, R39, -R36, R37, R38, 0x1b"),
        (0xe2400fffff87000f, "BRA 0x8"),
    ] {
        assert_eq!(InstructionSet::MAXWELL.decode(word, 8).unwrap().text, text);
    }
}

#[test]
fn a_word_that_the_table_lacks_is_named_with_its_offset_and_bits() {
    let refusal = |word: u64| {
        let patch =
            |program: &mut shaderlift_compiler::Program| program.code[16..24].copy_from_slice(&word.to_le_bytes());
        shader(Stage::Compute, "NOP; NOP; EXIT").with(patch).refusal()
    };
    assert_eq!(refusal(0xffff_0000_0007_0000), "unknown opcode at 0x10: ffff000000070000");
    assert_eq!(refusal(0x5080_0000_00f7_0000), "MUFU with an invalid modifier at 0x10: 5080000000f70000");
    assert_eq!(refusal(0x5c98_0780_1007_0000), "MOV with an unknown bit 28 at 0x10: 5c98078010070000");
    assert!(kernel("S2R R8, 0x30").refusal().ends_with("S2R R8, 0x30"));
}

#[test]
fn code_that_is_cut_short_or_read_from_the_wrong_start_is_refused() {
    let text = "S2R R0, 0x21; S2R R1, 0x21; NOP; S2R R2, 0x21; NOP; EXIT";
    let cut = shader(Stage::Compute, text).with(|program| program.code.truncate(0x2c));
    assert_eq!(cut.refusal(), "the code ends before the program does at 0x28");
    let shifted = shader(Stage::Compute, text).with(|program| _ = program.code.drain(..0x10));
    assert!(shifted.refusal().starts_with("no scheduling word starts this group at 0x8"));
    assert!(shader(Stage::Vertex, "EXIT").with(|program| program.header.truncate(0x40)).refusal().contains("header"));
}
