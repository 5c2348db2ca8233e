//! Unpacks and searches a compressed stream of any length, in bounded memory.
//!
//! Readers need their bytes at any offset, so the output is kept in a [`Spool`]. But most streams hold nothing, so
//! the output is searched for signatures as it arrives. If none shows early, the output is dropped as it passes; if
//! one shows after all, the stream is unpacked again from its start.
//!
//! What a stream gave before it was *cut short* is right, and is searched. What a *corrupt* frame gave may be wrong
//! anywhere, and would make shaders that the game does not have, so it is not.

use std::io::{self, Read};
use std::ops::Range;

use super::decoder_fault;
use super::input::Input;
use super::spool::Spool;
use crate::containers::claims::Claims;
use crate::containers::fault::{Fault, Parsed};
use crate::containers::formats::{self, Edges};
use crate::containers::limits::Budget;
use crate::containers::region::Region;
use crate::containers::scan::Scan;
use crate::containers::signatures::Signature;
use crate::containers::sweep::{Sweep, WINDOW_BYTES, Window};

/// How much output is kept before any signature has shown in it.
const MAX_SPECULATIVE_BYTES: u64 = 4 << 20;
const FIRST_PIECE_BYTES: usize = 16 << 10;

/// A compression format whose data is one or more frames.
pub(in crate::containers) trait Stream {
    /// A decoder of the frame that `input` starts with. It must consume no more than that frame.
    fn open<'i>(&'i self, input: &'i mut Input) -> Parsed<Box<dyn Read + 'i>>;

    /// Where in `rest`, which follows a frame, the next frame of the same data starts.
    fn next_frame(&self, _rest: Region) -> Parsed<Option<u64>> {
        Ok(None)
    }
}

/// When the output of a stream is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::containers) enum Keep {
    Always,
    IfItHasSignatures,
}

/// The result of unpacking a stream.
pub(in crate::containers) struct Unpacked {
    output: Output,
    /// How much of the output can be trusted.
    sound_bytes: u64,
    /// Where in the packed region the sound frames lie, and the first byte of a faulty one.
    frames: Vec<Range<u64>>,
    /// What was wrong with the last frame.
    pub fault: Option<Fault>,
}

/// Searches the stream that `packed` starts with, and claims its frames.
pub(in crate::containers) fn search(scan: &mut Scan, stream: &dyn Stream, packed: Region) -> Parsed<()> {
    unpack(&mut scan.budget, stream, packed, Keep::IfItHasSignatures)?.search(scan, packed)
}

/// Refuses a stated size that is past the limit, before anything is unpacked and at the cost of this stream alone.
pub(in crate::containers) fn admit(scan: &mut Scan, stated_bytes: u64) -> Parsed<()> {
    // A magic that occurred by chance states any size at all.
    if !scan.is_certain() && stated_bytes > scan.budget.left() {
        return Err(Fault::Absent);
    }
    scan.budget.allows(stated_bytes).map_err(|limit| Fault::Damaged(limit.to_string()))
}

pub(in crate::containers) fn unpack(
    budget: &mut Budget,
    stream: &dyn Stream,
    packed: Region,
    keep: Keep,
) -> Parsed<Unpacked> {
    let mut unpacked = Unpacked { output: Output::new(keep), sound_bytes: 0, frames: Vec::new(), fault: None };
    let mut next = Some(0);
    while let Some(start) = next.take() {
        budget.step()?;
        let mut input = Input::new(packed.after(start)?);
        let result = stream.open(&mut input).and_then(|mut decoder| unpacked.output.drain(&mut decoder, budget));
        if unpacked.output.was_dropped_too_soon() {
            return unpack(budget, stream, packed, Keep::Always);
        }
        match input.fault.take().map_or(result, Err) {
            Ok(()) => {
                let end = start + input.position();
                unpacked.sound_bytes = unpacked.output.window.end();
                unpacked.frames.push(start..end);
                next = stream.next_frame(packed.after(end)?)?.map(|gap| end + gap);
            }
            Err(fault @ (Fault::Limit(_) | Fault::System(_))) => return Err(fault),
            Err(_) if unpacked.output.is_cut_short => {
                unpacked.sound_bytes = unpacked.output.window.end();
                unpacked.frames.push(start..start + 1);
                unpacked.fault = Some(Fault::Damaged("it is cut short".into()));
            }
            Err(fault) => {
                unpacked.frames.push(start..start + 1);
                unpacked.fault = Some(fault);
            }
        }
    }
    unpacked.output.finish();
    if unpacked.output.was_dropped_too_soon() {
        return unpack(budget, stream, packed, Keep::Always);
    }
    Ok(unpacked)
}

