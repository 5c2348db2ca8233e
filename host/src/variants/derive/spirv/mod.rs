//! The edits of a SPIR-V module.

mod alpha_test;
mod classes;
mod module;
mod outputs;
mod shapes;

use spirv::{Decoration, StorageClass};

use self::module::{Id, Module};
use super::Edits;
use crate::abi::vulkan::HEAP_SET;
use crate::reflection::{DescriptorType, Reflection};
use crate::variants::link::each_location;

/// `edited` is the reflection of the result.
pub(super) fn edit(edits: &Edits, edited: &Reflection, code: &[u8]) -> Option<Vec<u8>> {
    let mut module = Module::parse(code)?;
    for reshaping in &edits.shapes {
        let (variable, pointer) = variables_of_slot(&module, edited, reshaping.slot)?.next()?;
        shapes::reshape(&mut module, variable, pointer, reshaping)?;
    }

    let mut retyped = Vec::new();
    for (class, retypings) in [(StorageClass::Input, &edits.attributes), (StorageClass::Output, &edits.targets)] {
        for retyping in retypings {
            retyped.push((variable_at(&module, class, retyping.subject)?, retyping.to));
        }
    }
    for retyping in &edits.texels {
        retyped.extend(variables_of_slot(&module, edited, retyping.subject)?.map(|variable| (variable, retyping.to)));
    }
    classes::retype(&mut module, &retyped)?;

    let mut added = Vec::new();
    for location in each_location(edits.padded) {
        match variable_at(&module, StorageClass::Output, location) {
            Some((variable, _)) => outputs::fill_in_defaults(&mut module, variable),
            None => added.push(location),
        }
    }
    if !added.is_empty() {
        outputs::add_outputs(&mut module, &added)?;
    }

    if edits.alpha_test {
        let (colour, _) = variable_at(&module, StorageClass::Output, 0)?;
        alpha_test::add(&mut module, colour, edited)?;
    }
    if edits.dual_source {
        let sources = [0, 1].map(|location| variable_at(&module, StorageClass::Output, location));
        for (index, source) in (0..).zip(sources) {
            module.decorate(source?.0, Decoration::Location, 0);
            module.decorate(source?.0, Decoration::Index, index);
        }
    }
    Some(module.to_bytes())
}

/// The id and the type of the variable at a location. The second source of a target counts as location 1.
fn variable_at(module: &Module, class: StorageClass, location: u32) -> Option<(Id, Id)> {
    let place = |id: Id| module.decoration(id, Decoration::Index).or(module.decoration(id, Decoration::Location));
    module.variables(class).find(|&(id, _)| place(id) == Some(location) && !module.has(id, Decoration::Patch))
}

/// An image has two variables if only some of its accesses are coherent.
fn variables_of_slot(module: &Module, shader: &Reflection, slot: u32) -> Option<impl Iterator<Item = (Id, Id)>> {
    use DescriptorType::{Sampler, StorageBuffer, UniformBuffer};
    let mut images =
        shader.vulkan_bindings.iter().filter(|it| !matches!(it.descriptor, Sampler | UniformBuffer | StorageBuffer));
    let binding = images.find(|it| it.slot == slot)?.binding;
    Some(module.variables(StorageClass::UniformConstant).filter(move |&(id, _)| {
        module.decoration(id, Decoration::Binding) == Some(binding)
            && module.decoration(id, Decoration::DescriptorSet) != Some(HEAP_SET)
    }))
}
