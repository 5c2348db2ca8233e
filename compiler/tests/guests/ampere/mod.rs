//! Programs assembled from the encoding table, run on the IR's interpreter.

mod arithmetic;
mod flow;
mod lanes;
mod listing;
mod memory;
mod stages;

use shaderlift_host::{Isa, Stage};

use crate::nvidia::{Subject, bits, check_catalogue, check_random_programs, check_round_trip, numbers};
use shaderlift_compiler::isa::nvidia::InstructionSet;

fn kernel(body: &str) -> Subject {
    Subject::kernel(Isa::Sm86, body)
}

fn shader(stage: Stage, text: &str) -> Subject {
    Subject::new(Isa::Sm86, stage, text)
}

#[test]
fn every_row_assembles_back() {
    check_round_trip(InstructionSet::AMPERE);
}

/// `evidence.txt` has one word of each form that an executed case, or else a compiler's output, holds.
#[test]
fn the_manual_lists_every_form() {
    check_catalogue(InstructionSet::AMPERE, "ampere.md", include_str!("evidence.txt"));
}

#[test]
fn random_programs_never_panic() {
    check_random_programs(Isa::Sm86, "EXIT PT");
}

#[test]
fn a_word_that_the_table_lacks_is_named_with_its_offset_and_bits() {
    let subject = shader(Stage::Compute, "NOP; NOP; EXIT PT").with(|program| program.code[16] = 0xff);
    assert_eq!(subject.refusal(), "unknown opcode at 0x10: 0001c0000000000000000000000079ff");
}

/// The words and their names are from published listings of NVIDIA's disassembler. NAK emits none of them.
#[test]
fn forms_that_only_the_vendor_s_compiler_uses_have_its_bits() {
    let listed = [
        (0x000f_e400_0000_08ff_0000_0009_0011_723e, "F2FP.RELU.PACK_AB R17, R0, R9"),
        (0x0000_0000_0010_00ff_3800_3800_1a1a_7835, "HFMA2.MMA R26, "),
        (0x0000_0000_0000_3608_0000_0007_0615_7226, "IDP.2A_HI.S.S R21, R6, R7, R8"),
        (0x0000_0000_0000_2000_0000_000a_000a_7238, "I2I.U.16.S32.SAT R10, R10"),
        (0x0000_0000_0000_10ff_0000_0002_0302_7239, "I2IP.S8.S32.SAT R2, R3, R2, RZ"),
        (0x0000_0000_0000_d508_0000_0007_060d_7243, "F2IP.S8.RZ.NTZ.HI R13, R6, R7, R8"),
        (0x0000_0000_0010_0000_0000_0000_1a0f_7f56, "BMOV.SET.PQUAD 0x1a, 0xf"),
    ];
    for (word, start) in listed {
        let text = InstructionSet::AMPERE.decode(word, 0).expect(start).text;
        assert!(text.starts_with(start), "{text} is not {start}");
    }
}
