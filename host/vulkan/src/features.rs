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

// SAFETY: the pointer is followed only while a chain borrows the structure.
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
    pub(crate) v12: vk::PhysicalDeviceVulkan12Features<'static>,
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
    pub(crate) borders: vk::PhysicalDeviceCustomBorderColorFeaturesEXT<'static>,
    pub(crate) libraries: vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT<'static>,
    pub(crate) dynamic_state2: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static>,
}

/// One of Vulkan's structures of features. Each is a header, and then nothing but booleans.
pub(crate) struct Structure {
    pub header: *mut vk::BaseOutStructure<'static>,
    /// The number of booleans.
    pub members: usize,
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
        set.v13.synchronization2 = vk::TRUE;
        macro_rules! as_offered {
            ($($structure:ident: $($member:ident),+;)*) => {
                $($(set.$structure.$member = offered.$structure.$member;)+)*
            };
        }
        as_offered! {
            core:
                draw_indirect_first_instance, dual_src_blend, logic_op, independent_blend, depth_clamp, depth_bias_clamp,
                fill_mode_non_solid, wide_lines, large_points, sampler_anisotropy, full_draw_index_uint32;
            v12: sampler_mirror_clamp_to_edge, sampler_filter_minmax;
            borders: custom_border_colors, custom_border_color_without_format;
            libraries: graphics_pipeline_library;
            dynamic_state2: extended_dynamic_state2_patch_control_points;
            maintenance5: maintenance5;
        }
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

    /// Links the structures of `extensions` behind one head, for a query.
    pub fn chain(&mut self, extensions: &[&CStr]) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        for Structure { header, .. } in self.structures(extensions) {
            // SAFETY: the structure is borrowed for as long as the head.
            unsafe { (*header).p_next = std::mem::replace(&mut head.p_next, header.cast()).cast() };
        }
        head
    }

    /// Those of its structures that a device with `extensions` knows, but for the core features.
    pub(crate) fn structures(&mut self, extensions: &[&CStr]) -> Vec<Structure> {
        let mut structures = Vec::new();
        macro_rules! list {
            ($($field:ident up to $last:ident $(if $extension:expr)?,)*) => {$(
                if true $(&& extensions.contains(&$extension))? {
                    let end = (&raw const self.$field.$last).addr() + size_of::<vk::Bool32>();
                    let header = (&raw mut self.$field).cast::<vk::BaseOutStructure>();
                    let members = (end - header.wrapping_add(1).addr()) / size_of::<vk::Bool32>();
                    structures.push(Structure { header, members });
                }
            )*};
        }
        list! {
            v11 up to shader_draw_parameters,
            v12 up to subgroup_broadcast_dynamic_id,
            v13 up to maintenance4,
            mesh up to mesh_shader_queries if ext::mesh_shader::NAME,
            reconvergence up to shader_maximal_reconvergence if khr::shader_maximal_reconvergence::NAME,
            shared_layout up to workgroup_memory_explicit_layout16_bit_access
                if khr::workgroup_memory_explicit_layout::NAME,
            image_int64 up to sparse_image_int64_atomics if ext::shader_image_atomic_int64::NAME,
            barycentrics up to fragment_shader_barycentric if khr::fragment_shader_barycentric::NAME,
            clock up to shader_device_clock if khr::shader_clock::NAME,
            robustness2 up to null_descriptor if ext::robustness2::NAME,
            float_controls2 up to shader_float_controls2 if khr::shader_float_controls2::NAME,
            fma up to shader_fma_float64 if SHADER_FMA,
            statistics up to pipeline_executable_info if khr::pipeline_executable_properties::NAME,
            maintenance5 up to maintenance5 if khr::maintenance5::NAME,
            borders up to custom_border_color_without_format if ext::custom_border_color::NAME,
            libraries up to graphics_pipeline_library if ext::graphics_pipeline_library::NAME,
            dynamic_state2 up to extended_dynamic_state2_patch_control_points if ext::extended_dynamic_state2::NAME,
        }
        structures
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
