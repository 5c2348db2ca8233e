//! The binder: from a shader's reflection and the guest's state to what a host binds. It knows no graphics API.
//!
//! The [pipeline binder](crate::pipeline) does all of this for a whole draw. A runtime that keeps its own memory and
//! commands does it for each stage:
//!
//! 1. [`Binder::corrections`] checks the shader's assumptions. If it gives any facts, the runtime takes the variant that
//!    has them, and checks that one.
//! 2. [`Binder::bind`] says what goes in each slot, and writes the root words that follow from the guest's state.
//! 3. [`DeviceAddresses`] and [`DrawState`] write the root words that only the runtime knows.

mod addresses;
mod assumptions;
mod corners;
mod draw_state;
mod storage;
mod tables;

use std::hash::{Hash, Hasher};
use std::ops::Range;

pub use self::addresses::DeviceAddresses;
pub use self::corners::{lacks_corners, needs_triangle_list};
pub use self::draw_state::{
    AlphaTest, DrawState, Indices, LogicOp, fetches_vertices, last_before_rasteriser, reads_indices,
};
use self::storage::Placement;
pub use self::tables::{Attribute, FeedbackWord};
use crate::abi::{self, RootBlock, root};
use crate::descriptors::{SamplerLevels, Sources};
use crate::reflection::{
    Access, Assumption, AssumptionKind, ConstantSlot, ImageShape, NumberClass, Reflection, Source, SourceKind,
};

/// A uniform buffer is read in rows of this size.
const CONSTANT_ROW_BYTES: u32 = 16;

/// What the guest has bound for one stage.
pub trait Guest {
    /// The bytes of an NVIDIA constant bank. An unbound bank has none.
    fn bank(&self, bank: u32) -> &[u8];

    /// The RDNA2 user SGPRs. Those of a merged or NGG program are padded to [`abi::USER_DATA_ADDRESS`], which follows.
    fn user_words(&self) -> &[u32];

    /// The word at a guest address as the shader will find it, or 0 if no pool holds it.
    fn word(&self, address: u64) -> u32;

    /// The guest addresses of the pool that holds `address`, or else of the first pool above it. Pools are whole pages.
    fn pool_from(&self, address: u64) -> Option<Range<u64>>;

    /// The shape and the texel class of an image, or `None` if there is no such image.
    fn image_type(&self, image: &GuestImage) -> Option<(ImageShape, NumberClass)>;

    /// The value of state that no slot leads to, such as the class of a colour target. `None` lets the assumption stand.
    fn state(&self, kind: AssumptionKind, subject: u32) -> Option<u32>;

    /// Whether it stands for a real state. If not, it contradicts no assumption.
    #[doc(hidden)]
    fn is_known(&self) -> bool {
        true
    }

    /// How the NVIDIA sampler with this ID chooses levels. With `None`, [`Self::state`] is asked about its slot.
    fn sampler_levels(&self, _id: u32) -> Option<SamplerLevels> {
        None
    }

    /// The guest address of an RDNA2 program's first byte. Only a shader with the feature `CODE_ADDRESS` needs it.
    fn code_address(&self) -> u64 {
        0
    }

    /// The word at a byte offset of a bank. Bytes past the bank's end are 0.
    fn constant(&self, bank: u32, offset: u32) -> u32 {
        word_at(self.bank(bank), offset)
    }
}

/// The word at a byte offset. Bytes past the end are 0.
#[doc(hidden)]
#[inline]
pub fn word_at(bytes: &[u8], offset: u32) -> u32 {
    let bytes = bytes.get(offset as usize..).unwrap_or_default();
    u32::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes)))
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 4] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

/// An image, as the guest names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuestImage {
    /// An NVIDIA texture ID.
    Id(u32),
    /// An RDNA2 T#, for [`Image::decode`](crate::descriptors::Image::decode).
    Descriptor([u32; 8]),
}

/// A runtime looks up each slot at each draw, so this hashes no more than it must.
impl Hash for GuestImage {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Id(id) => state.write_u32(*id),
            Self::Descriptor(words) => hash_pairs(words, state),
        }
    }
}

impl Hash for GuestSampler {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Id(id) => state.write_u32(*id),
            Self::Descriptor(words) => hash_pairs(words, state),
        }
    }
}

