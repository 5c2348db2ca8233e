//! What holds when a lane runs alone, and takes each vote for its own condition.
//!
//! A forward pass gives each boolean a formula, and each instruction its *path condition*: when it is reached. That
//! undoes the masks. Inside `if exec` the mask is known to be true, and where the guest restores a mask, the formula
//! shows that it is the one from before, however the guest put it together.
//!
//! A backward pass then finds each value's *demand*: the condition under which it is needed. A select that is only
//! needed where it goes one way is that arm, which frees what a masked write left in the other lanes. A phi
//! likewise takes `undef` from an edge on which it is not needed, so that a register's old content does not stay alive.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::analysis::{SecondaryMap, side_table};
use shaderlift_ir::{Function, Immediate, Module, Op, Role, Space, Stage, System, Type, Value};

use super::bdd::{Bdd, BddRef, FALSE, TRUE};
use super::threads_of_partial_group;
use crate::rdna2::passes::condition::Condition;
use crate::rdna2::passes::idioms::first_lane_of;

/// After this many forward passes, every boolean that a loop carries is taken to change.
const MAX_ROUNDS: usize = 12;
const MAX_BDD_STEPS: usize = 1 << 19;
/// How much taller than its path condition a value's demand may grow.
const MAX_EXTRA_DEMAND_HEIGHT: u32 = 12;

pub(super) struct PathConditions<'a> {
    pub function: &'a Function,
    pub bdd: Bdd,
    /// The threads of a group whose last wave is not full.
    pub partial_group: Option<u32>,
    /// The votes that a whole quad takes together.
    pub quad_votes: Vec<Value>,
    /// The condition under which each instruction is reached.
    pub path_condition: SecondaryMap<Value, BddRef>,
    /// Another value that a value equals wherever it is needed.
    pub aliases: SecondaryMap<Value, Option<Value>>,
    formulas: SecondaryMap<Value, BddRef>,
    comparisons: FxHashMap<Condition, BddRef>,
    /// For each integer, whether it equals any of the constants that it has been compared with so far.
    equals_a_constant: FxHashMap<Value, BddRef>,
    demand: SecondaryMap<Value, BddRef>,
    /// Each edge with each value that it brings to a phi, if a lane which takes that edge may need the value.
    needed_on_edges: FxHashSet<(Value, Value)>,
    /// The boolean phis of loop headers that were seen to change from one iteration to the next.
    is_variant: SecondaryMap<Value, bool>,
    /// Whether it pays to find the demand of booleans too: an unneeded one may be all that reads a lane's number.
    tracks_boolean_demand: bool,
    /// Whether a vote says nothing of the lane's own condition, as in the direct form.
    has_opaque_votes: bool,
}

impl<'a> PathConditions<'a> {
    pub fn new(module: &'a Module) -> Self {
        let function = &module.entry;
        let is_compute = matches!(module.stage, Stage::Compute { .. });
        Self {
            function,
            bdd: Bdd::new((100_000 + 50 * function.body().len()).min(MAX_BDD_STEPS)),
            partial_group: threads_of_partial_group(module),
            quad_votes: Vec::new(),
            path_condition: side_table(function, TRUE),
            aliases: side_table(function, None),
            formulas: side_table(function, FALSE),
            comparisons: FxHashMap::default(),
            equals_a_constant: FxHashMap::default(),
            demand: SecondaryMap::new(),
            needed_on_edges: FxHashSet::default(),
            is_variant: SecondaryMap::new(),
            tracks_boolean_demand: !is_compute && function.ops().contains(Op::LaneBit),
            has_opaque_votes: false,
        }
    }

    pub fn of_direct_form(module: &'a Module) -> Self {
        Self { tracks_boolean_demand: true, has_opaque_votes: true, ..Self::new(module) }
    }

    /// Runs both passes. Returns false if the conditions outgrew their budget.
    pub fn compute(&mut self) -> bool {
        // A mask that a loop carries is first assumed to be invariant for the lanes that stay in the loop.
        let has_converged = (0..MAX_ROUNDS).any(|_| self.find_path_conditions());
        if !has_converged {
            self.is_variant = SecondaryMap::with_default(true);
            self.find_path_conditions();
        }
        self.find_demand();
        !self.bdd.is_exhausted()
    }

