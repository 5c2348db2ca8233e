//! Gives a fragment the number of its patch, where the guest would.
//!
//! The built-in tessellator's primitives are drawn as one list, so Metal's primitive ID is a place in that list. The
//! primitive's first point knows its patch.

use shaderlift_host::abi::root::staged::{self, point};
use shaderlift_ir::{Builder, Immediate, Inst, Module, Op, Slot, Space, Stage, System, Type, Value, rewrite};
use shaderlift_passes::staged::Point;
use shaderlift_passes::support::words::{element_address, root_address, root_word};
use shaderlift_passes::{Error, Options};

const INDEX_BYTES: u32 = 4;

pub(super) fn is_needed(module: &Module, _: &Options) -> bool {
    let function = &module.entry;
    matches!(module.stage, Stage::Fragment(_))
        && function.outline().iter().any(|&value| is_primitive_id(&function[value]))
}

fn is_primitive_id(inst: &Inst) -> bool {
    inst.immediate == Immediate::System(System::PrimitiveId)
        || (inst.op, inst.slot()) == (Op::Input, Some(Slot::PrimitiveId))
}

pub(super) fn find_patch_id(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let primitive = b.system(System::PrimitiveId);
    let points = root_address(b, staged::DRAWN_POINTS);
    let id = b.branch(b.ine(points, 0), || patch_of(b, points, primitive), || primitive);
    rewrite(&mut module.entry, b, |r, value| is_primitive_id(&r.old[value]).then(|| b.cast(id, r.ty(value))));
    Ok(())
}

fn patch_of(b: &Builder, points: Value, primitive: Value) -> Value {
    let vertex = b.imul(primitive, root_word(b, staged::CORNERS));
    let indices = root_address(b, staged::DRAWN_INDICES);
    let index = || b.read(Space::Host, Type::I32, element_address(b, indices, vertex, b.i32(INDEX_BYTES)));
    let number = b.branch(b.ine(indices, 0), index, || vertex);
    Point::at(b, element_address(b, points, number, b.i32(point::BYTES))).patch_id
}
