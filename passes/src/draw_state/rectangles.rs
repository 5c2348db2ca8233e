//! Draws RDNA2's lists of rectangles, which no host has.
//!
//! The guest gives three corners of each rectangle, and its rasteriser adds the fourth. Here the host draws six vertices
//! for each three, as a list of triangles without indices. Each of them runs the shader for all three corners:
//!
//! ```text
//! c───a      The first triangle is the guest's own. `c` is its corner that faces its longest side.
//! │ ╱ │      The second is a, d, b, where each output of d is a + b - c.
//! b───d
//! ```
//!
//! That is exact for whatever is interpolated. The second triangle takes its flat inputs from `a`.

use shaderlift_ir::analysis::Regions;
use shaderlift_ir::{Builder, Comparison, Immediate, Module, Op, Rewriter, Slot, System, Type, Value};

use crate::Error;
use crate::support::epilogue::{TrackedOutputs, append_epilogue, slots_of};
use crate::support::words::divide;

pub(crate) fn complete_rectangles(module: &mut Module, b: &Builder) -> Result<(), Error> {
    let function = &mut module.entry;
    let regions = Regions::of(function);
    if let Some(exit) = function.values_of(Op::Return).find(|&exit| regions.innermost_loop(exit).is_some()) {
        let reason = "a vertex shader that ends inside a loop cannot draw rectangles";
        return Err(Error::unsupported(reason).at(function[exit].offset));
    }

    let first = b.system(System::BaseVertex);
    let (rectangle, own) = divide(b, b.isub(b.system(System::VertexIndex), first), 6u32);
    let first_corner = b.iadd(first, b.imul(rectangle, 3));
    let slots = slots_of(function, Op::Output);
    let earlier = [0, 1].map(|_| TrackedOutputs::new(b, slots.clone()));

    let next_corner = b.variables(1);
    b.set(next_corner, b.i32(0));
    b.begin_loop();
    let corner = b.get(next_corner, Type::I32);
    let outputs = TrackedOutputs::new(b, slots);
    let run_as_corner = |r: &Rewriter, value: Value| match r.old[value].immediate {
        Immediate::System(System::VertexIndex) => Some(b.iadd(first_corner, corner)),
        _ => outputs.take(r, value),
    };
    append_epilogue(function, b, None, run_as_corner, || {
        b.break_when(b.ieq(corner, 2));
        earlier[0].copy(&earlier[1]);
        earlier[1].copy(&outputs);
        b.set(next_corner, b.iadd(corner, 1));
        b.end_loop();
        write_vertex(b, [&earlier[0], &earlier[1], &outputs], own);
    });
    Ok(())
}

/// Writes the outputs of one of a rectangle's six vertices.
fn write_vertex(b: &Builder, corners: [&TrackedOutputs; 3], own: Value) {
    let right_angle = corner_facing_longest_side(b, corners);
    let after = |corner: Value| b.select(b.ieq(corner, 2), 0, b.iadd(corner, 1));
    let [a, other] = [after(right_angle), after(after(right_angle))];
    let source = b.select(b.ult(own, 3), own, b.select(b.ieq(own, 3), a, other));
    let is_added = b.ieq(own, 4);

    for &slot in &corners[0].slots {
        if matches!(slot, Slot::Layer | Slot::Viewport) {
            b.output(slot, corners[0].get(slot, Type::I32));
            continue;
        }
        let [first, second, third] = corners.map(|corner| corner.get(slot, Type::I32));
        let at = |corner: Value| b.select(b.ieq(corner, 0), first, b.select(b.ieq(corner, 1), second, third));
        let float_at = |corner: Value| b.cast(at(corner), Type::F32);
        // Along a side of the rectangle most outputs do not change, and then the sum must not round.
        let sum = b.cast(b.fadd(b.fsub(float_at(a), float_at(right_angle)), float_at(other)), Type::I32);
        let added = b.select(b.ieq(at(other), at(right_angle)), at(a), sum);
        b.output(slot, b.cast(b.select(is_added, added, at(source)), Type::F32));
    }
}

fn corner_facing_longest_side(b: &Builder, corners: [&TrackedOutputs; 3]) -> Value {
    let [first, second, third] = [0, 1, 2].map(|facing| {
        let [from, to] = [1, 2].map(|step| corners[(facing + step) % 3]);
        let span =
            |axis: u8| b.fsub(to.get(Slot::Position(axis), Type::F32), from.get(Slot::Position(axis), Type::F32));
        let [across, down] = [0, 1].map(span);
        b.fadd(b.fmul(across, across), b.fmul(down, down))
    });
    let of_others = b.select(b.fcompare(Comparison::Gt, third, second), 2, 1);
    b.select(b.fcompare(Comparison::Gt, b.fmax(second, third), first), of_others, 0)
}
