//! What Metal lacks, made from what it has: exactly, unless a loss says otherwise.

mod stages;
mod wide_atomics;

use shaderlift_host::abi::metal::MAX_SHARED_BYTES;
use shaderlift_host::reflection::{Builtins, Features, FragmentFlags, Loss, Reflection};
use shaderlift_ir::{Builder, Module, Op, Stage, Type};

use crate::optional::{fit_viewport_masks, stop_clocks};
use crate::state::apply_logic_op;
use crate::{Options, Refusal, soften_doubles};

/// Whether [`fit_metal`] would change the module. Most modules need no copy of their own for Metal.
pub fn needs_fitting_for_metal(module: &Module, options: &Options) -> bool {
    module.has_viewport_mask
        || stages::is_needed(module, options)
        || needs_logic_ops(module, options)
        || module.entry.ops().contains(Op::Clock)
        || module.shared_bytes > MAX_SHARED_BYTES
        || module.functions().any(|function| function.makes(Type::F64) || wide_atomics::is_needed(function))
}

fn needs_logic_ops(module: &Module, options: &Options) -> bool {
    options.logic_ops && matches!(module.stage, Stage::Fragment(_))
}

/// Also brings the module's `reflection` up to date.
pub fn fit_metal(
    module: &mut Module,
    b: &Builder,
    options: &Options,
    reflection: &mut Reflection,
) -> Result<(), Refusal> {
    let known_losses = module.losses.len();
    fit_viewport_masks(module, b, false);
    if reflection.interface.writes.contains(Builtins::VIEWPORT_MASK) {
        reflection.interface.writes -= Builtins::VIEWPORT_MASK;
        reflection.interface.writes |= Builtins::VIEWPORT;
    }
    stages::fit_stage(module, b, options, reflection)?;
    if needs_logic_ops(module, options) {
        let has_one_target = reflection.interface.fragment.contains(FragmentFlags::DUAL_SOURCE);
        apply_logic_op(module, b, if has_one_target { 1 } else { 8 })?;
    }
    stop_clocks(module, b);
    soften_doubles(module, b)?;
    reflection.needs.features.set(Features::DEVICE_LOCK, wide_atomics::lower_wide_atomics(module, b)?);
    reflection.launch.scratch_bytes = crate::spill_shared(module, b, MAX_SHARED_BYTES)?;
    reflection.launch.shared_bytes = module.shared_bytes;
    let losses = module.losses.iter().skip(known_losses);
    reflection.losses.extend(losses.map(|loss| Loss::new(Some(loss.offset), &*loss.what)));
    Ok(())
}
