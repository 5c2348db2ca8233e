//! Checks that a user's own SPIR-V can run under the reflection of the module that it replaces.
//!
//! The host binds resources by that reflection. So a patch may use fewer bindings than the original, but no others. It
//! may take other root words as push constants, if the name of their variable says which.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, Op, StorageClass};
use shaderlift_host::reflection::{Features, Reflection};

use crate::floats::WIDTHS;
use crate::{bindings, capabilities, tools};

/// Gives `reflection` the features and the push constants that the patch declares.
pub(crate) fn check_patch(replaced: &[u8], patch: &[u8], reflection: &mut Reflection) -> Result<(), String> {
    let load = |bytes: &[u8]| tools::load(bytes).map_err(|why| format!("it is not SPIR-V: {why}"));
    let replaced = load(replaced)?;
    let patch = load(patch)?;
    if entry_points(&patch) != entry_points(&replaced) {
        return Err("it needs one entry point, `main`, of the shader's stage".into());
    }
    if let Some(Resource { set, binding, .. }) = resources(&patch).difference(&resources(&replaced)).next() {
        return Err(format!(
            "it uses set {set}, binding {binding}, which the host does not bind as such for this shader"
        ));
    }
    if let Some(variable) = push_constants(&patch) {
        match name_of(&patch, variable).and_then(|name| bindings::pushed_words_of(name, reflection.host_stage())) {
            Some(words) => reflection.pushed_words = words,
            None if push_constants(&replaced).is_some() => {}
            None => return Err("it uses push constants, which the host does not set for this shader".into()),
        }
    }
    for operand in patch.capabilities.iter().flat_map(|declaration| &declaration.operands) {
        if let Operand::Capability(capability) = operand {
            reflection.needs.features |= capabilities::features(*capability);
        }
    }
    reflection.needs.features |= float_features(&patch);
    Ok(())
}

/// Returns the features that a capability alone does not name, since each width of float has its own.
fn float_features(module: &Module) -> Features {
    let mut features = Features::empty();
    for width in WIDTHS {
        let bits = Operand::LiteralBit32(width.ty.bits());
        let keeps_denormals = [Operand::ExecutionMode(ExecutionMode::DenormPreserve), bits.clone()];
        if module.execution_modes.iter().any(|mode| mode.operands.ends_with(&keeps_denormals)) {
            features |= width.denormals;
        }
        let is_type = |it: &&Instruction| it.class.opcode == Op::TypeFloat && it.operands.first() == Some(&bits);
        let ty = module.types_global_values.iter().find(is_type).and_then(|ty| ty.result_id);
        if module.all_inst_iter().any(|inst| inst.class.opcode == Op::FmaKHR && inst.result_type == ty) {
            features |= width.fma;
        }
    }
    features
}

/// Returns the execution model and the name of each entry point.
fn entry_points(module: &Module) -> Vec<[Option<&Operand>; 2]> {
    module.entry_points.iter().map(|entry| [entry.operands.first(), entry.operands.get(2)]).collect()
}

/// A variable that the host binds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Resource {
    set: u32,
    binding: u32,
    /// What tells the types of descriptor apart: its storage class and the opcode of its type.
    kind: Option<(StorageClass, Op)>,
}

fn resources(module: &Module) -> BTreeSet<Resource> {
    let mut by_variable: BTreeMap<u32, Resource> = BTreeMap::new();
    for annotation in &module.annotations {
        if let [Operand::IdRef(variable), Operand::Decoration(decoration), Operand::LiteralBit32(number)] =
            annotation.operands[..]
            && matches!(decoration, Decoration::DescriptorSet | Decoration::Binding)
        {
            let unnumbered = || Resource { set: 0, binding: 0, kind: kind_of(module, variable) };
            let Resource { set, binding, .. } = by_variable.entry(variable).or_insert_with(unnumbered);
            if decoration == Decoration::DescriptorSet { *set = number } else { *binding = number }
        }
    }
    by_variable.into_values().collect()
}

fn kind_of(module: &Module, variable: u32) -> Option<(StorageClass, Op)> {
    let global = |id: u32| module.types_global_values.iter().find(|global| global.result_id == Some(id));
    let [Operand::StorageClass(class), Operand::IdRef(pointee)] = global(global(variable)?.result_type?)?.operands[..]
    else {
        return None;
    };
    Some((class, global(pointee)?.class.opcode))
}

/// Returns the variable that holds the push constants.
fn push_constants(module: &Module) -> Option<u32> {
    let class = Operand::StorageClass(StorageClass::PushConstant);
    let is_wanted =
        |global: &&Instruction| global.class.opcode == Op::Variable && global.operands.first() == Some(&class);
    module.types_global_values.iter().find(is_wanted)?.result_id
}

fn name_of(module: &Module, id: u32) -> Option<&str> {
    module.debug_names.iter().find_map(|named| match &named.operands[..] {
        [Operand::IdRef(target), Operand::LiteralString(name)] if *target == id => Some(name.as_str()),
        _ => None,
    })
}
