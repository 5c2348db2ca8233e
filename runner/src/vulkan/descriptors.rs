//! A workload's descriptor sets and push constants.

use ash::vk;
use shaderlift_host::abi::{self, RootBlock, vulkan};
use shaderlift_host::reflection::{DescriptorType, Features, Stage, VulkanBinding};
use shaderlift_vulkan::{HeapLengths, Layout, descriptor_type};

use super::convert;
use super::image::TexelView;
use super::resources::Resources;
use super::session::Session;
use crate::case::Sampler;
use crate::error::Result;
use crate::workload::{BoundStage, View, Workload};

/// The heaps that hold all that some workloads have.
pub(super) fn heap_lengths(workloads: &[Workload<'_>]) -> HeapLengths {
    let mut heaps = HeapLengths::default();
    for workload in workloads {
        for (id, view) in &workload.heap_images {
            heaps.include_image(view.binding, *id);
        }
        for (id, _) in &workload.heap_samplers {
            heaps.include_sampler(*id);
        }
    }
    heaps
}

impl Session<'_> {
    /// Binds every set of a pipeline and sets its push constants. Each of its stages comes with its root block.
    pub fn bind(
        &self,
        workload: &Workload<'_>,
        stages: &[(&BoundStage<'_>, RootBlock)],
        resources: &Resources,
        layout: &Layout<'_>,
    ) -> Result<vk::PipelineBindPoint> {
        let sets = self.allocate_sets(layout)?;
        self.write_heaps(sets[vulkan::HEAP_SET as usize], workload, resources)?;
        let mut pushed = [0; vulkan::PUSH_BYTES as usize];
        for (stage, root) in stages {
            let reflection = &stage.shader.reflection;
            vulkan::push_root_words(reflection, root, &mut pushed);
            let set = sets[vulkan::stage_set(reflection.host_stage()) as usize];
            for binding in &reflection.vulkan_bindings {
                self.write_binding(set, binding, stage, root, resources)?;
            }
        }
        let is_draw = stages.iter().any(|(stage, _)| stage.shader.reflection.host_stage() != Stage::Compute);
        let point = if is_draw { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        // SAFETY: the sets were made for this layout, which has a range of push constants of this size.
        unsafe {
            self.api.cmd_bind_descriptor_sets(self.commands, point, layout.handle(), 0, &sets, &[]);
            self.api.cmd_push_constants(self.commands, layout.handle(), vk::ShaderStageFlags::ALL, 0, &pushed);
        }
        Ok(point)
    }

    /// One of each of a layout's sets.
    fn allocate_sets(&self, layout: &Layout<'_>) -> Result<Vec<vk::DescriptorSet>> {
        // SAFETY: each description outlives its call, and the pool is sized for the sets.
        unsafe {
            let pool = self.api.create_descriptor_pool(&layout.pool_info(), None)?;
            self.own(pool, ash::Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layout.sets());
            Ok(self.api.allocate_descriptor_sets(&info)?)
        }
    }

    fn write_binding(
        &self,
        set: vk::DescriptorSet,
        binding: &VulkanBinding,
        stage: &BoundStage<'_>,
        root: &RootBlock,
        resources: &Resources,
    ) -> Result<()> {
        let write = write_to(set, binding.binding, binding.descriptor);
        let slot = binding.slot as usize;
        match binding.descriptor {
            DescriptorType::UniformBuffer => {
                let bytes = if binding.is_root { root.as_bytes() } else { &stage.constants[slot] };
                // The layout was refused if the shader can reach further than the device binds.
                let limit = self.device.adapter().limits().max_uniform_buffer_range as usize;
                self.update(write.buffer_info(&[self.buffer(&bytes[..bytes.len().min(limit)])?.descriptor()]));
            }
            DescriptorType::StorageBuffer => {
                let range = match &stage.storage[slot] {
                    Some((run, range)) => {
                        let whole = resources.shared.runs[*run].descriptor();
                        whole.offset(whole.offset + range.start as u64).range(range.len() as u64)
                    }
                    None => self.buffer(&[0; abi::MIN_STORAGE_BYTES as usize])?.descriptor(),
                };
                self.update(write.buffer_info(&[range]));
            }
            DescriptorType::Sampler => self.write_sampler(write, stage.samplers[slot])?,
            DescriptorType::CombinedImageSampler => {
                let sampler = self.sampler(stage.samplers[binding.sampler as usize])?;
                self.write_image(write, &stage.images[slot], sampler, resources)?;
            }
            _ => self.write_image(write, &stage.images[slot], vk::Sampler::null(), resources)?,
        }
        Ok(())
    }

    fn write_heaps(&self, set: vk::DescriptorSet, workload: &Workload<'_>, resources: &Resources) -> Result<()> {
        for (id, view) in &workload.heap_images {
            let write = write_to(set, vulkan::image_heap_binding(view.binding), view.binding.into());
            self.write_image(write.dst_array_element(*id), view, vk::Sampler::null(), resources)?;
        }
        if self.device.features().contains(Features::SAMPLER_HEAP) {
            for (id, sampler) in &workload.heap_samplers {
                let write = write_to(set, vulkan::SAMPLER_HEAP_BINDING, DescriptorType::Sampler);
                self.write_sampler(write.dst_array_element(*id), *sampler)?;
            }
        }
        Ok(())
    }

    /// `sampler` is null unless the descriptor is a combined one.
    fn write_image(
        &self,
        write: vk::WriteDescriptorSet<'_>,
        view: &View,
        sampler: vk::Sampler,
        resources: &Resources,
    ) -> Result<()> {
        let image = vk::DescriptorImageInfo::default().sampler(sampler).image_layout(vk::ImageLayout::GENERAL);
        match self.view(&resources.textures[view.texture], view)? {
            TexelView::Image(view) => self.update(write.image_info(&[image.image_view(view)])),
            TexelView::Buffer(view) => self.update(write.texel_buffer_view(&[view])),
        }
        Ok(())
    }

    fn write_sampler(&self, write: vk::WriteDescriptorSet<'_>, sampler: Sampler) -> Result<()> {
        self.update(write.image_info(&[vk::DescriptorImageInfo::default().sampler(self.sampler(sampler)?)]));
        Ok(())
    }

    fn sampler(&self, sampler: Sampler) -> Result<vk::Sampler> {
        // SAFETY: the description needs no feature.
        let sampler = unsafe { self.api.create_sampler(&convert::sampler(sampler), None) }?;
        Ok(self.own(sampler, ash::Device::destroy_sampler))
    }

    fn update(&self, write: vk::WriteDescriptorSet<'_>) {
        // SAFETY: the set is not yet bound, and the write has its binding's type.
        unsafe { self.api.update_descriptor_sets(&[write], &[]) };
    }
}

fn write_to(set: vk::DescriptorSet, binding: u32, descriptor: DescriptorType) -> vk::WriteDescriptorSet<'static> {
    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(descriptor_type(descriptor))
}
