//! Zstandard frames (RFC 8878), and the dictionaries that they need.
//!
//! A dictionary may lie in any input. One that is met is noted, and the files that wanted one are searched again once
//! all have been seen (see `search`). A frame need not say which dictionary it wants, so one that fails without any
//! is tried with each.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, BufRead, Read};
use std::num::NonZeroU32;

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx, DParameter, ErrorCode, InBuffer, OutBuffer};

use super::decoder_fault;
use super::input::Input;
use super::stream::{self, Keep, Stream};
use crate::containers::fault::{Fault, Parsed, damaged, unless_damaged};
use crate::containers::fields::{BitField, Cursor};
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

pub(in crate::containers) const MAGIC: &[u8] = &0xfd2f_b528_u32.to_le_bytes();
const DICTIONARY_MAGIC: &[u8] = &0xec30_a437_u32.to_le_bytes();
const MAX_DICTIONARY_BYTES: u64 = 16 << 20;
const MAX_HEADER_BYTES: u64 = 18;
/// The longest window that the format's own tool writes, 2 GiB. The decoder's default stops at 128 MiB.
const MAX_WINDOW_LOG: u32 = if cfg!(target_pointer_width = "64") { 31 } else { 30 };

/// The dictionaries found so far. An update may bring another with the same ID, so all are kept, in order.
pub(in crate::containers) type Dictionaries = BTreeSet<Vec<u8>>;

pub(in crate::containers) fn is_dictionary(head: &[u8]) -> bool {
    head.starts_with(DICTIONARY_MAGIC)
}

pub(in crate::containers) fn read_dictionary(scan: &mut Scan, region: Region) -> Parsed<()> {
    if region.len() <= MAX_DICTIONARY_BYTES {
        scan.budget.spend(region.len())?;
        scan.notes.dictionaries.push(region.load()?.into_owned());
        // It is made of fragments of the files that it was trained on, which are no shaders.
        scan.claim(region);
    }
    Ok(())
}

pub(in crate::containers) fn may_start(frame: &[u8]) -> bool {
    FrameStart::parse(Region::of(frame)).is_ok_and(|start| start.is_valid())
}

pub(in crate::containers) fn read(scan: &mut Scan, region: Region) -> Parsed<()> {
    let header = region.head(MAX_HEADER_BYTES)?;
    let stated_bytes = zstd_safe::get_frame_content_size(&header).map_err(|_| damaged("its header is not valid"))?;
    if unless_damaged(FrameStart::parse(region))?.is_some_and(|start| start.is_unlike_noise(stated_bytes)) {
        scan.confirm();
    }
    stream::admit(scan, stated_bytes.unwrap_or(0))?;

    let id = zstd_safe::get_dict_id_from_frame(&header);
    let known = scan.finder.dictionaries.iter().map(Vec::as_slice);
    let candidates: Vec<&[u8]> = match id {
        Some(_) => known.filter(|dictionary| zstd_safe::get_dict_id_from_dict(dictionary) == id).collect(),
        None => [&[][..]].into_iter().chain(known).collect(),
    };
    scan.notes.needs_dictionary |= id.is_some();

    let mut first_failure = None;
    for dictionary in candidates {
        scan.budget.spend(dictionary.len() as u64)?;
        let unpacked = stream::unpack(&mut scan.budget, &Frames { id, dictionary }, region, Keep::IfItHasSignatures)?;
        if !unpacked.is_total_loss() {
            return unpacked.search(scan, region);
        }
        scan.notes.needs_dictionary |= scan.is_certain();
        first_failure.get_or_insert(unpacked);
    }
    match first_failure {
        Some(unpacked) => unpacked.search(scan, region),
        None => Err(Obstacle::MissingDictionary(id.map_or(0, u32::from)).into()),
    }
}

/// What a frame's header and its first block's header say.
struct FrameStart {
    has_unused_flags: bool,
    window_log: u32,
    block_type: u32,
    block_bytes: u64,
    is_last_block: bool,
}

impl FrameStart {
    const COMPRESSED_BLOCK: u32 = 2;
    const RESERVED_BLOCK: u32 = 3;
    const MAX_BLOCK_BYTES: u64 = 128 << 10;

    fn parse(frame: Region) -> Parsed<Self> {
        const DICTIONARY_ID_FLAG: BitField = BitField { first: 0, count: 2 };
        const UNUSED_FLAGS: BitField = BitField { first: 3, count: 2 };
        const IS_SINGLE_SEGMENT: BitField = BitField::bit(5);
        const CONTENT_SIZE_FLAG: BitField = BitField { first: 6, count: 2 };
        const WINDOW_EXPONENT: BitField = BitField { first: 3, count: 5 };
        const MIN_WINDOW_LOG: u32 = 10;
        const IS_LAST_BLOCK: BitField = BitField::bit(0);
        const BLOCK_TYPE: BitField = BitField { first: 1, count: 2 };
        const BLOCK_SIZE: BitField = BitField { first: 3, count: 21 };

        let mut cursor = Cursor::new(frame).at(MAGIC.len() as u64);
        let descriptor = cursor.u8()?.into();
        let is_single_segment = IS_SINGLE_SEGMENT.is_set(descriptor);
        let window_log = if is_single_segment { 0 } else { MIN_WINDOW_LOG + WINDOW_EXPONENT.of(cursor.u8()?.into()) };
        let dictionary_id_bytes = (1 << DICTIONARY_ID_FLAG.of(descriptor)) / 2;
        let content_size_bytes = match CONTENT_SIZE_FLAG.of(descriptor) {
            0 => u64::from(is_single_segment),
            flag => 1 << flag,
        };
        cursor.skip(dictionary_id_bytes + content_size_bytes)?;
        let block = cursor.uint::<3>()? as u32;
        Ok(Self {
            has_unused_flags: UNUSED_FLAGS.is_set(descriptor),
            window_log,
            block_type: BLOCK_TYPE.of(block),
            block_bytes: BLOCK_SIZE.of(block).into(),
            is_last_block: IS_LAST_BLOCK.is_set(block),
        })
    }

