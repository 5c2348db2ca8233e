//! Lays out a shader's descriptor set and its push constants. The reflection records the result for the host.
//!
//! Bindings follow the slots: constants, storage, images, and the samplers that stand alone. Shaders with like slots so
//! get equal layouts. The root block's buffer comes last, and only if some root word found no room in the push constants.

use std::fmt::Write;

use shaderlift_host::abi::{root, vulkan};
use shaderlift_host::reflection::{DescriptorType, Reflection, Stage, VulkanBinding};
use shaderlift_ir::{Module, Source};

/// The push constants' variable is named by this and the offset of each root word, as in `root_556_0_4`.
///
/// Their order follows the code, so it may change with the compiler. A patch keeps the name, and with it their meaning.
const PUSH_NAME: &str = "root";

/// The descriptor that holds an image slot.
#[derive(Clone, Copy)]
pub(crate) struct BoundImage {
    pub binding: u32,
    /// Whether it holds the image's sampler too.
    pub is_combined: bool,
}

#[derive(Default)]
pub(crate) struct Bindings {
    stage: Stage,
    layout: Vec<VulkanBinding>,
    /// Where the storage slots start in `layout`.
    first_storage: usize,
    /// For each image slot.
    pub images: Vec<BoundImage>,
    /// The binding of each sampler slot, which may be an image's.
    pub samplers: Vec<u32>,
    /// The offset in the root block of each push constant.
    pushed: Vec<u32>,
}

impl Bindings {
    pub fn reset(&mut self, module: &Module, reflection: &Reflection) {
        self.stage = reflection.host_stage();
        self.layout.clear();
        self.images.clear();
        self.samplers.clear();
        self.pushed.clear();

        for slot in 0..reflection.constants.len() {
            self.add(DescriptorType::UniformBuffer, slot);
        }
        self.first_storage = self.layout.len();
        for slot in 0..reflection.storage.len() {
            self.add(DescriptorType::StorageBuffer, slot);
        }
        let pairs = combined_slots(module);
        for (slot, described) in reflection.images.iter().enumerate() {
            let sampler = pairs.iter().find(|pair| pair.image == slot).map(|pair| pair.sampler);
            let added = self.add(described.image.binding.into(), slot);
            if let Some(sampler) = sampler {
                added.descriptor = DescriptorType::CombinedImageSampler;
                added.sampler = sampler as u32;
            }
            let binding = added.binding;
            self.images.push(BoundImage { binding, is_combined: sampler.is_some() });
        }
        for slot in 0..reflection.samplers.len() {
            let binding = match pairs.iter().find(|pair| pair.sampler == slot) {
                Some(pair) => self.images[pair.image].binding,
                None => self.add(DescriptorType::Sampler, slot).binding,
            };
            self.samplers.push(binding);
        }
    }

    /// The binding of a constant slot.
    pub fn constants(&self, slot: u32) -> u32 {
        self.layout[slot as usize].binding
    }

    /// The binding of a storage slot.
    pub fn storage(&self, slot: u32) -> u32 {
        self.layout[self.first_storage + slot as usize].binding
    }

    /// The binding of the root block's buffer, which the first call adds.
    pub fn root(&mut self) -> u32 {
        if let Some(root) = self.layout.last().filter(|last| last.is_root) {
            return root.binding;
        }
        let root = self.add(DescriptorType::UniformBuffer, 0);
        root.is_root = true;
        root.binding
    }

    /// The index of a root word among the stage's push constants, unless those have no room left for it.
    pub fn push(&mut self, offset: u32) -> Option<u32> {
        if !self.pushed.contains(&offset) && self.pushed.len() < push_capacity(self.stage) {
            self.pushed.push(offset);
        }
        self.pushed.iter().position(|&pushed| pushed == offset).map(|index| index as u32)
    }

    /// The name of the push constants' variable, once the whole module is emitted.
    pub fn push_name(&self) -> String {
        let mut name = String::from(PUSH_NAME);
        for offset in &self.pushed {
            // Writing to a string cannot fail.
            let _ = write!(name, "_{offset}");
        }
        name
    }

    /// Records the layout, once the whole module is emitted.
    pub fn describe(&self, reflection: &mut Reflection) {
        reflection.vulkan_bindings.clone_from(&self.layout);
        reflection.pushed_words.clone_from(&self.pushed);
    }

    fn add(&mut self, descriptor: DescriptorType, slot: usize) -> &mut VulkanBinding {
        let index = self.layout.len();
        let mut added = VulkanBinding::default();
        added.binding = vulkan::binding_number(self.stage, index as u32);
        added.descriptor = descriptor;
        added.slot = slot as u32;
        self.layout.push(added);
        &mut self.layout[index]
    }
}

fn push_capacity(stage: Stage) -> usize {
    vulkan::push_range(stage).len() / 4
}

/// The inverse of [`Bindings::push_name`]. `None` for any name that it could not have given.
pub(crate) fn pushed_words_of(name: &str, stage: Stage) -> Option<Vec<u32>> {
    let offsets = name.strip_prefix(PUSH_NAME)?.strip_prefix('_')?.split('_');
    let is_word = |offset: &u32| *offset < root::BYTES && offset.is_multiple_of(4);
    let words: Vec<u32> = offsets.map(|digits| digits.parse().ok().filter(is_word)).collect::<Option<_>>()?;
    (words.len() <= push_capacity(stage)).then_some(words)
}

/// An image, and a sampler that it is sampled with.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pair {
    image: usize,
    sampler: usize,
}

/// The image and sampler slots that share a descriptor: those that have one source, and are used with no other.
///
/// A sampler that serves two images stays apart, because a device would count it once for each of them.
fn combined_slots(module: &Module) -> Vec<Pair> {
    let uses = sampling_pairs(module);
    let is_slot = |source: &&Source| !source.is_heap();
    let mut combined = Vec::new();
    for &pair in &uses {
        let source = &module.samplers[pair.sampler];
        let is_exclusive = uses.iter().all(|other| (other.image == pair.image) == (other.sampler == pair.sampler));
        if is_exclusive && is_slot(&source) && *source == module.images[pair.image].source {
            let image = module.images[..pair.image].iter().map(|image| &image.source).filter(is_slot).count();
            let sampler = module.samplers[..pair.sampler].iter().filter(is_slot).count();
            combined.push(Pair { image, sampler });
        }
    }
    combined
}

/// Each distinct pair that some instruction uses, numbered as in the module.
fn sampling_pairs(module: &Module) -> Vec<Pair> {
    let mut pairs = Vec::new();
    if module.samplers.is_empty() {
        return pairs;
    }
    for function in module.functions() {
        for &value in function.outline().iter().filter(|&&value| function[value].op.takes_sampler()) {
            let access = function.image_access(value);
            let Some((image, sampler)) = access.image.zip(access.sampler) else { continue };
            let pair = Pair { image: image.into(), sampler: sampler.into() };
            if !pairs.contains(&pair) {
                pairs.push(pair);
            }
        }
    }
    pairs
}
