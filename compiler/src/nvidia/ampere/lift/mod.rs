//! Lifts the instructions that only Ampere has, or that mean something else there.
//!
//! The uniform datapath needs nothing of its own: each lane computes the value that all of them share.

mod integer;
mod late;
mod matrix;
mod meshing;
mod warp;

pub(crate) use late::LateWrites;
pub(crate) use meshing::StageMemory;
use shaderlift_ir::{Rounding, Type};

use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Lifted, Lifter, rounding, truth_table};

impl Lifter<'_> {
    pub(crate) fn execute_ampere(&mut self, i: &Instruction) -> Lifted {
        use Opcode::*;
        let b = self.b;
        match i.opcode() {
            Iadd3 => self.add_three(i),
            Lea => self.effective_address(i),
            Imad if i.flag(Field::Long) || i.flag(Field::High) => self.multiply_long(i),
            Imad => self.multiply(i),
            Idp => self.dot_product(i),
            Isetp => self.compare(i),
            Lop3 => self.logic_with_predicate(i),
            Shf => self.ampere_funnel_shift(i),
            Sgxt | Bmsk => self.bit_width(i),
            Imnmx => {
                let x = self.integer(i, Src::A);
                let y = self.integer(i, Src::B);
                self.set_result(i, self.integer_extreme(i, i.flag(Field::Signed), x, y));
            }
            Iabs | Brev => {
                let value = self.integer(i, Src::B);
                self.set_result(i, if i.opcode() == Iabs { b.sabs(value) } else { b.bit_reverse(value) });
            }
            Fsel => {
                let then = self.float(i, Src::A, Type::F32);
                let otherwise = self.float(i, Src::B, Type::F32);
                self.set_result(i, b.select(self.predicate(i, Field::PredC), then, otherwise));
            }
            F2fp => self.pack_floats(i),
            F2ip => self.pack_bytes(i),
            Plop3 => self.predicate_logic(i),
            R2ur => {
                self.set_predicate(i, Field::PredDst, || b.bool(false));
                self.set_result(i, self.read_any(i.register(Field::RegA)));
            }
            Match => self.match_lanes(i),
            Redux => self.reduce(i),
            Hmma => self.multiply_half_matrices(i),
            Imma => return self.multiply_byte_matrices(i),
            Ldsm => return self.load_matrices(i),
            Movm => self.transpose_matrix(i),
            Isberd | Isbewr => {
                return match (i.opcode(), self.shader.stage_memory.as_ref()) {
                    (Isberd, None) => self.vertex_handle(i),
                    (Isberd, Some(memory)) => self.read_stage_memory(i, memory),
                    (_, Some(memory)) => self.write_stage_memory(i, memory),
                    (_, None) => Err("only task and mesh shaders write their stage's memory"),
                };
            }
            Ldtram => return self.load_vertex_values(i),
            // Only the code that closes a geometry shader's output reads it, and that code does nothing here.
            Lepc => self.set_result(i, b.i64(i.offset.into())),
            // A barrier's state is only ever moved back into a barrier.
            Bmov => self.set_result(i, b.i32(0)),
            // Lanes meet where the structured flow has them meet. The rest are hints about timing.
            Bssy | Bsync | Break | Warpsync | Yield | Nanosleep | Errbar | Atexit => {}
            _ => return Err("this instruction is not supported"),
        }
        Ok(())
    }

    fn predicate_logic(&mut self, i: &Instruction) {
        let inputs = [Field::PredA, Field::PredB, Field::PredC].map(|field| self.predicate(i, field));
        let first = i.get(Field::LutHigh) << 3 | i.get(Field::Lut);
        for (result, table) in [(Field::PredDst2, i.get(Field::Lut2)), (Field::PredDst, first)] {
            self.set_predicate(i, result, || truth_table(self.b, table as u8, inputs));
        }
    }

    /// F2FP. The second source goes low; above it goes the first, or one half of the third as it is.
    fn pack_floats(&mut self, i: &Instruction) {
        let b = self.b;
        let low = self.float(i, Src::B, Type::F32);
        let high = if i.flag(Field::Mode) {
            let kept = self.integer(i, Src::C);
            if i.flag(Field::High) { b.shr_u(kept, 16) } else { kept }
        } else {
            b.half_bits(b.fconvert(Type::F16, self.float(i, Src::A, Type::F32), rounding(i)))
        };
        self.set_result(i, b.or(b.half_bits(b.fconvert(Type::F16, low, rounding(i))), b.shl(high, 16)));
    }

    /// F2IP: two saturated bytes, the second source lowest, under the low half of the third.
    fn pack_bytes(&mut self, i: &Instruction) {
        let b = self.b;
        let [high, low] = [Src::A, Src::B].map(|src| {
            let value = self.source(i, src, Type::F32);
            let whole = if rounding(i) == Rounding::Zero { value } else { self.whole_number(value, rounding(i)) };
            b.umin(b.saturating_to_int(Type::I32, false, whole), 0xff)
        });
        let above = self.integer(i, Src::C);
        self.set_result(i, b.or(b.or(low, b.shl(high, 8)), b.shl(above, 16)));
    }
}
