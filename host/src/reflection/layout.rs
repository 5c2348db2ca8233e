//! A SPIR-V module's descriptor set.

use super::ImageBinding;
use super::record::{numbered, record};

record! {
    /// One binding of a stage's descriptor set. It holds one descriptor.
    pub struct VulkanBinding {
        /// Its number in the set.
        pub binding: u32,
        /// The type of its descriptor, which also says what list `slot` counts in.
        pub descriptor: DescriptorType,
        /// The slot that it holds.
        pub slot: u32,
        /// The sampler slot that a combined descriptor holds as well.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub sampler: u32,
        /// Whether it is the uniform buffer that holds the whole root block, and no slot.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub is_root: bool,
    }
}

numbered! {
    /// The types of descriptor. Each has the number of its `VkDescriptorType`.
    pub enum DescriptorType {
        /// A sampler slot.
        Sampler = 0 "sampler",
        /// An image slot with a sampler slot.
        CombinedImageSampler = 1 "combined_image_sampler",
        /// An image slot that is a texture.
        SampledImage = 2 "sampled_image",
        /// An image slot that may be written.
        StorageImage = 3 "storage_image",
        /// An image slot that is a buffer of texels.
        UniformTexelBuffer = 4 "uniform_texel_buffer",
        /// An image slot that is a buffer of texels which may be written.
        StorageTexelBuffer = 5 "storage_texel_buffer",
        /// A constant slot, or the root block.
        UniformBuffer = 6 "uniform_buffer",
        /// A storage slot.
        StorageBuffer = 7 "storage_buffer",
    }
}

/// The type of an image's descriptor, where that holds no sampler.
impl From<ImageBinding> for DescriptorType {
    fn from(binding: ImageBinding) -> Self {
        match binding {
            ImageBinding::Sampled => Self::SampledImage,
            ImageBinding::Storage => Self::StorageImage,
            ImageBinding::SampledBuffer => Self::UniformTexelBuffer,
            ImageBinding::StorageBuffer => Self::StorageTexelBuffer,
        }
    }
}
