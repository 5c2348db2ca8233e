//! A constant read past the bound size gives 0, and games rely on it. The host pads a bank for the
//! fixed offsets, which reflection reports, so only computed ones are checked here.

use shaderlift_ir::{Builder, Module, Op, Space, System, Trait, rewrite};

use crate::Refusal;
use crate::helpers::change_functions;

pub fn check_constant_bounds(module: &mut Module, b: &Builder) -> Result<(), Refusal> {
    let data_bytes = 4 * module.data.len() as u32;
    change_functions(
        module,
        |function| function.has(Trait::ComputedRead),
        |function, _| {
            rewrite(function, b, |r, value| {
                let inst = &r.old[value];
                let space = inst.space().filter(|_| inst.op == Op::Read)?;
                let offset = r.arg(value, 0);
                let size = match space {
                    Space::Data if data_bytes == 0 => return Some(b.constant(inst.ty, 0)),
                    Space::Data => b.i32(data_bytes),
                    Space::Bank(bank) if b.known(offset).is_none() => b.system(System::BankSize(bank)),
                    _ => return None,
                };
                // A select after the read, and no branch round it: some Apple GPUs miscompile runs of those.
                let is_inside = b.ult(offset, size);
                Some(b.select(is_inside, b.read(space, inst.ty, b.select(is_inside, offset, 0)), 0))
            });
        },
    )
}
