//! The binding layout.

use shaderlift_host::abi::*;
use shaderlift_host::reflection::ImageBinding;

#[test]
fn no_two_slots_share_a_vulkan_binding() {
    let mut bindings = vec![vulkan::ROOT_BINDING];
    bindings.extend((0..MAX_CONSTANT_SLOTS).map(vulkan::constant_binding));
    bindings.extend((0..MAX_STORAGE_SLOTS).map(vulkan::storage_binding));
    bindings.extend((0..MAX_SAMPLER_SLOTS).map(vulkan::sampler_binding));
    for &kind in ImageBinding::ALL {
        bindings.extend((0..max_image_slots(kind)).map(|index| vulkan::image_binding(kind, index)));
    }
    let count = bindings.len();
    bindings.sort_unstable();
    bindings.dedup();
    assert_eq!(bindings.len(), count);
}
