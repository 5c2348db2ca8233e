//! Asks a physical device for all that its description holds.

use ash::{ext, vk};
use shaderlift_host::device::DeviceDescription;

use crate::Adapter;

pub(crate) fn describe(adapter: &Adapter) -> DeviceDescription {
    let mut description = DeviceDescription::default();
    macro_rules! state {
        ($structure:ident: $($member:ident),+) => {$(
            let is_known = description.set(stringify!($member), $structure.$member);
            debug_assert!(is_known, stringify!($member));
        )+};
    }

    for extension in adapter.extensions() {
        description.set(&extension.to_string_lossy(), 1);
    }
    let mut offered = *adapter.offered();
    for (name, switch) in offered.members() {
        description.set(name, *switch);
    }

    let limits = adapter.limits();
    state! { limits:
        max_bound_descriptor_sets, max_per_stage_descriptor_samplers, max_per_stage_descriptor_uniform_buffers,
        max_per_stage_descriptor_storage_buffers, max_per_stage_descriptor_sampled_images,
        max_per_stage_descriptor_storage_images, max_per_stage_resources, max_descriptor_set_samplers,
        max_descriptor_set_uniform_buffers, max_descriptor_set_storage_buffers, max_descriptor_set_sampled_images,
        max_descriptor_set_storage_images, max_uniform_buffer_range, max_vertex_input_attributes,
        max_vertex_output_components, max_tessellation_control_per_vertex_input_components,
        max_tessellation_control_per_vertex_output_components, max_tessellation_patch_size,
        max_tessellation_evaluation_input_components, max_tessellation_evaluation_output_components,
        max_geometry_input_components, max_geometry_output_components, max_geometry_output_vertices,
        max_geometry_shader_invocations, max_fragment_input_components, max_fragment_output_attachments,
        max_compute_shared_memory_size, max_compute_work_group_invocations, max_storage_buffer_range
    }
    for (axis, size) in limits.max_compute_work_group_size.into_iter().enumerate() {
        description.set(&format!("maxComputeWorkGroupSize[{axis}]"), size);
    }

    let v11: vk::PhysicalDeviceVulkan11Properties = adapter.query();
    state! { v11: subgroup_size, subgroup_quad_operations_in_all_stages }
    description.set("subgroupSupportedStages", v11.subgroup_supported_stages.as_raw());
    description.set("subgroupSupportedOperations", v11.subgroup_supported_operations.as_raw());

    let v12: vk::PhysicalDeviceVulkan12Properties = adapter.query();
    description.set("vendorID", adapter.vendor_id());
    description.set("driverID", v12.driver_id.as_raw().cast_unsigned());
    description.set("denormBehaviorIndependence", v12.denorm_behavior_independence.as_raw().cast_unsigned());
    state! { v12:
        shader_rounding_mode_rte_float16, shader_rounding_mode_rte_float32, shader_rounding_mode_rte_float64,
        shader_denorm_flush_to_zero_float32, shader_signed_zero_inf_nan_preserve_float16,
        shader_signed_zero_inf_nan_preserve_float32, shader_signed_zero_inf_nan_preserve_float64,
        shader_denorm_preserve_float16, shader_denorm_preserve_float32, shader_denorm_preserve_float64,
        max_per_stage_descriptor_update_after_bind_samplers,
        max_per_stage_descriptor_update_after_bind_uniform_buffers,
        max_per_stage_descriptor_update_after_bind_storage_buffers,
        max_per_stage_descriptor_update_after_bind_sampled_images,
        max_per_stage_descriptor_update_after_bind_storage_images, max_per_stage_update_after_bind_resources,
        max_descriptor_set_update_after_bind_samplers, max_descriptor_set_update_after_bind_uniform_buffers,
        max_descriptor_set_update_after_bind_storage_buffers, max_descriptor_set_update_after_bind_sampled_images,
        max_descriptor_set_update_after_bind_storage_images
    }

    let v13: vk::PhysicalDeviceVulkan13Properties = adapter.query();
    state! { v13: min_subgroup_size, max_subgroup_size }
    description.set("requiredSubgroupSizeStages", v13.required_subgroup_size_stages.as_raw());

    if adapter.has_extension(ext::mesh_shader::NAME) {
        let mesh: vk::PhysicalDeviceMeshShaderPropertiesEXT = adapter.query();
        state! { mesh:
            max_task_work_group_invocations, max_task_shared_memory_size, max_task_payload_size,
            max_mesh_work_group_invocations, max_mesh_shared_memory_size, max_mesh_output_vertices,
            max_mesh_output_primitives, max_mesh_output_components
        }
    }
    description
}
