//! The ways in which reading a container can end early.

use std::collections::TryReserveError;
use std::io;

use super::obstacle::Obstacle;

/// Why a container yields nothing more.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    /// The magic occurred by chance.
    #[error("it is not of this format")]
    Absent,
    /// The container contradicts its format. This costs the container alone.
    #[error("{0}")]
    Damaged(String),
    /// The container is sound, but closed to us. This also costs the container alone.
    #[error("{0}")]
    Unsearchable(Obstacle),
    /// A limit was reached. This ends the search of the archive member, or else of the file.
    #[error("it was not searched to its end: {0}")]
    Limit(String),
    /// The machine failed, which says nothing about the input. This ends the search of the file, and is not cached.
    #[error("{0}")]
    System(String),
}

/// The result of reading untrusted bytes.
pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn out_of_memory() -> Self {
        Self::System("there is not enough memory to unpack it".into())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::OutOfMemory => Self::out_of_memory(),
            // Every read is checked against the length that the file had when it was listed.
            io::ErrorKind::UnexpectedEof => {
                Self::System("it cannot be read: it became shorter during the search; run this again".into())
            }
            _ => Self::System(format!("it cannot be read: {error}")),
        }
    }
}

impl From<TryReserveError> for Fault {
    fn from(_: TryReserveError) -> Self {
        Self::out_of_memory()
    }
}

impl From<Obstacle> for Fault {
    fn from(obstacle: Obstacle) -> Self {
        Self::Unsearchable(obstacle)
    }
}

pub(super) fn damaged(message: impl ToString) -> Fault {
    Fault::Damaged(message.to_string())
}

/// Calls the container damaged unless `condition` holds.
pub(super) fn require(condition: bool, otherwise: &str) -> Parsed<()> {
    if condition { Ok(()) } else { Err(damaged(otherwise)) }
}

/// For a guess at a layout: damage only means that the guess was wrong.
pub(super) fn unless_damaged<T>(guess: Parsed<T>) -> Parsed<Option<T>> {
    match guess {
        Ok(value) => Ok(Some(value)),
        Err(Fault::Absent | Fault::Damaged(_)) => Ok(None),
        Err(fault) => Err(fault),
    }
}
