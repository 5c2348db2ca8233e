//! All that a descriptor can name beside buffers, and what the binder may ask of it.

use std::cell::RefCell;

use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::pipeline::{ImageState, Resources, SamplerState};
use shaderlift_host::pools::Pool;

use super::blanks::Blanks;
use super::samplers::Samplers;
use super::textures::Textures;

/// The cells let a question of the binder's find a texture, and let the heaps be filled between its two steps.
#[derive(Default)]
pub(super) struct Objects {
    pub textures: RefCell<Textures>,
    pub samplers: RefCell<Samplers>,
    pub blanks: RefCell<Blanks>,
}

impl Resources for Objects {
    #[inline]
    fn read(&self, pool: &Pool, offset: u64, bytes: &mut [u8]) {
        let source = std::ptr::with_exposed_provenance::<u8>(pool.memory + offset as usize);
        // SAFETY: the bytes lie within the pool, and whoever mapped it vouched for its memory.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
    }

    #[inline]
    fn image(&self, image: &GuestImage) -> Option<ImageState> {
        self.textures.borrow_mut().state(image)
    }

    fn sampler(&self, sampler: &GuestSampler) -> SamplerState {
        self.samplers.borrow().state(sampler)
    }
}
