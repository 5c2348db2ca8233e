//! Follows one lane symbolically through code in which it must do nothing.
//!
//! A value is a term. A boolean is a function of unknowns, and so is the condition under which the lane is at a place.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Immediate, Op, Space, Type, Value};

use super::at;
use super::facts::Facts;
use super::logic::{FALSE, TRUE, Truth};
use super::track::{Track, behind, is_effect};

/// An old value's number stands for what it was at the start. A boolean's term is its [`Truth`].
pub(super) type Term = u32;
const ANY: Term = u32::MAX;
const MAX_SELECT_DEPTH: u32 = 4;

/// When control leaves a loop's body one way, and the terms that it takes along.
#[derive(Clone, Default)]
pub(super) struct Exit {
    pub taken: Truth,
    pub terms: Vec<Term>,
}

/// One way that the lane may go.
#[derive(Default)]
pub(super) struct Way {
    pub current: FxHashMap<Value, Term>,
    pub here: Truth,
    pub again: Exit,
    /// Takes the phis of the loop's end, then [`Walker::escaping`].
    pub out: Exit,
    /// Whether other lanes may carry a vote.
    pub has_company: bool,
}

pub(super) struct Walker<'a, 'b> {
    pub facts: &'a mut Facts<'b>,
    pub track: &'a mut Track,
    pub way: Way,
    /// What holds at the start. Values defined before that position are as they were.
    pub assumed: Truth,
    pub start: usize,
    /// The values of the innermost loop that are used behind it.
    pub escaping: Vec<Value>,
    /// A value read from the first lane, which is taken to differ from this lane's own.
    pub differing: Option<Value>,
    pub holds_no_thread: bool,
    leaves: FxHashMap<Value, Term>,
    terms: FxHashMap<(Op, Type, Immediate, [Term; 3]), Term>,
    selects: FxHashMap<Term, [Term; 3]>,
    next_term: Term,
}

impl<'a, 'b> Walker<'a, 'b> {
    pub fn new(facts: &'a mut Facts<'b>, track: &'a mut Track, assumed: Truth, start: usize) -> Self {
        Self {
            next_term: facts.function.value_count() as Term,
            facts,
            track,
            way: Way { here: assumed, has_company: true, ..Way::default() },
            assumed,
            start,
            escaping: Vec::new(),
            differing: None,
            holds_no_thread: false,
            leaves: FxHashMap::default(),
            terms: FxHashMap::default(),
            selects: FxHashMap::default(),
        }
    }

    pub fn fresh(&mut self, value: Value) -> Term {
        if self.facts.function.ty(value) == Type::Bool {
            return self.facts.logic.atom().0;
        }
        self.next_term += 1;
        self.next_term
    }

    /// A boolean, or the constant that it is wherever `premise` holds.
    fn given(&mut self, premise: Truth, truth: Truth) -> Term {
        self.facts.logic.decide(premise, truth).map_or(truth.0, Term::from)
    }

    /// What a value was at the start.
    pub fn leaf(&mut self, value: Value) -> Term {
        let mut value = self.facts.function.uncast(value);
        while self.facts.function.ty(value) != Type::Bool {
            let inst = &self.facts.function[value];
            let arm = match inst.op {
                Op::Undef => return ANY,
                Op::Select => self.leaf(inst.arg(0)),
                _ => ANY,
            };
            if arm > TRUE.0 {
                return value.as_u32();
            }
            value = self.facts.function.uncast(inst.arg(2 - arm as usize));
        }
        if let Some(&known) = self.leaves.get(&value) {
            return known;
        }
        let mut truth = self.facts.truth(value);
        let doubt = self.track.doubts[at(value)];
        if doubt != FALSE {
            let garbage = self.facts.logic.atom();
            truth = self.facts.logic.choose(doubt, garbage, truth);
        }
        let term = self.given(self.assumed, truth);
        self.leaves.insert(value, term);
        term
    }

    pub fn term(&mut self, value: Value) -> Term {
        if let Some(&term) = self.way.current.get(&value) {
            return term;
        }
        let leaf = self.leaf(value);
        if self.facts.function[value].op == Op::VoteAny && self.track.takes_effect(value) >= self.start {
            let vote = self.vote(leaf);
            self.way.current.insert(value, vote);
            return vote;
        }
        leaf
    }

    fn vote(&mut self, own: Term) -> Term {
        let others = if self.way.has_company { self.facts.logic.atom() } else { FALSE };
        self.facts.logic.or(Truth(own), others).0
    }

