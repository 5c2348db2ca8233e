//! Textures of one texel of zeros, for the slots whose source names nothing.

use std::sync::Arc;

use ash::vk::{self, Handle};
use shaderlift_host::pipeline::Transfer;
use shaderlift_host::pools::Slice;
use shaderlift_host::reflection::{ImageShape, ImageType, NumberClass};

use super::memory::{self, Block, Place, buffer_of};
use super::recording::{Recording, full_barrier};
use super::textures::{OwnedView, View, ViewKind};
use crate::owned::Owned;
use crate::{Device, Result, Texels, Texture, formats};

/// The size of the widest texel.
const TEXEL_BYTES: u64 = 16;

#[derive(Default)]
pub(super) struct Blanks {
    made: Vec<Blank>,
    /// The blanks, by their place, that are new or that a shader may have written.
    dirty: Vec<usize>,
}

struct Blank {
    declared: ImageType,
    texture: Texture,
    /// It comes before what it is a view of, so that it is dropped first.
    view: OwnedView,
    _storage: Box<dyn Send>,
}

impl Blanks {
    /// [`Self::clear_dirty`] must come before the command that uses it.
    pub fn view(&mut self, device: &Arc<Device>, declared: &ImageType) -> Result<View> {
        let is_written = declared.binding.is_storage();
        if let Some(index) = self.made.iter().position(|blank| blank.declared == *declared) {
            self.dirty.extend(Some(index).filter(|index| is_written && !self.dirty.contains(index)));
            return Ok(self.made[index].view.handle());
        }
        let format = formats::of_view(declared.format).unwrap_or(match declared.class {
            _ if declared.depth => vk::Format::D32_SFLOAT,
            NumberClass::Signed => vk::Format::R32G32B32A32_SINT,
            NumberClass::Unsigned => vk::Format::R32G32B32A32_UINT,
            _ => vk::Format::R32G32B32A32_SFLOAT,
        });
        let usage = if is_written { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
        let (texels, storage) = match declared.shape {
            ImageShape::Buffer => buffer(device, format)?,
            shape => image(device, shape, format, usage)?,
        };
        let texture = Texture { texels, format, shape: declared.shape, usage, is_scaled: false };
        let view =
            texture.create_view(device, ViewKind { binding: declared.binding, shape: declared.shape, format })?;
        let handle = view.handle();
        self.dirty.push(self.made.len());
        self.made.push(Blank { declared: *declared, texture, view, _storage: storage });
        Ok(handle)
    }

    /// Records the commands that fill the dirty ones with zeros.
    pub fn clear_dirty(&mut self, device: &Device, recording: &mut Recording) {
        const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
        let api = device.api();
        for Texture { texels, format, .. } in self.dirty.drain(..).map(|index| self.made[index].texture) {
            let image = match texels {
                Texels::Image { image, .. } => image,
                Texels::Buffer(range) => {
                    let to = Slice { buffer: range.buffer.as_raw(), bytes: TEXEL_BYTES, ..Slice::default() };
                    recording.transfer(&[Transfer::Fill { to, word: 0 }]);
                    continue;
                }
            };
            recording.leave_rendering();
            let aspects = formats::aspects(format);
            let range = vk::ImageSubresourceRange::default().aspect_mask(aspects).level_count(1);
            let range = [range.layer_count(vk::REMAINING_ARRAY_LAYERS)];
            let transition = vk::ImageMemoryBarrier::default()
                .image(image)
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .new_layout(LAYOUT)
                .subresource_range(range[0]);
            // SAFETY: the command buffer is being recorded outside rendering, and the image may be a transfer's target.
            unsafe {
                full_barrier(api, recording.commands, &[transition]);
                if aspects == vk::ImageAspectFlags::COLOR {
                    api.cmd_clear_color_image(recording.commands, image, LAYOUT, &Default::default(), &range);
                } else {
                    api.cmd_clear_depth_stencil_image(recording.commands, image, LAYOUT, &Default::default(), &range);
                }
            }
            recording.order();
        }
    }
}

fn buffer(device: &Arc<Device>, format: vk::Format) -> Result<(Texels, Box<dyn Send>)> {
    let block = Block::new(device, TEXEL_BYTES, Place::Device)?;
    let range = formats::texel_bits(format).map_or(TEXEL_BYTES, |bits| u64::from(bits / 8));
    Ok((Texels::Buffer(vk::DescriptorBufferInfo { buffer: buffer_of(block.slice), offset: 0, range }), Box::new(block)))
}

fn image(
    device: &Arc<Device>,
    shape: ImageShape,
    format: vk::Format,
    usage: vk::ImageUsageFlags,
) -> Result<(Texels, Box<dyn Send>)> {
    let mut info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D { width: 1, height: 1, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | vk::ImageUsageFlags::TRANSFER_DST);
    match shape {
        ImageShape::D1 | ImageShape::D1Array => info.image_type = vk::ImageType::TYPE_1D,
        ImageShape::D3 => info.image_type = vk::ImageType::TYPE_3D,
        ImageShape::Cube | ImageShape::CubeArray => {
            info = info.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE).array_layers(6)
        }
        ImageShape::D2Multisample | ImageShape::D2MultisampleArray => info.samples = vk::SampleCountFlags::TYPE_4,
        _ => {}
    }
    let api = device.api();
    // SAFETY: `info` outlives the call, and the memory is bound before the image is used.
    unsafe {
        let image = Owned::new(device, api.create_image(&info, None)?, ash::Device::destroy_image);
        let memory = memory::allocate(device, api.get_image_memory_requirements(image.handle), Place::Device)?;
        api.bind_image_memory(image.handle, memory.handle, 0)?;
        let texels = Texels::Image {
            image: image.handle,
            layout: vk::ImageLayout::GENERAL,
            components: Default::default(),
            range: Default::default(),
        };
        Ok((texels, Box::new((image, memory))))
    }
}
