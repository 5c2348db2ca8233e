//! `--validate`: an outside tool's verdict on each output.

use std::process::Command;

use shaderlift_compiler::Target;
use shaderlift_spirv::ValidationError;

use crate::translate::Failure;
use crate::{Error, Result};

pub(super) struct Validator {
    version: String,
}

impl Validator {
    /// Fails if the target's tool is not installed, so that nothing passes for valid unchecked.
    pub fn find(target: Target) -> Result<Self> {
        if target != Target::Spirv {
            return Err(Error::Refused(format!("there is no validator for {}; add --target spirv", target.name())));
        }
        let output = Command::new("spirv-val").arg("--version").output();
        let output = output.map_err(|why| Error::Refused(ValidationError::NoValidator(why.to_string()).to_string()))?;
        Ok(Self { version: String::from_utf8_lossy(&output.stdout).into_owned() })
    }

    /// Verdicts are cached by the tool's version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The outer error is the tool's failure to run, which says nothing about the code and must not be cached.
    pub fn judge(&self, code: &[u8]) -> Result<Result<(), Failure>> {
        match shaderlift_spirv::validate(code) {
            Ok(()) => Ok(Ok(())),
            Err(ValidationError::Invalid(message)) => Ok(Err(Failure::detailed("the output is not valid", &message))),
            Err(error) => Err(Error::Refused(error.to_string())),
        }
    }
}
