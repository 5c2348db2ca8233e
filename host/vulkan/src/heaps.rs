//! The lengths of the heaps: the arrays of images and samplers that shaders index at run time.

use shaderlift_host::abi::vulkan;
use shaderlift_host::library::archive::VulkanSetup;
use shaderlift_host::reflection::{DescriptorType, Features, ImageBinding};

/// The length of each heap of a layout. A heap of length 0 is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HeapLengths {
    /// By the number of each [`ImageBinding`].
    pub(crate) images: [u32; ImageBinding::ALL.len()],
    pub(crate) samplers: u32,
}

/// One array of the heaps' set.
pub(crate) struct Heap {
    pub binding: u32,
    pub descriptor: DescriptorType,
    pub length: u32,
}

impl HeapLengths {
    /// The heaps that `features` name, with the lengths of `setup`.
    pub fn of(features: Features, setup: VulkanSetup) -> Self {
        let length = |feature: Features, length: u32| if features.contains(feature) { length.max(1) } else { 0 };
        Self {
            images: [length(Features::IMAGE_HEAP, setup.heap_images); ImageBinding::ALL.len()],
            samplers: length(Features::SAMPLER_HEAP, setup.heap_samplers),
        }
    }

    /// Makes each of its heaps at least as long as `needed` has it. One that must grow is given `round(length)`.
    pub(crate) fn holding(mut self, needed: Self, round: fn(u32) -> u32) -> Self {
        let lengths = self.images.iter_mut().chain([&mut self.samplers]);
        for (length, least) in lengths.zip(needed.images.into_iter().chain([needed.samplers])) {
            if *length != 0 && *length < least {
                *length = round(least);
            }
        }
        self
    }

    /// Whether it has the same heaps as `least`, and each is as long as both `least` and `needed` have it.
    pub(crate) fn serves(self, least: Self, needed: Self) -> bool {
        let lengths = |heaps: Self| heaps.images.into_iter().chain([heaps.samplers]);
        let wanted = lengths(least.holding(needed, |length| length));
        lengths(self).zip(wanted).all(|(own, wanted)| own >= wanted && (own == 0) == (wanted == 0))
    }

    pub(crate) fn heaps(self) -> impl Iterator<Item = Heap> {
        let images = ImageBinding::ALL.iter().zip(self.images).map(|(&kind, length)| Heap {
            binding: vulkan::image_heap_binding(kind),
            descriptor: kind.into(),
            length,
        });
        let samplers =
            Heap { binding: vulkan::SAMPLER_HEAP_BINDING, descriptor: DescriptorType::Sampler, length: self.samplers };
        images.chain([samplers]).filter(|heap| heap.length != 0)
    }
}
