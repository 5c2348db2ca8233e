//! A wave's float mode, which says how arithmetic rounds and whether it keeps denormals.
//!
//! The mode starts as the launch registers give it, and the code may change it. Singles have one setting of each kind,
//! and halves and doubles share another.

use bitfield::bitfield;
use shaderlift_ir::{Rounding, Type};

use crate::rdna2::decode::fields::HwReg;
use crate::rdna2::decode::{Instruction, LITERAL};
use crate::rdna2::table::Control;

bitfield! {
    /// The low byte of the hardware's MODE register.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub struct FloatMode(u8);
    _, set_fp_round: 3, 0;
    single_rounding, _: 1, 0;
    other_rounding, _: 3, 2;
    _, set_fp_denorm: 7, 4;
    keeps_single_inputs, _: 4;
    keeps_single_results, _: 5;
    keeps_other_inputs, _: 6;
    keeps_other_results, _: 7;
}

impl FloatMode {
    /// How many bits of the MODE register the float mode takes.
    pub const BITS: u32 = 8;

    pub fn rounding(self, ty: Type) -> Rounding {
        let field = if ty == Type::F32 { self.single_rounding() } else { self.other_rounding() };
        match field {
            0 => Rounding::Nearest,
            1 => Rounding::Up,
            2 => Rounding::Down,
            _ => Rounding::Zero,
        }
    }

    /// Returns whether a denormal operand of this type counts as zero.
    pub fn flushes_inputs(self, ty: Type) -> bool {
        if ty == Type::F32 { !self.keeps_single_inputs() } else { !self.keeps_other_inputs() }
    }

    /// Returns whether a denormal result of this type becomes zero.
    pub fn flushes_results(self, ty: Type) -> bool {
        if ty == Type::F32 { !self.keeps_single_results() } else { !self.keeps_other_results() }
    }

    /// Returns whether an instruction writes an SGPR to a field that lies within the float mode.
    pub fn is_set_from_register(inst: &Instruction) -> bool {
        let is_within = |field: HwReg| field.id() == HwReg::MODE && field.offset() + field.size() <= Self::BITS;
        inst.control() == Some(Control::SetRegister) && inst.src[0] != LITERAL && is_within(inst.hwreg())
    }

    /// Returns the mode once `s_setreg` has written these bits. Those that lie above the float mode are dropped.
    pub fn with_field(self, inst: &Instruction, bits: u32) -> Self {
        let field = inst.hwreg();
        let mask = (((1u64 << field.size()) - 1) << field.offset()) as u8;
        Self(self.0 & !mask | (bits << field.offset()) as u8 & mask)
    }

    /// Returns the mode that holds once an instruction has run.
    pub fn after(mut self, inst: &Instruction) -> Self {
        match inst.control() {
            Some(Control::RoundMode) => self.set_fp_round(inst.sop().mode() as u8),
            Some(Control::DenormMode) => self.set_fp_denorm(inst.sop().mode() as u8),
            Some(Control::SetRegister) if inst.hwreg().id() == HwReg::MODE && inst.src[0] == LITERAL => {
                return self.with_field(inst, inst.literal);
            }
            _ => {}
        }
        self
    }
}
