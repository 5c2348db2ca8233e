//! The translations that one occurrence of a shader calls for.

use serde::{Deserialize, Serialize};
use shaderlift_host::library::Key;
use shaderlift_host::reflection::AssumptionKind;
use shaderlift_host::{Isa, Stage};

use super::Request;
use crate::containers::Found;
use crate::digest::{Digest, digest};
use crate::facts::{self, Facts, Subject};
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
    /// Whether every variant with an input primitive is one that nobody asked for.
    guesses_primitives: bool,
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
        let guesses_primitives = occurrence.stage == Some(Stage::Geometry)
            && occurrence.isa != Some(Isa::Rdna2)
            && !variants.iter().any(has_input_primitive);
        if guesses_primitives {
            add_input_primitives(&mut variants);
        }
        if let Some(link) = links.get(occurrence.key()) {
            link.apply(&mut variants);
        }
        let patched = settings.patch.is_some().then(|| settings.clone());
        settings.patch = None;
        Self { content: occurrence.content, unpatched: settings, patched, variants, guesses_primitives }
    }

    pub fn variant_count(&self) -> usize {
        self.variants.len()
    }

    /// Whether a variant is made only in case a draw needs it, so that the shader need not fail with it.
    pub fn is_optional(&self, index: usize) -> bool {
        self.guesses_primitives && has_input_primitive(&self.variants[index])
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
        let (settings, facts) = self.inputs(id);
        digest(&(self.content, settings, facts))
    }

    pub fn job<'a>(&'a self, id: JobId, shader: &'a Shader) -> Job<'a> {
        let (settings, facts) = self.inputs(id);
        Job { shader, settings, facts }
    }

    fn inputs(&self, id: JobId) -> (&Settings, &Facts) {
        match id {
            JobId::Variant(index) => (&self.unpatched, &self.variants[index]),
            JobId::Patched => (self.patched.as_ref().unwrap_or(&self.unpatched), &self.variants[0]),
        }
    }
}

fn has_input_primitive(variant: &Facts) -> bool {
    variant.get(AssumptionKind::InputPrimitive, Subject::Number(0)).is_some()
}

/// NVIDIA's geometry shaders do not say which primitive they receive, and the guess is wrong for any that leaves its last
/// vertices unread. So unless a fact tells, each variant gets a form for every primitive. Such shaders are few.
fn add_input_primitives(variants: &mut Vec<Facts>) {
    for mut variant in variants.clone() {
        for (_, primitive) in facts::values(AssumptionKind::InputPrimitive) {
            variant.set(AssumptionKind::InputPrimitive, Subject::Number(0), primitive);
            variants.push(variant.clone());
        }
    }
}
