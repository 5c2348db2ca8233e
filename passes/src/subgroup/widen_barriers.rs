//! Turns a kernel's warp barriers into barriers of the whole group, which ask nothing of the host's subgroups.
//!
//! A group barrier orders all that a warp barrier does, but every thread must reach it, so the kernel may have to be
//! [predicated](super::uniform_barriers). That is done where it is cheap, and wherever the host's subgroups are too
//! narrow to hold a warp. A kernel that exchanges values between lanes needs whole warps anyway, and is left alone.

use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Module, Op, Stage, Value, splice};

use super::EXCHANGES;
use super::polling::polling_loop;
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
    let polling_loop = if is_one_warp { None } else { polling_loop(module, &regions) };
    if !is_cheap || polling_loop.is_some() {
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
