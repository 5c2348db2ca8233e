//! An outside tool's verdict on a target's code, for `--validate` and for hand patches.

use shaderlift_compiler::{Target, ValidationError};

use crate::{Error, Failure, Result};

/// The validator of one target, as it was found on this machine.
pub struct Validator {
    version: String,
    tool: Box<dyn shaderlift_compiler::Validator>,
}

impl Validator {
    /// Fails if the target's tool is not installed, so that nothing passes for valid unchecked.
    pub fn find(target: Target) -> Result<Self> {
        let tool = target.backend().validator().map_err(|why| Error::Refused(why.to_string()))?;
        Ok(Self { version: tool.version(), tool })
    }

    /// The tool's version, by which its verdicts are cached.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The inner result is the tool's verdict. The outer error means that it gave none, and must not be cached.
    pub fn judge(&self, code: &[u8]) -> Result<Result<(), Failure>> {
        match self.tool.check(code) {
            Ok(()) => Ok(Ok(())),
            Err(ValidationError::Invalid(message)) => Ok(Err(Failure::detailed("the output is not valid", &message))),
            Err(ValidationError::ToolFailed(why)) => Err(Error::Refused(why)),
        }
    }
}
