//! naga reads our SPIR-V as a second opinion, since it shares no code with spirv-val or with a driver. It knows only
//! part of SPIR-V, so it gets the shaders that keep to that part.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ExecutionMode};
use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::{Profile, translate};
use shaderlift_host::abi::vulkan;
use shaderlift_host::reflection::{DescriptorType, Features, Stage, VulkanBinding};

use crate::shaders_in;

/// Without the float controls, which naga lacks and which change no structure.
fn without_float_controls(code: &[u8]) -> Vec<u32> {
    let mut module = rspirv::dr::load_bytes(code).unwrap();
    module.capabilities.retain(|it| it.operands[0] != Operand::Capability(Capability::SignedZeroInfNanPreserve));
    module
        .execution_modes
        .retain(|it| it.operands[1] != Operand::ExecutionMode(ExecutionMode::SignedZeroInfNanPreserve));
    module.assemble()
}

#[test]
fn naga_accepts_what_it_can_read_and_finds_the_interface_of_the_reflection() {
    let known = Features::FLOAT_SPECIALS
        | Features::INT64
        | Features::CUBE_ARRAY
        | Features::ROBUST_IMAGES
        | Features::FRAGMENT_STORES;
    let mut translator = Translator::new();
    let mut read = 0;
    let mut faults = Vec::new();
    for found in shaders_in("tests/cases/sm53") {
        let (program, options) = translate::prepare(&mut translator, &found, &Profile::default()).unwrap();
        let mut lifted = translator.lift(&program, &options).unwrap();
        let spirv = lifted.emit(Target::Spirv).unwrap();
        let reflection = &spirv.reflection;
        let text = Target::Spirv.backend().text(spirv.code).unwrap();
        let is_unknown =
            ["MulExtended", "Capability SampledBuffer", "Capability ImageBuffer", "QueryLod", "TexelPointer"]
                .iter()
                .any(|it| text.contains(it));
        let is_combined = |own: &VulkanBinding| own.descriptor == DescriptorType::CombinedImageSampler;
        if is_unknown
            || reflection.vulkan_bindings.iter().any(is_combined)
            || !known.contains(reflection.needs.features)
        {
            continue;
        }
        let words = without_float_controls(spirv.code).into_iter();
        let options = naga::front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
        let module = match naga::front::spv::Frontend::new(words, &options).parse() {
            Ok(module) => module,
            Err(error) => {
                faults.push(format!("{}: {error:?}", found.source));
                continue;
            }
        };
        // Several views of one buffer share its binding, which Vulkan allows and naga does not.
        let flags = ValidationFlags::all() - ValidationFlags::BINDINGS;
        if let Err(error) = Validator::new(flags, Capabilities::all()).validate(&module) {
            // naga has no infinite or NaN constants.
            let error = format!("{:?}", error.into_inner());
            faults.extend((!error.contains("source: Literal(")).then(|| format!("{}: {error}", found.source)));
            continue;
        }
        let entry = &module.entry_points[0];
        assert_eq!(entry.stage == naga::ShaderStage::Compute, reflection.stage == Stage::Compute);
        assert_eq!(entry.workgroup_size, reflection.launch.group_size);
        for binding in module.global_variables.iter().filter_map(|(_, variable)| variable.binding) {
            assert_eq!(binding.group, vulkan::stage_set(reflection.host_stage()));
            let is_listed = reflection.vulkan_bindings.iter().any(|own| own.binding == binding.binding);
            assert!(is_listed, "{}", found.source);
        }
        read += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(read >= 60, "naga read only {read} shaders");
}
