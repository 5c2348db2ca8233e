//! Takes the primitive's number out of a vertex program.
//!
//! The guest gives that number to a primitive's first vertex, which exports it for the pixel program to read as a flat
//! input. No host's vertex shader knows it, but every fragment shader does. So the export becomes a zero, and the
//! reflection names its word. The linker passes that on as a fact, and the pixel program then reads the host's number.

use shaderlift_ir::{Builder, Immediate, Module, Op, Slot, Stage, System, Value, rewrite};

use crate::Error;

/// Needs separate lanes, so that an export's operand is the number itself. Any other use of it is refused.
pub fn relay_primitive_id(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let find_number = |module: &Module| {
        let is_number = |&value: &Value| module.entry[value].immediate == Immediate::System(System::PrimitiveId);
        module.entry.values_of(Op::System).find(is_number)
    };
    if module.stage != Stage::Vertex || find_number(module).is_none() {
        return Ok(());
    }
    let mut relayed = None;
    rewrite(&mut module.entry, b, |r, value| {
        let inst = &r.old[value];
        let (Op::Output, Some(slot @ Slot::Generic(word))) = (inst.op, inst.slot()) else { return None };
        let is_number = r.old[r.old.uncast(inst.arg(0))].immediate == Immediate::System(System::PrimitiveId);
        if !is_number || *relayed.get_or_insert(word) != word {
            return None;
        }
        let zero = b.constant(r.ty(inst.arg(0)), 0);
        b.output(slot, zero);
        Some(zero)
    });
    module.primitive_id_word = relayed;
    match find_number(module) {
        Some(number) => {
            let cause = "a vertex program that computes with its primitive's number is not supported";
            Err(Error::unsupported(cause).at(module.entry[number].offset))
        }
        None => Ok(()),
    }
}
