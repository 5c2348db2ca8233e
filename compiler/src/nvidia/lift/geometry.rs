//! What geometry shaders emit.
//!
//! NVIDIA also has *passthrough* geometry shaders, which emit nothing themselves. They only choose a layer or a
//! viewport mask, and the hardware forwards their input. Hosts lack those, so the forwarding is spelt out at the exit.

use shaderlift_ir::{Immediate, Op, Primitive, Slot, Stage, Type, Value};

use super::{LiftResult, Lifter};
use crate::Error;
use crate::nvidia::attribute::{address, vertex_slot};
use crate::nvidia::encoding::modifiers::OutputMode;
use crate::nvidia::encoding::{Field, Instruction, Src};
use crate::nvidia::passes::stage_buffer;

impl Lifter<'_> {
    /// Lifts OUT. Its registers only tell the hardware where the next vertex goes.
    pub(super) fn emit(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        if !matches!(self.module.stage, Stage::Geometry(_)) {
            return Err(Error::invalid("only a geometry shader emits vertices"));
        }
        let ops: &[Op] = match inst.choice(Field::Mode) {
            OutputMode::Final => &[],
            OutputMode::Emit => &[Op::EmitVertex],
            OutputMode::Cut => &[Op::EndPrimitive],
            OutputMode::EmitThenCut => &[Op::EmitVertex, Op::EndPrimitive],
        };
        let stream = self.integer_source(inst, Src::B);
        if !ops.is_empty() && !self.shader.header.is_passthrough() {
            if self.known(stream) != Some(0) {
                self.record_loss("only vertex stream 0 is kept; the others serve transform feedback alone");
            }
            b.when(b.ieq(stream, 0), || {
                for &op in ops {
                    b.inst(op, Type::Void, Immediate::Index(0), &[]);
                }
            });
        }
        self.set_result(inst, b.i32(0));
        Ok(())
    }

    /// Lifts an ISBERD of the vertex map. The index is the vertex's number, since the primitive's own number reads as 0.
    pub fn vertex_handle(&mut self, inst: &Instruction) -> LiftResult {
        if inst.flag(Field::Output) && self.notes.writes_stage_buffer {
            let value = stage_buffer::header_byte(self.b, &self.shader.header, self.attribute_operand(inst));
            self.set_result(inst, value);
            return Ok(());
        }
        if inst.flag(Field::Mode) || inst.flag(Field::Output) {
            return Err(Error::unsupported("only the vertex map of this stage's memory can be read"));
        }
        self.set_result(inst, self.attribute_operand(inst));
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

    /// Ends a passthrough shader by emitting its input, less the adjacent vertices. What it stored holds for all of them.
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
            Some(bitmap) => {
                let attribute = at as usize / 4;
                bitmap[attribute / 32] & 1 << (attribute % 32) != 0
            }
            None => (address::POSITION..address::GENERIC).contains(&at) || header.reads(at) && !header.writes(at),
        };
        let addresses = (address::POINT_SIZE..address::END).step_by(4);
        let slots: Vec<Slot> = addresses.filter(|&at| is_passed(at)).filter_map(vertex_slot).collect();
        let has_viewport = b.ine(b.get(self.viewport_mask, Type::I32), 0);
        b.when(has_viewport, || {
            for &vertex in vertices {
                for &slot in &slots {
                    b.output(slot, b.input(slot, Type::F32, Some(b.i32(vertex))));
                }
                b.inst(Op::EmitVertex, Type::Void, Immediate::Index(0), &[]);
            }
        });
    }
}
