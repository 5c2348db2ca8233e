//! The passes that only Vulkan needs.

mod constant_checks;
mod fetch_bounds;
mod idle_loads;
mod narrow_accesses;

pub(crate) use fetch_bounds::robustness_for;
use shaderlift_backend::{Legalization, TargetPass};
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Module, Type};
use shaderlift_passes::memory::NativeAtomics;
use shaderlift_passes::{Error, Options, float, memory};

pub(crate) static PASSES: &[TargetPass] = &[
    TargetPass::new("check_storage_bounds", check_storage_bounds).when(memory::has_storage),
    TargetPass::new("drop_constant_checks", drop_constant_checks).when(constant_checks::is_needed),
    TargetPass::new("check_fetch_bounds", check_fetch_bounds).when(fetch_bounds::is_needed),
    TargetPass::new("lower_wide_atomics", lower_wide_atomics).when(lacks_wide_atomics),
    TargetPass::new("spill_shared", spill_shared).when(exceeds_shared_memory),
    TargetPass::new("widen_halves", |it| float::widen_halves(it.module, it.b, &it.options.host))
        .when(|module, options| float::needs_widening(module, &options.host)),
    TargetPass::new("soften_doubles", |it| float::soften_doubles(it.module, it.b)).when(lacks_doubles),
    TargetPass::new("soften_halves", |it| float::soften_halves(it.module, it.b)).when(lacks_halves),
    TargetPass::new("widen_narrow_accesses", widen_narrow_accesses).when(narrow_accesses::is_needed),
    TargetPass::new("avoid_idle_loads", |it| idle_loads::avoid_idle_loads(it.module, it.b)).when(idle_loads::is_needed),
];

/// The emitter declares shared memory at several widths for a 64-bit atomic.
const WIDE_SHARED_ATOMICS: Features = Features::SHARED_INT64_ATOMICS.union(Features::SHARED_LAYOUT);

fn check_storage_bounds(Legalization { module, b, options, reflection }: Legalization) -> Result<(), Error> {
    if !options.host.is_described || !options.host.features.contains(Features::ROBUST_BUFFERS2) {
        return memory::check_storage_bounds(module, b);
    }
    reflection.needs.features |= Features::ROBUST_BUFFERS2;
    memory::place_storage_accesses(module, b);
    Ok(())
}

fn drop_constant_checks(Legalization { module, b, reflection, .. }: Legalization) -> Result<(), Error> {
    if constant_checks::drop_constant_checks(module, b) {
        reflection.needs.features |= Features::ROBUST_BUFFERS2;
    }
    Ok(())
}

fn check_fetch_bounds(Legalization { module, b, options, .. }: Legalization) -> Result<(), Error> {
    fetch_bounds::check_fetch_bounds(module, b, options.host.features);
    Ok(())
}

fn lacks_wide_atomics(module: &Module, options: &Options) -> bool {
    !options.host.features.contains(Features::BUFFER_INT64_ATOMICS | WIDE_SHARED_ATOMICS)
        && memory::has_wide_atomics(module)
}

fn lower_wide_atomics(Legalization { module, b, options, reflection }: Legalization) -> Result<(), Error> {
    let native = |needed| if options.host.features.contains(needed) { NativeAtomics::All } else { NativeAtomics::None };
    let in_device = native(Features::BUFFER_INT64_ATOMICS);
    let takes_device_lock = memory::lower_wide_atomics(module, b, in_device, native(WIDE_SHARED_ATOMICS))?;
    reflection.needs.features.set(Features::DEVICE_LOCK, takes_device_lock);
    Ok(())
}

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
