//! The taint analysis that decides whether any lane could tell that it runs alone.
//!
//! A value is *tainted*, under some condition, if it may differ between the lane's run in the wave and its run alone. One
//! scan of the function checks each vote and each read of another lane, and carries the taints that they leave forward
//! through the values that depend on them. A vote or read is a *blocker* if its own check fails, or if its taint reaches
//! a branch or an effect. The scan is repeated whenever it taints another phi of a loop's header.

use std::collections::BTreeMap;

use shaderlift_ir::analysis::SecondaryMap;
use shaderlift_ir::{Op, Type, Value};

use super::bdd::{BddRef, FALSE, TRUE};
use super::executor::SymbolicExecutor;
use super::path_conditions::PathConditions;
use super::use_info::UseInfo;
use super::vote_check::{Taint, VoteCheck};
use crate::rdna2::passes::idioms::{first_lane_of, reads_whole_wave};

/// The most unknowns in a condition that is tried for every value of them.
const MAX_LEAVES: usize = 6;
/// How many steps of logic lie between a condition and its leaves, at most.
const MAX_LOGIC_DEPTH: u32 = 4;

pub(super) struct IndependenceCheck<'a, 'b> {
    conditions: &'a mut PathConditions<'b>,
    info: UseInfo,
    /// For each tainted value, a vote or read that its taint comes from.
    causes: SecondaryMap<Value, Option<Value>>,
    /// The taints that begin at each position, with their causes.
    pending_taints: BTreeMap<usize, Vec<(Value, BddRef, Value)>>,
    /// The phis of headers that are tainted in every iteration.
    carried: SecondaryMap<Value, bool>,
    /// Whether the present scan has added one of those.
    needs_rescan: bool,
    blockers: Vec<Value>,
    stops_at_first: bool,
}

impl<'a, 'b> IndependenceCheck<'a, 'b> {
    pub fn new(conditions: &'a mut PathConditions<'b>, lanes: u32, stops_at_first: bool) -> Self {
        Self {
            info: UseInfo::new(conditions.function, lanes),
            conditions,
            causes: SecondaryMap::new(),
            pending_taints: BTreeMap::new(),
            carried: SecondaryMap::new(),
            needs_rescan: false,
            blockers: Vec::new(),
            stops_at_first,
        }
    }

    /// The blockers before position `end`.
    pub fn find_blockers(&mut self, end: usize) -> Vec<Value> {
        loop {
            self.scan(end);
            if !std::mem::take(&mut self.needs_rescan)
                || !self.blockers.is_empty()
                || self.conditions.bdd.is_exhausted()
            {
                return std::mem::take(&mut self.blockers);
            }
        }
    }

    pub fn spare_lanes_do_nothing(&mut self) -> bool {
        self.check_from(TRUE, 0).spare_lanes_do_nothing()
    }

    fn check_from(&mut self, assumed: BddRef, start: usize) -> VoteCheck<'_, 'b> {
        VoteCheck::new(SymbolicExecutor::new(self.conditions, &mut self.info, assumed, start))
    }

    fn scan(&mut self, end: usize) {
        let function = self.conditions.function;
        let mut loops = Vec::new();
        let mut votes = Vec::<Value>::new();
        self.info.taints.clear();
        self.pending_taints.clear();
        for (position, &value) in function.body()[..end].iter().enumerate() {
            while let Some(entry) = self.pending_taints.first_entry().filter(|entry| *entry.key() <= position) {
                for (value, taint, cause) in entry.remove() {
                    self.taint(value, taint, Some(cause));
                }
            }
            while let Some(index) = votes.iter().position(|&vote| self.info.takes_effect(vote) <= position) {
                self.follow_vote(votes.swap_remove(index), position, &loops);
            }
            self.propagate_taints(value);
            match function[value].op {
                Op::Loop => loops.push(value),
                Op::EndLoop => _ = loops.pop(),
                Op::VoteAny if !self.conditions.quad_votes.contains(&value) => votes.push(value),
                _ if self.conditions.is_live(value) && reads_whole_wave(function, value) => {
                    self.taint(value, TRUE, Some(value))
                }
                Op::Shuffle if self.conditions.is_live(value) => {
                    self.follow_read(value, position, loops.last().copied())
                }
                _ => {}
            }
            if self.stops_at_first && !self.blockers.is_empty() {
                return;
            }
        }
    }

