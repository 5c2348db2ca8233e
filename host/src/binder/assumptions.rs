//! Checks what a shader's code takes for granted against the guest's state.

use super::storage::Placement;
use super::{Binder, Bindings, Guest, GuestImage, GuestSampler, follow_image, follow_sampler};
use crate::descriptors::{BUFFER_FIELDS, Buffer, Sampler, SamplerLevels, Sources, reorders_stores};
use crate::reflection::{Assumption, AssumptionKind, Reflection, StorageSlot};

impl Binder {
    /// The assumptions of `shader` that the guest's state contradicts, each with its right value.
    ///
    /// They are the facts that name the right variant. There are none if `shader` is that variant.
    pub fn corrections(&self, shader: &Reflection, guest: &(impl Guest + ?Sized)) -> impl Iterator<Item = Assumption> {
        let sources = Sources::new(shader, guest.user_words(), |address| guest.word(address));
        let checked = if guest.is_known() { &shader.assumptions[..] } else { &[] };
        checked.iter().filter_map(move |assumed| self.correction(shader, guest, &sources, None, assumed))
    }

    /// `bound` has the shader's slots, if they have been followed with success.
    #[inline]
    pub(super) fn correction(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        sources: &Sources<'_, impl Fn(u64) -> u32>,
        bound: Option<&Bindings>,
        assumed: &Assumption,
    ) -> Option<Assumption> {
        let actual = match (assumed.kind, bound) {
            // Nearly every image slot has this one, and it is checked at each draw.
            (AssumptionKind::TexelClass, Some(bound)) => {
                guest.image_type(bound.images.get(assumed.subject as usize)?)?.1 as u32
            }
            _ => self.actual_value(shader, guest, sources, bound, assumed)?,
        };
        (actual != assumed.value).then(|| Assumption::new(assumed.kind, assumed.subject, actual))
    }

    /// `None` if any value will do.
    #[inline]
    fn actual_value(
        &self,
        shader: &Reflection,
        guest: &(impl Guest + ?Sized),
        sources: &Sources<'_, impl Fn(u64) -> u32>,
        bound: Option<&Bindings>,
        assumed: &Assumption,
    ) -> Option<u32> {
        let subject = assumed.subject as usize;
        let image = |slot: usize| match bound {
            Some(bound) => bound.images.get(slot).copied(),
            None => follow_image(shader.images.get(slot)?.source, guest).ok(),
        };
        let image_type = || guest.image_type(&image(subject)?);
        let must_be_raw =
            |slot: &StorageSlot| matches!(self.place_storage(slot, guest, sources), Ok((Placement::Raw { .. }, _)));
        let is_reordered = |slot: usize| {
            shader.images[slot].takes_formatted_stores()
                && matches!(image(slot), Some(GuestImage::Descriptor(words)) if reorders_stores(&words))
        };
        match assumed.kind {
            AssumptionKind::ImageShape => image_type().map(|(shape, _)| shape as u32),
            AssumptionKind::TexelClass => image_type().map(|(_, class)| class as u32),
            // Following the slots fails where either of these is needed.
            AssumptionKind::RawStorage | AssumptionKind::LargeConstants if bound.is_some() => None,
            // The general forms are right in every state, so a variant that has one is never contradicted.
            AssumptionKind::RawStorage => shader.storage.iter().any(must_be_raw).then_some(1),
            AssumptionKind::LargeConstants => {
                shader.constants.iter().any(|slot| sources.is_too_large(slot)).then_some(1)
            }
            AssumptionKind::ReorderedStores => (0..shader.images.len()).any(is_reordered).then_some(1),
            AssumptionKind::RawDescriptors => guest.state(assumed.kind, 0).filter(|&value| value != 0),
            kind if BUFFER_FIELDS.iter().any(|field| field.kind == kind) => {
                let words = sources.descriptor(*shader.buffer_descriptors.get(subject)?)?;
                Buffer::assumable(&words, kind)
            }
            kind if SamplerLevels::KINDS.contains(&kind) => {
                match follow_sampler(shader.samplers.get(subject)?.source, guest).ok()? {
                    GuestSampler::Descriptor(words) => SamplerLevels::of(&Sampler::decode(&words)).value(kind),
                    GuestSampler::Id(id) => match guest.sampler_levels(id) {
                        Some(levels) => levels.value(kind),
                        None => guest.state(kind, assumed.subject),
                    },
                }
            }
            AssumptionKind::NextStageComponents => {
                guest.state(assumed.kind, assumed.subject).map(|read| read | assumed.value)
            }
            kind => guest.state(kind, assumed.subject),
        }
    }
}
