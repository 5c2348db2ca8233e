//! Executes one lane symbolically, through code in which it must have no effect.
//!
//! Each value is a *term*: a number that stands for an expression, so that equal terms are equal values. A boolean is a
//! formula, and so is the condition under which the lane is at a place. Both arms of an `if` are followed, and a loop is
//! iterated until the set of phis that change has converged.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Immediate, Op, Space, Type, Value};

use super::bdd::{BddRef, FALSE, TRUE};
use super::path_conditions::PathConditions;
use super::use_info::UseInfo;

/// A value's own number stands for what it was at the start. A boolean's term is the number of its [`BddRef`].
pub(super) type Term = u32;
/// The term of `undef`, which equals every other.
const ANY: Term = u32::MAX;
const MAX_SELECT_DEPTH: u32 = 4;

/// The condition under which control leaves a region by one kind of edge, and the terms that it takes along.
#[derive(Clone, Default)]
pub(super) struct Departure {
    pub taken: BddRef,
    pub terms: Vec<Term>,
}

/// The state of one run of the lane.
#[derive(Default)]
pub(super) struct PathState {
    /// The terms of the values that this run has computed.
    pub current: FxHashMap<Value, Term>,
    /// The condition under which the run is at the present position.
    pub here: BddRef,
    /// Its `continue`s in the innermost loop so far. They take the header's phis.
    pub continued: Departure,
    /// Its `break`s so far. They take the phis of the loop's end.
    pub broken: Departure,
    /// Whether other lanes may carry a vote.
    pub is_in_wave: bool,
}

pub(super) struct SymbolicExecutor<'a, 'b> {
    pub conditions: &'a mut PathConditions<'b>,
    pub info: &'a mut UseInfo,
    pub path: PathState,
    /// What holds at the start. Values defined before that position are as they were.
    pub assumed: BddRef,
    pub start: usize,
    /// A value read from the first lane, which is taken to differ from this lane's own.
    pub differing: Option<Value>,
    /// Whether this is a spare lane of a partial wave.
    pub holds_no_thread: bool,
    initials: FxHashMap<Value, Term>,
    terms: FxHashMap<(Op, Type, Immediate, [Term; 3]), Term>,
    selects: FxHashMap<Term, [Term; 3]>,
    next_term: Term,
}

impl<'a, 'b> SymbolicExecutor<'a, 'b> {
    pub fn new(conditions: &'a mut PathConditions<'b>, info: &'a mut UseInfo, assumed: BddRef, start: usize) -> Self {
        Self {
            next_term: conditions.function.value_count() as Term,
            conditions,
            info,
            path: PathState { here: assumed, is_in_wave: true, ..PathState::default() },
            assumed,
            start,
            differing: None,
            holds_no_thread: false,
            initials: FxHashMap::default(),
            terms: FxHashMap::default(),
            selects: FxHashMap::default(),
        }
    }

    /// A term that equals no other.
    pub fn fresh(&mut self, value: Value) -> Term {
        if self.conditions.function.ty(value) == Type::Bool {
            return self.conditions.bdd.variable().0;
        }
        self.next_term += 1;
        self.next_term
    }

    /// A boolean, or the constant that it is wherever `premise` holds.
    fn given(&mut self, premise: BddRef, truth: BddRef) -> Term {
        self.conditions.bdd.decide(premise, truth).map_or(truth.0, Term::from)
    }

    /// What a value was at the start.
    pub fn initial(&mut self, value: Value) -> Term {
        let mut value = self.conditions.function.uncast(value);
        while self.conditions.function.ty(value) != Type::Bool {
            let inst = &self.conditions.function[value];
            let arm = match inst.op {
                Op::Undef => return ANY,
                Op::Select => match BddRef(self.initial(inst.arg(0))) {
                    TRUE => inst.arg(1),
                    FALSE => inst.arg(2),
                    _ => return value.as_u32(),
                },
                _ => return value.as_u32(),
            };
            value = self.conditions.function.uncast(arm);
        }
        if let Some(&known) = self.initials.get(&value) {
            return known;
        }
        let mut truth = self.conditions.formula(value);
        let taint = self.info.taints[value];
        if taint != FALSE {
            let garbage = self.conditions.bdd.variable();
            truth = self.conditions.bdd.choose(taint, garbage, truth);
        }
        let term = self.given(self.assumed, truth);
        self.initials.insert(value, term);
        term
    }

