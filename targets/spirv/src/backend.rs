//! SPIR-V as a target of the compiler.

use shaderlift_backend::{Backend, Emit, LibraryParts, TargetPass, ValidationError, Validator};
use shaderlift_host::Reflection;
use shaderlift_passes::{Error, HostCaps, Options};

use crate::tools::SpirvVal;
use crate::{Emitter, legalize, patch, tools};

/// SPIR-V for Vulkan 1.3, as little-endian words.
pub struct Spirv;

impl Backend for Spirv {
    fn name(&self) -> &'static str {
        "spirv"
    }

    fn extension(&self) -> &'static str {
        "spv"
    }

    fn is_text(&self) -> bool {
        false
    }

    fn parts(&self) -> LibraryParts {
        LibraryParts::SPIRV
    }

    fn source_digest(&self) -> &'static str {
        env!("SOURCE_DIGEST")
    }

    fn host(&self, options: &Options) -> HostCaps {
        options.host.clone()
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
        Ok(Box::new(SpirvVal::find()?))
    }

    fn text(&self, code: &[u8]) -> Result<String, ValidationError> {
        tools::disassemble(code)
    }
}