    /// A boolean as a function of the comparisons and loads that it follows from.
    pub fn formula(&self, value: Value) -> BddRef {
        match self.function.constant(value) {
            Some(bits) => BddRef::from(bits != 0),
            None => self.formulas[value],
        }
    }

    /// A boolean's value where `user` is reached, if that is known.
    pub fn known(&mut self, value: Value, user: Value) -> Option<bool> {
        if self.function.ty(value) != Type::Bool {
            return None;
        }
        self.bdd.decide(self.path_condition[user], self.formula(value))
    }

    /// Whether a lane alone ever needs this value.
    pub fn is_live(&self, value: Value) -> bool {
        self.demand[value] != FALSE
    }

    /// Whether a lane alone ever needs what an edge brings to a phi.
    pub fn is_needed_on(&self, edge: Value, incoming: Value) -> bool {
        self.needed_on_edges.contains(&(edge, incoming))
    }

    /// Whether this is the test by which a lane knows that it holds a thread.
    pub fn is_thread_test(&self, value: Value) -> bool {
        let function = self.function;
        let inst = &function[value];
        inst.op == Op::ULt
            && function[inst.arg(0)].immediate == Immediate::System(System::LocalIndex)
            && self.partial_group.is_some_and(|threads| function.constant(inst.arg(1)) == Some(threads.into()))
    }

    /// Whether a pixel's neighbours need it to run this instruction.
    pub fn needs_quad(&self, value: Value) -> bool {
        let crosses = match self.function[value].op {
            Op::QuadSwap | Op::QuadBroadcast | Op::DerivX | Op::DerivY | Op::ImageLod => true,
            Op::Sample => {
                let operands = self.function.image_operands(value);
                operands[Role::Level].is_none() && operands[Role::DxX].is_none()
            }
            Op::VoteAny => self.quad_votes.contains(&value),
            _ => false,
        };
        crosses && self.is_live(value)
    }

    /// Whether anyone could tell that a lane ran this instruction.
    pub fn is_effect(&self, value: Value) -> bool {
        let inst = &self.function[value];
        // The lifter's helpers either write memory or return what they read, and never do both.
        let only_reads = inst.op == Op::Fence || (inst.op == Op::Invoke && inst.ty != Type::Void);
        (inst.op.has_effect() && !inst.op.is_control() && !only_reads) || self.needs_quad(value)
    }

