//! LZ4: bare blocks, whose sizes a container states, and frames.

use std::io::{self, Read};

use lz4_flex::block::{DecompressError, decompress_into};
use lz4_flex::frame::FrameDecoder;

use super::cannot_unpack;
use super::input::Input;
use super::stream::{self, Stream};
use super::zstd::skippable_frames_length;
use crate::containers::fault::Parsed;
use crate::containers::fields::Fields;
use crate::containers::limits::{Budget, zeroed};
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const FRAME_MAGIC: &[u8] = &0x184d_2204_u32.to_le_bytes();
/// One byte of a block adds at most this many to a match's length.
pub(in crate::containers) const MAX_EXPANSION: u64 = 255;

/// Frames that follow each other are parts of one output. Skippable frames are zstd's.
struct Frames;

impl Stream for Frames {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        Ok(Box::new(Decoder(FrameDecoder::new(input))))
    }

    fn next_frame(&self, rest: Region) -> Parsed<Option<u64>> {
        let at = skippable_frames_length(rest)?;
        Ok(rest.holds(at, FRAME_MAGIC)?.then_some(at))
    }
}

/// The crate's decoder takes input that ends between two blocks for a whole frame.
struct Decoder<'i, 'r>(FrameDecoder<&'i mut Input<'r>>);

impl Read for Decoder<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.get_ref().is_exhausted => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

pub(in crate::containers) fn may_start_frame(header: &[u8]) -> bool {
    const VERSION_AND_RESERVED_FLAGS: u8 = 0b1100_0010;
    const VERSION_1: u8 = 0b0100_0000;
    const BLOCK_SIZES: [u8; 4] = [0x40, 0x50, 0x60, 0x70];
    let Ok([flags, block_size]) = header.array(FRAME_MAGIC.len() as u64) else { return false };
    flags & VERSION_AND_RESERVED_FLAGS == VERSION_1 && BLOCK_SIZES.contains(&block_size)
}

pub(in crate::containers) fn read_frames(scan: &mut Scan, region: Region) -> Parsed<()> {
    // Noise passes the test above once in 500 times.
    scan.confirm();
    stream::search(scan, &Frames, region)
}

pub(super) fn unpack_block(packed: &[u8], unpacked: &mut [u8]) -> Parsed<usize> {
    decompress_into(packed, unpacked).map_err(cannot_unpack)
}

/// Unpacks a block whose size is not known, into ever larger buffers. Returns `None` if `packed` is no block.
pub(in crate::containers) fn unpack_unsized(budget: &mut Budget, packed: &[u8]) -> Parsed<Option<Vec<u8>>> {
    const GROWTH: u64 = 4;
    let mut capacity = GROWTH * packed.len() as u64;
    loop {
        budget.spend(capacity)?;
        let mut unpacked = zeroed(capacity)?;
        match decompress_into(packed, &mut unpacked) {
            Ok(length) => {
                unpacked.truncate(length);
                return Ok(Some(unpacked));
            }
            Err(DecompressError::OutputTooSmall { .. }) if capacity < MAX_EXPANSION * packed.len() as u64 => {
                capacity *= GROWTH;
            }
            Err(_) => return Ok(None),
        }
    }
}

/// Whether `bytes` could start a block, as far as a short trial can tell. Other data soon copies from before its start.
pub(in crate::containers) fn may_start_block(bytes: &[u8]) -> bool {
    const TRIAL_INPUT_BYTES: usize = 400;
    const TRIAL_OUTPUT_BYTES: usize = 4 << 10;
    let result = decompress_into(&bytes[..bytes.len().min(TRIAL_INPUT_BYTES)], &mut [0; TRIAL_OUTPUT_BYTES]);
    !matches!(result, Err(DecompressError::OffsetZero | DecompressError::OffsetOutOfBounds))
}
