//! The record of the files that we wrote into a folder, for outputs that nothing in their content marks as ours.
//!
//! The ledger is a hidden text file with a line for each file: its checksum, a space, and its path from the folder.
//! A line is appended before its file is written, so a kill leaves no file of ours unrecorded. A file whose checksum
//! has changed since is the user's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use shaderlift_host::library::format::checksum;

use crate::sync::locked;
use crate::{Error, Result};

const LEDGER: &str = ".shaderlift-files";

pub(crate) struct Ledger {
    folder: PathBuf,
    /// The checksum of each file, as it was when the ledger was opened.
    recorded: FxHashMap<String, u64>,
    /// The ledger's own file, once something has been appended to it.
    journal: Mutex<Option<File>>,
}

impl Ledger {
    pub fn open(folder: &Path) -> Result<Self> {
        let text = read_if_present(&folder.join(LEDGER))?.unwrap_or_default();
        let recorded = String::from_utf8_lossy(&text).lines().filter_map(parse_line).collect();
        Ok(Self { folder: folder.into(), recorded, journal: Mutex::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.recorded.is_empty()
    }

    /// The recorded files, as paths from the folder.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.recorded.keys().map(String::as_str)
    }

    /// Removes every recorded file, and forgets them all. Returns the names of those that were edited, which stay.
    pub fn remove_all(&mut self) -> Result<Vec<String>> {
        let mut edited = Vec::new();
        for (name, expected) in self.recorded.drain() {
            let path = self.folder.join(&name);
            match read_if_present(&path)? {
                // An empty file is what a kill leaves of one that was being written.
                Some(bytes) if bytes.is_empty() || checksum(&bytes) == expected => {
                    fs::remove_file(&path).map_err(Error::writing(&path))?;
                }
                Some(_) => edited.push(name),
                None => {}
            }
        }
        let ledger = self.folder.join(LEDGER);
        *locked(&self.journal) = None;
        match fs::remove_file(&ledger) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::writing(&ledger)(error)),
            _ => Ok(edited),
        }
    }

    /// Writes and records a file. Fails with [`Error::InTheWay`] if that would lose what is there.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        let present = read_if_present(&path)?;
        if present.as_ref().is_some_and(|present| !bytes.starts_with(present)) {
            return Err(Error::InTheWay(path));
        }
        let checksum = checksum(bytes);
        if self.recorded.get(name) != Some(&checksum) {
            self.append(&format!("{checksum:016x} {name}\n")).map_err(Error::writing(&self.folder))?;
        }
        if present.is_some_and(|present| present.len() == bytes.len()) {
            return Ok(());
        }
        fs::write(&path, bytes).map_err(|cause| {
            // A part of the file would later be taken for the user's edit.
            let _ = fs::remove_file(&path);
            Error::writing(&path)(cause)
        })
    }

    fn append(&self, line: &str) -> io::Result<()> {
        let mut journal = locked(&self.journal);
        let file = match &mut *journal {
            Some(file) => file,
            None => journal.insert(File::options().create(true).append(true).open(self.folder.join(LEDGER))?),
        };
        file.write_all(line.as_bytes())
    }
}

fn parse_line(line: &str) -> Option<(String, u64)> {
    let (checksum, name) = line.split_once(' ')?;
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_inside.then_some((name.into(), u64::from_str_radix(checksum, 16).ok()?))
}

fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::reading(path)(error)),
    }
}
