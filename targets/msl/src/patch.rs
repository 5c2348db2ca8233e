//! Checks that a user's own MSL can run under the reflection of the source that it replaces.
//!
//! The host binds resources by that reflection. So a patch may use fewer buffers than the original, but no others.

use shaderlift_host::Reflection;

use crate::stand_in::{Field, Signature};

/// Raises the reflection's language version to the patch's.
pub(crate) fn check_patch(replaced: &[u8], patch: &[u8], reflection: &mut Reflection) -> Result<(), String> {
    let parse = |source: &[u8]| Signature::parse(&String::from_utf8_lossy(source));
    let replaced = parse(replaced)?;
    let patch = parse(patch)?;
    if patch.stage != replaced.stage {
        return Err(format!("it is a {} function, for a {} function", patch.stage, replaced.stage));
    }
    let is_bound = |own: &Field| {
        replaced.parameters.iter().any(|old| (&old.attribute, &old.argument) == (&own.attribute, &own.argument))
    };
    if let Some(buffer) = patch.parameters.iter().find(|own| own.attribute == "buffer" && !is_bound(own)) {
        return Err(format!("it uses buffer {}, which the host does not bind for this shader", buffer.argument));
    }
    reflection.needs.metal_version = reflection.needs.metal_version.max(patch.version);
    Ok(())
}
