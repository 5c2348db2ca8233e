//! Makes a constant read past the bound size give 0, as it does on the guest. Games rely on that.
//!
//! The host pads each bank for the fixed offsets, which the reflection reports, so only computed offsets are checked:
//!
//! ```text
//! %v = read<Bank(3)> %at      =>      %inside = ult %at, size of bank 3
//!                                     %v = select %inside, (read<Bank(3)> (select %inside, %at, 0)), 0
//! ```

use shaderlift_ir::{Builder, Module, Op, Property, Space, System, Value, splice};

/// Checks the computed reads of banks and of the module's own data.
pub fn check_constant_bounds(module: &mut Module, b: &Builder) {
    let data_bytes = 4 * module.data.len() as u32;
    for function in module.functions_mut().filter(|it| it.has(Property::ComputedRead)) {
        let is_checked = |&value: &Value| {
            let inst = &function[value];
            inst.op == Op::Read
                && match inst.space() {
                    Some(Space::Bank(_)) => function.constant(inst.arg(0)).is_none(),
                    space => space == Some(Space::Data),
                }
        };
        let reads: Vec<Value> = function.body().iter().copied().filter(is_checked).collect();
        splice(function, b, &reads, |read| {
            let inst = b.def(read);
            let (space, size) = match inst.space() {
                Some(space @ Space::Bank(bank)) => (space, b.system(System::BankSize(bank))),
                _ => (Space::Data, b.i32(data_bytes)),
            };
            // A select after the read, and no branch round it: some Apple GPUs miscompile runs of those.
            let is_inside = b.ult(inst.arg(0), size);
            b.select(is_inside, b.read(space, inst.ty, b.select(is_inside, inst.arg(0), 0)), 0)
        });
    }
}
