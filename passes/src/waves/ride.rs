//! Proves that a vote only skips work.
//!
//! A lane whose own condition is false *rides* along with a wave that branches for the sake of others. If the
//! ride and the way that the lane would have gone alone both have no effect, and end at one place with the same
//! values, then the lane may as well go alone. By induction on its first such ride, it may always do so.
//!
//! Both ways are followed symbolically, with every later vote unknown. A value is a term; a boolean is a function
//! of unknowns, within what is assumed at the start.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Detail, Op, Space, Type, Value};

use super::at;
use super::facts::Facts;
use super::logic::{FALSE, Truth};

/// An old value's number stands for what it was when the ride began. A boolean's term is its [`Truth`].
type Term = u32;
const ANY: Term = u32::MAX;

/// How control leaves a loop's body, with the terms that it takes along.
#[derive(Default, PartialEq)]
struct Exits {
    again: Option<Vec<Term>>,
    out: Option<Vec<Term>>,
}

/// What stays the same from one ride to the next.
pub(super) struct Track {
    /// The position of each value's definition, and of its last use.
    pub positions: Vec<(usize, usize)>,
    last_effect: usize,
    steps_left: usize,
}

impl Track {
    pub fn new(facts: &Facts) -> Self {
        let function = facts.function;
        let (mut positions, mut last_effect) = (vec![(0, 0); function.value_count()], 0);
        for (position, &value) in function.body().iter().enumerate() {
            positions[at(value)].0 = position;
            if facts.live[at(value)] {
                function.operands(value).iter().for_each(|&operand| positions[at(operand)].1 = position);
                last_effect = if is_effect(facts, value) { position } else { last_effect };
            }
        }
        Self { positions, last_effect, steps_left: 100_000 + 100 * function.body().len() }
    }
}

/// Whether a lane's neighbours need it to run this.
pub(super) fn needs_quad(facts: &Facts, value: Value) -> bool {
    use shaderlift_ir::Role::{DxX, Level};
    match facts.function[value].op {
        Op::QuadSwap | Op::QuadBroadcast | Op::DerivX | Op::DerivY | Op::ImageLod => true,
        Op::Sample => facts.function.image_operands(value).iter().all(|(role, _)| role != Level && role != DxX),
        Op::VoteAny => facts.quad_votes.contains(&value),
        _ => false,
    }
}

fn is_effect(facts: &Facts, value: Value) -> bool {
    let inst = &facts.function[value];
    // A helper that gives a result only reads.
    let only_reads = inst.op == Op::Fence || (inst.op == Op::Invoke && inst.ty != Type::Void);
    (inst.op.has_effect() && !inst.op.is_control() && !only_reads) || needs_quad(facts, value)
}

pub(super) struct Ride<'a, 'b> {
    facts: &'a mut Facts<'b>,
    track: &'a mut Track,
    assumed: Truth,
    /// Values defined before this position start as they were.
    start: usize,
    current: FxHashMap<Value, Term>,
    terms: FxHashMap<(Op, Type, Detail, [Term; 3]), Term>,
    next_term: Term,
    /// How often each condition was voted on along this way.
    votes: FxHashMap<Term, u32>,
    /// A value read from the first lane, which is taken to differ from this lane's own.
    differing: Option<Value>,
    holds_no_thread: bool,
    /// Of the innermost loop: what is needed after it, and the ways out of its body so far.
    needed_after: Vec<Value>,
    exits: Exits,
    has_returned: bool,
}

impl<'a, 'b> Ride<'a, 'b> {
    pub fn new(facts: &'a mut Facts<'b>, track: &'a mut Track, assumed: Truth, start: usize) -> Self {
        Self {
            next_term: facts.function.value_count() as Term,
            facts,
            track,
            assumed,
            start,
            current: FxHashMap::default(),
            terms: FxHashMap::default(),
            votes: FxHashMap::default(),
            differing: None,
            holds_no_thread: false,
            needed_after: Vec::new(),
            exits: Exits::default(),
            has_returned: false,
        }
    }

    /// Whether a lane that holds no thread does nothing from start to end.
    pub fn idles_without_thread(mut self) -> bool {
        self.holds_no_thread = true;
        self.walk(0, self.facts.function.body().len()).is_some()
    }

    pub fn select_is_harmless(mut self, select: Value) -> bool {
        let inst = self.facts.function[select];
        agree(&[self.term(inst.arg(1))], &[self.term(inst.arg(2))])
    }

