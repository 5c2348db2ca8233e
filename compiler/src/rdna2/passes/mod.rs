//! The passes that only RDNA2 needs. The compiler's `pipeline/table.rs` gives their order.
//!
//! Some things show only in the lifted program: where a computed jump leads, where a descriptor comes from, and which
//! weights an input is interpolated with. The first lift assumes the usual. The first passes check that, note what they
//! find in the guest's `Choices`, and ask for another lift if it was wrong.
//!
//! The rest deal with the wave, in a program that failed the check of its [`direct_form`]. [`separate`] gives each lane its
//! own branches where no lane can tell the difference. Where one can, [`pack_waves`] launches a kernel as whole waves, and
//! [`spare_lanes`] stands in for the lanes that another stage lacks.

mod alignment;
mod buffers;
mod condition;
mod declare_memory;
mod derivatives;
mod descriptor_misses;
mod descriptors;
mod direct_form;
mod exports;
mod idioms;
mod jumps;
mod observe;
mod pack_waves;
mod paths;
mod primitive_id;
mod push_through_phis;
mod replicate;
mod returns;
mod rings;
mod separate;
mod simplify_addresses;
mod spare_lanes;
mod spills;
mod thread_values;
mod unused_weights;

use shaderlift_ir::{Op, OpSet};
use shaderlift_passes::subgroup;

pub(crate) use self::alignment::align_accesses;
pub(crate) use self::buffers::{bind_buffers, share_descriptors};
pub(crate) use self::declare_memory::declare_memory;
pub(crate) use self::derivatives::recover_derivatives;
pub(crate) use self::descriptor_misses::count_descriptor_misses;
pub(crate) use self::direct_form::check_direct_form;
pub(crate) use self::exports::gather_exports;
pub(crate) use self::idioms::{any_in_quad, first_lane};
pub(crate) use self::jumps::resolve_jumps;
pub(crate) use self::observe::observe_launch;
pub(crate) use self::primitive_id::relay_primitive_id;
pub(crate) use self::push_through_phis::push_through_phis;
pub(crate) use self::returns::check_returns;
pub(crate) use self::rings::bind_rings;
pub(crate) use self::simplify_addresses::simplify_addresses;
pub(crate) use self::spills::promote_spills;
pub(crate) use self::unused_weights::remove_unused_weights;
use crate::Error;
use crate::pipeline::{Compilation, Outcome};

/// Checks which weights each input is interpolated with, and where each image's descriptor comes from.
///
/// They are one pass so that a single new lift corrects both.
pub(crate) fn trace_inputs_and_images(it: &mut Compilation) -> Outcome {
    let rdna2 = &mut it.guests.rdna2;
    let inputs_hold = rdna2.notes.interpolants.check_guesses(it.module, &mut rdna2.choices.interpolation);
    let images_hold = descriptors::bind_images(it.module, &rdna2.notes.images, it.options, &mut rdna2.choices.images);
    it.module.awaits_bindings = false;
    rdna2.reads_displaced_weights = rdna2.notes.interpolants.reads_displaced_weights(&it.module.entry);
    if inputs_hold && images_hold { Outcome::Continue } else { Outcome::LiftAgain }
}

/// Lists the buffer descriptors that a host can find. If facts are given about them, the next lift builds those in.
pub(crate) fn trace_buffers(it: &mut Compilation) -> Result<Outcome, Error> {
    let rdna2 = &mut it.guests.rdna2;
    if let Some(listed) = &rdna2.buffer_descriptors {
        it.module.buffer_descriptors.clone_from(listed);
        return Ok(Outcome::Continue);
    }
    let listed = &mut it.module.buffer_descriptors;
    rdna2.choices.buffers = descriptors::list_buffers(&it.module.entry, &rdna2.notes.buffers, it.options, listed)?;
    rdna2.buffer_descriptors = Some(listed.clone());
    Ok(if rdna2.choices.buffers.is_empty() { Outcome::Continue } else { Outcome::LiftAgain })
}

/// Brings every wave of a merged program to every barrier. A wave with no threads for one half skips that half's.
pub(crate) fn join_waves(it: &mut Compilation) -> Result<(), Error> {
    let has_several_waves = it.guests.rdna2.group.as_ref().is_some_and(|group| group.threads > it.module.lanes);
    if has_several_waves { subgroup::make_barriers_uniform(it.module, it.b) } else { Ok(()) }
}

/// Gives each lane its own branches, where no lane can tell the difference.
pub(crate) fn separate_lanes(it: &mut Compilation) {
    if it.guests.rdna2.lanes_are_separate {
        return;
    }
    // A waterfall loop serves its lanes one after another, and the proof takes no account of the order of accesses.
    let ops = it.module.entry.ops();
    let may_order_lanes =
        ops.contains(Op::Shuffle) && ops.contains(Op::Loop) && subgroup::has_unordered_accesses(it.module);
    let rdna2 = &mut it.guests.rdna2;
    rdna2.lanes_are_separate =
        !may_order_lanes && rdna2.choices.launched_lanes.is_none() && separate::separate_lanes(it.module, it.b);
}

/// Runs the lanes that hold no vertex or pixel, in a program that may read them. The lifter must first set those apart.
pub(crate) fn run_spare_lanes(it: &mut Compilation) -> Outcome {
    let rdna2 = &mut it.guests.rdna2;
    let launched = &mut rdna2.choices.launched_lanes;
    if let Some(launched) = *launched {
        spare_lanes::run_spare_lanes(it.module, it.b, launched);
        return Outcome::Continue;
    }
    *launched = spare_lanes::lanes_to_launch(it.module, &rdna2.notes);
    if launched.is_some() { Outcome::LiftAgain } else { Outcome::Continue }
}

/// Launches a kernel whose lanes must stay together as whole waves.
pub(crate) fn pack_waves(it: &mut Compilation) {
    if !it.guests.rdna2.lanes_are_separate {
        pack_waves::pack_waves(it.module, it.b, &it.host);
    }
}

/// Lets such waves run on a host that is narrower still.
pub(crate) fn exchange_through_memory(it: &mut Compilation) -> Result<(), Error> {
    if it.guests.rdna2.lanes_are_separate {
        return Ok(());
    }
    subgroup::exchange_through_memory(it.module, it.b, &it.host)
}

/// Checks, now that dead code is gone, that no input is both interpolated by the host and read at its vertices.
pub(crate) fn check_interpolation(it: &mut Compilation) -> Outcome {
    let rdna2 = &mut it.guests.rdna2;
    if !rdna2.choices.interpolation.fits(&it.module.entry) {
        return Outcome::LiftAgain;
    }
    let reads_weights = it.module.entry.ops().meets(OpSet::of(&[Op::Barycentric, Op::LinearBarycentric]));
    if rdna2.reads_displaced_weights && reads_weights {
        it.module.lose(it.program.entry, "weights at a sample or at the centroid are taken at the pixel's centre");
    }
    Outcome::Continue
}