impl Unpacked {
    /// The output that can be trusted, unless there is nothing to find in it.
    pub fn content(&self) -> Option<Region<'_>> {
        let spool = self.output.spool.as_ref().filter(|_| self.output.is_needed)?;
        Some(spool.region(self.sound_bytes))
    }

    /// Whether not even the first frame gave anything that can be trusted.
    pub fn is_total_loss(&self) -> bool {
        self.fault.is_some() && self.sound_bytes == 0
    }

    /// Claims the frames in `packed`, searches the output, and then returns the stream's own fault.
    pub fn search(self, scan: &mut Scan, packed: Region) -> Parsed<()> {
        let has_sound_frame = self.frames.len() > usize::from(self.fault.is_some());
        if has_sound_frame || (!scan.is_certain() && self.shows_shader()) {
            scan.confirm();
        }
        for frame in &self.frames {
            scan.claim(packed.clipped(frame.start, frame.end - frame.start));
        }
        if let Some(content) = self.content() {
            scan.holding(content.in_memory().map_or(0, |_| content.len()), |scan| scan.search(content))?;
        }
        self.fault.map_or(Ok(()), Err)
    }

    /// Whether the output, trusted or not, has a shader's signature. That shows a faulty stream to be a real one.
    fn shows_shader(&self) -> bool {
        let Some(spool) = self.output.spool.as_ref().filter(|_| self.output.is_needed) else { return false };
        let mut sweep = Sweep::new(spool.region(self.output.window.end()));
        let mut hits = std::iter::from_fn(|| sweep.next_hits(&Claims::default())).flatten();
        hits.any(|hit| match hit.signature {
            Signature::Format(format) => format.holds_shaders,
            Signature::NvnControl | Signature::AgcHeader => true,
            Signature::ShaderMap => false,
        })
    }
}

/// Receives a stream's output, and keeps it while it may be needed.
struct Output {
    window: Window,
    piece_bytes: usize,
    /// `None` once the output is being dropped.
    spool: Option<Spool>,
    is_needed: bool,
    /// Whether the decoder failed for want of input.
    is_cut_short: bool,
}

impl Output {
    fn new(keep: Keep) -> Self {
        Self {
            window: Window::starting_at(0),
            piece_bytes: FIRST_PIECE_BYTES,
            spool: Some(Spool::Memory(Vec::new())),
            is_needed: keep == Keep::Always,
            is_cut_short: false,
        }
    }

    fn was_dropped_too_soon(&self) -> bool {
        self.is_needed && self.spool.is_none()
    }

    /// Takes all that `decoder` gives, unless it turns out that the stream must be unpacked again.
    fn drain(&mut self, decoder: &mut dyn Read, budget: &mut Budget) -> Parsed<()> {
        while !self.was_dropped_too_soon() {
            let (length, result) = fill(decoder, self.window.space(self.piece_bytes));
            budget.spend(length as u64)?;
            self.is_cut_short = result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
            // A decoder that fails does not say how much it wrote first, and that may show the stream to be real.
            let is_corrupt = result.is_err() && !self.is_cut_short;
            self.take_piece(if is_corrupt { self.piece_bytes } else { length })?;
            result.map_err(decoder_fault)?;
            if length < self.piece_bytes {
                break;
            }
            self.piece_bytes = (2 * self.piece_bytes).min(WINDOW_BYTES as usize);
        }
        Ok(())
    }

    fn take_piece(&mut self, length: usize) -> Parsed<()> {
        self.window.advance(length);
        if let Some(spool) = &mut self.spool {
            let bytes = self.window.bytes();
            spool.append(&bytes[bytes.len() - length..])?;
        }
        if self.is_needed {
            self.window.pass();
            return Ok(());
        }
        let mut hits = Vec::new();
        self.window.search(&mut hits);
        self.is_needed = !hits.is_empty();
        if !self.is_needed && self.window.end() > MAX_SPECULATIVE_BYTES {
            self.is_needed = self.may_be_filled_by_a_format();
            self.spool.take_if(|_| !self.is_needed);
        }
        Ok(())
    }

    /// Judges the last bytes, now that no more follow.
    fn finish(&mut self) {
        if !self.is_needed {
            let mut hits = Vec::new();
            self.window.search_until(self.window.end(), &mut hits);
            self.is_needed = !hits.is_empty() || self.may_be_filled_by_a_format();
        }
    }

    /// Applies the tests for formats that have no signature: to the head if it is still kept, and to the latest bytes.
    fn may_be_filled_by_a_format(&self) -> bool {
        let head = self.spool.as_ref().map(|spool| spool.region(self.window.end()).head(Edges::HEAD_BYTES));
        let head = head.and_then(Result::ok).unwrap_or_default();
        let tail = Region::of(self.window.bytes()).tail(Edges::TAIL_BYTES).unwrap_or_default();
        formats::filling(&Edges { head, tail }).is_some()
    }
}

/// Reads until `buffer` is full, the frame ends or the decoder fails. Returns how much was read in each case.
fn fill(decoder: &mut dyn Read, buffer: &mut [u8]) -> (usize, io::Result<()>) {
    let mut filled = 0;
    while filled < buffer.len() {
        match decoder.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) => return (filled, Err(error)),
        }
    }
    (filled, Ok(()))
}
