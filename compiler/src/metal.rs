//! The passes that only Metal needs, and its emitter.

use shaderlift_host::reflection::Reflection;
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
    let mut fitted = passes::needs_fitting_for_metal(module, options).then(|| module.clone());
    if let Some(fitted) = &mut fitted {
        passes::fit_metal(fitted, b, options, reflection)?;
        crate::pipeline::check(fitted)?;
    }
    let workarounds = Workarounds { ballot_by_or: options.metal_ballot_by_or, pin_breaks: options.metal_pin_breaks };
    emitter
        .emit(fitted.as_ref().unwrap_or(module), reflection, workarounds)
        .map_err(|unsupported| unsupported.offset.into_iter().fold(Error::new(unsupported.to_string()), Error::at))
}
