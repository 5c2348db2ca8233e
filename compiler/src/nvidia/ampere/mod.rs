//! NVIDIA Ampere (`sm_86`), as in the Switch 2: its encodings, and the instructions that only it has.

mod lift;
mod modifiers;
mod table;

use super::generation::Generation;
use super::registers::Predicate;

pub(crate) static GENERATION: Generation = Generation {
    table: &table::TABLE,
    lift: |lifter, inst| lifter.lift_ampere(inst),
    log2_instruction_bytes: 4,
    has_scheduling_words: false,
    predicate_count: Predicate::COUNT,
    constant_bank_count: 32,
    has_delayed_writes: true,
    has_mesh_shaders: true,
    angles_are_revolutions: true,
    swaps_swizzle_subtractions: true,
    has_double_min_max_comparisons: true,
    has_format_signed_atomics: false,
};
