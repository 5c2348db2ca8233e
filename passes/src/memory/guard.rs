//! Builds a memory access that takes effect only where a bounds check passes.

use shaderlift_ir::{Builder, Op, Type, Value};

use crate::support::words::{from_words, word_of};

/// Builds `access` again at `place`, within a [`splice`](shaderlift_ir::splice).
pub(super) fn access_at(b: &Builder, access: Value, place: Value) -> Value {
    let inst = b.def(access);
    let mut operands = [place; 3];
    let count = inst.args().len();
    operands[1..count].copy_from_slice(&inst.args()[1..]);
    b.inst(inst.op, inst.ty, inst.immediate, &operands[..count])
}

/// As [`access_at`]. Where `is_inside` is false, a load gives 0, a store does nothing, and an atomic does nothing and
/// gives 0. Address 0 must be safe to load from.
pub(super) fn guarded_access(b: &Builder, access: Value, place: Value, is_inside: Value) -> Value {
    let inst = b.def(access);
    let access_at = |place: Value| access_at(b, access, place);
    match inst.op {
        Op::Store => {
            b.when(is_inside, || _ = access_at(place));
            is_inside
        }
        Op::Atomic => b.branch(is_inside, || access_at(place), || b.constant(inst.ty, 0)),
        _ => {
            // With no branch around them, a driver can issue a run of loads together.
            let loaded = access_at(b.select(is_inside, place, 0));
            zero_unless(b, is_inside, loaded, inst.ty)
        }
    }
}

fn zero_unless(b: &Builder, condition: Value, value: Value, ty: Type) -> Value {
    if ty.elements() == 1 {
        return b.select(condition, value, b.constant(ty, 0));
    }
    from_words(b, ty, |index| b.select(condition, word_of(b, value, index), 0))
}
