//! Checks that a user's own SPIR-V can run under the reflection of the module that it replaces.
//!
//! The host binds resources by that reflection. So a patch may use fewer bindings than the original, but no others.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use shaderlift_host::Reflection;

use crate::capabilities;

/// Adds the features that the patch declares to `reflection`.
pub(crate) fn check_patch(replaced: &[u8], patch: &[u8], reflection: &mut Reflection) -> Result<(), String> {
    let load = |bytes: &[u8]| rspirv::dr::load_bytes(bytes).map_err(|why| format!("it is not SPIR-V: {why}"));
    let replaced = load(replaced)?;
    let patch = load(patch)?;
    if entry_points(&patch) != entry_points(&replaced) {
        return Err("it needs one entry point, `main`, of the shader's stage".into());
    }
    if let Some([set, binding]) = bindings(&patch).difference(&bindings(&replaced)).next() {
        return Err(format!("it uses set {set}, binding {binding}, which the host does not bind for this shader"));
    }
    if has_push_constants(&patch) && !has_push_constants(&replaced) {
        return Err("it uses push constants, which the host does not set for this shader".into());
    }
    for operand in patch.capabilities.iter().flat_map(|declaration| &declaration.operands) {
        if let Operand::Capability(capability) = operand {
            reflection.needs.features |= capabilities::features(*capability);
        }
    }
    Ok(())
}

/// Returns the execution model and the name of each entry point.
fn entry_points(module: &Module) -> Vec<[Option<&Operand>; 2]> {
    module.entry_points.iter().map(|entry| [entry.operands.first(), entry.operands.get(2)]).collect()
}

/// Returns the set and the binding of each variable that has them.
fn bindings(module: &Module) -> BTreeSet<[u32; 2]> {
    let mut by_variable: BTreeMap<u32, [u32; 2]> = BTreeMap::new();
    for annotation in &module.annotations {
        if let [Operand::IdRef(variable), Operand::Decoration(kind), Operand::LiteralBit32(number)] =
            annotation.operands[..]
            && matches!(kind, Decoration::DescriptorSet | Decoration::Binding)
        {
            let [set, binding] = by_variable.entry(variable).or_default();
            if kind == Decoration::DescriptorSet { *set = number } else { *binding = number }
        }
    }
    by_variable.into_values().collect()
}

fn has_push_constants(module: &Module) -> bool {
    let class = Operand::StorageClass(StorageClass::PushConstant);
    let mut variables = module.types_global_values.iter().filter(|global| global.class.opcode == Op::Variable);
    variables.any(|variable| variable.operands.first() == Some(&class))
}
