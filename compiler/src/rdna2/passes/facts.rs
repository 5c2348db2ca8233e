//! What holds when each lane runs alone and takes every vote for its own condition: which booleans are known at
//! each place, which values are merely others, and which are then still needed.
//!
//! This is what undoes the masks. Inside `if exec` the mask is true, and where the guest restores it the
//! restored mask is the one from before, however it was put together.

use shaderlift_ir::{Function, Immediate, Module, Op, Stage, System, Type, Value};

use super::logic::{FALSE, Logic, TRUE, Truth};
use super::{at, first_lane_of};

const MAX_ROUNDS: usize = 12;
const MAX_STEPS: usize = 1 << 19;
const MAX_NEED_SIZE: u32 = 12;

pub(super) struct Facts<'a> {
    pub function: &'a Function,
    pub logic: Logic,
    /// The threads of a group whose last wave is not full.
    pub short_group: Option<u32>,
    /// Votes that a whole quad takes together.
    pub quad_votes: Vec<Value>,
    /// Of each boolean.
    truths: Vec<Truth>,
    /// The condition under which each instruction is reached.
    pub reached: Vec<Truth>,
    /// What a value equals where it is defined.
    pub aliases: Vec<Option<Value>>,
    pub live: Vec<bool>,
    /// Boolean phis of loops' headers that were seen to change.
    changing: Vec<bool>,
    /// Whether it pays to find where each boolean is needed: a garbage one may be all that reads a lane's number.
    traces_bits: bool,
}

impl<'a> Facts<'a> {
    pub fn new(module: &'a Module) -> Self {
        let function = &module.entry;
        let count = module.entry.value_count();
        let threads = if let Stage::Compute { size } = module.stage { size.iter().product() } else { 0 };
        Self {
            function,
            logic: Logic::new((100_000 + 50 * function.body().len()).min(MAX_STEPS)),
            short_group: (threads % module.lanes != 0).then_some(threads),
            quad_votes: Vec::new(),
            truths: vec![FALSE; count],
            reached: vec![TRUE; count],
            aliases: vec![None; count],
            live: vec![false; count],
            changing: vec![false; count],
            traces_bits: threads == 0 && function.ops().contains(Op::LaneBit),
        }
    }

    /// Returns false if the conditions are too tangled to follow.
    pub fn gather(&mut self) -> bool {
        // A mask that a loop carries is first taken to be, for the lanes that go round, what it was on entry.
        if !(0..MAX_ROUNDS).any(|_| self.sweep()) {
            self.changing.fill(true);
            self.sweep();
        }
        self.mark_live();
        !self.logic.is_exhausted()
    }

    pub fn truth(&self, value: Value) -> Truth {
        match self.function[value].op {
            Op::Const | Op::Undef => Truth(self.function.constant(value).unwrap_or(0) as u32),
            _ => self.truths[at(value)],
        }
    }

    /// A boolean's value where `user` is reached, if that is known.
    pub fn known(&mut self, value: Value, user: Value) -> Option<bool> {
        if self.function.ty(value) != Type::Bool {
            return None;
        }
        self.logic.decide(self.reached[at(user)], self.truth(value))
    }

    /// Whether this is the test by which a lane knows that it holds a thread.
    pub fn is_thread_test(&self, value: Value) -> bool {
        let function = self.function;
        let inst = &self.function[value];
        inst.op == Op::ULt
            && function[inst.arg(0)].immediate == Immediate::System(System::LocalIndex)
            && self.short_group.is_some_and(|threads| function.constant(inst.arg(1)) == Some(threads.into()))
    }

