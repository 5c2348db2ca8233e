//! Metal's only 64-bit atomics are an unsigned minimum and maximum in device memory, with no result.
//!
//! A sum or a bitwise operation whose result nobody reads is done on each word apart. That leaves the same bytes in
//! any order of threads, as long as all the atomics that can reach the place commute. The others have no right form
//! without locks, which a GPU cannot be trusted to release, so the emitter refuses them.

use cranelift_entity::EntitySet;
use shaderlift_ir::{AtomicOp, Builder, Detail, Function, Module, Op, Space, Type, Value, rewrite};

use crate::Refusal;
use crate::helpers::change_functions;

fn wide_atomics(function: &Function) -> impl Iterator<Item = (Space, AtomicOp)> {
    let body = if function.ops().contains(Op::Atomic) { function.body() } else { &[] };
    body.iter().filter_map(|&value| match function[value].detail {
        Detail::Atomic(space, op) if function.ty(value) == Type::I64 => Some((space, op)),
        _ => None,
    })
}

pub(super) fn is_needed(function: &Function) -> bool {
    wide_atomics(function).next().is_some()
}

pub(super) fn split_wide_atomics(module: &mut Module, b: &Builder) -> Result<(), Refusal> {
    let all: Vec<(Space, AtomicOp)> = module.functions().flat_map(wide_atomics).collect();
    let is_bitwise = |op: AtomicOp| matches!(op, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor);
    // Between the two halves of one operation, another kind would see a value that never existed.
    let is_alone = |space: Space, op: AtomicOp| {
        let mut rivals = all.iter().filter(|(other, _)| (*other == Space::Shared) == (space == Space::Shared));
        (op == AtomicOp::Add || is_bitwise(op)) && rivals.all(|(_, other)| *other == op)
    };
    change_functions(module, is_needed, |function, _| {
        let mut used = EntitySet::<Value>::new();
        function
            .body()
            .iter()
            .flat_map(|&value| function.operands(value))
            .for_each(|&operand| _ = used.insert(operand));
        rewrite(function, b, |r, value| {
            let Detail::Atomic(space, op) = r.old[value].detail else { return None };
            if r.old.ty(value) != Type::I64 || used.contains(value) || !is_alone(space, op) {
                return None;
            }
            let (address, operand) = (r.arg(value, 0), r.arg(value, 1));
            let (low, mut high) = (b.low(operand), b.high(operand));
            let old = b.atomic(space, op, address, low);
            if op == AtomicOp::Add {
                high = b.iadd(high, b.bool_to_int(b.ult(b.iadd(old, low), low)));
            }
            Some(b.atomic(space, op, b.iadd(address, 4), high))
        });
    })
}
