//! What sets one generation of NVIDIA's GPUs apart from another.
//!
//! The shared code asks a [`Generation`] wherever Maxwell and Ampere differ, and names neither of them. So this struct
//! is also the list of those differences.

use std::sync::LazyLock;

use shaderlift_host::Isa;

use super::encoding::{Instruction, Table};
use super::lift::{LiftResult, Lifter};
use super::{ampere, maxwell};

/// In code with scheduling words, a *bundle* of this many bytes is one such word and then three instructions.
pub(crate) const BUNDLE_BYTES: u32 = 32;

/// The description of one generation.
pub(crate) struct Generation {
    /// The encodings. The table is built when it is first used.
    pub table: &'static LazyLock<Table>,
    /// Lifts an instruction that only this generation has, or that has a meaning of its own here.
    pub lift: fn(&mut Lifter, &Instruction) -> LiftResult,
    /// The size of an instruction, as a power of two.
    pub log2_instruction_bytes: u32,
    /// Whether each bundle starts with a scheduling word. Otherwise each instruction has scheduling bits of its own.
    pub has_scheduling_words: bool,
    /// The number of variables that the predicates take, counting those of the uniform datapath.
    pub predicate_count: usize,
    pub constant_bank_count: u32,
    /// Whether code may use a register while a write to it is under way. `lift/scoreboard.rs` models that.
    pub has_delayed_writes: bool,
    pub has_mesh_shaders: bool,
    /// Whether MUFU takes its angle in revolutions. Otherwise RRO prepares the angle from radians.
    pub angles_are_revolutions: bool,
    /// Whether FSWZADD's code 1 means `a - b` and its code 2 means `b - a`, and not the reverse.
    pub swaps_swizzle_subtractions: bool,
    /// Whether DSETP has MIN and MAX in place of the comparisons that never and always hold.
    pub has_double_min_max_comparisons: bool,
    /// Whether the last two types of an image atomic take their sign from the image's format.
    pub has_format_signed_atomics: bool,
}

impl Generation {
    /// Returns `None` for an instruction set that is not NVIDIA's.
    pub fn of(isa: Isa) -> Option<&'static Self> {
        match isa {
            Isa::Sm53 => Some(&maxwell::GENERATION),
            Isa::Sm86 => Some(&ampere::GENERATION),
            _ => None,
        }
    }

    pub fn table(&self) -> &'static Table {
        self.table
    }

    #[inline]
    pub fn instruction_bytes(&self) -> u32 {
        1 << self.log2_instruction_bytes
    }

    /// Returns the offset of a program's instruction with this number, counted from 0.
    pub fn offset_of_instruction(&self, number: u32) -> u32 {
        let size = self.instruction_bytes();
        if !self.has_scheduling_words {
            return number * size;
        }
        let per_bundle = BUNDLE_BYTES / size - 1;
        number / per_bundle * BUNDLE_BYTES + (1 + number % per_bundle) * size
    }
}
