//! Yaz0, Nintendo's LZ77 format.
//!
//! A 16-byte header states the unpacked size. Then each flag byte governs eight items, top bit first: a set bit is a
//! literal byte, and a clear bit is a copy of up to 0x111 bytes from up to 4 KiB back.

use std::io::{self, BufRead, Read};

use super::input::Input;
use super::stream::{self, Stream};
use crate::containers::fault::{Parsed, require};
use crate::containers::fields::Fields;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = b"Yaz0";
const SIZE_AT: u64 = 4;
const HEADER_BYTES: usize = 16;
const HISTORY_BYTES: usize = 0x1000;
/// Three bytes and a flag bit yield at most 0x111.
const MAX_EXPANSION: u64 = 91;
/// A flag byte and eight items of three bytes.
const MAX_GROUP_BYTES: usize = 25;

/// Whether the first group unpacks. In noise it nearly always copies from before its start.
pub(in crate::containers) fn may_start(file: &[u8]) -> bool {
    let Ok(size) = file.array(SIZE_AT) else { return false };
    let mut history = History { bytes: Vec::new(), missing: u32::from_be_bytes(size) as usize };
    file.get(HEADER_BYTES..).is_some_and(|mut groups| history.unpack_group(&mut groups).is_ok())
}

pub(in crate::containers) fn read(scan: &mut Scan, region: Region) -> Parsed<()> {
    let unpacked_bytes = u32::from_be_bytes(region.array(SIZE_AT)?).into();
    let is_long_enough = region.len() >= HEADER_BYTES as u64 && unpacked_bytes / MAX_EXPANSION <= region.len();
    require(is_long_enough, "it is far too short for the size that it states")?;
    stream::admit(scan, unpacked_bytes)?;
    stream::search(scan, &Yaz0 { unpacked_bytes }, region)
}

struct Yaz0 {
    unpacked_bytes: u64,
}

impl Stream for Yaz0 {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        input.consume(HEADER_BYTES);
        let history = History { bytes: Vec::new(), missing: self.unpacked_bytes as usize };
        Ok(Box::new(Decoder { input, history, delivered: 0 }))
    }
}

struct Decoder<R> {
    input: R,
    history: History,
    /// How much of the history has been read.
    delivered: usize,
}

/// The latest output.
struct History {
    bytes: Vec<u8>,
    /// How much output is still to come.
    missing: usize,
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.delivered == self.history.bytes.len() && self.history.missing > 0 {
            self.history.bytes.drain(..self.delivered.saturating_sub(HISTORY_BYTES));
            self.delivered = self.history.bytes.len();
            self.unpack_groups(self.delivered + buffer.len())?;
        }
        let count = (&self.history.bytes[self.delivered..]).read(buffer)?;
        self.delivered += count;
        Ok(count)
    }
}

impl<R: BufRead> Decoder<R> {
    /// Unpacks one group or more, and stops once the history is `wanted` bytes long.
    fn unpack_groups(&mut self, wanted: usize) -> io::Result<()> {
        let buffered = self.input.fill_buf()?;
        if buffered.len() < MAX_GROUP_BYTES {
            // This group may cross the end of the buffer.
            return self.history.unpack_group(&mut self.input);
        }
        let mut rest = buffered;
        while rest.len() >= MAX_GROUP_BYTES && self.history.missing > 0 && self.history.bytes.len() <= wanted {
            self.history.unpack_group(&mut rest)?;
        }
        let consumed = buffered.len() - rest.len();
        self.input.consume(consumed);
        Ok(())
    }
}

impl History {
    fn unpack_group(&mut self, input: &mut impl Read) -> io::Result<()> {
        const SHORT_COPY_BIAS: usize = 2;
        const LONG_COPY_BIAS: usize = 0x12;
        let mut next_byte = || {
            let mut byte = [0];
            input.read_exact(&mut byte).map(|()| byte[0])
        };
        let flags = next_byte()?;
        for bit in (0..8).rev() {
            if self.missing == 0 {
                break;
            }
            if flags >> bit & 1 == 1 {
                self.bytes.push(next_byte()?);
                self.missing -= 1;
                continue;
            }
            let code = usize::from(u16::from_be_bytes([next_byte()?, next_byte()?]));
            let length = match code / HISTORY_BYTES {
                0 => usize::from(next_byte()?) + LONG_COPY_BIAS,
                nibble => nibble + SHORT_COPY_BIAS,
            };
            self.copy(code % HISTORY_BYTES + 1, length.min(self.missing))?;
        }
        Ok(())
    }

    fn copy(&mut self, distance: usize, length: usize) -> io::Result<()> {
        let from = self.bytes.len().checked_sub(distance);
        let from = from.ok_or_else(|| io::Error::other("it copies from before its start"))?;
        let end = self.bytes.len() + length;
        // A copy that overlaps its own output repeats, and each iteration doubles what there is to repeat.
        while self.bytes.len() < end {
            let available = self.bytes.len() - from;
            self.bytes.extend_from_within(from..from + available.min(end - self.bytes.len()));
        }
        self.missing -= length;
        Ok(())
    }
}
