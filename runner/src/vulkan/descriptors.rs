//! The ABI's descriptor sets, filled for one job.

use ash::vk;
use shaderlift_host::abi::{self, vulkan};
use shaderlift_host::library::archive::VulkanSetup;
use shaderlift_host::reflection::{Features, ImageBinding, Stage};

use super::convert;
use super::device::Session;
use super::image::TexelView;
use super::resources::Resources;
use crate::case::Sampler;
use crate::error::Result;
use crate::job::{BoundStage, Job, View};

type Binding = vk::DescriptorSetLayoutBinding<'static>;

impl Session<'_> {
    /// Binds every set of the job, and returns the layout for its pipeline.
    pub fn bind(
        &self,
        job: &Job<'_>,
        resources: &Resources,
        point: vk::PipelineBindPoint,
    ) -> Result<vk::PipelineLayout> {
        let stages = job.stages.iter().map(|bound| bound.shader.reflection.stage);
        let bindings = self.set_bindings(point, stages.collect(), Some(job));
        let (layout, sets) = self.allocate_sets(&bindings)?;
        self.write_heaps(sets[vulkan::HEAP_SET as usize], job, resources)?;
        for bound in &job.stages {
            self.write_stage(sets[vulkan::stage_set(bound.shader.reflection.stage) as usize], job, bound, resources)?;
        }
        // SAFETY: the sets were made for this layout.
        unsafe { self.api.cmd_bind_descriptor_sets(self.commands, point, layout, 0, &sets, &[]) };
        Ok(layout)
    }

    /// The layout of every pipeline of an archive.
    pub fn archived_layout(&self, point: vk::PipelineBindPoint) -> Result<vk::PipelineLayout> {
        Ok(self.allocate_sets(&self.set_bindings(point, Vec::new(), None))?.0)
    }

    /// With an archive, the layout serves every stage that the device has, since the driver's keys cover it.
    fn set_bindings(
        &self,
        point: vk::PipelineBindPoint,
        mut stages: Vec<Stage>,
        job: Option<&Job<'_>>,
    ) -> Vec<Vec<Binding>> {
        let features = self.device.features;
        let setup = self.device.stock.setup;
        if setup.is_some() {
            let is_possible = |stage: &Stage| match stage {
                Stage::Compute => point == vk::PipelineBindPoint::COMPUTE,
                _ if point == vk::PipelineBindPoint::COMPUTE => false,
                Stage::Task => features.contains(Features::TASK),
                Stage::Mesh => features.contains(Features::MESH),
                _ => true,
            };
            stages = Stage::ALL.iter().copied().filter(is_possible).collect();
        }
        let bindings_of = |set: u32| {
            let users = stages.iter().filter(|stage| vulkan::stage_set(**stage) == set);
            match users.map(|stage| convert::stage(*stage)).reduce(|all, stage| all | stage) {
                _ if set == vulkan::HEAP_SET => heap_bindings(job, features, setup.unwrap_or_default()),
                flags => flags.map(stage_bindings).unwrap_or_default(),
            }
        };
        (0..vulkan::SET_COUNT).map(bindings_of).collect()
    }

    fn allocate_sets(&self, sets: &[Vec<Binding>]) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSet>)> {
        let size = |binding: &Binding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type,
            descriptor_count: binding.descriptor_count,
        };
        let sizes: Vec<_> = sets.iter().flatten().map(size).collect();
        let mut layouts = Vec::new();
        // SAFETY: each description outlives its call, and the pool is sized for the sets.
        unsafe {
            for (set, bindings) in (0..).zip(sets) {
                let sparse = vec![
                    vk::DescriptorBindingFlags::PARTIALLY_BOUND;
                    if set == vulkan::HEAP_SET { bindings.len() } else { 0 }
                ];
                let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&sparse);
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings).push_next(&mut flags);
                layouts.push(self.own(
                    self.api.create_descriptor_set_layout(&info, None)?,
                    ash::Device::destroy_descriptor_set_layout,
                ));
            }
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let layout = self.own(self.api.create_pipeline_layout(&info, None)?, ash::Device::destroy_pipeline_layout);
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(vulkan::SET_COUNT).pool_sizes(&sizes);
            let pool = self.own(self.api.create_descriptor_pool(&info, None)?, ash::Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            Ok((layout, self.api.allocate_descriptor_sets(&info)?))
        }
    }

    fn write_stage(
        &self,
        set: vk::DescriptorSet,
        job: &Job<'_>,
        bound: &BoundStage<'_>,
        resources: &Resources,
    ) -> Result<()> {
        let at = |binding: u32| vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
        let uniform = |binding: u32| at(binding).descriptor_type(vk::DescriptorType::UNIFORM_BUFFER);
        let root = self.buffer(resources.root(self, job, bound)?.as_bytes())?;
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
        (0..)
            .zip(&bound.samplers)
            .try_for_each(|(slot, sampler)| self.write_sampler(at(vulkan::sampler_binding(slot)), *sampler))
    }

    fn write_heaps(&self, set: vk::DescriptorSet, job: &Job<'_>, resources: &Resources) -> Result<()> {
        let at = |binding: u32, id: u32| {
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).dst_array_element(id)
        };
        for (id, view) in &job.heap_images {
            self.write_image(at(vulkan::image_heap_binding(view.binding), *id), view, resources)?;
        }
        if self.device.features.contains(Features::SAMPLER_HEAP) {
            for (id, sampler) in &job.heap_samplers {
                self.write_sampler(at(vulkan::SAMPLER_HEAP_BINDING, *id), *sampler)?;
            }
        }
        Ok(())
    }

    fn write_image(&self, write: vk::WriteDescriptorSet<'_>, view: &View, resources: &Resources) -> Result<()> {
        let write = write.descriptor_type(convert::descriptor_type(view.binding));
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

fn binding(number: u32, kind: vk::DescriptorType, count: u32, stages: vk::ShaderStageFlags) -> Binding {
    Binding::default().binding(number).descriptor_type(kind).descriptor_count(count).stage_flags(stages)
}

/// The layout that every shader of a stage shares.
fn stage_bindings(stage: vk::ShaderStageFlags) -> Vec<Binding> {
    use vk::DescriptorType as Type;
    let mut slots = vec![(vulkan::ROOT_BINDING, Type::UNIFORM_BUFFER)];
    slots.extend((0..abi::MAX_CONSTANT_SLOTS).map(|slot| (vulkan::constant_binding(slot), Type::UNIFORM_BUFFER)));
    slots.extend((0..abi::MAX_STORAGE_SLOTS).map(|slot| (vulkan::storage_binding(slot), Type::STORAGE_BUFFER)));
    slots.extend((0..abi::MAX_SAMPLER_SLOTS).map(|slot| (vulkan::sampler_binding(slot), Type::SAMPLER)));
    for &kind in ImageBinding::ALL {
        let numbers = (0..abi::max_image_slots(kind)).map(|index| vulkan::image_binding(kind, index));
        slots.extend(numbers.map(|number| (number, convert::descriptor_type(kind))));
    }
    slots.into_iter().map(|(number, kind)| binding(number, kind, 1, stage)).collect()
}

/// Heaps as long as an archive's, and long enough for the job's IDs.
fn heap_bindings(job: Option<&Job<'_>>, features: Features, least: VulkanSetup) -> Vec<Binding> {
    let mut bindings = Vec::new();
    let all = vk::ShaderStageFlags::ALL;
    if features.contains(Features::IMAGE_HEAP) {
        for &kind in ImageBinding::ALL {
            let images = job.iter().flat_map(|job| &job.heap_images).filter(|(_, view)| view.binding == kind);
            let length = images.fold(least.heap_images.max(1), |length, (id, _)| length.max(id + 1));
            bindings.push(binding(vulkan::image_heap_binding(kind), convert::descriptor_type(kind), length, all));
        }
    }
    if features.contains(Features::SAMPLER_HEAP) {
        let last = job.and_then(|job| job.heap_samplers.last()).map_or(0, |(id, _)| *id);
        let length = least.heap_samplers.max(last + 1);
        bindings.push(binding(vulkan::SAMPLER_HEAP_BINDING, vk::DescriptorType::SAMPLER, length, all));
    }
    bindings
}
