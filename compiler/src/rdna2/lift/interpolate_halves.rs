//! Interpolates an input whose words each hold two halves.
//!
//! ```text
//! v_interp_p1ll_f16 v2, v0, attr0.x        // v2 = p0 + i * (p1 - p0), as a single
//! v_interp_p2_f16   v3, v1, attr0.x, v2    // v3 = half(v2 + j * (p2 - p0))
//! ```
//!
//! A host would interpolate such a word as one single. So the program reads the triangle's vertices and the weights.

use shaderlift_ir::{Op, Type, Value};

use super::Lifter;
use super::convert::{half_bits_to_single, single_to_half_bits};
use super::interpolate::read_input;
use crate::rdna2::decode::{Instruction, has_bit};
use crate::rdna2::setup::registers::PsInputCntl;
use crate::rdna2::table::{HalfStep, Kind, RegisterPart};

impl Lifter<'_> {
    pub(super) fn interpolate_half(&self, inst: &Instruction, step: HalfStep) {
        let b = self.b;
        let (dst, source, ..) = inst.interpolation();
        let Some((control, slot)) = self.interpolated_input(inst) else { return };
        let is_upper = inst.vop3().attr_high();
        let half_of = |word: Value| half_bits_to_single(b, b.shr_u(b.cast(word, Type::I32), 16 * u32::from(is_upper)));
        let at_vertex = |vertex: u32| match default_half(control, is_upper, slot) {
            Some(default) => b.float(Type::F32, default.into()),
            None => {
                let vertex = if control.flat_shade() { 0 } else { vertex };
                half_of(read_input(b, Op::InputOfVertex, slot, &[b.i32(vertex)]))
            }
        };
        let weight = b.cast(self.read_active(source, Type::F32), Type::F32);
        let toward = |vertex: u32, start: Value| b.fma(weight, b.fsub(at_vertex(vertex), at_vertex(0)), start);
        let third_source = || self.source_bits(inst, inst.vop3().src2(), Kind::F32);
        let result = match step {
            HalfStep::First => toward(1, at_vertex(0)),
            HalfStep::FirstFromRegister => toward(1, half_of(third_source())),
            HalfStep::Second => {
                let half = single_to_half_bits(b, toward(2, b.cast(third_source(), Type::F32)));
                let is_high_half = has_bit(inst.op_sel, Instruction::OP_SEL_DST);
                self.with_half(dst, half, if is_high_half { RegisterPart::High } else { RegisterPart::Low })
            }
        };
        self.set_vector(dst, result);
    }
}

/// Returns the value of a half that no parameter supplies.
fn default_half(control: PsInputCntl, is_upper: bool, slot: u8) -> Option<u32> {
    let is_w = slot % 4 == 3;
    match is_upper {
        false if control.use_default() => Some(if is_w { control.default_w() } else { control.default_xyz() }),
        true if control.use_default_upper() => {
            Some(if is_w { control.default_upper_w() } else { control.default_upper_xyz() })
        }
        _ => None,
    }
}
