//! Bytes that a container lies in. Every read is checked, and a large file is never held whole.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use shaderlift_host::library::storage::fill_from;

use super::fault::{Fault, Parsed, damaged};
use super::limits::zeroed;
use super::obstacle::Obstacle;

/// Bytes that are not in memory, and that any thread can read at any offset.
pub(super) trait Source: Sync {
    /// Fills `buffer` from offset `at`. The caller has checked the range.
    fn read_at(&self, at: u64, buffer: &mut [u8]) -> Parsed<()>;
}

/// A file is read and not mapped, because a mapped file that shrinks would end the process.
impl Source for File {
    fn read_at(&self, at: u64, buffer: &mut [u8]) -> Parsed<()> {
        if fill_from(self, at, buffer)? { Ok(()) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()) }
    }
}

/// An open file and its length.
pub(super) struct SizedFile {
    pub file: File,
    pub length: u64,
}

impl SizedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Self { file, length })
    }

    /// Opens a file that another needs beside it.
    pub fn open_companion(path: &Path) -> Parsed<Self> {
        Self::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Obstacle::missing_companion(path).into(),
            _ => Fault::System(format!("{path:?}, which belongs with it, cannot be read: {error}")),
        })
    }

    pub fn region(&self) -> Region<'_> {
        Region::over(&self.file, self.length)
    }
}

#[derive(Clone, Copy)]
enum Backing<'a> {
    Memory(&'a [u8]),
    Source(&'a dyn Source),
}

/// A range of a file, of memory, or of data that is unpacked as it is read.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    backing: Backing<'a>,
    start: u64,
    length: u64,
}

impl<'a> Region<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { backing: Backing::Memory(bytes), start: 0, length: bytes.len() as u64 }
    }

    pub fn over(source: &'a dyn Source, length: u64) -> Self {
        Self { backing: Backing::Source(source), start: 0, length }
    }

    pub fn len(self) -> u64 {
        self.length
    }

    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// Where it lies in what backs it. This relates two parts of one region to each other.
    pub fn extent(self) -> Range<u64> {
        self.start..self.start + self.length
    }

    /// The `length` bytes at `at`. It is damage if they are not all there.
    pub fn part(self, at: u64, length: u64) -> Parsed<Self> {
        check_range(at, length, self.length)?;
        Ok(Self { backing: self.backing, start: self.start + at, length })
    }

    /// As many of the `length` bytes at `at` as are there.
    pub fn clipped(self, at: u64, length: u64) -> Self {
        let at = at.min(self.length);
        Self { backing: self.backing, start: self.start + at, length: length.min(self.length - at) }
    }

    pub fn after(self, at: u64) -> Parsed<Self> {
        self.part(at, self.length.saturating_sub(at))
    }

    /// Its bytes, if they are in memory already.
    pub fn in_memory(self) -> Option<&'a [u8]> {
        match self.backing {
            Backing::Memory(bytes) => Some(&bytes[self.start as usize..][..self.length as usize]),
            Backing::Source(_) => None,
        }
    }

    pub fn read_at(self, at: u64, buffer: &mut [u8]) -> Parsed<()> {
        let part = self.part(at, buffer.len() as u64)?;
        match self.backing {
            Backing::Memory(bytes) => buffer.copy_from_slice(&bytes[part.start as usize..][..buffer.len()]),
            Backing::Source(source) => source.read_at(part.start, buffer)?,
        }
        Ok(())
    }

    /// All of its bytes.
    pub fn load(self) -> Parsed<Cow<'a, [u8]>> {
        if let Some(bytes) = self.in_memory() {
            return Ok(bytes.into());
        }
        let mut bytes = zeroed(self.length)?;
        self.read_at(0, &mut bytes)?;
        Ok(bytes.into())
    }

    pub fn bytes(self, at: u64, length: u64) -> Parsed<Cow<'a, [u8]>> {
        self.part(at, length)?.load()
    }

    pub fn array<const N: usize>(self, at: u64) -> Parsed<[u8; N]> {
        let mut bytes = [0; N];
        self.read_at(at, &mut bytes)?;
        Ok(bytes)
    }

    /// The little-endian 32-bit length or offset at `at`.
    pub fn size_at(self, at: u64) -> Parsed<u64> {
        Ok(u32::from_le_bytes(self.array(at)?).into())
    }

    /// The first `length` bytes, or all if there are fewer.
    pub fn head(self, length: u64) -> Parsed<Cow<'a, [u8]>> {
        self.clipped(0, length).load()
    }

    /// The last `length` bytes, or all if there are fewer.
    pub fn tail(self, length: u64) -> Parsed<Cow<'a, [u8]>> {
        self.clipped(self.length.saturating_sub(length), length).load()
    }

    /// Whether `magic` lies at `at`.
    pub fn holds(self, at: u64, magic: &[u8]) -> Parsed<bool> {
        Ok(*self.clipped(at, magic.len() as u64).load()? == *magic)
    }
}

pub(super) fn check_range(at: u64, length: u64, available: u64) -> Parsed<()> {
    match at.checked_add(length) {
        Some(end) if end <= available => Ok(()),
        _ => Err(damaged(format!("it is cut short: {length:#x} bytes at {at:#x} do not fit in {available:#x}"))),
    }
}
