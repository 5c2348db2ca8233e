//! Asks questions about an integer before the phis that it comes through, so that each answer gets phis of its own.
//! The integer then dies, and what it stood for can be reasoned about:
//!
//! | the integer | the question |
//! | --- | --- |
//! | a selector, which is one of a few constants | whether it lies in a range |
//! | a lane mask that passed through plain registers | this lane's bit |
//! | a vector register to whose lanes scalars were spilled | one lane's word |
//!
//! Linear in the phis that it adds, of which there is a limit.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::{
    Builder, Function, Immediate, Module, Op, OpSet, Rewriter, System, Type, Value, Variable, rewrite_stepping,
};

use super::uniformity::Uniformity;

const MAX_DEPTH: u32 = 8;
const MAX_PHIS_AN_INSTRUCTION: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    /// Whether the value plus the first number is at most the second.
    Within(u32, u32),
    /// This lane's bit of the value, which may be a low word with this high one.
    Bit(Option<Value>),
    /// The same of one word of a wave64's mask, which is right in the lanes of the low or the high half.
    Half {
        is_high: bool,
    },
    Lane(u32),
}

type Asked = (Value, Question);

/// How an answer follows from others.
enum Step {
    Phi,
    Same(Asked),
    Is(Value),
    /// The instruction's own operation, on the answers for its operands.
    Logic(Asked, Option<Asked>),
    Select(Asked, Asked),
    Halves(Asked, Asked),
    Opaque,
}

pub fn push_through_phis(module: &mut Module, b: &Builder) {
    if module.entry.ops().contains(Op::Shuffle) {
        let uniformity = Uniformity::of(&module.entry, module.lanes);
        answer_all(module, b, Some(uniformity), lane_question);
    }
    if module.entry.ops().meets(OpSet::of(&[Op::VoteAny, Op::Ballot])) && module.entry.ops().contains(Op::Phi) {
        let has_ballots = module.entry.ops().contains(Op::Ballot);
        let mut selectors = FxHashSet::default();
        answer_all(module, b, None, |function, value| match function[value].op {
            Op::LaneBit if has_ballots => Some(((function[value].arg(0), Question::Bit(None)), false)),
            _ => range_question(function, value)
                .filter(|((tested, _), _)| is_selector(function, *tested, &mut selectors)),
        });
    }
}

fn lane_question(function: &Function, value: Value) -> Option<(Asked, bool)> {
    let &[register, lane] = function[value].args() else { return None };
    let is_written =
        function[value].op == Op::Shuffle && matches!(function[function.uncast(register)].op, Op::Phi | Op::Select);
    let lane = function.constant(lane).filter(|_| is_written && function.ty(value) == Type::I32)?;
    Some(((register, Question::Lane(lane as u32)), false))
}

/// The question that a comparison with a constant asks, and whether it gives the opposite.
fn range_question(function: &Function, value: Value) -> Option<(Asked, bool)> {
    let &[x, y] = function[value].args() else { return None };
    let known = |value: Value| function.constant(value).map(|bits| bits as u32);
    let (tested, added, most, is_negated) = match function[value].op {
        op @ (Op::IEq | Op::INe) => (x, known(y)?.wrapping_neg(), 0, op == Op::INe),
        Op::ULe => (x, 0, known(y)?, false),
        Op::ULt => (y, 0, known(x)?, true),
        _ => return None,
    };
    let sum = &function[tested];
    let (tested, added) = match sum.op {
        Op::IAdd => (sum.arg(0), added.wrapping_add(known(sum.arg(1))?)),
        _ => (tested, added),
    };
    (function[tested].op == Op::Phi && function.ty(tested) == Type::I32)
        .then_some(((tested, Question::Within(added, most)), is_negated))
}

/// Whether nothing but constants reach a phi. `selectors` are those found so far.
fn is_selector(function: &Function, phi: Value, selectors: &mut FxHashSet<Value>) -> bool {
    let mut pending = vec![phi];
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        match function[value].op {
            Op::Const | Op::Undef => {}
            Op::Phi | Op::Select if selectors.contains(&value) || !seen.insert(value) => {}
            Op::Phi => pending.extend(function.operands(value)),
            Op::Select => pending.extend(&function.operands(value)[1..]),
            _ => return false,
        }
    }
    selectors.extend(seen);
    true
}

#[derive(Default)]
struct Distributor {
    lanes: u32,
    /// For questions about lanes.
    uniformity: Option<Uniformity>,
    /// The position of each phi's join.
    joins: FxHashMap<Value, usize>,
    /// What is asked of the phis of each join.
    asked: FxHashMap<usize, Vec<Asked>>,
    answers: FxHashMap<Asked, Value>,
}

