//! Passes for guests whose lanes all run every instruction under a mask, as RDNA2's do.
//!
//! Such a guest builds the *general form*: a whole wave takes each branch, on a vote or a uniform value; writes
//! select by the lane's bit of the mask, and effects are guarded by it. [`separate_lanes`] turns that into
//! per-lane branches where no lane can tell the difference. Where one can, [`fill_waves`] launches whole waves.

mod alignment;
mod bind;
mod copier;
mod distribute;
mod facts;
mod fill;
mod judge;
mod jumps;
mod lockstep;
mod logic;
mod ride;
mod separate;
mod spills;
mod track;
mod uniformity;
mod way;

use shaderlift_ir::{Builder, Function, Op, OpSet, Property, Space, Type, Value};
use shaderlift_passes::optimize;

pub(crate) use self::alignment::align_accesses;
pub(crate) use self::distribute::push_through_phis;
pub(crate) use self::jumps::resolve_jumps;
pub(crate) use self::lockstep::keep_lockstep;
pub(crate) use self::spills::promote_spills;
use super::setup::WaveSetup;
use crate::Error;
use crate::pipeline::{Compilation, Outcome};

/// The private memory of a program that uses some and does not say how much.
const DEFAULT_LOCAL_BYTES: u32 = 4096;

/// Checks which weights each input is interpolated with, and where each image's descriptor comes from.
///
/// They are one pass so that a single new lift corrects both.
pub(crate) fn trace_inputs_and_images(it: &mut Compilation) -> Outcome {
    let rdna2 = &mut it.guests.rdna2;
    let inputs_hold = rdna2.notes.interpolants.settle(it.module, &mut rdna2.choices.interpolation);
    let images_hold = bind::bind(it.module, &rdna2.notes.images, &mut rdna2.choices.images);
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
    rdna2.choices.buffers = bind::list_buffers(&it.module.entry, &rdna2.notes.buffers, it.options, listed)?;
    rdna2.buffer_descriptors = Some(listed.clone());
    Ok(if rdna2.choices.buffers.is_empty() { Outcome::Continue } else { Outcome::LiftAgain })
}

/// Folds the addresses of private memory and of the program's own constants.
///
/// Inside a loop the lifter cannot yet see which descriptors and addresses are constant. The next passes need to.
pub(crate) fn simplify_addresses(it: &mut Compilation) -> Result<(), Error> {
    if it.guests.rdna2.survey.reads_itself || WaveSetup::of(it.program)?.has_scratch() {
        optimize::simplify(it.module, it.b);
    }
    Ok(())
}

/// Declares the constants, the shared memory and the private memory that the module still uses.
pub(crate) fn declare_memory(it: &mut Compilation) -> Result<(), Error> {
    let setup = WaveSetup::of(it.program)?;
    let module = &mut *it.module;
    let reads_data =
        |function: &Function| function.body().iter().any(|&value| function[value].space() == Some(Space::Data));
    if module.functions().any(reads_data) {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        module.data = setup.program.code.chunks(4).map(word).collect();
    }
    if module.entry.has(Property::SharedAccess) {
        module.shared_bytes = setup.shared_bytes.max(4).next_multiple_of(4);
    }
    if module.entry.has(Property::LocalAccess) {
        let is_unstated = setup.local_bytes == 0 && setup.kernel_properties.is_none();
        module.local_bytes =
            if is_unstated { DEFAULT_LOCAL_BYTES } else { setup.local_bytes.max(4).next_multiple_of(4) };
    }
    Ok(())
}

/// Gives each lane its own branches, where no lane can tell the difference.
pub(crate) fn separate_lanes(it: &mut Compilation) {
    it.guests.rdna2.lanes_are_separate = separate::separate_lanes(it.module, it.b);
}

/// Launches a kernel whose lanes must stay together as whole waves.
pub(crate) fn pack_waves(it: &mut Compilation) {
    if !it.guests.rdna2.lanes_are_separate {
        fill::fill_waves(it.module, it.b, it.options);
    }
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

/// Whether the condition holds in any lane of this one's quad.
pub fn any_in_quad(b: &Builder, condition: Value) -> Value {
    let across = |bits: Value, xor: u8| b.or(bits, b.quad_swap(bits, xor));
    b.ine(across(across(b.bool_to_int(condition), 1), 2), 0)
}

/// The lowest lane of a ballot, or 0 if it is empty.
pub fn first_lane(b: &Builder, ballot: Value) -> Value {
    let lowest = match b.ty(ballot) {
        Type::I64 => b.umin(b.find_lsb(b.low(ballot)), b.or(b.find_lsb(b.high(ballot)), 32)),
        _ => b.find_lsb(ballot),
    };
    b.smax(lowest, 0)
}

/// The condition of the ballot, if [`first_lane`] made this value.
fn first_lane_of(function: &Function, lane: Value) -> Option<Value> {
    let steps: [&[Op]; 2] =
        [&[Op::SMax, Op::FindLsb, Op::Ballot], &[Op::SMax, Op::UMin, Op::FindLsb, Op::Low, Op::Ballot]];
    let step = |value: Value, &op: &Op| (function[value].op == op).then(|| function[value].arg(0));
    steps.into_iter().find_map(|ops| ops.iter().try_fold(lane, step))
}

/// Whether a value means nothing to a lane alone: a mask as a number, or what another lane than the first holds.
fn reads_wave(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.op == Op::Ballot || (inst.op == Op::Shuffle && first_lane_of(function, inst.arg(1)).is_none())
}

/// Visits each operand with the position at which it is read, in order. A phi reads on its edges.
fn for_each_use(function: &Function, mut visit: impl FnMut(Value, usize)) {
    for (position, &value) in function.body().iter().enumerate() {
        match function[value].op {
            Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue => {
                let edge = function.edge(value);
                for &phi in edge.phis {
                    visit(function.operands(phi)[edge.number], position);
                }
            }
            Op::Phi => {}
            _ => {
                for &operand in function.operands(value) {
                    visit(operand, position);
                }
            }
        }
    }
}

/// A side table's index.
fn at(value: Value) -> usize {
    value.as_u32() as usize
}
