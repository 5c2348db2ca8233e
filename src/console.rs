//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};

/// How a command that could start has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    /// A shader, a case, a lock or a comparison failed.
    Failure,
}

impl Verdict {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failure } else { Self::Success }
    }
}

pub struct Console {
    /// Whether the result is wanted as one JSON object.
    pub json: bool,
    out: BufWriter<Stdout>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, out: BufWriter::new(io::stdout()) }
    }

    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        ignoring_closed_pipe(writeln!(self.out, "{text}"))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        ignoring_closed_pipe(self.out.write_all(bytes))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        ignoring_closed_pipe(self.out.flush())
    }
}

/// A reader such as `head` may leave early. That changes neither the work nor the exit status.
fn ignoring_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Writes a line to standard error.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}
