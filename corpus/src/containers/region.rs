//! Bytes that a container lies in. Every read is checked, and a large file is never held whole.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::limits::MAX_HELD_BYTES;

/// Why a container yields nothing more.
#[derive(Debug)]
pub(super) enum Fault {
    /// The magic occurred by chance.
    Absent,
    /// It costs this container alone.
    Damaged(String),
    /// It ends the search of this file, as does `Io`.
    Limit(String),
    Io(io::Error),
}

pub(super) type Parsed<T> = Result<T, Fault>;

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) fn damaged(message: impl ToString) -> Fault {
    Fault::Damaged(message.to_string())
}

pub(super) fn require(condition: bool, otherwise: &str) -> Parsed<()> {
    if condition { Ok(()) } else { Err(damaged(otherwise)) }
}

#[derive(Clone, Copy)]
pub(super) enum Region<'a> {
    Memory(&'a [u8]),
    /// Read piece by piece, not mapped: a mapped file that shrinks would end the process.
    File {
        file: &'a File,
        start: u64,
        length: u64,
    },
}

impl<'a> Region<'a> {
    pub fn len(self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { length, .. } => length,
        }
    }

    pub fn part(self, at: u64, length: u64) -> Parsed<Self> {
        check_range(at, length, self.len())?;
        Ok(match self {
            Self::Memory(bytes) => Self::Memory(&bytes[at as usize..][..length as usize]),
            Self::File { file, start, .. } => Self::File { file, start: start + at, length },
        })
    }

    pub fn after(self, at: u64) -> Parsed<Self> {
        self.part(at, self.len().saturating_sub(at))
    }

    pub fn bytes(self, at: u64, length: u64) -> Parsed<Cow<'a, [u8]>> {
        match self.part(at, length)? {
            Self::Memory(bytes) => Ok(bytes.into()),
            _ if length > MAX_HELD_BYTES => Err(super::limits::too_much_held()),
            mut part => {
                let mut bytes = vec![0; length as usize];
                part.read_exact(&mut bytes).map_err(shrunk)?;
                Ok(bytes.into())
            }
        }
    }

    /// The first `length` bytes, or all if there are fewer.
    pub fn head(self, length: u64) -> Parsed<Cow<'a, [u8]>> {
        self.bytes(0, length.min(self.len()))
    }
}

/// Reading consumes the region from its start.
impl Read for Region<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Memory(bytes) => bytes.read(buffer),
            Self::File { file, start, length } => {
                file.seek(SeekFrom::Start(*start))?;
                let count = file.take(*length).read(buffer)?;
                if count == 0 && *length > 0 && !buffer.is_empty() {
                    return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it shrank while it was read"));
                }
                (*start, *length) = (*start + count as u64, *length - count as u64);
                Ok(count)
            }
        }
    }
}

/// Checked little-endian fields of a header.
pub(super) trait Fields {
    fn span(&self, at: u64, length: u64) -> Parsed<&[u8]>;

    fn array<const N: usize>(&self, at: u64) -> Parsed<[u8; N]> {
        self.span(at, N as u64).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    fn byte(&self, at: u64) -> Parsed<u8> {
        self.array(at).map(u8::from_le_bytes)
    }

    fn half(&self, at: u64) -> Parsed<u16> {
        self.array(at).map(u16::from_le_bytes)
    }

    fn word(&self, at: u64) -> Parsed<u32> {
        self.array(at).map(u32::from_le_bytes)
    }

    fn words<const N: usize>(&self, at: u64) -> Parsed<[u32; N]> {
        let (words, _) = self.span(at, 4 * N as u64)?.as_chunks();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    /// A 32-bit length or offset, widened so that sums cannot overflow.
    fn size(&self, at: u64) -> Parsed<u64> {
        self.word(at).map(u64::from)
    }

    fn long(&self, at: u64) -> Parsed<u64> {
        self.array(at).map(u64::from_le_bytes)
    }
}

impl Fields for [u8] {
    fn span(&self, at: u64, length: u64) -> Parsed<&[u8]> {
        check_range(at, length, self.len() as u64)?;
        Ok(&self[at as usize..][..length as usize])
    }
}

fn check_range(at: u64, length: u64, available: u64) -> Parsed<()> {
    match at.checked_add(length) {
        Some(end) if end <= available => Ok(()),
        _ => Err(damaged(format!("it is cut short: {length:#x} bytes at {at:#x} do not fit in {available:#x}"))),
    }
}

/// Words an early end of a file whose length was known.
pub(super) fn shrunk(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("it became shorter during the search; run this again"),
        _ => error,
    }
}
