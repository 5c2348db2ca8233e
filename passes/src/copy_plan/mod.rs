//! Recognises copy and fill kernels by what they do, and writes the plan from which a host works out
//! each dispatch's byte ranges.
//!
//! Recognition only decides that a plan is worth keeping. The plan is the kernel's own integer
//! arithmetic, and the host's evaluator declines whatever it cannot prove of one dispatch.

mod recognise;
mod slice;
mod write;

use shaderlift_host::reflection::{Kernel, PlanStep};
use shaderlift_ir::{Module, Stage};

pub use self::slice::{SharedSteps, Slicer};

/// What the reflection says of a copy or fill kernel. The default is that of any other shader.
#[derive(Clone, Debug, Default)]
pub struct CopyPlan {
    /// What kind of kernel it is.
    pub kernel: Kernel,
    /// Its arithmetic, for the host to evaluate.
    pub steps: Vec<PlanStep>,
}

/// Changes nothing. It must run while global accesses are still at guest addresses.
pub fn plan_copy(module: &Module) -> CopyPlan {
    let (Stage::Compute { size }, None) = (module.stage, &module.staged) else { return CopyPlan::default() };
    let plan = || {
        let kernel = recognise::kernel(module)?;
        Some(CopyPlan { kernel, steps: write::steps(module, size)? })
    };
    plan().unwrap_or_default()
}
