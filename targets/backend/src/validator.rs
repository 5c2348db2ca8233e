//! Outside tools that judge a target's code.

/// A tool that was found on this machine. Threads may share it.
pub trait Validator: Send + Sync {
    /// Completes the sentence "the code was checked with".
    fn description(&self) -> String;

    /// The tool's own account of its version.
    fn version(&self) -> String;

    /// Shows the code to the tool.
    fn check(&self, code: &[u8]) -> Result<(), ValidationError>;
}

/// Why code did not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValidationError {
    /// The tool's verdict on the code.
    #[error("{0}")]
    Invalid(String),
    /// The tool is missing, or ended without a verdict. This says nothing about the code, and must not be cached.
    #[error("{0}")]
    ToolFailed(String),
}
