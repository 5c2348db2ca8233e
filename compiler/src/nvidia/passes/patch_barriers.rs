//! Puts back the barriers of tessellation control.
//!
//! A patch's invocations share a warp and run in step, so `barrier()` leaves no instruction. Source languages allow
//! it only outside all control flow. So one goes before each outermost statement that reads what another invocation
//! may have written since the last, or that writes what another may have read.

use rustc_hash::FxHashSet;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Rewriter, Stage, System, Value};

#[derive(Clone, Copy, Default)]
struct Accesses {
    writes: bool,
    reads_others: bool,
}

pub(crate) fn restore_patch_barriers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !matches!(module.stage, Stage::TessControl { .. }) || !function.ops().contains(Op::LoadOutput) {
        return;
    }
    let sites = barrier_sites(function);
    if sites.is_empty() {
        return;
    }
    let mut r = Rewriter::new(function, b);
    for &value in function.body() {
        if sites.contains(&value) {
            b.at(function[value].offset);
            b.barrier();
        }
        r.step(value);
    }
    b.finish(&mut module.entry);
}

/// The first instruction of each outermost statement that needs a barrier.
fn barrier_sites(function: &Function) -> FxHashSet<Value> {
    let body = function.body();
    let mut sites = FxHashSet::default();
    let mut unordered = Accesses::default();
    let mut position = 0;
    while let Some(&first) = body.get(position) {
        let end = function.position_after(position);
        let statement = Accesses::of(function, &body[position..end]);
        let conflicts = (statement.reads_others && unordered.writes) || (statement.writes && unordered.reads_others);
        if conflicts {
            sites.insert(first);
        }
        if conflicts || function[first].op == Op::Barrier {
            unordered = Accesses::default();
        }
        unordered.writes |= statement.writes;
        unordered.reads_others |= statement.reads_others;
        position = end;
    }
    sites
}

impl Accesses {
    fn of(function: &Function, statement: &[Value]) -> Self {
        let is_own = |&vertex: &Value| function[vertex].immediate == Immediate::System(System::Invocation);
        let reads_others = |&value: &Value| {
            function[value].op == Op::LoadOutput && !function.operands(value).first().is_some_and(is_own)
        };
        Self {
            writes: statement.iter().any(|&value| function[value].op == Op::Output),
            reads_others: statement.iter().any(reads_others),
        }
    }
}
