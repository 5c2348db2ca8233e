//! Moves the building of a pointer out of a loop, where both its halves are defined outside that loop.
//!
//! ```text
//! %low = ...   %high = ...               %low = ...   %high = ...
//! loop                            =>     %p = pack %low, %high
//!   %p = pack %low, %high                loop
//!   load<Global> %p                        load<Global> %p
//! ```
//!
//! `lower_raw_memory` looks a pointer's page up where the pointer is defined, so that then happens once. A `pack` is
//! pure, so it may stand anywhere that its operands dominate. So is the read of a bank at a fixed offset, and a pointer
//! that a loop reads in that way goes before the outermost loop.

use rustc_hash::FxHashMap;
use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Function, Module, Op, Property, Rewriter, Space, Value};

/// Hoists the pointers of the entry function.
pub fn hoist_pointers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !function.ops().contains(Op::Loop) || !function.has(Property::GlobalAccess) {
        return;
    }
    let regions = Regions::of(function);
    // Each `pack` that is to move, under the position of its later half.
    let mut moved = FxHashMap::<usize, Vec<Value>>::default();
    let mut from_banks = FxHashMap::<Value, Vec<Value>>::default();
    for pack in function.values_of(Op::Pack) {
        if let Some(outermost) = regions.loops(pack).last()
            && function[pack].args().iter().all(|&half| is_fixed_read(function, half))
        {
            from_banks.entry(outermost).or_default().push(pack);
            continue;
        }
        let later_half = function[pack].args().iter().filter_map(|&half| regions.position(half)).max();
        let header = regions.innermost_loop(pack).and_then(|header| regions.position(header));
        if let (Some(later_half), Some(header)) = (later_half, header)
            && later_half < header
        {
            moved.entry(later_half).or_default().push(pack);
        }
    }
    if moved.is_empty() && from_banks.is_empty() {
        return;
    }
    let mut r = Rewriter::new(function, b);
    for (position, &value) in function.body().iter().enumerate() {
        for &pack in from_banks.get(&value).into_iter().flatten() {
            r.copy_with(pack, |half| r.copy(half));
        }
        r.step(value);
        // Value numbering finds this copy again when the `pack` is reached in its old place.
        for &pack in moved.get(&position).into_iter().flatten() {
            r.copy(pack);
        }
    }
    b.finish(&mut module.entry);
}

fn is_fixed_read(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.op == Op::Read && matches!(inst.space(), Some(Space::Bank(_))) && function.constant(inst.arg(0)).is_some()
}
