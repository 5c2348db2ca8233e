//! The passes that only NVIDIA's guests need. The compiler's `pipeline/table.rs` gives their order.

mod jumps;
mod parted_lanes;
mod patch_barriers;
mod shared_spills;
pub(crate) mod stage_buffer;

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::{Property, Stage};
use shaderlift_passes::{memory, resources};

pub(crate) use self::jumps::resolve_jumps;
pub(crate) use self::parted_lanes::keep_lanes_apart;
pub(crate) use self::patch_barriers::restore_patch_barriers;
pub(crate) use self::shared_spills::privatize_spills;
pub(crate) use self::stage_buffer::lower_stage_buffer;
use super::abi::Driver;
use super::input_primitive::InputGuess;
use super::stage;
use crate::Error;
use crate::pipeline::{Compilation, Outcome};

/// Guesses the input primitive of a geometry shader from the vertices that it reads, where no fact gives it.
///
/// The reflection lists the guess as an assumption. A shader that reads the number of its vertices is lifted again, so
/// that this number becomes a constant.
pub(crate) fn infer_input_primitive(it: &mut Compilation) -> Outcome {
    let nvidia = &mut it.guests.nvidia;
    let Stage::Geometry(geometry) = &mut it.module.stage else { return Outcome::Continue };
    if !nvidia.assumes_input {
        return Outcome::Continue;
    }
    let guess = InputGuess::of(&it.module.entry);
    geometry.input = guess.likeliest;
    nvidia.input_guess = Some(guess);
    if guess.shapes_code { Outcome::LiftAgain } else { Outcome::Continue }
}

/// Sizes the local memory of a program whose header and container do not.
pub(crate) fn declare_memory(it: &mut Compilation) -> Result<(), Error> {
    if it.module.local_bytes > 0 || !it.module.entry.has(Property::LocalAccess) {
        return Ok(());
    }
    memory::size_private_memory(it.module, it.options, stage::MAX_LOCAL_BYTES)
}

/// Binds the global accesses whose addresses come from the driver's tables of storage buffers.
///
/// In the variant for buffers that do not fit one binding, they stay raw.
pub(crate) fn bind_buffers(it: &mut Compilation) {
    if it.options.is_on(AssumptionKind::RawStorage) {
        return;
    }
    let tables: Vec<_> = Driver::of(it.program).buffer_tables().collect();
    resources::bind_buffers(it.module, it.b, &tables);
}

/// Gives a sign to the image atomics that take theirs from the image's format.
pub(crate) fn sign_image_atomics(it: &mut Compilation) {
    resources::sign_image_atomics(it.module, it.b, it.options, &it.guests.nvidia.notes.format_signed_atomics);
}
