//! The contract between translated shaders and the host that runs them.
//!
//! A shader's resources are numbered densely from 0 within each kind, and its [`Reflection`](crate::Reflection) says what
//! belongs in each slot. Nothing here depends on another shader, so pipelines can be built without the game.

use crate::reflection::{ImageBinding, Stage};

/// Changes whenever a shader translated before would read or bind something differently.
pub const VERSION: u32 = 2;

/// The most constant banks that one shader binds.
pub const MAX_CONSTANT_SLOTS: u32 = 32;
/// The most storage buffers that one shader binds.
pub const MAX_STORAGE_SLOTS: u32 = 32;
/// The most samplers that one shader binds.
pub const MAX_SAMPLER_SLOTS: u32 = 128;
/// The most bytes in a constant bank.
pub const MAX_CONSTANT_BYTES: u32 = 0x1_0000;
/// A constant slot that is read at computed offsets is padded with zeros to a multiple of this. No robust device rounds a
/// binding up further.
pub const INDEXED_CONSTANT_ALIGNMENT: u32 = 256;
/// The least that a storage slot is bound over. A load that is out of bounds reads these bytes, and gives 0.
pub const MIN_STORAGE_BYTES: u32 = 16;
/// The most that a storage slot is bound over. An offset that wraps is then still out of bounds, even with the
/// largest constant that an instruction adds.
pub const MAX_STORAGE_BYTES: u32 = (1 << 31) - (1 << 23);
/// The number of RDNA2 user words: 32 user SGPRs, and then the two of [`USER_DATA_ADDRESS`].
pub const USER_WORDS: u32 = 34;
/// The first of the two user words that a merged or NGG program gets in s0 and s1. They are the registers
/// `SPI_SHADER_USER_DATA_ADDR_LO` and `_HI` of its stage.
pub const USER_DATA_ADDRESS: u32 = 32;
/// The size of RDNA2's global data share.
pub const GLOBAL_DATA_BYTES: u32 = 64 << 10;

/// An NVIDIA handle has the texture ID in this many low bits, and the sampler ID above them.
pub const TEXTURE_ID_BITS: u32 = 20;

/// The texture ID of an NVIDIA handle, which is also its index in the image heaps.
pub const fn texture_id(handle: u32) -> u32 {
    handle & ((1 << TEXTURE_ID_BITS) - 1)
}

/// The sampler ID of an NVIDIA handle, which is also its index in the sampler heap.
pub const fn sampler_id(handle: u32) -> u32 {
    handle >> TEXTURE_ID_BITS
}

/// The most images of one kind that one shader binds.
pub const fn max_image_slots(binding: ImageBinding) -> u32 {
    match binding {
        ImageBinding::Sampled => 128,
        ImageBinding::Storage | ImageBinding::SampledBuffer | ImageBinding::StorageBuffer => 32,
    }
}

/// Byte offsets in the root block: the words that the host gives each stage of a draw or dispatch.
///
/// Every byte that is not named here is reserved and must be 0. A later word keeps today's behaviour at 0.
pub mod root {
    /// The size of the block.
    pub const BYTES: u32 = 1536;
    /// `u64`: the device address of the page table.
    pub const PAGE_TABLE: u32 = 0;
    /// `u64`: the device address of the write log.
    pub const WRITE_LOG: u32 = 8;
    /// `u64`: the first address that a store may reach in direct mode.
    pub const WINDOW_START: u32 = 16;
    /// `u64`: the size of that window in bytes.
    pub const WINDOW_BYTES: u32 = 24;
    /// `u64`: the device address of scratch memory, of `Launch::scratch_bytes` for each group of the grid.
    pub const SCRATCH: u32 = 32;
    /// `f32`: 1 if the guest's y grows with the row, -1 if against it.
    pub const Y_DIRECTION: u32 = 40;
    /// `u32`: the draw's number within a multi-draw. Only Metal reads it; Vulkan has a built-in.
    pub const DRAW_INDEX: u32 = 44;
    /// `u64`: the device address of one word, 0 at first and the same for all shaders, for `Features::DEVICE_LOCK`.
    pub const LOCK: u32 = 48;
    /// `u64`: the device address of the [global data share](super::GLOBAL_DATA_BYTES), for `Features::GLOBAL_DATA`.
    pub const GLOBAL_DATA: u32 = 56;
    /// `u64`: the guest address of an RDNA2 program's first byte, for `Features::CODE_ADDRESS`.
    pub const CODE_ADDRESS: u32 = 64;
    /// `u64`: the device address of an `f32` for each sampler slot, its bias, for `Features::SAMPLER_BIASES`. 0 for none.
    pub const SAMPLER_BIASES: u32 = 72;
    /// `u64`: the same, for each entry of the sampler heap.
    pub const HEAP_BIASES: u32 = 80;
    /// `u64`: the device address of the [descriptor table](crate::descriptors::table), for RDNA2 heap accesses.
    pub const DESCRIPTOR_TABLE: u32 = 104;
    /// `u64`: the device address of the [probe log](crate::probe_log), or 0 for none.
    pub const PROBE_LOG: u32 = 112;
    /// `u32` for each RDNA2 user word.
    pub const USER_WORDS: u32 = 120;
    /// `u32` for each constant slot: the bytes that the guest bound. Computed offsets past them read 0.
    pub const CONSTANT_SIZES: u32 = 256;
    /// `u32` for each storage slot: the bytes that the host bound, a multiple of 16. An access past them is dropped.
    pub const STORAGE_SIZES: u32 = 384;
    /// `u32` for each storage slot: how far into those bytes the guest's buffer starts.
    pub const STORAGE_OFFSETS: u32 = 896;
    /// For each storage slot that holds an RDNA2 buffer, its [layout](super::buffer_layout).
    pub const BUFFER_LAYOUTS: u32 = 1024;

