//! The heaps: the images and samplers that shaders choose at run time, by ID.

use std::collections::BTreeMap;

use shaderlift_host::abi::vulkan;
use shaderlift_host::library::archive::VulkanSetup;
use shaderlift_host::reflection::{DescriptorType, Features, ImageBinding};

/// How long the heaps must be for the IDs that a game uses. A layout makes them at least as long as its archive's.
#[derive(Clone, Debug, Default)]
pub struct HeapLengths {
    images: BTreeMap<ImageBinding, u32>,
    samplers: u32,
}

/// One array of the heaps' set.
pub(crate) struct Heap {
    pub binding: u32,
    pub descriptor: DescriptorType,
    pub length: u32,
}

impl HeapLengths {
    /// Makes room for an image's ID in the heap of its kind.
    pub fn include_image(&mut self, binding: ImageBinding, id: u32) {
        let length = self.images.entry(binding).or_default();
        *length = (*length).max(id + 1);
    }

    /// Makes room for a sampler's ID.
    pub fn include_sampler(&mut self, id: u32) {
        self.samplers = self.samplers.max(id + 1);
    }

    /// The heaps that `features` name.
    pub(crate) fn heaps(&self, features: Features, archived: VulkanSetup) -> Vec<Heap> {
        let mut heaps = Vec::new();
        if features.contains(Features::IMAGE_HEAP) {
            for &kind in ImageBinding::ALL {
                let length = self.images.get(&kind).copied().unwrap_or(1).max(archived.heap_images);
                heaps.push(Heap { binding: vulkan::image_heap_binding(kind), descriptor: kind.into(), length });
            }
        }
        if features.contains(Features::SAMPLER_HEAP) {
            let length = self.samplers.max(archived.heap_samplers).max(1);
            heaps.push(Heap { binding: vulkan::SAMPLER_HEAP_BINDING, descriptor: DescriptorType::Sampler, length });
        }
        heaps
    }
}