#[inline]
fn hash_pairs(words: &[u32], state: &mut impl Hasher) {
    for &[low, high] in words.as_chunks().0 {
        state.write_u64(u64::from(high) << u32::BITS | u64::from(low));
    }
}

impl std::fmt::Display for GuestImage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => write!(out, "{id}"),
            Self::Descriptor(words) => write!(out, "{words:08x?}"),
        }
    }
}

/// A sampler, as the guest names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuestSampler {
    /// An NVIDIA sampler ID.
    Id(u32),
    /// An RDNA2 S#, for [`Sampler::decode`](crate::descriptors::Sampler::decode).
    Descriptor([u32; 4]),
}

/// What goes in a constant slot: the start of a bank or a range of guest memory, and then zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BoundConstants {
    /// The number of the guest's bank.
    pub bank: u32,
    /// RDNA2: the guest address that takes the place of the bank, a multiple of 4. What lies in no pool counts as zeros.
    pub address: Option<u64>,
    /// The bytes to take from it.
    pub bytes: u32,
    /// The size of the buffer to bind, with the zeros.
    pub padded_bytes: u32,
}

/// All that one stage binds. Each list has an entry for each slot of the reflection's list of the same name.
///
/// Binding into one value again and again reuses its memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bindings {
    /// The root block.
    pub root: RootBlock,
    /// The constant slots.
    pub constants: Vec<BoundConstants>,
    /// The guest addresses of each storage slot: whole pages of one pool. A slot with `None` gets any buffer of
    /// [`abi::MIN_STORAGE_BYTES`], which the shader never writes and whose content it ignores.
    pub storage: Vec<Option<Range<u64>>>,
    /// The image slots.
    pub images: Vec<GuestImage>,
    /// The sampler slots.
    pub samplers: Vec<GuestSampler>,
    /// The guest addresses that the shader may write through its storage slots.
    pub written: Vec<Range<u64>>,
    /// Memory for evaluating the next descriptor plan in.
    plan_results: Vec<u64>,
}

/// Why a shader cannot be bound to the guest's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BindError {
    /// A slot has a kind of source that cannot lead to its kind of resource.
    #[error("a source of kind {0} cannot be followed to this resource")]
    Source(SourceKind),
    /// The shader is not the variant that [`Binder::corrections`] asks for.
    #[error("no binding can serve the storage buffer at {0:#x}, so the shader needs the fact `raw_storage`")]
    NeedsRawStorage(u64),
    /// The same, for the constants of an RDNA2 shader.
    #[error("one binding cannot hold the constants at {0:#x}, so the shader needs the fact `large_constants`")]
    NeedsLargeConstants(u64),
}

/// Binds shaders for one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binder {
    /// A whole number of pages.
    max_storage_bytes: u64,
}

/// For a device that sets no limit of its own on a storage buffer.
impl Default for Binder {
    fn default() -> Self {
        Self::new(u32::MAX)
    }
}

impl Binder {
    /// For a device that binds at most `max_storage_bytes` as one storage buffer: `maxStorageBufferRange` on Vulkan.
    pub fn new(max_storage_bytes: u32) -> Self {
        let bytes = u64::from(max_storage_bytes.min(abi::MAX_STORAGE_BYTES));
        Self { max_storage_bytes: storage::page_start(bytes) }
    }

    /// Replaces the content of `bindings` with what `shader` binds in the guest's present state.
    pub fn bind(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        bindings: &mut Bindings,
    ) -> Result<(), BindError> {
        self.bind_and_check(shader, guest, &[], bindings).map(drop)
    }

    /// As [`Self::bind`]. It also returns the first [correction](Self::corrections) of `checked`, and follows no slot twice.
    pub(crate) fn bind_and_check(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        checked: &[Assumption],
        bindings: &mut Bindings,
    ) -> Result<Option<Assumption>, BindError> {
        let memory = std::mem::take(&mut bindings.plan_results);
        let sources = Sources::reusing(memory, shader, guest.user_words(), |address| guest.word(address));
        let bound = self.follow_slots(shader, guest, &sources, bindings);
        let check = |assumed| self.correction(shader, guest, &sources, Some(bindings), assumed);
        let correction = bound.map(|()| checked.iter().find_map(check));
        bindings.plan_results = sources.into_memory();
        correction
    }

