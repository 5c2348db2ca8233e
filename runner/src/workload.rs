//! Follows each shader's reflection into a case's state, as a game's runtime would before a draw or dispatch.

use std::ops::Range;

use shaderlift_host::abi::{self, RootBlock, root};
use shaderlift_host::reflection::{
    Access, ImageBinding, ImageShape, ImageType, Isa, NumberClass, RawMemory, Reflection, Source, Stage,
};

use crate::amd;
use crate::case::{Case, CaseProgram, Format, Sampler, Texture, Wrap};
use crate::error::{Error, Result};
use crate::memory::GuestMemory;

/// One translated program.
pub struct Shader {
    /// SPIR-V words or MSL text.
    pub code: Vec<u8>,
    /// The reflection of that code.
    pub reflection: Reflection,
    /// What the interpreter runs.
    pub module: shaderlift_ir::Module,
}

/// All that a back end binds, with nothing left to look up.
pub(crate) struct Workload<'a> {
    pub case: &'a Case,
    pub memory: GuestMemory,
    pub raw_memory: RawMemory,
    /// The case's textures, then blank ones for slots that name none.
    pub textures: Vec<Texture>,
    pub stages: Vec<BoundStage<'a>>,
    /// The images by ID, for each kind of heap that is used.
    pub heap_images: Vec<(u32, View)>,
    pub heap_samplers: Vec<(u32, Sampler)>,
    /// What `root::DESCRIPTOR_TABLE` leads to, if a shader looks RDNA2 descriptors up.
    pub descriptor_table: Option<Vec<u8>>,
}

pub(crate) struct BoundStage<'a> {
    pub shader: &'a Shader,
    /// Lacks the device addresses, which only the back end knows.
    pub root: RootBlock,
    pub constants: Vec<Vec<u8>>,
    /// A range of one run of memory. None if the guest's entry points at no pool.
    pub storage: Vec<Option<(usize, Range<usize>)>>,
    pub images: Vec<View>,
    pub samplers: Vec<Sampler>,
}

/// A texture as one shader sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub texture: usize,
    pub binding: ImageBinding,
    pub shape: ImageShape,
    pub format: Format,
    pub written: bool,
}

impl<'a> Workload<'a> {
    pub fn new(case: &'a Case, shaders: &'a [Shader]) -> Result<Self> {
        let raw_memory = shaders.iter().map(|shader| shader.reflection.needs.raw_memory).max().unwrap_or_default();
        let mut workload = Self {
            case,
            memory: GuestMemory::new(&case.memory)?,
            raw_memory,
            textures: case.textures().to_vec(),
            stages: Vec::new(),
            heap_images: Vec::new(),
            heap_samplers: Vec::new(),
            descriptor_table: None,
        };
        for (program, shader) in case.programs.iter().zip(shaders) {
            let stage = workload.bind(program, shader)?;
            workload.stages.push(stage);
            workload.fill_image_heaps(&shader.reflection)?;
        }
        for texture in case.textures() {
            workload.heap_samplers.extend(texture.handle.map(abi::sampler_id).zip(texture.sampler()));
        }
        workload.heap_samplers.sort_by_key(|(id, _)| *id);
        workload.heap_samplers.dedup_by_key(|(id, _)| *id);
        workload.enter_descriptors();
        Ok(workload)
    }

