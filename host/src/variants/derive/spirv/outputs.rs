//! Gives a producer's outputs the defaults that a new partner reads.
//!
//! An added output is stored wherever the position is, for the same vertex. That suits every stage.

use std::collections::HashMap;

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::module::{Id, Instruction, Module};
use crate::reflection::NumberClass;

const DEFAULTS: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// The constants of (0, 0, 0, 1).
fn defaults(module: &mut Module) -> [Id; 4] {
    let float = module.number_type(NumberClass::Float);
    DEFAULTS.map(|number| module.constant(Op::Constant, float, &[number.to_bits()]))
}

/// Replaces the undefined components of each vector that is stored to an output.
pub(super) fn fill_in_defaults(module: &mut Module, output: Id) {
    let defaults = defaults(module);
    let stored_to = |pointer: Id| -> Vec<Id> {
        let stores = module.code.iter().filter(|it| it.op == Op::Store && it.words.first() == Some(&pointer));
        stores.filter_map(|store| store.words.get(1).copied()).collect()
    };
    let mut stored = stored_to(output);
    // A geometry shader writes a private variable, and copies that to the output for each vertex.
    let copy = module.code.iter().find_map(|it| match (it.op, &it.words[..]) {
        (Op::Load, &[_, loaded, shadow]) if stored.contains(&loaded) => Some(shadow),
        _ => None,
    });
    stored.extend(copy.into_iter().flat_map(stored_to));

    let undefined = module.globals.iter().filter(|it| it.op == Op::Undef).filter_map(|it| it.words.get(1).copied());
    let undefined: Vec<Id> = undefined.collect();
    for instruction in module.code.iter_mut().filter(|it| it.op == Op::CompositeConstruct) {
        let [_, vector, parts @ ..] = &mut instruction.words[..] else { continue };
        if stored.contains(vector) {
            for (part, default) in parts.iter_mut().zip(defaults).filter(|(part, _)| undefined.contains(part)) {
                *part = default;
            }
        }
    }
}

/// Declares an output at each location, and stores (0, 0, 0, 1) there for each vertex.
pub(super) fn add_outputs(module: &mut Module, locations: &[u32]) -> Option<()> {
    const CLASS: StorageClass = StorageClass::Output;
    let is_position =
        |&(id, _): &(Id, Id)| module.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::Position as u32);
    let (position, pointer) = module.variables(CLASS).find(is_position)?;
    let is_per_vertex = module.type_parts(module.pointee(pointer)?)?.0 == Op::TypeArray;
    let mut outputs = Vec::new();
    for &location in locations {
        let output = module.add_variable(pointer, CLASS)?;
        module.decorate(output, Decoration::Location, location);
        outputs.push(output);
    }
    let float = module.number_type(NumberClass::Float);
    let vector = module.ty(Op::TypeVector, &[float, 4]);
    let vector_pointer = module.ty(Op::TypePointer, &[CLASS as u32, vector]);
    let parts = defaults(module);
    let default = module.constant(Op::ConstantComposite, vector, &parts);
    let first_component = module.word(0);

    // The pointers to a whole position or to its x, each with its vertex if the output is an array.
    let mut positions: HashMap<Id, Option<Id>> = HashMap::from([(position, None)]);
    let mut is_stored = false;
    for instruction in std::mem::take(&mut module.code) {
        let mut stored_vertex = None;
        match (instruction.op, &instruction.words[..]) {
            (Op::AccessChain, &[_, id, base, vertex, ref component @ ..])
                if base == position && is_per_vertex && component.iter().all(|&index| index == first_component) =>
            {
                positions.insert(id, Some(vertex));
            }
            (Op::Store, [pointer, ..]) => stored_vertex = positions.get(pointer).copied(),
            _ => {}
        }
        module.code.push(instruction);
        let Some(vertex) = stored_vertex else { continue };
        is_stored = true;
        for &output in &outputs {
            let mut pointer = output;
            if let Some(vertex) = vertex {
                pointer = module.new_id();
                module.code.push(Instruction::new(Op::AccessChain, &[vector_pointer, pointer, output, vertex]));
            }
            module.code.push(Instruction::new(Op::Store, &[pointer, default]));
        }
    }
    is_stored.then_some(())
}
