//! The fixed-function state of a draw, and the part of it that each draw sets in the command buffer.

use ash::vk;

use crate::Device;

/// The state that the library of the stages before the rasteriser leaves to each draw.
pub(crate) const PRE_RASTERIZATION_STATE: [vk::DynamicState; 8] = [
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
pub(crate) const FRAGMENT_STATE: [vk::DynamicState; 8] = [
    vk::DynamicState::DEPTH_TEST_ENABLE,
    vk::DynamicState::DEPTH_WRITE_ENABLE,
    vk::DynamicState::DEPTH_COMPARE_OP,
    vk::DynamicState::STENCIL_TEST_ENABLE,
    vk::DynamicState::STENCIL_OP,
    vk::DynamicState::STENCIL_COMPARE_MASK,
    vk::DynamicState::STENCIL_WRITE_MASK,
    vk::DynamicState::STENCIL_REFERENCE,
];
/// The state that the targets' library leaves to each draw.
pub(crate) const OUTPUT_STATE: [vk::DynamicState; 1] = [vk::DynamicState::BLEND_CONSTANTS];

/// The state of a draw that no shader sees. The default fills every triangle, with no test and no blending.
#[derive(Clone, Copy, Debug, Default)]
pub struct FixedState<'a> {
    /// With none, one viewport covers the targets' area.
    pub viewports: &'a [vk::Viewport],
    /// One for each viewport, or none for the targets' area.
    pub scissors: &'a [vk::Rect2D],
    /// The faces that are dropped.
    pub cull_mode: vk::CullModeFlags,
    /// Which way a front face winds.
    pub front_face: vk::FrontFace,
    /// Archives hold only stages that fill their polygons, so any other mode compiles a pipeline.
    pub polygon_mode: vk::PolygonMode,
    /// Whether depths are clamped, and not clipped. That compiles a pipeline too.
    pub clamps_depth: bool,
    /// Whether primitives are dropped before the rasteriser.
    pub discards: bool,
    /// The width of lines. 0 counts as 1.
    pub line_width: f32,
    /// The depth bias, if it is on.
    pub depth_bias: Option<DepthBias>,
    /// The depth test, if it is on.
    pub depth_test: Option<vk::CompareOp>,
    /// Whether fragments that pass that test write their depth.
    pub writes_depth: bool,
    /// The stencil test of front faces and of back faces, if it is on.
    pub stencil: Option<[vk::StencilOpState; 2]>,
    /// How each colour target blends. One that is missing is replaced.
    pub blends: &'a [Blend],
    /// The constant colour of blending.
    pub blend_constants: [f32; 4],
    /// A bit for each sample that is never written.
    pub masked_samples: u32,
    /// Whether the first colour's alpha decides how many samples are covered.
    pub alpha_to_coverage: bool,
}

/// What is added to the depth of a polygon's fragments.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthBias {
    /// In steps of the depth format.
    pub constant: f32,
    /// The largest bias, or 0 for no limit.
    pub clamp: f32,
    /// In multiples of the polygon's slope.
    pub slope: f32,
}

/// How one colour target is written. The default replaces every component that the shader writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Blend {
    /// Whether it blends at all.
    pub is_enabled: bool,
    /// The factor of the source, the factor of the destination, and the operation.
    pub colour: (vk::BlendFactor, vk::BlendFactor, vk::BlendOp),
    /// The same, for alpha.
    pub alpha: (vk::BlendFactor, vk::BlendFactor, vk::BlendOp),
    /// The components that are left as they are.
    pub masked: vk::ColorComponentFlags,
}

impl From<&vk::PipelineColorBlendAttachmentState> for Blend {
    fn from(given: &vk::PipelineColorBlendAttachmentState) -> Self {
        Self {
            is_enabled: given.blend_enable != vk::FALSE,
            colour: (given.src_color_blend_factor, given.dst_color_blend_factor, given.color_blend_op),
            alpha: (given.src_alpha_blend_factor, given.dst_alpha_blend_factor, given.alpha_blend_op),
            masked: vk::ColorComponentFlags::RGBA & !given.color_write_mask,
        }
    }
}