    fn follow_slots(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        sources: &Sources<'_, impl Fn(u64) -> u32>,
        bindings: &mut Bindings,
    ) -> Result<(), BindError> {
        let Bindings { root, constants, storage, images, samplers, written, .. } = bindings;
        root.reset();
        for (index, word) in (0..abi::USER_WORDS).zip(guest.user_words()) {
            root.set_u32(root::user_word(index), *word);
        }
        root.set_u64(root::CODE_ADDRESS, guest.code_address());

        constants.clear();
        for (slot, described) in (0..abi::MAX_CONSTANT_SLOTS).zip(&shader.constants) {
            let bound = bind_constants(described, guest, sources)?;
            root.set_u32(root::constant_size(slot), bound.bytes.next_multiple_of(4));
            constants.push(bound);
        }

        storage.clear();
        written.clear();
        for (slot, described) in (0..abi::MAX_STORAGE_SLOTS).zip(&shader.storage) {
            let (placement, layout) = self.place_storage(described, guest, sources)?;
            root.set_bytes(root::buffer_layout(slot), layout.map(u32::to_le_bytes).as_flattened());
            match placement {
                Placement::Unmapped => storage.push(None),
                Placement::Raw { base } => return Err(BindError::NeedsRawStorage(base)),
                Placement::Bound { range, base, reach } => {
                    root.set_u32(root::storage_size(slot), (range.end - range.start) as u32);
                    root.set_u32(root::storage_offset(slot), (base - range.start) as u32);
                    storage.push(Some(range));
                    written.extend(described.access.contains(Access::WRITE).then_some(reach));
                }
            }
        }

        images.clear();
        for slot in &shader.images {
            images.push(follow_image(slot.source, guest)?);
        }
        samplers.clear();
        for slot in &shader.samplers {
            samplers.push(follow_sampler(slot.source, guest)?);
        }
        Ok(())
    }
}

fn bind_constants(
    slot: &ConstantSlot,
    guest: &(impl Guest + ?Sized),
    sources: &Sources<'_, impl Fn(u64) -> u32>,
) -> Result<BoundConstants, BindError> {
    let (address, bytes) = match sources.constants(slot) {
        Some(range) if sources.is_too_large(slot) => return Err(BindError::NeedsLargeConstants(range.start)),
        Some(range) => (Some(range.start), (range.end - range.start) as u32),
        None => (None, guest.bank(slot.bank).len().min(abi::MAX_CONSTANT_BYTES as usize) as u32),
    };
    let reached = bytes.max(slot.extent).clamp(1, abi::MAX_CONSTANT_BYTES);
    let alignment = if slot.indexed { abi::INDEXED_CONSTANT_ALIGNMENT } else { CONSTANT_ROW_BYTES };
    Ok(BoundConstants { bank: slot.bank, address, bytes, padded_bytes: reached.next_multiple_of(alignment) })
}

#[inline(always)]
fn follow_image(source: Source, guest: &(impl Guest + ?Sized)) -> Result<GuestImage, BindError> {
    match follow_handle(source, guest) {
        Some(handle) => Ok(GuestImage::Id(abi::texture_id(handle))),
        None => follow_descriptor(source, guest).map(GuestImage::Descriptor),
    }
}

#[inline(always)]
fn follow_sampler(source: Source, guest: &(impl Guest + ?Sized)) -> Result<GuestSampler, BindError> {
    match follow_handle(source, guest) {
        Some(handle) => Ok(GuestSampler::Id(abi::sampler_id(handle))),
        None => follow_descriptor(source, guest).map(GuestSampler::Descriptor),
    }
}

#[inline(always)]
fn follow_handle(source: Source, guest: &(impl Guest + ?Sized)) -> Option<u32> {
    source.handle(|bank, offset| guest.constant(bank, offset))
}

#[inline(never)]
fn follow_descriptor<const N: usize>(source: Source, guest: &(impl Guest + ?Sized)) -> Result<[u32; N], BindError> {
    source.descriptor(guest.user_words(), |address| guest.word(address)).ok_or(BindError::Source(source.kind))
}
