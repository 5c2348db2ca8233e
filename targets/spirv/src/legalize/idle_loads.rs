//! Keeps a software device from making a load for which no lane is active.
//!
//! lavapipe makes a load whose address is the same in all lanes even when no lane is active. That happens at the end of
//! a loop that walks a list to its null pointer, and in direct mode it would end the process. This pass adds a zero to
//! each such address, which the device can neither prove to be zero nor prove to be the same in all lanes.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Function, Module, Op, Space, Stage, System, Type, rewrite};
use shaderlift_passes::{Error, Options, RawMemory};

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    options.host.idle_lanes_load
        && options.game.raw_memory == RawMemory::Direct
        && module.raw_memory.reads
        && module.functions().any(has_loop)
}

fn has_loop(function: &Function) -> bool {
    function.ops().contains(Op::Loop)
}

pub(super) fn avoid_idle_loads(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let per_lane = match module.stage {
        Stage::Compute { .. } => System::LocalIndex,
        Stage::Vertex => System::VertexIndex,
        Stage::TessControl { .. } => System::Invocation,
        Stage::TessEval(_) => System::TessCoord(0),
        Stage::Geometry(_) => System::PrimitiveId,
        Stage::Fragment(_) => System::FragCoord(0),
    };
    for function in module.functions_mut().filter(|function| has_loop(function)) {
        rewrite(function, b, |r, value| {
            let inst = &r.old[value];
            if !matches!(inst.op, Op::Read | Op::Load) || inst.space() != Some(Space::Host) {
                return None;
            }
            // No window has 2^63 bytes, which the device cannot know.
            let zero = b.shr_u(b.read(Space::Root, Type::I32, root::WINDOW_BYTES + 4), 31);
            let per_lane_zero = b.and(b.cast(b.system(per_lane), Type::I32), zero);
            let address = b.iadd(r.arg(value, 0), b.zext(per_lane_zero));
            Some(b.inst(inst.op, inst.ty, inst.immediate, &[address]))
        });
    }
    Ok(())
}
