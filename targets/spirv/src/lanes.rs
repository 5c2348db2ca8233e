//! Instructions that involve other invocations: subgroup and quad operations, barriers and fences.

use rspirv::spirv::{BuiltIn, Capability, MemorySemantics, Op as S, Scope};
use shaderlift_ir::{Immediate, Inst, Op, Stage, Type};

use crate::function::{LowerResult, Lowering};
use crate::writer::{Id, NO_ID};

impl Lowering<'_> {
    pub fn clock(&mut self) -> Id {
        self.w.require(Capability::ShaderClockKHR);
        let subgroup = self.w.u32(Scope::Subgroup as u32);
        self.w.typed(S::ReadClockKHR, Type::I64, [subgroup])
    }

    /// Emits a vote, a ballot, a shuffle, or a test of this lane's bit in a mask.
    pub fn across_warp(&mut self, inst: &Inst) -> Id {
        let subgroup = self.w.u32(Scope::Subgroup as u32);
        let value = self.arg(inst, 0);
        match inst.op {
            Op::VoteAny | Op::VoteAll => {
                self.w.require(Capability::GroupNonUniformVote);
                let op = if inst.op == Op::VoteAny { S::GroupNonUniformAny } else { S::GroupNonUniformAll };
                self.w.typed(op, Type::Bool, [subgroup, value])
            }
            Op::Ballot => {
                self.w.require(Capability::GroupNonUniformBallot);
                let ballot = self.w.typed(S::GroupNonUniformBallot, Type::I32x4, [subgroup, value]);
                if inst.ty == Type::I32x4 {
                    return ballot;
                }
                self.gather_words(inst.ty, |this, word| this.w.typed(S::CompositeExtract, Type::I32, [ballot, word]))
            }
            Op::Shuffle => {
                self.w.require(Capability::GroupNonUniformShuffle);
                let lane = self.arg(inst, 1);
                self.w.typed(S::GroupNonUniformShuffle, inst.ty, [subgroup, value, lane])
            }
            Op::ReadFirst => {
                self.w.require(Capability::GroupNonUniformBallot);
                self.w.typed(S::GroupNonUniformBroadcastFirst, inst.ty, [subgroup, value])
            }
            // SPIR-V's inverse ballot would need the mask to be the same in every lane.
            _ => {
                let ty = self.function.ty(inst.arg(0));
                let lane = self.lane();
                let zero = self.w.constant(ty, 0);
                let one = self.w.constant(ty, 1);
                let shifted = self.w.typed(S::ShiftRightLogical, ty, [value, lane]);
                let bit = self.w.typed(S::BitwiseAnd, ty, [shifted, one]);
                self.w.typed(S::INotEqual, Type::Bool, [bit, zero])
            }
        }
    }

    /// Emits a quad operation, a derivative, or an instruction about helper invocations.
    pub fn across_quad(&mut self, inst: &Inst) -> LowerResult {
        if let Op::QuadSwap | Op::QuadBroadcast = inst.op {
            self.w.require(Capability::GroupNonUniformQuad);
            let (op, which) = match inst.op {
                // The IR names a swap by the mask that it XORs with the lane, and SPIR-V counts the directions from 0.
                Op::QuadSwap => (S::GroupNonUniformQuadSwap, inst.index() - 1),
                _ => (S::GroupNonUniformQuadBroadcast, inst.index()),
            };
            let operands = [self.w.u32(Scope::Subgroup as u32), self.arg(inst, 0), self.w.u32(which as u32)];
            return Ok(self.w.typed(op, inst.ty, operands));
        }
        if !matches!(self.module.stage, Stage::Fragment(_)) {
            return Err("derivatives or helper invocations outside a fragment shader");
        }
        let is_derivative = matches!(inst.op, Op::DerivX | Op::DerivY);
        self.w.require(if is_derivative {
            Capability::DerivativeControl
        } else {
            Capability::DemoteToHelperInvocation
        });
        Ok(match inst.op {
            Op::DerivX => self.same_operands::<1>(S::DPdxFine, inst),
            Op::DerivY => self.same_operands::<1>(S::DPdyFine, inst),
            Op::IsHelper => self.same_operands::<0>(S::IsHelperInvocationEXT, inst),
            _ => {
                self.w.code.op(S::DemoteToHelperInvocation, []);
                NO_ID
            }
        })
    }

    /// Emits a barrier or a fence. It orders only the kinds of memory that invocations can share.
    pub fn synchronise(&mut self, inst: &Inst) -> Id {
        self.flush_outputs();
        let is_compute = matches!(self.module.stage, Stage::Compute { .. });
        let mut kinds = if is_compute { MemorySemantics::WORKGROUP_MEMORY } else { MemorySemantics::empty() };
        if self.state.memory.shares_writes || inst.op == Op::Fence {
            kinds |= MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        }
        let has_group = is_compute || matches!(self.module.stage, Stage::TessControl { .. });
        let execution = if inst.op == Op::Barrier && has_group { Scope::Workgroup } else { Scope::Subgroup };
        let memory = match (inst.op, inst.immediate) {
            _ if kinds.is_empty() => Scope::Invocation,
            (Op::WarpBarrier, _) => Scope::Subgroup,
            (Op::Barrier, _) | (_, Immediate::Scope(shaderlift_ir::Scope::Group)) if is_compute => Scope::Workgroup,
            _ => Scope::Device,
        };
        if !kinds.is_empty() {
            kinds |= MemorySemantics::ACQUIRE_RELEASE;
        }
        let [memory, kinds] = [memory as u32, kinds.bits()].map(|number| self.w.u32(number));
        // A mesh shader with subgroup barriers in divergent code has hung NVIDIA's driver. Its lanes run in step anyway.
        if inst.op == Op::Fence || (inst.op == Op::WarpBarrier && self.module.meshing.is_some()) {
            self.w.code.op(S::MemoryBarrier, [memory, kinds]);
        } else {
            if execution == Scope::Subgroup {
                self.w.require(Capability::GroupNonUniformVote);
            }
            let execution = self.w.u32(execution as u32);
            self.w.code.op(S::ControlBarrier, [execution, memory, kinds]);
        }
        NO_ID
    }

    pub fn lane(&mut self) -> Id {
        self.w.require(Capability::GroupNonUniform);
        self.load_builtin(BuiltIn::SubgroupLocalInvocationId, Type::I32, 1, 0)
    }
}
