//! The sets, the push constants, and whether a layout fits a device.

use std::collections::BTreeSet;

use shaderlift_host::abi::{RootBlock, root, vulkan};
use shaderlift_host::limits::{DescriptorCounts, DescriptorLimits};
use shaderlift_host::reflection::{ConstantSlot, DescriptorType, Isa, Reflection, Stage, Varying, VulkanBinding};

const PIPELINES: [&[Stage]; 3] = [
    &[Stage::Compute],
    &[Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry, Stage::Fragment],
    &[Stage::Task, Stage::Mesh, Stage::Fragment],
];

fn shader(stage: Stage, descriptors: &[(DescriptorType, usize)]) -> Reflection {
    let mut shader = Reflection::new(stage, Isa::Sm53);
    for &(descriptor, count) in descriptors {
        let mut binding = VulkanBinding::default();
        binding.descriptor = descriptor;
        shader.vulkan_bindings.extend(vec![binding; count]);
    }
    shader
}

fn refusal(limits: &DescriptorLimits, shaders: &[&Reflection]) -> Option<String> {
    limits.check(shaders).err().map(|exceeded| format!("{} {exceeded}", exceeded.stage))
}

#[test]
fn the_stages_of_a_pipeline_share_no_binding_and_no_push_constant() {
    for stages in PIPELINES {
        let mut bindings = BTreeSet::new();
        let mut pushed = BTreeSet::new();
        for &stage in stages {
            let set = vulkan::stage_set(stage);
            assert!(set != vulkan::HEAP_SET && set < 4);
            assert!((0..500).all(|index| bindings.insert((set, vulkan::binding_number(stage, index)))), "{stage}");
            assert!(vulkan::push_range(stage).all(|byte| byte < 128 && pushed.insert(byte)), "{stage}");
        }
    }
}

#[test]
fn each_stage_pushes_its_own_root_words() {
    let mut constants = [0; vulkan::PUSH_BYTES as usize];
    for (stage, value) in [(Stage::Vertex, 7), (Stage::Fragment, 9)] {
        let mut block = RootBlock::default();
        block.set_u32(root::storage_offset(31), value);
        let mut shader = Reflection::new(stage, Isa::Sm53);
        shader.pushed_words = vec![root::PAGE_TABLE, root::storage_offset(31)];
        vulkan::push_root_words(&shader, &block, &mut constants);
    }
    let set: Vec<(usize, u8)> = constants.into_iter().enumerate().filter(|(_, byte)| *byte != 0).collect();
    assert_eq!(set, [(4, 7), (68, 9)]);
}

#[test]
fn a_combined_descriptor_is_a_sampler_and_an_image_but_one_resource() {
    use DescriptorType::*;
    let per_stage = DescriptorCounts { samplers: 16, sampled_images: 190, ..DescriptorCounts::UNLIMITED };
    let limits = DescriptorLimits { per_stage, per_stage_resources: 200, ..DescriptorLimits::default() };
    let refusal_of = |descriptors: &[_]| refusal(&limits, &[&shader(Stage::Compute, descriptors)]);

    assert_eq!(refusal_of(&[(CombinedImageSampler, 16), (SampledImage, 174), (UniformBuffer, 10)]), None);
    assert_eq!(refusal_of(&[(Sampler, 16), (StorageBuffer, 200)]), None);
    assert_eq!(
        refusal_of(&[(CombinedImageSampler, 16), (Sampler, 1)]).unwrap(),
        "compute 17 samplers (the limit is 16)"
    );
    assert_eq!(
        refusal_of(&[(CombinedImageSampler, 1), (UniformTexelBuffer, 190)]).unwrap(),
        "compute 191 sampled images (the limit is 190)"
    );

    let mut fragment = shader(Stage::Fragment, &[(StorageImage, 200)]);
    fragment.outputs.push(Varying::default());
    assert_eq!(refusal(&limits, &[&fragment]).unwrap(), "fragment 201 resources (the limit is 200)");
}

#[test]
fn some_limits_count_the_whole_pipeline_its_heaps_or_a_buffers_size() {
    let per_pipeline = DescriptorCounts { samplers: 20, ..DescriptorCounts::UNLIMITED };
    let limits = DescriptorLimits { sets: 3, per_pipeline, uniform_buffer_bytes: 16384, ..DescriptorLimits::default() };
    let [mut vertex, fragment] =
        [Stage::Vertex, Stage::Fragment].map(|it| shader(it, &[(DescriptorType::Sampler, 11)]));
    assert_eq!(refusal(&limits, &[&fragment]), None);
    assert_eq!(refusal(&limits, &[&vertex, &fragment]).unwrap(), "fragment 22 samplers (the limit is 20)");
    let heaps = DescriptorCounts { samplers: 10, ..DescriptorCounts::default() };
    assert_eq!(limits.check_with_heaps(&[&vertex], heaps).unwrap_err().needed, 21);
    assert_eq!(
        refusal(&limits, &[&shader(Stage::Geometry, &[])]).unwrap(),
        "geometry 4 descriptor sets (the limit is 3)"
    );

    vertex.constants.push(ConstantSlot::default());
    vertex.constants[0].extent = 16384;
    assert_eq!(refusal(&limits, &[&vertex]), None);
    vertex.constants[0].indexed = true;
    assert_eq!(refusal(&limits, &[&vertex]).unwrap(), "vertex 65536 bytes of a uniform buffer (the limit is 16384)");
}
