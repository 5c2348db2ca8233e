//! Task and mesh shaders: their payload, their arrays of outputs and their execution modes.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, ExecutionModel, Op as S, StorageClass};
use shaderlift_host::reflection::Features;
use shaderlift_ir::{Inst, Meshing, Op, Primitive, Slot, Type};

use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, Key, LocationKind, NO_ID, Writer};

const PAYLOAD: StorageClass = StorageClass::TaskPayloadWorkgroupEXT;

pub(crate) fn declare_modes(w: &mut Writer, meshing: Meshing, entry: Id) -> ExecutionModel {
    w.require(Capability::MeshShadingEXT);
    let Meshing::Mesh { topology, max_vertices, max_primitives, .. } = meshing else {
        w.features |= Features::TASK;
        return ExecutionModel::TaskEXT;
    };
    let topology = match topology {
        Primitive::Points => Mode::OutputPoints,
        Primitive::Lines | Primitive::LinesAdjacency => Mode::OutputLinesEXT,
        Primitive::Triangles | Primitive::TrianglesAdjacency => Mode::OutputTrianglesEXT,
    };
    w.modes.op(S::ExecutionMode, [entry, topology as u32]);
    w.modes.op(S::ExecutionMode, [entry, Mode::OutputVertices as u32, max_vertices]);
    w.modes.op(S::ExecutionMode, [entry, Mode::OutputPrimitivesEXT as u32, max_primitives]);
    ExecutionModel::MeshEXT
}

/// An array of outputs, one for each vertex or primitive.
struct OutputArray {
    builtin: Option<BuiltIn>,
    location: u8,
    ty: Id,
    count: u32,
    is_per_primitive: bool,
}

