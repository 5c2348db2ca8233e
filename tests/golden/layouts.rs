//! The descriptor set that each shader of the cases gets.

use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::{Profile, translate};
use shaderlift_host::abi::vulkan;
use shaderlift_host::reflection::DescriptorType::*;
use shaderlift_host::reflection::VulkanBinding;

use crate::shaders_in;

#[test]
fn a_set_is_dense_and_holds_each_image_and_each_sampler_once() {
    let mut translator = Translator::new();
    let mut combined = 0;
    for found in shaders_in("tests/cases/sm53") {
        let (program, options) = translate::prepare(&mut translator, &found, &Profile::default()).unwrap();
        let mut lifted = translator.lift(&program, &options).unwrap();
        let reflection = lifted.emit(Target::Spirv).unwrap().reflection;
        let mut images = Vec::new();
        let mut samplers = Vec::new();
        for (index, &VulkanBinding { binding, descriptor, slot, sampler, .. }) in (0..).zip(&reflection.vulkan_bindings)
        {
            assert_eq!(binding, vulkan::binding_number(reflection.stage, index));
            match descriptor {
                UniformBuffer | StorageBuffer => {}
                Sampler => samplers.push(slot),
                CombinedImageSampler => {
                    assert_eq!(reflection.images[slot as usize].source, reflection.samplers[sampler as usize].source);
                    images.push(slot);
                    samplers.push(sampler);
                    combined += 1;
                }
                _ => images.push(slot),
            }
        }
        samplers.sort_unstable();
        assert!(images.into_iter().eq(0..reflection.images.len() as u32), "{}", found.source);
        assert!(samplers.into_iter().eq(0..reflection.samplers.len() as u32), "{}", found.source);
    }
    assert!(combined >= 20, "only {combined} samplers are combined");
}
