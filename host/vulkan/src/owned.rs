//! A Vulkan object that is destroyed with its owner.

use std::sync::Arc;

use ash::vk;

use crate::Device;

/// The type of ash's `destroy_*` and `free_memory` methods.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

/// No pending work may use the object when this is dropped.
pub(crate) struct Owned<T: Copy> {
    pub handle: T,
    device: Arc<Device>,
    destroy: Destroy<T>,
}

impl<T: Copy> Owned<T> {
    pub fn new(device: &Arc<Device>, handle: T, destroy: Destroy<T>) -> Self {
        Self { handle, device: device.clone(), destroy }
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is this value's alone, and its owner has waited for the work that used it.
        unsafe { (self.destroy)(self.device.api(), self.handle, None) };
    }
}
