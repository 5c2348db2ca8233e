//! A fragment's weights in its triangle, and its inputs at each of the three vertices.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as S, StorageClass};
use shaderlift_ir::{Inst, Op, Slot, Type};

use crate::function::{LowerResult, Lowering};
use crate::writer::{Key, LocationKind};

impl Lowering<'_> {
    pub fn barycentric(&mut self, inst: &Inst) -> LowerResult {
        self.w.require(Capability::FragmentBarycentricKHR);
        if inst.op != Op::InputOfVertex {
            let builtin = if inst.op == Op::Barycentric { BuiltIn::BaryCoordKHR } else { BuiltIn::BaryCoordNoPerspKHR };
            return Ok(self.load_builtin(builtin, Type::F32, 3, inst.index() as u32));
        }
        let Some(Slot::Generic(word)) = inst.slot() else { return Err("a built-in at one of a fragment's vertices") };
        let is_interpolated = |&value| {
            self.function[value].op != Op::InputOfVertex
                && matches!(self.function[value].slot(), Some(Slot::Generic(other)) if other / 4 == word / 4)
        };
        let mut is_also_interpolated = false;
        let variable =
            self.w.get_or_declare(Key::Location(StorageClass::Input, word / 4, LocationKind::Corners), |w| {
                // This walks the whole function, so it is done only once for each location.
                is_also_interpolated = self.function.body().iter().any(is_interpolated);
                let vector = w.ty(Type::F32x4);
                let vertices = w.array(vector, 3);
                let variable = w.variable(StorageClass::Input, vertices, None);
                w.decorate_with(variable, Decoration::Location, (word / 4).into());
                w.decorate(variable, Decoration::PerVertexKHR);
                variable
            });
        if is_also_interpolated {
            return Err("an input that is both interpolated and read at the vertices");
        }
        let float = self.w.ty(Type::F32);
        let path = [self.arg(inst, 0), self.w.u32((word % 4).into())];
        let pointer = self.w.access_chain(StorageClass::Input, float, variable, &path);
        Ok(self.w.op(S::Load, float, [pointer]))
    }
}
