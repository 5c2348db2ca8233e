//! `--validate`: an outside tool's verdict on each output.

use std::io::Write;
use std::process::{Command, Stdio};

use shaderlift_compiler::Target;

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
        let output = Command::new("spirv-val").arg("--version").output().map_err(cannot_run)?;
        Ok(Self { version: String::from_utf8_lossy(&output.stdout).into_owned() })
    }

    /// Verdicts are cached by the tool's version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The outer error is the tool's failure to run, which says nothing about the code and must not be cached.
    pub fn judge(&self, code: &[u8]) -> Result<Result<(), Failure>> {
        let mut command = Command::new("spirv-val");
        command.args(["--target-env", "vulkan1.3", "--scalar-block-layout", "-"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map_err(cannot_run)?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(code)).map_err(cannot_run)?;
        let output = child.wait_with_output().map_err(cannot_run)?;
        let message = String::from_utf8_lossy(&output.stderr);
        Ok(if output.status.success() {
            Ok(())
        } else {
            Err(Failure::detailed("the output is not valid", message.trim()))
        })
    }
}

fn cannot_run(error: std::io::Error) -> Error {
    Error::Refused(format!("--validate needs spirv-val (from SPIRV-Tools) on PATH: {error}"))
}