    /// Whether it makes no difference which arm the `if` at the start takes. `header` is the loop around it.
    pub fn branch_is_harmless(mut self, header: Option<Value>) -> bool {
        let function = self.facts.function;
        let opener = function.body()[self.start];
        let (middle, join) = (function.partner(opener), function.join(opener));
        let arms = [(self.start + 1, middle), (middle + 1, join)];
        let mut escapes = false;
        let ends = arms.map(|(first, end)| {
            self.restart();
            let falls = self.walk(first, end)?;
            escapes |= self.exits != Exits::default();
            Some((falls.then(|| self.edge_terms(function.body()[end])), self.has_returned))
        });
        let [Some(then), Some(otherwise)] = ends else { return false };
        match (then, otherwise, header) {
            (_, _, Some(header)) if escapes => self.loop_ends_alike(header, arms).is_some(),
            ((Some(then), false), (Some(otherwise), false), _) if agree(&then, &otherwise) => true,
            ((None, _), (None, _), _) => true,
            (.., Some(header)) => self.loop_ends_alike(header, arms).is_some(),
            _ => self.track.last_effect < join,
        }
    }

    fn loop_ends_alike(&mut self, header: Value, arms: [(usize, usize); 2]) -> Option<()> {
        let end = self.facts.function.partner(header);
        self.needed_after = self.needed_after(header);
        let mut finish = |first: usize, goes_on: bool| {
            self.restart();
            self.walk(first, end)?;
            if let Some(entry) = self.exits.again.take_if(|_| goes_on) {
                self.repeat(header, entry)?;
            }
            (!self.has_returned).then(|| std::mem::take(&mut self.exits))
        };
        let mut both = |goes_on: bool| Some((finish(arms[0].0, goes_on)?, finish(arms[1].0, goes_on)?));
        let alike = match both(false)? {
            (Exits { again: Some(one), out: None }, Exits { again: Some(other), out: None }) => agree(&one, &other),
            _ => both(true)
                .is_some_and(|(one, other)| one.out.zip(other.out).is_some_and(|(one, other)| agree(&one, &other))),
        };
        alike.then_some(())
    }

    /// Whether a lane whose own value is not the first lane's just goes round this loop again, unchanged.
    pub fn waits_its_turn(mut self, header: Value) -> bool {
        let function = self.facts.function;
        let (read, before) = (function.body()[self.start], &function.body()[function.join(header)..self.start]);
        let (other, phis) = (self.fresh(read), function.edge(header).phis);
        self.current.insert(read, other);
        self.differing = Some(read);
        let unchanged: Vec<Term> =
            phis.iter().map(|&phi| if self.is_carried(phi) { self.leaf(phi) } else { ANY }).collect();
        before.iter().all(|&value| !is_effect(self.facts, value))
            && self.walk(self.start + 1, function.partner(header)).is_some()
            && !self.has_returned
            && self.exits.out.is_none()
            && self.exits.again.is_some_and(|again| agree(&again, &unchanged))
    }

    fn restart(&mut self) {
        self.current.clear();
        self.votes.clear();
        (self.exits, self.has_returned) = (Exits::default(), false);
    }

    /// A mask counts even where it is known to a lane that runs alone, since a ride may not keep it so.
    fn is_carried(&self, value: Value) -> bool {
        self.facts.live[at(value)] || self.facts.function.ty(value) == Type::Bool
    }

    fn needed_after(&mut self, header: Value) -> Vec<Value> {
        let function = self.facts.function;
        let (first, end) = (function.join(header), function.partner(header));
        self.track.steps_left = self.track.steps_left.saturating_sub(end - first);
        let is_needed = |value: &Value| {
            self.facts.live[at(*value)] && self.track.positions[at(*value)].1 > end + function.phis(end).len()
        };
        function.body()[first..end].iter().copied().filter(is_needed).collect()
    }

    fn fresh(&mut self, value: Value) -> Term {
        if self.facts.function.ty(value) == Type::Bool {
            let atom = self.facts.logic.atom();
            return self.facts.logic.and(atom, self.assumed).0;
        }
        self.next_term += 1;
        self.next_term
    }

    fn decided(&self, condition: Term) -> Option<bool> {
        (condition == FALSE.0 || condition == self.assumed.0).then_some(condition != FALSE.0)
    }

