//! A case's draw or dispatch with its shaders, and the case's own objects that the shaders' slots and heaps lead to.

use std::borrow::Cow;

use shaderlift_host::abi;
use shaderlift_host::binder::{Binder, Bindings, GuestImage, GuestSampler};
use shaderlift_host::reflection::{
    Access, ImageBinding, ImageShape, ImageSlot, ImageType, RawMemory, Reflection, Stage,
};

use crate::case::{Case, CaseProgram, Format, Indirect, Sampler, Texture, Wrap};
use crate::error::{Error, Result};
use crate::guest::{CaseGuest, find_texture};
use crate::memory::GuestMemory;
use crate::{amd, partners};

/// One translated program.
#[derive(Clone)]
pub struct Shader {
    /// SPIR-V words or MSL text.
    pub code: Vec<u8>,
    /// The reflection of that code.
    pub reflection: Reflection,
    /// What the interpreter runs.
    pub module: shaderlift_ir::Module,
}

/// A draw or dispatch, with the textures and the samplers that its shaders reach.
pub(crate) struct Workload<'a> {
    pub case: &'a Case,
    pub memory: GuestMemory,
    pub raw_memory: RawMemory,
    /// The case's textures, then blank ones for slots that name none, and copies for T#s that rearrange theirs.
    pub textures: Vec<Texture>,
    pub stages: Vec<BoundStage<'a>>,
    /// The variant `replay`, if the draw needs one.
    pub replay: Option<&'a Shader>,
    /// The images by ID, for each kind of heap that is used.
    pub heap_images: Vec<(u32, View)>,
    pub heap_samplers: Vec<(u32, Sampler)>,
    /// Each view that a slot or a heap holds, with the guest's name for it.
    pub named_views: Vec<(GuestImage, View)>,
    pub named_heap_samplers: Vec<(GuestSampler, Sampler)>,
    /// What `root::DESCRIPTOR_TABLE` leads to, if a shader looks RDNA2 descriptors up.
    pub descriptor_table: Option<Vec<u8>>,
    /// Where the device finds the launch's counts, in place of the case's.
    pub indirect: Option<Indirect>,
    /// Whether a dispatch is replaced by its copy plan, where the plan allows.
    pub takes_shortcuts: bool,
}

