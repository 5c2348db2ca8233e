//! Makes a draw's pipeline of an archive's libraries, which takes no compiling.

use ash::{ext, vk};
use shaderlift_host::reflection::Stage;

use super::Code;
use crate::error::Result;
use crate::vulkan::device::Session;

/// What a whole pipeline holds and the libraries leave to the command buffer.
pub(in crate::vulkan) struct DrawState<'a> {
    pub viewports: &'a [vk::Viewport],
    pub scissors: &'a [vk::Rect2D],
    pub raster: &'a vk::PipelineRasterizationStateCreateInfo<'a>,
    pub depth: &'a vk::PipelineDepthStencilStateCreateInfo<'a>,
    pub patch_vertices: u32,
}

impl Session<'_> {
    /// Whether a draw with this state can be linked from libraries. Other state is fixed in them.
    pub(in crate::vulkan) fn can_link(&self, DrawState { raster, depth, .. }: &DrawState) -> bool {
        self.device.stock.setup.is_some()
            && self.device.adapter.has_pipeline_libraries()
            && (raster.polygon_mode, raster.depth_clamp_enable) == (vk::PolygonMode::FILL, vk::FALSE)
            && (raster.p_next.is_null() && depth.stencil_test_enable == vk::FALSE)
    }

    /// The pipeline that `whole` describes. It records the dynamic state too.
    pub(in crate::vulkan) fn link(
        &self,
        code: &[Code],
        whole: vk::GraphicsPipelineCreateInfo,
        state: &DrawState,
    ) -> Result<vk::Pipeline> {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        let has = |stage: Stage| code.iter().any(|code| code.reflection.stage == stage);
        let (fragment, mut before): (Vec<Code>, Vec<Code>) =
            code.iter().partition(|code| code.reflection.stage == Stage::Fragment);
        before.sort_by_key(|code| code.reflection.stage);
        let mut libraries = Vec::new();
        for stages in [before, fragment] {
            let library = self.device.factory().library(&stages, state.patch_vertices, whole.layout)?;
            libraries.push(self.own(library, ash::Device::destroy_pipeline));
        }
        let create = |info: vk::GraphicsPipelineCreateInfo| -> Result<vk::Pipeline> {
            // SAFETY: all of `info` outlives the call.
            let made = unsafe { self.api.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
            Ok(self.own(made.map_err(|(_, why)| why)?[0], ash::Device::destroy_pipeline))
        };
        let vertices = if has(Stage::Mesh) { Parts::empty() } else { Parts::VERTEX_INPUT_INTERFACE };
        let mut parts =
            vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(vertices | Parts::FRAGMENT_OUTPUT_INTERFACE);
        libraries.push(create(whole.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut parts))?);
        let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        self.set_state(state, has(Stage::TessControl));
        create(vk::GraphicsPipelineCreateInfo::default().layout(whole.layout).push_next(&mut linked))
    }

    fn set_state(&self, DrawState { viewports, scissors, raster, depth, patch_vertices }: &DrawState, patches: bool) {
        let api = self.api;
        let commands = self.commands;
        // SAFETY: the buffer is being recorded, and the extension is on where its command is used.
        unsafe {
            api.cmd_set_viewport_with_count(commands, viewports);
            api.cmd_set_scissor_with_count(commands, scissors);
            api.cmd_set_line_width(commands, raster.line_width);
            api.cmd_set_cull_mode(commands, raster.cull_mode);
            api.cmd_set_front_face(commands, raster.front_face);
            api.cmd_set_depth_bias_enable(commands, raster.depth_bias_enable != 0);
            api.cmd_set_depth_bias(commands, raster.depth_bias_constant_factor, 0.0, raster.depth_bias_slope_factor);
            api.cmd_set_rasterizer_discard_enable(commands, raster.rasterizer_discard_enable != 0);
            api.cmd_set_depth_test_enable(commands, depth.depth_test_enable != 0);
            api.cmd_set_depth_write_enable(commands, depth.depth_write_enable != 0);
            api.cmd_set_depth_compare_op(commands, depth.depth_compare_op);
            api.cmd_set_stencil_test_enable(commands, false);
            if patches && self.device.adapter.has_dynamic_patches() {
                ext::extended_dynamic_state2::Device::new(&self.device.instance.api, api)
                    .cmd_set_patch_control_points(commands, *patch_vertices);
            }
        }
    }
}
