//! The passes that only Vulkan needs.

mod idle_loads;
mod narrow_accesses;

use shaderlift_backend::{Legalization, TargetPass};
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Module, Type};
use shaderlift_passes::{Error, Options, float, memory};

pub(crate) static PASSES: &[TargetPass] = &[
    TargetPass::new("check_storage_bounds", |it| memory::check_storage_bounds(it.module, it.b))
        .when(memory::has_storage),
    TargetPass::new("spill_shared", spill_shared).when(exceeds_shared_memory),
    TargetPass::new("soften_doubles", |it| float::soften_doubles(it.module, it.b)).when(lacks_doubles),
    TargetPass::new("soften_halves", |it| float::soften_halves(it.module, it.b)).when(lacks_halves),
    TargetPass::new("widen_narrow_accesses", widen_narrow_accesses).when(narrow_accesses::is_needed),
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

fn lacks_doubles(module: &Module, options: &Options) -> bool {
    !options.host.features.contains(Features::FLOAT64) && module.functions().any(|function| function.makes(Type::F64))
}

fn lacks_halves(module: &Module, options: &Options) -> bool {
    !options.host.features.contains(Features::FLOAT16) && module.functions().any(|function| function.makes(Type::F16))
}

fn widen_narrow_accesses(Legalization { module, b, options, .. }: Legalization) -> Result<(), Error> {
    narrow_accesses::widen_narrow_accesses(module, b, options.host.features);
    Ok(())
}
