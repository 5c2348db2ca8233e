//! Guards, the predicates under which single instructions run.
//!
//! A guard normally turns each write into a select: `@P0 FADD R0, R1, R2` becomes `r0 = select(p0, r1 + r2, r0)`. That
//! keeps blocks long, and keeps derivatives defined. An instruction that has an effect, or that looks at memory or at
//! other lanes, goes into an `if` instead. So does a sample whose guard is the same in every lane, since a quad then
//! takes the branch together, and a feature that is off costs no texture traffic.
//!
//! Neighbours share one `if` where no other lane can tell the difference:
//!
//! ```text
//! @P0  TEXS R0, ...           if p0
//! @P0  FMUL R0, R0, R4          r0 = sample * r4
//! @!P0 LDL R0, [R1]     =>    else
//!                               r0 = load
//!                             end_if
//! ```

use shaderlift_ir::{Op, Report, Space, Value};

use super::{LiftResult, Lifter};
use crate::nvidia::encoding::{ALL_QUAD_LANES, Field, Instruction, Opcode};
use crate::nvidia::flow::RegisterCounts;
use crate::nvidia::registers::Predicate;

/// The number of definitions that are looked at to see whether a condition comes from constants alone.
const MAX_UNIFORM_DEFINITIONS: u32 = 32;

/// An `if` that is left open for the next instructions.
#[derive(Clone, Copy)]
pub(super) struct OpenBranch {
    /// The guard of the present arm. Nothing in the `if` writes a predicate.
    guard: Predicate,
    /// The value of that guard.
    pub condition: Value,
    is_second_arm: bool,
}

impl Lifter<'_> {
    #[inline]
    pub(super) fn lift_guarded(&mut self, inst: &Instruction) -> LiftResult {
        if self.open_branch.is_some() && self.join_open_branch(inst) {
            return self.lift_unguarded(inst);
        }
        if self.shader.generation().has_delayed_writes {
            self.begin_scheduled(inst);
        }
        let guard = inst.predicate(Field::Guard);
        if self.shader.is_literal {
            self.b.report(Report::Reached, self.read_predicate(guard));
        }
        if guard.is_true() || matches!(inst.opcode(), Opcode::Kil | Opcode::Kill) {
            return self.lift_unguarded(inst);
        }
        let condition = self.read_predicate(guard);
        if !self.needs_branch(inst, condition) {
            self.guard = Some(condition);
            let lifted = self.lift_unguarded(inst);
            self.guard = None;
            return lifted;
        }
        if !self.may_share_branch(inst, condition) {
            return self.when(condition, |lifter| lifter.lift_unguarded(inst));
        }
        self.b.begin_if(condition);
        self.open_branch = Some(OpenBranch { guard, condition, is_second_arm: false });
        self.lift_unguarded(inst)
    }

    /// Returns whether an instruction belongs in the open `if`, and then moves to its arm. If not, it ends the `if`.
    #[inline(never)]
    fn join_open_branch(&mut self, inst: &Instruction) -> bool {
        let Some(open) = self.open_branch else { return false };
        let guard = inst.predicate(Field::Guard);
        if !guard.is_constant() && guard.index() == open.guard.index() && self.may_share_branch(inst, open.condition) {
            if guard.is_negated() == open.guard.is_negated() {
                return true;
            }
            if !open.is_second_arm {
                self.b.begin_else();
                let condition = self.read_predicate(guard);
                self.open_branch = Some(OpenBranch { guard, condition, is_second_arm: true });
                return true;
            }
        }
        self.end_open_branch();
        false
    }

    pub(super) fn end_open_branch(&mut self) {
        if self.open_branch.take().is_some() {
            self.b.end_if();
        }
    }

    /// Lifts something that happens only where `condition` holds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> LiftResult) -> LiftResult {
        self.b.begin_if(condition);
        let first_write = self.scoreboard.pending_count();
        let lifted = then(self);
        self.end_if_with_pending_writes(condition, first_write);
        lifted
    }

    /// Returns whether the instruction must not, or had better not, run in the lanes whose guard is false.
    fn needs_branch(&self, inst: &Instruction, condition: Value) -> bool {
        use Opcode::*;
        match inst.opcode() {
            Tex | Texs | Tmml => {
                let has_fixed_handle = !inst.flag(Field::Bindless) && !inst.has(Field::Handle);
                // Derivatives need the other lanes of the quad.
                !self.takes_derivatives(inst) || !has_fixed_handle || self.is_plainly_uniform(condition)
            }
            Ald => inst.flag(Field::Output) || !inst.register(Field::Vertex).is_zero(),
            Ld | St | Ldg | Stg | Ldgsts | Ldl | Stl | Lds | Sts | Atom | Atomg | Atoms | Red | Membar | Bar | Ast
            | Out | Isberd | Isbewr | Tld | Tlds | Tld4 | Tld4s | Txd | Txq | Suld | Sust | Suatom | Sured | Vote
            | Match | Redux | Ldsm | Warpsync => true,
            _ => false,
        }
    }

    /// Returns whether the instruction may stand in an `if` with others. It then writes no predicate, and neither it nor
    /// another lane depends on the order in which the arms run.
    fn may_share_branch(&self, inst: &Instruction, condition: Value) -> bool {
        use Opcode::*;
        // A delayed write could complete in an arm that its instruction was not in.
        if self.shader.generation().has_delayed_writes || self.shader.is_literal || self.quads.is_awake() {
            return false;
        }
        let is_private = match inst.opcode() {
            Tex | Texs | Tmml => self.needs_branch(inst, condition),
            Tld | Tlds | Tld4 | Tld4s | Txd | Txq | Ldl | Stl => true,
            Fadd | Fmul | Ffma | Fmnmx | Mufu | Rro | F2f => true,
            Mov => inst.get(Field::LaneMask) == u32::from(ALL_QUAD_LANES),
            _ => false,
        };
        is_private && inst.predicate(Field::PredDst).is_constant()
    }

    /// Returns whether a value follows from constants, constant banks and uniform registers alone.
    pub(super) fn is_plainly_uniform(&self, value: Value) -> bool {
        let mut budget = MAX_UNIFORM_DEFINITIONS;
        !self.shader.is_literal && !self.quads.is_awake() && self.is_uniform_within(value, &mut budget)
    }

    /// Returns whether a phi is what a uniform register holds here. One from a loop that has ended does not count: lanes
    /// that copied it and left in different iterations have different values.
    fn is_uniform_phi(&self, phi: Value) -> bool {
        let RegisterCounts { ordinary, uniform } = self.register_counts;
        (ordinary..ordinary + uniform).any(|index| self.b.is_open_phi_of(self.registers.nth(index), phi))
    }

    fn is_uniform_within(&self, value: Value, budget: &mut u32) -> bool {
        use Op::*;
        let def = self.b.def(value);
        let follows_operands = match def.op {
            Const => return true,
            Phi => return self.is_uniform_phi(value),
            Read => matches!(def.space(), Some(Space::Bank(_))),
            IEq | INe | ULt | ULe | SLt | SLe | FCompare | And | Or | Xor | Not | Select | Bitcast => true,
            IAdd | ISub | Shl | ShrU | ShrS | ExtractU | ExtractS | FNeg | FAbs | FAdd | FSub | FMul => true,
            IMul | Fma | FMin | FMax | FSat | FFloor | FRcp | FRsq | FSqrt | SToF | UToF | FToS | FToU => true,
            _ => false,
        };
        if !follows_operands || *budget == 0 {
            return false;
        }
        *budget -= 1;
        def.args().iter().all(|&operand| self.is_uniform_within(operand, budget))
    }
}
