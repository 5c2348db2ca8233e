//! Building blocks for passes, the guests' and the targets' included.

pub mod epilogue;
pub mod helpers;
pub mod words;

use shaderlift_host::reflection::AssumptionKind;
use shaderlift_ir::Module;

/// The index of `item` in a list of a module's declarations. It is added if it is not there.
pub fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> u16 {
    let index = items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    });
    index as u16
}

/// Lists an assumption about the whole shader in its reflection.
pub fn assume(module: &mut Module, kind: AssumptionKind, value: u32) {
    module.assumptions.push([kind as u32, 0, value]);
}