pub(crate) struct BoundStage<'a> {
    pub shader: &'a Shader,
    /// What the guest has bound for it.
    pub program: Cow<'a, CaseProgram>,
    pub images: Vec<View>,
    pub samplers: Vec<Sampler>,
    pub sampler_names: Vec<GuestSampler>,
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
    /// `shaders` has one for each of the case's programs, and then any variant `replay` that the draw needs.
    pub fn new(case: &'a Case, shaders: &'a [Shader], binder: &Binder) -> Result<Self> {
        let raw_memory = shaders.iter().map(|shader| shader.reflection.needs.raw_memory).max().unwrap_or_default();
        let mut workload = Self {
            case,
            memory: GuestMemory::new(&case.memory)?,
            raw_memory,
            textures: case.textures().to_vec(),
            stages: Vec::new(),
            replay: shaders.get(case.programs.len()),
            heap_images: Vec::new(),
            heap_samplers: Vec::new(),
            named_views: Vec::new(),
            named_heap_samplers: Vec::new(),
            descriptor_table: None,
            indirect: None,
            takes_shortcuts: false,
        };
        for (program, shader) in case.programs.iter().zip(shaders) {
            let stage = workload.bind(binder, Cow::Borrowed(program), shader)?;
            workload.stages.push(stage);
            workload.fill_image_heaps(&shader.reflection)?;
        }
        for texture in case.textures() {
            workload.heap_samplers.extend(texture.handle.map(abi::sampler_id).zip(texture.sampler()));
        }
        workload.heap_samplers.sort_by_key(|(id, _)| *id);
        workload.heap_samplers.dedup_by_key(|(id, _)| *id);
        workload.named_heap_samplers.extend(workload.heap_samplers.iter().map(|&(id, it)| (GuestSampler::Id(id), it)));
        workload.enter_descriptors();
        Ok(workload)
    }

    /// Adds the stages that a draw with only one program lacks.
    pub fn add_partners(&mut self, partners: &'a [Shader], binder: &Binder) -> Result<()> {
        for shader in partners {
            let stage = self.bind(binder, Cow::Owned(partners::state(self.case, &shader.reflection)), shader)?;
            self.stages.push(stage);
        }
        Ok(())
    }

    pub fn stage(&self, stage: Stage) -> Option<&BoundStage<'a>> {
        self.stages.iter().find(|bound| bound.shader.reflection.stage == stage)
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

    fn bind(&mut self, binder: &Binder, program: Cow<'a, CaseProgram>, shader: &'a Shader) -> Result<BoundStage<'a>> {
        let reflection = &shader.reflection;
        let guest = CaseGuest::new(self.case, &program, &self.memory, reflection);
        let mut bindings = Bindings::default();
        binder.bind(reflection, &guest, &mut bindings).map_err(|why| Error::Refused(why.to_string()))?;

        let images = reflection.images.iter().zip(&bindings.images).map(|(slot, image)| self.slot_view(slot, image));
        let images = images.collect::<Result<Vec<_>>>()?;
        self.named_views.extend(bindings.images.iter().copied().zip(images.iter().copied()));
        let samplers = bindings.samplers.iter().map(|sampler| self.sampler(reflection, sampler));
        let mut samplers = samplers.collect::<Result<Vec<_>>>()?;
        if self.case.draw.as_ref().is_some_and(|draw| draw.state.border.is_some()) {
            for (sampler, slot) in samplers.iter_mut().zip(&reflection.samplers) {
                sampler.wrap = Wrap::Border { is_white: slot.white_border };
            }
        }
        Ok(BoundStage { shader, program, images, samplers, sampler_names: bindings.samplers })
    }

    /// The view for an image slot. It adds a texture if the case has none for the slot, or if a T# rearranges its own.
    fn slot_view(&mut self, slot: &ImageSlot, image: &GuestImage) -> Result<View> {
        let mut texture = match find_texture(self.case, image) {
            Some(index) => index,
            None => self.add_texture(Texture::blank(slot.image)),
        };
        if let GuestImage::Descriptor(words) = image
            && slot.image.binding == ImageBinding::Sampled
            && let Some((described, _)) = amd::image_of(self.case, words)
            && let Some(selected) = amd::with_selects(&self.textures[texture], described.selects)
        {
            texture = self.add_texture(selected);
        }
        self.view(texture, slot.image, slot.access).map_err(|why| Error::Refused(format!("texture {texture} {why}")))
    }

    /// Returns its index.
    pub fn add_texture(&mut self, texture: Texture) -> usize {
        self.textures.push(texture);
        self.textures.len() - 1
    }

    fn sampler(&self, reflection: &Reflection, sampler: &GuestSampler) -> Result<Sampler> {
        match sampler {
            GuestSampler::Descriptor(words) => {
                amd::sampler_of(words, reflection.images.iter().any(|slot| slot.image.depth))
            }
            GuestSampler::Id(id) => Ok(self.case.sampler(*id)),
        }
    }

    pub fn view(&self, index: usize, image: ImageType, access: Access) -> std::result::Result<View, String> {
        let texture = &self.textures[index];
        let format = Format::of_view(image.format).unwrap_or(texture.format);
        if !texture.shape.can_be_viewed_as(image.shape) {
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
            let is_storage = used.image.binding.is_storage();
            for (index, texture) in self.case.textures().iter().enumerate() {
                let fits = texture.shape == used.image.shape && texture.storage == is_storage;
                if !fits {
                    continue;
                }
                let Some(id) = texture.handle.map(abi::texture_id) else { continue };
                let Ok(view) = self.view(index, used.image, used.access) else { continue };
                self.named_views.push((GuestImage::Id(id), view));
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
