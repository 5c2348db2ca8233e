//! Gives each lane its own branches: a vote becomes the lane's own condition, and the masks fold away.
//!
//! | stage | a lane may go alone |
//! | --- | --- |
//! | vertex | always: no guest promises a vertex any company |
//! | fragment | likewise, but a vote is taken by the quad if derivatives follow and it may do more than skip work |
//! | compute | if every vote provably only skips work, and every read of the first lane only scalarises |
//!
//! Linear, times the depth of the nesting.

use shaderlift_ir::{Builder, Function, Module, Op, OpSet, Stage, Value};

use super::copier::Copier;
use super::facts::Facts;
use super::logic::{FALSE, TRUE};
use super::ride::{Ride, Track, needs_quad};
use super::uniformity::Uniformity;
use super::{any_in_quad, at, first_lane_of};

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
    rebuild(&mut facts, b);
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
    let (function, is_compute) = (facts.function, matches!(module.stage, Stage::Compute { .. }));
    if module.stage == Stage::Vertex {
        return Some(true);
    }
    let last_quad_use = function.body().iter().rposition(|&value| facts.live[at(value)] && needs_quad(facts, value));
    let (uniformity, track) = (Uniformity::of(function, module.lanes), Track::new(facts));
    let mut judge = Judge { facts, uniformity, track };
    let (mut loops, mut for_quads) = (Vec::<Value>::new(), Vec::new());
    for (position, &value) in function.body().iter().enumerate() {
        let inst = &function[value];
        match inst.op {
            Op::Loop => loops.push(value),
            Op::EndLoop => _ = loops.pop(),
            _ => {}
        }
        if !judge.facts.live[at(value)] {
            continue;
        }
        let first_reachable = loops.first().map_or(position, |&outermost| function.join(outermost));
        let needs_proof = is_compute || last_quad_use.is_some_and(|last| last > first_reachable);
        let header = loops.last().copied();
        match inst.op {
            Op::Ballot | Op::WarpBarrier => return Some(false),
            Op::Shuffle => match first_lane_of(function, inst.arg(1)) {
                Some(exec) if !needs_proof || judge.only_scalarises(value, exec, position, header) => {}
                _ => return Some(false),
            },
            Op::Not => {}
            _ if needs_proof => {
                for vote in function.operands(value).iter().filter_map(|&operand| vote_behind(function, operand)) {
                    if !judge.facts.quad_votes.contains(&vote) && !judge.only_skips(vote, value, position, header) {
                        if is_compute {
                            return Some(false);
                        }
                        for_quads.push(vote);
                    }
                }
            }
            _ => {}
        }
    }
    let Judge { facts, mut track, .. } = judge;
    if !for_quads.is_empty() {
        facts.quad_votes.extend(for_quads);
        return None;
    }
    let is_whole = facts.short_group.is_none() || Ride::new(facts, &mut track, TRUE, 0).idles_without_thread();
    Some(is_whole && !facts.logic.is_exhausted())
}

fn vote_behind(function: &Function, value: Value) -> Option<Value> {
    let value = if function[value].op == Op::Not { function[value].arg(0) } else { value };
    (function[value].op == Op::VoteAny).then_some(value)
}

struct Judge<'a, 'b> {
    facts: &'a mut Facts<'b>,
    uniformity: Uniformity,
    track: Track,
}

impl Judge<'_, '_> {
    /// Whether a vote on this condition is sure to give what the lane itself has.
    fn speaks_for_all(&mut self, condition: Value, user: Value, steps: u32) -> bool {
        let inst = &self.facts.function[condition];
        !self.uniformity.varies(condition)
            || self.facts.known(condition, user) == Some(true)
            || (inst.op == Op::And
                && steps > 0
                && inst.args().iter().all(|&part| self.speaks_for_all(part, user, steps - 1)))
    }

    fn only_skips(&mut self, vote: Value, user: Value, position: usize, header: Option<Value>) -> bool {
        let (function, condition) = (self.facts.function, self.facts.function[vote].arg(0));
        let rides = self.facts.logic.and_not(self.facts.reached[at(user)], self.facts.truth(condition));
        if self.speaks_for_all(condition, user, 4) || rides == FALSE {
            return true;
        }
        let ride = Ride::new(self.facts, &mut self.track, rides, position);
        match function[user].op {
            Op::If => ride.branch_is_harmless(header),
            Op::Select => {
                function[user].args()[1..].iter().all(|&arm| vote_behind(function, arm).is_none())
                    && ride.select_is_harmless(user)
            }
            _ => false,
        }
    }

    fn only_scalarises(&mut self, read: Value, exec: Value, position: usize, header: Option<Value>) -> bool {
        let function = self.facts.function;
        let own = function.uncast(function[read].arg(0));
        let is_active = self.facts.known(exec, read) == Some(true);
        let is_masked = is_active && function[own].op == Op::Select && function[own].arg(0) == exec;
        let reached = self.facts.reached[at(read)];
        !self.uniformity.varies(if is_masked { function[own].arg(1) } else { own })
            || (is_active
                && header.is_some_and(|header| {
                    Ride::new(self.facts, &mut self.track, reached, position).waits_its_turn(header)
                }))
    }
}

fn rebuild(facts: &mut Facts, b: &Builder) {
    let function = facts.function;
    let mut copier = Copier::new(function, b, 1);
    for &value in function.body() {
        let (inst, alias, is_live) = (&function[value], facts.aliases[at(value)], facts.live[at(value)]);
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
            (Op::VoteAny, _) => any_in_quad(b, operand(&copier, inst.arg(0))),
            _ => copier.rebuild(value, |old| operand(&copier, old)),
        };
        copier.set(value, 0, new);
    }
}