impl Lowering<'_> {
    pub fn meshing(&mut self, inst: &Inst) -> LowerResult {
        let meshing = self.module.meshing.ok_or("a task or mesh instruction in another stage")?;
        let first = self.arg(inst, 0);
        let word = self.w.ty(Type::I32);
        match (inst.op, meshing) {
            (Op::LoadPayload | Op::StorePayload, _) => {
                let payload = self.payload(meshing);
                let pointer = self.w.access_chain(PAYLOAD, word, payload, &[first]);
                if inst.op == Op::LoadPayload {
                    return Ok(self.w.op(S::Load, word, [pointer]));
                }
                let value = self.arg(inst, 1);
                self.w.code.op(S::Store, [pointer, value]);
            }
            (Op::LaunchMeshes, Meshing::Task { .. }) => {
                let one = self.w.u32(1);
                let payload = self.payload(meshing);
                let after = self.w.id();
                self.w.code.op(S::EmitMeshTasksEXT, [first, one, one, payload]);
                // That ends the block, and only the function's return follows.
                self.w.code.op(S::Label, [after]);
            }
            (Op::SetMeshSize, Meshing::Mesh { .. }) => {
                let primitives = self.arg(inst, 1);
                self.w.code.op(S::SetMeshOutputsEXT, [first, primitives]);
            }
            (_, Meshing::Mesh { topology, max_vertices, max_primitives, .. }) => {
                let is_per_primitive = inst.op != Op::VertexOutput;
                let count = if is_per_primitive { max_primitives } else { max_vertices };
                self.mesh_output(
                    inst,
                    topology,
                    OutputArray { builtin: None, location: 0, ty: word, count, is_per_primitive },
                )?;
            }
            _ => return Err("a mesh's output in a task shader"),
        }
        Ok(NO_ID)
    }

    fn payload(&mut self, meshing: Meshing) -> Id {
        let (Meshing::Task { payload_bytes } | Meshing::Mesh { payload_bytes, .. }) = meshing;
        self.w.get_or_declare(Key::Payload, |w| {
            let word = w.ty(Type::I32);
            let words = w.array(word, (payload_bytes / 4).max(1));
            w.variable(PAYLOAD, words, None)
        })
    }

    fn mesh_output(&mut self, inst: &Inst, topology: Primitive, mut outputs: OutputArray) -> LowerResult<()> {
        let word = self.w.ty(Type::I32);
        let float = self.w.ty(Type::F32);
        let vector = self.w.ty(Type::F32x4);
        let clip_distances = self.reflection.interface.clip_distance_count();
        let (builtin, ty, component) = match (inst.op, inst.slot(), topology.vertices()) {
            (Op::PrimitiveIndices, _, 1) => (Some(BuiltIn::PrimitivePointIndicesEXT), word, None),
            (Op::PrimitiveIndices, _, 2) => (Some(BuiltIn::PrimitiveLineIndicesEXT), self.w.vector(word, 2), None),
            (Op::PrimitiveIndices, ..) => (Some(BuiltIn::PrimitiveTriangleIndicesEXT), self.w.vector(word, 3), None),
            (Op::CullPrimitive, ..) => (Some(BuiltIn::CullPrimitiveEXT), self.w.ty(Type::Bool), None),
            (_, Some(Slot::Generic(place)), _) => {
                outputs.location = place / 4;
                (None, vector, Some(place % 4))
            }
            (Op::VertexOutput, Some(Slot::Position(axis)), _) => (Some(BuiltIn::Position), vector, Some(axis)),
            (Op::VertexOutput, Some(Slot::PointSize), _) => (Some(BuiltIn::PointSize), float, None),
            (Op::VertexOutput, Some(Slot::ClipDistance(index)), _) => {
                self.w.require(Capability::ClipDistance);
                (Some(BuiltIn::ClipDistance), self.w.array(float, clip_distances), Some(index))
            }
            (Op::PrimitiveOutput, Some(Slot::Layer), _) => (Some(BuiltIn::Layer), word, None),
            (Op::PrimitiveOutput, Some(Slot::Viewport), _) => (Some(BuiltIn::ViewportIndex), word, None),
            (Op::PrimitiveOutput, Some(Slot::PrimitiveId), _) => (Some(BuiltIn::PrimitiveId), word, None),
            _ => return Err("this output of a mesh"),
        };
        outputs.builtin = builtin;
        outputs.ty = ty;
        let variable = self.output_array(&outputs, inst.op);
        let element = self.arg(inst, 0);
        let stored = if component.is_some() { float } else { ty };
        let value = match (inst.op, self.arg(inst, 1)) {
            (Op::PrimitiveIndices, indices) if ty == word => self.w.op(S::CompositeExtract, word, [indices, 0]),
            (Op::PrimitiveIndices, indices) => {
                self.w.op_list(S::VectorShuffle, ty, &[indices, indices, 0, 1, 2][..2 + topology.vertices() as usize])
            }
            _ => self.value_as(inst.arg(1), stored),
        };
        let path: &[Id] = match component {
            Some(component) => &[element, self.w.u32(component.into())],
            None => &[element],
        };
        let pointer = self.w.access_chain(StorageClass::Output, stored, variable, path);
        self.w.code.op(S::Store, [pointer, value]);
        Ok(())
    }

    fn output_array(&mut self, outputs: &OutputArray, op: Op) -> Id {
        let class = StorageClass::Output;
        let key = match outputs.builtin {
            Some(builtin) => Key::Builtin(builtin, class),
            None if outputs.is_per_primitive => Key::Location(class, outputs.location, LocationKind::Primitive),
            None => Key::Location(class, outputs.location, LocationKind::Vertex),
        };
        self.w.get_or_declare(key, |w| {
            let array = w.array(outputs.ty, outputs.count);
            let variable = w.variable(class, array, None);
            match outputs.builtin {
                Some(builtin) => w.decorate_with(variable, Decoration::BuiltIn, builtin as u32),
                None => w.decorate_with(variable, Decoration::Location, outputs.location.into()),
            }
            if outputs.builtin == Some(BuiltIn::Position) {
                w.decorate(variable, Decoration::Invariant);
            }
            if outputs.is_per_primitive && op != Op::PrimitiveIndices {
                w.decorate(variable, Decoration::PerPrimitiveEXT);
            }
            variable
        })
    }
}