    /// The condition and the arms of a term that is a select.
    fn arms(&mut self, term: Term) -> Option<[Term; 3]> {
        if term as usize >= self.facts.function.value_count() {
            return self.selects.get(&term).copied();
        }
        let inst = self.facts.function[Value::from_u32(term)];
        (inst.op == Op::Select).then(|| [0, 1, 2].map(|index| self.leaf(inst.arg(index))))
    }

    /// Where within `premise` two terms of a value may differ.
    pub fn difference(&mut self, value: Value, [one, other]: [Term; 2], premise: Truth) -> Truth {
        if self.facts.function.ty(value) != Type::Bool {
            return self.difference_within([one, other], premise, MAX_SELECT_DEPTH);
        }
        let differs = self.facts.logic.xor(Truth(one), Truth(other));
        self.facts.logic.and(differs, premise)
    }

    fn difference_within(&mut self, [one, other]: [Term; 2], premise: Truth, depth: u32) -> Truth {
        if one == other || one == ANY || other == ANY || premise == FALSE {
            return FALSE;
        }
        let newer = one.max(other);
        let older = one.min(other);
        let split =
            [(newer, older), (older, newer)].into_iter().find_map(|(term, rest)| Some((self.arms(term)?, rest)));
        let Some(([condition, then, otherwise], rest)) = split.filter(|_| depth > 0) else { return premise };
        let holds = self.facts.logic.and(Truth(condition), premise);
        let fails = self.facts.logic.and_not(premise, Truth(condition));
        let [x, y] = [(then, holds), (otherwise, fails)]
            .map(|(arm, premise)| self.difference_within([arm, rest], premise, depth - 1));
        self.facts.logic.or(x, y)
    }

    fn edge_terms(&mut self, control: Value) -> Vec<Term> {
        let function = self.facts.function;
        let edge = self.facts.function.edge(control);
        edge.phis.iter().map(|&phi| self.term(function.operands(phi)[edge.number])).collect()
    }

    fn arrive(&mut self, join: usize, terms: &[Term]) {
        self.way.current.extend(self.facts.function.phis(join).iter().copied().zip(terms.iter().copied()));
    }

    fn interned(&mut self, value: Value, op: Op, immediate: Immediate, operands: [Term; 3]) -> Term {
        let key = (op, self.facts.function.ty(value), immediate, operands);
        self.terms.get(&key).copied().unwrap_or_else(|| {
            let term = self.fresh(value);
            self.terms.insert(key, term);
            term
        })
    }

