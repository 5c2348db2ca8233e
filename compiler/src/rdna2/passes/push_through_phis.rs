//! Moves a query about an integer to before the phis that the integer comes through, so that the answer gets the phis.
//!
//! ```text
//! %mask = phi %ballot_a, %ballot_b       =>      %on = phi %a, %b
//! %on = lane_bit %mask
//! ```
//!
//! The integer then dies, and the wave passes can reason about what it stood for:
//!
//! | the integer | the query |
//! | --- | --- |
//! | a selector, which is one of a few constants | whether it lies in a range |
//! | a lane mask that passed through plain registers | this lane's bit |
//! | a vector register to whose lanes scalars were spilled | one lane's word |
//!
//! The first two are pure functions of the integer, so asking on each edge gives the same answer. The third reads another
//! lane, and so passes only those phis that all lanes reach by the same edge. It is linear in the phis that it adds, of
//! which there is a limit.

use rustc_hash::{FxHashMap, FxHashSet};
use shaderlift_ir::analysis::{Origins, Regions, Uniformity, side_table};
use shaderlift_ir::{Builder, Function, Immediate, Module, Op, OpSet, Rewriter, System, Type, Value, Variable};

const MAX_DEPTH: u32 = 8;
/// How many operands the new phis may have, for each instruction of the function.
const MAX_PHI_OPERANDS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Query {
    /// Whether the value plus the first number is at most the second.
    Within(u32, u32),
    /// This lane's bit of the value, which may be a low word with this high one.
    Bit(Option<Value>),
    /// The same of one word of a wave64's mask, which is right in the lanes of the low or the high half.
    Half { is_high: bool },
    /// The value in the lane of this number.
    Lane(u32),
}

/// A value, and a query about it.
type Queried = (Value, Query);

/// How an answer follows from others.
enum Reduction {
    /// It is a new phi of the answers on each edge.
    Phi,
    /// It is the answer to another query.
    Same(Queried),
    /// It is this old value.
    Is(Value),
    /// The instruction's own operation, on the answers for its operands.
    Bitwise(Queried, Option<Queried>),
    Select(Queried, Queried),
    Halves(Queried, Queried),
    /// It must be computed from the value itself.
    Opaque,
}

pub fn push_through_phis(module: &mut Module, b: &Builder) {
    if module.entry.ops().contains(Op::Shuffle) {
        answer_all(module, b, lane_query);
    }
    if module.entry.ops().meets(OpSet::of(&[Op::VoteAny, Op::Ballot])) && module.entry.ops().contains(Op::Phi) {
        let has_ballots = module.entry.ops().contains(Op::Ballot);
        let mut selectors = FxHashSet::default();
        answer_all(module, b, |function, value| match function[value].op {
            Op::LaneBit if has_ballots => Some(((function[value].arg(0), Query::Bit(None)), false)),
            _ => range_query(function, value).filter(|((tested, _), _)| is_selector(function, *tested, &mut selectors)),
        });
    }
}

fn lane_query(function: &Function, value: Value) -> Option<(Queried, bool)> {
    let &[register, lane] = function[value].args() else { return None };
    let is_written =
        function[value].op == Op::Shuffle && matches!(function[function.uncast(register)].op, Op::Phi | Op::Select);
    let lane = function.constant(lane).filter(|_| is_written && function.ty(value) == Type::I32)?;
    Some(((register, Query::Lane(lane as u32)), false))
}

