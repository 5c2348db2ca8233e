//! Gives each lane its own branches: a vote becomes the lane's own condition, and the masks fold away.
//!
//! | stage | a lane may go alone |
//! | --- | --- |
//! | vertex | always: no guest promises a vertex any company |
//! | fragment | likewise, but a vote is taken by the quad if derivatives follow and it may do more than skip work |
//! | compute | if every vote provably only skips work, and every read of the first lane only scalarises |
//!
//! Linear, times the depth of the nesting.

use shaderlift_ir::{Builder, Module, Op, OpSet, Stage, Value};

use super::copier::Copier;
use super::facts::Facts;
use super::judge::Judge;
use super::track::needs_quad;
use super::{any_in_quad, at, reads_wave};

const MASK_OPS: OpSet = OpSet::of(&[Op::Ballot, Op::VoteAny, Op::Shuffle, Op::WarpBarrier, Op::If, Op::IsHelper]);
const MAX_ROUNDS: usize = 8;

/// Returns false, and changes nothing, if the lanes must stay together.
pub fn separate_lanes(module: &mut Module, b: &Builder) -> bool {
    let is_short = matches!(module.stage, Stage::Compute { size } if size.iter().product::<u32>() % module.lanes != 0);
    if !module.entry.ops().meets(MASK_OPS) && !is_short {
        return true;
    }
    let mut facts = Facts::new(module);
    if !(0..MAX_ROUNDS).find_map(|_| judge(module, &mut facts)).unwrap_or(false) {
        return false;
    }
    rebuild(&mut facts, module.stage, b);
    if facts.logic.is_exhausted() {
        b.clear();
        return false;
    }
    b.finish(&mut module.entry);
    true
}

/// Whether the lanes may part. `None` if votes were handed to the quad, which changes the facts.
fn judge(module: &Module, facts: &mut Facts) -> Option<bool> {
    if !facts.gather() {
        return Some(false);
    }
    let function = facts.function;
    let is_compute = matches!(module.stage, Stage::Compute { .. });
    if module.stage == Stage::Vertex {
        return Some(true);
    }
    // A kernel's are left to the judge, which may find that they are only garbage in lanes that ignore it.
    let keeps_wave = |&value: &Value| {
        facts.live[at(value)] && (function[value].op == Op::WarpBarrier || (!is_compute && reads_wave(function, value)))
    };
    if function.body().iter().any(keeps_wave) {
        return Some(false);
    }
    let end = if is_compute { function.body().len() } else { end_of_quad_work(facts) };
    if end == 0 {
        return Some(true);
    }
    let is_whole = facts.short_group.is_none();
    let mut judge = Judge::new(facts, module.lanes, is_compute);
    let culprits = judge.culprits(end);
    if culprits.is_empty() {
        return Some((is_whole || judge.idles_without_thread()) && !facts.logic.is_exhausted());
    }
    if is_compute || culprits.iter().any(|&culprit| function[culprit].op != Op::VoteAny) {
        return Some(false);
    }
    facts.quad_votes.extend(culprits);
    None
}

/// The position from which a pixel's neighbours never need it again.
fn end_of_quad_work(facts: &Facts) -> usize {
    let function = facts.function;
    let body = facts.function.body();
    let Some(last) = body.iter().rposition(|&value| needs_quad(facts, value)) else { return 0 };
    let loops = body[..last].iter().filter(|&&value| function[value].op == Op::Loop);
    loops.map(|&header| function.partner(header)).fold(last + 1, usize::max)
}

fn rebuild(facts: &mut Facts, stage: Stage, b: &Builder) {
    let function = facts.function;
    let mut copier = Copier::new(function, b, 1);
    for &value in function.body() {
        let inst = &function[value];
        let alias = facts.aliases[at(value)];
        let is_live = facts.live[at(value)];
        let mut operand = |copier: &Copier, old: Value| {
            facts.known(old, value).map_or_else(|| copier.value(old, 0), |truth| b.bool(truth))
        };
        b.at(inst.offset);
        let new = match (inst.op, alias) {
            (op, _) if op.is_control() => {
                copier.control(value, 0..1, |copier, old, _| operand(copier, old));
                continue;
            }
            _ if !is_live => continue,
            (_, Some(alias)) => operand(&copier, alias),
            (Op::Phi, _) => continue,
            (Op::Ballot | Op::Shuffle, _) if matches!(stage, Stage::Compute { .. }) => b.constant(inst.ty, 0),
            (Op::VoteAny, _) => any_in_quad(b, operand(&copier, inst.arg(0))),
            _ => copier.rebuild(value, |old| operand(&copier, old)),
        };
        copier.set(value, 0, new);
    }
}