    pub fn stage(&self, stage: Stage) -> Option<&BoundStage<'a>> {
        self.stages.iter().find(|bound| bound.shader.reflection.stage == stage)
    }

    pub fn reflections(&self) -> impl Iterator<Item = &'a Reflection> {
        self.stages.iter().map(|bound| &bound.shader.reflection)
    }

    /// A bit for each component of a colour target that the fragment shader writes.
    pub fn written_components(&self, target: u32) -> u32 {
        let outputs = self.stage(Stage::Fragment).into_iter().flat_map(|bound| &bound.shader.reflection.outputs);
        outputs.filter(|output| output.location == target).fold(0, |mask, output| mask | output.components)
    }

    /// Every view that a slot or a heap holds.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.stages.iter().flat_map(|stage| &stage.images).chain(self.heap_images.iter().map(|(_, view)| view))
    }

    /// The case's textures that a shader may write.
    pub fn writable_textures(&self) -> impl Iterator<Item = usize> {
        (0..self.case.textures().len()).filter(|&index| {
            self.textures[index].storage || self.views().any(|view| view.texture == index && view.written)
        })
    }

    fn bind(&mut self, program: &CaseProgram, shader: &'a Shader) -> Result<BoundStage<'a>> {
        let reflection = &shader.reflection;
        let mut stage = BoundStage {
            shader,
            root: RootBlock::default(),
            constants: Vec::new(),
            storage: Vec::new(),
            images: Vec::new(),
            samplers: Vec::new(),
        };
        let window = self.memory.span();
        stage.root.set_u64(root::WINDOW_START, window.start);
        stage.root.set_u64(root::WINDOW_BYTES, window.end - window.start);
        for (index, word) in (0..abi::USER_WORDS).zip(&program.user_sgprs) {
            stage.root.set_u32(root::user_word(index), *word);
        }
        for (slot, constants) in (0..).zip(&reflection.constants) {
            let mut bytes = program.bank(constants.bank).to_vec();
            bytes.truncate(abi::MAX_CONSTANT_BYTES as usize);
            stage.root.set_u32(root::constant_size(slot), bytes.len().next_multiple_of(4) as u32);
            bytes.resize(bytes.len().max(constants.extent as usize).max(1).next_multiple_of(16), 0);
            stage.constants.push(bytes);
        }
        for (slot, storage) in (0..).zip(&reflection.storage) {
            let range = self.storage_range(program, storage.source)?;
            stage.root.set_u32(root::storage_size(slot), range.as_ref().map_or(0, |(_, range)| range.len() as u32));
            stage.storage.push(range);
        }
        for slot in &reflection.images {
            let texture = find_texture(self.case, program, slot.source)?.unwrap_or_else(|| {
                self.textures.push(Texture::blank(slot.image));
                self.textures.len() - 1
            });
            let selected = match amd::find_image(self.case, program, slot.source) {
                Some((image, _)) if slot.image.binding == ImageBinding::Sampled => {
                    amd::with_selects(&self.textures[texture], image.selects)
                }
                _ => None,
            };
            let texture = match selected {
                Some(selected) => {
                    self.textures.push(selected);
                    self.textures.len() - 1
                }
                None => texture,
            };
            let view = self.view(texture, slot.image, slot.access);
            stage.images.push(view.map_err(|why| Error::Refused(format!("texture {texture} {why}")))?);
        }
        for slot in &reflection.samplers {
            if self.case.isa == Isa::Rdna2 {
                let compares = reflection.images.iter().any(|slot| slot.image.depth);
                stage.samplers.push(amd::find_sampler(self.case, program, slot.source, compares)?);
                continue;
            }
            let id = abi::sampler_id(handle(program, slot.source)?);
            let owners = self.case.textures().iter().filter(|texture| texture.handle.map(abi::sampler_id) == Some(id));
            stage.samplers.push(owners.filter_map(Texture::sampler).next().unwrap_or_default());
        }
        if self.case.draw.as_ref().is_some_and(|draw| draw.state.border.is_some()) {
            let is_integer = stage.images.iter().any(|view| view.format.class() != NumberClass::Float);
            for (sampler, slot) in stage.samplers.iter_mut().zip(&reflection.samplers) {
                sampler.wrap = Wrap::Border { is_white: slot.white_border, is_integer };
            }
        }
        Ok(stage)
    }

    /// The guest checks no bounds, so a slot reaches to the end of its pool whatever size its entry gives.
    fn storage_range(&self, program: &CaseProgram, source: Source) -> Result<Option<(usize, Range<usize>)>> {
        let (address, _) = source.buffer(|bank, offset| program.constant(bank, offset)).ok_or(unfollowed(source))?;
        match self.memory.locate(address, u64::MAX) {
            Some(_) if address % u64::from(abi::STORAGE_ALIGNMENT) != 0 => Err(Error::Refused(format!(
                "the storage buffer at {address:#x} is not aligned to {} bytes",
                abi::STORAGE_ALIGNMENT
            ))),
            range => Ok(range),
        }
    }

    pub fn view(&self, index: usize, image: ImageType, access: Access) -> std::result::Result<View, String> {
        let texture = &self.textures[index];
        let format = Format::of_view(image.format).unwrap_or(texture.format);
        if !texture.can_be_viewed_as(image.shape) {
            return Err(format!("is {}, and the shader takes it as {}", texture.shape, image.shape));
        }
        if format.bytes() != texture.format.bytes() || format.class() != image.class {
            return Err(format!("is {}, and the shader takes it as {} {}", texture.format, image.class, image.format));
        }
        let written = access.contains(Access::WRITE);
        Ok(View { texture: index, binding: image.binding, shape: image.shape, format, written })
    }

    /// Puts each texture into the heaps whose types fit it. A shader that then picks another has an invalid handle.
    fn fill_image_heaps(&mut self, reflection: &Reflection) -> Result<()> {
        for used in &reflection.heap_images {
            let is_storage = matches!(used.image.binding, ImageBinding::Storage | ImageBinding::StorageBuffer);
            for (index, texture) in self.case.textures().iter().enumerate() {
                let fits = texture.shape == used.image.shape && texture.storage == is_storage;
                if !fits {
                    continue;
                }
                let Some(id) = texture.handle.map(abi::texture_id) else { continue };
                let Ok(view) = self.view(index, used.image, used.access) else { continue };
                match self.heap_images.iter_mut().find(|(own, other)| (*own, other.binding) == (id, view.binding)) {
                    Some((_, other)) if other.format == view.format => other.written |= view.written,
                    Some((_, other)) => {
                        let formats = format!("{} and as {}", other.format, view.format);
                        return Err(Error::Refused(format!("texture {index} would have to be in a heap as {formats}")));
                    }
                    None => self.heap_images.push((id, view)),
                }
            }
        }
        Ok(())
    }
}

/// The index of the texture that a slot's source leads to.
pub(crate) fn find_texture(case: &Case, program: &CaseProgram, source: Source) -> Result<Option<usize>> {
    if case.isa == Isa::Rdna2 {
        return Ok(amd::find_image(case, program, source).map(|(_, index)| index));
    }
    let id = abi::texture_id(handle(program, source)?);
    Ok(case.textures().iter().position(|texture| texture.handle.map(abi::texture_id) == Some(id)))
}

fn handle(program: &CaseProgram, source: Source) -> Result<u32> {
    source.handle(|bank, offset| program.constant(bank, offset)).ok_or_else(|| unfollowed(source))
}

fn unfollowed(source: Source) -> Error {
    Error::Refused(format!("the runner cannot follow a source of kind {} for this resource", source.kind))
}
