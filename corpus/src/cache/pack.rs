//! A pack: an append-only file of compressed outputs, written by one build and never changed after it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::sync::locked;

pub(crate) struct Pack {
    /// The file, or for a scratch pack the folder in which a nameless file is made when memory will not do.
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    file: Option<File>,
    written: u64,
    /// What has been appended and not yet written.
    tail: Vec<u8>,
}

impl Pack {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::open(&path)?;
        let written = file.metadata()?.len();
        Ok(Self::new(path, Some(file), written))
    }

    pub fn create(path: PathBuf) -> io::Result<Self> {
        let file = File::create_new(&path)?;
        Ok(Self::new(path, Some(file), 0))
    }

    /// Room for `bytes` costs nothing until it is used, and saves copying what is there as it grows.
    pub fn scratch(folder: PathBuf, bytes: usize) -> Self {
        Self { path: folder, state: Mutex::new(State { file: None, written: 0, tail: Vec::with_capacity(bytes) }) }
    }

    fn new(path: PathBuf, file: Option<File>, written: u64) -> Self {
        Self { path, state: Mutex::new(State { file, written, tail: Vec::new() }) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        let state = locked(&self.state);
        state.written + state.tail.len() as u64
    }

    /// Returns how many bytes now wait for [`Pack::flush`].
    pub fn append(&self, bytes: &[u8]) -> usize {
        let mut state = locked(&self.state);
        state.tail.extend_from_slice(bytes);
        state.tail.len()
    }

    pub fn flush(&self) -> io::Result<()> {
        let State { file, written, tail } = &mut *locked(&self.state);
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.path)?),
        };
        file.seek(SeekFrom::Start(*written))?;
        file.write_all(tail)?;
        *written += tail.len() as u64;
        tail.clear();
        Ok(())
    }

    /// Fills `bytes` from `offset`. The range must lie within what one call appended.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let state = &mut *locked(&self.state);
        match &mut state.file {
            Some(file) if offset < state.written => {
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(bytes)
            }
            _ => state.tail.get((offset - state.written) as usize..).unwrap_or_default().read_exact(bytes),
        }
    }
}
