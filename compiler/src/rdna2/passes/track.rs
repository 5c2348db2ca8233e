//! What stays the same from one ride to the next.

use rustc_hash::FxHashMap;
use shaderlift_ir::{Function, Op, Type, Value};

use super::facts::Facts;
use super::logic::{FALSE, Truth};
use super::uniformity::Uniformity;
use super::{at, for_each_use};

pub(super) struct Track {
    /// Of each value's definition, and of its last use.
    pub positions: Vec<usize>,
    pub last_uses: Vec<usize>,
    first_uses: Vec<usize>,
    /// Whether a boolean decides a branch of the whole wave.
    pub steers: Vec<bool>,
    /// When a value in a wave may not be what it would be in a lane alone.
    pub doubts: Vec<Truth>,
    pub steps_left: usize,
    escaping: FxHashMap<Value, Vec<Value>>,
}

impl Track {
    pub fn new(function: &Function, uniformity: &Uniformity) -> Self {
        let count = function.value_count();
        let body = function.body();
        let mut positions = vec![0; count];
        let mut last_uses = vec![0; count];
        let mut first_uses = vec![usize::MAX; count];
        for (position, &value) in body.iter().enumerate() {
            positions[at(value)] = position;
        }
        for_each_use(function, |value, position| {
            (first_uses[at(value)], last_uses[at(value)]) = (first_uses[at(value)].min(position), position);
        });
        let mut steers = vec![false; count];
        let mut pending: Vec<Value> =
            body.iter().filter(|&&value| function[value].op == Op::If).map(|&opener| function[opener].arg(0)).collect();
        while let Some(value) = pending.pop() {
            let is_wanted = function.ty(value) == Type::Bool && !uniformity.varies(value);
            if is_wanted && !std::mem::replace(&mut steers[at(value)], true) && function[value].op != Op::VoteAny {
                pending.extend(function.operands(value));
            }
        }
        // A vote does nothing until the instruction or construct that first reads it.
        for &vote in body.iter().filter(|&&value| function[value].op == Op::VoteAny) {
            let mut position = positions[at(vote)] + 1;
            let ends_run = |position: usize| {
                !matches!(function[body[position]].op, Op::If | Op::Loop) && function[body[position]].op.is_control()
            };
            while !ends_run(position) && behind(function, position) <= first_uses[at(vote)] {
                position = behind(function, position);
                if position == body.len() {
                    break;
                }
            }
            first_uses[at(vote)] = position;
        }
        let doubts = vec![FALSE; count];
        let steps_left = 100_000 + 200 * body.len();
        Self { positions, last_uses, first_uses, steers, doubts, steps_left, escaping: FxHashMap::default() }
    }

    /// The position from which a vote matters.
    pub fn takes_effect(&self, vote: Value) -> usize {
        self.first_uses[at(vote)]
    }

    /// The values of a loop that are used behind it.
    pub fn escaping(&mut self, function: &Function, header: Value) -> Vec<Value> {
        let first = function.join(header);
        let end = function.partner(header);
        let last_uses = &self.last_uses;
        let find = || function.body()[first..end].iter().copied().filter(|&value| last_uses[at(value)] > end).collect();
        self.escaping.entry(header).or_insert_with(find).clone()
    }
}

/// The position behind an instruction, or behind the construct that it opens or leaves, and any phis there.
pub(super) fn behind(function: &Function, position: usize) -> usize {
    let value = function.body()[position];
    let join = match function[value].op {
        Op::If | Op::Else | Op::EndIf | Op::EndLoop => function.join(value),
        Op::Loop => function.partner(value),
        _ => return position + 1,
    };
    join + 1 + function.phis(join).len()
}

/// Whether a lane's neighbours need it to run this.
pub(super) fn needs_quad(facts: &Facts, value: Value) -> bool {
    use shaderlift_ir::Role::{DxX, Level};
    let crosses = match facts.function[value].op {
        Op::QuadSwap | Op::QuadBroadcast | Op::DerivX | Op::DerivY | Op::ImageLod => true,
        Op::Sample => facts.function.image_operands(value).iter().all(|(role, _)| role != Level && role != DxX),
        Op::VoteAny => facts.quad_votes.contains(&value),
        _ => false,
    };
    crosses && facts.live[at(value)]
}

pub(super) fn is_effect(facts: &Facts, value: Value) -> bool {
    let inst = &facts.function[value];
    // A helper that gives a result only reads.
    let only_reads = inst.op == Op::Fence || (inst.op == Op::Invoke && inst.ty != Type::Void);
    (inst.op.has_effect() && !inst.op.is_control() && !only_reads) || needs_quad(facts, value)
}
