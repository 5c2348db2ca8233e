//! Deflate in its two wrappings, zlib (RFC 1950) and gzip (RFC 1952).
//!
//! A zlib header is two bytes, which occur by chance every 16 KiB. So a header counts only if the bytes after it
//! inflate for a while without an error, which noise does not.

use std::cell::RefCell;
use std::io::{self, Read};

use flate2::bufread::{GzDecoder, ZlibDecoder};
use flate2::{Decompress, FlushDecompress, Status};

use super::input::Input;
use super::stream::{self, Stream};
use super::{cannot_unpack, decoder_fault};
use crate::containers::fault::{Parsed, require};
use crate::containers::fields::BitField;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

/// Deflate with a 32 KiB window, which is what every zlib writer uses unless it is told otherwise.
const ZLIB_METHOD: u8 = 0x78;
/// The second byte of a zlib header, for each of the four levels of compression.
const ZLIB_FLAGS: [u8; 4] = [0x01, 0x5e, 0x9c, 0xda];
const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 8];

const TRIAL_INPUT_BYTES: usize = 256;
/// Noise fails before it has given this much output, and before it has taken this much input.
const TRIAL_OUTPUT_BYTES: usize = 1 << 10;
const CONVINCING_INPUT_BYTES: u64 = 64;

thread_local! {
    /// Making an inflater costs more than a trial does, so each thread keeps one.
    static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(true));
}

/// The quick test of every offset, for a zlib or a gzip header. It must not branch.
#[inline(always)]
pub(in crate::containers) fn may_start(&[first, second]: &[u8; 2]) -> bool {
    let [fastest, fast, default, best] = ZLIB_FLAGS;
    let has_zlib_flags = (second == fastest) | (second == fast) | (second == default) | (second == best);
    ((first == ZLIB_METHOD) & has_zlib_flags) | ((first == GZIP_MAGIC[0]) & (second == GZIP_MAGIC[1]))
}

/// Whether `bytes` have a zlib header, of any window size.
pub(in crate::containers) fn has_zlib_header(bytes: &[u8]) -> bool {
    const DEFLATE: u8 = 8;
    const CHECK_DIVISOR: u16 = 31;
    let Some(&[method, flags]) = bytes.first_chunk() else { return false };
    method & 0x8f == DEFLATE && u16::from_be_bytes([method, flags]).is_multiple_of(CHECK_DIVISOR)
}

/// Whether `bytes` start with a zlib stream, as far as a short trial can tell.
pub(in crate::containers) fn starts_zlib(bytes: &[u8]) -> bool {
    if !has_zlib_header(bytes) {
        return false;
    }
    INFLATER.with_borrow_mut(|inflater| {
        inflater.reset(true);
        let input = &bytes[..bytes.len().min(TRIAL_INPUT_BYTES)];
        match inflater.decompress(input, &mut [0; TRIAL_OUTPUT_BYTES], FlushDecompress::None) {
            Ok(Status::StreamEnd) => true,
            Ok(_) => inflater.total_in() >= CONVINCING_INPUT_BYTES || inflater.total_out() == TRIAL_OUTPUT_BYTES as u64,
            Err(_) => is_damaged_stream(inflater.total_in(), inflater.total_out()),
        }
    })
}

/// Whether `bytes` start with a gzip header whose reserved bits are clear.
pub(in crate::containers) fn has_gzip_header(bytes: &[u8]) -> bool {
    const RESERVED_FLAGS: u8 = 0xe0;
    const MAX_EXTRA_FLAGS: u8 = 4;
    let Some(&[flags, _, _, _, _, extra_flags]) = bytes.strip_prefix(&GZIP_MAGIC).and_then(<[u8]>::first_chunk) else {
        return false;
    };
    flags & RESERVED_FLAGS == 0 && extra_flags <= MAX_EXTRA_FLAGS
}

