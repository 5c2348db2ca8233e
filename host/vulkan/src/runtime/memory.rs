//! Buffers with memory of their own, and arenas that hand out parts of them.

use std::ptr;
use std::sync::Arc;

use ash::vk::{self, Handle, MemoryPropertyFlags as Property};
use shaderlift_host::pools::Slice;
use shaderlift_host::reflection::Features;

use crate::owned::Owned;
use crate::{Device, Result};

/// Drivers are slow to allocate, so an arena grows by at least this much.
const BLOCK_BYTES: u64 = 4 << 20;
/// What any binding's offset must be a multiple of, whatever the device allows.
const MIN_ALIGNMENT: u64 = 16;

/// Who writes and who reads some memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Only the device.
    Device,
    /// The CPU writes, and the device reads.
    Upload,
    /// The device writes, and the CPU reads.
    Readback,
}

/// Memory for a buffer or an image. A type that suits `place` best is tried first.
pub(super) fn allocate(
    device: &Arc<Device>,
    needs: vk::MemoryRequirements,
    place: Place,
) -> Result<Owned<vk::DeviceMemory>> {
    let mapped = Property::HOST_VISIBLE | Property::HOST_COHERENT;
    let (required, preferred) = match place {
        Place::Device => (Property::empty(), Property::DEVICE_LOCAL),
        Place::Upload => (mapped, Property::DEVICE_LOCAL),
        Place::Readback => (mapped, Property::HOST_CACHED),
    };
    let usable = mapped | Property::DEVICE_LOCAL | Property::HOST_CACHED;
    let mut types: Vec<_> = (0..).zip(device.adapter().memory_types()).collect();
    types.retain(|&(index, kind)| {
        let flags = kind.property_flags;
        needs.memory_type_bits >> index & 1 != 0 && flags.contains(required) && usable.contains(flags)
    });
    types.sort_by_key(|(_, kind)| !kind.property_flags.contains(preferred));

    let mut failure = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    for (index, _) in types {
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if device.features().contains(Features::DEVICE_ADDRESS) {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: `info` outlives the call.
        match unsafe { device.api().allocate_memory(&info.push_next(&mut flags), None) } {
            Ok(memory) => return Ok(Owned::new(device, memory, ash::Device::free_memory)),
            Err(why) => failure = why,
        }
    }
    Err(failure.into())
}

/// One buffer, for every use.
pub(super) struct Block {
    pub slice: Slice,
    /// Null unless the CPU reaches it.
    pub contents: *mut u8,
    _buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Block {}

impl Block {
    pub fn new(device: &Arc<Device>, bytes: u64, place: Place) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let api = device.api();
        let has_addresses = device.features().contains(Features::DEVICE_ADDRESS);
        let mut usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        usage |= Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
        usage |= Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        if has_addresses {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        // SAFETY: each description outlives its call, and the memory is bound before the buffer is used.
        unsafe {
            let handle = api.create_buffer(&vk::BufferCreateInfo::default().size(bytes).usage(usage), None)?;
            let buffer = Owned::new(device, handle, ash::Device::destroy_buffer);
            let memory = allocate(device, api.get_buffer_memory_requirements(handle), place)?;
            api.bind_buffer_memory(handle, memory.handle, 0)?;
            let contents = match place {
                Place::Device => ptr::null_mut(),
                _ => api.map_memory(memory.handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast(),
            };
            let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
            let address = if has_addresses { api.get_buffer_device_address(&info) } else { 0 };
            let slice = Slice { buffer: handle.as_raw(), offset: 0, bytes, address };
            Ok(Self { slice, contents, _buffer: buffer, _memory: memory })
        }
    }
}

/// Vulkan's handle of the buffer that a slice lies in.
pub(super) fn buffer_of(slice: Slice) -> vk::Buffer {
    vk::Buffer::from_raw(slice.buffer)
}

/// Memory that the CPU reaches, and that is all given back at once.
pub(super) struct Arena {
    place: Place,
    alignment: u64,
    blocks: Vec<Block>,
    /// The block that is being filled, and how much of it is taken.
    current: usize,
    used: u64,
}

impl Arena {
    pub fn new(device: &Device, place: Place) -> Self {
        let limits = device.adapter().limits();
        let alignment = limits.min_uniform_buffer_offset_alignment.max(MIN_ALIGNMENT);
        Self { place, alignment, blocks: Vec::new(), current: 0, used: 0 }
    }

    /// Some bytes, with their CPU address.
    #[inline]
    pub fn take(&mut self, device: &Arc<Device>, bytes: u64) -> Result<(Slice, *mut u8)> {
        let has_room = |block: &Block| block.slice.bytes.saturating_sub(self.used) >= bytes.max(1);
        if !self.blocks.get(self.current).is_some_and(has_room) {
            self.move_on(device, bytes)?;
        }
        let block = &self.blocks[self.current];
        let start = self.used;
        // The alignment is a power of two.
        self.used = (start + bytes + self.alignment - 1) & !(self.alignment - 1);
        Ok((block.slice.part(start..start + bytes), block.contents.wrapping_add(start as usize)))
    }

    fn move_on(&mut self, device: &Arc<Device>, bytes: u64) -> Result<()> {
        let next = if self.used == 0 { self.current } else { self.current + 1 };
        match self.blocks[next..].iter().position(|block| block.slice.bytes >= bytes) {
            Some(distance) => self.blocks.swap(next, next + distance),
            None => self.blocks.insert(next, Block::new(device, bytes.max(BLOCK_BYTES), self.place)?),
        }
        self.current = next;
        self.used = 0;
        Ok(())
    }

    /// Gives everything back, which no pending work may use. It keeps the blocks that were needed, and one more.
    pub fn recycle(&mut self) {
        self.blocks.truncate(self.current + 2);
        self.current = 0;
        self.used = 0;
    }
}
