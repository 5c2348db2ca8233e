//! Turns the wave's branches and masks into each lane's own branches.
//!
//! This is for the programs that cannot be lifted in the direct form, such as those with waterfall loops, calls or spilled
//! scalars. The lifter then builds the *general form*, which is right for any code: the whole wave takes each branch, on
//! a vote or a uniform value; a write selects by the lane's bit of EXEC; and an effect is guarded by that bit. This pass
//! replaces each vote by the lane's own condition, and then the masks fold away:
//!
//! ```text
//! %any = vote_any %exec              if %exec
//! if %any                              %x = fmul %a, %b
//!   %x = fmul %a, %b          =>     else
//!   %y = select %exec, %x, %old      end_if
//! else                               %z = phi %x, %old
//! end_if
//! %z = phi %y, %old
//! ```
//!
//! The result needs no subgroup size. Whether it is allowed depends on the stage:
//!
//! | stage | a lane may run alone |
//! | --- | --- |
//! | vertex | always, since no guest promises a vertex any other lanes |
//! | fragment | likewise, but the quad takes a vote together if derivatives follow and it may do more than skip work |
//! | compute | if the proof below succeeds |
//!
//! # Why it is sound
//! Compare a lane's run in the wave with its run alone. They can first differ only at a vote that other lanes carry,
//! or where the lane reads another lane's value. The claim to prove is that both runs have the same effects.
//!
//! 1. [`path_conditions`] finds, for the run alone, the condition under which each instruction is reached.
//! 2. For each vote, [`vote_check`] executes both runs symbolically, with the [`executor`], from the vote until they
//!    are at one place again. Neither may have an effect before then, and the run alone may not repeat a loop, which
//!    might never end. The values that then differ are *tainted*.
//! 3. [`independence`] carries the taints forward. None may reach a branch or an effect.
//!
//! In the example, a lane with `%exec` false runs the first arm in the wave and the second alone. Neither arm has an
//! effect, and `%z` is `%old` both ways, so nothing is tainted.
//!
//! A kernel whose [`wave_reads`] plainly reach an effect is refused before any of this.
//!
//! The proof is not complete, and it has a budget in proportion to the function. Whenever it fails, the function stays as
//! it is. If that is for lack of budget, the module notes it, and a refusal for a narrow host says so.

mod bdd;
mod executor;
mod independence;
mod path_conditions;
mod use_info;
mod vote_check;
mod wave_reads;

use shaderlift_ir::{Builder, Immediate, Module, Op, OpSet, Rewriter, Stage, System, Value};

use self::independence::IndependenceCheck;
use self::path_conditions::PathConditions;
use self::wave_reads::plainly_depends_on_wave;
use super::direct_form::OPAQUE_OPS;
use super::idioms::{any_in_quad, reads_whole_wave};

const MASK_OPS: OpSet = OpSet::of(&[Op::Ballot, Op::VoteAny, Op::Shuffle, Op::If, Op::IsHelper]);
/// Each attempt may hand more of a fragment shader's votes to the quad.
const MAX_ATTEMPTS: usize = 8;

enum Verdict {
    Separable,
    Inseparable,
    /// Some votes were handed to the quad, which changes the path conditions.
    TryAgain,
}

/// Returns false, and changes no instruction, if the lanes must stay together.
pub fn separate_lanes(module: &mut Module, b: &Builder) -> bool {
    if !module.entry.ops().meets(MASK_OPS) && threads_of_partial_group(module).is_none() {
        return true;
    }
    if matches!(module.stage, Stage::Compute { .. }) && plainly_depends_on_wave(&module.entry) {
        return false;
    }
    let mut conditions = PathConditions::new(module);
    let is_separable = is_separable(module, &mut conditions);
    if is_separable {
        rebuild(&mut conditions, module.stage, b);
    }
    let gave_up = conditions.bdd.is_exhausted();
    if gave_up || !is_separable {
        b.clear();
        module.has_unfinished_proof = gave_up;
        return false;
    }
    b.finish(&mut module.entry);
    true
}

/// Removes the opaque values of the direct form, if no lane ever needs one. Otherwise returns false, and changes nothing.
pub fn remove_opaque_values(module: &mut Module, b: &Builder) -> bool {
    let mut conditions = PathConditions::of_direct_form(module);
    let function = conditions.function;
    let is_opaque = |value: Value| OPAQUE_OPS.contains(function[value].op);
    if !conditions.compute() || function.body().iter().any(|&value| is_opaque(value) && conditions.is_live(value)) {
        return false;
    }
    rebuild(&mut conditions, module.stage, b);
    if conditions.bdd.is_exhausted() {
        b.clear();
        return false;
    }
    b.finish(&mut module.entry);
    true
}

