//! Makes 64-bit atomics from 32-bit ones, for a host that has none or only a few.
//!
//! Atomics that may meet at one address must all take the same form, so one is chosen for all of a shader's shared
//! memory and one for all of its device memory:
//!
//! | the atomics | form |
//! | --- | --- |
//! | those that the host has | as they are |
//! | all one sum or bitwise operation, with no result read | on each word apart, which gives the same bytes in any order |
//! | any others | a load and a store under a lock |

use cranelift_entity::EntitySet;
use shaderlift_host::abi::root;
use shaderlift_ir::{
    Access, AtomicOp, Builder, Function, Immediate, LaneUse, Module, Op, Scope, Space, Stage, System, Type, Value,
    rewrite,
};

use crate::Error;
use crate::support::helpers::change_functions;
use crate::support::words::root_address;

/// The 64-bit atomics that a host has in one kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NativeAtomics {
    /// It has none.
    None,
    /// It has the unsigned minimum and maximum, with no result.
    MinAndMax,
    /// It has all.
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Unchanged,
    Split,
    Locked,
}

fn wide_atomics(function: &Function) -> impl Iterator<Item = (Value, Space, AtomicOp)> {
    let body = if function.ops().contains(Op::Atomic) { function.body() } else { &[] };
    body.iter().filter_map(|&value| match function[value].immediate {
        Immediate::Atomic(space, op) if function.ty(value) == Type::I64 => Some((value, space, op)),
        _ => None,
    })
}

fn is_needed(function: &Function) -> bool {
    wide_atomics(function).next().is_some()
}

/// Whether a module has a 64-bit atomic outside images.
pub fn has_wide_atomics(module: &Module) -> bool {
    module.functions().any(is_needed)
}

fn choose_form(module: &Module, in_shared: bool, native: NativeAtomics) -> Form {
    let mut ops = Vec::new();
    let mut is_read = false;
    for function in module.functions().filter(|function| is_needed(function)) {
        let mut used = EntitySet::<Value>::new();
        for &operand in function.body().iter().flat_map(|&value| function.operands(value)) {
            used.insert(operand);
        }
        for (value, _, op) in wide_atomics(function).filter(|(_, space, _)| (*space == Space::Shared) == in_shared) {
            ops.push(op);
            is_read |= used.contains(value);
        }
    }
    let is_native = |op: &AtomicOp| native == NativeAtomics::MinAndMax && matches!(op, AtomicOp::UMin | AtomicOp::UMax);
    ops.dedup();
    match ops[..] {
        _ if native == NativeAtomics::All => Form::Unchanged,
        _ if !is_read && ops.iter().all(is_native) => Form::Unchanged,
        [AtomicOp::Add | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor] if !is_read => Form::Split,
        // A lock needs a vote, which these stages lack on many hosts. Such a host refuses what is left.
        _ if matches!(module.stage, Stage::Vertex | Stage::TessEval(_)) => Form::Unchanged,
        _ => Form::Locked,
    }
}

/// Replaces the 64-bit atomics that the host lacks in device memory and in shared memory. Returns whether the shader
/// then takes the device's lock.
pub fn lower_wide_atomics(
    module: &mut Module,
    b: &Builder,
    in_device: NativeAtomics,
    in_shared: NativeAtomics,
) -> Result<bool, Error> {
    let device = choose_form(module, false, in_device);
    let shared = choose_form(module, true, in_shared);
    let shared_lock = module.shared_bytes.next_multiple_of(4);
    change_functions(module, is_needed, |function, _| {
        rewrite(function, b, |r, value| {
            let Immediate::Atomic(space, op) = r.old[value].immediate else { return None };
            let form = if space == Space::Shared { shared } else { device };
            if r.old.ty(value) != Type::I64 || form == Form::Unchanged {
                return None;
            }
            let address = r.arg(value, 0);
            let operand = r.arg(value, 1);
            if form == Form::Split {
                return Some(by_words(b, space, op, address, operand));
            }
            let lock = if space == Space::Shared {
                (space, b.i32(shared_lock))
            } else {
                (Space::Host, root_address(b, root::LOCK))
            };
            Some(under_lock(b, lock, || {
                let access = Access { coherent: true, ..space.into() };
                let old = b.load(access, Type::I64, address);
                b.store(access, address, combine(b, op, old, operand, || r.arg(value, 2)));
                old
            }))
        });
    })?;
    if shared == Form::Locked {
        module.shared_bytes = shared_lock + 4;
        b.when(b.ieq(b.system(System::LocalIndex), 0), || b.store(Space::Shared, shared_lock, b.i32(0)));
        b.barrier();
        rewrite(&mut module.entry, b, |_, _| None);
    }
    if [device, shared].contains(&Form::Locked) {
        module.lane_use = module.lane_use.max(LaneUse::AnyWidth);
    }
    Ok(device == Form::Locked)
}

fn by_words(b: &Builder, space: Space, op: AtomicOp, address: Value, operand: Value) -> Value {
    let low = b.low(operand);
    let mut high = b.high(operand);
    let old = b.atomic(space, op, address, low);
    if op == AtomicOp::Add {
        high = b.iadd(high, b.bool_to_int(b.ult(b.iadd(old, low), low)));
    }
    b.atomic(space, op, b.iadd(address, 4), high)
}

/// The lanes of a warp leave together, by a vote. So the one that holds the lock never waits for the others, and no
/// compiler may move its release out of the loop.
fn under_lock(b: &Builder, (space, lock): (Space, Value), critical: impl FnOnce() -> Value) -> Value {
    let scope = if space == Space::Shared { Scope::Group } else { Scope::Device };
    let state = b.variables(2);
    let is_done = state.nth(0);
    let result = state.nth(1);
    b.set(is_done, b.bool(false));
    b.set(result, b.i64(0));
    b.begin_loop();
    b.when(b.not(b.get(is_done, Type::Bool)), || {
        b.when(b.ieq(b.compare_swap(space, lock, b.i32(1), b.i32(0)), 0), || {
            b.fence(scope);
            b.set(result, critical());
            b.fence(scope);
            b.atomic(space, AtomicOp::Swap, lock, b.i32(0));
            b.set(is_done, b.bool(true));
        });
    });
    b.break_when(b.vote_all(b.get(is_done, Type::Bool)));
    b.continue_loop();
    b.end_loop();
    let old = b.get(result, Type::I64);
    b.release(state);
    old
}

fn combine(b: &Builder, op: AtomicOp, old: Value, operand: Value, expected: impl FnOnce() -> Value) -> Value {
    match op {
        AtomicOp::Add => b.iadd(old, operand),
        AtomicOp::UMin => b.umin(old, operand),
        AtomicOp::UMax => b.umax(old, operand),
        AtomicOp::SMin => b.smin(old, operand),
        AtomicOp::SMax => b.smax(old, operand),
        AtomicOp::And => b.and(old, operand),
        AtomicOp::Or => b.or(old, operand),
        AtomicOp::Xor => b.xor(old, operand),
        AtomicOp::Swap => operand,
        AtomicOp::CompareSwap => b.select(b.ieq(old, expected()), operand, old),
    }
}
