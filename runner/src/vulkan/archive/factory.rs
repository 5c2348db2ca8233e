//! Turns SPIR-V into pipelines. A driver finds one in a cache only if it is described as before, so the archiver and
//! the host both come through here.

use std::time::Instant;

use ash::vk;
use shaderlift_host::library::archive::pipeline_id;
use shaderlift_host::library::format::checksum;
use shaderlift_host::reflection::{Reflection, Stage, SubgroupNeed};

use super::Stock;
use crate::error::Result;
use crate::job::Shader;
use crate::vulkan::adapter::Adapter;
use crate::vulkan::convert;
use crate::vulkan::device::Device;
use crate::vulkan::instance::Instance;

/// The state that a library leaves to each draw, all of it core Vulkan 1.3.
const BEFORE_FRAGMENTS: [vk::DynamicState; 8] = [
    vk::DynamicState::VIEWPORT_WITH_COUNT,
    vk::DynamicState::SCISSOR_WITH_COUNT,
    vk::DynamicState::LINE_WIDTH,
    vk::DynamicState::CULL_MODE,
    vk::DynamicState::FRONT_FACE,
    vk::DynamicState::DEPTH_BIAS,
    vk::DynamicState::DEPTH_BIAS_ENABLE,
    vk::DynamicState::RASTERIZER_DISCARD_ENABLE,
];
const OF_FRAGMENTS: [vk::DynamicState; 8] = [
    vk::DynamicState::DEPTH_TEST_ENABLE,
    vk::DynamicState::DEPTH_WRITE_ENABLE,
    vk::DynamicState::DEPTH_COMPARE_OP,
    vk::DynamicState::STENCIL_TEST_ENABLE,
    vk::DynamicState::STENCIL_OP,
    vk::DynamicState::STENCIL_COMPARE_MASK,
    vk::DynamicState::STENCIL_WRITE_MASK,
    vk::DynamicState::STENCIL_REFERENCE,
];

type StageInfo<'a> = vk::PipelineShaderStageCreateInfo<'a>;
type Created = std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

#[derive(Clone, Copy)]
pub(in crate::vulkan) struct Code<'a> {
    pub bytes: &'a [u8],
    pub reflection: &'a Reflection,
}

impl<'a> From<&'a Shader> for Code<'a> {
    fn from(shader: &'a Shader) -> Self {
        Self { bytes: &shader.code, reflection: &shader.reflection }
    }
}

/// The part of a device that threads may share. Its caller owns the pipelines, whose shaders the adapter admitted.
pub(in crate::vulkan) struct Factory<'a> {
    pub instance: &'a Instance,
    api: &'a ash::Device,
    adapter: &'a Adapter,
    stock: &'a Stock,
    cache: vk::PipelineCache,
    flags: vk::PipelineCreateFlags,
}

impl Device {
    pub(in crate::vulkan) fn factory(&self) -> Factory<'_> {
        let Self { api, adapter, instance, stock, cache, .. } = self;
        let flags =
            if self.keeps_statistics { vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR } else { Default::default() };
        Factory { instance, api, adapter, stock, cache: *cache, flags }
    }
}

impl Factory<'_> {
    pub fn compute(&self, code: Code, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        self.create(&[code], |stages, flags| {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
            // SAFETY: `info` outlives the call.
            unsafe { self.api.create_compute_pipelines(self.cache, &[info], None) }
        })
    }

    /// The pipeline that `info` describes, with these stages.
    pub fn graphics(&self, code: &[Code], info: vk::GraphicsPipelineCreateInfo) -> Result<vk::Pipeline> {
        self.create(code, |stages, flags| {
            let info = info.flags(info.flags | flags).stages(stages);
            // SAFETY: all of `info` outlives the call.
            unsafe { self.api.create_graphics_pipelines(self.cache, &[info], None) }
        })
    }

    /// A library of a fragment shader, or of all the stages before one.
    pub fn library(&self, code: &[Code], patch_vertices: u32, layout: vk::PipelineLayout) -> Result<vk::Pipeline> {
        let has = |stage: Stage| code.iter().any(|code| code.reflection.stage == stage);
        let (part, mut states) = match has(Stage::Fragment) {
            true => (vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_SHADER, OF_FRAGMENTS.to_vec()),
            false => (vk::GraphicsPipelineLibraryFlagsEXT::PRE_RASTERIZATION_SHADERS, BEFORE_FRAGMENTS.to_vec()),
        };
        let mut tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(1);
        if has(Stage::TessControl) && self.adapter.has_dynamic_patches() {
            states.push(vk::DynamicState::PATCH_CONTROL_POINTS_EXT);
        } else if has(Stage::TessControl) {
            tessellation.patch_control_points = patch_vertices;
        }
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let (viewport, depth) = Default::default();
        let mut rendering = vk::PipelineRenderingCreateInfo::default();
        let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::LIBRARY_KHR)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .depth_stencil_state(&depth)
            .dynamic_state(&dynamic)
            .layout(layout);
        self.graphics(code, info.push_next(&mut rendering).push_next(&mut part))
    }

    /// Asks for a listed pipeline without compiling first, so that only the driver's word counts as a hit.
    fn create(
        &self,
        code: &[Code],
        create: impl Fn(&[StageInfo], vk::PipelineCreateFlags) -> Created,
    ) -> Result<vk::Pipeline> {
        let is_listed = self.stock.lists(pipeline_id(code.iter().map(|code| checksum(code.bytes))));
        let start = Instant::now();
        let modules = code.iter().map(|code| Module::new(self, code.bytes)).collect::<Result<Vec<_>>>()?;
        let mut sizes = vec![Default::default(); code.len()];
        let stages = code.iter().zip(&modules).zip(&mut sizes);
        let stages: Vec<_> = stages.map(|((code, module), size)| self.stage(code.reflection, module, size)).collect();

        let uncompiled = self.flags | vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        let hit = is_listed.then(|| create(&stages, uncompiled).ok()).flatten();
        let is_hit = hit.is_some();
        let made = hit.map_or_else(|| create(&stages, self.flags), Ok).map_err(|(_, why)| why)?;
        self.stock.count(|counts| {
            counts.time += start.elapsed();
            match (is_listed, is_hit) {
                (_, true) => counts.hits += 1,
                (true, false) => counts.recompiles += 1,
                (false, false) => counts.compiles += 1,
            }
        });
        Ok(made[0])
    }

    fn stage<'s>(
        &self,
        Reflection { stage, needs, launch, .. }: &Reflection,
        module: &Module,
        size: &'s mut vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>,
    ) -> StageInfo<'s> {
        let info = StageInfo::default().stage(convert::stage(*stage)).module(module.handle).name(c"main");
        if needs.subgroup != SubgroupNeed::Exact || !self.adapter.can_require_subgroup_size(*stage) {
            return info;
        }
        size.required_subgroup_size = needs.subgroup_size;
        let [width, ..] = launch.group_size;
        let full = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        info.flags(if width != 0 && width.is_multiple_of(needs.subgroup_size) { full } else { Default::default() })
            .push_next(size)
    }
}

struct Module<'a> {
    api: &'a ash::Device,
    handle: vk::ShaderModule,
}

impl<'a> Module<'a> {
    /// Code that the validation layers fault never reaches the driver's compiler.
    fn new(factory: &Factory<'a>, bytes: &[u8]) -> Result<Self> {
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the words are the emitter's module.
        let module = Self { api: factory.api, handle: unsafe { factory.api.create_shader_module(&info, None) }? };
        factory.instance.check_findings().map(|()| module)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline does not need its modules once it is made.
        unsafe { self.api.destroy_shader_module(self.handle, None) };
    }
}
