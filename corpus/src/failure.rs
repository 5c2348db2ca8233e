//! Why one shader has no translation.

use serde::{Deserialize, Serialize};

/// Why a shader has no translation. The caller adds the shader's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Words that all shaders share which failed for the same reason.
    pub(crate) cause: String,
    /// The cause, with details such as the offset and the instruction.
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { message: cause.clone(), cause }
    }

    pub(crate) fn detailed(cause: &str, detail: &str) -> Self {
        Self { cause: cause.into(), message: format!("{cause}: {detail}") }
    }
}

impl From<shaderlift_compiler::Error> for Failure {
    fn from(error: shaderlift_compiler::Error) -> Self {
        // With the mnemonic in the cause, a summary ranks the instructions that a game lacks.
        let cause = match error.unsupported_mnemonic() {
            Some(mnemonic) => format!("{}: {mnemonic}", error.cause()),
            None => error.cause().to_string(),
        };
        Self { cause, message: error.to_string() }
    }
}
