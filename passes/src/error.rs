//! Why a shader was not translated. Guests, passes and targets all report this one type.

use std::borrow::Cow;
use std::fmt;

/// The words of a [`Cause`]. They name no offset and no bits, so that a summary can count equal causes together.
pub type Reason = Cow<'static, str>;

/// What went wrong, sorted by who can put it right.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The code, a header or a setting is malformed.
    #[error("{0}")]
    Invalid(Reason),
    /// The translation needs launch data or a fact that nobody gave.
    #[error("{0}")]
    Missing(Reason),
    /// The guest code is valid, but uses something that shaderlift does not translate.
    #[error("{0}")]
    Unsupported(Reason),
    /// The host that the options describe lacks something that cannot be emulated.
    #[error("{0}")]
    HostLacks(Reason),
    /// The target's language has no way to say something.
    #[error("{api} cannot express {what}")]
    Inexpressible {
        /// The target's graphics API.
        api: &'static str,
        /// A noun phrase for what it cannot say.
        what: &'static str,
    },
    /// The program is too large or too deep. `docs/limits.md` lists the limits.
    #[error("{0}")]
    OverLimit(Reason),
    /// A bug in shaderlift.
    #[error("internal error: {0}")]
    Internal(Reason),
}

/// A [`Cause`], with the guest instruction at fault if there is one. The caller adds the shader's name.
///
/// It is boxed so that a `Result` stays one word on the hot paths.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error(Box<Located>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Located {
    cause: Cause,
    offset: Option<u32>,
    instruction: Option<String>,
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Box::new(Located { cause, offset: None, instruction: None }))
    }
}

impl Error {
    /// See [`Cause::Invalid`].
    pub fn invalid(reason: impl Into<Reason>) -> Self {
        Cause::Invalid(reason.into()).into()
    }

    /// See [`Cause::Missing`].
    pub fn missing(reason: impl Into<Reason>) -> Self {
        Cause::Missing(reason.into()).into()
    }

    /// See [`Cause::Unsupported`].
    pub fn unsupported(reason: impl Into<Reason>) -> Self {
        Cause::Unsupported(reason.into()).into()
    }

    /// See [`Cause::HostLacks`].
    pub fn host_lacks(reason: impl Into<Reason>) -> Self {
        Cause::HostLacks(reason.into()).into()
    }

    /// See [`Cause::OverLimit`].
    pub fn limit(reason: impl Into<Reason>) -> Self {
        Cause::OverLimit(reason.into()).into()
    }

    /// See [`Cause::Internal`].
    pub fn internal(reason: impl Into<Reason>) -> Self {
        Cause::Internal(reason.into()).into()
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

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The byte offset of the guest instruction at fault.
    pub fn offset(&self) -> Option<u32> {
        self.0.offset
    }

    /// The bits and text of the guest instruction at fault.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    /// The mnemonic of the instruction at fault, without its modifiers, if that is why the shader is not supported.
    pub fn unsupported_mnemonic(&self) -> Option<&str> {
        let Cause::Unsupported(_) = self.cause() else { return None };
        let is_bits = |word: &str| word.len() >= 8 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_predicate = |word: &str| word.starts_with('@');
        let name = self.instruction()?.split_whitespace().find(|word| !is_bits(word) && !is_predicate(word))?;
        name.split('.').next()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause())?;
        if let Some(offset) = self.offset() {
            write!(f, " at {offset:#x}")?;
        }
        if let Some(instruction) = self.instruction() {
            write!(f, ": {instruction}")?;
        }
        Ok(())
    }
}
