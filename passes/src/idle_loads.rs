//! lavapipe makes a load whose address is the same in all lanes even when no lane is active, as at the end of a loop
//! that walks a list to its null pointer. In direct mode that would end its process, so the address is made to look
//! as if it differed by lane.

use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Function, Module, Op, Space, Stage, System, Type, rewrite};

use crate::helpers::change_functions;
use crate::{Options, RawMemory, Refusal};

pub fn avoid_idle_loads(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Refusal> {
    let varying = match module.stage {
        Stage::Compute { .. } => System::LocalIndex,
        Stage::Vertex => System::VertexIndex,
        Stage::TessControl { .. } => System::Invocation,
        Stage::TessEval(_) => System::TessCoord(0),
        Stage::Geometry(_) => System::PrimitiveId,
        Stage::Fragment(_) => System::FragCoord(0),
    };
    let is_at_risk = options.idle_lanes_load && options.raw_memory == RawMemory::Direct && module.raw_memory.reads;
    change_functions(
        module,
        |function: &Function| is_at_risk && function.ops().contains(Op::Loop),
        |function, _| {
            rewrite(function, b, |r, value| {
                let inst = Some(&r.old[value])
                    .filter(|inst| matches!(inst.op, Op::Read | Op::Load) && inst.space() == Some(Space::Host))?;
                // No window has 2^63 bytes, which the device cannot know.
                let zero = b.shr_u(b.read(Space::Root, Type::I32, root::WINDOW_BYTES + 4), 31);
                let nothing = b.and(b.cast(b.system(varying), Type::I32), zero);
                Some(b.inst(inst.op, inst.ty, inst.immediate, &[b.iadd(r.arg(value, 0), b.zext(nothing))]))
            });
        },
    )
}
