//! The guest's memory, textures and samplers, in the game's own Vulkan objects.

use std::ffi::c_void;

use ash::vk::{
    self, Buffer as VkBuffer, ComponentMapping as VkComponentMapping, Format as VkFormat, Handle, Image as VkImage,
    ImageLayout as VkImageLayout, ImageSubresourceRange as VkImageSubresourceRange,
    ImageUsageFlags as VkImageUsageFlags, SamplerCreateInfo as VkSamplerCreateInfo,
};
use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::pools::{Pool, Slice};
use shaderlift_host::reflection::{Features, ImageShape};
use shaderlift_host::{abi, descriptors};
use shaderlift_runtime::boundary::{self, required};
use shaderlift_runtime::names::ImageName;
use shaderlift_runtime::status::{Result, Status};
use shaderlift_vulkan::{Border, FindTexture, Sampler, Texels, Texture};

use crate::{Vulkan, failure, with_runtime};

/// A run of guest addresses that one buffer backs.
///
/// The guest address, the size and the device address of `offset` are multiples of `SHADERLIFT_PAGE_BYTES`. The buffer needs
/// the usages for device addresses, uniforms, storage, vertices, indices, indirect arguments and both ends of a transfer.
#[repr(C)]
pub struct VulkanPool {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The guest address of its first byte.
    pub guest: u64,
    /// Its size.
    pub size: u64,
    /// Its buffer.
    pub buffer: VkBuffer,
    /// Where it starts in the buffer.
    pub offset: u64,
    /// The bytes that the guest's own code reads and writes.
    pub memory: *mut c_void,
    /// Whether the buffer is a copy of `memory`, and not that very memory. Then `shaderlift_vulkan_upload` sends what the
    /// CPU writes, and what passes write is copied back.
    pub is_copy: bool,
    /// For a copy: where the CPU can read the buffer's own bytes, or null. With null, raw stores come back one pass later.
    pub mapped: *const c_void,
}

/// An image of the game's, or a part of one, as the guest has described it.
#[repr(C)]
pub struct VulkanTexture {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The image, unless the shape is that of a buffer.
    pub image: VkImage,
    /// The format that the guest reads it with. A shader that takes raw texels needs an image that allows other formats.
    pub format: VkFormat,
    /// A `SHADERLIFT_SHAPE_` value.
    pub shape: u32,
    /// `SAMPLED`, `STORAGE` or both. None counts as `SAMPLED`.
    pub usage: VkImageUsageFlags,
    /// The layout that it is in whenever a shader uses it. `UNDEFINED` counts as `SHADER_READ_ONLY_OPTIMAL`, or as `GENERAL`
    /// with the usage `STORAGE`.
    pub layout: VkImageLayout,
    /// What a shader that samples it receives in each component.
    pub components: VkComponentMapping,
    /// Its levels and layers. A count of 0 takes all that are left, and no aspect takes the colour or the depth.
    pub range: VkImageSubresourceRange,
    /// Whether it is larger than the guest's, by a draw's `image_scale`.
    pub is_scaled: bool,
    /// The buffer that holds the texels of a texel buffer.
    pub buffer: VkBuffer,
    /// Where they start in it.
    pub offset: u64,
    /// Their size.
    pub size: u64,
}

fn invalid(why: &str) -> shaderlift_runtime::status::Failure {
    Status::InvalidArgument.because(why)
}

impl VulkanTexture {
    fn get(&self) -> Result<Texture> {
        let shape = ImageShape::from_number(self.shape).ok_or_else(|| invalid("there is no such shape"))?;
        let (texels, handle) = if shape == ImageShape::Buffer {
            let range = vk::DescriptorBufferInfo { buffer: self.buffer, offset: self.offset, range: self.size };
            (Texels::Buffer(range), self.buffer.as_raw())
        } else {
            let Self { image, layout, components, range, .. } = *self;
            (Texels::Image { image, layout, components, range }, image.as_raw())
        };
        if handle == 0 || self.format == VkFormat::UNDEFINED {
            return Err(invalid("a texture needs a format, and an image or a buffer"));
        }
        Ok(Texture { texels, format: self.format, shape, usage: self.usage, is_scaled: self.is_scaled })
    }

    /// As much as a name says of its texture.
    fn of_name(name: &GuestImage) -> Self {
        // SAFETY: all zeros is a value of each field.
        let mut texture = Self { struct_size: size_of::<Self>(), ..unsafe { std::mem::zeroed() } };
        if let GuestImage::Descriptor(words) = name
            && let Some(described) = descriptors::Image::decode(words)
            && let Texels::Image { components, range, .. } = Texture::of_descriptor(&described).texels
        {
            texture = Self { shape: described.shape as u32, components, range, ..texture };
        }
        texture
    }
}

/// Asks C for a texture. A null T# has none, and neither has a name whose answer is malformed.
pub(crate) unsafe fn finder(
    find: unsafe extern "C" fn(*mut c_void, *const ImageName, *mut VulkanTexture) -> bool,
    context: *mut c_void,
) -> FindTexture {
    let context = context.expose_provenance();
    Box::new(move |image| {
        let name = ImageName::from(image);
        let mut texture = VulkanTexture::of_name(image);
        let is_named = name.is_described || matches!(image, GuestImage::Id(_));
        // SAFETY: the contract.
        let is_found = is_named && unsafe { find(std::ptr::with_exposed_provenance_mut(context), &name, &mut texture) };
        texture.get().ok().filter(|_| is_found)
    })
}