fn answer_all(
    module: &mut Module,
    b: &Builder,
    uniformity: Option<Uniformity>,
    mut question: impl FnMut(&Function, Value) -> Option<(Asked, bool)>,
) {
    let function = &module.entry;
    let questions: FxHashMap<Value, (Asked, bool)> =
        function.body().iter().filter_map(|&value| Some((value, question(function, value)?))).collect();
    if questions.is_empty() {
        return;
    }
    let mut this = Distributor { lanes: module.lanes, uniformity, ..Distributor::default() };
    let first = function.body().iter().filter_map(|value| Some(questions.get(value)?.0));
    if this.plan(function, first.collect()) {
        rewrite_stepping(&mut module.entry, b, |r| this.rebuild(r, &questions));
    }
}

/// The question about a phi, as it is asked on one edge.
fn on_edge(function: &Function, (phi, question): Asked, edge: usize) -> Asked {
    let incoming = |phi: Value| function.operands(phi)[edge];
    (incoming(phi), if let Question::Bit(high) = question { Question::Bit(high.map(incoming)) } else { question })
}

/// The lane that a condition singles out.
fn named_lane(function: &Function, condition: Value, lanes: u32) -> Option<u32> {
    let test = Some(&function[condition]).filter(|test| test.op == Op::IEq)?;
    let lane = &function[test.arg(0)];
    let is_lane = match lane.op {
        Op::And => {
            function[lane.arg(0)].immediate == Immediate::System(System::LocalIndex)
                && function.constant(lane.arg(1)) == Some((lanes - 1).into())
        }
        _ => lane.immediate == Immediate::System(System::Lane),
    };
    function.constant(test.arg(1)).filter(|_| is_lane).map(|lane| lane as u32)
}

impl Distributor {
    fn step(&self, function: &Function, (value, question): Asked, depth: u32) -> Step {
        let inst = &function[value];
        let of = |index: usize| (inst.arg(index), question);
        let varies = |value: Value| self.uniformity.as_ref().is_some_and(|found| found.varies(value));
        match (question, inst.op) {
            (Question::Bit(Some(high)), _) => self.step_of_pair(function, value, high, depth),
            (Question::Lane(_), _) if !varies(value) && inst.ty == Type::I32 => Step::Is(value),
            (Question::Lane(_), Op::Bitcast) => Step::Same(of(0)),
            (Question::Lane(_), Op::Phi) if self.parts_lanes(function, value) => Step::Opaque,
            (_, Op::Phi) => Step::Phi,
            (Question::Lane(lane), Op::Select) => match named_lane(function, inst.arg(0), self.lanes) {
                Some(named) => Step::Same(of(if named == lane { 1 } else { 2 })),
                None => Step::Opaque,
            },
            (Question::Lane(_), _) => Step::Opaque,
            _ if depth == 0 => Step::Opaque,
            (_, Op::Select) => Step::Select(of(1), of(2)),
            (Question::Bit(_), Op::Ballot) => Step::Is(inst.arg(0)),
            (Question::Bit(_), Op::Pack) => Step::Same((inst.arg(0), Question::Bit(Some(inst.arg(1))))),
            (Question::Half { is_high: false }, Op::Low) | (Question::Half { is_high: true }, Op::High) => {
                Step::Same((inst.arg(0), Question::Bit(None)))
            }
            (Question::Bit(_) | Question::Half { .. }, Op::And | Op::Or | Op::Xor) => Step::Logic(of(0), Some(of(1))),
            (Question::Bit(_), Op::Not) => Step::Logic(of(0), None),
            _ => Step::Opaque,
        }
    }

    fn step_of_pair(&self, function: &Function, low: Value, high: Value, depth: u32) -> Step {
        let first = &function[low];
        let second = &function[high];
        match (first.op, second.op) {
            (Op::Low, Op::High) if first.arg(0) == second.arg(0) => Step::Same((first.arg(0), Question::Bit(None))),
            (Op::Phi, Op::Phi) if self.joins[&low] == self.joins[&high] => Step::Phi,
            _ if depth == 0 || (first.op, second.op) == (Op::Const, Op::Const) => Step::Opaque,
            _ => Step::Halves((low, Question::Half { is_high: false }), (high, Question::Half { is_high: true })),
        }
    }

    /// Whether the lanes come to a phi by different edges.
    fn parts_lanes(&self, function: &Function, phi: Value) -> bool {
        let join = function.body()[self.joins[&phi]];
        self.uniformity.as_ref().is_some_and(|found| found.varies(join))
    }

