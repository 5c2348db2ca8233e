//! What the lifter does differently for the *direct form*, in which it follows one lane's own graph.
//!
//! The instructions are lifted as in the general form. But wherever the graph shows that the lane is active, its bit of
//! EXEC is the constant `true`, so no select and no guard is ever built.
//!
//! What depends on other lanes is *opaque*: a mask as a number, most votes, and whatever the wave wrote while the lane
//! slept. An opaque value is a vote, a ballot or a shuffle of `undef`. Each is new, so that no two are taken to be equal.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use shaderlift_ir::{Block, Op, Stage, Type, Value};

use super::Lifter;
use crate::Error;
use crate::rdna2::decode::{Operand, SCALAR_END};
use crate::rdna2::direct::{Code, LaneBlock, LaneGraph, SCC_REGISTER, Voters, Waking, WokenBit};
use crate::rdna2::flow::{Rdna2Cfg, TOP_LEVEL};
use crate::rdna2::passes::any_in_quad;

/// How many operations may lie between a value that is proved uniform and the scalars that it comes from.
const MAX_UNIFORM_DEPTH: u32 = 32;

/// For how long a value is known to be the same in all active lanes: never, always, or within the block of some number.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Uniform(u32);

impl Uniform {
    const NEVER: Self = Self(0);
    const ALWAYS: Self = Self(u32::MAX);

    /// The lanes that are elsewhere [may have other values](Code::may_be_out_of_step), so the knowledge ends with the block.
    fn within(block: Block) -> Self {
        Self(block.as_u32() + 1)
    }
}

/// The lifter's state for the direct form.
pub struct Direct {
    voters: Cell<Voters>,
    /// What is known of a scalar that the present block reads.
    scalars: Cell<Uniform>,
    /// Indexed by value.
    uniform: RefCell<Vec<Uniform>>,
    /// The condition of each split.
    splits: RefCell<FxHashMap<Block, Value>>,
    /// A condition that holds in the present block.
    pub premise: Cell<Option<Value>>,
    /// The integer that this block last wrote to VCC, if it has a bit for no inactive lane.
    pub active_vcc: Cell<Option<Value>>,
}

impl Default for Direct {
    fn default() -> Self {
        Self {
            voters: Cell::new(Voters::Wave),
            scalars: Cell::new(Uniform::ALWAYS),
            uniform: RefCell::default(),
            splits: RefCell::default(),
            premise: Cell::new(None),
            active_vcc: Cell::new(None),
        }
    }
}

impl Direct {
    #[inline]
    pub fn note_uniform(&self, value: Value) {
        const GROWTH_VALUES: usize = 2048;
        let mut uniform = self.uniform.borrow_mut();
        let index = value.as_u32() as usize;
        if index >= uniform.len() {
            uniform.resize(index + GROWTH_VALUES, Uniform::NEVER);
        }
        let known = &mut uniform[index];
        if *known != Uniform::ALWAYS {
            *known = self.scalars.get();
        }
    }
}

