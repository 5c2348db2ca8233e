//! What each of a reflection's features means to a Vulkan device.

use std::ffi::CStr;

use ash::{ext, khr, nv, vk};
use shaderlift_host::reflection::Features;

/// The feature structures of Vulkan that shaders or this crate need.
///
/// One value holds either the features that a device offers or those that are to be enabled.
#[derive(Clone, Copy, Default)]
pub struct FeatureSet {
    pub(crate) core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    shared_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    image_int64: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>,
    barycentrics: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    statistics: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static>,
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    pub(crate) libraries: vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT<'static>,
    pub(crate) dynamic_state2: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static>,
}

impl FeatureSet {
    /// What a runtime uses whatever its shaders need, as far as the device has it.
    ///
    /// Only the first two change what a shader may do. The ABI relies on them, and every Vulkan 1.3 device has them.
    pub(crate) fn baseline(offered: &Self) -> Self {
        let mut set = Self::default();
        set.v12.uniform_buffer_standard_layout = vk::TRUE;
        set.v13.maintenance4 = vk::TRUE;
        set.v13.dynamic_rendering = vk::TRUE;
        set.v12.timeline_semaphore = vk::TRUE;
        set.v13.pipeline_creation_cache_control = vk::TRUE;
        set.core.draw_indirect_first_instance = offered.core.draw_indirect_first_instance;
        set.libraries.graphics_pipeline_library = offered.libraries.graphics_pipeline_library;
        set.dynamic_state2.extended_dynamic_state2_patch_control_points =
            offered.dynamic_state2.extended_dynamic_state2_patch_control_points;
        set.core.dual_src_blend = offered.core.dual_src_blend;
        set.core.logic_op = offered.core.logic_op;
        set.core.independent_blend = offered.core.independent_blend;
        set.maintenance5.maintenance5 = offered.maintenance5.maintenance5;
        set
    }

    /// All that the device offers in core Vulkan but its bounds checks, which would slow what is timed.
    pub(crate) fn unchecked_core(offered: &Self) -> Self {
        let mut set = Self {
            core: offered.core,
            v11: offered.v11,
            v12: offered.v12,
            v13: offered.v13,
            ..Self::baseline(offered)
        };
        set.core.robust_buffer_access = vk::FALSE;
        set.v13.robust_image_access = vk::FALSE;
        set.v12.buffer_device_address_capture_replay = vk::FALSE;
        set.statistics.pipeline_executable_info = vk::TRUE;
        set
    }

