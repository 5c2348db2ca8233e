//! The pipelines that a runtime has drawn with, each with what it takes to write its descriptors quickly.

use std::sync::Arc;

use arrayvec::ArrayVec;
use ash::vk;
use rustc_hash::FxHashMap;
use shaderlift_host::abi::vulkan;
use shaderlift_host::pipeline::{Command, Linked, MAX_STAGES, Slots};
use shaderlift_host::pools::Slice;
use shaderlift_host::reflection::{DescriptorType, NumberClass, Reflection, VulkanBinding};
use shaderlift_host::variants::{Shader, ShaderId};

use super::memory::buffer_of;
use super::objects::Objects;
use super::samplers::SamplerUse;
use super::textures::View;
use crate::graphics::Interface;
use crate::layout::descriptor_type;
use crate::owned::Owned;
use crate::{Device, HeapLengths, Layout, Pipeline, Pipelines, Result};

/// Names a pipeline. A kernel has the default interface.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct ProgramName {
    pub shaders: ArrayVec<ShaderId, MAX_STAGES>,
    pub heaps: HeapLengths,
    pub interface: Interface,
}

pub(super) type Programs = FxHashMap<ProgramName, Program>;

pub(super) struct Program {
    pub pipeline: Arc<Pipeline>,
    pub layout: Layout,
    /// One for each of a command's functions. It is `None` for a shader that has no bindings.
    pub writers: Vec<Option<SetWriter>>,
}

/// Writes the descriptors of one shader.
pub(super) struct SetWriter {
    pub set: usize,
    template: Owned<vk::DescriptorUpdateTemplate>,
    /// What the shader asks of the sampler of each binding, if that has one.
    samplers: Vec<SamplerUse>,
}

/// One entry of the array that a template reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Descriptor {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
    texels: vk::BufferView,
}

impl Program {
    pub fn new(pipelines: &Pipelines, linked: &Linked, command: &Command, name: &ProgramName) -> Result<Self> {
        let device = pipelines.device();
        let shaders: Vec<&Shader> =
            command.functions.iter().map(|function| &*linked.shaders()[function.shader]).collect();
        let reflections: Vec<&Reflection> = shaders.iter().map(|shader| &shader.reflection).collect();
        for shader in &reflections {
            device.admit(shader)?;
        }
        let layout = Layout::new(device, &reflections, name.heaps)?;
        let interface = (command.kind != shaderlift_host::pipeline::Kind::Dispatch).then_some(&name.interface);
        let pipeline = pipelines.get(&shaders, &layout, interface)?;
        let writers = reflections.iter().map(|shader| SetWriter::new(&layout, shader)).collect::<Result<_>>()?;
        Ok(Self { pipeline, layout, writers })
    }
}

impl SetWriter {
    fn new(layout: &Layout, shader: &Reflection) -> Result<Option<Self>> {
        if shader.vulkan_bindings.is_empty() {
            return Ok(None);
        }
        let entry = |(index, binding): (usize, &VulkanBinding)| vk::DescriptorUpdateTemplateEntry {
            dst_binding: binding.binding,
            dst_array_element: 0,
            descriptor_count: 1,
            descriptor_type: descriptor_type(binding.descriptor),
            offset: index * size_of::<Descriptor>(),
            stride: size_of::<Descriptor>(),
        };
        let entries: Vec<_> = shader.vulkan_bindings.iter().enumerate().map(entry).collect();
        let set = vulkan::stage_set(shader.host_stage()) as usize;
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .descriptor_set_layout(layout.sets()[set]);
        let device = layout.device();
        // SAFETY: `info` outlives the call.
        let template = unsafe { device.api().create_descriptor_update_template(&info, None) }?;
        Ok(Some(Self {
            set,
            template: Owned::new(device, template, ash::Device::destroy_descriptor_update_template),
            samplers: shader.vulkan_bindings.iter().map(|binding| sampler_use(shader, binding)).collect(),
        }))
    }

    /// Replaces the content of `descriptors` with one for each of the shader's bindings.
    pub fn describe(
        &self,
        device: &Arc<Device>,
        shader: &Reflection,
        (slots, root): (&Slots, Slice),
        objects: &mut Objects,
        descriptors: &mut Vec<Descriptor>,
    ) -> Result<()> {
        let textures = objects.textures.get_mut();
        let samplers = objects.samplers.get_mut();
        // The layout was refused if the shader can reach further than the device binds.
        let most_constants = u64::from(device.adapter().limits().max_uniform_buffer_range);
        let buffer = |slice: Slice, range: u64| Descriptor {
            buffer: vk::DescriptorBufferInfo { buffer: buffer_of(slice), offset: slice.offset, range },
        };
        descriptors.clear();
        for (binding, &usage) in shader.vulkan_bindings.iter().zip(&self.samplers) {
            let slot = binding.slot as usize;
            descriptors.push(match binding.descriptor {
                DescriptorType::UniformBuffer => {
                    let slice = if binding.is_root { root } else { slots.constants[slot] };
                    buffer(slice, slice.bytes.min(most_constants))
                }
                DescriptorType::StorageBuffer => buffer(slots.storage[slot], slots.storage[slot].bytes),
                DescriptorType::Sampler => {
                    let sampler = samplers.object(device, &slots.bindings.samplers[slot], usage)?;
                    Descriptor { image: vk::DescriptorImageInfo::default().sampler(sampler) }
                }
                descriptor => {
                    let declared = &shader.images[slot].image;
                    let view = match textures.view(device, &slots.bindings.images[slot], declared)? {
                        Some(view) => view,
                        None => objects.blanks.get_mut().view(device, declared)?,
                    };
                    let sampler = match descriptor {
                        DescriptorType::CombinedImageSampler => {
                            samplers.object(device, &slots.bindings.samplers[binding.sampler as usize], usage)?
                        }
                        _ => vk::Sampler::null(),
                    };
                    match view {
                        View::Image(image_view, image_layout) => {
                            Descriptor { image: vk::DescriptorImageInfo { sampler, image_view, image_layout } }
                        }
                        View::Buffer(texels) => Descriptor { texels },
                    }
                }
            });
        }
        Ok(())
    }

    /// `descriptors` must be what [`Self::describe`] gave, and `set` a fresh set of the shader's.
    pub unsafe fn write(&self, device: &Device, set: vk::DescriptorSet, descriptors: &[Descriptor]) {
        // SAFETY: the caller vouches for both.
        unsafe {
            device.api().update_descriptor_set_with_template(set, self.template.handle, descriptors.as_ptr().cast())
        };
    }
}

/// A sampler that is bound by itself may be used with any of the shader's images.
fn sampler_use(shader: &Reflection, binding: &VulkanBinding) -> SamplerUse {
    let (slot, images) = match binding.descriptor {
        DescriptorType::Sampler => {
            let heaps = shader.heap_images.iter().map(|access| access.image);
            (binding.slot, shader.images.iter().map(|slot| slot.image).chain(heaps).collect())
        }
        DescriptorType::CombinedImageSampler => (binding.sampler, vec![shader.images[binding.slot as usize].image]),
        _ => return SamplerUse::default(),
    };
    SamplerUse {
        compares: images.iter().any(|image| image.depth),
        is_integer: images.iter().any(|image| image.class != NumberClass::Float),
        has_twin: shader.samplers.iter().any(|slot| slot.white_border),
        is_white: shader.samplers[slot as usize].white_border,
    }
}
