//! Guests count a thread that has exited as arrived at every later barrier. Neither Vulkan nor Metal promises that, so
//! here such a thread skips from barrier to barrier, and returns behind the last.
//!
//! Only barriers outside all control flow can be attended like this. For the others, GPUs are relied on to count as the
//! guest does.

use std::ops::Range;

use cranelift_entity::EntityRef;
use shaderlift_ir::{Builder, Function, Module, Op, Rewriter, Stage, Type, Value, rewrite_stepping};

pub fn defer_exits_past_barriers(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !matches!(module.stage, Stage::Compute { .. })
        || module.meshing.is_some()
        || !function.ops().contains(Op::Barrier)
    {
        return;
    }
    let stretches = stretches(function);
    if stretches.is_empty() {
        return;
    }
    let body: Vec<(Value, Op)> = function.body().iter().map(|&value| (value, function[value].op)).collect();
    let escapes = escapes(function, &stretches);
    let alive = b.variables(1);
    let carriers = b.variables(escapes.len());
    let has_exited = || b.not(b.get(alive, Type::Bool));
    b.set(alive, b.bool(true));
    rewrite_stepping(&mut module.entry, b, |r| {
        let mut done = 0;
        let mut defined = 0;
        // An exit adds a way out of each loop around it, past which the loop's values come through variables.
        let end_loop = |r: &mut Rewriter, own: Range<usize>| {
            for (index, old) in own.map(|index| (index, body[escapes[index]].0)) {
                r.rebind(old, b.get(carriers.nth(index), r.ty(old)));
            }
        };
        for stretch in stretches {
            for &(value, _) in &body[done..stretch.start] {
                r.step(value);
            }
            let mut loops = vec![defined];
            done = stretch.end;
            // A loop that runs once gives an exiting thread something to break out of.
            b.begin_loop();
            b.break_when(has_exited());
            for (position, &(value, op)) in stretch.clone().zip(&body[stretch]) {
                match op {
                    Op::Return => {
                        b.set(alive, b.bool(false));
                        b.break_loop();
                    }
                    Op::EndLoop => {
                        r.step(value);
                        b.break_when(has_exited());
                        end_loop(r, loops.pop().unwrap_or(defined)..defined);
                    }
                    _ => r.step(value),
                }
                loops.extend((op == Op::Loop).then_some(defined));
                if escapes.get(defined) == Some(&position) {
                    b.set(carriers.nth(defined), r.value(value));
                    defined += 1;
                }
            }
            b.break_loop();
            b.end_loop();
            end_loop(r, loops[0]..defined);
        }
        r.step(body[done].0);
        b.when(has_exited(), || b.ret());
        for &(value, _) in &body[done + 1..] {
            r.step(value);
        }
    });
}

/// The positions that lead up to each outermost barrier, from the first construct that a thread may exit in.
fn stretches(function: &Function) -> Vec<Range<usize>> {
    let mut stretches = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    let mut may_have_exited = false;
    for (position, &value) in function.body().iter().enumerate() {
        match function[value].op {
            Op::If | Op::Loop if depth == 0 && !may_have_exited => (depth, start) = (1, position),
            Op::If | Op::Loop => depth += 1,
            Op::EndIf | Op::EndLoop => depth -= 1,
            Op::Return => may_have_exited = true,
            Op::Barrier if depth == 0 && may_have_exited => {
                stretches.push(start..position);
                start = position + 1;
            }
            _ => {}
        }
    }
    stretches
}

/// The positions, in order, of the values that are used behind their innermost loop or their stretch.
fn escapes(function: &Function, stretches: &[Range<usize>]) -> Vec<usize> {
    let body = function.body();
    let mut last_uses = vec![0; function.value_count()];
    for (position, &value) in body.iter().enumerate() {
        for operand in function.operands(value) {
            last_uses[operand.index()] = position;
        }
    }
    let mut escapes = Vec::new();
    for stretch in stretches.iter().rev() {
        let mut ends = vec![stretch.end];
        for position in stretch.clone().rev() {
            match function[body[position]].op {
                Op::EndLoop => ends.push(position),
                Op::Loop => _ = ends.pop(),
                _ if ends.last().is_some_and(|&end| last_uses[body[position].index()] > end) => escapes.push(position),
                _ => {}
            }
        }
    }
    escapes.reverse();
    escapes
}
