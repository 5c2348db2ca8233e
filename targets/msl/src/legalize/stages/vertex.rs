//! Turns a vertex shader into a kernel, with a thread for each vertex or index of each instance.
//!
//! Metal has no vertex function before tessellation or a mesh function. A kernel has no attributes and no outputs, so it
//! fetches the former from memory and stores the latter in a [record](super::records) when it ends. Its vertex and
//! instance numbers follow from the thread's. Each thread writes a record of its own, so none waits for another.

use shaderlift_host::abi::root::{self, staged};
use shaderlift_host::reflection::{Assumption, AssumptionKind, Reflection, StagedFunction};
use shaderlift_ir::{Builder, Immediate, Module, Op, System, Type};
use shaderlift_passes::draw_state::fetch_attributes;
use shaderlift_passes::support::epilogue::{TrackedOutputs, append_epilogue, slots_of};
use shaderlift_passes::support::words::{divide, root_word};
use shaderlift_passes::{Error, Options};

use super::records::Layout;
use super::{item, launch_as};

const THREADS: u32 = 64;

pub(super) fn make_kernel(
    module: &mut Module,
    b: &Builder,
    options: &Options,
    reflection: &mut Reflection,
) -> Result<(), Error> {
    if !options.is_on(AssumptionKind::VertexFetch) {
        fetch_attributes(module, b)?;
        reflection.inputs.clear();
        reflection.assumptions.retain(|assumed| assumed.kind != AssumptionKind::AttributeClass);
    }
    let (number, is_idle) = item(b, THREADS, b.system(System::LocalIndex));
    b.when(is_idle, || b.ret());
    let (instance, vertex) = divide(b, number, root_word(b, root::VERTICES));
    let [first_vertex, first_instance] = [staged::FIRST_VERTEX, staged::FIRST_INSTANCE].map(|at| root_word(b, at));

    let outputs = TrackedOutputs::new(b, slots_of(&module.entry, Op::Output));
    let layout = Layout::new(&outputs.slots, false);
    append_epilogue(
        &mut module.entry,
        b,
        None,
        |r, value| match r.old[value].immediate {
            Immediate::System(System::VertexIndex) => Some(b.iadd(first_vertex, vertex)),
            Immediate::System(System::InstanceIndex) => Some(b.iadd(first_instance, instance)),
            Immediate::System(System::BaseVertex) => Some(first_vertex),
            Immediate::System(System::BaseInstance) => Some(first_instance),
            Immediate::System(System::DrawIndex) => Some(root_word(b, root::DRAW_INDEX)),
            _ => outputs.take(r, value),
        },
        || layout.store(b, layout.record(b, staged::OUTPUT, number), |slot| outputs.get(slot, Type::I32)),
    );
    launch_as(StagedFunction::Kernel, THREADS, THREADS, module, reflection);
    reflection.staging.vertex_rows = layout.words();
    reflection.assumptions.push(Assumption::new(AssumptionKind::AsKernel, 0, 1));
    Ok(())
}
