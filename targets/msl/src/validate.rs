//! Checks a source with Apple's compiler where there is one, and otherwise with clang against the stand-in.

use std::io::Write;
use std::process::{Command, Stdio};

use shaderlift_backend::{ValidationError, Validator};

use crate::stand_in::{Clang, Signature};

/// What checks MSL on this machine. Threads may share it.
#[derive(Debug)]
pub(crate) enum Checker {
    Apple,
    StandIn(Clang),
}

impl Checker {
    pub fn find() -> Result<Self, ValidationError> {
        if apple_compiler().arg("--version").output().is_ok_and(|output| output.status.success()) {
            return Ok(Self::Apple);
        }
        Clang::find().map(Self::StandIn).map_err(could_not_check)
    }
}

impl Validator for Checker {
    fn description(&self) -> String {
        match self {
            Self::Apple => "Apple's Metal compiler".into(),
            Self::StandIn(clang) => {
                format!("{} against a stand-in, not with Apple's compiler", clang.program().display())
            }
        }
    }

    fn version(&self) -> String {
        let mut command = match self {
            Self::Apple => apple_compiler(),
            Self::StandIn(clang) => Command::new(clang.program()),
        };
        let output = command.arg("--version").output().map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&output).lines().next().unwrap_or_default().to_owned()
    }

    fn check(&self, source: &[u8]) -> Result<(), ValidationError> {
        let version = Signature::parse(&String::from_utf8_lossy(source)).map_err(ValidationError::Invalid)?.version;
        let mut command = match self {
            Self::Apple => {
                let mut command = apple_compiler();
                command.args(["-x", "metal", "-fno-fast-math", "-fpreserve-invariance"]);
                command.arg(format!("-std=metal{}.{}", version / 100, version / 10 % 10));
                command
            }
            Self::StandIn(clang) => clang.command(version),
        };
        command.args(["-fsyntax-only", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(could_not_check)?;
        // A compiler reads all its input before it says anything. If it ends early, its message tells why.
        let written = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(source));
        let output = child.wait_with_output().map_err(could_not_check)?;
        if output.status.success() {
            return written.map_err(could_not_check);
        }
        // A compiler that rejects its input exits with 1 and says why. Any other end is a signal or a crash.
        if output.status.code() != Some(1) || !String::from_utf8_lossy(&output.stderr).contains("error:") {
            return Err(could_not_check(format_args!("the compiler ended without a verdict ({})", output.status)));
        }
        Err(ValidationError::Invalid(crate::stand_in::first_error(&output.stderr)))
    }
}

fn could_not_check(why: impl std::fmt::Display) -> ValidationError {
    ValidationError::ToolFailed(format!("MSL cannot be checked: {why}"))
}

fn apple_compiler() -> Command {
    let mut command = Command::new("xcrun");
    command.args(["-sdk", "macosx", "metal"]);
    command
}
