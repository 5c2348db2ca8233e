//! Programs assembled from the encoding table, run on the IR's interpreter.

mod arithmetic;
mod flow;
mod lanes;
mod listing;
mod memory;
mod stages;

use shaderlift_host::{Isa, Stage};

use crate::nvidia::{Subject, check_catalogue, check_random_programs, check_round_trip};
use shaderlift_compiler::isa::nvidia::InstructionSet;

fn kernel(body: &str) -> Subject {
    Subject::kernel(Isa::Sm86, body)
}

fn shader(stage: Stage, text: &str) -> Subject {
    Subject::new(Isa::Sm86, stage, text)
}

fn bits(number: f32) -> u32 {
    number.to_bits()
}

/// A row for each thread, which starts with its number.
fn numbers(count: u32) -> Vec<[u32; 4]> {
    (0..count).map(|number| [number, 0, 0, 0]).collect()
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
