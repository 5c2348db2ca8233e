//! Decides whether any lane could tell that it runs alone.
//!
//! One sweep follows each ride, and carries what that leaves in doubt forward through the values that depend on it. No
//! branch or effect may depend on a doubt. A sweep that finds a new one at a loop's header is repeated.

use std::collections::BTreeMap;

use shaderlift_ir::{Op, Type, Value};

use super::facts::Facts;
use super::logic::{FALSE, TRUE, Truth};
use super::ride::{Doubt, Ride};
use super::track::{Track, is_effect};
use super::uniformity::Uniformity;
use super::way::Walker;
use super::{at, first_lane_of, reads_wave};

/// The most unknowns in a condition that is tried for every value of them.
const MAX_LEAVES: usize = 6;

pub(super) struct Judge<'a, 'b> {
    facts: &'a mut Facts<'b>,
    uniformity: Uniformity,
    track: Track,
    /// For each value in doubt, a read of other lanes that it stems from.
    causes: Vec<Option<Value>>,
    /// The doubts that begin at each position, with their causes.
    ahead: BTreeMap<usize, Vec<(Value, Truth, Value)>>,
    /// The phis of headers that are in doubt in every turn, and whether this sweep added one.
    carried: Vec<bool>,
    is_stale: bool,
    culprits: Vec<Value>,
    stops_at_first: bool,
}

impl<'a, 'b> Judge<'a, 'b> {
    pub fn new(facts: &'a mut Facts<'b>, lanes: u32, stops_at_first: bool) -> Self {
        let uniformity = Uniformity::of(facts.function, lanes);
        let count = facts.function.value_count();
        Self {
            track: Track::new(facts.function, &uniformity),
            facts,
            uniformity,
            causes: vec![None; count],
            ahead: BTreeMap::new(),
            carried: vec![false; count],
            is_stale: false,
            culprits: Vec::new(),
            stops_at_first,
        }
    }

    /// What reads other lanes before position `end`, and may do more than skip or scalarise work.
    pub fn culprits(&mut self, end: usize) -> Vec<Value> {
        loop {
            self.sweep(end);
            if !std::mem::take(&mut self.is_stale) || !self.culprits.is_empty() || self.facts.logic.is_exhausted() {
                return std::mem::take(&mut self.culprits);
            }
        }
    }

    pub fn idles_without_thread(&mut self) -> bool {
        self.ride(TRUE, 0).idles_without_thread()
    }

    fn ride(&mut self, assumed: Truth, start: usize) -> Ride<'_, 'b> {
        Ride::new(Walker::new(self.facts, &mut self.track, assumed, start))
    }

    fn sweep(&mut self, end: usize) {
        let function = self.facts.function;
        let mut loops = Vec::new();
        let mut votes = Vec::<Value>::new();
        self.track.doubts.fill(FALSE);
        self.ahead.clear();
        for (position, &value) in function.body()[..end].iter().enumerate() {
            while let Some(entry) = self.ahead.first_entry().filter(|entry| *entry.key() <= position) {
                for (value, doubt, cause) in entry.remove() {
                    self.doubt(value, doubt, Some(cause));
                }
            }
            while let Some(index) = votes.iter().position(|&vote| self.track.takes_effect(vote) <= position) {
                self.follow_vote(votes.swap_remove(index), position, &loops);
            }
            self.carry_doubts(value);
            match function[value].op {
                Op::Loop => loops.push(value),
                Op::EndLoop => _ = loops.pop(),
                Op::VoteAny if !self.facts.quad_votes.contains(&value) => votes.push(value),
                _ if self.facts.live[at(value)] && reads_wave(function, value) => self.doubt(value, TRUE, Some(value)),
                Op::Shuffle if self.facts.live[at(value)] => self.follow_read(value, position, loops.last().copied()),
                _ => {}
            }
            if self.stops_at_first && !self.culprits.is_empty() {
                return;
            }
        }
    }

    fn doubt(&mut self, value: Value, doubt: Truth, cause: Option<Value>) {
        if doubt != FALSE {
            self.track.doubts[at(value)] = self.facts.logic.or(doubt, self.track.doubts[at(value)]);
            self.causes[at(value)] = cause;
        }
    }

    fn carry(&mut self, phi: Value, cause: Option<Value>) {
        self.is_stale |= !std::mem::replace(&mut self.carried[at(phi)], true);
        self.causes[at(phi)] = cause;
    }

    /// The doubt about an operand in the lanes that reach `user`.
    fn doubt_at(&mut self, operand: Value, user: Value) -> Truth {
        self.facts.logic.and(self.track.doubts[at(operand)], self.facts.reached[at(user)])
    }

