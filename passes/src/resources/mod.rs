//! Passes that find the buffers and images that a shader uses, and give them slots and types.

mod atomic_signs;
mod buffer_offsets;
mod buffers;
mod classes;
mod image_bounds;
mod images;

pub use atomic_signs::sign_image_atomics;
pub(crate) use buffer_offsets::near_offset;
pub use buffers::{BufferTable, bind_buffers};
pub use classes::{Evidence, classify_interface};
pub use image_bounds::{check_image_bounds, check_image_stores};
pub(crate) use images::sampler_slot;
pub use images::{bind_images, texel_class_fact};
