//! The descriptor sets of the ABI, as a pipeline layout. `docs/host.md` gives the sets and their bindings.

use std::collections::BTreeMap;

use ash::vk;
use shaderlift_host::abi::{self, vulkan};
use shaderlift_host::reflection::{Features, ImageBinding, Stage};

use crate::{Device, Result};

type Binding = vk::DescriptorSetLayoutBinding<'static>;

/// Vulkan's flag for a stage.
pub fn stage_flags(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessEval => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Task => vk::ShaderStageFlags::TASK_EXT,
        Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        _ => vk::ShaderStageFlags::COMPUTE,
    }
}

/// The type of descriptor that an image slot or an image heap holds.
pub fn descriptor_type(binding: ImageBinding) -> vk::DescriptorType {
    match binding {
        ImageBinding::Storage => vk::DescriptorType::STORAGE_IMAGE,
        ImageBinding::SampledBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        ImageBinding::StorageBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        _ => vk::DescriptorType::SAMPLED_IMAGE,
    }
}

/// How long the heaps must be for the IDs that a game uses. A layout makes them at least as long as its archive's.
#[derive(Clone, Debug, Default)]
pub struct HeapLengths {
    images: BTreeMap<ImageBinding, u32>,
    samplers: u32,
}

impl HeapLengths {
    /// Makes room for an image's ID in the heap of its kind.
    pub fn include_image(&mut self, binding: ImageBinding, id: u32) {
        let length = self.images.entry(binding).or_default();
        *length = (*length).max(id + 1);
    }

    /// Makes room for a sampler's ID.
    pub fn include_sampler(&mut self, id: u32) {
        self.samplers = self.samplers.max(id + 1);
    }
}

/// A pipeline layout with every set of the ABI.
pub struct Layout<'a> {
    device: &'a Device,
    handle: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSetLayout>,
    pool_sizes: Vec<vk::DescriptorPoolSize>,
}

impl<'a> Layout<'a> {
    /// The layout for a pipeline of `stages`: either the compute stage or some graphics stages.
    ///
    /// If the device has an archive, a graphics layout serves every graphics stage that the device has. The driver's
    /// keys cover the layout, so all archived pipelines must share one.
    pub fn new(device: &'a Device, stages: &[Stage], heaps: &HeapLengths) -> Result<Self> {
        let stages = match device.archived().setup() {
            Some(_) if !stages.contains(&Stage::Compute) => graphics_stages(device.features()),
            _ => stages.to_vec(),
        };
        let mut layout = Self { device, handle: vk::PipelineLayout::null(), sets: Vec::new(), pool_sizes: Vec::new() };
        for set in 0..vulkan::SET_COUNT {
            let users = stages.iter().filter(|stage| vulkan::stage_set(**stage) == set);
            let users = users.fold(vk::ShaderStageFlags::empty(), |all, stage| all | stage_flags(*stage));
            if set == vulkan::HEAP_SET {
                let bindings = heap_bindings(device, heaps);
                layout.add_set(&bindings, &vec![vk::DescriptorBindingFlags::PARTIALLY_BOUND; bindings.len()])?;
            } else if users.is_empty() {
                layout.add_set(&[], &[])?;
            } else {
                layout.add_set(&stage_bindings(users), &[])?;
            }
        }
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layout.sets);
        // SAFETY: `info` outlives the call.
        layout.handle = unsafe { device.api().create_pipeline_layout(&info, None) }?;
        Ok(layout)
    }

    /// Vulkan's handle of it.
    pub fn handle(&self) -> vk::PipelineLayout {
        self.handle
    }

    /// The layout of each set, by its number.
    pub fn sets(&self) -> &[vk::DescriptorSetLayout] {
        &self.sets
    }

    /// What a descriptor pool needs to hold one of each set.
    pub fn pool_sizes(&self) -> &[vk::DescriptorPoolSize] {
        &self.pool_sizes
    }

    pub(crate) fn device(&self) -> &'a Device {
        self.device
    }

    fn add_set(&mut self, bindings: &[Binding], flags: &[vk::DescriptorBindingFlags]) -> Result<()> {
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings).push_next(&mut flags);
        // SAFETY: `info` outlives the call.
        self.sets.push(unsafe { self.device.api().create_descriptor_set_layout(&info, None) }?);
        for binding in bindings {
            let size = vk::DescriptorPoolSize::default().ty(binding.descriptor_type);
            self.pool_sizes.push(size.descriptor_count(binding.descriptor_count));
        }
        Ok(())
    }
}

impl Drop for Layout<'_> {
    fn drop(&mut self) {
        let api = self.device.api();
        // SAFETY: these are the layout's own objects, and destroying a null handle does nothing.
        unsafe {
            api.destroy_pipeline_layout(self.handle, None);
            for set in &self.sets {
                api.destroy_descriptor_set_layout(*set, None);
            }
        }
    }
}

fn graphics_stages(features: Features) -> Vec<Stage> {
    let is_enabled = |stage: &Stage| match stage {
        Stage::Compute => false,
        Stage::Task => features.contains(Features::TASK),
        Stage::Mesh => features.contains(Features::MESH),
        _ => true,
    };
    Stage::ALL.iter().copied().filter(is_enabled).collect()
}

fn binding(number: u32, kind: vk::DescriptorType, count: u32, stages: vk::ShaderStageFlags) -> Binding {
    Binding::default().binding(number).descriptor_type(kind).descriptor_count(count).stage_flags(stages)
}

/// The bindings that every shader of a stage shares.
fn stage_bindings(stages: vk::ShaderStageFlags) -> Vec<Binding> {
    use vk::DescriptorType as Type;
    let mut slots = vec![(vulkan::ROOT_BINDING, Type::UNIFORM_BUFFER)];
    slots.extend((0..abi::MAX_CONSTANT_SLOTS).map(|slot| (vulkan::constant_binding(slot), Type::UNIFORM_BUFFER)));
    slots.extend((0..abi::MAX_STORAGE_SLOTS).map(|slot| (vulkan::storage_binding(slot), Type::STORAGE_BUFFER)));
    slots.extend((0..abi::MAX_SAMPLER_SLOTS).map(|slot| (vulkan::sampler_binding(slot), Type::SAMPLER)));
    for &kind in ImageBinding::ALL {
        let numbers = (0..abi::max_image_slots(kind)).map(|index| vulkan::image_binding(kind, index));
        slots.extend(numbers.map(|number| (number, descriptor_type(kind))));
    }
    slots.into_iter().map(|(number, kind)| binding(number, kind, 1, stages)).collect()
}

fn heap_bindings(device: &Device, lengths: &HeapLengths) -> Vec<Binding> {
    let archived = device.archived().setup().unwrap_or_default();
    let stages = vk::ShaderStageFlags::ALL;
    let mut bindings = Vec::new();
    if device.features().contains(Features::IMAGE_HEAP) {
        for &kind in ImageBinding::ALL {
            let length = lengths.images.get(&kind).copied().unwrap_or(1).max(archived.heap_images);
            bindings.push(binding(vulkan::image_heap_binding(kind), descriptor_type(kind), length, stages));
        }
    }
    if device.features().contains(Features::SAMPLER_HEAP) {
        let length = lengths.samplers.max(archived.heap_samplers).max(1);
        bindings.push(binding(vulkan::SAMPLER_HEAP_BINDING, vk::DescriptorType::SAMPLER, length, stages));
    }
    bindings
}
