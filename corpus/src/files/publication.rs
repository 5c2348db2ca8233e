//! Replaces the files of an output folder so that a kill or a full disk leaves the previous ones whole.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::{Error, Result};

const LOCK: &str = ".shaderlift-lock";
/// How often a large file is flushed to the disk while it is written.
const SYNC_PERIOD: Duration = Duration::from_millis(250);

/// Files written under temporary names. [`Publication::commit`] renames them, and dropping it removes them.
pub(crate) struct Publication {
    folder: PathBuf,
    staged: Vec<PathBuf>,
    /// Two builds into one folder publish in turn. The system releases the lock of one that is killed.
    _lock: File,
}

impl Publication {
    pub fn begin(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let lock = File::options().create(true).write(true).truncate(false).open(folder.join(LOCK));
        let lock = lock.map_err(Error::writing(folder))?;
        match lock.lock() {
            Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(Error::writing(folder)(error)),
            _ => Ok(Self { folder: folder.into(), staged: Vec::new(), _lock: lock }),
        }
    }

    pub fn stage(&mut self, name: &str, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        let path = self.folder.join(name);
        self.staged.push(path.clone());
        write_partial(&path, write).map_err(Error::writing(&path))
    }

    /// Renames the staged files, the last one first. The folder stays locked until the publication is dropped.
    pub fn commit(&mut self) -> Result<()> {
        while let Some(path) = self.staged.last() {
            fs::rename(partial(path), path).map_err(Error::writing(path))?;
            self.staged.pop();
        }
        Ok(())
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        for path in &self.staged {
            // What cannot be removed now is overwritten by the next publication.
            let _ = fs::remove_file(partial(path));
        }
    }
}

/// Replaces one file outside an output folder, whole or not at all.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    write_partial(path, |out| out.write_all(text.as_bytes())).map_err(Error::writing(path))?;
    fs::rename(partial(path), path).map_err(Error::writing(path))
}

fn write_partial(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, File::create(partial(path))?);
    write(&mut out)?;
    out.into_inner()?.sync_data()
}

/// Runs `write` while another thread flushes what it has written so far, so that little is left to wait for at the end.
pub(crate) fn syncing_meanwhile(
    out: &mut BufWriter<File>,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let file = out.get_ref().try_clone()?;
    let (writing, is_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let syncing = thread::Builder::new().spawn_scoped(scope, move || {
            while is_done.recv_timeout(SYNC_PERIOD) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            Ok(())
        })?;
        let written = write(out);
        drop(writing);
        written.and(syncing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The temporary name of a file. No user would choose it for a file of their own.
fn partial(path: &Path) -> PathBuf {
    let mut name = OsString::from(".shaderlift-partial-");
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name)
}
