//! The passes that only Metal needs, and its emitter.

use shaderlift_host::reflection::{Builtins, Loss, Reflection};
use shaderlift_ir::{Builder, Module};
use shaderlift_msl::{Emitter, Workarounds};
use shaderlift_passes::{self as passes, Options};

use crate::Error;

/// `module` is left as it is, for the other targets.
pub(crate) fn emit<'a>(
    emitter: &'a mut Emitter,
    module: &Module,
    b: &Builder,
    options: &Options,
    reflection: &mut Reflection,
) -> Result<&'a [u8], Error> {
    let mut fitted = passes::needs_fitting_for_metal(module).then(|| module.clone());
    if let Some(fitted) = &mut fitted {
        passes::fit_metal(fitted, b, reflection)?;
        let losses = fitted.losses.iter().skip(module.losses.len());
        reflection.losses.extend(losses.map(|loss| Loss::new(Some(loss.offset), &*loss.what)));
        if reflection.interface.writes.contains(Builtins::VIEWPORT_MASK) {
            reflection.interface.writes.set(Builtins::VIEWPORT_MASK, false);
            reflection.interface.writes |= Builtins::VIEWPORT;
        }
    }
    let workarounds = Workarounds { ballot_by_or: options.metal_ballot_by_or, pin_breaks: options.metal_pin_breaks };
    emitter
        .emit(fitted.as_ref().unwrap_or(module), reflection, workarounds)
        .map_err(|unsupported| unsupported.offset.into_iter().fold(Error::new(unsupported.to_string()), Error::at))
}