unsafe fn sampler_of(info: &VkSamplerCreateInfo<'_>) -> Sampler {
    use vk::BorderColor as Colour;
    let mut sampler = Sampler {
        magnify: info.mag_filter,
        minify: info.min_filter,
        between_levels: info.mipmap_mode,
        wrap: [info.address_mode_u, info.address_mode_v, info.address_mode_w],
        bias: Sampler::steps(info.mip_lod_bias),
        levels: [info.min_lod, info.max_lod].map(Sampler::steps),
        anisotropy: if info.anisotropy_enable == vk::FALSE { 1 } else { info.max_anisotropy as u32 },
        compare: (info.compare_enable != vk::FALSE).then_some(info.compare_op),
        is_unnormalised: info.unnormalized_coordinates != vk::FALSE,
        border: match info.border_color {
            Colour::FLOAT_OPAQUE_BLACK | Colour::INT_OPAQUE_BLACK => Border::OpaqueBlack,
            Colour::FLOAT_OPAQUE_WHITE | Colour::INT_OPAQUE_WHITE => Border::White,
            _ => Border::TransparentBlack,
        },
        ..Sampler::default()
    };
    let mut next = info.p_next.cast::<vk::BaseInStructure>();
    // SAFETY: the contract, by which each structure of the chain is of the type that it states.
    unsafe {
        while let Some(header) = next.as_ref() {
            match header.s_type {
                vk::StructureType::SAMPLER_REDUCTION_MODE_CREATE_INFO => {
                    sampler.reduction = (*next.cast::<vk::SamplerReductionModeCreateInfo>()).reduction_mode;
                }
                vk::StructureType::SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT => {
                    sampler.border = Border::Custom(
                        (*next.cast::<vk::SamplerCustomBorderColorCreateInfoEXT>()).custom_border_color.uint32,
                    );
                }
                _ => {}
            }
            next = header.p_next;
        }
    }
    sampler
}

/// Adds a pool of guest memory. The buffer must last until the passes that use it have finished, and the two CPU addresses
/// until it is unmapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_map(vulkan: Option<&Vulkan>, pool: *const VulkanPool) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        let given = boundary::sized(pool)?;
        required((!given.memory.is_null() && !given.buffer.is_null()).then_some(()))?;
        let device = runtime.device();
        let info = vk::BufferDeviceAddressInfo::default().buffer(given.buffer);
        let has_addresses = device.features().contains(Features::DEVICE_ADDRESS);
        let address = if has_addresses { device.api().get_buffer_device_address(&info) + given.offset } else { 0 };
        let slice = Slice { buffer: given.buffer.as_raw(), offset: given.offset, bytes: given.size, address };
        let memory = given.memory.expose_provenance();
        let mapped = if given.is_copy { given.mapped.expose_provenance() } else { memory };
        runtime.map(Pool { guest: given.guest, device: slice, memory, mapped }).map_err(failure)
    })
}

/// Removes the pool that starts at a guest address. Nothing more is copied back into it.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_unmap(vulkan: Option<&Vulkan>, guest: u64) -> Status {
    with_runtime(vulkan, |runtime| runtime.unmap(guest).map_err(failure))
}

/// Says which texture an NVIDIA ID means, or with null that it means none. The image must last until the passes that use it
/// have finished. Its views are the runtime's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_set_texture(
    vulkan: Option<&Vulkan>,
    id: u32,
    texture: *const VulkanTexture,
) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        if id != abi::texture_id(id) {
            return Err(invalid("a texture's ID has 20 bits"));
        }
        let texture = (!texture.is_null()).then(|| boundary::sized(texture)?.get()).transpose()?;
        runtime.set_texture(GuestImage::Id(id), texture);
        Ok(())
    })
}

/// Says which sampler an NVIDIA ID means. With null it takes the nearest texel and clamps. The chain may have a reduction
/// mode and a custom border colour.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_set_sampler(
    vulkan: Option<&Vulkan>,
    id: u32,
    info: Option<&VkSamplerCreateInfo>,
) -> Status {
    with_runtime(vulkan, |runtime| {
        if id > abi::sampler_id(u32::MAX) {
            return Err(invalid("a sampler's ID has 12 bits"));
        }
        // SAFETY: the contract.
        runtime.set_sampler(GuestSampler::Id(id), info.map(|info| unsafe { sampler_of(info) }));
        Ok(())
    })
}

/// Asks `find_texture` about the eight words of an RDNA2 T# now, so that the shaders which pick their images as they run can
/// find it. `NOT_FOUND` if there is no such texture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_enter_image(vulkan: Option<&Vulkan>, descriptor: *const u32) -> Status {
    with_runtime(vulkan, |runtime| {
        // SAFETY: the contract.
        let words = *required(unsafe { descriptor.cast::<[u32; 8]>().as_ref() })?;
        let is_found = runtime.find_texture(GuestImage::Descriptor(words));
        if is_found { Ok(()) } else { Err(Status::NotFound.because("the descriptor has no texture")) }
    })
}

/// The same, for the four words of an S#. `info` replaces what they say, and is needed only where Vulkan lacks that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_enter_sampler(
    vulkan: Option<&Vulkan>,
    descriptor: *const u32,
    info: Option<&VkSamplerCreateInfo>,
) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        let words = *required(descriptor.cast::<[u32; 4]>().as_ref())?;
        let Some(info) = info else { return runtime.enter_sampler(words).map_err(failure) };
        runtime.set_sampler(GuestSampler::Descriptor(words), Some(sampler_of(info)));
        Ok(())
    })
}

/// Forgets every texture that lies in an image or in a buffer, before the game destroys that. Either may be null.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_forget_textures(
    vulkan: Option<&Vulkan>,
    image: VkImage,
    buffer: VkBuffer,
) -> Status {
    with_runtime(vulkan, |runtime| {
        runtime.forget_textures(|texture| match texture.texels {
            Texels::Image { image: own, .. } => own == image,
            Texels::Buffer(range) => range.buffer == buffer,
        });
        Ok(())
    })
}