    /// Links the structures of `extensions` behind one head, for a query or for making a device.
    pub fn chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        macro_rules! link {
            ($($field:ident $(if $extension:expr)?,)*) => {$(
                self.$field.p_next = std::ptr::null_mut();
                if true $(&& extensions.contains(&$extension))? {
                    head = head.push_next(&mut self.$field);
                }
            )*};
        }
        link! {
            v11,
            v12,
            v13,
            mesh if ext::mesh_shader::NAME,
            reconvergence if khr::shader_maximal_reconvergence::NAME,
            shared_layout if khr::workgroup_memory_explicit_layout::NAME,
            image_int64 if ext::shader_image_atomic_int64::NAME,
            barycentrics if khr::fragment_shader_barycentric::NAME,
            clock if khr::shader_clock::NAME,
            statistics if khr::pipeline_executable_properties::NAME,
            maintenance5 if khr::maintenance5::NAME,
            libraries if ext::graphics_pipeline_library::NAME,
            dynamic_state2 if ext::extended_dynamic_state2::NAME,
        }
        head
    }

    /// The members of Vulkan's structures that one feature needs, or `None` if Vulkan has no such feature.
    pub fn switches(&mut self, feature: Features) -> Option<Vec<&mut vk::Bool32>> {
        let Self { core, v11, v12, v13, .. } = self;
        Some(match feature {
            Features::INT8 => vec![&mut v12.shader_int8],
            Features::INT16 => vec![&mut core.shader_int16],
            Features::INT64 => vec![&mut core.shader_int64],
            Features::FLOAT16 => vec![&mut v12.shader_float16],
            Features::FLOAT64 => vec![&mut core.shader_float64],
            Features::STORAGE_8BIT => vec![&mut v12.storage_buffer8_bit_access],
            Features::STORAGE_16BIT => vec![&mut v11.storage_buffer16_bit_access],
            Features::DEVICE_ADDRESS => vec![&mut v12.buffer_device_address],
            Features::BUFFER_INT64_ATOMICS => vec![&mut v12.shader_buffer_int64_atomics],
            Features::SHARED_INT64_ATOMICS => vec![&mut v12.shader_shared_int64_atomics],
            Features::IMAGE_INT64_ATOMICS => vec![&mut self.image_int64.shader_image_int64_atomics],
            Features::SHARED_LAYOUT => vec![
                &mut self.shared_layout.workgroup_memory_explicit_layout,
                &mut self.shared_layout.workgroup_memory_explicit_layout8_bit_access,
                &mut self.shared_layout.workgroup_memory_explicit_layout16_bit_access,
            ],
            Features::VERTEX_STORES => vec![&mut core.vertex_pipeline_stores_and_atomics],
            Features::FRAGMENT_STORES => vec![&mut core.fragment_stores_and_atomics],
            Features::IMAGE_HEAP => vec![
                &mut v12.runtime_descriptor_array,
                &mut v12.descriptor_binding_partially_bound,
                &mut v12.descriptor_binding_update_unused_while_pending,
                &mut v12.descriptor_binding_sampled_image_update_after_bind,
                &mut v12.descriptor_binding_storage_image_update_after_bind,
                &mut v12.descriptor_binding_uniform_texel_buffer_update_after_bind,
                &mut v12.descriptor_binding_storage_texel_buffer_update_after_bind,
                &mut core.shader_sampled_image_array_dynamic_indexing,
                &mut core.shader_storage_image_array_dynamic_indexing,
                &mut v12.shader_uniform_texel_buffer_array_dynamic_indexing,
                &mut v12.shader_storage_texel_buffer_array_dynamic_indexing,
                &mut v12.shader_sampled_image_array_non_uniform_indexing,
                &mut v12.shader_storage_image_array_non_uniform_indexing,
                &mut v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
                &mut v12.shader_storage_texel_buffer_array_non_uniform_indexing,
            ],
            Features::SAMPLER_HEAP => vec![
                &mut v12.runtime_descriptor_array,
                &mut v12.descriptor_binding_partially_bound,
                &mut v12.descriptor_binding_update_unused_while_pending,
                &mut v12.descriptor_binding_sampled_image_update_after_bind,
                &mut core.shader_sampled_image_array_dynamic_indexing,
                &mut v12.shader_sampled_image_array_non_uniform_indexing,
            ],
            Features::IMAGE_READ_WITHOUT_FORMAT => vec![&mut core.shader_storage_image_read_without_format],
            Features::IMAGE_WRITE_WITHOUT_FORMAT => vec![&mut core.shader_storage_image_write_without_format],
            Features::CUBE_ARRAY => vec![&mut core.image_cube_array],
            Features::GATHER_OFFSETS => vec![&mut core.shader_image_gather_extended],
            Features::MIN_LOD => vec![&mut core.shader_resource_min_lod],
            Features::MULTISAMPLE_STORAGE => vec![&mut core.shader_storage_image_multisample],
            Features::GEOMETRY => vec![&mut core.geometry_shader],
            Features::TESSELLATION => vec![&mut core.tessellation_shader],
            Features::MESH => vec![&mut self.mesh.mesh_shader],
            Features::TASK => vec![&mut self.mesh.task_shader],
            Features::CLIP_DISTANCE => vec![&mut core.shader_clip_distance],
            Features::CULL_DISTANCE => vec![&mut core.shader_cull_distance],
            Features::LATE_POINT_SIZE => vec![&mut core.shader_tessellation_and_geometry_point_size],
            Features::EARLY_LAYER_VIEWPORT => vec![&mut v12.shader_output_layer, &mut v12.shader_output_viewport_index],
            Features::MULTI_VIEWPORT => vec![&mut core.multi_viewport],
            Features::DRAW_PARAMETERS => vec![&mut v11.shader_draw_parameters],
            Features::SAMPLE_SHADING => vec![&mut core.sample_rate_shading],
            Features::BARYCENTRICS => vec![&mut self.barycentrics.fragment_shader_barycentric],
            Features::CLOCK => vec![&mut self.clock.shader_subgroup_clock],
            Features::VIEWPORT_MASK => vec![&mut core.multi_viewport],
            Features::DEMOTE => vec![&mut v13.shader_demote_to_helper_invocation],
            Features::SUBGROUP_OPERATIONS => vec![
                &mut v12.shader_subgroup_extended_types,
                &mut v13.subgroup_size_control,
                &mut v13.compute_full_subgroups,
            ],
            Features::MAXIMAL_RECONVERGENCE => vec![&mut self.reconvergence.shader_maximal_reconvergence],
            Features::ROBUST_IMAGES => vec![&mut v13.robust_image_access, &mut core.robust_buffer_access],
            // These are properties or bare extensions.
            Features::QUAD_OPERATIONS
            | Features::FLOAT_SPECIALS
            | Features::FLOAT32_DENORMALS
            | Features::POST_DEPTH_COVERAGE => Vec::new(),
            _ => return None,
        })
    }
}

/// The device extension that one feature needs, if it is not part of core Vulkan 1.3.
pub fn extension_for(feature: Features) -> Option<&'static CStr> {
    Some(match feature {
        Features::MESH | Features::TASK => ext::mesh_shader::NAME,
        Features::MAXIMAL_RECONVERGENCE => khr::shader_maximal_reconvergence::NAME,
        Features::SHARED_LAYOUT => khr::workgroup_memory_explicit_layout::NAME,
        Features::IMAGE_INT64_ATOMICS => ext::shader_image_atomic_int64::NAME,
        Features::BARYCENTRICS => khr::fragment_shader_barycentric::NAME,
        Features::VIEWPORT_MASK => nv::viewport_array2::NAME,
        Features::CLOCK => khr::shader_clock::NAME,
        Features::POST_DEPTH_COVERAGE => ext::post_depth_coverage::NAME,
        _ => return None,
    })
}
