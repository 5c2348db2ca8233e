//! Changes the class of the numbers that a variable holds.
//!
//! A retyped variable passes its new type on to the pointers and the images that come from it. A cast stands wherever
//! numbers leave or enter those, so the rest of the code stays as it is:
//!
//! ```text
//! %texel = OpImageFetch %v4float %image ...    =>    %new = OpImageFetch %v4uint %image ...
//!                                                    %texel = OpBitcast %v4float %new
//! ```

use std::collections::HashMap;

use spirv::Op;

use super::module::{Id, Instruction, Module};
use crate::reflection::NumberClass;

/// The type that is like `ty`, but holds numbers of another class.
fn with_class(module: &mut Module, ty: Id, class: NumberClass) -> Option<Id> {
    let (op, operands) = module.type_parts(ty)?;
    let mut operands = operands.to_vec();
    let inner = match op {
        Op::TypeFloat | Op::TypeInt => return Some(module.number_type(class)),
        Op::TypeVector | Op::TypeImage | Op::TypeSampledImage => operands.first_mut()?,
        Op::TypePointer => operands.get_mut(1)?,
        _ => return None,
    };
    // A type is declared after its parts, which bounds the recursion.
    *inner = with_class(module, Some(*inner).filter(|&inner| module.precedes(inner, ty))?, class)?;
    Some(module.ty(op, &operands))
}

/// `variables` has the id and the type of each variable, with its new class.
pub(super) fn retype(module: &mut Module, variables: &[((Id, Id), NumberClass)]) -> Option<()> {
    // The new type and the class of each variable, and of each pointer and image that comes from one.
    let mut changed: HashMap<Id, (Id, NumberClass)> = HashMap::new();
    for &((variable, ty), class) in variables {
        let pointer = with_class(module, ty, class)?;
        module.retype_variable(variable, pointer)?;
        changed.insert(variable, (pointer, class));
    }

    for mut instruction in std::mem::take(&mut module.code) {
        let is_write = matches!(instruction.op, Op::Store | Op::ImageWrite);
        let accessed =
            instruction.words.get(if is_write { 0 } else { 2 }).filter(|_| is_write || reads(instruction.op));
        let Some(&(accessed_type, class)) = accessed.and_then(|id| changed.get(id)) else {
            module.code.push(instruction);
            continue;
        };
        if is_write {
            let (place, ty) = match instruction.op {
                Op::Store => (1, module.pointee(accessed_type)?),
                _ => {
                    let number = module.number_type(class);
                    (2, module.ty(Op::TypeVector, &[number, 4]))
                }
            };
            let cast = module.new_id();
            let value = std::mem::replace(instruction.words.get_mut(place)?, cast);
            module.code.extend([Instruction::new(Op::Bitcast, &[ty, cast, value]), instruction]);
            continue;
        }

        let old_type = instruction.words[0];
        let result = instruction.words[1];
        let new_type = with_class(module, old_type, class)?;
        instruction.words[0] = new_type;
        if matches!(module.type_parts(new_type)?.0, Op::TypePointer | Op::TypeImage | Op::TypeSampledImage) {
            changed.insert(result, (new_type, class));
            module.code.push(instruction);
        } else {
            let uncast = module.new_id();
            instruction.words[1] = uncast;
            module.code.extend([instruction, Instruction::new(Op::Bitcast, &[old_type, result, uncast])]);
        }
    }
    Some(())
}

/// Whether the type of an instruction's result follows the class of its first operand. That of a query does not.
fn reads(op: Op) -> bool {
    use Op::*;
    matches!(op, AccessChain | Load | Image | SampledImage)
        || matches!(op, ImageSampleImplicitLod | ImageSampleExplicitLod | ImageGather | ImageFetch | ImageRead)
}
