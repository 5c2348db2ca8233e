//! Checks a pipeline's descriptors and its stages' interfaces against a device's limits.

use ash::{ext, vk};
use shaderlift_host::library::archive::VulkanSetup;
use shaderlift_host::limits::{DescriptorCounts, DescriptorLimits, LimitExceeded};
use shaderlift_host::reflection::{Features, Rate, Reflection, Stage, Varying};

use crate::heaps::Heap;
use crate::{Adapter, Error, HeapLengths, Result};

/// What is counted, how many a shader needs, and how many the device allows.
type Need = (&'static str, u32, u32);

impl Adapter {
    /// Its limits on the sets of a pipeline's stages.
    pub fn descriptor_limits(&self) -> DescriptorLimits {
        let limits = self.limits();
        DescriptorLimits {
            sets: limits.max_bound_descriptor_sets,
            per_stage: DescriptorCounts {
                samplers: limits.max_per_stage_descriptor_samplers,
                uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
                storage_buffers: limits.max_per_stage_descriptor_storage_buffers,
                sampled_images: limits.max_per_stage_descriptor_sampled_images,
                storage_images: limits.max_per_stage_descriptor_storage_images,
            },
            per_stage_resources: limits.max_per_stage_resources,
            per_pipeline: DescriptorCounts {
                samplers: limits.max_descriptor_set_samplers,
                uniform_buffers: limits.max_descriptor_set_uniform_buffers,
                storage_buffers: limits.max_descriptor_set_storage_buffers,
                sampled_images: limits.max_descriptor_set_sampled_images,
                storage_images: limits.max_descriptor_set_storage_images,
            },
            uniform_buffer_bytes: limits.max_uniform_buffer_range,
        }
    }

    /// Fails, naming the limit, if the device has no room for a pipeline of `shaders` with the heaps of `setup`.
    pub fn admit_pipeline(&self, shaders: &[&Reflection], setup: VulkanSetup) -> Result<()> {
        let features: Features = shaders.iter().map(|shader| shader.needs.features).collect();
        self.admit_layout(shaders, &HeapLengths::default().heaps(features, setup))
    }

    pub(crate) fn admit_layout(&self, shaders: &[&Reflection], heaps: &[Heap]) -> Result<()> {
        self.check_limits(shaders, heaps).map_err(|exceeded| Error::Unsupported {
            stage: exceeded.stage,
            need: format!("room for {exceeded}"),
            device: self.name().into(),
        })
    }

    fn check_limits(&self, shaders: &[&Reflection], heaps: &[Heap]) -> std::result::Result<(), LimitExceeded> {
        self.descriptor_limits().check(shaders)?;
        if !heaps.is_empty() {
            let mut counts = DescriptorCounts::default();
            for heap in heaps {
                counts.add(heap.descriptor, heap.length);
            }
            self.heap_limits().check_with_heaps(shaders, counts)?;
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
        let limits: vk::PhysicalDeviceDescriptorIndexingProperties = self.query();
        DescriptorLimits {
            per_stage: DescriptorCounts {
                samplers: limits.max_per_stage_descriptor_update_after_bind_samplers,
                uniform_buffers: limits.max_per_stage_descriptor_update_after_bind_uniform_buffers,
                storage_buffers: limits.max_per_stage_descriptor_update_after_bind_storage_buffers,
                sampled_images: limits.max_per_stage_descriptor_update_after_bind_sampled_images,
                storage_images: limits.max_per_stage_descriptor_update_after_bind_storage_images,
            },
            per_stage_resources: limits.max_per_stage_update_after_bind_resources,
            per_pipeline: DescriptorCounts {
                samplers: limits.max_descriptor_set_update_after_bind_samplers,
                uniform_buffers: limits.max_descriptor_set_update_after_bind_uniform_buffers,
                storage_buffers: limits.max_descriptor_set_update_after_bind_storage_buffers,
                sampled_images: limits.max_descriptor_set_update_after_bind_sampled_images,
                storage_images: limits.max_descriptor_set_update_after_bind_storage_images,
            },
            ..DescriptorLimits::default()
        }
    }

    fn interface_needs(&self, shader: &Reflection) -> Vec<Need> {
        let limits = self.limits();
        let interface = &shader.interface;
        let inputs = |limit: u32| ("input components", 4 * locations(&shader.inputs, Rate::Vertex), limit);
        let outputs = |limit: u32| ("output components", 4 * locations(&shader.outputs, Rate::Vertex), limit);
        let vertices = |limit: u32| ("output vertices", interface.output_vertices, limit);
        match shader.stage {
            Stage::Vertex => vec![
                ("vertex attributes", locations(&shader.inputs, Rate::Vertex), limits.max_vertex_input_attributes),
                outputs(limits.max_vertex_output_components),
            ],
            Stage::TessControl => vec![
                inputs(limits.max_tessellation_control_per_vertex_input_components),
                outputs(limits.max_tessellation_control_per_vertex_output_components),
                vertices(limits.max_tessellation_patch_size),
            ],
            Stage::TessEval => vec![
                inputs(limits.max_tessellation_evaluation_input_components),
                outputs(limits.max_tessellation_evaluation_output_components),
            ],
            Stage::Geometry => vec![
                inputs(limits.max_geometry_input_components),
                outputs(limits.max_geometry_output_components),
                vertices(limits.max_geometry_output_vertices),
                ("invocations", interface.invocations, limits.max_geometry_shader_invocations),
            ],
            Stage::Fragment => vec![
                inputs(limits.max_fragment_input_components),
                ("colour targets", locations(&shader.outputs, Rate::Vertex), limits.max_fragment_output_attachments),
            ],
            Stage::Task | Stage::Mesh if self.has_extension(ext::mesh_shader::NAME) => {
                meshing_needs(shader, self.query())
            }
            _ => Vec::new(),
        }
    }

    /// One of Vulkan's structures of properties, which the device must know.
    fn query<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut head = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: this only queries a device of the instance.
        unsafe { self.instance().api().get_physical_device_properties2(self.handle(), &mut head) };
        properties
    }
}

fn meshing_needs(shader: &Reflection, limits: vk::PhysicalDeviceMeshShaderPropertiesEXT) -> Vec<Need> {
    let Reflection { launch, interface, .. } = shader;
    let threads = launch.group_size.into_iter().fold(1, u32::saturating_mul);
    if shader.stage == Stage::Task {
        return vec![
            ("threads", threads, limits.max_task_work_group_invocations),
            ("bytes of shared memory", launch.shared_bytes, limits.max_task_shared_memory_size),
            ("bytes of payload", launch.payload_bytes, limits.max_task_payload_size),
        ];
    }
    vec![
        ("threads", threads, limits.max_mesh_work_group_invocations),
        ("bytes of shared memory", launch.shared_bytes, limits.max_mesh_shared_memory_size),
        ("output vertices", interface.output_vertices, limits.max_mesh_output_vertices),
        ("output primitives", interface.output_primitives, limits.max_mesh_output_primitives),
        ("output components", 4 * locations(&shader.outputs, Rate::Vertex), limits.max_mesh_output_components),
    ]
}

/// One more than the highest location of this rate. Vulkan's limits count the gaps below it too.
fn locations(varyings: &[Varying], rate: Rate) -> u32 {
    varyings.iter().filter(|varying| varying.rate == rate).map(|varying| varying.location + 1).max().unwrap_or(0)
}
