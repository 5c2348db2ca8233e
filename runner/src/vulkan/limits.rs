//! Refuses a case whose own state is past a limit of the device. `shaderlift-vulkan` checks the shaders.

use ash::vk;
use shaderlift_host::reflection::{ImageShape, Stage};
use shaderlift_vulkan::Adapter;

use crate::case::Texture;
use crate::error::{Error, Result};
use crate::workload::Workload;

/// What is counted, how many the case needs, and how many the device allows.
type Need = (&'static str, u32, u32);

pub(super) fn check(adapter: &Adapter, workload: &Workload<'_>) -> Result<()> {
    let limits = adapter.limits();
    let mut needs: Vec<Need> = workload.textures.iter().flat_map(|texture| texture_needs(texture, limits)).collect();
    if let Some(draw) = &workload.case.draw {
        let [width, height] = draw.size;
        let attributes = workload.stage(Stage::Vertex).map_or(0, |stage| stage.shader.reflection.inputs.len());
        needs.push(("columns of a target", width, limits.max_framebuffer_width));
        needs.push(("rows of a target", height, limits.max_framebuffer_height));
        needs.push(("colour targets", draw.colour_targets().len() as u32, limits.max_color_attachments));
        needs.push(("vertex buffers", attributes as u32, limits.max_vertex_input_bindings));
        if workload.stage(Stage::TessControl).is_some() {
            needs.push(("vertices of a patch", draw.patch_vertices, limits.max_tessellation_patch_size));
        }
        if draw.state.dual_source {
            needs.push(("target with two sources", 1, limits.max_fragment_dual_src_attachments));
        }
    }
    match needs.into_iter().find(|(_, needed, limit)| needed > limit) {
        Some((what, needed, limit)) => {
            Err(Error::Refused(format!("the case needs {needed} {what}, and {} allows {limit}", adapter.name())))
        }
        None => Ok(()),
    }
}

fn texture_needs(texture: &Texture, limits: &vk::PhysicalDeviceLimits) -> [Need; 2] {
    let longest_side = match texture.shape {
        ImageShape::Buffer => limits.max_texel_buffer_elements,
        ImageShape::D1 | ImageShape::D1Array => limits.max_image_dimension1_d,
        ImageShape::D3 => limits.max_image_dimension3_d,
        ImageShape::Cube | ImageShape::CubeArray => limits.max_image_dimension_cube,
        _ => limits.max_image_dimension2_d,
    };
    [
        ("texels along one side of a texture", texture.extent(0).into_iter().fold(1, u32::max), longest_side),
        ("layers of a texture", texture.layers(), limits.max_image_array_layers),
    ]
}
