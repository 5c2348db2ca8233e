//! The guest's state at a draw or dispatch, and following a slot's source into it.

use std::cell::Cell;
use std::ffi::c_void;

use shaderlift_host::binder::word_at;
use shaderlift_host::descriptors::{Buffer, Sampler, SamplerLevels};
use shaderlift_host::reflection::{self as host, AssumptionKind, SourceKind};

use crate::boundary::{self, Bytes, required};
use crate::reflection::Source;
use crate::status::{Result, Status, guarded};

/// What the guest has bound for one stage. What is missing, or past a bank's end, reads as 0.
#[repr(C)]
pub struct GuestState {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// NVIDIA: the constant banks, by number.
    pub banks: *const Bytes,
    /// The length of `banks`.
    pub bank_count: usize,
    /// RDNA2: the user SGPRs.
    pub user_words: *const u32,
    /// The length of `user_words`.
    pub user_word_count: usize,
    /// Reads guest memory as the shader will find it. If earlier GPU work may still write there, wait or return false.
    pub read: Option<unsafe extern "C" fn(context: *mut c_void, address: u64, bytes: *mut c_void, size: usize) -> bool>,
    /// What `read` is given as its first argument.
    pub context: *mut c_void,
    /// NVIDIA, for a binder: null, or the guest address of each of `banks` that lies in a pool, and 0 for any other. Such a
    /// bank may have been written by the GPU, and is not copied if it can be bound where it lies.
    pub bank_addresses: *const u64,
    /// RDNA2, for a binder: the guest address of the program's first byte.
    pub code_address: u64,
}

/// A [`GuestState`] whose pointers were checked.
pub struct State<'a> {
    given: GuestState,
    banks: &'a [Bytes],
    /// The user SGPRs.
    pub user_words: &'a [u32],
}

impl State<'_> {
    /// Checks what the caller gave.
    pub unsafe fn of(given: *const GuestState) -> Result<Self> {
        // SAFETY: the contract.
        unsafe {
            let given = boundary::sized(given)?;
            let banks = boundary::items(given.banks, given.bank_count)?;
            Ok(Self { banks, user_words: boundary::items(given.user_words, given.user_word_count)?, given })
        }
    }

    /// The word at a byte offset of a constant bank.
    pub fn constant(&self, bank: u32, offset: u32) -> u32 {
        // SAFETY: the contract, under which `self` was made.
        let bank = self.banks.get(bank as usize).and_then(|bank| unsafe { bank.get() }.ok());
        word_at(bank.unwrap_or_default(), offset)
    }

    /// Reads guest memory, or returns false.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        // SAFETY: the contract, under which `self` was made.
        self.given
            .read
            .is_some_and(|read| unsafe { read(self.given.context, address, bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    fn follow(&self, source: host::Source, words: &mut [u32]) -> Result {
        let constant = |bank, offset| self.constant(bank, offset);
        let is_ready = Cell::new(true);
        let memory = |address: u64| {
            let mut word = [0; 4];
            is_ready.set(is_ready.get() && self.read(address, &mut word));
            u32::from_le_bytes(word)
        };
        let length = words.len();
        let wrong_length =
            || Status::InvalidArgument.because(format_args!("a {} is not of {length} words", source.kind));
        match length {
            1 => words[0] = source.handle(constant).ok_or_else(wrong_length)?,
            3 => {
                let (address, size) = source.buffer(constant).ok_or_else(wrong_length)?;
                words.copy_from_slice(&[address as u32, (address >> 32) as u32, size]);
            }
            4 => words.copy_from_slice(&source.descriptor::<4>(self.user_words, memory).ok_or_else(wrong_length)?),
            8 => words.copy_from_slice(&source.descriptor::<8>(self.user_words, memory).ok_or_else(wrong_length)?),
            _ => return Err(wrong_length()),
        }
        if !is_ready.get() {
            return Err(Status::NotFound.because("guest memory on the way to a descriptor could not be read"));
        }
        Ok(())
    }
}

/// Gives what a source leads to: a handle (1 word), a buffer (3: its address, low half first, and its size), or the
/// descriptor of a sampler or an RDNA2 buffer (4) or of an image (8).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_source_follow(
    source: Option<&Source>,
    state: *const GuestState,
    words: *mut u32,
    word_count: usize,
) -> Status {
    guarded(|| {
        let Source { kind, operands } = required(source)?;
        let kind = SourceKind::from_number(*kind).ok_or_else(|| Status::InvalidArgument.because("no such source"))?;
        // SAFETY: the contract.
        unsafe { State::of(state)?.follow(host::Source::new(kind, operands), boundary::items_mut(words, word_count)?) }
    })
}

/// Gives the value that a `SHADERLIFT_FACT_BUFFER_` fact has for the four words of an RDNA2 buffer descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_buffer_fact(descriptor: *const u32, kind: u32, value: *mut u32) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::giving(value, || {
            let words = required(descriptor.cast::<[u32; 4]>().as_ref())?;
            let value = AssumptionKind::from_number(kind).and_then(|kind| Buffer::assumable(words, kind));
            value.ok_or_else(|| Status::InvalidArgument.because(format_args!("fact {kind} is not about a buffer")))
        })
    }
}

/// Gives the value that `SHADERLIFT_FACT_MIP_FILTER`, `LOD_BIAS`, `MIN_LOD` or `MAX_LOD` has for the four words of an RDNA2
/// sampler descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_sampler_fact(descriptor: *const u32, kind: u32, value: *mut u32) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::giving(value, || {
            let levels = SamplerLevels::of(&Sampler::decode(required(descriptor.cast::<[u32; 4]>().as_ref())?));
            let value = AssumptionKind::from_number(kind).and_then(|kind| levels.value(kind));
            value.ok_or_else(|| Status::InvalidArgument.because(format_args!("fact {kind} is not about a sampler")))
        })
    }
}
