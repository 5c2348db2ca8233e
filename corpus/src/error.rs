//! Why a command could not be done, wholly or for one file. One shader's failure is no error: it is a row of the map.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::text::escape;

/// The result of a command, or of a step of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command could not be done at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder cannot be read.
    #[error("cannot read {path:?}: {cause}")]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file or folder cannot be written.
    #[error("cannot write {path:?}: {cause}{}", advice(.cause))]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// An output would replace this file, which is the user's.
    #[error("{0:?} is in the way: shaderlift did not write it, or it was edited since; move it, or write elsewhere")]
    InTheWay(PathBuf),
    /// A library or an archive cannot be used.
    #[error("{path:?}: {cause}")]
    Library {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        cause: shaderlift_host::library::Error,
    },
    /// A profile, table, lock or setting is not well formed.
    #[error("{place}: {message}")]
    Invalid {
        /// A file and line, or a flag.
        place: String,
        /// What is wrong there.
        message: String,
    },
    /// The inputs hold no shader.
    #[error("no shader was found{}", .warnings.iter().map(|warning| format!("\n{warning}")).collect::<String>())]
    NothingFound {
        /// What could not be searched, and why, as it is shown.
        warnings: Vec<String>,
    },
    /// The user stopped a build.
    #[error("interrupted; no output was changed, and a build with the same cache goes on from here")]
    Interrupted,
    /// The system gave no more threads.
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// There is no Vulkan device to compile with, or it failed.
    #[cfg(feature = "vulkan")]
    #[error(transparent)]
    Vulkan(#[from] shaderlift_vulkan::Error),
    /// What was asked cannot be done, for the reason that is given.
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

    pub(crate) fn in_library(path: &Path) -> impl FnOnce(shaderlift_host::library::Error) -> Self + '_ {
        |cause| Self::Library { path: path.into(), cause }
    }

    pub(crate) fn at_line(path: &Path, line: usize, message: impl ToString) -> Self {
        Self::Invalid { place: format!("{path:?}, line {line}"), message: message.to_string() }
    }
}

/// Something that went wrong with one file, or with a part of one, while the command went on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file, and the way into it.
    pub source: String,
    /// What went wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", escape(&self.source), escape(&self.message))
    }
}
