//! What geometry shaders emit.

use shaderlift_ir::{Immediate, Op, Primitive, Slot, Stage, Type, Value};

use super::{Lifted, Lifter};
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::header::{address, vertex_slot};

impl Lifter<'_> {
    /// OUT. Its registers only tell the hardware where the next vertex goes.
    pub(super) fn emit(&mut self, i: &Instruction) -> Lifted {
        let b = self.b;
        let mode = i.get(Field::Mode);
        if !matches!(self.module.stage, Stage::Geometry(_)) {
            return Err("only a geometry shader emits vertices");
        }
        let stream = self.integer(i, Src::B);
        if mode != 0 && !self.shader.header.is_passthrough() {
            if self.known(stream) != Some(0) {
                self.lose("only vertex stream 0 is kept; the others serve transform feedback alone");
            }
            b.when(b.ieq(stream, 0), || {
                for (bit, op) in [(1, Op::EmitVertex), (2, Op::EndPrimitive)] {
                    if mode & bit != 0 {
                        b.inst(op, Type::Void, Immediate::Index(0), &[]);
                    }
                }
            });
        }
        self.set_result(i, b.i32(0));
        Ok(())
    }

    /// ISBERD of the vertex map. The index is the vertex's number, since the primitive's own number reads as 0.
    pub fn vertex_handle(&mut self, i: &Instruction) -> Lifted {
        if i.flag(Field::Mode) || i.flag(Field::Output) {
            return Err("only the vertex map of this stage's memory can be read");
        }
        self.set_result(i, self.attribute_operand(i));
        Ok(())
    }

    pub(super) fn set_viewport_mask(&mut self, mask: Value) {
        let b = self.b;
        // A passthrough shader drops its primitive itself, so a mask of 0 or 1 needs none on the host.
        let is_first_or_dropped = b.upper_bound(mask) <= 1 && self.shader.header.is_passthrough();
        b.output(Slot::ViewportMask, if is_first_or_dropped { b.i32(1) } else { mask });
        b.set(self.viewport_mask, mask);
        self.module.has_viewport_mask = true;
    }

    /// A passthrough shader ends by emitting its input, less the adjacent vertices. What it stored holds for all.
    pub(super) fn pass_through(&mut self, input: Primitive) {
        let b = self.b;
        let header = self.shader.header;
        let vertices: &[u32] = match input {
            Primitive::Points => &[0],
            Primitive::Lines => &[0, 1],
            Primitive::Triangles => &[0, 1, 2],
            Primitive::LinesAdjacency => &[1, 2],
            Primitive::TrianglesAdjacency => &[0, 2, 4],
        };
        let is_passed = |at: u32| match self.shader.program.launch.passthrough {
            Some(words) => words[at as usize / 128] >> (at / 4 % 32) & 1 != 0,
            None => (address::POSITION..address::GENERIC).contains(&at) || header.reads(at) && !header.writes(at),
        };
        b.when(b.ine(b.get(self.viewport_mask, Type::I32), 0), || {
            for &vertex in vertices {
                for slot in
                    (address::POINT_SIZE..address::END).step_by(4).filter(|&at| is_passed(at)).filter_map(vertex_slot)
                {
                    b.output(slot, b.input(slot, Type::F32, Some(b.i32(vertex))));
                }
                b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
            }
        });
    }
}
