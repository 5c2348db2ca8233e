//! Moves a kernel's shared memory into a device buffer, for a host that has too little.
//!
//! The buffer has a slice for every group of the grid, and its address is in the root block. A barrier orders all of a
//! group's memory accesses, those to the buffer included, so the kernel means the same.

use shaderlift_host::abi::root;
use shaderlift_ir::{Access, Builder, Immediate, Module, Property, Space, System, Value, rewrite};

use crate::Error;
use crate::support::helpers::change_functions;
use crate::support::words::root_address;

/// Returns the size of each group's slice.
pub fn spill_shared(module: &mut Module, b: &Builder) -> Result<u32, Error> {
    let slice_bytes = std::mem::take(&mut module.shared_bytes).saturating_add(15) & !15;
    change_functions(
        module,
        |function| function.has(Property::SharedAccess),
        |function, _| {
            rewrite(function, b, |r, value| {
                let inst = &r.old[value];
                let immediate = match inst.immediate {
                    Immediate::Access(access) if access.space == Space::Shared => {
                        Immediate::Access(Access { space: Space::Host, ..access })
                    }
                    Immediate::Atomic(Space::Shared, op) => Immediate::Atomic(Space::Host, op),
                    _ => return None,
                };
                let mut operands: Vec<Value> = r.args(value);
                operands[0] = b.iadd(own_slice(b, slice_bytes), b.zext(operands[0]));
                Some(b.inst(inst.op, inst.ty, immediate, &operands))
            });
        },
    )?;
    Ok(slice_bytes)
}

fn own_slice(b: &Builder, slice_bytes: u32) -> Value {
    let wide = |system: System| b.zext(b.system(system));
    let group = [1, 0].into_iter().fold(wide(System::GroupId(2)), |outer, axis| {
        b.iadd(b.imul(outer, wide(System::GroupCount(axis))), wide(System::GroupId(axis)))
    });
    b.iadd(root_address(b, root::SCRATCH), b.imul(group, slice_bytes))
}
