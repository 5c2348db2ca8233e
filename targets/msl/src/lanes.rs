//! SIMD-group and quad functions, barriers and fences. Every Apple GPU has SIMD-groups of 32 lanes.

use shaderlift_ir::{Immediate, Inst, Op, Scope, Stage, System, Type};

use crate::context::ImplicitParam;
use crate::function::{PrintResult, Printer};
use crate::text::{Separator, put};

impl Printer<'_, '_> {
    /// Refuses an instruction that involves other lanes where Metal has none.
    pub fn check_lanes(&self, inst: &Inst) -> PrintResult {
        use Op::*;
        match (inst.op, self.file.module.stage) {
            (Ballot, _) if inst.ty == Type::I64 => Err("a SIMD-group of 64 lanes"),
            (VoteAny | VoteAll | Ballot | Shuffle | ReadFirst | QuadSwap | QuadBroadcast, _)
                if self.file.is_vertex_function() =>
            {
                Err("crossing lanes in a vertex function")
            }
            (DerivX | DerivY | IsHelper | Demote, Stage::Vertex | Stage::Compute { .. }) => {
                Err("derivatives or helper invocations outside a fragment function")
            }
            _ => Ok(()),
        }
    }

    /// Returns the template of an instruction that involves other lanes. Each is an atom.
    pub fn lane_template(&mut self, inst: &Inst) -> &'static str {
        let may_see_other_lanes = self.file.options.metal.has_faulty_votes() && self.may_have_parted();
        let source = (inst.op == Op::Shuffle).then(|| &self.function[inst.arg(1)]);
        let is_broadcast = source.is_some_and(|lane| lane.op == Op::Const);
        let is_butterfly = source.is_some_and(|lane| {
            lane.op == Op::Xor
                && self.function[lane.arg(0)].immediate == Immediate::System(System::Lane)
                && self.function.constant(lane.arg(1)).is_some()
        });
        let mut with_lane = |template: &'static str| {
            self.context.params.require(ImplicitParam::Lane);
            template
        };
        match inst.op {
            Op::VoteAny if may_see_other_lanes => "bool(simd_or(uint({0})))",
            Op::VoteAll if may_see_other_lanes => "(simd_or(uint(!{0-})) == 0u)",
            Op::VoteAny => "simd_any({0})",
            Op::VoteAll => "simd_all({0})",
            Op::Ballot if may_see_other_lanes => with_lane("simd_or(uint({0}) << lane)"),
            Op::Ballot => "uint(simd_vote::vote_t(simd_ballot({0})))",
            Op::LaneBit => with_lane("bool(({0-} >> lane) & 1u)"),
            // A shuffle from any lane costs many times what these two do.
            Op::Shuffle if is_broadcast => "simd_broadcast({0}, ushort({1}))",
            Op::Shuffle if is_butterfly => with_lane("simd_shuffle_xor({0}, ushort({1-} ^ lane))"),
            Op::Shuffle => "simd_shuffle({0}, ushort({1}))",
            Op::ReadFirst => "simd_broadcast_first({0})",
            Op::QuadSwap => "quad_shuffle_xor({0}, {I})",
            Op::QuadBroadcast => "quad_broadcast({0}, {I})",
            Op::DerivX => "dfdx({0})",
            Op::DerivY => "dfdy({0})",
            Op::IsHelper => self.context.params.require(ImplicitParam::IsHelper),
            _ => {
                self.failure = Some("this instruction");
                ""
            }
        }
    }

    /// Returns whether some lanes of a kernel may be elsewhere, or may have left, at the statement that is being written.
    fn may_have_parted(&self) -> bool {
        let is_kernel = matches!(self.file.module.stage, Stage::Compute { .. }) && self.function.is_entry();
        !is_kernel || self.depth > 1 || self.has_returned
    }

    /// Writes a barrier, a fence or a demotion to a helper invocation.
    pub fn synchronise(&mut self, inst: &Inst) -> PrintResult {
        self.check_lanes(inst)?;
        let is_compute = matches!(self.file.module.stage, Stage::Compute { .. });
        let (function, tail) = match (inst.op, inst.immediate) {
            (Op::Demote, _) => {
                self.line("discard_fragment();");
                if self.file.tracks_helpers {
                    self.context.params.require(ImplicitParam::IsHelper);
                    self.line("is_helper = true;");
                }
                return Ok(());
            }
            (Op::Fence, Immediate::Scope(Scope::Group)) if is_compute => {
                ("atomic_thread_fence(", ", memory_order_seq_cst, thread_scope_threadgroup")
            }
            (Op::Fence, _) => ("atomic_thread_fence(", ", memory_order_seq_cst, thread_scope_device"),
            (Op::Barrier, _) if is_compute => ("threadgroup_barrier(", ""),
            _ if self.file.is_vertex_function() => return Err("a barrier in a vertex function"),
            _ => ("simdgroup_barrier(", ""),
        };
        let kinds = [
            (is_compute, "mem_flags::mem_threadgroup"),
            (!is_compute || self.file.writes_memory || inst.op == Op::Fence, "mem_flags::mem_device"),
            (self.file.writes_images, "mem_flags::mem_texture"),
        ];
        let mut separator = Separator::new(function, " | ");
        self.out.indent(self.depth);
        for (_, kind) in kinds.into_iter().filter(|(is_ordered, _)| *is_ordered) {
            put!(self.out, separator.before_item(), kind);
        }
        put!(self.out, tail, ");\n");
        Ok(())
    }
}