/// Whether `bytes` start with a gzip member, as far as a short trial can tell.
pub(in crate::containers) fn starts_gzip(bytes: &[u8]) -> bool {
    if !has_gzip_header(bytes) {
        return false;
    }
    let input = &bytes[..bytes.len().min(TRIAL_INPUT_BYTES)];
    let mut decoder = GzDecoder::new(input);
    let mut output = Vec::with_capacity(TRIAL_OUTPUT_BYTES);
    match decoder.by_ref().take(TRIAL_OUTPUT_BYTES as u64).read_to_end(&mut output) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            is_damaged_stream((input.len() - decoder.get_ref().len()) as u64, output.len() as u64)
        }
        _ => true,
    }
}

/// Whether a trial that failed came further than noise does. A short stream reaches its checksum within the trial.
fn is_damaged_stream(input_bytes: u64, output_bytes: u64) -> bool {
    input_bytes >= CONVINCING_INPUT_BYTES && output_bytes > 0
}

struct Zlib;

impl Stream for Zlib {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        Ok(Box::new(ZlibDecoder::new(input)))
    }
}

/// The members of a gzip file are parts of one output.
struct Gzip;

impl Stream for Gzip {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        Ok(Box::new(GzDecoder::new(input)))
    }

    fn next_frame(&self, rest: Region) -> Parsed<Option<u64>> {
        Ok(rest.holds(0, &GZIP_MAGIC)?.then_some(0))
    }
}

/// Whether a zlib stream that follows `before` is a PNG's pixels. Those are cut into chunks, and so look corrupt.
pub(in crate::containers) fn is_in_png(before: &[u8]) -> bool {
    const FRAME_NUMBER_BYTES: usize = 4;
    before.ends_with(b"IDAT") || before[..before.len().saturating_sub(FRAME_NUMBER_BYTES)].ends_with(b"fdAT")
}

pub(in crate::containers) fn read_zlib(scan: &mut Scan, region: Region) -> Parsed<()> {
    const FIRST_BLOCK_AT: u64 = 2;
    const BLOCK_TYPE: BitField = BitField { first: 1, count: 2 };
    const DYNAMIC_HUFFMAN: u32 = 2;
    // Such a block starts with three Huffman codes, which have passed the trial. Noise does not make them complete.
    let [block_header] = region.array(FIRST_BLOCK_AT)?;
    if BLOCK_TYPE.of(block_header.into()) == DYNAMIC_HUFFMAN {
        scan.confirm();
    }
    stream::search(scan, &Zlib, region)
}

pub(in crate::containers) fn read_gzip(scan: &mut Scan, region: Region) -> Parsed<()> {
    const HAS_NAME: u8 = 8;
    const LAST_KNOWN_SYSTEM: u8 = 19;
    const UNKNOWN_SYSTEM: u8 = 255;
    // Noise makes a header like this, which is what tools write, and passes the trial about once in 10 TB.
    let [_, _, _, flags, _, _, _, _, _, system] = region.array(0)?;
    if flags & !HAS_NAME == 0 && matches!(system, 0..=LAST_KNOWN_SYSTEM | UNKNOWN_SYSTEM) {
        scan.confirm();
    }
    stream::search(scan, &Gzip, region)
}

pub(super) fn unpack_zlib(packed: &[u8], unpacked: &mut [u8]) -> Parsed<usize> {
    INFLATER.with_borrow_mut(|inflater| {
        inflater.reset(true);
        let status = inflater.decompress(packed, unpacked, FlushDecompress::Finish).map_err(cannot_unpack)?;
        require(status == Status::StreamEnd, "it does not unpack to its stated size")?;
        Ok(inflater.total_out() as usize)
    })
}

pub(super) fn unpack_gzip(packed: &[u8], unpacked: &mut [u8]) -> Parsed<usize> {
    let mut decoder = GzDecoder::new(packed);
    decoder.read_exact(unpacked).map_err(decoder_fault)?;
    // The checksum is compared when the end is read.
    let excess = decoder.read(&mut [0]).map_err(decoder_fault)?;
    Ok(unpacked.len() + excess)
}
