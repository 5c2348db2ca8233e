//! A pipeline's layout, made from the reflections of its stages. `docs/host.md` gives the sets.
//!
//! Each stage's set holds just what that shader binds. So a shader fits any device that has room for its own resources,
//! and an archived pipeline is found again whatever else its library holds.

use std::sync::Arc;

use ash::vk;
use shaderlift_host::abi::vulkan;
use shaderlift_host::device::stage_bit;
use shaderlift_host::reflection::{DescriptorType, Reflection, Stage};

use crate::{Device, HeapLengths, Result};

type Binding = vk::DescriptorSetLayoutBinding<'static>;

const FRAGMENT_SET: usize = vulkan::stage_set(Stage::Fragment) as usize;

/// Vulkan's flag for a stage.
pub(crate) fn stage_flags(stage: Stage) -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::from_raw(stage_bit(stage))
}

/// Vulkan's name for a type of descriptor.
pub(crate) fn descriptor_type(descriptor: DescriptorType) -> vk::DescriptorType {
    vk::DescriptorType::from_raw(descriptor as i32)
}

/// The layout of one pipeline, with the layouts of its sets.
pub(crate) struct Layout {
    device: Arc<Device>,
    handle: vk::PipelineLayout,
    /// The layouts of the two pipeline libraries. They are null unless the pipeline can be linked.
    before_rasteriser: vk::PipelineLayout,
    fragment: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSetLayout>,
    heaps: HeapLengths,
}

impl Layout {
    /// The layout for a pipeline of `shaders`: one compute shader, or some graphics stages.
    ///
    /// It fails, naming the limit, if the device has no room for it.
    pub fn new(device: &Arc<Device>, shaders: &[&Reflection], heaps: HeapLengths) -> Result<Self> {
        device.adapter().admit_layout(shaders, heaps)?;

        let is_graphics = shaders.iter().all(|shader| shader.host_stage() != Stage::Compute);
        let last_used =
            shaders.iter().map(|shader| vulkan::stage_set(shader.host_stage())).max().unwrap_or(vulkan::HEAP_SET);
        let last_set = if is_graphics { last_used.max(FRAGMENT_SET as u32) } else { last_used };
        let null = vk::PipelineLayout::null();
        let mut layout = Self {
            device: device.clone(),
            handle: null,
            before_rasteriser: null,
            fragment: null,
            sets: Vec::new(),
            heaps,
        };
        layout.add_heap_set()?;
        for set in vulkan::HEAP_SET + 1..=last_set {
            layout.add_set(&stage_bindings(shaders, set), vk::DescriptorSetLayoutCreateInfo::default())?;
        }
        if is_graphics && device.adapter().has_pipeline_libraries() {
            layout.create_for_linking()?;
        } else {
            layout.handle = layout.create(&layout.sets, vk::PipelineLayoutCreateFlags::empty())?;
        }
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

    /// The heaps of its first set.
    pub fn heaps(&self) -> HeapLengths {
        self.heaps
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The layout of the fragment shader's pipeline library, or of that of the stages before it.
    pub(crate) fn of_library(&self, is_fragment: bool) -> vk::PipelineLayout {
        if is_fragment { self.fragment } else { self.before_rasteriser }
    }

    /// A pipeline library is compiled before its partner is known, so its layout leaves the partner's sets out.
    fn create_for_linking(&mut self) -> Result<()> {
        let flags = vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT;
        let absent = vk::DescriptorSetLayout::null();
        self.handle = self.create(&self.sets, flags)?;
        self.fragment = self.create(&[self.sets[vulkan::HEAP_SET as usize], absent, self.sets[FRAGMENT_SET]], flags)?;

        let mut sets = self.sets.clone();
        sets[FRAGMENT_SET] = absent;
        sets.pop_if(|last| *last == absent);
        self.before_rasteriser = self.create(&sets, flags)?;
        Ok(())
    }

    fn create(
        &self,
        sets: &[vk::DescriptorSetLayout],
        flags: vk::PipelineLayoutCreateFlags,
    ) -> Result<vk::PipelineLayout> {
        let push = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(vulkan::PUSH_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default().flags(flags).set_layouts(sets).push_constant_ranges(&push);
        // SAFETY: `info` outlives the call.
        Ok(unsafe { self.device.api().create_pipeline_layout(&info, None) }?)
    }

    /// A game adds to its heaps while frames are in flight. Devices also allow far more descriptors in such a set.
    fn add_heap_set(&mut self) -> Result<()> {
        let stages = vk::ShaderStageFlags::ALL;
        let bindings: Vec<Binding> =
            self.heaps.heaps().map(|heap| binding(heap.binding, heap.descriptor, heap.length, stages)).collect();
        if bindings.is_empty() {
            return self.add_set(&[], vk::DescriptorSetLayoutCreateInfo::default());
        }
        let flags = vk::DescriptorBindingFlags::PARTIALLY_BOUND
            | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND
            | vk::DescriptorBindingFlags::UPDATE_UNUSED_WHILE_PENDING;
        let flags = vec![flags; bindings.len()];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .push_next(&mut flags);
        self.add_set(&bindings, info)
    }

    fn add_set<'i>(&mut self, bindings: &'i [Binding], info: vk::DescriptorSetLayoutCreateInfo<'i>) -> Result<()> {
        // SAFETY: `info` and the bindings outlive the call.
        self.sets.push(unsafe { self.device.api().create_descriptor_set_layout(&info.bindings(bindings), None) }?);
        Ok(())
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        let api = self.device.api();
        // SAFETY: these are the layout's own objects, and destroying a null handle does nothing.
        unsafe {
            for layout in [self.handle, self.before_rasteriser, self.fragment] {
                api.destroy_pipeline_layout(layout, None);
            }
            for set in &self.sets {
                api.destroy_descriptor_set_layout(*set, None);
            }
        }
    }
}

fn binding(number: u32, descriptor: DescriptorType, count: u32, stages: vk::ShaderStageFlags) -> Binding {
    let binding = Binding::default().binding(number).descriptor_type(descriptor_type(descriptor));
    binding.descriptor_count(count).stage_flags(stages)
}

/// The bindings of the stages that use `set`, in order of their numbers.
fn stage_bindings(shaders: &[&Reflection], set: u32) -> Vec<Binding> {
    let mut bindings = Vec::new();
    for shader in shaders.iter().filter(|shader| vulkan::stage_set(shader.host_stage()) == set) {
        let stage = stage_flags(shader.host_stage());
        bindings.extend(shader.vulkan_bindings.iter().map(|own| binding(own.binding, own.descriptor, 1, stage)));
    }
    bindings.sort_unstable_by_key(|binding| binding.binding);
    bindings
}