    /// The boolean phis that an edge leads to, each with what the edge brings it.
    fn boolean_phis(&self, edge: Value) -> impl Iterator<Item = (Value, Value)> + use<'a> {
        let function = self.function;
        function.incoming(edge).filter(move |&(phi, _)| function.ty(phi) == Type::Bool)
    }

    /// The forward pass. Returns whether every boolean that was assumed to be invariant is so.
    fn find_path_conditions(&mut self) -> bool {
        let function = self.function;
        self.comparisons.clear();
        self.equals_a_constant.clear();
        let mut here = TRUE;
        let mut assumptions_hold = true;
        // For each open `if`, the condition of its other arm. For each open loop, that of having left it.
        let mut other_arms = Vec::new();
        let mut exits = Vec::new();
        for &value in function.body() {
            let inst = &function[value];
            self.path_condition[value] = here;
            match inst.op {
                Op::If => {
                    let condition = self.formula(inst.arg(0));
                    other_arms.push(self.bdd.and_not(here, condition));
                    here = self.bdd.and(condition, here);
                }
                Op::Else => {
                    self.take_forward_edge(value);
                    let second_arm = other_arms.pop().unwrap_or(FALSE);
                    other_arms.push(here);
                    here = second_arm;
                }
                Op::EndIf => {
                    self.take_forward_edge(value);
                    here = self.bdd.or(here, other_arms.pop().unwrap_or(FALSE));
                }
                Op::Loop => {
                    self.enter_loop(value);
                    exits.push(FALSE);
                }
                Op::Continue => {
                    assumptions_hold &= self.check_invariants(value);
                    here = FALSE;
                }
                Op::Break => {
                    self.take_forward_edge(value);
                    let earlier_exits = exits.pop().unwrap_or(FALSE);
                    exits.push(self.bdd.or(here, earlier_exits));
                    here = FALSE;
                }
                Op::EndLoop => here = exits.pop().unwrap_or(FALSE),
                Op::Return => here = FALSE,
                Op::Phi => {}
                _ => self.define(value),
            }
        }
        assumptions_hold
    }

    fn enter_loop(&mut self, header: Value) {
        for (phi, on_entry) in self.boolean_phis(header) {
            if self.is_variant[phi] {
                self.formulas[phi] = self.bdd.variable();
                self.aliases[phi] = None;
            } else {
                self.formulas[phi] = self.formula(on_entry);
                self.aliases[phi] = Some(on_entry);
            }
        }
    }

    /// Marks the phis that a back edge changes. Returns whether there were no new ones.
    fn check_invariants(&mut self, back_edge: Value) -> bool {
        let mut all_hold = true;
        for (phi, next) in self.boolean_phis(back_edge) {
            let differs = self.bdd.xor(self.formula(phi), self.formula(next));
            if !self.is_variant[phi] && self.bdd.and(differs, self.path_condition[back_edge]) != FALSE {
                self.is_variant[phi] = true;
                all_hold = false;
            }
        }
        all_hold
    }

    fn take_forward_edge(&mut self, edge: Value) {
        let is_first = self.function.edge(edge).number == 0;
        for (phi, incoming) in self.boolean_phis(edge) {
            let on_this_edge = self.formula(incoming);
            let on_earlier_edges = if is_first { on_this_edge } else { self.formulas[phi] };
            self.formulas[phi] = self.bdd.choose(self.path_condition[edge], on_this_edge, on_earlier_edges);
        }
    }

    fn define(&mut self, value: Value) {
        let function = self.function;
        let inst = &function[value];
        // Alone, a lane is the only voter and the first active lane.
        self.aliases[value] = match inst.op {
            Op::VoteAny if !self.has_opaque_votes && !self.quad_votes.contains(&value) => Some(inst.arg(0)),
            Op::Shuffle if first_lane_of(function, inst.arg(1)).is_some() => Some(inst.arg(0)),
            _ => None,
        };
        if inst.ty != Type::Bool {
            return;
        }
        let is_logic = matches!(inst.op, Op::And | Op::Or | Op::Xor | Op::Not | Op::Select | Op::VoteAny);
        let operands = if is_logic { inst.args() } else { &[] };
        let [x, y, z] = std::array::from_fn(|n| operands.get(n).map_or(FALSE, |&operand| self.formula(operand)));
        self.formulas[value] = match inst.op {
            Op::And => self.bdd.and(x, y),
            Op::Or => self.bdd.or(x, y),
            Op::Xor => self.bdd.xor(x, y),
            Op::Not => self.bdd.not(x),
            Op::Select => self.bdd.choose(x, y, z),
            Op::VoteAny if self.aliases[value].is_some() => x,
            Op::VoteAny => {
                let neighbours = self.bdd.variable();
                self.bdd.or(neighbours, x)
            }
            _ if self.is_thread_test(value) => TRUE,
            _ => self.atom(value),
        };
    }

    /// The formula of a boolean that is not made of others. Compilers repeat a comparison where keeping its mask would
    /// cost a register, so a comparison shares a variable with its copies and its opposite.
    fn atom(&mut self, value: Value) -> BddRef {
        let (condition, is_opposite) = Condition::of(self.function, value);
        let truth = *self.comparisons.entry(condition).or_insert_with(|| match condition {
            // An integer equals at most one constant.
            Condition::Integers(Op::IEq, integer, constant) if self.function.constant(constant).is_some() => {
                let earlier = self.equals_a_constant.entry(integer).or_insert(FALSE);
                let variable = self.bdd.variable();
                let equals = self.bdd.and_not(variable, *earlier);
                *earlier = self.bdd.or(variable, *earlier);
                equals
            }
            _ => self.bdd.variable(),
        });
        if is_opposite { self.bdd.not(truth) } else { truth }
    }

    /// The backward pass.
    fn find_demand(&mut self) {
        let function = self.function;
        self.demand = side_table(function, FALSE);
        self.needed_on_edges.clear();
        // A back edge is seen before its header, so the pass is repeated whenever it finds another live header phi.
        let mut is_loop_carried = SecondaryMap::<Value, bool>::new();
        let mut has_converged = false;
        while !has_converged && !self.bdd.is_exhausted() {
            has_converged = true;
            for &user in function.body().iter().rev() {
                let op = function[user].op;
                if op.is_edge() {
                    for (phi, incoming) in function.incoming(user) {
                        let demand = if op == Op::Continue { is_loop_carried[phi].into() } else { self.demand[phi] };
                        if op == Op::Loop && demand != FALSE && self.aliases[phi].is_none() && !is_loop_carried[phi] {
                            is_loop_carried[phi] = true;
                            has_converged = false;
                        }
                        let demand = self.bdd.and(demand, self.path_condition[user]);
                        if demand != FALSE {
                            self.needed_on_edges.insert((user, incoming));
                        }
                        self.add_demand(incoming, demand, user);
                    }
                } else if op != Op::Phi {
                    // An instruction that looks at other lanes needs its operands in those too. One that reads guest
                    // memory needs a sound address wherever it runs.
                    let is_root = op.has_effect() || op == Op::If;
                    let may_fault = op == Op::Call || function[user].space() == Some(Space::Global);
                    if is_root || (self.is_live(user) && (may_fault || !op.is_pure())) {
                        self.demand[user] = self.path_condition[user];
                    }
                    if self.is_live(user) {
                        self.demand_operands(user);
                    }
                }
            }
        }
    }

    fn demand_operands(&mut self, user: Value) {
        let function = self.function;
        let inst = &function[user];
        let demand = self.demand[user];
        if inst.op == Op::Select {
            let condition = self.formula(inst.arg(0));
            let demand_of_then = self.bdd.and(condition, demand);
            let demand_of_otherwise = self.bdd.and_not(demand, condition);
            self.aliases[user] = match (demand_of_then, demand_of_otherwise) {
                (FALSE, _) => Some(inst.arg(2)),
                (_, FALSE) => Some(inst.arg(1)),
                _ => None,
            };
            if self.aliases[user].is_none() {
                self.add_demand(inst.arg(0), demand, user);
                self.add_demand(inst.arg(1), demand_of_then, user);
                self.add_demand(inst.arg(2), demand_of_otherwise, user);
                return;
            }
        }
        if self.tracks_boolean_demand && inst.ty == Type::Bool && matches!(inst.op, Op::And | Op::Or) {
            // A mask is often garbage in the lanes that another one rules out, so the second operand is short-circuited.
            let mut operands = [inst.arg(0), inst.arg(1)];
            operands.sort_by_key(|&operand| (function[operand].op == Op::Phi, operand));
            let [first, second] = operands;
            let formula = self.formula(first);
            let undecided =
                if inst.op == Op::And { self.bdd.and(formula, demand) } else { self.bdd.and_not(demand, formula) };
            self.add_demand(first, demand, user);
            self.add_demand(second, undecided, user);
        } else if let Some(alias) = self.aliases[user] {
            self.add_demand(alias, demand, user);
        } else {
            for &operand in function.operands(user) {
                self.add_demand(operand, demand, user);
            }
        }
    }

    fn add_demand(&mut self, value: Value, demand: BddRef, user: Value) {
        let so_far = self.demand[value];
        if demand == FALSE || demand == so_far || self.known(value, user).is_some() {
            return;
        }
        // Demanding a value wherever it is defined is always right, and keeps the diagrams small.
        let everywhere = self.path_condition[value];
        let is_tracked = self.tracks_boolean_demand || self.function.ty(value) != Type::Bool;
        let demand = if is_tracked { self.bdd.or(demand, so_far) } else { everywhere };
        let is_small = self.bdd.height(demand) <= self.bdd.height(everywhere).saturating_add(MAX_EXTRA_DEMAND_HEIGHT);
        self.demand[value] = if is_small { demand } else { everywhere };
    }
}
