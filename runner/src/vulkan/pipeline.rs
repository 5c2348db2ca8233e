//! Pipelines, and the commands that launch them.

use ash::{ext, vk};
use shaderlift_host::reflection::{Stage, SubgroupNeed};

use super::buffer::Buffer;
use super::convert;
use super::device::Session;
use super::image::Texels;
use crate::case::{Dispatch, Draw, Format};
use crate::error::{Error, Result};
use crate::job::{Job, Shader};

type RequiredSize = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>;

#[derive(Default)]
struct VertexInput {
    bindings: Vec<vk::VertexInputBindingDescription>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
}

impl Session<'_> {
    pub fn dispatch(&self, job: &Job<'_>, dispatch: &Dispatch, layout: vk::PipelineLayout) -> Result<()> {
        let [x, y, z] = dispatch.groups;
        let adapter = &self.device.adapter;
        if dispatch.groups.iter().zip(adapter.limits.max_compute_work_group_count).any(|(own, most)| *own > most) {
            return Err(Error::Refused(format!("{} cannot launch {x} by {y} by {z} groups", adapter.name)));
        }
        let pipeline = self.compute_pipeline(job.stages[0].shader, layout)?;
        // SAFETY: the pipeline's sets are bound.
        unsafe {
            self.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            self.api.cmd_dispatch(self.commands, x, y, z);
        }
        Ok(())
    }

    pub fn compute_pipeline(&self, shader: &Shader, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        let mut size = RequiredSize::default();
        let mut info = vk::ComputePipelineCreateInfo::default().stage(self.stage(shader, &mut size)?).layout(layout);
        if self.device.keeps_statistics {
            info.flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        }
        // SAFETY: the adapter admitted the shader.
        let made = unsafe { self.api.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(self.own(made.map_err(|(_, why)| why)?[0], ash::Device::destroy_pipeline))
    }

    /// Returns the buffers that will hold the targets.
    pub fn draw(&self, job: &Job<'_>, draw: &Draw, layout: vk::PipelineLayout) -> Result<Vec<Buffer>> {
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
        let pipeline = self.graphics_pipeline(job, draw, &self.bind_vertices(job, draw)?, layout)?;
        // SAFETY: the pipeline was made for these attachments, and all that it reads is bound.
        unsafe {
            self.api.cmd_begin_rendering(self.commands, &rendering);
            self.api.cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            match draw.groups.filter(|_| job.stage(Stage::Mesh).is_some()) {
                Some([x, y, z]) => ext::mesh_shader::Device::new(&self.device.instance.api, self.api)
                    .cmd_draw_mesh_tasks(self.commands, x, y, z),
                None => self.api.cmd_draw(self.commands, draw.count, draw.instances, 0, 0),
            }
            self.api.cmd_end_rendering(self.commands);
        }
        self.barrier(&[]);
        targets.iter().map(|(image, _)| self.download(&Texels::Image(*image))).collect()
    }

    /// A buffer for each attribute that is read. One that the draw lacks is (0, 0, 0, 1).
    fn bind_vertices(&self, job: &Job<'_>, draw: &Draw) -> Result<VertexInput> {
        let mut input = VertexInput::default();
        let read = job.stage(Stage::Vertex).into_iter().flat_map(|bound| &bound.shader.reflection.inputs);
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
        job: &Job<'_>,
        draw: &Draw,
        input: &VertexInput,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let mut sizes = vec![RequiredSize::default(); job.stages.len()];
        let stages = job.stages.iter().zip(&mut sizes).map(|(bound, size)| self.stage(bound.shader, size));
        let stages = stages.collect::<Result<Vec<_>>>()?;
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
        let masks: Vec<_> = (0..formats.len() as u32)
            .map(|target| vk::ColorComponentFlags::from_raw(job.written_components(target)))
            .map(|mask| vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask))
            .collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&masks);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats).depth_attachment_format(
                if draw.has_depth() { convert::format(Format::DEPTH) } else { vk::Format::UNDEFINED },
            );
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut rendering);
        // SAFETY: the adapter admitted each shader, and all of `info` outlives the call.
        let made = unsafe { self.api.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(self.own(made.map_err(|(_, why)| why)?[0], ash::Device::destroy_pipeline))
    }

    fn stage<'s>(&self, shader: &Shader, size: &'s mut RequiredSize) -> Result<vk::PipelineShaderStageCreateInfo<'s>> {
        let words: Vec<u32> = shader.code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        // SAFETY: the words are the emitter's module.
        let module =
            unsafe { self.api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) }?;
        let module = self.own(module, ash::Device::destroy_shader_module);
        self.device.instance.check_findings()?;
        let (stage, needs) = (shader.reflection.stage, &shader.reflection.needs);
        let info =
            vk::PipelineShaderStageCreateInfo::default().stage(convert::stage(stage)).module(module).name(c"main");
        if needs.subgroup != SubgroupNeed::Exact || !self.device.adapter.can_require_subgroup_size(stage) {
            return Ok(info);
        }
        size.required_subgroup_size = needs.subgroup_size;
        let [width, ..] = shader.reflection.launch.group_size;
        let full = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        Ok(info
            .flags(if width != 0 && width.is_multiple_of(needs.subgroup_size) { full } else { Default::default() })
            .push_next(size))
    }
}

fn area(draw: &Draw) -> vk::Rect2D {
    vk::Extent2D { width: draw.size[0], height: draw.size[1] }.into()
}
