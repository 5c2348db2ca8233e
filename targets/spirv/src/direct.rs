//! Instructions that become one SPIR-V instruction on the same operands.
//!
//! For example, `iadd a, b` becomes `OpIAdd`, and `fabs a` becomes GLSL.std.450's `FAbs`. Most of any shader is these,
//! so they take one look into a table and one write.

use cranelift_entity::EntityRef;
use rspirv::spirv::{GlslStd450Op as Glsl, Op as S};
use shaderlift_ir::{Function, Inst, Op, Value};

use crate::floats::FUSED_FMA;
use crate::function::id_of;
use crate::writer::{GLSL, Id, Writer, first_word};

/// The SPIR-V instruction that an IR operation maps to.
#[derive(Clone, Copy)]
pub(crate) struct DirectOp {
    opcode: u16,
    /// The number of the instruction in GLSL.std.450, or [`NOT_EXTENDED`].
    extended: u8,
    /// Whether a driver is forbidden to fuse it with a neighbour, which would change its rounding.
    is_uncontracted: bool,
}

const NOT_EXTENDED: u8 = 0;

const fn core(op: S) -> DirectOp {
    DirectOp { opcode: op as u16, extended: NOT_EXTENDED, is_uncontracted: false }
}

const fn glsl(op: Glsl) -> DirectOp {
    DirectOp { extended: op as u8, ..core(S::ExtInst) }
}

impl DirectOp {
    const fn uncontracted(self) -> Self {
        Self { is_uncontracted: true, ..self }
    }

    /// Returns `None` for an instruction that needs more, as any with a rounding mode does.
    #[inline]
    pub fn of(inst: &Inst) -> Option<&'static Self> {
        static TABLE: [Option<DirectOp>; Op::ALL.len()] = {
            let mut table = [None; _];
            let mut index = 0;
            while index < table.len() {
                table[index] = DirectOp::row(Op::ALL[index]);
                index += 1;
            }
            table
        };
        if inst.immediate.is_none() { TABLE[inst.op as usize].as_ref() } else { None }
    }

    /// Writes the instruction. With its length known when this is compiled, that is a few stores.
    #[inline(always)]
    fn write<const N: usize>(&self, w: &mut Writer, ty: Id, operands: [Id; N]) -> Id {
        let operand = |index: usize| if index < N { operands[index] } else { 0 };
        let [a, b, c] = [operand(0), operand(1), operand(2)];
        let id = w.id();
        let head = |length: usize| first_word(self.opcode.into(), length);
        let words = &mut w.code.words;
        match self.extended {
            NOT_EXTENDED => words.extend_from_slice(&[head(3 + N), ty, id, a, b, c][..3 + N]),
            extended => words.extend_from_slice(&[head(5 + N), ty, id, GLSL, extended.into(), a, b, c][..5 + N]),
        }
        id
    }

    const fn row(op: Op) -> Option<Self> {
        Some(match op {
            Op::FAdd => core(S::FAdd).uncontracted(),
            Op::FSub => core(S::FSub).uncontracted(),
            Op::FMul => core(S::FMul).uncontracted(),
            Op::Fma => glsl(Glsl::Fma).uncontracted(),
            Op::FNeg => core(S::FNegate),
            Op::SToF => core(S::ConvertSToF),
            Op::UToF => core(S::ConvertUToF),
            Op::FToS => core(S::ConvertFToS),
            Op::FToU => core(S::ConvertFToU),
            Op::IAdd => core(S::IAdd),
            Op::ISub => core(S::ISub),
            Op::IMul => core(S::IMul),
            Op::UDiv => core(S::UDiv),
            Op::BitCount => core(S::BitCount),
            Op::BitReverse => core(S::BitReverse),
            Op::ExtractU => core(S::BitFieldUExtract),
            Op::ExtractS => core(S::BitFieldSExtract),
            Op::IEq => core(S::IEqual),
            Op::INe => core(S::INotEqual),
            Op::ULt => core(S::ULessThan),
            Op::ULe => core(S::ULessThanEqual),
            Op::SLt => core(S::SLessThan),
            Op::SLe => core(S::SLessThanEqual),
            Op::Select => core(S::Select),
            Op::SExt => core(S::SConvert),
            Op::Bitcast => core(S::Bitcast),
            Op::FAbs => glsl(Glsl::FAbs),
            Op::FMin => glsl(Glsl::NMin),
            Op::FMax => glsl(Glsl::NMax),
            Op::FFloor => glsl(Glsl::Floor),
            Op::FCeil => glsl(Glsl::Ceil),
            Op::FRsq => glsl(Glsl::InverseSqrt),
            Op::FSqrt => glsl(Glsl::Sqrt),
            Op::FExp2 => glsl(Glsl::Exp2),
            Op::FLog2 => glsl(Glsl::Log2),
            Op::FSin => glsl(Glsl::Sin),
            Op::FCos => glsl(Glsl::Cos),
            Op::UMin => glsl(Glsl::UMin),
            Op::UMax => glsl(Glsl::UMax),
            Op::SMin => glsl(Glsl::SMin),
            Op::SMax => glsl(Glsl::SMax),
            Op::SAbs => glsl(Glsl::SAbs),
            Op::FindMsb => glsl(Glsl::FindUMsb),
            Op::FindLsb => glsl(Glsl::FindILsb),
            Op::ZExt | Op::Low => core(S::UConvert),
            _ => return None,
        })
    }
}

/// Writes the direct instructions that `values` starts with, and records their ids. Returns how many there are.
#[inline(never)]
pub(crate) fn write_direct_run(w: &mut Writer, ids: &mut [Id], function: &Function, values: &[Value]) -> usize {
    let may_fuse = w.offered.intersects(FUSED_FMA);
    for (count, &value) in values.iter().enumerate() {
        let inst = &function[value];
        let Some(mut direct) = DirectOp::of(inst) else { return count };
        let ty = w.ty(inst.ty);
        let id = match *inst.args() {
            [a] => {
                let operands = [id_of(w, ids, function, a)];
                direct.write(w, ty, operands)
            }
            [a, b] => {
                let operands = [id_of(w, ids, function, a), id_of(w, ids, function, b)];
                direct.write(w, ty, operands)
            }
            _ => {
                if may_fuse && inst.op == Op::Fma && w.ask_for_fused_fma(inst.ty) {
                    direct = &const { core(S::FmaKHR).uncontracted() };
                }
                let a = id_of(w, ids, function, inst.arg(0));
                let b = id_of(w, ids, function, inst.arg(1));
                let c = id_of(w, ids, function, inst.arg(2));
                direct.write(w, ty, [a, b, c])
            }
        };
        if direct.is_uncontracted {
            w.forbid_contraction(id);
        }
        ids[value.index()] = id;
    }
    values.len()
}
