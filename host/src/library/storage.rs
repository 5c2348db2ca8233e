//! Where a library's bytes lie.
//!
//! A file is read and never mapped. If another program shortens a mapped file, as `cp` does before it writes, the
//! next access to the map kills the process.

use std::fs::File;
use std::io;

pub(super) enum Storage {
    File(File),
    Memory(Vec<u8>),
}

impl Storage {
    pub fn len(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Memory(bytes) => Ok(bytes.len() as u64),
        }
    }

    /// Returns `length` bytes from `offset`, or `None` if the storage ends before they do.
    pub fn read(&self, offset: u64, length: u64) -> io::Result<Option<Vec<u8>>> {
        let length = usize::try_from(length).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let mut bytes = vec![0; length];
        Ok(self.fill(offset, &mut bytes)?.then_some(bytes))
    }

    /// Fills `buffer` from `offset`. Returns false if the storage ends first.
    pub fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<bool> {
        match self {
            Self::File(file) => fill_from(file, offset, buffer),
            Self::Memory(bytes) => {
                let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
                let Some(source) = rest.and_then(|rest| rest.get(..buffer.len())) else { return Ok(false) };
                buffer.copy_from_slice(source);
                Ok(true)
            }
        }
    }
}

/// Returns false if the file ends first. Each read names its own offset, so threads need no lock.
pub fn fill_from(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<bool> {
    let mut filled = 0;
    while filled < bytes.len() {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, &mut bytes[filled..], offset + filled as u64);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, &mut bytes[filled..], offset + filled as u64);
        match read {
            Ok(0) => return Ok(false),
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(true)
}
