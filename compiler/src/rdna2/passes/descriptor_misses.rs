//! Counts the run-time look-ups that do not find their descriptor, in a word of the host's table.
//!
//! ```text
//! %entry = call<find_descriptor> ...      =>      %entry = call<find_descriptor> ...
//!                                                 if (key of %entry) == 0: atomic add (table + MISSES), 1
//! ```
//!
//! The count is an effect, which the wave passes would have to keep in its place. So it is added after them.

use shaderlift_host::abi::root;
use shaderlift_host::descriptors::table;
use shaderlift_ir::{AtomicOp, Builder, Module, Op, Space, Value, splice};
use shaderlift_passes::support::words::root_address;

use crate::rdna2::lift::FIND_DESCRIPTOR;

pub(crate) fn count_descriptor_misses(module: &mut Module, b: &Builder) {
    let Module { entry, helpers, .. } = module;
    if !helpers.iter().any(|helper| helper.name.starts_with(FIND_DESCRIPTOR)) {
        return;
    }
    let is_look_up = |&call: &Value| helpers[entry[call].index()].name.starts_with(FIND_DESCRIPTOR);
    let look_ups: Vec<Value> = entry.values_of(Op::Call).filter(is_look_up).collect();
    let descriptors: Vec<Vec<Value>> = look_ups.iter().map(|&call| entry.operands(call).to_vec()).collect();
    let mut descriptors = descriptors.into_iter();
    splice(entry, b, &look_ups, |call| {
        let inst = b.def(call);
        let found = b.inst(inst.op, inst.ty, inst.immediate, &descriptors.next().unwrap_or_default());
        // Every key is odd, so its low word is 0 only in an empty entry.
        b.when(b.ieq(b.element(found, 0), 0), || {
            let counter = b.iadd(root_address(b, root::DESCRIPTOR_TABLE), table::MISSES);
            b.atomic(Space::Host, AtomicOp::Add, counter, b.i32(1));
        });
        found
    });
}
