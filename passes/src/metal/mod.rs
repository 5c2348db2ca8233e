//! What Metal lacks, made from what it has: exactly, but for clocks and viewport masks.

mod shared_spill;
mod wide_atomics;

use shaderlift_host::reflection::{Features, Reflection};
use shaderlift_ir::{Builder, Module, Op, Space, Type, Value};

use crate::optional::{fit_viewport_masks, stop_clocks};
use crate::{Refusal, soften_doubles};

/// Whether [`fit_metal`] would change the module. Most modules need no copy of their own for Metal.
pub fn needs_fitting_for_metal(module: &Module) -> bool {
    module.has_viewport_mask
        || module.entry.ops().contains(Op::Clock)
        || shared_spill::is_needed(module)
        || module.functions().any(|function| function.makes(Type::F64) || wide_atomics::is_needed(function))
}

/// Also brings the module's `reflection` up to date.
pub fn fit_metal(module: &mut Module, b: &Builder, reflection: &mut Reflection) -> Result<(), Refusal> {
    fit_viewport_masks(module, b, false);
    stop_clocks(module, b);
    soften_doubles(module, b)?;
    reflection.needs.features.set(Features::DEVICE_LOCK, wide_atomics::lower_wide_atomics(module, b)?);
    reflection.launch.scratch_bytes = shared_spill::spill_shared(module, b)?;
    reflection.launch.shared_bytes = module.shared_bytes;
    Ok(())
}

/// A device address that the host gives in the root block.
fn root_address(b: &Builder, offset: u32) -> Value {
    let [low, high] = [0, 4].map(|word| b.read(Space::Root, Type::I32, offset + word));
    b.pack(low, high)
}
