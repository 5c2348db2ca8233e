//! MSL as a target of the compiler.

use shaderlift_backend::{Backend, Emit, LibraryParts, TargetPass, ValidationError, Validator};
use shaderlift_host::Reflection;
use shaderlift_passes::{Error, HostCaps, Options, Subgroups};

use crate::validate::Checker;
use crate::{Emitter, legalize, patch};

/// The lanes of a SIMD-group.
pub(crate) const SIMD_WIDTH: u32 = 32;

/// The Metal Shading Language, as UTF-8 source.
pub struct Msl;

impl Backend for Msl {
    fn name(&self) -> &'static str {
        "msl"
    }

    fn extension(&self) -> &'static str {
        "metal"
    }

    fn is_text(&self) -> bool {
        true
    }

    fn parts(&self) -> LibraryParts {
        LibraryParts::MSL
    }

    fn source_digest(&self) -> &'static str {
        env!("SOURCE_DIGEST")
    }

    fn host(&self, options: &Options) -> HostCaps {
        HostCaps {
            subgroups: Subgroups::fixed(SIMD_WIDTH),
            keeps_lanes_together: true,
            // Section 6.10.1 of Metal's specification promises this of Apple silicon.
            counts_exits_at_barriers: true,
            // Metal has no doubles, and their emulation is exact.
            keeps_double_denormals: Some(true),
            viewport_masks: false,
            corner_inputs: options.metal.has_corner_inputs(),
            tessellates: false,
            ..HostCaps::default()
        }
    }

    fn passes(&self) -> &'static [TargetPass] {
        legalize::PASSES
    }

    fn emitter(&self) -> Box<dyn Emit> {
        Box::new(Emitter::default())
    }

    fn check_patch(&self, replaced: &[u8], patch: &[u8], reflection: &mut Reflection) -> Result<(), Error> {
        patch::check_patch(replaced, patch, reflection).map_err(Error::invalid)
    }

    fn validator(&self) -> Result<Box<dyn Validator>, ValidationError> {
        Ok(Box::new(Checker::find()?))
    }

    fn text(&self, code: &[u8]) -> Result<String, ValidationError> {
        Ok(String::from_utf8_lossy(code).into_owned())
    }
}
