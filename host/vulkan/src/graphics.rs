//! Graphics pipelines. An archive holds their stages as pipeline libraries, and a draw links two of those with its own
//! vertex layout and targets, which compiles nothing. Any other draw compiles a whole pipeline.

use std::sync::Arc;
use std::time::Instant;

use arrayvec::ArrayVec;
use ash::vk;
use shaderlift_host::counters::Event;
use shaderlift_host::reflection::Stage;

use crate::pipeline::id_of;
use crate::state::{FRAGMENT_STATE, OUTPUT_STATE, PRE_RASTERIZATION_STATE};
use crate::{Blend, Code, Device, Layout, Pipeline, Result, formats};

pub(crate) const MAX_ATTRIBUTES: usize = 32;
pub(crate) const MAX_COLOURS: usize = 8;

/// All that a graphics pipeline fixes beside its code and its layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Interface {
    /// Each has a binding of its own.
    pub attributes: ArrayVec<VertexInput, MAX_ATTRIBUTES>,
    pub topology: vk::PrimitiveTopology,
    pub restarts: bool,
    /// Only for patches, on a device that cannot set their size at a draw.
    pub patch_vertices: Option<u32>,
    pub polygon_mode: vk::PolygonMode,
    pub clamps_depth: bool,
    pub colours: ArrayVec<(vk::Format, Blend), MAX_COLOURS>,
    pub depth_stencil: vk::Format,
    pub samples: vk::SampleCountFlags,
    pub masked_samples: u32,
    pub alpha_to_coverage: bool,
    pub logic_op: Option<vk::LogicOp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VertexInput {
    pub location: u32,
    pub format: vk::Format,
    pub stride: u32,
    pub rate: vk::VertexInputRate,
}

impl Interface {
    /// Whether the libraries of an archive, which fix some state, can serve it.
    pub fn can_link(&self, device: &Device) -> bool {
        device.adapter().has_pipeline_libraries() && self.polygon_mode == vk::PolygonMode::FILL && !self.clamps_depth
    }

    /// Calls `create` with the description of a whole pipeline, but for its stages and its layout.
    fn describe<T>(&self, dynamic: &[vk::DynamicState], create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> T) -> T {
        let mut bindings = Vec::new();
        let mut attributes = Vec::new();
        for (binding, &VertexInput { location, format, stride, rate }) in (0..).zip(&self.attributes) {
            bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate: rate });
            attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset: 0 });
        }
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(self.topology)
            .primitive_restart_enable(self.restarts);
        let tessellation =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(self.patch_vertices.unwrap_or(1));
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .polygon_mode(self.polygon_mode)
            .depth_clamp_enable(self.clamps_depth)
            .line_width(1.0);
        let sample_mask = [!self.masked_samples, u32::MAX];
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(self.samples)
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(self.alpha_to_coverage);
        let blends: Vec<_> = self.colours.iter().map(|(_, blend)| blend.to_vulkan()).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&blends)
            .logic_op_enable(self.logic_op.is_some())
            .logic_op(self.logic_op.unwrap_or_default());

        let colours: Vec<_> = self.colours.iter().map(|&(format, _)| format).collect();
        let aspects = formats::aspects(self.depth_stencil);
        let format_of = |aspect| if aspects.contains(aspect) { self.depth_stencil } else { vk::Format::UNDEFINED };
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&colours)
            .depth_attachment_format(format_of(vk::ImageAspectFlags::DEPTH))
            .stencil_attachment_format(format_of(vk::ImageAspectFlags::STENCIL));
        let viewport = vk::PipelineViewportStateCreateInfo::default();
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(dynamic);
        create(
            vk::GraphicsPipelineCreateInfo::default()
                .vertex_input_state(&vertices)
                .input_assembly_state(&assembly)
                .tessellation_state(&tessellation)
                .viewport_state(&viewport)
                .rasterization_state(&raster)
                .multisample_state(&samples)
                .depth_stencil_state(&depth)
                .color_blend_state(&blend)
                .dynamic_state(&dynamic)
                .push_next(&mut rendering),
        )
    }
}

impl Pipeline {
    /// Compiles a whole pipeline. `layout` must be that of `code`.
    pub(crate) unsafe fn whole(layout: &Layout, code: &[Code], interface: &Interface) -> Result<Self> {
        let device = layout.device();
        let dynamic = [&before_rasteriser(device, code)[..], &FRAGMENT_STATE, &OUTPUT_STATE].concat();
        let id = id_of(code, Some((interface, layout.heaps())));
        // SAFETY: the description is of a whole pipeline, and the caller vouches for the layout.
        interface.describe(&dynamic, |info| unsafe { Self::graphics(device, code, info.layout(layout.handle()), id) })
    }

    /// Links the library of the stages before the rasteriser and that of the fragment shader.
    ///
    /// `layout` must be that of all their shaders, and [`Interface::can_link`] must hold.
    pub(crate) unsafe fn linked(
        layout: &Layout,
        stages: [Arc<Self>; 2],
        interface: &Interface,
        has_vertices: bool,
    ) -> Result<Self> {
        let device = layout.device();
        let start = Instant::now();
        let create = |info: vk::GraphicsPipelineCreateInfo| {
            // SAFETY: all of `info` outlives the call.
            let created = unsafe { device.api().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
            Self::adopt(device, created)
        };
        let mut parts = vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_OUTPUT_INTERFACE;
        if has_vertices {
            parts |= vk::GraphicsPipelineLibraryFlagsEXT::VERTEX_INPUT_INTERFACE;
        }
        let ends = interface.describe(&OUTPUT_STATE, |info| {
            let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
            create(info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut parts))
        })?;

        let libraries = [&stages[..], &[Arc::new(ends)]].concat();
        let handles: Vec<_> = libraries.iter().map(|library| library.handle()).collect();
        let mut link = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
        let mut pipeline =
            create(vk::GraphicsPipelineCreateInfo::default().layout(layout.handle()).push_next(&mut link))?;
        pipeline.libraries = libraries;
        device.archived().counters().add(Event::Link, start);
        Ok(pipeline)
    }

    /// The library of all the stages before the rasteriser, or of a fragment shader. With no code, it is that of a
    /// pipeline that has no fragment shader. `layout` must have been made for these shaders.
    pub(crate) unsafe fn library(layout: &Layout, code: &[Code], patch_vertices: u32, id: u64) -> Result<Self> {
        let device = layout.device();
        let is_fragment = code.iter().all(|code| code.reflection.host_stage() == Stage::Fragment);
        let (part, states) = if is_fragment {
            (vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER, FRAGMENT_STATE.to_vec())
        } else {
            (vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS, before_rasteriser(device, code))
        };
        let is_dynamic = states.contains(&vk::DynamicState::PATCH_CONTROL_POINTS_EXT);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(if is_dynamic {
            1
        } else {
            patch_vertices
        });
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
        unsafe { Self::graphics(device, code, info, id) }
    }
}

/// The state that these stages before the rasteriser leave to each draw.
fn before_rasteriser(device: &Device, code: &[Code]) -> Vec<vk::DynamicState> {
    let mut states = PRE_RASTERIZATION_STATE.to_vec();
    let tessellates = code.iter().any(|code| code.reflection.host_stage() == Stage::TessControl);
    if tessellates && device.adapter().has_dynamic_patches() {
        states.push(vk::DynamicState::PATCH_CONTROL_POINTS_EXT);
    }
    states
}
