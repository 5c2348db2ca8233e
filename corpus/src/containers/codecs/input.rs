//! Lets a crate's decoder or parser read a region.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

use crate::containers::fault::Fault;
use crate::containers::region::Region;

/// Most magics lead nowhere, so the first read is short. Each further one is longer, up to the limit.
const FIRST_READ_BYTES: u64 = 1 << 10;
const MAX_READ_BYTES: u64 = 128 << 10;

/// A buffered reader of a region. It remembers why it failed, which a decoder's error would not tell.
pub(in crate::containers) struct Input<'a> {
    region: Region<'a>,
    position: u64,
    buffer: Cow<'a, [u8]>,
    /// The offset in the region of the buffer's first byte.
    buffer_start: u64,
    /// Why the region could not be read.
    pub fault: Option<Fault>,
    /// Whether more was asked for than the region holds.
    pub is_exhausted: bool,
}

impl<'a> Input<'a> {
    pub fn new(region: Region<'a>) -> Self {
        let buffer = region.in_memory().unwrap_or_default().into();
        Self { region, position: 0, buffer, buffer_start: 0, fault: None, is_exhausted: false }
    }

    /// How many bytes have been consumed.
    pub fn position(&self) -> u64 {
        self.position
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.region.len() {
            self.is_exhausted = true;
            return Ok(&[]);
        }
        let buffered = self.buffer_start..self.buffer_start + self.buffer.len() as u64;
        if !buffered.contains(&self.position) {
            let is_sequential = self.position == buffered.end;
            let length = if is_sequential { 4 * self.buffer.len() as u64 } else { 0 };
            let part = self.region.clipped(self.position, length.clamp(FIRST_READ_BYTES, MAX_READ_BYTES));
            self.buffer = part.load().map_err(|fault| io::Error::other(self.fault.insert(fault).clone()))?;
            self.buffer_start = self.position;
        }
        Ok(&self.buffer[(self.position - self.buffer_start) as usize..])
    }

    fn consume(&mut self, count: usize) {
        self.position += count as u64;
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.region.len().checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
