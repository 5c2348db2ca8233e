//! The passes that only Vulkan needs.

mod idle_loads;

use shaderlift_backend::{Legalization, TargetPass};
use shaderlift_ir::Module;
use shaderlift_passes::{Error, Options, memory};

pub(crate) static PASSES: &[TargetPass] = &[
    TargetPass::new("check_storage_bounds", |it| memory::check_storage_bounds(it.module, it.b))
        .when(memory::has_storage),
    TargetPass::new("spill_shared", spill_shared).when(exceeds_shared_memory),
    TargetPass::new("avoid_idle_loads", |it| idle_loads::avoid_idle_loads(it.module, it.b)).when(idle_loads::is_needed),
];

/// A task or mesh shader has no scratch memory to spill to, so it keeps its shared memory.
fn exceeds_shared_memory(module: &Module, options: &Options) -> bool {
    module.shared_bytes > options.host.max_shared_bytes && module.meshing.is_none()
}

fn spill_shared(Legalization { module, b, reflection, .. }: Legalization) -> Result<(), Error> {
    reflection.launch.scratch_bytes = memory::spill_shared(module, b)?;
    Ok(())
}
