//! Turns SPIR-V into pipelines, from the archive where that has them.

use std::time::Instant;

use ash::vk;
use shaderlift_host::library::archive::pipeline_id;
use shaderlift_host::library::format::checksum;
use shaderlift_host::reflection::{Reflection, Stage};

use crate::{Device, Error, HeapLengths, Layout, Result, stage_flags};

type StageInfo<'a> = vk::PipelineShaderStageCreateInfo<'a>;
/// What ash's `create_*_pipelines` return.
pub(crate) type Created = std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

/// One shader, as a library holds it. The device's adapter must have [admitted](crate::Adapter::admit) it.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// Its SPIR-V module.
    pub spirv: &'a [u8],
    /// The reflection of that module.
    pub reflection: &'a Reflection,
}

/// A pipeline or a pipeline library. Dropping it destroys it, so no pending work may use it then.
pub struct Pipeline<'a> {
    device: &'a Device,
    handle: vk::Pipeline,
    /// What it was linked from. Fields are dropped after the pipeline itself is destroyed.
    pub(crate) libraries: Vec<Pipeline<'a>>,
}

impl<'a> Pipeline<'a> {
    /// A compute pipeline.
    ///
    /// # Safety
    ///
    /// `layout` must be a layout of `device` that declares all that the shader binds.
    pub unsafe fn compute(device: &'a Device, code: Code, layout: vk::PipelineLayout) -> Result<Self> {
        Self::create(device, &[code], |stages, flags| {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
            // SAFETY: `info` outlives the call.
            unsafe { device.api().create_compute_pipelines(device.cache(), &[info], None) }
        })
    }

    /// The graphics pipeline that `info` describes, with `code` for its stages. Archives hold no whole graphics
    /// pipelines, so prefer [`Pipeline::linked`] where it applies.
    ///
    /// # Safety
    ///
    /// With those stages, `info` must be valid for `vkCreateGraphicsPipelines` on `device`.
    pub unsafe fn graphics(device: &'a Device, code: &[Code], info: vk::GraphicsPipelineCreateInfo) -> Result<Self> {
        Self::create(device, code, |stages, flags| {
            let info = info.flags(info.flags | flags).stages(stages);
            // SAFETY: all of `info` outlives the call.
            unsafe { device.api().create_graphics_pipelines(device.cache(), &[info], None) }
        })
    }

    /// Compiles into the device's cache what an archive holds of `code`.
    ///
    /// `code` is a compute shader, a fragment shader, or all the stages before one in the order in which they run.
    /// The device must have [archives](crate::Archived::read), and pipeline libraries for a graphics stage.
    pub fn precompile(device: &Device, code: &[Code]) -> Result<()> {
        let shaders: Vec<&Reflection> = code.iter().map(|code| code.reflection).collect();
        if let Some(shader) =
            shaders.iter().find(|shader| shader.host_stage() != Stage::Compute && !device.links_pipelines())
        {
            let device = device.adapter().name().into();
            return Err(Error::Unsupported { stage: shader.stage, need: "pipeline libraries".into(), device });
        }
        let layout = Layout::new(device, &shaders, &HeapLengths::default())?;
        // SAFETY: the layout was made for these shaders.
        let pipeline = unsafe {
            match code {
                [kernel] if kernel.reflection.host_stage() == Stage::Compute => {
                    Pipeline::compute(device, *kernel, layout.handle())
                }
                _ => {
                    // Where the size of a patch is not dynamic, the likeliest is that of the patch that comes out.
                    let control = code.iter().find(|code| code.reflection.host_stage() == Stage::TessControl);
                    let patch_vertices = control.map_or(1, |control| control.reflection.interface.output_vertices);
                    Pipeline::library(&layout, code, patch_vertices)
                }
            }
        };
        drop(pipeline?);
        device.adapter().instance().check_validation()
    }

    /// Vulkan's handle of it.
    pub fn handle(&self) -> vk::Pipeline {
        self.handle
    }

    pub(crate) fn adopt(device: &'a Device, created: Created) -> Result<Self> {
        let handles = created.map_err(|(_, why)| why)?;
        Ok(Self { device, handle: handles[0], libraries: Vec::new() })
    }

    /// A pipeline that the archive lists is first asked for with compiling forbidden, so that a hit is counted only
    /// on the driver's word.
    fn create(
        device: &'a Device,
        code: &[Code],
        create: impl Fn(&[StageInfo], vk::PipelineCreateFlags) -> Created,
    ) -> Result<Self> {
        let is_listed = device.archived().lists(pipeline_id(code.iter().map(|code| checksum(code.spirv))));
        let start = Instant::now();
        let modules = code.iter().map(|code| Module::new(device, code.spirv)).collect::<Result<Vec<_>>>()?;
        let mut subgroup_sizes = vec![Default::default(); code.len()];
        let mut stages = Vec::new();
        for ((code, module), subgroup_size) in code.iter().zip(&modules).zip(&mut subgroup_sizes) {
            stages.push(module.stage(code.reflection, subgroup_size));
        }

        let mut flags = vk::PipelineCreateFlags::empty();
        if device.keeps_statistics() {
            flags |= vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        }
        let without_compiling = flags | vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        let hit = if is_listed { Self::adopt(device, create(&stages, without_compiling)).ok() } else { None };
        let is_hit = hit.is_some();
        let pipeline = match hit {
            Some(pipeline) => pipeline,
            None => Self::adopt(device, create(&stages, flags))?,
        };

        let mut counts = device.archived().lock_counts();
        counts.time += start.elapsed();
        match (is_listed, is_hit) {
            (_, true) => counts.hits += 1,
            (true, false) => counts.recompiles += 1,
            (false, false) => counts.compiles += 1,
        }
        Ok(pipeline)
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        // SAFETY: whoever submitted work with the pipeline has waited for it.
        unsafe { self.device.api().destroy_pipeline(self.handle, None) };
    }
}

struct Module<'a> {
    device: &'a Device,
    handle: vk::ShaderModule,
}

impl<'a> Module<'a> {
    /// Code that the validation layers reject never reaches the driver's compiler.
    fn new(device: &'a Device, spirv: &[u8]) -> Result<Self> {
        let words: Vec<u32> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the words are a module that shaderlift emitted or validated.
        let module = Self { device, handle: unsafe { device.api().create_shader_module(&info, None) }? };
        device.adapter().instance().check_validation()?;
        Ok(module)
    }

    /// `subgroup_size` is storage for the structure that the result may point to.
    fn stage<'s>(
        &self,
        reflection: &Reflection,
        subgroup_size: &'s mut vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>,
    ) -> StageInfo<'s> {
        let mut info =
            StageInfo::default().stage(stage_flags(reflection.host_stage())).module(self.handle).name(c"main");
        let Ok(Some(required)) = self.device.adapter().description().subgroup_size_for(reflection) else { return info };
        let [width, ..] = reflection.launch.group_size;
        if width != 0 {
            info = info.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        subgroup_size.required_subgroup_size = required;
        info.push_next(subgroup_size)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline does not need its modules once it is made.
        unsafe { self.device.api().destroy_shader_module(self.handle, None) };
    }
}