    /// Finds what is asked of each phi. Returns false if that is too much.
    fn plan(&mut self, function: &Function, first: Vec<Asked>) -> bool {
        let mut join = 0;
        for (position, &value) in function.body().iter().enumerate() {
            match function[value].op {
                Op::Phi => _ = self.joins.insert(value, join),
                _ => join = position,
            }
        }
        let mut pending: Vec<_> = first.into_iter().map(|asked| (asked, MAX_DEPTH)).collect();
        let mut seen = FxHashSet::default();
        while let Some((asked, depth)) = pending.pop() {
            match self.step(function, asked, depth) {
                Step::Phi if seen.len() > MAX_PHIS_AN_INSTRUCTION * function.body().len() => return false,
                Step::Phi if seen.insert(asked) => {
                    self.asked.entry(self.joins[&asked.0]).or_default().push(asked);
                    let edges = 0..function.operands(asked.0).len();
                    pending.extend(edges.map(|edge| (on_edge(function, asked, edge), MAX_DEPTH)));
                }
                Step::Same(other) => pending.push((other, depth)),
                Step::Logic(x, y) => pending.extend([x].into_iter().chain(y).map(|part| (part, depth - 1))),
                Step::Select(x, y) | Step::Halves(x, y) => pending.extend([x, y].map(|part| (part, depth - 1))),
                Step::Phi | Step::Is(_) | Step::Opaque => {}
            }
        }
        true
    }

    fn answer(&self, r: &Rewriter, mut asked: Asked, depth: u32) -> Value {
        let b = r.b;
        let part = |part: Asked| self.answer(r, part, depth - 1);
        loop {
            let (value, question) = asked;
            return match (self.step(r.old, asked, depth), question) {
                (Step::Same(other), _) => {
                    asked = other;
                    continue;
                }
                (Step::Phi, _) => self.answers[&asked],
                (Step::Is(old), _) => r.value(old),
                (Step::Logic(x, None), _) => b.not(part(x)),
                (Step::Logic(x, Some(y)), _) => {
                    b.inst(r.old[value].op, Type::Bool, Immediate::None, &[part(x), part(y)])
                }
                (Step::Select(x, y), _) => b.select(r.arg(value, 0), part(x), part(y)),
                (Step::Halves(x, y), _) => b.select(b.lane_bit(b.i64(u32::MAX.into())), part(x), part(y)),
                (Step::Opaque, _) if r.old[value].op == Op::Undef && !matches!(question, Question::Bit(Some(_))) => {
                    b.undef(answer_type(question))
                }
                (Step::Opaque, Question::Within(added, most)) => b.ule(b.iadd(r.value(value), added), most),
                (Step::Opaque, Question::Bit(None)) => b.lane_bit(r.value(value)),
                (Step::Opaque, Question::Bit(Some(high))) => b.lane_bit(b.pack(r.value(value), r.value(high))),
                (Step::Opaque, Question::Half { .. }) => b.lane_bit(b.pack(r.value(value), r.value(value))),
                (Step::Opaque, Question::Lane(lane)) => b.shuffle(b.cast(r.value(value), Type::I32), lane),
            };
        }
    }

    fn rebuild(&mut self, r: &mut Rewriter, questions: &FxHashMap<Value, (Asked, bool)>) {
        let old = r.old;
        let b = r.b;
        let all = std::mem::take(&mut self.asked);
        let at_join = |join: usize| all.get(&join).map_or(&[][..], Vec::as_slice);
        let mut carriers = FxHashMap::<usize, Variable>::default();
        for (position, &value) in old.body().iter().enumerate() {
            let op = old[value].op;
            b.at(old[value].offset);
            if let Some(&(asked, is_negated)) = questions.get(&value) {
                let answer = self.answer(r, asked, MAX_DEPTH);
                r.rebind(value, if is_negated { b.not(answer) } else { answer });
                continue;
            }
            let opened = [
                (op == Op::Loop).then(|| old.partner(value)),
                matches!(op, Op::If | Op::Loop).then(|| old.join(value)),
            ];
            carriers.extend(opened.into_iter().flatten().map(|join| (join, b.variables(at_join(join).len()))));
            if matches!(op, Op::Else | Op::EndIf | Op::Loop | Op::Break | Op::Continue) {
                let join = old.join(value);
                let edge = old.edge(value).number;
                for (index, &asked) in at_join(join).iter().enumerate() {
                    b.set(carriers[&join].nth(index), self.answer(r, on_edge(old, asked, edge), MAX_DEPTH));
                }
            }
            r.step(value);
            if matches!(op, Op::EndIf | Op::Loop | Op::EndLoop) {
                for (index, &asked) in at_join(position).iter().enumerate() {
                    self.answers.insert(asked, b.get(carriers[&position].nth(index), answer_type(asked.1)));
                }
                if op != Op::Loop {
                    b.release(carriers[&position]);
                }
            }
        }
    }
}

fn answer_type(question: Question) -> Type {
    if matches!(question, Question::Lane(_)) { Type::I32 } else { Type::Bool }
}