    /// What a value was when the ride began.
    fn leaf(&mut self, mut value: Value) -> Term {
        loop {
            let inst = &self.facts.function[value];
            value = match inst.op {
                _ if inst.ty == Type::Bool => return self.facts.logic.and(self.facts.truth(value), self.assumed).0,
                Op::Undef => return ANY,
                Op::Bitcast => inst.arg(0),
                Op::Select => match self.facts.logic.decide(self.assumed, self.facts.truth(inst.arg(0))) {
                    Some(truth) => inst.arg(if truth { 1 } else { 2 }),
                    None => return value.as_u32(),
                },
                _ => return value.as_u32(),
            };
        }
    }

    fn term(&mut self, value: Value) -> Term {
        self.current.get(&value).copied().unwrap_or_else(|| self.leaf(value))
    }

    fn edge_terms(&mut self, control: Value) -> Vec<Term> {
        let (function, edge) = (self.facts.function, self.facts.function.edge(control));
        let term =
            |&phi: &Value| if self.is_carried(phi) { self.term(function.operands(phi)[edge.number]) } else { ANY };
        edge.phis.iter().map(term).collect()
    }

    fn arrive(&mut self, join: usize, terms: &[Term]) {
        self.current.extend(self.facts.function.phis(join).iter().copied().zip(terms.iter().copied()));
    }

    fn interned(&mut self, value: Value, op: Op, detail: Detail, operands: [Term; 3]) -> Term {
        let key = (op, self.facts.function.ty(value), detail, operands);
        self.terms.get(&key).copied().unwrap_or_else(|| {
            let term = self.fresh(value);
            self.terms.insert(key, term);
            term
        })
    }

    fn selected(&mut self, value: Value, [condition, then, otherwise]: [Term; 3]) -> Term {
        match self.decided(condition) {
            Some(truth) => {
                if truth {
                    then
                } else {
                    otherwise
                }
            }
            None if then == otherwise || otherwise == ANY => then,
            None if then == ANY => otherwise,
            None if self.facts.function.ty(value) == Type::Bool => {
                self.facts.logic.choose(Truth(condition), Truth(then), Truth(otherwise)).0
            }
            None => self.interned(value, Op::Select, Detail::None, [condition, then, otherwise]),
        }
    }

    /// Whether `x` holds the first lane's value where `y` holds this lane's.
    fn differs(&mut self, x: Value, y: Value) -> bool {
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
        let operands = [0, 1, 2].map(|n| inst.args().get(n).map_or(0, |&operand| self.term(operand)));
        let ([x, y, _], is_bool) = (operands.map(Truth), inst.ty == Type::Bool);
        match inst.op {
            Op::Bitcast => operands[0],
            Op::Select => self.selected(value, operands),
            Op::And if is_bool => self.facts.logic.and(x, y).0,
            Op::Or if is_bool => self.facts.logic.or(x, y).0,
            Op::Xor if is_bool => self.facts.logic.xor(x, y).0,
            Op::Not if is_bool => self.facts.logic.and_not(self.assumed, x).0,
            Op::VoteAny if x == FALSE => self.fresh(value),
            Op::VoteAny => {
                // Compilers copy a vote into both arms. The n-th vote on a condition may be taken to go alike in each.
                let count = *self.votes.entry(x.0).and_modify(|count| *count += 1).or_insert(0);
                let others = self.interned(value, Op::VoteAny, Detail::None, [x.0, count, 0]);
                self.facts.logic.or(x, Truth(others)).0
            }
            Op::ULt if self.facts.is_thread_test(value) => {
                if self.holds_no_thread {
                    FALSE.0
                } else {
                    self.assumed.0
                }
            }
            Op::IEq if self.differs(inst.arg(0), inst.arg(1)) || self.differs(inst.arg(1), inst.arg(0)) => FALSE.0,
            _ if self.track.positions[at(value)].0 < self.start
                && inst.args().iter().zip(operands).all(|(&arg, term)| self.leaf(arg) == term) =>
            {
                self.leaf(value)
            }
            op => self.interned(value, op, inst.detail, operands),
        }
    }

    /// Where two ways meet, what they disagree on becomes unknown.
    fn meet(&mut self, values: &[Value], earlier: Option<Vec<Term>>, mut terms: Vec<Term>) -> Vec<Term> {
        for ((term, earlier), &value) in terms.iter_mut().zip(earlier.unwrap_or_default()).zip(values) {
            *term = if *term == ANY {
                earlier
            } else if earlier == ANY || earlier == *term {
                *term
            } else {
                self.fresh(value)
            };
        }
        terms
    }

