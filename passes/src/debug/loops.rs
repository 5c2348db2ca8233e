//! Ends an invocation whose loop has gone round too often, so that a hang becomes a record.

use shaderlift_ir::{Builder, Meshing, Module, Op, Report, Type, rewrite_inserting};

use crate::Options;

pub fn cap_loops(module: &mut Module, b: &Builder, options: &Options) {
    let cap = options.debug.loop_cap;
    let function = &module.entry;
    if cap == 0 || !function.ops().contains(Op::Loop) {
        return;
    }
    let is_task = matches!(module.meshing, Some(Meshing::Task { .. }));
    let ops: Vec<Op> = function.body().iter().map(|&value| function[value].op).collect();
    let depths = ops.iter().scan(0, |depth, &op| {
        *depth = *depth + usize::from(op == Op::Loop) - usize::from(op == Op::EndLoop);
        Some(*depth)
    });
    let counters = b.variables(depths.clone().max().unwrap_or(0));
    let mut places = ops.iter().zip(depths);
    rewrite_inserting(&mut module.entry, b, |_| match places.next() {
        Some((Op::Loop, depth)) => b.set(counters.nth(depth - 1), b.i32(0)),
        Some((Op::Continue, depth)) => {
            let turns = b.iadd(b.get(counters.nth(depth - 1), Type::I32), 1);
            b.set(counters.nth(depth - 1), turns);
            // Leaving only the loop would send half-made addresses on to the code behind it.
            b.when(b.ule(cap, turns), || {
                b.report(Report::LoopCap, turns);
                if is_task {
                    b.inst(Op::LaunchMeshes, Type::Void, Default::default(), &[b.i32(0)]);
                }
                b.ret();
            });
        }
        _ => {}
    });
}
