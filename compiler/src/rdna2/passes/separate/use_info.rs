//! What the symbolic executions of one function share.

use shaderlift_ir::analysis::{Regions, SecondaryMap, Uniformity, Uses, side_table};
use shaderlift_ir::{Function, Op, Type, Value};

use super::bdd::{BddRef, FALSE};

pub(super) struct UseInfo {
    pub regions: Regions,
    pub uses: Uses,
    pub uniformity: Uniformity,
    /// Whether a boolean decides a branch of the whole wave.
    pub feeds_branch: SecondaryMap<Value, bool>,
    /// The condition under which a value in the wave may not be what it is in a lane alone.
    pub taints: SecondaryMap<Value, BddRef>,
    /// The instructions that may still be executed, in all.
    pub steps_left: usize,
    vote_positions: SecondaryMap<Value, usize>,
}

impl UseInfo {
    pub fn new(function: &Function, lanes: u32) -> Self {
        let regions = Regions::of(function);
        let uses = Uses::of(function);
        let uniformity = Uniformity::of(function, &regions, lanes);
        let mut vote_positions = SecondaryMap::new();
        for vote in function.values_of(Op::VoteAny) {
            vote_positions[vote] = first_position_that_reads(function, &regions, &uses, vote);
        }
        Self {
            feeds_branch: find_branch_inputs(function, &uniformity),
            taints: side_table(function, FALSE),
            steps_left: 100_000 + 200 * function.body().len(),
            regions,
            uses,
            uniformity,
            vote_positions,
        }
    }

    /// The position from which a vote matters.
    pub fn takes_effect(&self, vote: Value) -> usize {
        self.vote_positions[vote]
    }
}

/// Marks the uniform booleans that branch conditions are made of, as far back as the votes.
fn find_branch_inputs(function: &Function, uniformity: &Uniformity) -> SecondaryMap<Value, bool> {
    let mut feeds_branch = side_table(function, false);
    let mut pending: Vec<Value> = function.values_of(Op::If).map(|opener| function[opener].arg(0)).collect();
    while let Some(value) = pending.pop() {
        if feeds_branch[value] || function.ty(value) != Type::Bool || uniformity.diverges(value) {
            continue;
        }
        feeds_branch[value] = true;
        if function[value].op != Op::VoteAny {
            pending.extend(function.operands(value));
        }
    }
    feeds_branch
}

/// A vote does nothing until the instruction or construct that first reads it, or the end of its own region.
fn first_position_that_reads(function: &Function, regions: &Regions, uses: &Uses, vote: Value) -> usize {
    let first_use = uses.first(vote).unwrap_or(usize::MAX);
    let mut position = regions.position(vote).map_or(0, |position| position + 1);
    while let Some(&value) = function.body().get(position) {
        let op = function[value].op;
        let ends_region = op.is_control() && !matches!(op, Op::If | Op::Loop);
        if ends_region || function.position_after(position) > first_use {
            break;
        }
        position = function.position_after(position);
    }
    position
}
