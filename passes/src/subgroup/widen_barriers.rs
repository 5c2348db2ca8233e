//! Turns a kernel's warp barriers into barriers of the whole group, which ask nothing of the host's subgroups.
//!
//! A group barrier orders all that a warp barrier does, but every thread must reach it, so the kernel may have to be
//! [predicated](super::uniform_barriers). That is done where it is cheap, and wherever the host's subgroups are too
//! narrow to hold a warp. A kernel that exchanges values between lanes needs whole warps anyway, and is left alone.

use shaderlift_ir::analysis::{Analysis, Facts, Regions, solve};
use shaderlift_ir::{Builder, Function, Module, Op, Space, Stage, Value, splice};

use super::EXCHANGES;
use super::uniform_barriers::BarrierSites;
use crate::{Error, Host};

/// Widens all the warp barriers of the entry function, or none.
pub fn widen_warp_barriers(module: &mut Module, b: &Builder, host: &Host) -> Result<(), Error> {
    let function = &module.entry;
    let Stage::Compute { size } = module.stage else { return Ok(()) };
    let barriers: Vec<Value> = function.values_of(Op::WarpBarrier).collect();
    if barriers.is_empty() {
        return Ok(());
    }
    let threads: u32 = size.iter().product();
    let is_one_warp = threads <= module.lanes;
    let sites = BarrierSites::of(module, &barriers);
    let is_free = is_one_warp && sites.is_none();
    if !is_free && module.functions().any(|function| function.ops().meets(EXCHANGES)) {
        return Ok(());
    }

    let regions = Regions::of(function);
    let is_in_loop = |&barrier: &Value| regions.innermost_loop(barrier).is_some();
    let is_cheap =
        !sites.as_ref().is_some_and(|sites| sites.has_loop) && (is_one_warp || !barriers.iter().any(is_in_loop));
    // The warp that a polling one waits for could be held at a barrier for ever.
    let polling_loop = polling_loop(function).filter(|_| !is_one_warp);
    if !is_cheap || polling_loop.is_some() || (!is_one_warp && may_wait_for_memory(function)) {
        let warp = module.lanes.min(threads);
        if host.ask(|host| *host.subgroups.sizes(module.stage, module.lanes).start() >= warp) {
            return Ok(());
        }
    }
    match (polling_loop, sites) {
        (Some(header), _) => {
            module
                .lose(function[header].offset, "a warp's accesses may lose their order, since the host is too narrow");
            splice(&mut module.entry, b, &barriers, |barrier| barrier);
        }
        (None, Some(sites)) => sites.predicate(module, b)?,
        (None, None) => splice(&mut module.entry, b, &barriers, |_| b.barrier()),
    }
    Ok(())
}

/// A loop that can only be ended by another warp, since it carries no value and writes nothing.
fn polling_loop(function: &Function) -> Option<Value> {
    function.values_of(Op::Loop).find(|&header| {
        let body = &function.body()[function.join(header)..function.partner(header)];
        let writes = |&value: &Value| matches!(function[value].op, Op::Store | Op::ImageStore | Op::Barrier);
        let repeats = |&value: &Value| function[value].op == Op::Continue;
        function.edge(header).phis.is_empty() && body.iter().any(repeats) && !body.iter().any(writes)
    })
}

/// Whether some loop without a barrier reads what other warps write, and branches on such a value. That is any loop that
/// could be polling, also one that counts its tries.
fn may_wait_for_memory(function: &Function) -> bool {
    if !function.ops().contains(Op::Loop) {
        return false;
    }
    let analysis = FromOtherWarps(function);
    let depends = solve(function, &analysis);
    function.values_of(Op::Loop).any(|header| {
        let body = &function.body()[function.join(header)..function.partner(header)];
        body.iter().any(|&value| analysis.is_source(value))
            && body.iter().any(|&value| function[value].op == Op::If && depends[value])
            && body.iter().all(|&value| function[value].op != Op::Barrier)
    })
}

/// Finds the values that are computed from memory which another warp may change.
struct FromOtherWarps<'a>(&'a Function);

impl FromOtherWarps<'_> {
    fn is_source(&self, value: Value) -> bool {
        let inst = &self.0[value];
        match inst.op {
            Op::Atomic | Op::ImageAtomic | Op::Invoke => true,
            Op::Load => inst.access().is_some_and(|access| access.coherent || access.space == Space::Shared),
            Op::ImageLoad => self.0.image_access(value).coherent,
            _ => false,
        }
    }
}

impl Analysis for FromOtherWarps<'_> {
    type Fact = bool;
    const UNREACHED: bool = false;
    const UNKNOWN: bool = true;

    fn transfer(&self, value: Value, depends: &Facts<bool>) -> bool {
        self.is_source(value) || self.0.operands(value).iter().any(|&operand| depends[operand])
    }
}