    /// Runs a loop from its header until nothing more becomes unknown. Its ways out are added to `exits`.
    fn repeat(&mut self, header: Value, mut terms: Vec<Term>) -> Option<()> {
        let function = self.facts.function;
        let (first, phis, earlier) = (function.join(header), function.edge(header).phis, self.exits.out.take());
        let mut is_unknown = vec![false; phis.len()];
        loop {
            self.exits = Exits { again: None, out: earlier.clone() };
            self.arrive(first, &terms);
            self.walk(first + 1, function.partner(header))?;
            let mut is_stable = true;
            for (index, next) in self.exits.again.take().unwrap_or_default().into_iter().enumerate() {
                if !is_unknown[index] && !agree(&[next], &[terms[index]]) {
                    (terms[index], is_unknown[index], is_stable) = (self.fresh(phis[index]), true, false);
                }
            }
            if is_stable {
                return Some(());
            }
        }
    }

    /// Follows the code from `position` to `end`, and gives whether it gets there. `None` if it may have an effect.
    fn walk(&mut self, mut position: usize, end: usize) -> Option<bool> {
        let function = self.facts.function;
        while position < end {
            self.track.steps_left = self.track.steps_left.checked_sub(1)?;
            let value = function.body()[position];
            match function[value].op {
                Op::Phi => {}
                Op::If | Op::Loop => {
                    let is_if = function[value].op == Op::If;
                    if !if is_if { self.walk_arms(value, position)? } else { self.walk_loop(value)? } {
                        return Some(false);
                    }
                    position = if is_if { function.join(value) } else { function.partner(value) };
                }
                // The end of an arm in which the ride began.
                Op::Else | Op::EndIf => {
                    let terms = self.edge_terms(value);
                    position = function.join(value);
                    self.arrive(position, &terms);
                }
                Op::Continue | Op::Break | Op::Return => {
                    self.leave(value);
                    return Some(false);
                }
                op => {
                    let is_private = op == Op::Barrier || function[value].space() == Some(Space::Local);
                    if is_effect(self.facts, value)
                        && (function[value].op.has_effect() || self.facts.live[at(value)])
                        && !(self.holds_no_thread && is_private)
                    {
                        return None;
                    }
                    let term = self.evaluate(value);
                    self.current.insert(value, term);
                }
            }
            position += 1;
        }
        Some(true)
    }

    fn leave(&mut self, jump: Value) {
        let function = self.facts.function;
        if function[jump].op == Op::Return {
            self.has_returned = true;
            return;
        }
        let (mut values, mut terms) = (function.edge(jump).phis.to_vec(), self.edge_terms(jump));
        if function[jump].op == Op::Continue {
            let earlier = self.exits.again.take();
            self.exits.again = Some(self.meet(&values, earlier, terms));
            return;
        }
        for value in self.needed_after.clone() {
            values.push(value);
            terms.push(self.term(value));
        }
        let earlier = self.exits.out.take();
        self.exits.out = Some(self.meet(&values, earlier, terms));
    }

    fn walk_arms(&mut self, opener: Value, position: usize) -> Option<bool> {
        let function = self.facts.function;
        let (condition, middle, join) =
            (self.term(function[opener].arg(0)), function.partner(opener), function.join(opener));
        let mut arm = |first: usize, end: usize, skipped_if: bool| {
            let falls = self.decided(condition) != Some(skipped_if) && self.walk(first, end)?;
            Some(falls.then(|| self.edge_terms(function.body()[end])))
        };
        let terms = match (arm(position + 1, middle, false)?, arm(middle + 1, join, true)?) {
            (Some(then), Some(otherwise)) => {
                let phis = function.phis(join).iter().zip(then.into_iter().zip(otherwise));
                phis.map(|(&phi, (then, otherwise))| self.selected(phi, [condition, then, otherwise])).collect()
            }
            (Some(terms), None) | (None, Some(terms)) => terms,
            (None, None) => return Some(false),
        };
        self.arrive(join, &terms);
        Some(true)
    }

    fn walk_loop(&mut self, header: Value) -> Option<bool> {
        let (outer, needed) = (std::mem::take(&mut self.exits), std::mem::take(&mut self.needed_after));
        let entry = self.edge_terms(header);
        self.repeat(header, entry)?;
        self.needed_after = needed;
        let out = std::mem::replace(&mut self.exits, outer).out;
        self.arrive(self.facts.function.partner(header), out.as_deref().unwrap_or_default());
        Some(out.is_some())
    }
}

fn agree(one: &[Term], other: &[Term]) -> bool {
    one.iter().zip(other).all(|(&one, &other)| one == other || one == ANY || other == ANY)
}