/// The threads of a compute group whose last wave is not full.
fn threads_of_partial_group(module: &Module) -> Option<u32> {
    let Stage::Compute { size } = module.stage else { return None };
    let threads: u32 = size.iter().product();
    (!threads.is_multiple_of(module.lanes)).then_some(threads)
}

fn is_separable(module: &Module, conditions: &mut PathConditions) -> bool {
    for _ in 0..MAX_ATTEMPTS {
        match attempt_proof(module, conditions) {
            Verdict::Separable => return true,
            Verdict::Inseparable => return false,
            Verdict::TryAgain => {}
        }
    }
    false
}

fn attempt_proof(module: &Module, conditions: &mut PathConditions) -> Verdict {
    if !conditions.compute() {
        return Verdict::Inseparable;
    }
    if module.stage == Stage::Vertex {
        return Verdict::Separable;
    }
    let function = conditions.function;
    let is_compute = matches!(module.stage, Stage::Compute { .. });
    // A kernel's reads of the wave are left to the taint analysis, which may find that no lane uses what they give.
    // A pixel that knows its lane could tell that it is not the first.
    let is_lane = |&value: &Value| function[value].immediate == Immediate::System(System::Lane);
    let knows_lane = function.body().iter().any(|value| is_lane(value) && conditions.is_live(*value));
    let keeps_wave = |value: Value| {
        !is_compute && (reads_whole_wave(function, value) || (knows_lane && function[value].op == Op::Shuffle))
    };
    if function.body().iter().any(|&value| conditions.is_live(value) && keeps_wave(value)) {
        return Verdict::Inseparable;
    }
    let end = if is_compute { function.body().len() } else { end_of_quad_work(conditions) };
    if end == 0 {
        return Verdict::Separable;
    }

    let has_spare_lanes = conditions.partial_group.is_some();
    let mut check = IndependenceCheck::new(conditions, module.lanes, is_compute);
    let blockers = check.find_blockers(end);
    if blockers.is_empty() {
        // Once the lanes are separate, those that hold no thread are not launched at all.
        let is_proved = (!has_spare_lanes || check.spare_lanes_do_nothing()) && !conditions.bdd.is_exhausted();
        return if is_proved { Verdict::Separable } else { Verdict::Inseparable };
    }
    if is_compute || blockers.iter().any(|&blocker| function[blocker].op != Op::VoteAny) {
        return Verdict::Inseparable;
    }
    conditions.quad_votes.extend(blockers);
    Verdict::TryAgain
}

/// The position from which a pixel's neighbours never need it again.
fn end_of_quad_work(conditions: &PathConditions) -> usize {
    let function = conditions.function;
    let body = function.body();
    let Some(last) = body.iter().rposition(|&value| conditions.needs_quad(value)) else { return 0 };
    let loops = body[..last].iter().filter(|&&value| function[value].op == Op::Loop);
    loops.map(|&header| function.partner(header)).fold(last + 1, usize::max)
}

/// Copies the function as a lane alone runs it. A boolean that is known where it is used becomes a constant.
fn rebuild(conditions: &mut PathConditions, stage: Stage, b: &Builder) {
    let function = conditions.function;
    let mut r = Rewriter::new(function, b);
    for &value in function.body() {
        let inst = &function[value];
        let alias = conditions.aliases[value];
        let is_live = conditions.is_live(value);
        let mut operand = |r: &Rewriter, old: Value| match conditions.known(old, value) {
            Some(truth) => b.bool(truth),
            None if inst.op.is_edge() && !conditions.is_needed_on(value, old) => b.undef(function.ty(old)),
            None => r.value(old),
        };
        b.at(inst.offset);
        if inst.op.is_control() {
            r.control_with(value, |r, old, _| operand(r, old));
            continue;
        }
        let new = match (inst.op, alias) {
            _ if !is_live => continue,
            (_, Some(alias)) => operand(&r, alias),
            (Op::Phi, _) => continue,
            // The proof has shown that no branch or effect depends on these.
            (Op::Ballot | Op::Shuffle, _) if matches!(stage, Stage::Compute { .. }) => b.constant(inst.ty, 0),
            (Op::VoteAny, _) => any_in_quad(b, operand(&r, inst.arg(0))),
            _ => r.copy_with(value, |old| operand(&r, old)),
        };
        r.rebind(value, new);
    }
}