    /// What a value is now.
    pub fn term(&mut self, value: Value) -> Term {
        if let Some(&term) = self.path.current.get(&value) {
            return term;
        }
        let initial = self.initial(value);
        if self.conditions.function[value].op == Op::VoteAny && self.info.takes_effect(value) >= self.start {
            let vote = self.vote(initial);
            self.path.current.insert(value, vote);
            return vote;
        }
        initial
    }

    /// The result of a vote in which this lane's condition is `own`.
    fn vote(&mut self, own: Term) -> Term {
        let others = if self.path.is_in_wave { self.conditions.bdd.variable() } else { FALSE };
        self.conditions.bdd.or(BddRef(own), others).0
    }

    /// The condition and the arms of a term that is a select.
    fn arms(&mut self, term: Term) -> Option<[Term; 3]> {
        if term as usize >= self.conditions.function.value_count() {
            return self.selects.get(&term).copied();
        }
        let inst = self.conditions.function[Value::from_u32(term)];
        (inst.op == Op::Select).then(|| [0, 1, 2].map(|index| self.initial(inst.arg(index))))
    }

    /// Where within `premise` two terms of a value may differ.
    pub fn difference(&mut self, value: Value, [one, other]: [Term; 2], premise: BddRef) -> BddRef {
        if self.conditions.function.ty(value) != Type::Bool {
            return self.difference_within([one, other], premise, MAX_SELECT_DEPTH);
        }
        let differs = self.conditions.bdd.xor(BddRef(one), BddRef(other));
        self.conditions.bdd.and(differs, premise)
    }

    fn difference_within(&mut self, [one, other]: [Term; 2], premise: BddRef, depth: u32) -> BddRef {
        if one == other || one == ANY || other == ANY || premise == FALSE {
            return FALSE;
        }
        let newer = one.max(other);
        let older = one.min(other);
        let split =
            [(newer, older), (older, newer)].into_iter().find_map(|(term, rest)| Some((self.arms(term)?, rest)));
        let Some(([condition, then, otherwise], rest)) = split.filter(|_| depth > 0) else { return premise };
        let holds = self.conditions.bdd.and(BddRef(condition), premise);
        let fails = self.conditions.bdd.and_not(premise, BddRef(condition));
        let [x, y] = [(then, holds), (otherwise, fails)]
            .map(|(arm, premise)| self.difference_within([arm, rest], premise, depth - 1));
        self.conditions.bdd.or(x, y)
    }

    fn edge_terms(&mut self, control: Value) -> Vec<Term> {
        let function = self.conditions.function;
        function.incoming(control).map(|(_, incoming)| self.term(incoming)).collect()
    }

    fn arrive(&mut self, join: usize, terms: &[Term]) {
        self.path.current.extend(self.conditions.function.phis(join).iter().copied().zip(terms.iter().copied()));
    }

    fn interned(&mut self, value: Value, op: Op, immediate: Immediate, operands: [Term; 3]) -> Term {
        let key = (op, self.conditions.function.ty(value), immediate, operands);
        self.terms.get(&key).copied().unwrap_or_else(|| {
            let term = self.fresh(value);
            self.terms.insert(key, term);
            term
        })
    }

    /// The term of a select.
    fn selected(&mut self, value: Value, parts @ [condition, then, otherwise]: [Term; 3]) -> Term {
        match BddRef(condition) {
            _ if self.conditions.function.ty(value) == Type::Bool => {
                self.conditions.bdd.choose(BddRef(condition), BddRef(then), BddRef(otherwise)).0
            }
            TRUE => then,
            FALSE => otherwise,
            _ if then == otherwise || otherwise == ANY => then,
            _ if then == ANY => otherwise,
            _ => {
                let term = self.interned(value, Op::Select, Immediate::None, parts);
                self.selects.insert(term, parts);
                term
            }
        }
    }

