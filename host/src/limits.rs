//! Whether the layout of a pipeline fits a Vulkan device's limits on descriptors. It needs no device.

use crate::abi::{self, vulkan};
use crate::reflection::{DescriptorType, Reflection, Stage};

/// Numbers of descriptors, in the groups that Vulkan's limits count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DescriptorCounts {
    /// Samplers, alone or combined with an image.
    pub samplers: u32,
    /// Uniform buffers.
    pub uniform_buffers: u32,
    /// Storage buffers.
    pub storage_buffers: u32,
    /// Textures, alone or combined with a sampler, and uniform texel buffers.
    pub sampled_images: u32,
    /// Storage images and storage texel buffers.
    pub storage_images: u32,
}

impl DescriptorCounts {
    /// No limit on any group.
    pub const UNLIMITED: Self = Self {
        samplers: u32::MAX,
        uniform_buffers: u32::MAX,
        storage_buffers: u32::MAX,
        sampled_images: u32::MAX,
        storage_images: u32::MAX,
    };

    /// Counts `count` more descriptors of one type.
    pub fn add(&mut self, descriptor: DescriptorType, count: u32) {
        use DescriptorType::*;
        let groups: &mut [&mut u32] = match descriptor {
            Sampler => &mut [&mut self.samplers],
            CombinedImageSampler => &mut [&mut self.samplers, &mut self.sampled_images],
            SampledImage | UniformTexelBuffer => &mut [&mut self.sampled_images],
            StorageImage | StorageTexelBuffer => &mut [&mut self.storage_images],
            UniformBuffer => &mut [&mut self.uniform_buffers],
            StorageBuffer => &mut [&mut self.storage_buffers],
        };
        for group in groups {
            **group = group.saturating_add(count);
        }
    }

    /// Counts the set of one shader as well.
    fn add_shader(&mut self, shader: &Reflection) {
        for binding in &shader.vulkan_bindings {
            self.add(binding.descriptor, 1);
        }
    }

    /// What `maxPerStageResources` counts of these. A sampler is not a resource.
    fn resources(&self) -> u32 {
        let groups = [self.uniform_buffers, self.storage_buffers, self.sampled_images, self.storage_images];
        groups.into_iter().fold(0, u32::saturating_add)
    }

    fn groups(&self) -> [(&'static str, u32); 5] {
        [
            ("samplers", self.samplers),
            ("uniform buffers", self.uniform_buffers),
            ("storage buffers", self.storage_buffers),
            ("sampled images", self.sampled_images),
            ("storage images", self.storage_images),
        ]
    }
}

/// A device's limits on a pipeline layout. The default sets none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DescriptorLimits {
    /// `maxBoundDescriptorSets`.
    pub sets: u32,
    /// `maxPerStageDescriptorSamplers` and its kin.
    pub per_stage: DescriptorCounts,
    /// `maxPerStageResources`.
    pub per_stage_resources: u32,
    /// `maxDescriptorSetSamplers` and its kin, which count over all the sets of a pipeline.
    pub per_pipeline: DescriptorCounts,
    /// `maxUniformBufferRange`.
    pub uniform_buffer_bytes: u32,
}

impl Default for DescriptorLimits {
    fn default() -> Self {
        Self {
            sets: u32::MAX,
            per_stage: DescriptorCounts::UNLIMITED,
            per_stage_resources: u32::MAX,
            per_pipeline: DescriptorCounts::UNLIMITED,
            uniform_buffer_bytes: u32::MAX,
        }
    }
}

/// A limit that a shader goes past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{needed} {what} (the limit is {limit})")]
#[non_exhaustive]
pub struct LimitExceeded {
    /// The shader's stage. For a limit on the whole pipeline, the first stage that no longer fits.
    pub stage: Stage,
    /// What is counted, such as "samplers".
    pub what: &'static str,
    /// How many are needed.
    pub needed: u32,
    /// How many the device allows.
    pub limit: u32,
}

impl LimitExceeded {
    /// Fails if a shader of `stage` needs more of something than its limit.
    pub fn check(stage: Stage, what: &'static str, needed: u32, limit: u32) -> Result<(), Self> {
        if needed <= limit { Ok(()) } else { Err(Self { stage, what, needed, limit }) }
    }
}

impl DescriptorLimits {
    /// Checks the SPIR-V reflections of one shader, or of the stages of one pipeline.
    ///
    /// The heaps are updated after binding, so a device's ordinary limits do not count them.
    pub fn check(&self, shaders: &[&Reflection]) -> Result<(), LimitExceeded> {
        self.check_with_heaps(shaders, DescriptorCounts::default())
    }

    /// As [`check`](Self::check), where every stage also sees `heaps`. It is for a device's `UpdateAfterBind` limits.
    pub fn check_with_heaps(&self, shaders: &[&Reflection], heaps: DescriptorCounts) -> Result<(), LimitExceeded> {
        let mut in_pipeline = heaps;
        for shader in shaders {
            let check = |what, needed, limit| LimitExceeded::check(shader.stage, what, needed, limit);
            let mut in_stage = heaps;
            in_stage.add_shader(shader);
            in_pipeline.add_shader(shader);
            for (counts, limits) in [(in_stage, self.per_stage), (in_pipeline, self.per_pipeline)] {
                for ((what, needed), (_, limit)) in counts.groups().into_iter().zip(limits.groups()) {
                    check(what, needed, limit)?;
                }
            }
            let targets = if shader.stage == Stage::Fragment { shader.outputs.len() as u32 } else { 0 };
            check("resources", in_stage.resources().saturating_add(targets), self.per_stage_resources)?;
            check("descriptor sets", vulkan::stage_set(shader.host_stage()) + 1, self.sets)?;
            for slot in &shader.constants {
                let reach = if slot.indexed { abi::MAX_CONSTANT_BYTES } else { slot.extent };
                check("bytes of a uniform buffer", reach, self.uniform_buffer_bytes)?;
            }
        }
        Ok(())
    }
}
