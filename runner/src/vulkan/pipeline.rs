//! Pipelines, and the commands that launch them.

use ash::{ext, vk};
use shaderlift_host::binder::needs_triangle_list;
use shaderlift_host::reflection::Stage;
use shaderlift_vulkan::{Code, DynamicState, Layout, Pipeline};

use super::buffer::Buffer;
use super::convert;
use super::image::Texels;
use super::session::Session;
use crate::case::{Dispatch, Draw, Format, Topology};
use crate::error::{Error, Result};
use crate::workload::{Shader, Workload};

/// A launch's arguments in device memory, which the CPU never reads.
#[derive(Clone, Copy)]
pub(super) struct Indirect {
    pub arguments: Buffer,
    /// Of 32 bits each.
    pub indices: Option<Buffer>,
}

impl Indirect {
    /// The size of a workload's arguments.
    pub fn bytes(workload: &Workload<'_>, is_indexed: bool) -> usize {
        match workload.stage(Stage::Vertex) {
            None => size_of::<vk::DispatchIndirectCommand>(),
            Some(_) if is_indexed => size_of::<vk::DrawIndexedIndirectCommand>(),
            Some(_) => size_of::<vk::DrawIndirectCommand>(),
        }
    }
}

/// The pipeline of workloads that have the same shaders and formats. The first of them to be recorded makes it.
pub(super) struct SharedPipeline<'a> {
    pub layout: Layout<'a>,
    handle: Option<vk::Pipeline>,
}

impl<'a> SharedPipeline<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        Self { layout, handle: None }
    }

    fn get_or_make(&mut self, make: impl FnOnce(&Layout<'a>) -> Result<vk::Pipeline>) -> Result<vk::Pipeline> {
        match self.handle {
            Some(handle) => Ok(handle),
            None => Ok(*self.handle.insert(make(&self.layout)?)),
        }
    }
}

#[derive(Default)]
struct VertexInput {
    bindings: Vec<vk::VertexInputBindingDescription>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
}

impl<'a> Session<'a> {
    pub fn dispatch(
        &self,
        workload: &Workload<'_>,
        dispatch: &Dispatch,
        indirect: Option<Indirect>,
        pipeline: &mut SharedPipeline<'a>,
    ) -> Result<()> {
        let [x, y, z] = dispatch.groups;
        let pipeline =
            pipeline.get_or_make(|layout| self.compute_pipeline(workload.stages[0].shader, layout.handle()))?;
        // SAFETY: the pipeline's sets are bound.
        unsafe {
            self.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            match indirect {
                Some(Indirect { arguments, .. }) => {
                    self.api.cmd_dispatch_indirect(self.commands, arguments.handle, arguments.offset)
                }
                None => self.api.cmd_dispatch(self.commands, x, y, z),
            }
        }
        Ok(())
    }

    pub fn compute_pipeline(&self, shader: &Shader, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        // SAFETY: the layout was made for this shader, on this device.
        Ok(self.keep_pipeline(unsafe { Pipeline::compute(self.device, code_of(shader), layout) }?))
    }