    /// `u64`: the device address of the index buffer, for a vertex shader that fetches its own attributes.
    pub const INDICES: u32 = 512;
    /// `u64`: the device address of that shader's [table of attributes](super::attribute).
    pub const ATTRIBUTES: u32 = 520;
    /// `u64`: the device address of the [transform feedback table](super::feedback).
    pub const FEEDBACK: u32 = 528;
    /// `u64`: the device address of four words for each sampler slot, its border colour.
    pub const BORDER_COLOURS: u32 = 536;
    /// `u32`: the size of an entry of [`INDICES`]: 1, 2 or 4. 0 for a draw that is not indexed.
    pub const INDEX_BYTES: u32 = 544;
    /// `u32`: what is added to each entry of [`INDICES`].
    pub const BASE_VERTEX: u32 = 548;
    /// `u32`: the vertices of one instance, for transform feedback and [staged draws](crate::staged).
    pub const VERTICES: u32 = 552;
    /// `u32`: not 0 if clip depth runs from -w to w. Only for the last stage before the rasteriser.
    pub const DEPTH_RANGE: u32 = 556;
    /// `u32`: a bit for each way that alpha fails against the reference: less (1), equal (2), greater (4), NaN (8).
    pub const ALPHA_FAILS: u32 = 560;
    /// `f32`: the alpha test's reference.
    pub const ALPHA_REFERENCE: u32 = 564;
    /// `u32`: Metal: 0, or 16 plus the number of a `VkLogicOp`.
    pub const LOGIC_OP: u32 = 568;
    /// `u32`: how many times wider and higher than the guest's the targets are. 0 counts as 1.
    pub const TARGET_SCALE: u32 = 572;
    /// `u32`: the same, of the textures in [`SCALED_IMAGES`].
    pub const IMAGE_SCALE: u32 = 576;
    /// 128 bits: the sampler slots whose colour in [`BORDER_COLOURS`] counts.
    pub const CUSTOM_BORDERS: u32 = 592;
    /// 256 bits: the image slots whose textures are scaled.
    pub const SCALED_IMAGES: u32 = 608;
    /// A byte for each channel of each colour target: its bits, for [`LOGIC_OP`]. 0 leaves the channel out of it.
    pub const TARGET_BITS: u32 = 640;

    pub mod staged;

    /// The offset of one user SGPR.
    pub const fn user_word(index: u32) -> u32 {
        USER_WORDS + 4 * index
    }

    /// The offset of one constant slot's size.
    pub const fn constant_size(slot: u32) -> u32 {
        CONSTANT_SIZES + 4 * slot
    }

    /// The offset of one storage slot's size.
    pub const fn storage_size(slot: u32) -> u32 {
        STORAGE_SIZES + 4 * slot
    }

    /// The offset of the word that says where one storage slot's buffer starts.
    pub const fn storage_offset(slot: u32) -> u32 {
        STORAGE_OFFSETS + 4 * slot
    }

    /// The offset of one storage slot's layout.
    pub const fn buffer_layout(slot: u32) -> u32 {
        BUFFER_LAYOUTS + super::buffer_layout::BYTES * slot
    }
}

/// Byte offsets in the layout of an RDNA2 buffer: what a shader needs of a descriptor that the host has decoded for it.
pub mod buffer_layout {
    /// The size of a layout.
    pub const BYTES: u32 = 16;
    /// `u32`: the bytes from one record to the next.
    pub const STRIDE: u32 = 0;
    /// `u32`: the first index that is out of range, or all ones if none is.
    pub const INDEX_LIMIT: u32 = 4;
    /// `u32`: the first offset that is out of range, or all ones if none is.
    pub const OFFSET_LIMIT: u32 = 8;
    /// `u32`: the descriptor's last word, for its format and its selects.
    pub const FORMAT: u32 = 12;
}

