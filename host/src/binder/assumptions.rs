//! Checks what a shader's code takes for granted against the guest's state.

use super::storage::Placement;
use super::{Binder, Guest, GuestSampler, follow_descriptor, follow_image, follow_sampler};
use crate::descriptors::{BUFFER_FIELDS, Buffer, Sampler, SamplerLevels};
use crate::reflection::{Assumption, AssumptionKind, Reflection, StorageSlot};

impl Binder {
    /// The assumptions of `shader` that the guest's state contradicts, each with its right value.
    ///
    /// They are the facts that name the right variant. There are none if `shader` is that variant.
    pub fn corrections(&self, shader: &Reflection, guest: &impl Guest) -> impl Iterator<Item = Assumption> {
        shader.assumptions.iter().filter_map(move |assumed| {
            let actual = self.actual_value(shader, guest, assumed)?;
            (actual != assumed.value).then(|| Assumption::new(assumed.kind, assumed.subject, actual))
        })
    }

    /// `None` if any value will do.
    fn actual_value(&self, shader: &Reflection, guest: &impl Guest, assumed: &Assumption) -> Option<u32> {
        let subject = assumed.subject as usize;
        let image_type = || guest.image_type(&follow_image(shader.images.get(subject)?.source, guest).ok()?);
        let is_too_wide =
            |slot: &StorageSlot| matches!(self.place_storage(slot.source, guest), Ok(Placement::TooWide { .. }));
        match assumed.kind {
            AssumptionKind::ImageShape => image_type().map(|(shape, _)| shape as u32),
            AssumptionKind::TexelClass => image_type().map(|(_, class)| class as u32),
            // Raw accesses are right in every state, so the variant that has them is never contradicted.
            AssumptionKind::RawStorage => shader.storage.iter().any(is_too_wide).then_some(1),
            kind if BUFFER_FIELDS.iter().any(|field| field.kind == kind) => {
                let words = follow_descriptor(*shader.buffer_descriptors.get(subject)?, guest).ok()?;
                Buffer::assumable(&words, kind)
            }
            kind if SamplerLevels::KINDS.contains(&kind) => {
                match follow_sampler(shader.samplers.get(subject)?.source, guest).ok()? {
                    GuestSampler::Descriptor(words) => SamplerLevels::of(&Sampler::decode(&words)).value(kind),
                    GuestSampler::Id(_) => guest.state(kind, assumed.subject),
                }
            }
            kind => guest.state(kind, assumed.subject),
        }
    }
}
