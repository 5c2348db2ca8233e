//! Textures and targets on the device. Every image stays in the general layout.

use ash::vk;
use gpu_allocator::MemoryLocation;
use shaderlift_host::descriptors;
use shaderlift_host::reflection::{ImageBinding, ImageShape};
use shaderlift_vulkan::{self as runtime, Attachment};

use super::buffer::Buffer;
use super::convert;
use super::session::Session;
use crate::case::{Draw, Encoding, Format, Texture};
use crate::error::{Error, Result};
use crate::workload::View;

#[derive(Clone, Copy)]
pub(super) struct Image {
    handle: vk::Image,
    format: Format,
    extent: [u32; 3],
    layers: u32,
}

/// One target of a draw.
pub(super) struct Target {
    pub image: Image,
    view: vk::ImageView,
    /// What a multisampled draw renders to, and resolves into the image.
    multisampled: Option<vk::ImageView>,
}

impl Target {
    pub fn attachment(&self) -> Attachment {
        Attachment {
            view: self.multisampled.unwrap_or(self.view),
            format: convert::format(self.image.format),
            layout: vk::ImageLayout::GENERAL,
            clear: Some(vk::ClearValue::default()),
            resolve: self.multisampled.map_or(vk::ImageView::null(), |_| self.view),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Texels {
    Image(Image),
    Buffer(Buffer),
}

impl Texels {
    /// The texture for the runtime. Of a T#, only the selects count, since a case's texture is all that the T# reaches.
    pub fn describe(
        self,
        texture: &Texture,
        views: &[View],
        described: Option<&descriptors::Image>,
    ) -> runtime::Texture {
        let components = match described.map(|described| runtime::Texture::of_descriptor(described).texels) {
            Some(runtime::Texels::Image { components, .. }) => components,
            _ => vk::ComponentMapping::default(),
        };
        let texels = match self {
            Self::Image(Image { handle, .. }) => runtime::Texels::Image {
                image: handle,
                layout: vk::ImageLayout::GENERAL,
                components,
                range: Default::default(),
            },
            Self::Buffer(buffer) => runtime::Texels::Buffer(buffer.descriptor()),
        };
        runtime::Texture {
            texels,
            format: convert::format(texture.format),
            shape: texture.shape,
            usage: usage(views),
            is_scaled: true,
        }
    }
}

impl Session<'_> {
    /// Uploads a texture that will be seen through `views`.
    pub fn texture(&self, texture: &Texture, views: &[View]) -> Result<Texels> {
        if texture.shape == ImageShape::Buffer {
            return self.buffer(&texture.levels[0]).map(Texels::Buffer);
        }
        if texture.shape.is_multisampled() {
            return Err(Error::Refused("a case cannot hold a multisampled texture".into()));
        }
        let mut flags = vk::ImageCreateFlags::empty();
        if matches!(texture.shape, ImageShape::Cube | ImageShape::CubeArray) {
            flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        if views.iter().any(|view| view.format != texture.format) {
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
        }
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .samples(vk::SampleCountFlags::TYPE_1)
            .image_type(convert::image_type(texture.shape))
            .mip_levels(texture.levels.len() as u32)
            .array_layers(texture.layers())
            .usage(usage(views));
        let image = self.image(info, texture.format, texture.extent(0))?;
        for (level, bytes) in (0..).zip(&texture.levels) {
            let staging = self.buffer(bytes)?;
            let region = [image.region(level, texture.extent(level), &staging)];
            let layout = vk::ImageLayout::GENERAL;
            // SAFETY: the case was checked to hold exactly the level's bytes.
            unsafe { self.api.cmd_copy_buffer_to_image(self.commands, staging.handle, image.handle, layout, &region) };
        }
        Ok(Texels::Image(image))
    }

    pub fn target(&self, format: Format, draw: &Draw) -> Result<Target> {
        let usage = match format.encoding {
            Encoding::Depth => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            _ => vk::ImageUsageFlags::COLOR_ATTACHMENT,
        };
        let attachment = |samples: vk::SampleCountFlags| {
            let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).mip_levels(1).array_layers(1);
            let image = self.image(info.usage(usage).samples(samples), format, [draw.size[0], draw.size[1], 1])?;
            Ok::<_, Error>((image, self.target_view(&image)?))
        };
        let (image, view) = attachment(vk::SampleCountFlags::TYPE_1)?;
        let multisampled = (draw.state.samples > 1).then(|| attachment(convert::samples(draw))).transpose()?;
        Ok(Target { image, view, multisampled: multisampled.map(|(_, view)| view) })
    }

    /// A buffer that will hold level 0 as it is at this point of the commands.
    pub fn download(&self, texels: &Texels) -> Result<Buffer> {
        let image = match texels {
            Texels::Image(image) => image,
            Texels::Buffer(buffer) => return Ok(*buffer),
        };
        let count = image.extent.iter().fold(image.layers as usize, |count, side| count * *side as usize);
        let buffer = self.readable_buffer(&vec![0; count * image.format.bytes()])?;
        let region = [image.region(0, image.extent, &buffer)];
        // SAFETY: the buffer was sized for the level.
        unsafe {
            self.api.cmd_copy_image_to_buffer(
                self.commands,
                image.handle,
                vk::ImageLayout::GENERAL,
                buffer.handle,
                &region,
            )
        };
        Ok(buffer)
    }

    fn image(&self, info: vk::ImageCreateInfo<'_>, format: Format, extent: [u32; 3]) -> Result<Image> {
        let info = info
            .format(convert::format(format))
            .extent(extent_3d(extent))
            .usage(info.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let instance = self.device.adapter().instance().api();
        let adapter = self.device.adapter();
        // SAFETY: the image is made only if the device supports it, and is bound before use.
        let handle = unsafe {
            let limits = instance.get_physical_device_image_format_properties(
                adapter.handle(),
                info.format,
                info.image_type,
                info.tiling,
                info.usage,
                info.flags,
            );
            let fits = limits.is_ok_and(|vk::ImageFormatProperties { max_extent: most, max_array_layers, .. }| {
                extent[0] <= most.width
                    && extent[1] <= most.height
                    && extent[2] <= most.depth
                    && info.array_layers <= max_array_layers
            });
            if !fits {
                return Err(Error::Refused(format!(
                    "{} lacks {format} images of size {extent:?} for this use",
                    adapter.name()
                )));
            }
            let handle = self.own(self.api.create_image(&info, None)?, ash::Device::destroy_image);
            let memory =
                self.allocate(self.api.get_image_memory_requirements(handle), MemoryLocation::GpuOnly, false)?;
            self.api.bind_image_memory(handle, memory.block, memory.offset)?;
            handle
        };
        self.barrier(&[vk::ImageMemoryBarrier::default()
            .image(handle)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .subresource_range(subresources(format, vk::REMAINING_ARRAY_LAYERS))]);
        Ok(Image { handle, format, extent, layers: info.array_layers })
    }

    fn target_view(&self, image: &Image) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(convert::format(image.format))
            .subresource_range(subresources(image.format, 1));
        // SAFETY: the view is of the image's own format.
        Ok(self.own(unsafe { self.api.create_image_view(&info, None) }?, ash::Device::destroy_image_view))
    }
}

impl Image {
    fn region(&self, level: u32, extent: [u32; 3], buffer: &Buffer) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(convert::aspect(self.format));
        vk::BufferImageCopy::default()
            .buffer_offset(buffer.offset)
            .image_subresource(layers.mip_level(level).layer_count(self.layers))
            .image_extent(extent_3d(extent))
    }
}

fn usage(views: &[View]) -> vk::ImageUsageFlags {
    let of_view = |view: &View| match view.binding {
        ImageBinding::Storage | ImageBinding::StorageBuffer => vk::ImageUsageFlags::STORAGE,
        _ => vk::ImageUsageFlags::SAMPLED,
    };
    views.iter().fold(vk::ImageUsageFlags::empty(), |all, view| all | of_view(view))
}

fn extent_3d([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn subresources(format: Format, layers: u32) -> vk::ImageSubresourceRange {
    let range = vk::ImageSubresourceRange::default().aspect_mask(convert::aspect(format));
    range.level_count(vk::REMAINING_MIP_LEVELS).layer_count(layers)
}
