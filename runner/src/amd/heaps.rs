//! Fills the heaps and the descriptor table for shaders that choose a T# or an S# as they run.
//!
//! A game's runtime sees each descriptor being made. A case only has memory, so whatever there reads as a T# of one of
//! its textures is entered, and so is whatever reads as an S#.

use std::collections::BTreeSet;

use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors::table::DescriptorTable;
use shaderlift_host::reflection::{Features, ImageBinding, Isa, Reflection};

use super::{image_of, sampler_of, with_selects};
use crate::case::Case;
use crate::workload::Workload;

/// Each run of `N` words in the case's memory and user SGPRs.
fn candidates<const N: usize>(case: &Case) -> BTreeSet<[u32; N]> {
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
    let pools = case.memory.iter().map(|pool| words(&pool.data));
    let mut found = BTreeSet::new();
    for mut words in pools.chain(case.programs.iter().map(|program| program.user_sgprs.clone())) {
        words.extend([0; N]);
        found.extend(words.windows(N).filter_map(|window| window.first_chunk()));
    }
    found
}

impl Workload<'_> {
    /// Index 0 stays empty in each heap, for the descriptors that the table lacks.
    pub(crate) fn enter_descriptors(&mut self) {
        let reflections: Vec<&Reflection> = self.stages.iter().map(|stage| &stage.shader.reflection).collect();
        let looks_up = |reflection: &&Reflection| {
            // Every Metal device has a sampler heap, so no reflection for Metal asks for one.
            let may_sample_on_metal = reflection.needs.metal_version != 0 && !reflection.images.is_empty();
            let has_sampler_heap = reflection.needs.features.contains(Features::SAMPLER_HEAP);
            !reflection.heap_images.is_empty() || has_sampler_heap || may_sample_on_metal
        };
        if self.case.isa == Isa::Rdna2 && reflections.iter().any(looks_up) {
            let mut table = DescriptorTable::new();
            self.enter_images(&reflections, &mut table);
            self.enter_samplers(&reflections, &mut table);
            self.descriptor_table = Some(table.to_bytes());
        }
    }

    fn enter_images(&mut self, reflections: &[&Reflection], table: &mut DescriptorTable) {
        let case = self.case;
        let images = candidates(case).into_iter().filter_map(|words| Some((words, image_of(case, &words)?)));
        for (id, (words, (image, texture))) in (1..).zip(images) {
            table.insert_image(&words, id);
            table.insert_image(&std::array::from_fn(|index| if index < 4 { words[index] } else { 0 }), id);
            let selected = with_selects(&self.textures[texture], image.selects)
                .map_or(texture, |selected| self.add_texture(selected));
            for used in reflections.iter().flat_map(|reflection| &reflection.heap_images) {
                let texture = if used.image.binding == ImageBinding::Sampled { selected } else { texture };
                let Ok(view) = self.view(texture, used.image, used.access) else { continue };
                self.named_views.push((GuestImage::Descriptor(words), view));
                match self.heap_images.iter_mut().find(|(own, other)| (*own, other.binding) == (id, view.binding)) {
                    Some((_, other)) => other.written |= view.written,
                    None => self.heap_images.push((id, view)),
                }
            }
        }
    }

    fn enter_samplers(&mut self, reflections: &[&Reflection], table: &mut DescriptorTable) {
        let compares = reflections.iter().any(|it| {
            it.images.iter().any(|slot| slot.image.depth) || it.heap_images.iter().any(|used| used.image.depth)
        });
        for words in candidates(self.case) {
            let Ok(sampler) = sampler_of(&words, compares) else { continue };
            let id = self.heap_samplers.iter().position(|(_, known)| *known == sampler).unwrap_or_else(|| {
                self.heap_samplers.push((self.heap_samplers.len() as u32 + 1, sampler));
                self.heap_samplers.len() - 1
            });
            table.insert_sampler(&words, id as u32 + 1);
            self.named_heap_samplers.push((GuestSampler::Descriptor(words), sampler));
        }
    }
}