    fn is_valid(&self) -> bool {
        !self.has_unused_flags && self.block_type != Self::RESERVED_BLOCK && self.block_bytes <= Self::MAX_BLOCK_BYTES
    }

    /// Whether it is such as a compressor writes. Noise after a magic passes about once in 500 times, so a frame in
    /// the middle of a file that passes and then fails is worth a message.
    fn is_unlike_noise(&self, stated_bytes: Option<u64>) -> bool {
        const MAX_LIKELY_CONTENT_BYTES: u64 = 1 << 48;
        let max_content_bytes = if self.is_last_block { Self::MAX_BLOCK_BYTES } else { MAX_LIKELY_CONTENT_BYTES };
        // A stored or run-length block is as long as it can be.
        let is_likely_block = self.block_type == Self::COMPRESSED_BLOCK
            || self.block_bytes == stated_bytes.unwrap_or(u64::MAX).min(Self::MAX_BLOCK_BYTES);
        self.is_valid()
            && self.window_log <= MAX_WINDOW_LOG
            && is_likely_block
            && stated_bytes.is_none_or(|bytes| (self.block_bytes..=max_content_bytes).contains(&bytes))
    }
}

/// The length of the skippable frames that `region` starts with. They hold anything, and unpack to nothing.
pub(super) fn skippable_frames_length(region: Region) -> Parsed<u64> {
    const MAGICS: std::ops::RangeInclusive<u64> = 0x184d_2a50..=0x184d_2a5f;
    const HEADER_BYTES: u64 = 8;
    /// Tools write one or two in a row. The limit keeps a run of empty ones from being walked again and again.
    const MAX_FRAMES: usize = 64;
    let mut length = 0;
    for _ in 0..MAX_FRAMES {
        if length + HEADER_BYTES > region.len() || !MAGICS.contains(&region.size_at(length)?) {
            break;
        }
        length += HEADER_BYTES + region.size_at(length + 4)?;
    }
    Ok(length)
}

/// Frames that follow each other and name the same dictionary are parts of one output.
pub(in crate::containers) struct Frames<'a> {
    id: Option<NonZeroU32>,
    dictionary: &'a [u8],
}

impl Frames<'_> {
    pub const WITHOUT_DICTIONARY: Self = Self { id: None, dictionary: &[] };
}

impl Stream for Frames<'_> {
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>> {
        let fault = |code| decoder_fault(io_error(code));
        let mut context = DCtx::try_create().ok_or_else(Fault::out_of_memory)?;
        context.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG)).map_err(fault)?;
        // The library calls a dictionary that it cannot parse a failed allocation.
        context.load_dictionary(self.dictionary).map_err(|_| damaged("its dictionary cannot be loaded"))?;
        Ok(Box::new(Decoder { context, input, is_finished: false }))
    }

    fn next_frame(&self, rest: Region) -> Parsed<Option<u64>> {
        let at = skippable_frames_length(rest)?;
        let header = rest.clipped(at, MAX_HEADER_BYTES).load()?;
        Ok((header.starts_with(MAGIC) && zstd_safe::get_dict_id_from_frame(&header) == self.id).then_some(at))
    }
}

/// Decodes one frame. The crate's own reader would turn a failed allocation into text like any other error.
struct Decoder<R> {
    context: DCtx<'static>,
    input: R,
    is_finished: bool,
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut output = OutBuffer::around(buffer);
        while !self.is_finished && output.pos() == 0 {
            let mut input = InBuffer::around(self.input.fill_buf()?);
            let is_at_end = input.src.is_empty();
            self.is_finished = self.context.decompress_stream(&mut output, &mut input).map_err(io_error)? == 0;
            let consumed = input.pos();
            self.input.consume(consumed);
            if is_at_end && !self.is_finished && output.pos() == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(output.pos())
    }
}

pub(super) fn unpack_block(packed: &[u8], unpacked: &mut [u8]) -> Parsed<usize> {
    thread_local! {
        /// Making a context costs nearly as much as unpacking a block does, so each thread keeps one.
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }
    let result = CONTEXT.with_borrow_mut(|context| context.decompress(unpacked, packed));
    result.map_err(|code| decoder_fault(io_error(code)))
}

fn io_error(code: ErrorCode) -> io::Error {
    // The library returns the negative of an error's number.
    if code.wrapping_neg() == ZSTD_ErrorCode::ZSTD_error_memory_allocation as usize {
        return io::ErrorKind::OutOfMemory.into();
    }
    io::Error::other(zstd_safe::get_error_name(code))
}