    /// Whether `x` holds the first lane's value where `y` holds this lane's.
    fn compares_with_first_lane(&mut self, x: Value, y: Value) -> bool {
        let function = self.conditions.function;
        let Some(read) = self.differing else { return false };
        let own = self.initial(function[read].arg(0));
        let half =
            if function[x].op == Op::Pack { function[x].args().iter().position(|&part| part == read) } else { None };
        match half {
            None => x == read && self.term(y) == own,
            Some(half) if function[y].op == Op::Pack => self.term(function[y].arg(half)) == own,
            Some(half) => function.body().iter().any(|&part| {
                part.as_u32() == own && function[part].op == [Op::Low, Op::High][half] && function[part].arg(0) == y
            }),
        }
    }

    fn evaluate(&mut self, value: Value) -> Term {
        let inst = self.conditions.function[value];
        if !(inst.op.is_pure() || inst.op == Op::VoteAny)
            || inst.args().len() != self.conditions.function.operands(value).len()
        {
            return self.fresh(value);
        }
        if inst.op == Op::Select {
            let condition = BddRef(self.term(inst.arg(0)));
            return match BddRef(self.given(self.path.here, condition)) {
                TRUE => self.term(inst.arg(1)),
                FALSE => self.term(inst.arg(2)),
                BddRef(condition) => {
                    let parts = [condition, self.term(inst.arg(1)), self.term(inst.arg(2))];
                    self.selected(value, parts)
                }
            };
        }
        let operands = [0, 1, 2].map(|n| inst.args().get(n).map_or(0, |&operand| self.term(operand)));
        let [x, y, _] = operands.map(BddRef);
        let is_bool = inst.ty == Type::Bool;
        let truth = match inst.op {
            Op::Bitcast => return operands[0],
            Op::And if is_bool => self.conditions.bdd.and(x, y),
            Op::Or if is_bool => self.conditions.bdd.or(x, y),
            Op::Xor if is_bool => self.conditions.bdd.xor(x, y),
            Op::Not if is_bool => self.conditions.bdd.not(x),
            Op::VoteAny => BddRef(self.vote(x.0)),
            Op::ULt if self.conditions.is_thread_test(value) => BddRef((!self.holds_no_thread).into()),
            Op::IEq
                if self.compares_with_first_lane(inst.arg(0), inst.arg(1))
                    || self.compares_with_first_lane(inst.arg(1), inst.arg(0)) =>
            {
                FALSE
            }
            _ if self.info.regions.position(value) < Some(self.start)
                && inst.args().iter().zip(operands).all(|(&arg, term)| self.initial(arg) == term) =>
            {
                return self.initial(value);
            }
            op => return self.interned(value, op, inst.immediate, operands),
        };
        self.given(self.path.here, truth)
    }

    /// Follows the code from `position` to `end`. `None` if it may have an effect.
    pub fn walk(&mut self, mut position: usize, end: usize) -> Option<()> {
        while position < end && self.path.here != FALSE {
            self.step(position)?;
            position = self.conditions.function.position_after(position);
        }
        Some(())
    }

    /// Follows one instruction, or a whole construct.
    pub fn step(&mut self, position: usize) -> Option<()> {
        if self.info.steps_left == 0 {
            self.conditions.bdd.give_up();
            return None;
        }
        self.info.steps_left -= 1;
        let function = self.conditions.function;
        let value = function.body()[position];
        match function[value].op {
            Op::Phi => {}
            Op::If => self.walk_arms(value, position)?,
            Op::Loop => self.walk_loop(value)?,
            // The end of an arm in which the walk began.
            Op::Else | Op::EndIf => {
                let terms = self.edge_terms(value);
                self.arrive(function.join(value), &terms);
            }
            Op::Continue | Op::Break => self.leave(value),
            Op::Return => self.path.here = FALSE,
            op => {
                let is_private = op == Op::Barrier || function[value].space() == Some(Space::Local);
                if self.conditions.is_effect(value) && !(self.holds_no_thread && is_private) {
                    return None;
                }
                let term = self.evaluate(value);
                self.path.current.insert(value, term);
            }
        }
        Some(())
    }

