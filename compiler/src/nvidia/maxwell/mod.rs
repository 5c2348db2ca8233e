//! NVIDIA Maxwell (`sm_53`), as in the Switch: its encodings, and the instructions that only it has.

mod lift;
mod modifiers;
mod table;

use super::generation::Generation;

pub(crate) static GENERATION: Generation = Generation {
    table: &table::TABLE,
    lift: |lifter, inst| lifter.lift_maxwell(inst),
    log2_instruction_bytes: 3,
    has_scheduling_words: true,
    predicate_count: 7,
    constant_bank_count: 18,
    has_delayed_writes: false,
    has_mesh_shaders: false,
    angles_are_revolutions: false,
    swaps_swizzle_subtractions: false,
    has_double_min_max_comparisons: false,
    has_format_signed_atomics: true,
};
