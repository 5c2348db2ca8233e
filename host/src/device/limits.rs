//! Checks a pipeline's descriptors and its stages' interfaces against a device's limits.

use super::DeviceDescription;
use crate::limits::{DescriptorCounts, DescriptorLimits, LimitExceeded};
use crate::reflection::{Rate, Reflection, Stage, Varying};

/// What is counted, how many a shader needs, and how many the device allows.
type Need = (&'static str, u32, u32);

impl DeviceDescription {
    /// Its limits on the sets of a pipeline's stages.
    pub fn descriptor_limits(&self) -> DescriptorLimits {
        DescriptorLimits {
            sets: self.limit("maxBoundDescriptorSets"),
            per_stage: DescriptorCounts {
                samplers: self.limit("maxPerStageDescriptorSamplers"),
                uniform_buffers: self.limit("maxPerStageDescriptorUniformBuffers"),
                storage_buffers: self.limit("maxPerStageDescriptorStorageBuffers"),
                sampled_images: self.limit("maxPerStageDescriptorSampledImages"),
                storage_images: self.limit("maxPerStageDescriptorStorageImages"),
            },
            per_stage_resources: self.limit("maxPerStageResources"),
            per_pipeline: DescriptorCounts {
                samplers: self.limit("maxDescriptorSetSamplers"),
                uniform_buffers: self.limit("maxDescriptorSetUniformBuffers"),
                storage_buffers: self.limit("maxDescriptorSetStorageBuffers"),
                sampled_images: self.limit("maxDescriptorSetSampledImages"),
                storage_images: self.limit("maxDescriptorSetStorageImages"),
            },
            uniform_buffer_bytes: self.limit("maxUniformBufferRange"),
        }
    }

    /// Fails, naming the limit, if the device has no room for a pipeline of `shaders` and the descriptors of its `heaps`.
    pub fn check_limits(&self, shaders: &[&Reflection], heaps: Option<DescriptorCounts>) -> Result<(), LimitExceeded> {
        self.descriptor_limits().check(shaders)?;
        if let Some(heaps) = heaps {
            self.heap_limits().check_with_heaps(shaders, heaps)?;
        }
        for shader in shaders {
            for (what, needed, limit) in self.interface_needs(shader) {
                LimitExceeded::check(shader.stage, what, needed, limit)?;
            }
        }
        Ok(())
    }

    /// The limits on all sets together, where some are updated after binding.
    fn heap_limits(&self) -> DescriptorLimits {
        DescriptorLimits {
            per_stage: DescriptorCounts {
                samplers: self.limit("maxPerStageDescriptorUpdateAfterBindSamplers"),
                uniform_buffers: self.limit("maxPerStageDescriptorUpdateAfterBindUniformBuffers"),
                storage_buffers: self.limit("maxPerStageDescriptorUpdateAfterBindStorageBuffers"),
                sampled_images: self.limit("maxPerStageDescriptorUpdateAfterBindSampledImages"),
                storage_images: self.limit("maxPerStageDescriptorUpdateAfterBindStorageImages"),
            },
            per_stage_resources: self.limit("maxPerStageUpdateAfterBindResources"),
            per_pipeline: DescriptorCounts {
                samplers: self.limit("maxDescriptorSetUpdateAfterBindSamplers"),
                uniform_buffers: self.limit("maxDescriptorSetUpdateAfterBindUniformBuffers"),
                storage_buffers: self.limit("maxDescriptorSetUpdateAfterBindStorageBuffers"),
                sampled_images: self.limit("maxDescriptorSetUpdateAfterBindSampledImages"),
                storage_images: self.limit("maxDescriptorSetUpdateAfterBindStorageImages"),
            },
            ..DescriptorLimits::default()
        }
    }

    fn interface_needs(&self, shader: &Reflection) -> Vec<Need> {
        let interface = &shader.interface;
        let inputs = |limit: u32| ("input components", 4 * locations(&shader.inputs, Rate::Vertex), limit);
        let outputs = |limit: u32| ("output components", 4 * locations(&shader.outputs, Rate::Vertex), limit);
        let vertices = |limit: u32| ("output vertices", interface.output_vertices, limit);
        match shader.host_stage() {
            Stage::Vertex => vec![
                ("vertex attributes", locations(&shader.inputs, Rate::Vertex), self.limit("maxVertexInputAttributes")),
                outputs(self.limit("maxVertexOutputComponents")),
            ],
            Stage::TessControl => vec![
                inputs(self.limit("maxTessellationControlPerVertexInputComponents")),
                outputs(self.limit("maxTessellationControlPerVertexOutputComponents")),
                vertices(self.limit("maxTessellationPatchSize")),
            ],
            Stage::TessEval => vec![
                inputs(self.limit("maxTessellationEvaluationInputComponents")),
                outputs(self.limit("maxTessellationEvaluationOutputComponents")),
            ],
            Stage::Geometry => vec![
                inputs(self.limit("maxGeometryInputComponents")),
                outputs(self.limit("maxGeometryOutputComponents")),
                vertices(self.limit("maxGeometryOutputVertices")),
                ("invocations", interface.invocations, self.limit("maxGeometryShaderInvocations")),
            ],
            Stage::Fragment => vec![
                inputs(self.limit("maxFragmentInputComponents")),
                (
                    "colour targets",
                    locations(&shader.outputs, Rate::Vertex),
                    self.limit("maxFragmentOutputAttachments"),
                ),
            ],
            Stage::Task | Stage::Mesh => self.meshing_needs(shader),
            _ => Vec::new(),
        }
    }

    fn meshing_needs(&self, shader: &Reflection) -> Vec<Need> {
        let Reflection { launch, interface, .. } = shader;
        let threads = launch.group_size.into_iter().fold(1, u32::saturating_mul);
        if shader.stage == Stage::Task {
            return vec![
                ("threads", threads, self.limit("maxTaskWorkGroupInvocations")),
                ("bytes of shared memory", launch.shared_bytes, self.limit("maxTaskSharedMemorySize")),
                ("bytes of payload", launch.payload_bytes, self.limit("maxTaskPayloadSize")),
            ];
        }
        vec![
            ("threads", threads, self.limit("maxMeshWorkGroupInvocations")),
            ("bytes of shared memory", launch.shared_bytes, self.limit("maxMeshSharedMemorySize")),
            ("output vertices", interface.output_vertices, self.limit("maxMeshOutputVertices")),
            ("output primitives", interface.output_primitives, self.limit("maxMeshOutputPrimitives")),
            ("output components", 4 * locations(&shader.outputs, Rate::Vertex), self.limit("maxMeshOutputComponents")),
        ]
    }
}

/// One more than the highest location of this rate. Vulkan's limits count the gaps below it too.
fn locations(varyings: &[Varying], rate: Rate) -> u32 {
    varyings.iter().filter(|varying| varying.rate == rate).map(|varying| varying.location + 1).max().unwrap_or(0)
}
