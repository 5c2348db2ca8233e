//! Why a shader was not translated.

use std::fmt;

use shaderlift_passes::Refusal;

/// The caller adds the shader's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error(Box<Failure>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Failure {
    cause: String,
    offset: Option<u32>,
    instruction: Option<String>,
    is_limit: bool,
}

impl Error {
    /// `cause` names no offset and no bits, so that a summary can count equal causes together.
    #[cold]
    pub fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Failure { cause: cause.into(), offset: None, instruction: None, is_limit: false }))
    }

    /// For a program that is too large or too deep, which is no one instruction's fault.
    #[cold]
    pub fn limit(cause: &str) -> Self {
        let mut error = Self::new(cause);
        error.0.is_limit = true;
        error
    }

    pub fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// Names the guest instruction at fault by its byte offset, unless one is named already.
    #[must_use]
    pub fn at(mut self, offset: u32) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Adds that instruction's bits, and its text where it has one.
    #[must_use]
    pub fn with_instruction(mut self, instruction: impl Into<String>) -> Self {
        self.0.instruction.get_or_insert_with(|| instruction.into());
        self
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn offset(&self) -> Option<u32> {
        self.0.offset
    }

    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause())?;
        self.offset().map_or(Ok(()), |offset| write!(f, " at {offset:#x}"))?;
        self.instruction().map_or(Ok(()), |instruction| write!(f, ": {instruction}"))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self(Box::new(Failure { cause: refusal.reason, offset: refusal.offset, instruction: None, is_limit: false }))
    }
}