impl Blend {
    pub(crate) fn to_vulkan(self) -> vk::PipelineColorBlendAttachmentState {
        vk::PipelineColorBlendAttachmentState {
            blend_enable: self.is_enabled.into(),
            src_color_blend_factor: self.colour.0,
            dst_color_blend_factor: self.colour.1,
            color_blend_op: self.colour.2,
            src_alpha_blend_factor: self.alpha.0,
            dst_alpha_blend_factor: self.alpha.1,
            alpha_blend_op: self.alpha.2,
            color_write_mask: vk::ColorComponentFlags::RGBA & !self.masked,
        }
    }

    /// Whether it reads the shader's second colour.
    pub(crate) fn has_two_sources(&self) -> bool {
        let of_second = vk::BlendFactor::SRC1_COLOR.as_raw()..=vk::BlendFactor::ONE_MINUS_SRC1_ALPHA.as_raw();
        let factors = [self.colour.0, self.colour.1, self.alpha.0, self.alpha.1];
        self.is_enabled && factors.iter().any(|factor| of_second.contains(&factor.as_raw()))
    }
}

impl FixedState<'_> {
    /// Sets all that pipelines leave to the command buffer, which must be one of `device` that is being recorded.
    pub(crate) unsafe fn record(&self, device: &Device, commands: vk::CommandBuffer, area: vk::Rect2D) {
        const MAX_VIEWPORTS: usize = 16;
        let api = device.api();
        let whole = [vk::Viewport {
            x: area.offset.x as f32,
            y: area.offset.y as f32,
            width: area.extent.width as f32,
            height: area.extent.height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        }];
        let viewports = if self.viewports.is_empty() { &whole } else { self.viewports };
        let viewports = &viewports[..viewports.len().min(MAX_VIEWPORTS)];
        let mut scissors = [area; MAX_VIEWPORTS];
        for (scissor, given) in scissors.iter_mut().zip(self.scissors) {
            *scissor = *given;
        }
        let bias = self.depth_bias.unwrap_or_default();
        // SAFETY: the caller vouches for the command buffer.
        unsafe {
            api.cmd_set_viewport_with_count(commands, viewports);
            api.cmd_set_scissor_with_count(commands, &scissors[..viewports.len()]);
            api.cmd_set_line_width(commands, if self.line_width == 0.0 { 1.0 } else { self.line_width });
            api.cmd_set_cull_mode(commands, self.cull_mode);
            api.cmd_set_front_face(commands, self.front_face);
            api.cmd_set_depth_bias_enable(commands, self.depth_bias.is_some());
            api.cmd_set_depth_bias(commands, bias.constant, bias.clamp, bias.slope);
            api.cmd_set_rasterizer_discard_enable(commands, self.discards);
            api.cmd_set_depth_test_enable(commands, self.depth_test.is_some());
            api.cmd_set_depth_write_enable(commands, self.writes_depth);
            api.cmd_set_depth_compare_op(commands, self.depth_test.unwrap_or(vk::CompareOp::ALWAYS));
            api.cmd_set_blend_constants(commands, &self.blend_constants);
            api.cmd_set_stencil_test_enable(commands, self.stencil.is_some());
            let faces = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK];
            for (face, state) in faces.into_iter().zip(self.stencil.iter().flatten()) {
                api.cmd_set_stencil_op(
                    commands,
                    face,
                    state.fail_op,
                    state.pass_op,
                    state.depth_fail_op,
                    state.compare_op,
                );
                api.cmd_set_stencil_compare_mask(commands, face, state.compare_mask);
                api.cmd_set_stencil_write_mask(commands, face, state.write_mask);
                api.cmd_set_stencil_reference(commands, face, state.reference);
            }
        }
    }
}