impl Lifter<'_> {
    /// Lifts a block of a lane's graph. Returns its condition if it ends in a two-way branch.
    pub(super) fn lane_block(
        &self,
        direct: &Direct,
        cfg: &Rdna2Cfg,
        graph: &LaneGraph,
        block: Block,
    ) -> Result<Option<Value>, Error> {
        self.forget_exec();
        match graph.block(block) {
            LaneBlock::Split => {
                direct.splits.borrow_mut().insert(block, self.exec());
                return Ok(Some(self.exec()));
            }
            LaneBlock::Code(code) => return self.lane_code(direct, cfg, block, code),
            LaneBlock::Wake(waking) => self.wake(waking),
            LaneBlock::Exit => {}
        }
        Ok(None)
    }

    fn lane_code(&self, direct: &Direct, cfg: &Rdna2Cfg, block: Block, code: &Code) -> Result<Option<Value>, Error> {
        let b = self.b;
        direct.voters.set(code.voters);
        direct.scalars.set(if code.may_be_out_of_step { Uniform::within(block) } else { Uniform::ALWAYS });
        direct.premise.set(code.premise.and_then(|split| direct.splits.borrow().get(&split).copied()));
        direct.active_vcc.set(None);
        for &(register, truth) in &code.known_bits {
            self.set_own_bit(register, b.bool(truth));
        }
        let condition = self.instructions(cfg, code.instructions.clone(), code.mode, TOP_LEVEL)?;
        Ok(match code.tested_mask {
            Some(SCC_REGISTER) => Some(b.get(self.registers.voted_bit, Type::Bool)),
            Some(register) => Some(self.own_bit_of_register(register)),
            None => condition,
        })
    }

    fn wake(&self, waking: &Waking) {
        let b = self.b;
        let woken = |&(_, bit): &(Operand, WokenBit)| match bit {
            WokenBit::Known(truth) => b.bool(truth),
            WokenBit::Copy { of, is_negated } => b.xor(self.own_bit_of_register(of), is_negated),
            WokenBit::Opaque => self.opaque_bit(),
        };
        let bits: Vec<Value> = waking.bits.iter().map(woken).collect();
        for (&(register, _), bit) in waking.bits.iter().zip(bits) {
            self.set_own_bit(register, bit);
        }
        for register in (0..SCALAR_END).filter(|register| waking.written >> register & 1 == 1) {
            match register {
                SCC_REGISTER => self.set_scc(self.opaque_bit()),
                _ => self.assign_scalar(register, self.opaque_word()),
            }
        }
    }

    /// Returns a new boolean that depends on the other lanes.
    pub(super) fn opaque_bit(&self) -> Value {
        let [bit, _] = self.undefined;
        self.b.vote_any(bit)
    }

    /// Returns a new integer that depends on the other lanes, and that is known to be a set of lanes.
    pub(super) fn opaque_mask(&self) -> Value {
        let [bit, _] = self.undefined;
        self.b.ballot(self.mask_type(), bit)
    }

    /// Returns a new word that depends on the other lanes, and that may be any number.
    fn opaque_word(&self) -> Value {
        let [_, word] = self.undefined;
        self.b.shuffle(word, word)
    }

    /// Returns whether `own_bit` holds in any lane. `is_of_active_lanes` says that it holds in no inactive one.
    pub(super) fn vote(&self, own_bit: Value, is_of_active_lanes: bool) -> Value {
        let b = self.b;
        let Some(direct) = &self.direct else { return b.vote_any(own_bit) };
        match direct.voters.get() {
            Voters::Lane => own_bit,
            _ if b.known(own_bit) == Some(1) => own_bit,
            _ if is_of_active_lanes && self.is_active() && self.is_uniform(direct, own_bit, MAX_UNIFORM_DEPTH) => {
                own_bit
            }
            Voters::Quad => any_in_quad(b, own_bit),
            Voters::Wave => self.opaque_bit(),
        }
    }

    /// Returns the first active lane's word, if the direct form can tell it from this lane's.
    pub(super) fn first_lane_from_own(&self, if_active: Value, in_any_case: Value) -> Option<Value> {
        let direct = self.direct.as_ref()?;
        // A pixel's wave may be taken to have some other quad, in which a lane is active.
        let has_active_lane = self.is_active() || self.setup.is_pixel();
        if has_active_lane && self.is_uniform(direct, if_active, MAX_UNIFORM_DEPTH) {
            return Some(if_active);
        }
        (direct.voters.get() == Voters::Lane).then_some(in_any_case)
    }

    /// Returns this lane's bit of a number. A vertex that runs alone is lane 0.
    pub(super) fn lane_bit(&self, integer: Value) -> Value {
        let b = self.b;
        if self.direct.is_none() || self.setup.stage != Stage::Vertex {
            return b.lane_bit(integer);
        }
        let low = if b.ty(integer) == Type::I64 { b.low(integer) } else { integer };
        b.ine(b.and(low, 1), 0)
    }

    /// Whether a value is a pure function of constants and of what was read from scalar registers.
    fn is_uniform(&self, direct: &Direct, value: Value, depth: u32) -> bool {
        let known = direct.uniform.borrow().get(value.as_u32() as usize).copied().unwrap_or(Uniform::NEVER);
        let def = self.b.def(value);
        if known == Uniform::ALWAYS || known == direct.scalars.get() || matches!(def.op, Op::Const | Op::Undef) {
            return true;
        }
        let is_function = (def.op.is_pure() || def.op == Op::Bitcast) && def.op != Op::LaneBit && def.slot().is_none();
        let is_uniform = is_function
            && depth > 0
            && !def.args().is_empty()
            && def.args().iter().all(|&operand| self.is_uniform(direct, operand, depth - 1));
        if is_uniform {
            direct.note_uniform(value);
        }
        is_uniform
    }
}
