//! What Metal lacks, made from what it has: exactly, but for clocks and viewport masks.

mod shared_spill;
mod wide_atomics;

use shaderlift_ir::{Builder, Module, Op, Type};

use crate::optional::{fit_viewport_masks, stop_clocks};
use crate::{Refusal, soften_doubles};

/// Whether [`fit_metal`] would change the module. Most modules need no copy of their own for Metal.
pub fn needs_fitting_for_metal(module: &Module) -> bool {
    module.has_viewport_mask
        || module.entry.ops().contains(Op::Clock)
        || shared_spill::is_needed(module)
        || module.functions().any(|function| function.makes(Type::F64) || wide_atomics::is_needed(function))
}

/// Gives the bytes of scratch memory that each group then needs.
pub fn fit_metal(module: &mut Module, b: &Builder) -> Result<u32, Refusal> {
    fit_viewport_masks(module, b, false);
    stop_clocks(module, b);
    soften_doubles(module, b)?;
    let scratch_bytes = shared_spill::spill_shared(module, b)?;
    wide_atomics::split_wide_atomics(module, b)?;
    Ok(scratch_bytes)
}
