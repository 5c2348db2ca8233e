//! Object and mesh functions, which are Metal's task and mesh shaders.
//!
//! The IR writes a vertex or a primitive one word at a time, and Metal takes it whole. So the words go to a struct of
//! the thread's own, which is handed over after the last of them:
//!
//! ```text
//! out.position.x = v1;
//! out.position.y = -v2;
//! exported.set_vertex(v0, out);
//! ```

use shaderlift_ir::{Inst, Meshing, Module, Op, OpSet, Slot, Value};

use crate::context::ImplicitParam;
use crate::function::{PrintResult, Printer};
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

/// The slots that are written of a mesh's vertices, or of its primitives. The flag that culls has no slot.
#[derive(Default)]
pub(crate) struct Element {
    /// The slots of the one that is being written.
    present: Vec<Option<Slot>>,
    /// The slots of the first one. Every other must have the same, since they all pass through one struct.
    first: Option<Vec<Option<Slot>>>,
}

/// Returns whether a mesh's primitives have outputs of their own.
pub(crate) fn has_faces(module: &Module) -> bool {
    module.entry.ops().meets(PRIMITIVE_WRITES)
}

pub(crate) fn write_mesh_type(module: &Module, out: &mut Text) {
    if let Some(Meshing::Mesh { topology, max_vertices, max_primitives, .. }) = module.meshing {
        put!(out, "using Mesh = mesh<Out, ", if has_faces(module) { "Face, " } else { "void, " }, max_vertices, ", ");
        let topology = match topology.vertices() {
            1 => "point",
            2 => "line",
            _ => "triangle",
        };
        put!(out, max_primitives, ", topology::", topology, ">;\n\n");
    }
}

impl Printer<'_, '_> {
    pub fn load_payload(&mut self, value: Value) {
        let is_task = matches!(self.file.module.meshing, Some(Meshing::Task { .. }));
        put!(
            self.out,
            self.context.params.require(if is_task { ImplicitParam::Payload } else { ImplicitParam::ReceivedPayload })
        );
        self.write_template("[{0}].bits", value);
    }

    pub fn mesh_effect(&mut self, position: usize, value: Value, inst: &Inst) -> PrintResult {
        let (param, template) = match (inst.op, self.file.module.meshing.filter(|_| self.is_entry())) {
            (Op::StorePayload, Some(Meshing::Task { .. })) => (ImplicitParam::Payload, "[{0}].bits = {1};\n"),
            (Op::LaunchMeshes, Some(Meshing::Task { .. })) => {
                (ImplicitParam::MeshGrid, ".set_threadgroups_per_grid(uint3({0}, 1u, 1u));\n")
            }
            (Op::SetMeshSize, Some(Meshing::Mesh { .. })) => (ImplicitParam::Mesh, ".set_primitive_count({1});\n"),
            (Op::PrimitiveIndices, Some(Meshing::Mesh { topology, .. })) => {
                for (corner, component) in (0..topology.vertices()).zip(COMPONENTS) {
                    self.out.indent(self.depth);
                    self.write_template("exported.set_index({0*} * ", value);
                    put!(self.out, topology.vertices(), "u + ", corner);
                    self.write_template("u, uchar({1.}", value);
                    put!(self.out, component, "));\n");
                }
                return Ok(());
            }
            (Op::VertexOutput | Op::PrimitiveOutput | Op::CullPrimitive, Some(Meshing::Mesh { .. })) => {
                return self.write_element(position, value, inst);
            }
            _ => return Err("this task or mesh instruction here"),
        };
        self.out.indent(self.depth);
        put!(self.out, self.context.params.require(param));
        self.write_template(template, value);
        Ok(())
    }

    /// Writes one word of a vertex or a primitive, and hands the struct over if no further word of it follows.
    fn write_element(&mut self, position: usize, value: Value, inst: &Inst) -> PrintResult {
        let function = self.function;
        let is_primitive = inst.op != Op::VertexOutput;
        if inst.op == Op::CullPrimitive {
            self.out.indent(self.depth);
            self.write_template("face.is_culled = {1};\n", value);
        } else {
            self.output(inst, if is_primitive { "face" } else { "out" }, inst.arg(1));
        }
        let element = if is_primitive { &mut self.context.mesh_primitive } else { &mut self.context.mesh_vertex };
        element.present.push(inst.slot());
        let writes = if is_primitive { PRIMITIVE_WRITES } else { OpSet::of(&[Op::VertexOutput]) };
        let rest = function.body()[position + 1..].iter().map(|&later| &function[later]);
        let next = rest.take_while(|later| !later.op.is_control()).find(|later| writes.contains(later.op));
        if next.is_some_and(|next| next.arg(0) == inst.arg(0)) {
            return Ok(());
        }
        let mut written = std::mem::take(&mut element.present);
        written.sort_unstable();
        written.dedup();
        let first = element.first.get_or_insert_with(|| written.clone());
        if *first != written {
            return Err("a mesh's vertex or primitive that is written in pieces");
        }
        self.out.indent(self.depth);
        let template =
            if is_primitive { "exported.set_primitive({0}, face);\n" } else { "exported.set_vertex({0}, out);\n" };
        self.write_template(template, value);
        Ok(())
    }
}