    fn taint(&mut self, value: Value, taint: BddRef, cause: Option<Value>) {
        if taint != FALSE {
            self.info.taints[value] = self.conditions.bdd.or(taint, self.info.taints[value]);
            self.causes[value] = cause;
        }
    }

    fn carry(&mut self, phi: Value, cause: Option<Value>) {
        self.needs_rescan |= !std::mem::replace(&mut self.carried[phi], true);
        self.causes[phi] = cause;
    }

    /// The taint of an operand in the lanes that reach `user`.
    fn taint_at(&mut self, operand: Value, user: Value) -> BddRef {
        self.conditions.bdd.and(self.info.taints[operand], self.conditions.path_condition[user])
    }

    fn propagate_taints(&mut self, value: Value) {
        let function = self.conditions.function;
        let inst = &function[value];
        if inst.op.is_edge() {
            return self.take_edge(value);
        }
        let operands = function.operands(value);
        let is_tainted = |operand: &&Value| self.info.taints[**operand] != FALSE;
        if inst.op == Op::Phi || !operands.iter().any(|operand| is_tainted(&operand)) {
            return;
        }
        let is_root = inst.op == Op::If || self.conditions.is_effect(value);
        for (index, &operand) in operands.iter().enumerate() {
            let taint = self.taint_at(operand, value);
            let cause = self.causes[operand];
            // The taint passes only where another operand has the `wanted` value, or is tainted itself.
            let masked_by = |this: &mut Self, other: Value, wanted: bool| {
                let truth = this.conditions.formula(other);
                let also = this.info.taints[other];
                let matters = if wanted { truth } else { this.conditions.bdd.not(truth) };
                let matters = this.conditions.bdd.or(matters, also);
                this.conditions.bdd.and(matters, taint)
            };
            let passed = match inst.op {
                _ if taint == FALSE => continue,
                _ if is_root => {
                    // A taint with no recorded cause must block all the same.
                    self.blockers.push(cause.unwrap_or(value));
                    continue;
                }
                Op::Select if index > 0 => masked_by(self, operands[0], index == 1),
                Op::And | Op::Or if inst.ty == Type::Bool => masked_by(self, operands[1 - index], inst.op == Op::And),
                Op::Shuffle if index == 1 && !reads_whole_wave(function, value) => FALSE,
                _ => taint,
            };
            self.taint(value, passed, cause);
        }
    }

    fn take_edge(&mut self, control: Value) {
        let function = self.conditions.function;
        for (phi, operand) in function.incoming(control) {
            let taint = self.taint_at(operand, control);
            let cause = self.causes[operand];
            match function[control].op {
                Op::Continue if self.conditions.bdd.and_not(taint, self.info.taints[phi]) == FALSE => {}
                Op::Continue => self.carry(phi, cause),
                Op::Loop if self.carried[phi] => self.info.taints[phi] = TRUE,
                _ => self.taint(phi, taint, cause),
            }
        }
    }

    fn record(&mut self, cause: Value, taints: Option<Vec<Taint>>) {
        let Some(taints) = taints else { return self.blockers.push(cause) };
        for taint in taints {
            match taint {
                Taint::From(position, value, taint) => {
                    self.pending_taints.entry(position).or_default().push((value, taint, cause))
                }
                Taint::Carried(phi) => self.carry(phi, Some(cause)),
            }
        }
    }

