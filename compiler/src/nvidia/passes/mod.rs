//! The passes that only NVIDIA's guests need. The compiler's `pipeline/table.rs` gives their order.

mod patch_barriers;

use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Module, Op, Stage, Value, splice};
use shaderlift_passes::resources;

pub(crate) use self::patch_barriers::restore_patch_barriers;
use super::abi::Driver;
use super::stage;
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
    geometry.input = stage::inferred_input(&it.module.entry);
    nvidia.inferred_input = Some(geometry.input);
    if stage::counts_vertices(&it.module.entry) { Outcome::LiftAgain } else { Outcome::Continue }
}

/// Turns the outermost warp barriers of a task or mesh shader into barriers of the whole group.
///
/// Such a group is one warp on the guest, so the two mean the same there. A group barrier asks nothing of the host's
/// subgroups, but it is only allowed where every thread reaches it, which is why the nested ones stay.
pub(crate) fn widen_barriers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if module.meshing.is_none() || !function.ops().contains(Op::WarpBarrier) {
        return;
    }
    let regions = Regions::of(function);
    let outermost: Vec<Value> = function.values_of(Op::WarpBarrier).filter(|&it| regions.is_outermost(it)).collect();
    splice(&mut module.entry, b, &outermost, |_| b.barrier());
}

/// Binds the global accesses whose addresses come from the driver's tables of storage buffers.
pub(crate) fn bind_buffers(it: &mut Compilation) {
    let tables: Vec<_> = Driver::of(it.program).buffer_tables().collect();
    resources::bind_buffers(it.module, it.b, &tables);
}