/// Rows of 16 bytes, by which records and tables name a stage's outputs. Rows 0 to 31 are the locations.
pub mod row {
    /// Of a vertex.
    pub const POSITION: u32 = 32;
    /// Of a vertex, in the row's first word.
    pub const POINT_SIZE: u32 = 33;
    /// Of a vertex, in this row and the next.
    pub const CLIP_DISTANCES: u32 = 34;
    /// Of a patch.
    pub const OUTER_LEVELS: u32 = 32;
    /// Of a patch.
    pub const INNER_LEVELS: u32 = 33;
    /// The number of rows.
    pub const COUNT: u32 = 36;
}

/// Byte offsets in an entry of the table of attributes, which has one for each of the 32 locations.
pub mod attribute {
    /// The size of an entry.
    pub const BYTES: u32 = 32;
    /// `u64`: the device address of element 0, of any alignment.
    pub const ADDRESS: u32 = 0;
    /// `u32`: the bytes from one element to the next.
    pub const STRIDE: u32 = 8;
    /// `u32`: the number of elements. Any other reads as (0, 0, 0, 1).
    pub const COUNT: u32 = 12;
    /// `u32`: the instances that share an element, or 0 for an element to each vertex.
    pub const DIVISOR: u32 = 16;
    /// A byte for each channel, from the lowest bits up: its width, at most 32. 0 for one that the format lacks.
    pub const WIDTHS: u32 = 20;
    /// `u32`: the flags below. With none, each channel is an unsigned integer.
    pub const ENCODING: u32 = 24;

    /// Channels are two's complement.
    pub const SIGNED: u32 = 1;
    /// Integers become floats.
    pub const SCALED: u32 = 2;
    /// Integers become floats of 0 or -1 to 1.
    pub const NORMALISED: u32 = 4;
    /// Channels are floats of 32, 16, 11 or 10 bits.
    pub const FLOAT: u32 = 8;
    /// The first channel is z, and the third x.
    pub const SWAPPED: u32 = 16;
}

/// Byte offsets in the transform feedback table. It has an entry for each word of each [`row`], and then a counter.
pub mod feedback {
    /// The size of an entry.
    pub const ENTRY_BYTES: u32 = 16;
    /// `u64` in an entry: the device address, a multiple of 4, of this word of the draw's first vertex.
    pub const ADDRESS: u32 = 0;
    /// `u32` in an entry: the bytes from one vertex to the next, a multiple of 4.
    pub const STRIDE: u32 = 8;
    /// `u32` in an entry: the vertices that there is room for. 0 if the word is not captured.
    pub const CAPACITY: u32 = 12;
    /// `u32` in the table: the vertices that a geometry or evaluation shader has fed back, or would have with more room.
    pub const COUNTER: u32 = 4 * super::row::COUNT * ENTRY_BYTES;
    /// The size of the table.
    pub const BYTES: u32 = COUNTER + 16;

    /// The offset of one word's entry.
    pub const fn entry(row: u32, word: u32) -> u32 {
        (4 * row + word) * ENTRY_BYTES
    }
}

/// The bytes of a root block, addressed by the offsets in [`root`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RootBlock([u8; root::BYTES as usize]);

impl Default for RootBlock {
    fn default() -> Self {
        let mut block = Self([0; root::BYTES as usize]);
        block.reset();
        block
    }
}

impl RootBlock {
    /// Makes it the default again.
    #[inline]
    pub(crate) fn reset(&mut self) {
        self.0.fill(0);
        self.set_u32(root::Y_DIRECTION, 1f32.to_bits());
    }

    /// Panics if the word lies outside the block.
    #[inline]
    pub fn set_u32(&mut self, offset: u32, value: u32) {
        self.set_bytes(offset, &value.to_le_bytes());
    }

    /// Panics if the value lies outside the block.
    #[inline]
    pub fn set_u64(&mut self, offset: u32, value: u64) {
        self.set_bytes(offset, &value.to_le_bytes());
    }