    fn follow_vote(&mut self, vote: Value, position: usize, loops: &[Value]) {
        let function = self.conditions.function;
        let user = function.body()[position];
        let condition = function[vote].arg(0);
        let taint = self.info.taints[vote];
        let stays = self.conditions.bdd.and_not(self.conditions.formula(condition), taint);
        let is_passive = self.conditions.bdd.and_not(self.conditions.path_condition[user], stays);
        if is_passive != FALSE && !self.vote_is_redundant(condition, user) {
            let taints = self.check_from(is_passive, position).check_vote(vote, loops);
            self.record(vote, taints);
        }
    }

    fn follow_read(&mut self, read: Value, position: usize, header: Option<Value>) {
        let function = self.conditions.function;
        let Some(exec) = first_lane_of(function, function[read].arg(1)) else { return };
        let own = function.uncast(function[read].arg(0));
        let is_active = self.conditions.known(exec, read) == Some(true) && self.taint_at(exec, read) == FALSE;
        let is_masked = is_active && function[own].op == Op::Select && function[own].arg(0) == exec;
        if self.info.uniformity.diverges(if is_masked { function[own].arg(1) } else { own }) {
            let reached = self.conditions.path_condition[read];
            let taints = header
                .filter(|_| is_active)
                .and_then(|header| self.check_from(reached, position).check_waterfall_loop(header));
            self.record(read, taints);
        }
    }

    /// Whether the condition holds in this lane whenever it holds in any, so that the vote changes nothing.
    ///
    /// The condition is tabulated over a few leaves. No case in which it is false for this lane may agree, in all the
    /// uniform leaves, with a case in which it is true for another.
    fn vote_is_redundant(&mut self, condition: Value, user: Value) -> bool {
        let mut leaves = Vec::new();
        let Some(table) = self.tabulate(condition, &mut leaves, MAX_LOGIC_DEPTH) else { return false };
        let mut uniform = 0u32;
        let mut own_set = 0;
        let mut own_clear = 0;
        let mut others_clear = 0;
        for (index, &leaf) in leaves.iter().enumerate() {
            let known = self.conditions.known(leaf, user).filter(|_| self.taint_at(leaf, user) == FALSE);
            uniform |= u32::from(!self.info.uniformity.diverges(leaf)) << index;
            own_set |= u32::from(known == Some(true)) << index;
            own_clear |= u32::from(known == Some(false)) << index;
            others_clear |=
                u32::from(self.conditions.partial_group == Some(1) && self.conditions.is_thread_test(leaf)) << index;
        }
        let cases = |holds: u64| (0..1u32 << leaves.len()).filter(move |case| table >> case & 1 == holds);
        let mut own = cases(0).filter(|case| case & (own_set | own_clear) == own_set);
        own.all(|own| cases(1).all(|other| (own ^ other) & uniform != 0 || other & others_clear != 0))
    }

    /// A condition's truth table over the `leaves` that a few steps of logic lead to.
    fn tabulate(&self, value: Value, leaves: &mut Vec<Value>, steps: u32) -> Option<u64> {
        let inst = &self.conditions.function[value];
        let mut part = |index: usize| self.tabulate(inst.arg(index), leaves, steps - 1);
        match inst.op {
            Op::Const => return inst.constant().map(u64::wrapping_neg),
            _ if steps == 0 || !self.info.uniformity.diverges(value) || self.conditions.formula(value) == TRUE => {}
            Op::And => return Some(part(0)? & part(1)?),
            Op::Or => return Some(part(0)? | part(1)?),
            Op::Xor => return Some(part(0)? ^ part(1)?),
            Op::Not => return Some(!part(0)?),
            _ => {}
        }
        let index = leaves.iter().position(|&leaf| leaf == value).unwrap_or_else(|| {
            leaves.push(value);
            leaves.len() - 1
        });
        (index < MAX_LEAVES)
            .then(|| (0..64).filter(|case| case >> index & 1 == 1).fold(0, |table, case| table | 1 << case))
    }
}
