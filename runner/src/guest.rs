//! A case's state as the binder sees it.

use std::ops::Range;

use shaderlift_host::abi;
use shaderlift_host::binder::{Guest, GuestImage};
use shaderlift_host::reflection::{AssumptionKind, HeapImage, ImageShape, NumberClass, Reflection};

use crate::amd;
use crate::case::{Case, CaseProgram, Filter, Sampler, Texture};
use crate::memory::{GuestMemory, Run};

/// What a case has bound for one of its programs.
pub(crate) struct CaseGuest<'a> {
    pub case: &'a Case,
    pub program: &'a CaseProgram,
    pub memory: &'a GuestMemory,
    /// The program's translation, whose heap accesses are the subjects of some assumptions.
    reflection: &'a Reflection,
    user_words: Vec<u32>,
}

impl Guest for CaseGuest<'_> {
    fn bank(&self, bank: u32) -> &[u8] {
        self.program.bank(bank)
    }

    fn user_words(&self) -> &[u32] {
        &self.user_words
    }

    fn code_address(&self) -> u64 {
        self.program.code_address.map_or(0, |address| address.0)
    }

    fn word(&self, address: u64) -> u32 {
        let mut word = [0; 4];
        self.memory.read(address, &mut word);
        u32::from_le_bytes(word)
    }

    fn pool_from(&self, address: u64) -> Option<Range<u64>> {
        self.memory.runs.iter().find(|run| address < run.end()).map(Run::addresses)
    }

    fn image_type(&self, image: &GuestImage) -> Option<(ImageShape, NumberClass)> {
        let texture = &self.case.textures()[find_texture(self.case, image)?];
        Some((texture.shape, texture.format.class()))
    }

    fn state(&self, kind: AssumptionKind, subject: u32) -> Option<u32> {
        let draw = self.case.draw.as_ref();
        let heap_access = || self.reflection.heap_images.get(subject as usize);
        match kind {
            AssumptionKind::HeapTexelClass => {
                let access = heap_access()?;
                let candidates = self.heap_candidates(access).filter(|texture| texture.shape == access.image.shape);
                plausible(candidates.map(|texture| texture.format.class() as u32), access.image.class as u32)
            }
            AssumptionKind::HeapImageShape => {
                let access = heap_access()?;
                plausible(self.heap_candidates(access).map(|texture| texture.shape as u32), access.image.shape as u32)
            }
            AssumptionKind::AttributeClass => {
                let attribute = draw?.attributes.iter().find(|attribute| attribute.location == subject)?;
                Some(attribute.format.class() as u32)
            }
            AssumptionKind::TargetClass => Some(draw?.colour_targets().get(subject as usize)?.format.class() as u32),
            AssumptionKind::MipFilter => Some((self.sampler_in(subject)?.mip_filter == Filter::Linear).into()),
            AssumptionKind::LodBias => Some(self.sampler_in(subject)?.lod_bias.cast_unsigned().into()),
            AssumptionKind::GroupSize => self.case.dispatch.as_ref()?.local.get(subject as usize).copied(),
            _ => None,
        }
    }
}

impl<'a> CaseGuest<'a> {
    pub fn new(case: &'a Case, program: &'a CaseProgram, memory: &'a GuestMemory, reflection: &'a Reflection) -> Self {
        Self { case, program, memory, reflection, user_words: program.user_words() }
    }

    /// The sampler whose handle a slot names.
    fn sampler_in(&self, slot: u32) -> Option<Sampler> {
        let source = self.reflection.samplers.get(slot as usize)?.source;
        Some(self.case.sampler(abi::sampler_id(source.handle(|bank, offset| self.constant(bank, offset))?)))
    }

    fn heap_candidates(&self, access: &HeapImage) -> impl Iterator<Item = &Texture> {
        let is_storage = access.image.binding.is_storage();
        self.case.textures().iter().filter(move |texture| texture.storage == is_storage)
    }
}

/// A host cannot tell which image a heap access will pick, so an assumption stands if any image bears it out.
fn plausible(values: impl Iterator<Item = u32>, assumed: u32) -> Option<u32> {
    values.min_by_key(|value| *value != assumed)
}

/// The index of an image among the case's textures.
pub(crate) fn find_texture(case: &Case, image: &GuestImage) -> Option<usize> {
    match image {
        GuestImage::Id(id) => {
            case.textures().iter().position(|texture| texture.handle.map(abi::texture_id) == Some(*id))
        }
        GuestImage::Descriptor(words) => amd::image_of(case, words).map(|(_, index)| index),
    }
}