    /// Panics if the bytes lie outside the block.
    #[inline]
    pub fn set_bytes(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The word at a byte offset, or 0 if it lies outside the block.
    pub fn word(&self, offset: u32) -> u32 {
        self.0.get(offset as usize..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_le_bytes(*word))
    }

    /// What the host uploads.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Descriptor sets and push constants. A shader's reflection lists the bindings of its own set.
pub mod vulkan {
    use std::ops::Range;

    use super::{ImageBinding, RootBlock, Stage};
    use crate::Reflection;

    /// The name of every module's entry point.
    pub const ENTRY_POINT: &str = "main";
    /// The set of the heaps, which all stages share. Each heap is an array, indexed by ID, of a length that the host
    /// chooses.
    pub const HEAP_SET: u32 = 0;
    /// The most sets in a pipeline's layout.
    pub const MAX_SETS: u32 = 4;
    /// The binding of the sampler heap in [`HEAP_SET`].
    pub const SAMPLER_HEAP_BINDING: u32 = 4;
    /// The size of every layout's one range of push constants, which starts at 0 and is visible to all stages.
    pub const PUSH_BYTES: u32 = 128;

    /// The binding of an image heap in [`HEAP_SET`].
    pub const fn image_heap_binding(binding: ImageBinding) -> u32 {
        binding as u32
    }

    /// The set of a stage's own resources. The stages that most pipelines lack share the last.
    pub const fn stage_set(stage: Stage) -> u32 {
        match stage {
            Stage::Compute | Stage::Vertex | Stage::Mesh => 1,
            Stage::Fragment => 2,
            Stage::Task | Stage::Geometry | Stage::TessControl | Stage::TessEval => 3,
        }
    }

    /// The number of a shader's binding, given how many come before it.
    ///
    /// Three stages may meet in the last set, and none knows how many bindings the others have. So they take turns.
    pub const fn binding_number(stage: Stage, index: u32) -> u32 {
        match stage {
            Stage::Geometry => 3 * index,
            Stage::TessControl => 3 * index + 1,
            Stage::TessEval => 3 * index + 2,
            Stage::Compute | Stage::Vertex | Stage::Fragment | Stage::Task | Stage::Mesh => index,
        }
    }

    /// The bytes of the push constants that belong to a stage. The stages of the last set have none.
    pub const fn push_range(stage: Stage) -> Range<u32> {
        match stage {
            Stage::Compute => 0..PUSH_BYTES,
            Stage::Vertex | Stage::Mesh => 0..PUSH_BYTES / 2,
            Stage::Fragment => PUSH_BYTES / 2..PUSH_BYTES,
            Stage::Task | Stage::Geometry | Stage::TessControl | Stage::TessEval => 0..0,
        }
    }

    /// Copies the root words that a shader takes as push constants into its part of a pipeline's `constants`.
    pub fn push_root_words(shader: &Reflection, root: &RootBlock, constants: &mut [u8; PUSH_BYTES as usize]) {
        let range = push_range(shader.host_stage());
        let places = constants[range.start as usize..range.end as usize].chunks_exact_mut(4);
        for (place, &offset) in places.zip(&shader.pushed_words) {
            place.copy_from_slice(&root.word(offset).to_le_bytes());
        }
    }
}

/// Buffer indices, the same in every stage. A table is an argument buffer of 8 bytes a slot: a buffer's `gpuAddress`,
/// or a texture's or sampler's `gpuResourceID`.
pub mod metal {
    /// The name of every source's entry point.
    pub const ENTRY_POINT: &str = "main0";
    /// The root block.
    pub const ROOT_BUFFER: u32 = 0;
    /// The table of constant slots.
    pub const CONSTANT_TABLE: u32 = 1;
    /// The table of image slots, of all kinds, in the reflection's order.
    pub const IMAGE_TABLE: u32 = 3;
    /// The table of sampler slots.
    pub const SAMPLER_TABLE: u32 = 4;
    /// The table of all images, by ID.
    pub const IMAGE_HEAP: u32 = 5;
    /// The table of all samplers, by ID.
    pub const SAMPLER_HEAP: u32 = 6;
    /// The table of storage slots. Index 2 stays unused, so that a patch which addresses them as ABI 1 did is refused.
    pub const STORAGE_TABLE: u32 = 7;
    /// The index of the threadgroup memory, whose length is `Launch::shared_bytes` rounded up to a multiple of 16.
    pub const SHARED_MEMORY: u32 = 0;
    /// The most threadgroup memory that a kernel asks for. What needs more uses [`root::SCRATCH`](super::root::SCRATCH).
    pub const MAX_SHARED_BYTES: u32 = 32 << 10;
    /// The most words that a fragment function receives.
    pub const MAX_FRAGMENT_WORDS: u32 = 124;
    /// The number of vertex attributes.
    pub const MAX_ATTRIBUTES: u32 = 31;
    /// The largest payload of an object function.
    pub const MAX_PAYLOAD_BYTES: u32 = 16 << 10;
    /// What a mesh function's payload loses if the function takes the size of its grid.
    pub const GRID_SIZE_BYTES: u32 = 16;
    /// The most mesh groups that every Apple GPU launches at once.
    pub const MAX_MESH_GROUPS: u32 = 1024;
    /// Indices from here up are the host's, for vertex buffers. Those between are reserved.
    pub const FIRST_HOST_BUFFER: u32 = 12;
}
