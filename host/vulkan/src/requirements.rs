//! The features and extensions that a logical device must be made with.

use std::ffi::{CStr, c_char};
use std::ptr;

use ash::{ext, khr, vk};
use shaderlift_host::device::extension_for;
use shaderlift_host::reflection::Features;

use crate::features::Structure;
use crate::{Adapter, FeatureSet};

/// What a device needs for some shaders, and for the [runtime](crate::Runtime).
pub struct Requirements {
    enabled: FeatureSet,
    extensions: Vec<&'static CStr>,
    /// What [`Self::add_to`] has made a device's description point to.
    names: Vec<*const c_char>,
}

// SAFETY: the pointers are only handed to Vulkan, by whoever called `add_to`.
unsafe impl Send for Requirements {}

impl Requirements {
    /// For shaders that need `features`, which the adapter must offer.
    pub fn new(adapter: &Adapter, features: Features) -> Self {
        Self::over(FeatureSet::baseline(adapter.offered()), adapter, features)
    }

    pub(crate) fn over(mut enabled: FeatureSet, adapter: &Adapter, features: Features) -> Self {
        let mut extensions = vec![
            khr::maintenance5::NAME,
            ext::external_memory_host::NAME,
            khr::pipeline_library::NAME,
            ext::graphics_pipeline_library::NAME,
            ext::extended_dynamic_state2::NAME,
            ext::custom_border_color::NAME,
        ];
        extensions.retain(|name| adapter.has_extension(name));
        for feature in features {
            for switch in enabled.switches(feature).unwrap_or_default() {
                *switch = vk::TRUE;
            }
            extensions.extend(extension_for(feature));
        }
        extensions.sort_unstable();
        extensions.dedup();
        Self { enabled, extensions, names: Vec::new() }
    }

    pub(crate) fn add_extension(&mut self, name: &'static CStr) {
        self.extensions.push(name);
    }

    /// Adds the requirements to the description of a device, and keeps all that it asks for already.
    ///
    /// A structure of features that the chain has is written to, and one that it lacks is linked in.
    ///
    /// # Safety
    ///
    /// `info` must be valid, and its chain writable. A feature of core Vulkan must be asked for in the structure of its
    /// version, such as `VkPhysicalDeviceVulkan12Features`. `info` then points into `self`, which must neither move nor be
    /// used until the device is made.
    pub unsafe fn add_to(&mut self, info: &mut vk::DeviceCreateInfo<'_>) {
        // SAFETY: the caller vouches for `info`. Each structure is merged only with one of its own type.
        unsafe {
            let given =
                (0..info.enabled_extension_count as usize).map(|index| *info.pp_enabled_extension_names.add(index));
            let mut names: Vec<_> = given.collect();
            for extension in &self.extensions {
                if names.iter().all(|&name| CStr::from_ptr(name) != *extension) {
                    names.push(extension.as_ptr());
                }
            }
            self.names = names;
            info.enabled_extension_count = self.names.len() as u32;
            info.pp_enabled_extension_names = self.names.as_ptr();

            const CORE_MEMBERS: usize = size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>();
            let core = &raw mut self.enabled.core;
            if let Some(theirs) = find(info, vk::StructureType::PHYSICAL_DEVICE_FEATURES_2) {
                merge(theirs.add(1).cast(), core.cast(), CORE_MEMBERS);
            } else {
                if !info.p_enabled_features.is_null() {
                    merge(core.cast(), info.p_enabled_features.cast(), CORE_MEMBERS);
                }
                info.p_enabled_features = core;
            }

            for Structure { header, members } in self.enabled.structures(&self.extensions) {
                match find(info, (*header).s_type) {
                    Some(theirs) => merge(theirs.add(1).cast(), header.add(1).cast(), members),
                    None => (*header).p_next = std::mem::replace(&mut info.p_next, header.cast()).cast_mut().cast(),
                }
            }
        }
    }
}

/// The structure of a type in a device's chain, which must be valid.
unsafe fn find(info: &vk::DeviceCreateInfo<'_>, kind: vk::StructureType) -> Option<*mut vk::BaseOutStructure<'static>> {
    let first = ptr::NonNull::new(info.p_next.cast::<vk::BaseOutStructure>().cast_mut());
    // SAFETY: the chain is valid.
    unsafe {
        let mut chain = std::iter::successors(first, |link| ptr::NonNull::new(link.as_ref().p_next));
        chain.find(|link| link.as_ref().s_type == kind).map(ptr::NonNull::as_ptr)
    }
}

/// Turns on each of `count` booleans that is on in `from`.
unsafe fn merge(to: *mut vk::Bool32, from: *const vk::Bool32, count: usize) {
    for index in 0..count {
        // SAFETY: the caller gives two arrays of this length.
        unsafe { *to.add(index) |= *from.add(index) };
    }
}
