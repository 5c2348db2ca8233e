//! The pipelines of a workload's commands.

use ash::vk;
use shaderlift_host::reflection::{Reflection, Stage, Varying};
use shaderlift_vulkan::{Code, DynamicState, Layout, Pipeline};

use super::convert;
use super::session::Session;
use crate::case::{Attribute, Draw, Format, Topology};
use crate::commands::{Command, Kind};
use crate::error::Result;
use crate::workload::{Shader, Workload};

impl<'a> Session<'a> {
    pub fn compute_pipeline(&self, shader: &Shader, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        // SAFETY: the layout was made for this shader, on this device.
        Ok(self.keep_pipeline(unsafe { Pipeline::compute(self.device, code_of(shader), layout) }?))
    }

    /// Binds a buffer for each attribute that a shader reads. One that the draw lacks is (0, 0, 0, 1).
    pub fn bind_vertices(&self, shader: &Reflection, draw: &Draw) -> Result<()> {
        for (binding, (varying, given)) in (0..).zip(attributes_of(shader, draw)) {
            let buffer = match given {
                Some(given) => self.buffer(&given.data)?,
                None => {
                    self.buffer(Format::words(varying.class).default_texel().map(u32::to_le_bytes).as_flattened())?
                }
            };
            // SAFETY: the case was checked to hold every vertex.
            unsafe { self.api.cmd_bind_vertex_buffers(self.commands, binding, &[buffer.handle], &[buffer.offset]) };
        }
        Ok(())
    }

    pub fn graphics_pipeline(
        &self,
        workload: &Workload<'_>,
        draw: &Draw,
        command: &Command,
        layout: &Layout<'a>,
    ) -> Result<vk::Pipeline> {
        let code: Vec<Code> = command.stages.iter().map(|&number| code_of(workload.stages[number].shader)).collect();
        let topology = if let Kind::Vertices(topology) = command.kind { topology } else { Topology::Triangles };

        let mut bindings = Vec::new();
        let mut attributes = Vec::new();
        for (binding, (varying, given)) in (0..).zip(code.iter().flat_map(|code| attributes_of(code.reflection, draw)))
        {
            let stride = given.map_or(0, |given| given.format.bytes() as u32);
            let format = given.map_or(Format::words(varying.class), |given| given.format);
            bindings.push(vk::VertexInputBindingDescription::default().binding(binding).stride(stride));
            let attribute = vk::VertexInputAttributeDescription::default().binding(binding).location(varying.location);
            attributes.push(attribute.format(convert::format(format)));
        }
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(convert::topology(topology));
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(draw.patch_vertices);
        let viewports = [vk::Viewport::default().width(draw.size[0] as f32).height(draw.size[1] as f32).max_depth(1.0)];
        let scissors = [area(draw)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(convert::samples(draw));
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(draw.has_depth())
            .depth_write_enable(draw.has_depth())
            .depth_compare_op(vk::CompareOp::ALWAYS);
        let formats: Vec<_> = draw.colour_targets().iter().map(|target| convert::format(target.format)).collect();
        let product = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(draw.state.dual_source)
            .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA);
        let attachment = if draw.state.dual_source { product } else { Default::default() };
        let masks: Vec<_> = (0..formats.len() as u32)
            .map(|target| vk::ColorComponentFlags::from_raw(workload.written_components(target)))
            .map(|mask| attachment.color_write_mask(mask))
            .collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&masks)
            .logic_op_enable(draw.state.logic_op.is_some())
            .logic_op(vk::LogicOp::from_raw(draw.state.logic_op.unwrap_or(0).into()));
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats).depth_attachment_format(
                if draw.has_depth() { convert::format(Format::DEPTH) } else { vk::Format::UNDEFINED },
            );
        let info = vk::GraphicsPipelineCreateInfo::default()
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout.handle())
            .push_next(&mut rendering);
        let patch_vertices = (topology == Topology::Patches).then_some(draw.patch_vertices);
        let state =
            DynamicState { viewports: &viewports, scissors: &scissors, raster: &raster, depth: &depth, patch_vertices };
        // SAFETY: `info` describes the whole pipeline, and the session's command buffer is being recorded.
        let pipeline = unsafe {
            if state.can_link(self.device) {
                state.record(self.device, self.commands);
                Pipeline::linked(layout, &code, info, &state)?
            } else {
                Pipeline::graphics(self.device, &code, info)?
            }
        };
        Ok(self.keep_pipeline(pipeline))
    }
}

fn code_of(shader: &Shader) -> Code<'_> {
    Code { spirv: &shader.code, reflection: &shader.reflection }
}

/// Each input of a vertex shader, with the attribute that the draw has for it. Any other shader has none.
fn attributes_of<'a>(
    shader: &'a Reflection,
    draw: &'a Draw,
) -> impl Iterator<Item = (&'a Varying, Option<&'a Attribute>)> {
    let inputs = shader.inputs.iter().filter(|_| shader.host_stage() == Stage::Vertex);
    inputs.map(|varying| (varying, draw.attributes.iter().find(|given| given.location == varying.location)))
}

pub(super) fn area(draw: &Draw) -> vk::Rect2D {
    vk::Extent2D { width: draw.size[0], height: draw.size[1] }.into()
}
