//! Ends an invocation whose loop has run for too many iterations, so that a hang becomes a record in the probe log.
//!
//! Each loop gets a counter, which is cleared on entry and tested at each `continue`.

use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Immediate, Meshing, Module, Op, Report, Rewriter, Type, Value};

use crate::Options;

/// Caps the loops of the entry function, if `loop_cap` is set.
pub fn cap_loops(module: &mut Module, b: &Builder, options: &Options) {
    let cap = options.debug.loop_cap;
    let function = &module.entry;
    if cap == 0 || !function.ops().contains(Op::Loop) {
        return;
    }
    let is_task = matches!(module.meshing, Some(Meshing::Task { .. }));
    let regions = Regions::of(function);
    let depth = |value: Value| regions.loops(value).count();
    // Loops at one depth share a counter.
    let counters = b.variables(function.values_of(Op::Loop).map(depth).max().unwrap_or(0) + 1);
    let mut r = Rewriter::new(function, b);
    for &value in function.body() {
        b.at(function[value].offset);
        match function[value].op {
            Op::Loop => b.set(counters.nth(depth(value)), b.i32(0)),
            Op::Continue => {
                let counter = counters.nth(depth(value) - 1);
                let iterations = b.iadd(b.get(counter, Type::I32), 1);
                b.set(counter, iterations);
                // Leaving only the loop would send half-made addresses on to the code after it.
                b.when(b.ule(cap, iterations), || {
                    b.report(Report::LoopCap, iterations);
                    if is_task {
                        b.inst(Op::LaunchMeshes, Type::Void, Immediate::None, &[b.i32(0)]);
                    }
                    b.ret();
                });
            }
            _ => {}
        }
        r.step(value);
    }
    b.finish(&mut module.entry);
}
