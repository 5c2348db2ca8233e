//! What each of a reflection's features means to a Vulkan device.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};
use shaderlift_host::device::{is_same_name, switches_for};
use shaderlift_host::reflection::Features;

const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than `ash`'s headers.
#[derive(Clone, Copy)]
#[repr(C)]
struct ShaderFmaFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    shader_fma_float16: vk::Bool32,
    shader_fma_float32: vk::Bool32,
    shader_fma_float64: vk::Bool32,
}

impl Default for ShaderFmaFeatures {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_579_000),
            p_next: std::ptr::null_mut(),
            shader_fma_float16: vk::FALSE,
            shader_fma_float32: vk::FALSE,
            shader_fma_float64: vk::FALSE,
        }
    }
}

// SAFETY: it has the layout of Vulkan's structure, which extends that one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for ShaderFmaFeatures {}
// SAFETY: the pointer is followed only while `FeatureSet::chain` borrows the structure.
unsafe impl Send for ShaderFmaFeatures {}
// SAFETY: as above.
unsafe impl Sync for ShaderFmaFeatures {}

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
    robustness2: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    float_controls2: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>,
    fma: ShaderFmaFeatures,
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
            robustness2 if ext::robustness2::NAME,
            float_controls2 if khr::shader_float_controls2::NAME,
            fma if SHADER_FMA,
            statistics if khr::pipeline_executable_properties::NAME,
            maintenance5 if khr::maintenance5::NAME,
            libraries if ext::graphics_pipeline_library::NAME,
            dynamic_state2 if ext::extended_dynamic_state2::NAME,
        }
        head
    }

    /// The members of Vulkan's structures that one feature needs, or `None` if Vulkan has no such feature.
    pub fn switches(&mut self, feature: Features) -> Option<Vec<&mut vk::Bool32>> {
        let names = switches_for(feature)?;
        let is_needed = |member: &str| names.iter().any(|name| is_same_name(name, member));
        Some(self.members().into_iter().filter(|(member, _)| is_needed(member)).map(|(_, switch)| switch).collect())
    }

    /// Each member that some shader may need, with its name.
    pub(crate) fn members(&mut self) -> Vec<(&'static str, &mut vk::Bool32)> {
        macro_rules! members {
            ($($structure:ident: $($member:ident),+;)*) => {
                vec![$($((stringify!($member), &mut self.$structure.$member),)+)*]
            };
        }
        members! {
            v12:
                shader_int8, shader_float16, storage_buffer8_bit_access, buffer_device_address,
                shader_buffer_int64_atomics, shader_shared_int64_atomics, runtime_descriptor_array,
                descriptor_binding_partially_bound, descriptor_binding_update_unused_while_pending,
                descriptor_binding_sampled_image_update_after_bind,
                descriptor_binding_storage_image_update_after_bind,
                descriptor_binding_uniform_texel_buffer_update_after_bind,
                descriptor_binding_storage_texel_buffer_update_after_bind,
                shader_uniform_texel_buffer_array_dynamic_indexing,
                shader_storage_texel_buffer_array_dynamic_indexing, shader_sampled_image_array_non_uniform_indexing,
                shader_storage_image_array_non_uniform_indexing,
                shader_uniform_texel_buffer_array_non_uniform_indexing,
                shader_storage_texel_buffer_array_non_uniform_indexing, shader_output_layer,
                shader_output_viewport_index, shader_subgroup_extended_types;
            core:
                shader_int16, shader_int64, shader_float64, vertex_pipeline_stores_and_atomics,
                fragment_stores_and_atomics, shader_sampled_image_array_dynamic_indexing,
                shader_storage_image_array_dynamic_indexing, shader_storage_image_read_without_format,
                shader_storage_image_write_without_format, image_cube_array, shader_image_gather_extended,
                shader_resource_min_lod, shader_storage_image_multisample, geometry_shader, tessellation_shader,
                shader_clip_distance, shader_cull_distance, shader_tessellation_and_geometry_point_size,
                multi_viewport, sample_rate_shading, robust_buffer_access;
            v11:
                storage_buffer16_bit_access, shader_draw_parameters;
            image_int64:
                shader_image_int64_atomics;
            shared_layout:
                workgroup_memory_explicit_layout, workgroup_memory_explicit_layout8_bit_access,
                workgroup_memory_explicit_layout16_bit_access;
            mesh:
                mesh_shader, task_shader;
            barycentrics:
                fragment_shader_barycentric;
            clock:
                shader_subgroup_clock;
            v13:
                shader_demote_to_helper_invocation, subgroup_size_control, compute_full_subgroups, robust_image_access;
            robustness2:
                robust_buffer_access2, robust_image_access2;
            float_controls2:
                shader_float_controls2;
            fma:
                shader_fma_float16, shader_fma_float32, shader_fma_float64;
            reconvergence:
                shader_maximal_reconvergence;
        }
    }
}
