//! Lifts the instructions that only Ampere has, or that mean something else there.
//!
//! The uniform datapath needs nothing of its own: each lane computes the value that all of them share.

mod integer;
mod matrix;
mod mesh;
mod warp;

use shaderlift_ir::{Builder, Rounding, Type, Value};

use crate::Error;
use crate::nvidia::encoding::modifiers::IntegerSize;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{LiftResult, Lifter, truth_table};

/// PLOP3 keeps this many bits of its first truth table apart from the rest.
const LOW_TABLE_BITS: u32 = 3;
// The sign and the canonical NaN of both 16-bit float formats.
const NARROW_SIGN: u32 = 0x8000;
const NARROW_NAN: u32 = 0x7fff;

/// Rounds the bits of a single that is no NaN to bfloat16, which is its high half.
fn to_bfloat(b: &Builder, bits: Value, rounding: Rounding) -> Value {
    const LOW_HALF: u32 = 0xffff;
    let is_negative = b.slt(bits, 0);
    let bias = match rounding {
        // A tie carries only into an odd result.
        Rounding::Nearest => b.iadd(b.extract_u(bits, 16, 1), LOW_HALF / 2),
        Rounding::Zero => b.i32(0),
        Rounding::Down => b.select(is_negative, LOW_HALF, 0),
        Rounding::Up => b.select(is_negative, 0, LOW_HALF),
    };
    b.shr_u(b.iadd(bits, bias), 16)
}

