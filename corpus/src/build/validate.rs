//! `--validate`: an outside tool's verdict on each output.

use shaderlift_compiler::{Target, ValidationError};

use crate::translate::Failure;
use crate::{Error, Result};

pub struct Validator {
    version: String,
    tool: Box<dyn shaderlift_compiler::Validator>,
}

impl Validator {
    /// Fails if the target's tool is not installed, so that nothing passes for valid unchecked.
    pub fn find(target: Target) -> Result<Self> {
        let tool = target.backend().validator().map_err(refused)?;
        Ok(Self { version: tool.version(), tool })
    }

    /// Verdicts are cached by the tool's version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The outer error is the tool's failure to run, which says nothing about the code and must not be cached.
    pub fn judge(&self, code: &[u8]) -> Result<Result<(), Failure>> {
        match self.tool.check(code) {
            Ok(()) => Ok(Ok(())),
            Err(ValidationError::Invalid(message)) => Ok(Err(Failure::detailed("the output is not valid", &message))),
            Err(ValidationError::ToolFailed(why)) => Err(refused(why)),
        }
    }
}

fn refused(why: impl ToString) -> Error {
    Error::Refused(why.to_string())
}
