//! Reading the files that the user gives us, and writing into folders that the user shares with us.
//!
//! Two rules hold for everything that shaderlift writes. A kill or a full disk leaves the previous outputs whole
//! ([`Publication`]). And a file is replaced or removed only if it is known to be ours, either by its content
//! ([`ensure_replaceable`]) or because we recorded that we wrote it ([`Ledger`]).

mod ledger;
mod publication;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) use ledger::Ledger;
pub(crate) use publication::{Publication, replace, syncing_meanwhile};

use crate::{Error, Result, text};

/// Enough of a file to tell whether it is ours.
const HEAD_BYTES: u64 = 64 << 10;

/// The longest profile, table or lock that is read. The map of the largest game is a tenth of this.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// Reads a text file, with `\n` for every kind of line ending.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = text::read_at_most(path, MAX_TEXT_BYTES).map_err(Error::reading(path))?;
    Ok(text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Fails unless the file is absent, is empty, or starts in a way that `is_ours` recognises.
pub(crate) fn ensure_replaceable(path: &Path, is_ours: impl FnOnce(&[u8]) -> bool) -> Result<()> {
    let mut head = Vec::new();
    match File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)) {
        Ok(_) if head.is_empty() || is_ours(&head) => Ok(()),
        Ok(_) => Err(Error::InTheWay(path.into())),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        Err(error) => Err(Error::writing(path)(error)),
    }
}
