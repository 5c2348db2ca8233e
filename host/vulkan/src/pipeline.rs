//! Turns SPIR-V into pipelines, from the archive where that has them.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use rustc_hash::FxBuildHasher;
use shaderlift_host::counters::Event;
use shaderlift_host::library::archive::pipeline_id;
use shaderlift_host::library::format::checksum;
use shaderlift_host::reflection::{Reflection, Stage};
use shaderlift_host::variants::Shader;

use crate::layout::stage_flags;
use crate::{Device, Error, HeapLengths, Layout, Result};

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

impl<'a> From<&'a Shader> for Code<'a> {
    fn from(shader: &'a Shader) -> Self {
        Self { spirv: &shader.code, reflection: &shader.reflection }
    }
}

/// A pipeline or a pipeline library. Dropping it destroys it, so no pending work may use it then.
pub struct Pipeline {
    device: Arc<Device>,
    handle: vk::Pipeline,
    /// What it was linked from. Fields are dropped after the pipeline itself is destroyed.
    pub(crate) libraries: Vec<Arc<Pipeline>>,
    /// The layout that [`Self::part`] made for it. It is kept because the driver reads it when a library is linked.
    layout: Option<Layout>,
}

impl Pipeline {
    /// A compute pipeline.
    ///
    /// # Safety
    ///
    /// `layout` must be a layout of `device` that declares all that the shader binds.
    pub unsafe fn compute(device: &Arc<Device>, code: Code, layout: vk::PipelineLayout) -> Result<Self> {
        // SAFETY: the caller vouches for the layout.
        unsafe { Self::kernel(device, code, layout, id_of(&[code], None::<()>)) }
    }

    unsafe fn kernel(device: &Arc<Device>, code: Code, layout: vk::PipelineLayout, id: u64) -> Result<Self> {
        Self::create(device, &[code], id, |cache, stages, flags| {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
            // SAFETY: `info` outlives the call.
            unsafe { device.api().create_compute_pipelines(cache, &[info], None) }
        })
    }

    /// The graphics pipeline, or pipeline library, that `info` describes, with `code` for its stages.
    ///
    /// # Safety
    ///
    /// With those stages, `info` must be valid for `vkCreateGraphicsPipelines` on `device`.
    pub(crate) unsafe fn graphics(
        device: &Arc<Device>,
        code: &[Code],
        info: vk::GraphicsPipelineCreateInfo,
        id: u64,
    ) -> Result<Self> {
        Self::create(device, code, id, |cache, stages, flags| {
            let info = info.flags(info.flags | flags).stages(stages);
            // SAFETY: all of `info` outlives the call.
            unsafe { device.api().create_graphics_pipelines(cache, &[info], None) }
        })
    }

    /// Makes what an archive holds of `code`: a compute pipeline, or a pipeline library.
    ///
    /// `code` is a compute shader, a fragment shader, or all the stages before one in the order in which they run.
    /// It is empty for the fragment part of a pipeline that has no fragment shader.
    /// `patch_vertices` matters only on a device that cannot set the size of a patch at a draw. Without it, that size is
    /// the likeliest one, which is that of the patch that comes out.
    pub fn part(device: &Arc<Device>, code: &[Code], heaps: HeapLengths, patch_vertices: Option<u32>) -> Result<Self> {
        let shaders: Vec<&Reflection> = code.iter().map(|code| code.reflection).collect();
        let graphics = shaders.iter().find(|shader| shader.host_stage() != Stage::Compute);
        if let Some(shader) = graphics.filter(|_| !device.adapter().has_pipeline_libraries()) {
            let device = device.adapter().name().into();
            return Err(Error::Unsupported { stage: shader.stage, need: "pipeline libraries".into(), device });
        }
        let layout = Layout::new(device, &shaders, heaps)?;
        let likeliest = likeliest_patch(&shaders);
        let patch_vertices = patch_vertices.unwrap_or(likeliest);
        let archived_heaps = device.heaps_for(device.archived().setup().unwrap_or_default().features);
        let is_as_archived = (heaps, patch_vertices) == (archived_heaps, likeliest);
        let id = id_of(code, (!is_as_archived).then_some((heaps, patch_vertices)));
        // SAFETY: the layout was made for these shaders.
        let mut pipeline = unsafe {
            match code {
                [kernel] if graphics.is_none() => Self::kernel(device, *kernel, layout.handle(), id),
                _ => Self::library(&layout, code, patch_vertices, id),
            }
        }?;
        pipeline.layout = Some(layout);
        device.adapter().instance().check_validation()?;
        Ok(pipeline)
    }

    /// Vulkan's handle of it.
    pub fn handle(&self) -> vk::Pipeline {
        self.handle
    }

    pub(crate) fn adopt(device: &Arc<Device>, created: Created) -> Result<Self> {
        let handles = created.map_err(|(_, why)| why)?;
        Ok(Self { device: device.clone(), handle: handles[0], libraries: Vec::new(), layout: None })
    }

    /// A pipeline that the archive lists is first asked for with compiling forbidden, so that a hit is counted only
    /// on the driver's word.
    fn create(
        device: &Arc<Device>,
        code: &[Code],
        id: u64,
        create: impl Fn(vk::PipelineCache, &[StageInfo], vk::PipelineCreateFlags) -> Created,
    ) -> Result<Self> {
        let (cache, is_listed) = device.caches().for_pipeline(id);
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
        let hit = if is_listed { Self::adopt(device, create(cache, &stages, without_compiling)).ok() } else { None };
        let is_hit = hit.is_some();
        let pipeline = match hit {
            Some(pipeline) => pipeline,
            None => Self::adopt(device, create(cache, &stages, flags))?,
        };

        let event = match (is_listed, is_hit) {
            (_, true) => Event::ArchiveHit,
            (true, false) => Event::Recompile,
            (false, false) => Event::Compile,
        };
        device.archived().counters().add(event, start);
        if !is_listed {
            device.caches().note_compiled(id);
        }
        Ok(pipeline)
    }
}

/// The size of the patches that a pipeline library is made for, unless a draw says otherwise.
fn likeliest_patch(shaders: &[&Reflection]) -> u32 {
    let control = shaders.iter().find(|shader| shader.host_stage() == Stage::TessControl);
    control.map_or(1, |control| control.interface.output_vertices)
}

/// The id by which a pipeline, or a pipeline library, is listed. `unusual` is any state that archives do not have.
///
/// An id only says which cache to ask. So it does no harm if another release hashes that state differently.
pub(crate) fn id_of(code: &[Code], unusual: Option<impl Hash>) -> u64 {
    let state = unusual.map(|state| FxBuildHasher.hash_one(state));
    pipeline_id(code.iter().map(|code| checksum(code.spirv)).chain(state))
}

impl Drop for Pipeline {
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
