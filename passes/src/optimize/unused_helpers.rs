//! Removes the helpers that nothing calls any more.
//!
//! Earlier passes may delete a helper's last call. A helper runs only through a call, so dropping it changes no result,
//! but it would still count toward what the module needs of its host. The calls that remain are renumbered.

use shaderlift_ir::{Function, Module};

/// Keeps the helpers that the entry calls, directly or not, and puts each helper after those that it calls.
pub fn remove_unused_helpers(module: &mut Module) {
    fn visit(helpers: &[Function], function: &Function, order: &mut Vec<usize>) {
        use shaderlift_ir::Op::{Call, Invoke};
        for inst in function.outline().iter().map(|&value| &function[value]) {
            if matches!(inst.op, Call | Invoke) && !order.contains(&inst.index()) {
                visit(helpers, &helpers[inst.index()], order);
                order.push(inst.index());
            }
        }
    }
    let mut order = Vec::new();
    visit(&module.helpers, &module.entry, &mut order);
    if order.iter().copied().eq(0..module.helpers.len()) {
        return;
    }
    module.helpers = order.iter().map(|&index| std::mem::take(&mut module.helpers[index])).collect();
    let renumber = |old: u8| order.iter().position(|&index| index == usize::from(old)).unwrap_or(0) as u8;
    for function in module.functions_mut() {
        function.renumber_calls(renumber);
    }
}