impl Lifter<'_> {
    pub(crate) fn lift_ampere(&mut self, inst: &Instruction) -> LiftResult {
        use Opcode::*;
        let b = self.b;
        match inst.opcode() {
            Iadd3 => self.add_three(inst),
            Lea => self.effective_address(inst),
            Imad if inst.flag(Field::Long) || inst.flag(Field::High) => self.multiply_long(inst),
            Imad => self.multiply(inst),
            Idp => self.dot_product(inst),
            Isetp => self.compare(inst),
            Lop3 => self.logic_with_predicate(inst),
            Shf => self.ampere_funnel_shift(inst),
            Sgxt | Bmsk => self.bit_width(inst),
            Imnmx => {
                let x = self.integer_source(inst, Src::A);
                let y = self.integer_source(inst, Src::B);
                self.set_result(inst, self.integer_min_or_max(inst, inst.flag(Field::Signed), x, y));
            }
            Iabs | Brev => {
                let value = self.integer_source(inst, Src::B);
                self.set_result(inst, if inst.opcode() == Iabs { b.sabs(value) } else { b.bit_reverse(value) });
            }
            Fsel => {
                let then = self.float_source(inst, Src::A, Type::F32);
                let otherwise = self.float_source(inst, Src::B, Type::F32);
                self.set_result(inst, b.select(self.predicate(inst, Field::PredC), then, otherwise));
            }
            F2fp => self.pack_floats(inst),
            F2ip | I2ip => self.pack_bytes(inst),
            I2i => {
                let bits = inst.choice::<IntegerSize>(Field::DstSize).bits();
                let value = self.integer_source(inst, Src::B);
                self.set_result(inst, self.clamp_to_bits(value, true, bits, inst.flag(Field::DstSigned)));
            }
            Plop3 => self.predicate_logic(inst),
            R2ur => {
                self.set_predicate(inst, Field::PredDst, || b.bool(false));
                self.set_result(inst, self.read_any(inst.register(Field::RegA)));
            }
            Match => self.match_lanes(inst),
            Redux => self.reduce(inst),
            Hmma => self.multiply_half_matrices(inst),
            Imma => return self.multiply_byte_matrices(inst),
            Ldsm => return self.load_matrices(inst),
            Movm => self.transpose_matrix(inst),
            Isberd | Isbewr => {
                return match (inst.opcode(), self.shader.stage_memory.as_ref()) {
                    (Isberd, None) => self.vertex_handle(inst),
                    (Isberd, Some(memory)) => self.read_stage_memory(inst, memory),
                    (_, Some(memory)) => self.write_stage_memory(inst, memory),
                    (_, None) => Err(Error::invalid("only task and mesh shaders write their stage's memory")),
                };
            }
            Qspc => return self.query_space(inst),
            Ldgsts => return self.copy_to_shared(inst),
            // The test only lets a warp skip its outputs when all its vertices are off the screen, so "no" is always right.
            Csmtest => self.write_predicate(inst.predicate(Field::PredDst), b.bool(false)),
            Ldtram => return self.load_vertex_values(inst),
            // Only the code that closes a geometry shader's output reads it, and that code does nothing here.
            Lepc => self.set_result(inst, b.i64(inst.offset.into())),
            Bmov => return self.move_warp_state(inst),
            // Lanes meet where the structured flow has them meet. The rest are hints about timing.
            Bssy | Bsync | Break | Warpsync | Yield | Nanosleep | Errbar | Ldgdepbar | Atexit => {}
            _ => return Err(Error::unsupported("this instruction is not supported")),
        }
        Ok(())
    }

    /// Lifts PLOP3.
    fn predicate_logic(&mut self, inst: &Instruction) {
        let inputs = [Field::PredA, Field::PredB, Field::PredC].map(|field| self.predicate(inst, field));
        let first = inst.get(Field::LutHigh) << LOW_TABLE_BITS | inst.get(Field::Lut);
        for (result, table) in [(Field::PredDst2, inst.get(Field::Lut2)), (Field::PredDst, first)] {
            self.set_predicate(inst, result, || truth_table(self.b, table as u8, inputs));
        }
    }

    /// Lifts F2FP. The second source becomes the low half. The high half is the first, or a half of the third as it is.
    fn pack_floats(&mut self, inst: &Instruction) {
        let b = self.b;
        let low = self.narrow_float(inst, Src::B);
        let merges_third = inst.flag(Field::Mode);
        let high = if merges_third {
            let kept = self.integer_source(inst, Src::C);
            if inst.flag(Field::High) { b.shr_u(kept, 16) } else { kept }
        } else {
            self.narrow_float(inst, Src::A)
        };
        self.set_result(inst, b.or(low, b.shl(high, 16)));
    }

    /// Returns the 16 bits that F2FP makes of one source.
    fn narrow_float(&mut self, inst: &Instruction, src: Src) -> Value {
        let b = self.b;
        let single = self.float_source(inst, src, Type::F32);
        let mut narrow = match inst.flag(Field::BFloat) {
            true => to_bfloat(b, b.float_bits(single), inst.rounding()),
            false => b.half_bits(b.fconvert(Type::F16, single, inst.rounding())),
        };
        if inst.flag(Field::Relu) {
            narrow = b.select(b.ult(narrow, NARROW_SIGN), narrow, 0);
        }
        let replaces_nans = inst.flag(Field::BFloat) || inst.flag(Field::Relu);
        if replaces_nans { b.select(b.is_nan(single), NARROW_NAN, narrow) } else { narrow }
    }

    /// Lifts F2IP and I2IP. From the lowest on, the result holds the second and first sources as saturated bytes, and a
    /// half of the third.
    fn pack_bytes(&mut self, inst: &Instruction) {
        let b = self.b;
        let [high, low] = [Src::A, Src::B].map(|src| self.saturated_byte(inst, src));
        let kept = self.integer_source(inst, Src::C);
        let above = if inst.flag(Field::High) { b.shr_u(kept, 16) } else { kept };
        self.set_result(inst, b.or(b.or(low, b.shl(high, 8)), b.shl(above, 16)));
    }

    fn saturated_byte(&mut self, inst: &Instruction, src: Src) -> Value {
        let b = self.b;
        let signed = inst.flag(Field::DstSigned);
        let mut integer = if inst.opcode() == Opcode::I2ip {
            self.integer_source(inst, src)
        } else {
            let value = self.source(inst, src, Type::F32);
            b.saturating_to_int(Type::I32, true, self.round_for_conversion(inst, value))
        };
        if inst.flag(Field::Relu) {
            integer = b.smax(integer, 0);
        }
        b.and(self.clamp_to_bits(integer, true, 8, signed), 0xff)
    }
}
