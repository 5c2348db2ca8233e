//! `--validate`: an outside tool's verdict on each output.

use std::process::Command;

use shaderlift_compiler::Target;
use shaderlift_msl::{self as msl, Checker};
use shaderlift_spirv as spirv;

use crate::translate::Failure;
use crate::{Error, Result};

pub struct Validator {
    version: String,
    /// None for SPIR-V.
    msl: Option<Checker>,
}

impl Validator {
    /// Fails if the target's tool is not installed, so that nothing passes for valid unchecked.
    pub fn find(target: Target) -> Result<Self> {
        if target == Target::Msl {
            let checker = Checker::find().map_err(refused)?;
            return Ok(Self { version: checker.version(), msl: Some(checker) });
        }
        let output = Command::new("spirv-val").arg("--version").output();
        let output = output.map_err(|why| refused(spirv::ValidationError::NoValidator(why.to_string())))?;
        Ok(Self { version: String::from_utf8_lossy(&output.stdout).into_owned(), msl: None })
    }

    /// Verdicts are cached by the tool's version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The outer error is the tool's failure to run, which says nothing about the code and must not be cached.
    pub fn judge(&self, code: &[u8]) -> Result<Result<(), Failure>> {
        let message = match &self.msl {
            Some(checker) => match checker.check(code) {
                Ok(()) => return Ok(Ok(())),
                Err(msl::ValidationError::Invalid(message)) => message,
                Err(error) => return Err(refused(error)),
            },
            None => match spirv::validate(code) {
                Ok(()) => return Ok(Ok(())),
                Err(spirv::ValidationError::Invalid(message)) => message,
                Err(error) => return Err(refused(error)),
            },
        };
        Ok(Err(Failure::detailed("the output is not valid", &message)))
    }
}

fn refused(why: impl ToString) -> Error {
    Error::Refused(why.to_string())
}
