//! The ABI's descriptor sets, filled for one workload.

use ash::vk;
use shaderlift_host::abi::{self, vulkan};
use shaderlift_host::reflection::{Features, Stage};
use shaderlift_vulkan::{HeapLengths, Layout, descriptor_type};

use super::convert;
use super::image::TexelView;
use super::resources::Resources;
use super::session::Session;
use crate::case::Sampler;
use crate::error::Result;
use crate::workload::{BoundStage, View, Workload};

impl<'a> Session<'a> {
    /// Binds every set of the workload, and returns the layout for its pipeline.
    pub fn bind(
        &self,
        workload: &Workload<'_>,
        resources: &Resources,
        point: vk::PipelineBindPoint,
    ) -> Result<vk::PipelineLayout> {
        let stages: Vec<Stage> = workload.reflections().map(|reflection| reflection.stage).collect();
        let mut heaps = HeapLengths::default();
        for (id, view) in &workload.heap_images {
            heaps.include_image(view.binding, *id);
        }
        for (id, _) in &workload.heap_samplers {
            heaps.include_sampler(*id);
        }
        let (layout, sets) = self.allocate_sets(Layout::new(self.device, &stages, &heaps)?)?;
        self.write_heaps(sets[vulkan::HEAP_SET as usize], workload, resources)?;
        for bound in &workload.stages {
            self.write_stage(
                sets[vulkan::stage_set(bound.shader.reflection.stage) as usize],
                workload,
                bound,
                resources,
            )?;
        }
        // SAFETY: the sets were made for this layout.
        unsafe { self.api.cmd_bind_descriptor_sets(self.commands, point, layout, 0, &sets, &[]) };
        Ok(layout)
    }

    /// Keeps a layout until the session ends. Returns its handle, and one of each of its sets.
    fn allocate_sets(&self, layout: Layout<'a>) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSet>)> {
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(vulkan::SET_COUNT).pool_sizes(layout.pool_sizes());
        // SAFETY: each description outlives its call, and the pool is sized for the sets.
        let sets = unsafe {
            let pool = self.own(self.api.create_descriptor_pool(&info, None)?, ash::Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layout.sets());
            self.api.allocate_descriptor_sets(&info)?
        };
        let handle = layout.handle();
        self.keep(layout);
        Ok((handle, sets))
    }

    fn write_stage(
        &self,
        set: vk::DescriptorSet,
        workload: &Workload<'_>,
        bound: &BoundStage<'_>,
        resources: &Resources,
    ) -> Result<()> {
        let at = |binding: u32| vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
        let uniform = |binding: u32| at(binding).descriptor_type(vk::DescriptorType::UNIFORM_BUFFER);
        let root = self.buffer(resources.root(self, workload, bound)?.as_bytes())?;
        self.update(uniform(vulkan::ROOT_BINDING).buffer_info(&[root.descriptor()]));
        for (slot, bytes) in (0..).zip(&bound.constants) {
            self.update(uniform(vulkan::constant_binding(slot)).buffer_info(&[self.buffer(bytes)?.descriptor()]));
        }
        for (slot, storage) in (0..).zip(&bound.storage) {
            let range = match storage {
                Some((run, range)) => {
                    let whole = resources.runs[*run].descriptor();
                    whole.offset(whole.offset + range.start as u64).range(range.len() as u64)
                }
                None => self.buffer(&[0; abi::STORAGE_ALIGNMENT as usize])?.descriptor(),
            };
            self.update(
                at(vulkan::storage_binding(slot))
                    .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                    .buffer_info(&[range]),
            );
        }
        for (slot, view) in bound.shader.reflection.images.iter().zip(&bound.images) {
            self.write_image(at(vulkan::image_binding(view.binding, slot.index)), view, resources)?;
        }
        for (slot, sampler) in (0..).zip(&bound.samplers) {
            self.write_sampler(at(vulkan::sampler_binding(slot)), *sampler)?;
        }
        Ok(())
    }

    fn write_heaps(&self, set: vk::DescriptorSet, workload: &Workload<'_>, resources: &Resources) -> Result<()> {
        let at = |binding: u32, id: u32| {
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).dst_array_element(id)
        };
        for (id, view) in &workload.heap_images {
            self.write_image(at(vulkan::image_heap_binding(view.binding), *id), view, resources)?;
        }
        if self.device.features().contains(Features::SAMPLER_HEAP) {
            for (id, sampler) in &workload.heap_samplers {
                self.write_sampler(at(vulkan::SAMPLER_HEAP_BINDING, *id), *sampler)?;
            }
        }
        Ok(())
    }

    fn write_image(&self, write: vk::WriteDescriptorSet<'_>, view: &View, resources: &Resources) -> Result<()> {
        let write = write.descriptor_type(descriptor_type(view.binding));
        let image = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        match self.view(&resources.textures[view.texture], view)? {
            TexelView::Image(view) => self.update(write.image_info(&[image.image_view(view)])),
            TexelView::Buffer(view) => self.update(write.texel_buffer_view(&[view])),
        }
        Ok(())
    }

    fn write_sampler(&self, write: vk::WriteDescriptorSet<'_>, sampler: Sampler) -> Result<()> {
        // SAFETY: the description needs no feature.
        let sampler = self
            .own(unsafe { self.api.create_sampler(&convert::sampler(sampler), None) }?, ash::Device::destroy_sampler);
        let info = [vk::DescriptorImageInfo::default().sampler(sampler)];
        self.update(write.descriptor_type(vk::DescriptorType::SAMPLER).image_info(&info));
        Ok(())
    }

    fn update(&self, write: vk::WriteDescriptorSet<'_>) {
        // SAFETY: the set is not yet bound, and the write has its binding's type.
        unsafe { self.api.update_descriptor_sets(&[write], &[]) };
    }
}
