//! Drops a group's fence that stands beside a barrier, with nothing but arithmetic between them.
//!
//! A barrier orders the same accesses, so the fence adds nothing. Guests write both, and on a host the fence would wait for
//! all of device memory and make every buffer coherent.

use shaderlift_ir::{Builder, Immediate, Module, Op, Scope, Stage, Value, splice};

/// Drops the covered fences of a compute, task or mesh shader.
pub fn drop_covered_fences(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !matches!(module.stage, Stage::Compute { .. }) || !function.ops().contains(Op::Fence) {
        return;
    }
    let is_group_fence = |value: &Value| function[*value].immediate == Immediate::Scope(Scope::Group);
    let is_barrier = |value: &Value| function[*value].op == Op::Barrier;
    let stretches = function.body().split(|it| !(function[*it].op.is_pure() || is_barrier(it) || is_group_fence(it)));
    let with_barrier = stretches.filter(|stretch| stretch.iter().any(is_barrier));
    let covered: Vec<Value> = with_barrier.flatten().copied().filter(is_group_fence).collect();
    splice(&mut module.entry, b, &covered, |fence| fence);
}
