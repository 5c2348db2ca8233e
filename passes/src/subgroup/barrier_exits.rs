//! Makes a thread that has exited attend the later barriers of its group.
//!
//! A guest counts such a thread as arrived. Neither Vulkan nor Metal promises that, so here it skips from barrier to
//! barrier, and returns after the last:
//!
//! ```text
//! if %c { return }            loop { if %c { alive = false; break }  A  break }
//! A                    =>     barrier
//! barrier                     if !alive { return }
//! B                           B
//! ```
//!
//! Only barriers outside all control flow are attended like this. For the others, GPUs are relied on to count as the guest
//! does.

use std::ops::Range;

use shaderlift_ir::analysis::{Regions, Uses};
use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Stage, Type, Value};

/// Defers the exits of a compute shader.
pub fn defer_exits_past_barriers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    let is_compute = matches!(module.stage, Stage::Compute { .. }) && module.meshing.is_none();
    if !is_compute || !function.ops().contains(Op::Barrier) {
        return;
    }
    let regions = Regions::of(function);
    let stretches = stretches(function, &regions);
    if stretches.is_empty() {
        return;
    }
    let body = function.body();
    let alive = b.variables(1);
    let has_exited = || b.not(b.get(alive, Type::Bool));
    b.set(alive, b.bool(true));
    let mut r = Rewriter::new(function, b);
    r.route_through_variables(&escaping_values(function, &regions, &stretches));

    let mut done = 0;
    for stretch in stretches {
        for &value in &body[done..stretch.start] {
            r.step(value);
        }
        done = stretch.end;
        // A loop that runs once gives an exiting thread something to break out of.
        b.begin_loop();
        b.break_when(has_exited());
        for &value in &body[stretch] {
            if function[value].op == Op::Return {
                b.set(alive, b.bool(false));
                b.break_loop();
            } else {
                r.step(value);
            }
            if function[value].op == Op::EndLoop {
                b.break_when(has_exited());
            }
        }
        b.break_loop();
        b.end_loop();
    }
    r.step(body[done]);
    b.when(has_exited(), || b.ret());
    for &value in &body[done + 1..] {
        r.step(value);
    }
    b.finish(&mut module.entry);
}

/// The positions that lead up to each outermost barrier, from the first construct that a thread may exit in.
fn stretches(function: &Function, regions: &Regions) -> Vec<Range<usize>> {
    let first_exit = function.values_of(Op::Return).next();
    let Some(mut start) = first_exit.and_then(|exit| regions.position(regions.statement(exit))) else { return vec![] };
    let outermost = function.values_of(Op::Barrier).filter(|&barrier| regions.is_outermost(barrier));
    let mut stretches = Vec::new();
    for barrier in outermost.filter_map(|barrier| regions.position(barrier)) {
        if barrier >= start {
            stretches.push(start..barrier);
            start = barrier + 1;
        }
    }
    stretches
}

/// The values that are used after their innermost loop or their stretch. An exit is a new way out of both.
fn escaping_values(function: &Function, regions: &Regions, stretches: &[Range<usize>]) -> Vec<Value> {
    let uses = Uses::of(function);
    let mut escaping = Vec::new();
    for stretch in stretches {
        for &value in &function.body()[stretch.clone()] {
            let end = regions.innermost_loop(value).map_or(stretch.end, |header| function.partner(header));
            if uses.reaches(value, end + 1) {
                escaping.push(value);
            }
        }
    }
    escaping
}
