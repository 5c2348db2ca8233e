//! The constant and storage slots of an RDNA2 shader, which the host finds by following the user SGPRs.

use std::cell::Cell;
use std::ffi::c_void;

use shaderlift_host::abi::root;
use shaderlift_host::binder::{Binder, Guest, GuestImage};
use shaderlift_host::descriptors::Sources;
use shaderlift_host::reflection::{Assumption, AssumptionKind, ImageShape, Isa, NumberClass, Reflection};

use crate::boundary::{self, required};
use crate::guest::{GuestState, State};
use crate::key::Range;
use crate::shader::{Fact, Shader};
use crate::status::{Result, Status, guarded};

/// The guest's state, with all memory taken for one pool. The runtime knows the real pools and the images' types.
struct Descriptors<'a> {
    state: State<'a>,
    has_missed: Cell<bool>,
}

impl Guest for Descriptors<'_> {
    fn bank(&self, _: u32) -> &[u8] {
        &[]
    }

    fn user_words(&self) -> &[u32] {
        self.state.user_words
    }

    fn word(&self, address: u64) -> u32 {
        let mut word = [0; 4];
        self.has_missed.set(self.has_missed.get() || !self.state.read(address, &mut word));
        u32::from_le_bytes(word)
    }

    fn pool_from(&self, _: u64) -> Option<std::ops::Range<u64>> {
        const ADDRESS_BITS: u32 = 48;
        Some(0..1 << ADDRESS_BITS)
    }

    fn image_type(&self, _: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        None
    }

    fn state(&self, _: AssumptionKind, _: u32) -> Option<u32> {
        None
    }
}

impl Descriptors<'_> {
    unsafe fn of(shader: &Reflection, state: *const GuestState) -> Result<Self> {
        if shader.isa != Isa::Rdna2 {
            return Err(Status::InvalidArgument.because("only an RDNA2 shader has descriptors"));
        }
        // SAFETY: the contract.
        Ok(Self { state: unsafe { State::of(state) }?, has_missed: Cell::new(false) })
    }

    fn place(&self, shader: &Reflection, root: &mut [u32], ranges: &mut [Range]) -> Result {
        let needs = |kind: AssumptionKind| Status::Mismatch.because(format_args!("the state needs the fact {kind}"));
        let sources = Sources::new(shader, self.user_words(), |address| self.word(address));
        let (constants, storage) = ranges.split_at_mut(shader.constants.len());
        for ((slot, described), placed) in (0..).zip(&shader.constants).zip(constants) {
            if sources.is_too_large(described) {
                return Err(needs(AssumptionKind::LargeConstants));
            }
            let range = sources.constants(described).unwrap_or_default();
            *placed = Range { start: range.start, size: range.end - range.start };
            root[root::constant_size(slot) as usize / 4] = placed.size as u32;
        }
        for ((slot, described), placed) in (0..).zip(&shader.storage).zip(storage) {
            let buffer = sources.descriptor(described.source).and_then(|words| described.addressing.place(&words));
            let buffer = buffer.ok_or_else(|| needs(AssumptionKind::RawStorage))?;
            *placed = Range { start: buffer.address, size: buffer.bytes.into() };
            root[root::buffer_layout(slot) as usize / 4..][..buffer.layout.len()].copy_from_slice(&buffer.layout);
        }
        if self.has_missed.get() { Err(needs(AssumptionKind::RawDescriptors)) } else { Ok(()) }
    }
}

/// Calls `visit` with each fact that an RDNA2 shader's descriptors call for, and that it was not made for. Those facts name
/// the right variant. If `read` returns false, the fact is `RAW_DESCRIPTORS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_shader_check_descriptors(
    shader: Option<&Shader>,
    state: *const GuestState,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, fact: Fact)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let shader = &required(shader)?.reflection;
        let visit = required(visit)?;
        // SAFETY: the contract.
        let guest = unsafe { Descriptors::of(shader, state) }?;
        let mut facts: Vec<Assumption> = Binder::default().corrections(shader, &guest).collect();
        if guest.has_missed.get() {
            facts = vec![Assumption::new(AssumptionKind::RawDescriptors, 0, 1)];
        }
        for fact in &facts {
            // SAFETY: the contract.
            unsafe { visit(context, fact.into()) };
        }
        Ok(())
    })
}

/// Gives the guest memory of each constant slot of an RDNA2 shader, and then of each storage slot. `range_count` must be
/// the number of both. It writes the constants' sizes and the buffers' layouts into `root`, a whole root block.
/// `MISMATCH` if `shaderlift_shader_check_descriptors` would ask for another variant's slots.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_shader_place_buffers(
    shader: Option<&Shader>,
    state: *const GuestState,
    root: *mut u32,
    ranges: *mut Range,
    range_count: usize,
) -> Status {
    guarded(|| {
        let shader = &required(shader)?.reflection;
        let slots = shader.constants.len() + shader.storage.len();
        if range_count != slots {
            return Err(Status::InvalidArgument.because(format_args!("the shader has {slots} such slots")));
        }
        // SAFETY: the contract.
        unsafe {
            let ranges = if slots == 0 { &mut [] } else { boundary::items_mut(ranges, slots)? };
            Descriptors::of(shader, state)?.place(shader, boundary::items_mut(root, root::BYTES as usize / 4)?, ranges)
        }
    })
}