    /// Takes a `break` or a `continue`, and merges it with the earlier ones of its kind.
    fn leave(&mut self, jump: Value) {
        let function = self.conditions.function;
        let is_break = function[jump].op == Op::Break;

        let mut terms = self.edge_terms(jump);

        let here = std::mem::replace(&mut self.path.here, FALSE);
        let earlier = std::mem::take(if is_break { &mut self.path.broken } else { &mut self.path.continued });
        let values = function.edge(jump).phis.iter().filter(|_| earlier.taken != FALSE);
        for ((term, earlier), &value) in terms.iter_mut().zip(earlier.terms).zip(values) {
            *term = self.selected(value, [here.0, *term, earlier]);
        }
        let exit = Departure { taken: self.conditions.bdd.or(here, earlier.taken), terms };
        *if is_break { &mut self.path.broken } else { &mut self.path.continued } = exit;
    }

    fn walk_arms(&mut self, opener: Value, position: usize) -> Option<()> {
        let function = self.conditions.function;
        let condition = BddRef(self.term(function[opener].arg(0)));
        let entry = self.path.here;
        let middle = function.partner(opener);
        let join = function.join(opener);
        let entries = [self.conditions.bdd.and(condition, entry), self.conditions.bdd.and_not(entry, condition)];
        let mut arm = |first: usize, end: usize, entry: BddRef| {
            self.path.here = entry;
            self.walk(first, end)?;
            let terms = if self.path.here == FALSE { Vec::new() } else { self.edge_terms(function.body()[end]) };
            Some(Departure { taken: self.path.here, terms })
        };
        let then = arm(position + 1, middle, entries[0])?;
        let otherwise = arm(middle + 1, join, entries[1])?;
        self.path.here = self.conditions.bdd.or(then.taken, otherwise.taken);
        let terms = match (then.taken, otherwise.taken) {
            (_, FALSE) => then.terms,
            (FALSE, _) => otherwise.terms,
            _ => {
                let phis = function.phis(join).iter().zip(then.terms.into_iter().zip(otherwise.terms));
                phis.map(|(&phi, (then, otherwise))| self.selected(phi, [condition.0, then, otherwise])).collect()
            }
        };
        self.arrive(join, &terms);
        Some(())
    }

    fn walk_loop(&mut self, header: Value) -> Option<()> {
        let entry = Departure { terms: self.edge_terms(header), taken: self.path.here };
        let continued = std::mem::replace(&mut self.path.continued, entry);
        let broken = std::mem::take(&mut self.path.broken);

        self.finish_loop(header)?;
        self.path.continued = continued;
        self.path.broken = broken;

        Some(())
    }

    /// Iterates from the `continue`s so far until no more phis change, and then moves to the end of the loop.
    ///
    /// It fails if the lane, alone, may repeat the loop. Nothing then shows that the loop ends.
    pub fn finish_loop(&mut self, header: Value) -> Option<()> {
        let function = self.conditions.function;
        let first = function.join(header);
        let end = function.partner(header);
        let phis = function.edge(header).phis;
        let Departure { taken: entry, mut terms } = std::mem::take(&mut self.path.continued);
        let earlier = self.path.broken.clone();
        let mut is_unknown = vec![false; phis.len()];
        let mut is_stable = entry == FALSE;
        let mut stays = FALSE;
        while !is_stable {
            self.path.here = entry;
            self.path.broken = earlier.clone();
            is_stable = true;
            self.arrive(first, &terms);
            self.walk(first + 1, end)?;
            let continued = std::mem::take(&mut self.path.continued);
            stays = continued.taken;
            for (index, next) in continued.terms.into_iter().enumerate() {
                if !is_unknown[index] && self.difference(phis[index], [next, terms[index]], stays) != FALSE {
                    terms[index] = self.fresh(phis[index]);
                    is_unknown[index] = true;
                    is_stable = false;
                }
            }
        }
        if !self.path.is_in_wave && stays != FALSE {
            return None;
        }
        // In the wave, the loop ends if the guest's does. This iteration stands for the last.
        let broken = std::mem::take(&mut self.path.broken);
        self.path.here = if broken.taken == FALSE { FALSE } else { self.conditions.bdd.or(broken.taken, stays) };
        self.path.current.extend(function.phis(end).iter().copied().zip(broken.terms));
        Some(())
    }
}
