//! A quick test that spares the proof most kernels which do need their wave.
//!
//! A kernel that counts or compacts its lanes takes a ballot as a number, and stores the result or branches on it. The
//! proof would find that too, but only after it had checked every vote before that place.

use shaderlift_ir::analysis::side_table;
use shaderlift_ir::{Function, Op, Type, Value};

use crate::rdna2::passes::idioms::reads_whole_wave;

/// Whether what a lane reads of the whole wave reaches a store or a branch, with nothing on the way that could mask it.
pub(super) fn plainly_depends_on_wave(function: &Function) -> bool {
    let mut is_tainted = side_table(function, false);
    for &value in function.body() {
        let inst = &function[value];
        let any_tainted = |operands: &[Value]| operands.iter().any(|&operand| is_tainted[operand]);
        is_tainted[value] = match inst.op {
            _ if reads_whole_wave(function, value) => true,
            Op::Store | Op::Atomic | Op::If if any_tainted(inst.args()) => return true,
            Op::Select | Op::Shuffle => any_tainted(&inst.args()[..1]),
            Op::And | Op::Or if inst.ty == Type::Bool => false,
            Op::Phi => false,
            op => op.is_pure() && any_tainted(inst.args()),
        };
    }
    false
}
