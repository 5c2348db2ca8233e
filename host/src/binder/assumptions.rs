//! Checks what a shader's code takes for granted against the guest's state.

use super::storage::Placement;
use super::{Binder, Guest, GuestSampler, follow_descriptor, follow_image, follow_sampler};
use crate::descriptors::{BUFFER_FIELDS, Buffer, Sampler, SamplerLevels, Sources, reorders_stores};
use crate::reflection::{Assumption, AssumptionKind, ImageSlot, Reflection, StorageSlot};

impl Binder {
    /// The assumptions of `shader` that the guest's state contradicts, each with its right value.
    ///
    /// They are the facts that name the right variant. There are none if `shader` is that variant.
    pub fn corrections(&self, shader: &Reflection, guest: &(impl Guest + ?Sized)) -> impl Iterator<Item = Assumption> {
        let sources = Sources::new(shader, guest.user_words(), |address| guest.word(address));
        shader.assumptions.iter().filter_map(move |assumed| {
            let actual = self.actual_value(shader, guest, &sources, assumed)?;
            (actual != assumed.value).then(|| Assumption::new(assumed.kind, assumed.subject, actual))
        })
    }

    /// `None` if any value will do.
    fn actual_value(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        sources: &Sources<'_, impl Fn(u64) -> u32>,
        assumed: &Assumption,
    ) -> Option<u32> {
        let subject = assumed.subject as usize;
        let image_type = || guest.image_type(&follow_image(shader.images.get(subject)?.source, guest).ok()?);
        let must_be_raw =
            |slot: &StorageSlot| matches!(self.place_storage(slot, guest, sources), Ok((Placement::Raw { .. }, _)));
        let is_reordered = |slot: &ImageSlot| {
            slot.takes_formatted_stores()
                && follow_descriptor(slot.source, guest).is_ok_and(|words| reorders_stores(&words))
        };
        match assumed.kind {
            AssumptionKind::ImageShape => image_type().map(|(shape, _)| shape as u32),
            AssumptionKind::TexelClass => image_type().map(|(_, class)| class as u32),
            // The general forms are right in every state, so a variant that has one is never contradicted.
            AssumptionKind::RawStorage => shader.storage.iter().any(must_be_raw).then_some(1),
            AssumptionKind::LargeConstants => {
                shader.constants.iter().any(|slot| sources.is_too_large(slot)).then_some(1)
            }
            AssumptionKind::ReorderedStores => shader.images.iter().any(is_reordered).then_some(1),
            AssumptionKind::RawDescriptors => guest.state(assumed.kind, 0).filter(|&value| value != 0),
            kind if BUFFER_FIELDS.iter().any(|field| field.kind == kind) => {
                let words = sources.descriptor(*shader.buffer_descriptors.get(subject)?)?;
                Buffer::assumable(&words, kind)
            }
            kind if SamplerLevels::KINDS.contains(&kind) => {
                match follow_sampler(shader.samplers.get(subject)?.source, guest).ok()? {
                    GuestSampler::Descriptor(words) => SamplerLevels::of(&Sampler::decode(&words)).value(kind),
                    GuestSampler::Id(_) => guest.state(kind, assumed.subject),
                }
            }
            AssumptionKind::NextStageComponents => {
                guest.state(assumed.kind, assumed.subject).map(|read| read | assumed.value)
            }
            kind => guest.state(kind, assumed.subject),
        }
    }
}