    /// Returns whether every guess about a loop held.
    fn sweep(&mut self) -> bool {
        let function = self.function;
        let mut here = TRUE;
        let mut held = true;
        // For each open `if`, the condition of its other arm. For each open loop, that of leaving it.
        let mut ifs = Vec::new();
        let mut loops = Vec::new();
        for &value in function.body() {
            let inst = &function[value];
            self.reached[at(value)] = here;
            match inst.op {
                Op::If => {
                    ifs.push(self.logic.and_not(here, self.truth(inst.arg(0))));
                    here = self.logic.and(self.truth(inst.arg(0)), here);
                }
                Op::Else => {
                    self.take_edge(value, true);
                    here = ifs.last_mut().map_or(FALSE, |other| std::mem::replace(other, here));
                }
                Op::EndIf => {
                    self.take_edge(value, false);
                    here = self.logic.or(here, ifs.pop().unwrap_or(FALSE));
                }
                Op::Loop => {
                    loops.push(FALSE);
                    for &phi in function.edge(value).phis.iter().filter(|&&phi| function.ty(phi) == Type::Bool) {
                        let entry = (!self.changing[at(phi)]).then(|| function.operands(phi)[0]);
                        self.truths[at(phi)] =
                            entry.map(|entry| self.truth(entry)).unwrap_or_else(|| self.logic.atom());
                        self.aliases[at(phi)] = entry;
                    }
                }
                Op::Continue => {
                    let edge = function.edge(value);
                    for &phi in edge.phis.iter().filter(|&&phi| function.ty(phi) == Type::Bool) {
                        let differs = self.logic.xor(self.truth(phi), self.truth(function.operands(phi)[edge.number]));
                        if !self.changing[at(phi)] && self.logic.and(differs, here) != FALSE {
                            (self.changing[at(phi)], held) = (true, false);
                        }
                    }
                    here = FALSE;
                }
                Op::Break => {
                    self.take_edge(value, function.edge(value).number == 0);
                    let exits = loops.pop().unwrap_or(FALSE);
                    loops.push(self.logic.or(std::mem::replace(&mut here, FALSE), exits));
                }
                Op::EndLoop => here = loops.pop().unwrap_or(FALSE),
                Op::Return => here = FALSE,
                Op::Phi => {}
                _ => self.define(value),
            }
        }
        held
    }

    fn take_edge(&mut self, control: Value, is_first: bool) {
        let function = self.function;
        let edge = self.function.edge(control);
        for &phi in edge.phis.iter().filter(|&&phi| function.ty(phi) == Type::Bool) {
            let incoming = self.truth(function.operands(phi)[edge.number]);
            let others = if is_first { incoming } else { self.truths[at(phi)] };
            self.truths[at(phi)] = self.logic.choose(self.reached[at(control)], incoming, others);
        }
    }

    fn define(&mut self, value: Value) {
        let function = self.function;
        let inst = &self.function[value];
        self.aliases[at(value)] = match inst.op {
            Op::VoteAny if !self.quad_votes.contains(&value) => Some(inst.arg(0)),
            Op::Shuffle => first_lane_of(function, inst.arg(1)).map(|_| inst.arg(0)),
            _ => None,
        };
        if inst.ty != Type::Bool {
            return;
        }
        let is_logic = matches!(inst.op, Op::And | Op::Or | Op::Xor | Op::Not | Op::Select | Op::VoteAny);
        let [x, y, z] =
            [0, 1, 2].map(|n| inst.args().get(n).filter(|_| is_logic).map_or(FALSE, |&arg| self.truth(arg)));
        self.truths[at(value)] = match inst.op {
            Op::And => self.logic.and(x, y),
            Op::Or => self.logic.or(x, y),
            Op::Xor => self.logic.xor(x, y),
            Op::Not => self.logic.and_not(TRUE, x),
            Op::Select => self.logic.choose(x, y, z),
            Op::VoteAny if self.aliases[at(value)].is_some() => x,
            _ if self.is_thread_test(value) => TRUE,
            _ => {
                let atom = self.logic.atom();
                self.logic.or(atom, x)
            }
        };
    }

