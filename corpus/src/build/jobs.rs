//! The translations that one occurrence of a shader calls for.

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_host::{Isa, Stage};

use super::Request;
use crate::containers::Found;
use crate::digest::{Digest, digest};
use crate::facts::{Facts, Subject};
use crate::link::Links;
use crate::profile::{Settings, VariantSet};
use crate::translate::Job;
use crate::{Failure, Shader};

/// A library numbers a shader's variants with 16 bits.
pub(super) const MAX_VARIANTS: usize = 1 << u16::BITS;

/// One occurrence of a shader in an input file, without its code.
#[derive(Serialize, Deserialize)]
pub(super) struct Occurrence {
    key: u64,
    /// The way into its file.
    pub place: String,
    pub isa: Option<Isa>,
    pub stage: Option<Stage>,
    pub bytes: u32,
    /// Covers all of the shader, which a key may not.
    pub content: Digest,
    /// The state that an emulator or a capture recorded with it.
    pub recorded: Facts,
    pub unreadable: Option<Failure>,
}

impl Occurrence {
    /// Parts what was found into its description and its code.
    pub fn split(found: Found) -> (Self, Option<Shader>) {
        let (isa, stage) = found.kind();
        let bytes = found.bytes() as u32;
        let unreadable = found.readable().err();
        let Found { key: Key(key), source: place, shader, recorded } = found;
        (Self { key, place, isa, stage, bytes, content: digest(&shader), recorded, unreadable }, shader.ok())
    }

    pub fn key(&self) -> Key {
        Key(self.key)
    }
}

/// A job for each variant of an occurrence, and one more if the shader has a patch.
///
/// A patch was written for one set of facts, so it stands for the default variant alone. Every variant is also
/// translated without it. The variants that a shader has then do not depend on its patch.
pub(super) struct JobSet {
    content: Digest,
    unpatched: Settings,
    patched: Option<Settings>,
    /// The facts of each variant, the default first.
    variants: Vec<Facts>,
    /// Whether the shader's input primitive is left to a guess, so that each variant may come with alternatives.
    guesses_primitive: bool,
}

/// Names one job of a [`JobSet`].
#[derive(Clone, Copy)]
pub(super) enum JobId {
    Variant(usize),
    Patched,
}

impl JobSet {
    pub fn new(request: &Request, links: &Links<Key>, occurrence: &Occurrence) -> Self {
        let VariantSet { mut settings, mut variants } =
            request.profile.variants_of(occurrence.key(), &occurrence.recorded);
        let guesses_primitive = occurrence.stage == Some(Stage::Geometry)
            && occurrence.isa != Some(Isa::Rdna2)
            && !variants.iter().any(has_input_primitive);
        if let Some(link) = links.get(occurrence.key()) {
            link.apply(&mut variants);
        }
        let patched = settings.patch.is_some().then(|| settings.clone());
        settings.patch = None;
        Self { content: occurrence.content, unpatched: settings, patched, variants, guesses_primitive }
    }

    pub fn variant_count(&self) -> usize {
        self.variants.len()
    }

    /// Every job to run. There is none if the variants would not fit a library.
    pub fn ids(&self) -> impl Iterator<Item = JobId> + use<> {
        let patched = self.patched.is_some().then_some(JobId::Patched);
        let all = (0..self.variants.len()).map(JobId::Variant).chain(patched);
        all.take(if self.variants.len() > MAX_VARIANTS { 0 } else { usize::MAX })
    }

    /// The job whose result is the library's default variant.
    pub fn default_id(&self) -> JobId {
        if self.patched.is_some() { JobId::Patched } else { JobId::Variant(0) }
    }

    /// Covers the shader, and the part of the profile that applies to it.
    pub fn digest(&self, id: JobId) -> Digest {
        digest(&(self.content, self.inputs(id)))
    }

    pub fn job<'a>(&'a self, id: JobId, shader: &'a Shader) -> Job<'a> {
        let (settings, facts, wants_alternatives) = self.inputs(id);
        Job { shader, settings, facts, wants_alternatives }
    }

    fn inputs(&self, id: JobId) -> (&Settings, &Facts, bool) {
        match id {
            JobId::Variant(index) => (&self.unpatched, &self.variants[index], self.guesses_primitive),
            JobId::Patched => (self.patched.as_ref().unwrap_or(&self.unpatched), &self.variants[0], false),
        }
    }
}

fn has_input_primitive(variant: &Facts) -> bool {
    variant.get(AssumptionKind::InputPrimitive, Subject::Number(0)).is_some()
}
