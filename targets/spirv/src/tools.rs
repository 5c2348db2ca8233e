//! Outside readers of SPIR-V: the validator and the disassembler.

use rspirv::binary::Disassemble;
use spirv_tools::val::{Validator, ValidatorOptions};

/// Why a module did not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValidationError {
    #[error("spirv-val could not be run ({0}); install SPIRV-Tools and put it on the PATH")]
    NoValidator(String),
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
}

/// Checks a module against Vulkan 1.3 with `spirv-val`.
pub fn validate(bytes: &[u8]) -> Result<(), ValidationError> {
    let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let validator = spirv_tools::val::create(Some(spirv_tools::TargetEnv::Vulkan_1_3));
    let options = ValidatorOptions { uniform_buffer_standard_layout: true, ..ValidatorOptions::default() };
    validator.validate(words, Some(options)).map_err(|error| {
        let message =
            error.diagnostic.as_ref().map_or_else(|| error.to_string(), |diagnostic| diagnostic.message.clone());
        let first_line = message.lines().next().unwrap_or_default().to_owned();
        // The crate reports a missing program and an invalid module alike.
        match std::process::Command::new("spirv-val").arg("--version").output() {
            Ok(_) => ValidationError::Invalid(first_line),
            Err(why) => ValidationError::NoValidator(why.to_string()),
        }
    })
}

/// A module as text, an instruction a line.
pub fn disassemble(bytes: &[u8]) -> Result<String, ValidationError> {
    let mut module = rspirv::dr::load_bytes(bytes).map_err(|why| ValidationError::Invalid(why.to_string()))?;
    module.header = None;
    Ok(module.disassemble() + "\n")
}
