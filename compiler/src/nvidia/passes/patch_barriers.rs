//! Puts back the barriers of tessellation control.
//!
//! A patch's invocations share a warp and run in step, so `barrier()` leaves no instruction. Source languages allow
//! it only outside all control flow. So one goes before each outermost statement that reads what another invocation
//! may have written since the last, or that writes what another may have read.

use rustc_hash::FxHashSet;
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, Stage, System, Value, rewrite_inserting};

#[derive(Clone, Copy, Default)]
struct Accesses {
    writes: bool,
    reads_others: bool,
}

/// The first instruction of each outermost statement that needs a barrier.
fn places(function: &Function) -> FxHashSet<Value> {
    let mut places = FxHashSet::default();
    let mut unordered = Accesses::default();
    let mut depth = 0u32;
    let mut first = None;
    let mut statement = Accesses::default();
    for &value in function.body() {
        let start = *first.get_or_insert(value);
        match function[value].op {
            Op::If | Op::Loop => depth += 1,
            Op::EndIf | Op::EndLoop => depth -= 1,
            Op::Barrier if depth == 0 => unordered = Accesses::default(),
            Op::Output => statement.writes = true,
            Op::LoadOutput => {
                let is_own = |&vertex: &Value| function[vertex].immediate == Immediate::System(System::Invocation);
                statement.reads_others |= !function.operands(value).first().is_some_and(is_own);
            }
            _ => {}
        }
        if depth == 0 {
            if statement.reads_others && unordered.writes || statement.writes && unordered.reads_others {
                places.insert(start);
                unordered = Accesses::default();
            }
            unordered.writes |= statement.writes;
            unordered.reads_others |= statement.reads_others;
            (first, statement) = (None, Accesses::default());
        }
    }
    places
}

pub(crate) fn restore_patch_barriers(module: &mut Module, b: &Builder) {
    if !matches!(module.stage, Stage::TessControl { .. }) || !module.entry.ops().contains(Op::LoadOutput) {
        return;
    }
    let places = places(&module.entry);
    if !places.is_empty() {
        rewrite_inserting(&mut module.entry, b, |value| {
            if places.contains(&value) {
                b.barrier();
            }
        });
    }
}
