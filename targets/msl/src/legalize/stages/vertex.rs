//! Turns a vertex shader into a kernel, with a thread for each vertex or index of each instance.
//!
//! Metal has no vertex function before tessellation or a mesh function. A kernel has no attributes and no outputs, so it
//! fetches the former from memory and stores the latter in a record when it ends. Its vertex and
//! instance numbers follow from the thread's. Each thread writes a record of its own, so none waits for another.

use shaderlift_host::abi::root::{self, staged};
use shaderlift_host::reflection::{Assumption, AssumptionKind, Reflection, StagedFunction};
use shaderlift_ir::{Builder, Immediate, Module, Op, Rewriter, Space, System, Type, Value};
use shaderlift_passes::draw_state::fetch_attributes;
use shaderlift_passes::staged::{Counts, Layout};
use shaderlift_passes::support::epilogue::{TrackedOutputs, append_epilogue, slots_of};
use shaderlift_passes::support::words::{divide, root_word};
use shaderlift_passes::{Error, Options};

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

    let counts = Counts::read(b);
    let number = take_vertex(b, counts);
    let (instance, vertex) = divide(b, number, counts.vertices);
    store_outputs(module, b, number, reflection, |r, value| match r.old[value].immediate {
        Immediate::System(System::VertexIndex) => Some(b.iadd(counts.first_vertex, vertex)),
        Immediate::System(System::InstanceIndex) => Some(b.iadd(counts.first_instance, instance)),
        Immediate::System(System::BaseVertex) => Some(counts.first_vertex),
        Immediate::System(System::BaseInstance) => Some(counts.first_instance),
        Immediate::System(System::DrawIndex) => Some(root_word(b, root::DRAW_INDEX)),
        _ => {
            let inst = &r.old[value];
            let is_base =
                inst.space() == Some(Space::Root) && r.old.constant(inst.arg(0)) == Some(root::BASE_VERTEX.into());
            is_base.then_some(counts.base_vertex)
        }
    });
    Ok(())
}

/// Returns the number of this thread's vertex. A thread that has none ends.
pub(super) fn take_vertex(b: &Builder, counts: Counts) -> Value {
    let (number, is_idle) = item(b, counts, THREADS, b.system(System::LocalIndex));
    b.when(is_idle, || b.ret());
    number
}

/// Rewrites the shader by `replace`, as a kernel that stores its outputs in the record of this number.
pub(super) fn store_outputs(
    module: &mut Module,
    b: &Builder,
    number: Value,
    reflection: &mut Reflection,
    replace: impl Fn(&Rewriter, Value) -> Option<Value>,
) {
    let outputs = TrackedOutputs::new(b, slots_of(&module.entry, Op::Output));
    let layout = Layout::new(&outputs.slots, false);
    let store = || layout.store(b, layout.record(b, staged::OUTPUT, number), |slot| outputs.get(slot, Type::I32));
    append_epilogue(&mut module.entry, b, None, |r, value| replace(r, value).or_else(|| outputs.take(r, value)), store);

    launch_as(StagedFunction::Kernel, THREADS, THREADS, module, reflection);
    reflection.staging.vertex_rows = layout.words();
    reflection.assumptions.push(Assumption::new(AssumptionKind::AsKernel, 0, 1));
}
