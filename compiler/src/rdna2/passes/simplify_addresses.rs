//! Folds the addresses of private memory and of the program's own constants.
//!
//! Inside a loop the lifter cannot yet see which descriptors and addresses are constant. The next passes need to.

use shaderlift_ir::{Function, Inst, Op, Value};
use shaderlift_passes::optimize;

use crate::pipeline::Compilation;

pub(crate) fn simplify_addresses(it: &mut Compilation) {
    let rdna2 = &it.guests.rdna2;
    // The general form is copied anyway, when its lanes are separated.
    let has_hidden_constants = || rdna2.lanes_are_separate && has_unfolded_constant(&it.module.entry);
    if rdna2.survey.reads_itself || rdna2.memory.has_scratch || has_hidden_constants() {
        optimize::simplify(it.module, it.b);
    }
}

/// Whether a loop hid from the builder that an operation's result, or a choice, is constant.
fn has_unfolded_constant(function: &Function) -> bool {
    let is_constant = |value: &Value| function[*value].op == Op::Const;
    let is_unfolded = |inst: &Inst| match inst.args() {
        [first, ..] if !is_constant(first) => false,
        [_, ..] if matches!(inst.op, Op::If | Op::Select) => true,
        [_, others @ ..] => inst.op.is_pure() && inst.op != Op::Read && others.iter().all(is_constant),
        [] => false,
    };
    function.ops().contains(Op::Loop) && function.body().iter().any(|&value| is_unfolded(&function[value]))
}