/// The query that a comparison with a constant makes, and whether its result is the opposite of the answer.
fn range_query(function: &Function, value: Value) -> Option<(Queried, bool)> {
    let &[x, y] = function[value].args() else { return None };
    let known = |value: Value| function.constant(value).map(|bits| bits as u32);
    let (tested, added, max, is_negated) = match function[value].op {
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
        .then_some(((tested, Query::Within(added, max)), is_negated))
}

/// Whether nothing but constants reach a phi. `selectors` are those found so far.
fn is_selector(function: &Function, phi: Value, selectors: &mut FxHashSet<Value>) -> bool {
    let mut origins = Origins::of(function, phi).stopping_at(|value| selectors.contains(&value));
    if !origins.all(|origin| function[origin].op == Op::Const || selectors.contains(&origin)) {
        return false;
    }
    let visited = origins.into_visited();
    selectors.extend(visited);
    true
}

struct Pusher {
    lanes: u32,
    /// For queries about lanes.
    uniformity: Option<Uniformity>,
    regions: Regions,
    /// The queries about the phis of each join, by its position.
    queried: FxHashMap<usize, Vec<Queried>>,
    answers: FxHashMap<Queried, Value>,
}

fn answer_all(module: &mut Module, b: &Builder, mut query: impl FnMut(&Function, Value) -> Option<(Queried, bool)>) {
    let function = &module.entry;
    let queries: FxHashMap<Value, (Queried, bool)> =
        function.body().iter().filter_map(|&value| Some((value, query(function, value)?))).collect();
    if queries.is_empty() {
        return;
    }
    let regions = Regions::of(function);
    let reads_lanes = queries.values().any(|((_, query), _)| matches!(query, Query::Lane(_)));
    let uniformity = reads_lanes.then(|| Uniformity::of(function, &regions, module.lanes));
    let mut pusher = Pusher {
        lanes: module.lanes,
        uniformity,
        regions,
        queried: FxHashMap::default(),
        answers: FxHashMap::default(),
    };
    let first = function.body().iter().filter_map(|value| Some(queries.get(value)?.0));
    if pusher.plan(function, first.collect()) {
        pusher.rebuild(&mut Rewriter::new(function, b), &queries);
        b.finish(&mut module.entry);
    }
}

/// The query about a phi, as it is put on one edge.
fn on_edge(function: &Function, (phi, query): Queried, edge: usize) -> Queried {
    let incoming = |phi: Value| function.operands(phi)[edge];
    (incoming(phi), if let Query::Bit(high) = query { Query::Bit(high.map(incoming)) } else { query })
}

/// The operands of a phi that are no constants, each once.
fn variable_operands(function: &Function, phi: Value) -> Vec<Value> {
    let mut operands = function.operands(phi).to_vec();
    operands.sort_unstable();
    operands.dedup();
    operands.retain(|&operand| !matches!(function[operand].op, Op::Const | Op::Undef));
    operands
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

impl Pusher {
    fn reduce(&self, function: &Function, (value, query): Queried, depth: u32) -> Reduction {
        let inst = &function[value];
        let of = |index: usize| (inst.arg(index), query);
        let diverges = |value: Value| self.uniformity.as_ref().is_some_and(|found| found.diverges(value));
        match (query, inst.op) {
            (Query::Bit(Some(high)), _) => self.reduce_pair(function, value, high, depth),
            (Query::Lane(_), _) if !diverges(value) && inst.ty == Type::I32 => Reduction::Is(value),
            (Query::Lane(_), Op::Bitcast) => Reduction::Same(of(0)),
            (Query::Lane(_), Op::Phi) if diverges(self.regions.join_of(value)) => Reduction::Opaque,
            (_, Op::Phi) => Reduction::Phi,
            (Query::Lane(lane), Op::Select) => match named_lane(function, inst.arg(0), self.lanes) {
                Some(named) => Reduction::Same(of(if named == lane { 1 } else { 2 })),
                None => Reduction::Opaque,
            },
            (Query::Lane(_), _) => Reduction::Opaque,
            _ if depth == 0 => Reduction::Opaque,
            (_, Op::Select) => Reduction::Select(of(1), of(2)),
            (Query::Bit(_), Op::Ballot) => Reduction::Is(inst.arg(0)),
            (Query::Bit(_), Op::Pack) => Reduction::Same((inst.arg(0), Query::Bit(Some(inst.arg(1))))),
            (Query::Half { is_high: false }, Op::Low) | (Query::Half { is_high: true }, Op::High) => {
                Reduction::Same((inst.arg(0), Query::Bit(None)))
            }
            (Query::Bit(_) | Query::Half { .. }, Op::And | Op::Or | Op::Xor) => Reduction::Bitwise(of(0), Some(of(1))),
            (Query::Bit(_), Op::Not) => Reduction::Bitwise(of(0), None),
            _ => Reduction::Opaque,
        }
    }

    fn reduce_pair(&self, function: &Function, low: Value, high: Value, depth: u32) -> Reduction {
        let first = &function[low];
        let second = &function[high];
        match (first.op, second.op) {
            (Op::Low, Op::High) if first.arg(0) == second.arg(0) => Reduction::Same((first.arg(0), Query::Bit(None))),
            (Op::Phi, Op::Phi) if self.regions.join_of(low) == self.regions.join_of(high) => Reduction::Phi,
            _ if depth == 0 || (first.op, second.op) == (Op::Const, Op::Const) => Reduction::Opaque,
            _ => Reduction::Halves((low, Query::Half { is_high: false }), (high, Query::Half { is_high: true })),
        }
    }

    /// Finds the queries that reach each phi. Returns false if there are too many.
    fn plan(&mut self, function: &Function, first: Vec<Queried>) -> bool {
        let mut pending: Vec<_> = first.into_iter().map(|queried| (queried, MAX_DEPTH)).collect();
        let mut seen = FxHashSet::default();
        let mut operands = 0;
        let mut earlier_selectors: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        // One query is followed to its end before the next, so this spares `seen` nearly every repeat.
        let mut last_queries = side_table(function, None);
        while let Some((queried, depth)) = pending.pop() {
            match self.reduce(function, queried, depth) {
                Reduction::Phi if operands > MAX_PHI_OPERANDS * function.body().len() => return false,
                Reduction::Phi if seen.insert(queried) => {
                    self.queried.entry(function.join(self.regions.join_of(queried.0))).or_default().push(queried);
                    let edges = 0..function.operands(queried.0).len();
                    operands += edges.len();
                    if let (phi, query @ Query::Within(..)) = queried {
                        // Many queries reach one selector, and most of its edges bring constants, which lead no further.
                        let earlier = earlier_selectors.entry(phi).or_insert_with(|| variable_operands(function, phi));
                        let new =
                            earlier.iter().filter(|&&operand| last_queries[operand].replace(query) != Some(query));
                        pending.extend(new.map(|&operand| ((operand, query), MAX_DEPTH)));
                    } else {
                        pending.extend(edges.map(|edge| (on_edge(function, queried, edge), MAX_DEPTH)));
                    }
                }
                Reduction::Same(other) => pending.push((other, depth)),
                Reduction::Bitwise(x, y) => pending.extend([x].into_iter().chain(y).map(|part| (part, depth - 1))),
                Reduction::Select(x, y) | Reduction::Halves(x, y) => {
                    pending.extend([x, y].map(|part| (part, depth - 1)))
                }
                Reduction::Phi | Reduction::Is(_) | Reduction::Opaque => {}
            }
        }
        true
    }

    fn answer(&self, r: &Rewriter, mut queried: Queried, depth: u32) -> Value {
        let b = r.b;
        let part = |part: Queried| self.answer(r, part, depth - 1);
        loop {
            let (value, query) = queried;
            return match (self.reduce(r.old, queried, depth), query) {
                (Reduction::Same(other), _) => {
                    queried = other;
                    continue;
                }
                (Reduction::Phi, _) => self.answers[&queried],
                (Reduction::Is(old), _) => r.value(old),
                (Reduction::Bitwise(x, None), _) => b.not(part(x)),
                (Reduction::Bitwise(x, Some(y)), _) => {
                    b.inst(r.old[value].op, Type::Bool, Immediate::None, &[part(x), part(y)])
                }
                (Reduction::Select(x, y), _) => b.select(r.arg(value, 0), part(x), part(y)),
                (Reduction::Halves(x, y), _) => b.select(b.lane_bit(b.i64(u32::MAX.into())), part(x), part(y)),
                (Reduction::Opaque, _) if r.old[value].op == Op::Undef && !matches!(query, Query::Bit(Some(_))) => {
                    b.undef(answer_type(query))
                }
                (Reduction::Opaque, Query::Within(added, max)) => b.ule(b.iadd(r.value(value), added), max),
                (Reduction::Opaque, Query::Bit(None)) => b.lane_bit(r.value(value)),
                (Reduction::Opaque, Query::Bit(Some(high))) => b.lane_bit(b.pack(r.value(value), r.value(high))),
                (Reduction::Opaque, Query::Half { .. }) => b.lane_bit(b.pack(r.value(value), r.value(value))),
                (Reduction::Opaque, Query::Lane(lane)) => b.shuffle(b.cast(r.value(value), Type::I32), lane),
            };
        }
    }

    fn rebuild(&mut self, r: &mut Rewriter, queries: &FxHashMap<Value, (Queried, bool)>) {
        let old = r.old;
        let b = r.b;
        let all = std::mem::take(&mut self.queried);
        let at_join = |join: usize| all.get(&join).map_or(&[][..], Vec::as_slice);
        let mut carriers = FxHashMap::<usize, Variable>::default();
        for (position, &value) in old.body().iter().enumerate() {
            let op = old[value].op;
            b.at(old[value].offset);
            if let Some(&(queried, is_negated)) = queries.get(&value) {
                let answer = self.answer(r, queried, MAX_DEPTH);
                r.rebind(value, if is_negated { b.not(answer) } else { answer });
                continue;
            }
            let opened = [
                (op == Op::Loop).then(|| old.partner(value)),
                matches!(op, Op::If | Op::Loop).then(|| old.join(value)),
            ];
            carriers.extend(opened.into_iter().flatten().map(|join| (join, b.variables(at_join(join).len()))));
            if op.is_edge() {
                let join = old.join(value);
                let edge = old.edge(value).number;
                for (index, &queried) in at_join(join).iter().enumerate() {
                    b.set(carriers[&join].nth(index), self.answer(r, on_edge(old, queried, edge), MAX_DEPTH));
                }
            }
            r.step(value);
            if matches!(op, Op::EndIf | Op::Loop | Op::EndLoop) {
                for (index, &queried) in at_join(position).iter().enumerate() {
                    self.answers.insert(queried, b.get(carriers[&position].nth(index), answer_type(queried.1)));
                }
                if op != Op::Loop {
                    b.release(carriers[&position]);
                }
            }
        }
    }
}

fn answer_type(query: Query) -> Type {
    if matches!(query, Query::Lane(_)) { Type::I32 } else { Type::Bool }
}
