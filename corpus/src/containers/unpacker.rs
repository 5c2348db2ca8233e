//! Runs a user's program on files of a format that we do not know.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;

use glob::{MatchOptions, Pattern};
use tempfile::TempDir;

use super::fault::{Fault, Parsed};

/// A pattern of file names, and the program that unpacks such files. It is written `PATTERN=PROGRAM`.
#[derive(Clone, Debug)]
pub struct Unpacker {
    pattern: Pattern,
    program: PathBuf,
}

/// Why some text does not describe an [`Unpacker`].
#[derive(Debug, thiserror::Error)]
pub enum InvalidUnpacker {
    /// The pattern, the `=` or the program is missing.
    #[error("it must be PATTERN=PROGRAM, such as '*.cpk=./unpack-cpk'")]
    Incomplete,
    /// The pattern is no glob.
    #[error(transparent)]
    Pattern(#[from] glob::PatternError),
}

impl FromStr for Unpacker {
    type Err = InvalidUnpacker;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (pattern, program) = text.split_once('=').ok_or(InvalidUnpacker::Incomplete)?;
        let pattern = pattern.trim();
        let program = program.trim();
        if pattern.is_empty() || program.is_empty() {
            return Err(InvalidUnpacker::Incomplete);
        }
        Ok(Self { pattern: Pattern::new(pattern)?, program: program.into() })
    }
}

impl Unpacker {
    pub(super) fn pattern(&self) -> &str {
        self.pattern.as_str()
    }

    /// Whether the pattern matches a file's path from its input, or its name alone.
    pub(super) fn matches(&self, name: &str) -> bool {
        let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        let file_name = name.rsplit('/').next().unwrap_or(name);
        self.pattern.matches_with(name, options) || self.pattern.matches_with(file_name, options)
    }

    /// Runs `PROGRAM FILE FOLDER`, with no shell, and returns the new folder that it wrote to.
    pub(super) fn run(&self, file: &Path) -> Parsed<TempDir> {
        let program = &self.program;
        let cannot_run = |error| Fault::System(format!("the unpacker {program:?} cannot be run: {error}"));
        let folder = TempDir::with_prefix("shaderlift-unpacked-").map_err(cannot_run)?;
        // An absolute path cannot be taken for an option.
        let file = std::path::absolute(file).map_err(cannot_run)?;
        let mut command = Command::new(program);
        command.arg(file).arg(folder.path()).stdin(Stdio::null()).stdout(Stdio::null());
        let output = command.output().map_err(cannot_run)?;
        if output.status.success() {
            return Ok(folder);
        }

        let mut message = format!("the unpacker {program:?} failed ({})", output.status);
        if let Some(last_line) = String::from_utf8_lossy(&output.stderr).trim().lines().next_back() {
            message = format!("{message}: {last_line}");
        }
        Err(Fault::System(message))
    }
}
