//! Drops a staged mesh shader's culled primitives without the host's flag for that, on which lavapipe's compiler fails.
//!
//! A culled triangle gets one vertex at all its corners. A point or a line may still show then, so it gets a spare vertex
//! that lies outside the view. Each primitive's flag must follow its indices, in one straight run of code.

use shaderlift_ir::{Builder, Immediate, Meshing, Module, Op, Primitive, Slot, Type, Value, rewrite};

use crate::support::epilogue::slots_of;

/// A position that every host clips.
pub(super) const OUT_OF_VIEW: [f64; 4] = [0.0, 0.0, 0.0, -1.0];

/// How many vertices a mesh gains.
pub(super) fn spare_vertices(topology: Primitive) -> u32 {
    (topology != Primitive::Triangles).into()
}

pub(super) fn cull_by_indices(module: &mut Module, b: &Builder) {
    let Some(Meshing::Mesh { topology, max_vertices, .. }) = &mut module.meshing else { return };
    let added = spare_vertices(*topology);
    let spare = b.i32(*max_vertices);
    *max_vertices += added;

    let effect = |op: Op, immediate: Immediate, operands: [Value; 2]| b.inst(op, Type::Void, immediate, &operands);
    let slots = slots_of(&module.entry, Op::VertexOutput);
    let mut last_indices = None;
    rewrite(&mut module.entry, b, |r, value| match r.old[value].op {
        Op::SetMeshSize => {
            Some(effect(Op::SetMeshSize, Immediate::None, [b.iadd(r.arg(value, 0), added), r.arg(value, 1)]))
        }
        Op::PrimitiveIndices => Some(*last_indices.insert(r.arg(value, 1))),
        Op::CullPrimitive => {
            let indices = last_indices.take()?;
            let [number, is_culled] = [0, 1].map(|operand| r.arg(value, operand));
            b.when(b.and(added != 0, b.ieq(number, 0)), || {
                // Metal takes a vertex only whole.
                for &slot in &slots {
                    let number = if let Slot::Position(axis) = slot { OUT_OF_VIEW[usize::from(axis)] } else { 1.0 };
                    effect(Op::VertexOutput, Immediate::Slot(slot), [spare, b.float(Type::F32, number)]);
                }
            });
            let hidden = if added != 0 { spare } else { b.i32(0) };
            let corners = [0, 1, 2, 0].map(|corner| b.select(is_culled, hidden, b.element(indices, corner)));
            Some(effect(Op::PrimitiveIndices, Immediate::None, [number, b.vector(&corners)]))
        }
        _ => None,
    });
}
