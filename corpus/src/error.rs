//! Why a job could not be done at all. One shader's failure is no error: it is a row of the map.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {path:?}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path:?}: {cause}{}", advice(.cause))]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path:?}: {cause}")]
    Library { path: PathBuf, cause: shaderlift_host::library::Error },
    /// A profile, table, lock or setting that is not well formed. `place` is a file and line, or a flag.
    #[error("{place}: {message}")]
    Invalid { place: String, message: String },
    #[error("no shader was found{}", .problems.iter().map(|problem| format!("\n  {problem}")).collect::<String>())]
    NothingFound { problems: Vec<crate::containers::Problem> },
    #[error("interrupted; no output was changed, and a build with the same cache goes on from here")]
    Interrupted,
    #[error("{0}")]
    Refused(String),
}

fn advice(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        StorageFull | QuotaExceeded => "; make room there and run this again",
        PermissionDenied | ReadOnlyFilesystem => "; allow writing there, or name another folder",
        _ => "",
    }
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        |cause| Self::Write { path: path.into(), cause }
    }

    pub(crate) fn at_line(path: &Path, line: usize, message: impl ToString) -> Self {
        Self::Invalid { place: format!("{path:?}, line {line}"), message: message.to_string() }
    }
}
