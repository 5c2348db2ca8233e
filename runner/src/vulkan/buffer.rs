//! Buffers that both the host and the device reach.

use ash::vk::Handle;
use ash::{ext, vk};
use gpu_allocator::MemoryLocation;
use shaderlift_host::pools::Slice;
use shaderlift_host::reflection::Features;

use super::session::Session;
use crate::error::{Error, Result};
use crate::memory::PAGE_BYTES;

/// Valid for as long as its session.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub handle: vk::Buffer,
    /// Where the contents start within `handle`.
    pub offset: u64,
    pub length: u64,
    /// The device address of the contents, if the device has addresses.
    pub address: u64,
    contents: *mut u8,
}

impl Buffer {
    pub fn descriptor(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: self.offset, range: self.length }
    }

    pub fn slice(&self) -> Slice {
        Slice { buffer: self.handle.as_raw(), offset: self.offset, bytes: self.length, address: self.address }
    }

    /// The address of its contents in this process, or 0 if the host cannot reach them.
    pub fn cpu_address(&self) -> usize {
        self.contents.expose_provenance()
    }
}

impl Session<'_> {
    /// A buffer that holds `bytes`. Its device address is a multiple of the page size.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        self.filled_buffer(bytes, MemoryLocation::CpuToGpu)
    }

    /// The same, in memory that the host reads quickly.
    pub fn readable_buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        self.filled_buffer(bytes, MemoryLocation::GpuToCpu)
    }

    fn filled_buffer(&self, bytes: &[u8], location: MemoryLocation) -> Result<Buffer> {
        let buffer = self.empty_buffer(bytes.len() as u64, location)?;
        self.write(&buffer, bytes);
        Ok(buffer)
    }

    /// A buffer of undefined contents.
    pub fn empty_buffer(&self, length: u64, location: MemoryLocation) -> Result<Buffer> {
        let slack = if self.has_addresses() { PAGE_BYTES } else { 0 };
        let info = vk::BufferCreateInfo::default().size(length.max(1) + slack).usage(self.usage());
        // SAFETY: the memory is bound before use, and is mapped whole with room for `offset` and `length`.
        unsafe {
            let handle = self.own(self.api.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory = self.allocate(self.api.get_buffer_memory_requirements(handle), location, true)?;
            self.api.bind_buffer_memory(handle, memory.block, memory.offset)?;
            let base = self.address_of(handle);
            let offset = base.next_multiple_of(PAGE_BYTES) - base;
            let contents =
                if memory.contents.is_null() { memory.contents } else { memory.contents.add(offset as usize) };
            Ok(Buffer { handle, offset, length, address: base + offset, contents })
        }
    }

    /// A buffer over pages of this process, whose device address is their own. The session must keep the pages.
    pub fn import(&self, address: u64, length: u64) -> Result<Buffer> {
        let adapter = self.device.adapter();
        let refusal = || {
            Error::Refused(format!(
                "direct mode needs memory at its guest address, which {} cannot place",
                adapter.name()
            ))
        };
        if !adapter.has_extension(ext::external_memory_host::NAME) {
            return Err(refusal());
        }
        let kind = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
        let info = vk::BufferCreateInfo::default().size(length).usage(self.usage()).push_next(&mut external);
        let contents = address as *mut u8;
        let import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(contents.cast());
        let host_memory = ext::external_memory_host::Device::new(self.device.adapter().instance().api(), self.api);
        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: the pages are mapped, and outlive the memory object.
        unsafe {
            let query = host_memory.fp().get_memory_host_pointer_properties_ext;
            query(self.api.handle(), kind, contents.cast(), &mut properties).result().map_err(|_| refusal())?;
            let handle = self.own(self.api.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let mut needs = self.api.get_buffer_memory_requirements(handle);
            needs.memory_type_bits &= properties.memory_type_bits;
            let memory = self.import_memory(needs, import).map_err(|_| refusal())?;
            self.api.bind_buffer_memory(handle, memory, 0)?;
            let placed = self.address_of(handle) == address;
            placed.then_some(Buffer { handle, offset: 0, length, address, contents }).ok_or_else(refusal)
        }
    }

    /// Replaces the start of a buffer's contents, before the session is submitted.
    pub fn write(&self, buffer: &Buffer, bytes: &[u8]) {
        assert!(bytes.len() as u64 <= buffer.length && !buffer.contents.is_null());
        // SAFETY: the contents stay mapped for the session, and the length was just checked.
        unsafe { buffer.contents.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// A buffer's contents, after the session has run.
    pub fn read(&self, buffer: &Buffer) -> Vec<u8> {
        assert!(!buffer.contents.is_null());
        // SAFETY: the contents stay mapped for the session.
        unsafe { std::slice::from_raw_parts(buffer.contents, buffer.length as usize) }.to_vec()
    }

    pub fn copy(&self, source: &Buffer, target: &Buffer) {
        assert_eq!(source.length, target.length);
        let region = vk::BufferCopy { src_offset: source.offset, dst_offset: target.offset, size: source.length };
        // SAFETY: the buffers have one length, and live as long as the session.
        unsafe { self.api.cmd_copy_buffer(self.commands, source.handle, target.handle, &[region]) };
    }

    /// Fills some of the runtime's own memory with zeros.
    pub fn clear(&self, slice: Slice) {
        // SAFETY: the slice is of whole words, in a buffer that the runtime keeps.
        unsafe {
            self.api.cmd_fill_buffer(self.commands, vk::Buffer::from_raw(slice.buffer), slice.offset, slice.bytes, 0)
        };
    }

    fn import_memory(
        &self,
        needs: vk::MemoryRequirements,
        mut import: vk::ImportMemoryHostPointerInfoEXT<'_>,
    ) -> Result<vk::DeviceMemory> {
        let is_suitable = |(index, kind): &(u32, &vk::MemoryType)| {
            needs.memory_type_bits >> index & 1 == 1
                && kind.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let suitable = (0..).zip(self.device.adapter().memory_types()).find(is_suitable);
        let (index, _) = suitable.ok_or_else(|| Error::Failed("the device has no suitable memory".into()))?;
        let mut addressable = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let info = info.push_next(&mut addressable).push_next(&mut import);
        // SAFETY: `info` outlives the call.
        Ok(self.own(unsafe { self.api.allocate_memory(&info, None) }?, ash::Device::free_memory))
    }

    fn has_addresses(&self) -> bool {
        self.device.features().contains(Features::DEVICE_ADDRESS)
    }

    fn address_of(&self, buffer: vk::Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: with the feature on, every buffer is made addressable and is bound before this.
        if self.has_addresses() { unsafe { self.api.get_buffer_device_address(&info) } } else { 0 }
    }

    fn usage(&self) -> vk::BufferUsageFlags {
        use vk::BufferUsageFlags as Usage;
        let bound = Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::INDIRECT_BUFFER;
        let texels =
            Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        bound | texels | if self.has_addresses() { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() }
    }
}