    /// Returns the buffers that will hold the targets.
    pub fn draw(
        &self,
        workload: &Workload<'_>,
        draw: &Draw,
        indirect: Option<Indirect>,
        pipeline: &mut SharedPipeline<'a>,
    ) -> Result<Vec<Buffer>> {
        let is_list = draw.topology == Topology::Triangles && indirect.is_none_or(|it| it.indices.is_none());
        if !is_list && workload.reflections().any(needs_triangle_list) {
            return Err(Error::Refused(
                "emulated barycentrics need a list of triangles, and no indirect indices".into(),
            ));
        }
        let targets =
            draw.targets.iter().map(|target| self.target(target.format, draw.size)).collect::<Result<Vec<_>>>()?;
        let attachment = |view: vk::ImageView| {
            let attachment =
                vk::RenderingAttachmentInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL);
            attachment.load_op(vk::AttachmentLoadOp::CLEAR).store_op(vk::AttachmentStoreOp::STORE)
        };
        let attachments: Vec<_> = targets.iter().map(|(_, view)| attachment(*view)).collect();
        let (colours, depth) = attachments.split_at(draw.colour_targets().len());
        let mut rendering =
            vk::RenderingInfo::default().render_area(area(draw)).layer_count(1).color_attachments(colours);
        if let Some(depth) = depth.first() {
            rendering = rendering.depth_attachment(depth);
        }
        let input = self.bind_vertices(workload, draw)?;
        let pipeline = pipeline.get_or_make(|layout| self.graphics_pipeline(workload, draw, &input, layout))?;
        // SAFETY: the pipeline was made for these attachments, and all that it reads is bound.
        unsafe {
            self.api.cmd_begin_rendering(self.commands, &rendering);
            self.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            if let Some(queries) = self.stopwatch.get() {
                self.stamp(queries, 0);
            }
            self.launch(workload, draw, indirect);
            if let Some(queries) = self.stopwatch.get() {
                self.stamp(queries, 1);
            }
            self.api.cmd_end_rendering(self.commands);
        }
        self.barrier(&[]);
        targets.iter().map(|(image, _)| self.download(&Texels::Image(*image))).collect()
    }

    fn launch(&self, workload: &Workload<'_>, draw: &Draw, indirect: Option<Indirect>) {
        let api = self.api;
        let commands = self.commands;
        let mesh = || ext::mesh_shader::Device::new(self.device.adapter().instance().api(), api);
        let mesh_groups = if workload.stage(Stage::Mesh).is_some() { draw.groups } else { None };
        // SAFETY: rendering has begun with the workload's pipeline, and indirect arguments lie within their buffer.
        unsafe {
            match (mesh_groups, indirect) {
                (Some([x, y, z]), None) => mesh().cmd_draw_mesh_tasks(commands, x, y, z),
                (None, None) => api.cmd_draw(commands, draw.count, draw.instances, 0, 0),
                (Some(_), Some(Indirect { arguments, .. })) => {
                    mesh().cmd_draw_mesh_tasks_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
                (None, Some(Indirect { arguments, indices: None })) => {
                    api.cmd_draw_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
                (None, Some(Indirect { arguments, indices: Some(indices) })) => {
                    api.cmd_bind_index_buffer(commands, indices.handle, indices.offset, vk::IndexType::UINT32);
                    api.cmd_draw_indexed_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
            }
        }
    }

    /// A buffer for each attribute that is read. One that the draw lacks is (0, 0, 0, 1).
    fn bind_vertices(&self, workload: &Workload<'_>, draw: &Draw) -> Result<VertexInput> {
        let mut input = VertexInput::default();
        let read = workload.stage(Stage::Vertex).into_iter().flat_map(|bound| &bound.shader.reflection.inputs);
        for (binding, varying) in (0..).zip(read) {
            let (format, stride, buffer) = match draw.attributes.iter().find(|given| given.location == varying.location)
            {
                Some(given) => (given.format, given.format.bytes() as u32, self.buffer(&given.data)?),
                None => {
                    let format = Format::words(varying.class);
                    (format, 0, self.buffer(format.default_texel().map(u32::to_le_bytes).as_flattened())?)
                }
            };
            input.bindings.push(vk::VertexInputBindingDescription::default().binding(binding).stride(stride));
            let attribute = vk::VertexInputAttributeDescription::default().binding(binding).location(varying.location);
            input.attributes.push(attribute.format(convert::format(format)));
            // SAFETY: the case was checked to hold every vertex.
            unsafe { self.api.cmd_bind_vertex_buffers(self.commands, binding, &[buffer.handle], &[buffer.offset]) };
        }
        Ok(input)
    }

    fn graphics_pipeline(
        &self,
        workload: &Workload<'_>,
        draw: &Draw,
        input: &VertexInput,
        layout: &Layout<'a>,
    ) -> Result<vk::Pipeline> {
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&input.bindings)
            .vertex_attribute_descriptions(&input.attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(convert::topology(draw.topology));
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(draw.patch_vertices);
        let viewports = [vk::Viewport::default().width(draw.size[0] as f32).height(draw.size[1] as f32).max_depth(1.0)];
        let scissors = [area(draw)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::COUNTER_CLOCKWISE)
            .line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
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
        let code: Vec<Code> = workload.stages.iter().map(|bound| code_of(bound.shader)).collect();
        let patch_vertices = workload.stage(Stage::TessControl).map(|_| draw.patch_vertices);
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

fn area(draw: &Draw) -> vk::Rect2D {
    vk::Extent2D { width: draw.size[0], height: draw.size[1] }.into()
}