    fn selected(&mut self, value: Value, parts @ [condition, then, otherwise]: [Term; 3]) -> Term {
        match Truth(condition) {
            _ if self.facts.function.ty(value) == Type::Bool => {
                self.facts.logic.choose(Truth(condition), Truth(then), Truth(otherwise)).0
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
    fn is_another_s(&mut self, x: Value, y: Value) -> bool {
        let (function, Some(read)) = (self.facts.function, self.differing) else { return false };
        let own = self.leaf(function[read].arg(0));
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
        let inst = self.facts.function[value];
        if !(inst.op.is_pure() || inst.op == Op::VoteAny)
            || inst.args().len() != self.facts.function.operands(value).len()
        {
            return self.fresh(value);
        }
        if inst.op == Op::Select {
            let condition = Truth(self.term(inst.arg(0)));
            return match self.given(self.way.here, condition) {
                decided @ ..=1 => self.term(inst.arg(2 - decided as usize)),
                condition => {
                    let parts = [condition, self.term(inst.arg(1)), self.term(inst.arg(2))];
                    self.selected(value, parts)
                }
            };
        }
        let operands = [0, 1, 2].map(|n| inst.args().get(n).map_or(0, |&operand| self.term(operand)));
        let [x, y, _] = operands.map(Truth);
        let is_bool = inst.ty == Type::Bool;
        let truth = match inst.op {
            Op::Bitcast => return operands[0],
            Op::And if is_bool => self.facts.logic.and(x, y),
            Op::Or if is_bool => self.facts.logic.or(x, y),
            Op::Xor if is_bool => self.facts.logic.xor(x, y),
            Op::Not if is_bool => self.facts.logic.and_not(TRUE, x),
            Op::VoteAny => Truth(self.vote(x.0)),
            Op::ULt if self.facts.is_thread_test(value) => Truth((!self.holds_no_thread).into()),
            Op::IEq if self.is_another_s(inst.arg(0), inst.arg(1)) || self.is_another_s(inst.arg(1), inst.arg(0)) => {
                FALSE
            }
            _ if self.track.positions[at(value)] < self.start
                && inst.args().iter().zip(operands).all(|(&arg, term)| self.leaf(arg) == term) =>
            {
                return self.leaf(value);
            }
            op => return self.interned(value, op, inst.immediate, operands),
        };
        self.given(self.way.here, truth)
    }

    /// Follows the code from `position` to `end`. `None` if it may have an effect.
    pub fn walk(&mut self, mut position: usize, end: usize) -> Option<()> {
        while position < end && self.way.here != FALSE {
            self.step(position)?;
            position = behind(self.facts.function, position);
        }
        Some(())
    }

    /// Follows one instruction, or a whole construct.
    pub fn step(&mut self, position: usize) -> Option<()> {
        self.track.steps_left = self.track.steps_left.checked_sub(1)?;
        let function = self.facts.function;
        let value = self.facts.function.body()[position];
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
            Op::Return => self.way.here = FALSE,
            op => {
                let is_private = op == Op::Barrier || function[value].space() == Some(Space::Local);
                if is_effect(self.facts, value) && !(self.holds_no_thread && is_private) {
                    return None;
                }
                let term = self.evaluate(value);
                self.way.current.insert(value, term);
            }
        }
        Some(())
    }

    fn leave(&mut self, jump: Value) {
        let function = self.facts.function;
        let is_break = self.facts.function[jump].op == Op::Break;
        let escaping = if is_break { self.escaping.clone() } else { Vec::new() };
        let mut terms = self.edge_terms(jump);
        terms.extend(escaping.iter().map(|&value| self.term(value)));
        let here = std::mem::replace(&mut self.way.here, FALSE);
        let earlier = std::mem::take(if is_break { &mut self.way.out } else { &mut self.way.again });
        let values = function.edge(jump).phis.iter().chain(&escaping).filter(|_| earlier.taken != FALSE);
        for ((term, earlier), &value) in terms.iter_mut().zip(earlier.terms).zip(values) {
            *term = self.selected(value, [here.0, *term, earlier]);
        }
        let exit = Exit { taken: self.facts.logic.or(here, earlier.taken), terms };
        *if is_break { &mut self.way.out } else { &mut self.way.again } = exit;
    }

    fn walk_arms(&mut self, opener: Value, position: usize) -> Option<()> {
        let function = self.facts.function;
        let condition = Truth(self.term(function[opener].arg(0)));
        let entry = self.way.here;
        let middle = function.partner(opener);
        let join = function.join(opener);
        let entries = [self.facts.logic.and(condition, entry), self.facts.logic.and_not(entry, condition)];
        let mut arm = |first: usize, end: usize, entry: Truth| {
            self.way.here = entry;
            self.walk(first, end)?;
            let terms = if self.way.here == FALSE { Vec::new() } else { self.edge_terms(function.body()[end]) };
            Some(Exit { taken: self.way.here, terms })
        };
        let then = arm(position + 1, middle, entries[0])?;
        let otherwise = arm(middle + 1, join, entries[1])?;
        self.way.here = self.facts.logic.or(then.taken, otherwise.taken);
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
        let entry = Exit { terms: self.edge_terms(header), taken: self.way.here };
        let again = std::mem::replace(&mut self.way.again, entry);
        let out = std::mem::take(&mut self.way.out);
        let escaping = std::mem::take(&mut self.escaping);
        self.finish_loop(header)?;
        (self.way.again, self.way.out, self.escaping) = (again, out, escaping);
        Some(())
    }

    /// Takes the way that goes round again until nothing more becomes unknown, and comes out behind the loop.
    pub fn finish_loop(&mut self, header: Value) -> Option<()> {
        let function = self.facts.function;
        let first = function.join(header);
        let end = function.partner(header);
        let phis = function.edge(header).phis;
        let Exit { taken: entry, mut terms } = std::mem::take(&mut self.way.again);
        let earlier = self.way.out.clone();
        let mut is_unknown = vec![false; phis.len()];
        let mut is_stable = entry == FALSE;
        let mut stays = FALSE;
        while !is_stable {
            (self.way.here, self.way.out, is_stable) = (entry, earlier.clone(), true);
            self.arrive(first, &terms);
            self.walk(first + 1, end)?;
            let again = std::mem::take(&mut self.way.again);
            stays = again.taken;
            for (index, next) in again.terms.into_iter().enumerate() {
                if !is_unknown[index] && self.difference(phis[index], [next, terms[index]], stays) != FALSE {
                    (terms[index], is_unknown[index], is_stable) = (self.fresh(phis[index]), true, false);
                }
            }
        }
        // What stays leaves in a later turn, for which this one stands.
        let out = std::mem::take(&mut self.way.out);
        self.way.here = if out.taken == FALSE { FALSE } else { self.facts.logic.or(out.taken, stays) };
        self.way.current.extend(function.phis(end).iter().chain(&self.escaping).copied().zip(out.terms));
        Some(())
    }
}
