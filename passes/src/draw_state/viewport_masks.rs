//! Turns a viewport mask into a viewport index.
//!
//! A mask sends a primitive to several viewports, which few hosts can do. A mask with one bit is exactly an index. On a
//! host with no masks, any other selects only its first viewport, and that is a loss.

use shaderlift_ir::{Builder, Function, Inst, Module, Op, Slot, Type, Value, rewrite};

use crate::Host;

fn writes(inst: &Inst, slot: Slot) -> bool {
    inst.op == Op::Output && inst.slot() == Some(slot)
}

/// The outputs that write a viewport mask.
fn mask_writes(function: &Function) -> impl Iterator<Item = Value> {
    function.body().iter().copied().filter(|&value| writes(&function[value], Slot::ViewportMask))
}

/// Turns viewport masks into viewport indices where that is exact, or where the host has no masks.
pub fn fit_viewport_masks(module: &mut Module, b: &Builder, host: &Host) {
    if !module.has_viewport_mask {
        return;
    }
    let function = &module.entry;
    let mask = |write: Value| function.constant(function[write].arg(0));
    let is_first_viewport = mask_writes(function).all(|write| mask(write) == Some(1));
    let broadcast = mask_writes(function).find(|&write| !mask(write).is_some_and(u64::is_power_of_two));
    if let Some(write) = broadcast {
        // No host takes both an index and a mask.
        if host.ask(|host| host.viewport_masks)
            && !function.body().iter().any(|&value| writes(&function[value], Slot::Viewport))
        {
            return;
        }
        module.lose(function[write].offset, "a viewport mask selects only the first of its viewports");
    }
    module.has_viewport_mask = false;

    rewrite(&mut module.entry, b, |r, value| {
        if !writes(&r.old[value], Slot::ViewportMask) {
            return None;
        }
        if !is_first_viewport {
            b.output(Slot::Viewport, b.and(b.find_lsb(b.cast(r.arg(value, 0), Type::I32)), 15));
        }
        Some(b.i32(0))
    });
}