    /// Finds the condition under which each value is needed, from the last instruction back. A select that is only
    /// needed where it goes one way is that arm, which frees what a masked write left in the other lanes.
    fn mark_live(&mut self) {
        let function = self.function;
        let mut needs = vec![FALSE; function.value_count()];
        // What goes round a loop is needed before its phi is seen, so a sweep that finds more such is repeated.
        let mut carried = vec![false; function.value_count()];
        loop {
            let mut is_complete = true;
            for &user in function.body().iter().rev() {
                let inst = &function[user];
                if matches!(inst.op, Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue) {
                    let edge = function.edge(user);
                    for &phi in edge.phis {
                        let need = match inst.op {
                            Op::Continue => Truth(carried[at(phi)].into()),
                            _ => needs[at(phi)],
                        };
                        if inst.op == Op::Loop && need != FALSE && self.aliases[at(phi)].is_none() {
                            is_complete &= std::mem::replace(&mut carried[at(phi)], true);
                        }
                        let need = self.logic.and(need, self.reached[at(user)]);
                        self.require(&mut needs, function.operands(phi)[edge.number], need, user);
                    }
                    continue;
                }
                // An instruction that looks at other lanes needs its operands in those too.
                let is_root = inst.op.has_effect() || inst.op == Op::If;
                if is_root || (needs[at(user)] != FALSE && !inst.op.is_pure() && inst.op != Op::Phi) {
                    needs[at(user)] = self.reached[at(user)];
                }
                if needs[at(user)] != FALSE && inst.op != Op::Phi {
                    self.require_operands(&mut needs, user);
                }
            }
            if is_complete || self.logic.is_exhausted() {
                break;
            }
        }
        self.live = needs.into_iter().map(|need| need != FALSE).collect();
    }

    fn require_operands(&mut self, needs: &mut [Truth], user: Value) {
        let inst = &self.function[user];
        let need = needs[at(user)];
        if inst.op == Op::Select {
            let condition = self.truth(inst.arg(0));
            let arms = [self.logic.and(condition, need), self.logic.and_not(need, condition)];
            self.aliases[at(user)] = arms.iter().position(|&arm| arm == FALSE).map(|unused| inst.arg(2 - unused));
            if self.aliases[at(user)].is_none() {
                return inst
                    .args()
                    .iter()
                    .zip([need, arms[0], arms[1]])
                    .for_each(|(&arg, need)| self.require(needs, arg, need, user));
            }
        }
        if self.traces_bits && inst.ty == Type::Bool && matches!(inst.op, Op::And | Op::Or) {
            // A mask is often garbage in the lanes that another one rules out.
            let mut parts = [inst.arg(0), inst.arg(1)];
            parts.sort_by_key(|&part| (self.function[part].op == Op::Phi, part));
            let [ruling, ruled] = parts;
            let truth = self.truth(ruling);
            let is_and = inst.op == Op::And;
            let open = if is_and { self.logic.and(truth, need) } else { self.logic.and_not(need, truth) };
            self.require(needs, ruling, need, user);
            return self.require(needs, ruled, open, user);
        }
        let alias = self.aliases[at(user)];
        for &operand in if alias.is_some() { alias.as_slice() } else { self.function.operands(user) } {
            self.require(needs, operand, need, user);
        }
    }

    fn require(&mut self, needs: &mut [Truth], value: Value, need: Truth, user: Value) {
        let so_far = needs[at(value)];
        if need == FALSE || need == so_far || self.known(value, user).is_some() {
            return;
        }
        let is_traced = self.traces_bits || self.function.ty(value) != Type::Bool;
        let need = if is_traced { self.logic.or(need, so_far) } else { self.reached[at(value)] };
        // Needing a value wherever it exists is always right, and keeps the diagrams small.
        let is_simple = self.logic.size(need) <= self.logic.size(self.reached[at(value)]).saturating_add(MAX_NEED_SIZE);
        needs[at(value)] = if is_simple { need } else { self.reached[at(value)] };
    }
}
