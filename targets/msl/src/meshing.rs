//! Object and mesh functions.
//!
//! The IR writes a vertex or primitive a word at a time, and Metal takes it whole. So the words go to a struct of the
//! thread's own, which is handed over behind the last of them.

use shaderlift_ir::{Inst, Meshing, Module, Op, OpSet, Slot, Value};

use crate::context::Given;
use crate::function::{Printed, Printer};
use crate::text::{COMPONENTS, Text, put};

const PRIMITIVE_WRITES: OpSet = OpSet::of(&[Op::PrimitiveOutput, Op::CullPrimitive]);
pub(crate) const EFFECTS: OpSet = {
    use Op::*;
    OpSet::of(&[
        StorePayload,
        LaunchMeshes,
        SetMeshSize,
        VertexOutput,
        PrimitiveOutput,
        PrimitiveIndices,
        CullPrimitive,
    ])
};

/// What is written of one vertex or primitive. The flag that culls has no slot.
#[derive(Default)]
pub(crate) struct Element {
    present: Vec<Option<Slot>>,
    /// The same of the first, which every other must match.
    first: Option<Vec<Option<Slot>>>,
}

/// Whether a mesh's primitives have outputs of their own.
pub(crate) fn has_faces(module: &Module) -> bool {
    module.entry.ops().meets(PRIMITIVE_WRITES)
}

pub(crate) fn write_mesh_type(module: &Module, out: &mut Text) {
    if let Some(Meshing::Mesh { topology, max_vertices, max_primitives, .. }) = module.meshing {
        put!(out, "using Mesh = mesh<Out, ", if has_faces(module) { "Face, " } else { "void, " }, max_vertices, ", ");
        let topology = ["point", "line", "triangle"][topology.vertices().min(3) as usize - 1];
        put!(out, max_primitives, ", topology::", topology, ">;\n\n");
    }
}

impl Printer<'_, '_> {
    pub fn load_payload(&mut self, value: Value) {
        let is_task = matches!(self.file.module.meshing, Some(Meshing::Task { .. }));
        put!(self.out, self.context.givens.take(if is_task { Given::Payload } else { Given::ReceivedPayload }));
        self.fill("[{0}].bits", value);
    }

    pub fn mesh_effect(&mut self, at: usize, value: Value, inst: &Inst) -> Printed {
        let (given, form) = match (inst.op, self.file.module.meshing.filter(|_| self.is_entry())) {
            (Op::StorePayload, Some(Meshing::Task { .. })) => (Given::Payload, "[{0}].bits = {1};\n"),
            (Op::LaunchMeshes, Some(Meshing::Task { .. })) => {
                (Given::MeshGrid, ".set_threadgroups_per_grid(uint3({0}, 1u, 1u));\n")
            }
            (Op::SetMeshSize, Some(Meshing::Mesh { .. })) => (Given::Mesh, ".set_primitive_count({1});\n"),
            (Op::PrimitiveIndices, Some(Meshing::Mesh { topology, .. })) => {
                for (corner, component) in (0..topology.vertices()).zip(COMPONENTS) {
                    self.out.indent(self.depth);
                    self.fill("exported.set_index({0*} * ", value);
                    put!(self.out, topology.vertices(), "u + ", corner);
                    self.fill("u, uchar({1.}", value);
                    put!(self.out, component, "));\n");
                }
                return Ok(());
            }
            (Op::VertexOutput | Op::PrimitiveOutput | Op::CullPrimitive, Some(Meshing::Mesh { .. })) => {
                return self.write_element(at, value, inst);
            }
            _ => return Err("this task or mesh instruction here"),
        };
        self.out.indent(self.depth);
        put!(self.out, self.context.givens.take(given));
        self.fill(form, value);
        Ok(())
    }

    fn write_element(&mut self, at: usize, value: Value, inst: &Inst) -> Printed {
        let function = self.function;
        let is_primitive = inst.op != Op::VertexOutput;
        if inst.op == Op::CullPrimitive {
            self.out.indent(self.depth);
            self.fill("face.is_culled = {1};\n", value);
        } else {
            self.output(inst, if is_primitive { "face" } else { "out" }, inst.arg(1));
        }
        let element = &mut self.context.elements[usize::from(is_primitive)];
        element.present.push(inst.slot());
        let writes = if is_primitive { PRIMITIVE_WRITES } else { OpSet::of(&[Op::VertexOutput]) };
        let rest = function.body()[at + 1..].iter().map(|&later| &function[later]);
        let next = rest.take_while(|later| !later.op.is_control()).find(|later| writes.contains(later.op));
        if next.is_some_and(|next| next.arg(0) == inst.arg(0)) {
            return Ok(());
        }
        let mut written = std::mem::take(&mut element.present);
        written.sort_unstable();
        written.dedup();
        if *element.first.get_or_insert_with(|| written.clone()) != written {
            return Err("a mesh's vertex or primitive that is written in pieces");
        }
        self.out.indent(self.depth);
        let form =
            if is_primitive { "exported.set_primitive({0}, face);\n" } else { "exported.set_vertex({0}, out);\n" };
        self.fill(form, value);
        Ok(())
    }
}