    fn carry_doubts(&mut self, value: Value) {
        let function = self.facts.function;
        let inst = &self.facts.function[value];
        if matches!(inst.op, Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue) {
            return self.take_edge(value);
        }
        let operands = function.operands(value);
        let is_in_doubt = |operand: &&Value| self.track.doubts[at(**operand)] != FALSE;
        if inst.op == Op::Phi || !operands.iter().any(|operand| is_in_doubt(&operand)) {
            return;
        }
        let is_root = inst.op == Op::If || is_effect(self.facts, value);
        for (index, &operand) in operands.iter().enumerate() {
            let doubt = self.doubt_at(operand, value);
            let cause = self.causes[at(operand)];
            let logic = |this: &mut Self, other: Value, wanted: bool| {
                let truth = this.facts.truth(other);
                let also = this.track.doubts[at(other)];
                let matters = if wanted { truth } else { this.facts.logic.and_not(TRUE, truth) };
                let matters = this.facts.logic.or(matters, also);
                this.facts.logic.and(matters, doubt)
            };
            let passed = match inst.op {
                _ if doubt == FALSE => continue,
                _ if is_root => {
                    self.culprits.extend(cause);
                    continue;
                }
                Op::Select if index > 0 => logic(self, operands[0], index == 1),
                Op::And | Op::Or if inst.ty == Type::Bool => logic(self, operands[1 - index], inst.op == Op::And),
                Op::Shuffle if index == 1 && !reads_wave(function, value) => FALSE,
                _ => doubt,
            };
            self.doubt(value, passed, cause);
        }
    }

    fn take_edge(&mut self, control: Value) {
        let function = self.facts.function;
        let edge = self.facts.function.edge(control);
        for &phi in edge.phis {
            let operand = function.operands(phi)[edge.number];
            let doubt = self.doubt_at(operand, control);
            let cause = self.causes[at(operand)];
            match function[control].op {
                Op::Continue if self.facts.logic.and_not(doubt, self.track.doubts[at(phi)]) == FALSE => {}
                Op::Continue => self.carry(phi, cause),
                Op::Loop if self.carried[at(phi)] => self.track.doubts[at(phi)] = TRUE,
                _ => self.doubt(phi, doubt, cause),
            }
        }
    }

    fn note(&mut self, cause: Value, doubts: Option<Vec<Doubt>>) {
        let Some(doubts) = doubts else { return self.culprits.push(cause) };
        for doubt in doubts {
            match doubt {
                Doubt::From(position, value, doubt) => {
                    self.ahead.entry(position).or_default().push((value, doubt, cause))
                }
                Doubt::Carried(phi) => self.carry(phi, Some(cause)),
            }
        }
    }

    fn follow_vote(&mut self, vote: Value, position: usize, loops: &[Value]) {
        let function = self.facts.function;
        let user = self.facts.function.body()[position];
        let condition = function[vote].arg(0);
        let doubt = self.track.doubts[at(vote)];
        let stays = self.facts.logic.and_not(self.facts.truth(condition), doubt);
        let rides = self.facts.logic.and_not(self.facts.reached[at(user)], stays);
        if rides != FALSE && !self.speaks_for_all(condition, user) {
            let doubts = self.ride(rides, position).rejoin(vote, loops);
            self.note(vote, doubts);
        }
    }

    fn follow_read(&mut self, read: Value, position: usize, header: Option<Value>) {
        let function = self.facts.function;
        let Some(exec) = first_lane_of(function, function[read].arg(1)) else { return };
        let own = function.uncast(function[read].arg(0));
        let is_active = self.facts.known(exec, read) == Some(true) && self.doubt_at(exec, read) == FALSE;
        let is_masked = is_active && function[own].op == Op::Select && function[own].arg(0) == exec;
        if self.uniformity.varies(if is_masked { function[own].arg(1) } else { own }) {
            let reached = self.facts.reached[at(read)];
            let doubts =
                header.filter(|_| is_active).and_then(|header| self.ride(reached, position).wait_its_turn(header));
            self.note(read, doubts);
        }
    }

    /// Whether the condition holds in this lane if it holds in any.
    fn speaks_for_all(&mut self, condition: Value, user: Value) -> bool {
        let mut leaves = Vec::new();
        let Some(table) = self.tabulate(condition, &mut leaves, 4) else { return false };
        let mut shared = 0u32;
        let mut own_set = 0;
        let mut own_clear = 0;
        let mut others_clear = 0;
        for (index, &leaf) in leaves.iter().enumerate() {
            let known = self.facts.known(leaf, user).filter(|_| self.doubt_at(leaf, user) == FALSE);
            shared |= u32::from(!self.uniformity.varies(leaf)) << index;
            own_set |= u32::from(known == Some(true)) << index;
            own_clear |= u32::from(known == Some(false)) << index;
            others_clear |= u32::from(self.facts.short_group == Some(1) && self.facts.is_thread_test(leaf)) << index;
        }
        let cases = |holds: u64| (0..1u32 << leaves.len()).filter(move |case| table >> case & 1 == holds);
        let mut own = cases(0).filter(|case| case & (own_set | own_clear) == own_set);
        own.all(|own| cases(1).all(|other| (own ^ other) & shared != 0 || other & others_clear != 0))
    }

    /// A condition's truth table over the `leaves` that a few steps of logic lead to.
    fn tabulate(&self, value: Value, leaves: &mut Vec<Value>, steps: u32) -> Option<u64> {
        let inst = &self.facts.function[value];
        let mut part = |index: usize| self.tabulate(inst.arg(index), leaves, steps - 1);
        match inst.op {
            Op::Const => return inst.constant().map(u64::wrapping_neg),
            _ if steps == 0 || !self.uniformity.varies(value) || self.facts.truth(value) == TRUE => {}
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
