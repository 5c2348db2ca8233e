//! A change of the shape of a texture slot.

use crate::abi;
use crate::reflection::{DescriptorType, Features, ImageBinding, ImageShape, Reflection, VulkanBinding};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reshaping {
    pub slot: u32,
    pub from: ImageShape,
    pub to: ImageShape,
}

impl Reshaping {
    /// Whether a fetch has the coordinates that it needs afterwards. One guest instruction fetches from both of these.
    pub fn keeps_fetches(&self) -> bool {
        (self.from, self.to) == (ImageShape::Buffer, ImageShape::D1)
    }

    /// Changes the slot, and its descriptor if it has one. `None` if there are then too many of its kind.
    pub fn apply(&self, shader: &mut Reflection) -> Option<()> {
        let binding = if self.to == ImageShape::Buffer { ImageBinding::SampledBuffer } else { ImageBinding::Sampled };
        let image = &mut shader.images.get_mut(self.slot as usize)?.image;
        let old_descriptor = DescriptorType::from(image.binding);
        image.shape = self.to;
        image.binding = binding;

        let is_own = |it: &&mut VulkanBinding| (it.descriptor, it.slot) == (old_descriptor, self.slot);
        if let Some(own) = shader.vulkan_bindings.iter_mut().find(is_own) {
            own.descriptor = binding.into();
            if self.to == ImageShape::CubeArray {
                shader.needs.features |= Features::CUBE_ARRAY;
            }
        }
        let mut counts = [0; ImageBinding::ALL.len()];
        for slot in &mut shader.images {
            slot.index = counts[slot.image.binding as usize];
            counts[slot.image.binding as usize] += 1;
        }
        (counts[binding as usize] <= abi::max_image_slots(binding)).then_some(())
    }
}
