//! The passes that only Metal needs. They make what it lacks from what it has: exactly, unless a loss says otherwise.

mod logic_op;
mod patch_id;
mod stages;

use shaderlift_backend::{Legalization, TargetPass};
use shaderlift_host::abi::metal::MAX_SHARED_BYTES;
use shaderlift_host::reflection::{Derivations, Features, FragmentFlags};
use shaderlift_ir::{Module, Op, Stage, Type, Value, splice};
use shaderlift_passes::memory::NativeAtomics;
use shaderlift_passes::{Error, Options, float, memory, resources};

const COLOUR_TARGETS: u8 = 8;

pub(crate) static PASSES: &[TargetPass] = &[
    TargetPass::new("lower_stage", stages::lower_stage).when(stages::is_needed),
    TargetPass::new("find_patch_id", |it| patch_id::find_patch_id(it.module, it.b)).when(patch_id::is_needed),
    TargetPass::new("apply_logic_op", apply_logic_op).when(needs_logic_op),
    TargetPass::new("stop_clocks", stop_clocks).when(|module, _| module.entry.ops().contains(Op::Clock)),
    TargetPass::new("check_storage_bounds", |it| memory::check_storage_bounds(it.module, it.b))
        .when(memory::has_storage),
    TargetPass::new("check_image_stores", check_image_stores)
        .when(|module, _| module.entry.ops().contains(Op::ImageStore)),
    TargetPass::new("soften_doubles", |it| float::soften_doubles(it.module, it.b)).when(has_doubles),
    TargetPass::new("lower_wide_atomics", lower_wide_atomics).when(|module, _| memory::has_wide_atomics(module)),
    TargetPass::new("spill_shared", spill_shared).when(|module, _| module.shared_bytes > MAX_SHARED_BYTES),
];

fn needs_logic_op(module: &Module, options: &Options) -> bool {
    options.game.logic_ops && matches!(module.stage, Stage::Fragment(_))
}

fn has_doubles(module: &Module, _: &Options) -> bool {
    module.functions().any(|function| function.makes(Type::F64))
}

fn apply_logic_op(Legalization { module, b, reflection, .. }: Legalization) -> Result<(), Error> {
    let has_one_target = reflection.interface.fragment.contains(FragmentFlags::DUAL_SOURCE);
    // The operation is made for each target, and for its class. It also replaces the alpha that a test must see.
    reflection.derivations -= Derivations::TARGET_CLASSES | Derivations::DUAL_SOURCE | Derivations::ALPHA_TEST;
    logic_op::apply_logic_op(module, b, if has_one_target { 1 } else { COLOUR_TARGETS })
}

fn check_image_stores(Legalization { module, b, .. }: Legalization) -> Result<(), Error> {
    resources::check_image_stores(module, b);
    Ok(())
}

/// Metal has no clock, so each read gives 0.
fn stop_clocks(Legalization { module, b, .. }: Legalization) -> Result<(), Error> {
    let reads: Vec<Value> = module.entry.values_of(Op::Clock).collect();
    if let Some(&first) = reads.first() {
        module.lose(module.entry[first].offset, "clocks read 0");
    }
    splice(&mut module.entry, b, &reads, |_| b.i64(0));
    Ok(())
}

fn lower_wide_atomics(Legalization { module, b, options, reflection }: Legalization) -> Result<(), Error> {
    let in_device = if options.metal.has_wide_atomics() { NativeAtomics::MinAndMax } else { NativeAtomics::None };
    let takes_device_lock = memory::lower_wide_atomics(module, b, in_device, NativeAtomics::None)?;
    reflection.needs.features.set(Features::DEVICE_LOCK, takes_device_lock);
    Ok(())
}

fn spill_shared(Legalization { module, b, reflection, .. }: Legalization) -> Result<(), Error> {
    reflection.launch.scratch_bytes = memory::spill_shared(module, b)?;
    Ok(())
}
