//! Graphics pipeline libraries. An archive holds them, and a draw links two of them with no compiling.

use ash::{ext, vk};
use shaderlift_host::reflection::Stage;

use crate::{Code, Device, Layout, Pipeline, Result};

/// The state that the library of the stages before the rasteriser leaves to each draw.
const PRE_RASTERIZATION_STATE: [vk::DynamicState; 8] = [
    vk::DynamicState::VIEWPORT_WITH_COUNT,
    vk::DynamicState::SCISSOR_WITH_COUNT,
    vk::DynamicState::LINE_WIDTH,
    vk::DynamicState::CULL_MODE,
    vk::DynamicState::FRONT_FACE,
    vk::DynamicState::DEPTH_BIAS,
    vk::DynamicState::DEPTH_BIAS_ENABLE,
    vk::DynamicState::RASTERIZER_DISCARD_ENABLE,
];
/// The state that the library of a fragment shader leaves to each draw.
const FRAGMENT_STATE: [vk::DynamicState; 8] = [
    vk::DynamicState::DEPTH_TEST_ENABLE,
    vk::DynamicState::DEPTH_WRITE_ENABLE,
    vk::DynamicState::DEPTH_COMPARE_OP,
    vk::DynamicState::STENCIL_TEST_ENABLE,
    vk::DynamicState::STENCIL_OP,
    vk::DynamicState::STENCIL_COMPARE_MASK,
    vk::DynamicState::STENCIL_WRITE_MASK,
    vk::DynamicState::STENCIL_REFERENCE,
];

/// The state that a whole pipeline holds, and that a linked one leaves to the command buffer.
pub struct DynamicState<'a> {
    /// The draw's viewports.
    pub viewports: &'a [vk::Viewport],
    /// A scissor for each viewport.
    pub scissors: &'a [vk::Rect2D],
    /// Culling, line width and depth bias.
    pub raster: &'a vk::PipelineRasterizationStateCreateInfo<'a>,
    /// The depth test.
    pub depth: &'a vk::PipelineDepthStencilStateCreateInfo<'a>,
    /// The vertices of a patch, if the draw tessellates.
    pub patch_vertices: Option<u32>,
}

impl DynamicState<'_> {
    /// Whether a draw with this state can be linked from an archive's libraries, which fix all other state.
    pub fn can_link(&self, device: &Device) -> bool {
        device.links_pipelines()
            && self.raster.polygon_mode == vk::PolygonMode::FILL
            && self.raster.depth_clamp_enable == vk::FALSE
            && self.raster.p_next.is_null()
            && self.depth.stencil_test_enable == vk::FALSE
    }

    /// Sets the state for a draw with a [linked](Pipeline::linked) pipeline.
    ///
    /// # Safety
    ///
    /// `commands` must be a command buffer of `device` that is being recorded.
    pub unsafe fn record(&self, device: &Device, commands: vk::CommandBuffer) {
        let Self { viewports, scissors, raster, depth, patch_vertices } = self;
        let api = device.api();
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
            if let Some(vertices) = patch_vertices
                && device.adapter().has_dynamic_patches()
            {
                ext::extended_dynamic_state2::Device::new(device.adapter().instance().api(), api)
                    .cmd_set_patch_control_points(commands, *vertices);
            }
        }
    }
}

impl<'a> Pipeline<'a> {
    /// The graphics pipeline that `whole` describes, linked from libraries. Each draw must record `state`.
    ///
    /// # Safety
    ///
    /// As for [`Pipeline::graphics`]. `layout` must be that of `code` and of `whole`, and [`DynamicState::can_link`]
    /// must hold.
    pub unsafe fn linked(
        layout: &Layout<'a>,
        code: &[Code],
        whole: vk::GraphicsPipelineCreateInfo,
        state: &DynamicState,
    ) -> Result<Self> {
        let device = layout.device();
        let (fragment, mut earlier): (Vec<Code>, Vec<Code>) =
            code.iter().partition(|code| code.reflection.host_stage() == Stage::Fragment);
        earlier.sort_by_key(|code| code.reflection.host_stage());
        let mut libraries = Vec::new();
        for stages in [earlier, fragment] {
            // SAFETY: the caller vouches for the layout.
            libraries.push(unsafe { Self::library(layout, &stages, state.patch_vertices.unwrap_or(1)) }?);
        }

        let create = |info: vk::GraphicsPipelineCreateInfo| {
            // SAFETY: all of `info` outlives the call.
            let created = unsafe { device.api().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
            Self::adopt(device, created)
        };
        let mut interfaces = vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_OUTPUT_INTERFACE;
        if !has_stage(code, Stage::Mesh) {
            interfaces |= vk::GraphicsPipelineLibraryFlagsEXT::VERTEX_INPUT_INTERFACE;
        }
        let mut interfaces = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(interfaces);
        libraries.push(create(whole.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut interfaces))?);

        let handles: Vec<_> = libraries.iter().map(Pipeline::handle).collect();
        let mut link = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
        let mut pipeline = create(vk::GraphicsPipelineCreateInfo::default().layout(whole.layout).push_next(&mut link))?;
        pipeline.libraries = libraries;
        Ok(pipeline)
    }

    /// The library of a fragment shader, or of all the stages before one.
    ///
    /// # Safety
    ///
    /// `layout` must have been made for these shaders among others, on a device that links pipelines.
    pub(crate) unsafe fn library(layout: &Layout<'a>, code: &[Code], patch_vertices: u32) -> Result<Self> {
        let device = layout.device();
        let is_fragment = has_stage(code, Stage::Fragment);
        let (part, mut states) = if is_fragment {
            (vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER, FRAGMENT_STATE.to_vec())
        } else {
            (vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS, PRE_RASTERIZATION_STATE.to_vec())
        };
        let mut tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(1);
        if has_stage(code, Stage::TessControl) {
            if device.adapter().has_dynamic_patches() {
                states.push(vk::DynamicState::PATCH_CONTROL_POINTS_EXT);
            } else {
                tessellation.patch_control_points = patch_vertices;
            }
        }
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let viewport = vk::PipelineViewportStateCreateInfo::default();
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let mut rendering = vk::PipelineRenderingCreateInfo::default();
        let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::LIBRARY_KHR)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .depth_stencil_state(&depth)
            .dynamic_state(&dynamic)
            .layout(layout.of_library(is_fragment))
            .push_next(&mut rendering)
            .push_next(&mut part);
        // SAFETY: `info` has all the state that either kind of library takes.
        unsafe { Self::graphics(device, code, info) }
    }
}

fn has_stage(code: &[Code], stage: Stage) -> bool {
    code.iter().any(|code| code.reflection.host_stage() == stage)
}
