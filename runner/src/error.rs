//! Why a case did not run.

use shaderlift_ir::interpreter::Trap;

/// Why a case did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The case's files are missing or malformed.
    #[error("bad case: {0}")]
    Case(String),
    /// One of its programs could not be translated.
    #[error("not translated: {0}")]
    Translation(String),
    /// The back end lacks something that the case needs.
    #[error("refused: {0}")]
    Refused(String),
    /// The back end failed, or found fault with what it was given.
    #[error("failed: {0}")]
    Failed(String),
    /// A case could not be saved.
    #[error("cannot write {0}")]
    Unwritten(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn cut_short() -> Self {
        Self::Failed("the draw has more vertices or primitives than its plan has room for".into())
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Self {
        match trap {
            Trap::Unsupported(_) => Self::Refused(trap.to_string()),
            _ => Self::Failed(trap.to_string()),
        }
    }
}
