//! The variants that one pipeline runs, and what follows from them alone.

use std::sync::Arc;

use super::Error;
use crate::binder::needs_triangle_list;
use crate::hazards::RawStores;
use crate::library::LibraryParts;
use crate::reflection::{Access, Features, RawMemory, Reflection, Stage, StagedFunction};
use crate::staged::{Function, Kernel};
use crate::variants::Shader;

/// The most stages of a guest's pipeline.
pub const MAX_STAGES: usize = 5;
/// The stages, a variant `replay`, and the built-in kernels.
pub(super) const MAX_SHADERS: usize = MAX_STAGES + 1 + Kernel::ALL.len();

/// Variants that fit each other. Threads and binders may share it.
#[derive(Debug)]
pub struct Linked {
    shaders: Vec<Arc<Shader>>,
    functions: Vec<Function>,
    stage_count: usize,
    features: Features,
    pub(super) is_staged: bool,
    pub(super) raw_memory: RawMemory,
    pub(super) raw_stores: RawStores,
    /// Whether any stage may write guest memory.
    pub(super) writes_memory: bool,
    /// Whether any stage stands in for barycentrics.
    pub(super) has_corners: bool,
}

impl Linked {
    /// Takes a shader for each of the guest's stages and then any variant `replay`, as
    /// [`choose`](crate::variants::choose) gives them. It adds the built-in kernels that a staged draw needs.
    pub fn new(mut shaders: Vec<Arc<Shader>>) -> Result<Arc<Self>, Error> {
        let is_replay = |shader: &Arc<Shader>| shader.reflection.staging.function == StagedFunction::Replay;
        let stage_count = shaders.len() - usize::from(shaders.last().is_some_and(is_replay));
        check_stages(&shaders[..stage_count])?;
        let mut functions = vec![Function::Shader; stage_count];
        functions.resize(shaders.len(), Function::Replay);

        let is_first = |shader: &&Reflection| shader.stage == Stage::Vertex || shader.staging.input_vertices != 0;
        let first = shaders.iter().map(|shader| &shader.reflection).find(is_first);
        let is_staged = first.is_some_and(|first| first.staging.function != StagedFunction::Own);
        if is_staged {
            let is_metal = shaders[0].reflection.needs.metal_version != 0;
            let target = if is_metal { LibraryParts::MSL } else { LibraryParts::SPIRV };
            let tessellates = shaders.iter().any(|shader| shader.reflection.stage == Stage::TessControl);
            for &kernel in Kernel::ALL.iter().filter(|&&kernel| tessellates || kernel == Kernel::CountVertices) {
                shaders.push(kernel.shader(target)?);
                functions.push(Function::Kernel(kernel));
            }
        }

        let reflections = || shaders.iter().map(|shader| &shader.reflection);
        let raw_stores = reflections().map(raw_stores).max().unwrap_or_default();
        let mut storage = reflections().flat_map(|shader| &shader.storage);
        Ok(Arc::new(Self {
            functions,
            stage_count,
            features: reflections().map(|shader| shader.needs.features).collect(),
            is_staged,
            raw_memory: reflections().map(|shader| shader.needs.raw_memory).max().unwrap_or_default(),
            raw_stores,
            writes_memory: raw_stores != RawStores::None || storage.any(|slot| slot.access.contains(Access::WRITE)),
            has_corners: reflections().any(needs_triangle_list),
            shaders,
        }))
    }

    /// A shader for each of the guest's stages, in the order in which they were given, and then any others.
    pub fn shaders(&self) -> &[Arc<Shader>] {
        &self.shaders
    }

    /// The shaders of the guest's stages.
    pub fn stages(&self) -> &[Arc<Shader>] {
        &self.shaders[..self.stage_count]
    }

    /// All that its shaders need of a device.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The reflection of each of its [shaders](Self::shaders).
    pub fn reflections(&self) -> impl Iterator<Item = &Reflection> + Clone {
        self.shaders.iter().map(|shader| &shader.reflection)
    }

    /// The place of a stage's code among its [shaders](Self::shaders).
    pub fn position(&self, stage: Stage, function: Function) -> Option<usize> {
        self.reflections().zip(&self.functions).position(|(shader, &own)| (shader.stage, own) == (stage, function))
    }

    /// The reflection of one of the guest's stages.
    pub fn stage(&self, stage: Stage) -> Option<&Reflection> {
        self.stages().iter().map(|shader| &shader.reflection).find(|shader| shader.stage == stage)
    }
}

fn check_stages(stages: &[Arc<Shader>]) -> Result<(), Error> {
    let count = |stage: Stage| stages.iter().filter(|shader| shader.reflection.stage == stage).count();
    let is_kernel = stages.len() == 1 && count(Stage::Compute) == 1;
    let is_draw = count(Stage::Compute) == 0 && Stage::ALL.iter().all(|&stage| count(stage) <= 1);
    let is_pipeline = (1..=MAX_STAGES).contains(&stages.len()) && (is_kernel || is_draw);
    if is_pipeline { Ok(()) } else { Err(Error::NoPipeline) }
}

fn raw_stores(shader: &Reflection) -> RawStores {
    let access = shader.needs.raw_access;
    match (access.contains(Access::WRITE), access.contains(Access::UNLOGGED)) {
        (false, _) => RawStores::None,
        (true, false) => RawStores::Logged,
        (true, true) => RawStores::Unlogged,
    }
}
