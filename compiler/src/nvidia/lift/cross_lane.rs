//! Instructions that look at other lanes. Each becomes the narrowest operation that serves.
//!
//! That matters because a host's subgroup may not be a warp, while its quads always are quads. For example, the guest
//! takes a derivative with a SHFL that swaps neighbours and an FSWZADD that subtracts. The first becomes a quad swap,
//! and the two together become the host's own derivative.

use shaderlift_ir::{Immediate, Op, System, Type, Value};

use super::Lifter;
use crate::nvidia::WARP_LANES;
use crate::nvidia::encoding::modifiers::{ShuffleMode, VoteMode};
use crate::nvidia::encoding::{Field, Instruction, Src};

const LANE_BITS: u32 = WARP_LANES.ilog2();
const LANE_MASK: u32 = WARP_LANES - 1;
/// SHFL's third source holds a clamp, and from this bit on a mask of the lane bits that are held fixed.
const SEGMENT_MASK_START: u32 = 8;
/// The lane bits that SHFL holds fixed to stay within a quad.
const QUAD_SEGMENTS: u32 = 0b11100;

// The bits of a lane's number within its quad.
const RIGHT: u8 = 1;
const BELOW: u8 = 2;

/// What FSWZADD computes in one lane of a quad.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LaneOp {
    Add,
    SecondMinusFirst,
    FirstMinusSecond,
    MoveSecond,
}

impl LaneOp {
    /// Returns the operation that gives the same difference when the operands are exchanged.
    fn commuted(self) -> Self {
        match self {
            Self::SecondMinusFirst => Self::FirstMinusSecond,
            Self::FirstMinusSecond => Self::SecondMinusFirst,
            other => other,
        }
    }
}

impl Lifter<'_> {
    /// Lifts SHFL. A lane whose source lies outside its segment keeps its own value.
    pub(super) fn shuffle(&mut self, inst: &Instruction) {
        use ShuffleMode::*;
        let b = self.b;
        let mode = inst.choice(Field::Mode);
        let value = self.source_any(inst, Src::A);
        let operand = b.and(self.integer_source(inst, Src::B), LANE_MASK);
        let bounds = self.integer_source(inst, Src::C);
        let clamp = b.and(bounds, LANE_MASK);
        let segments = b.extract_u(bounds, SEGMENT_MASK_START, LANE_BITS);
        let unclamped_segments = match (self.known(segments), self.known(clamp)) {
            (Some(mask), Some(clamp)) if clamp | mask == LANE_MASK => Some(mask),
            _ => None,
        };
        let (result, is_in_bounds) = match (mode, self.known(operand), unclamped_segments) {
            (Butterfly, Some(xor @ 0..4), Some(mask)) if mask & xor == 0 => {
                (b.quad_swap(value, xor as u8), b.bool(true))
            }
            (Index, _, Some(QUAD_SEGMENTS)) => (self.in_quad_lane(value, operand), b.bool(true)),
            (Index, _, Some(0)) => (b.shuffle(value, operand), b.bool(true)),
            _ => {
                let stays_in_quad =
                    self.known(segments) == Some(QUAD_SEGMENTS) && (mode != Butterfly || b.upper_bound(operand) < 4);
                let lane = if stays_in_quad { b.system(System::QuadLane) } else { self.lane() };
                let segment_start = b.and(lane, segments);
                let limit = b.or(segment_start, b.and(clamp, b.not(segments)));
                let wanted = match mode {
                    Index => b.or(segment_start, b.and(operand, b.not(segments))),
                    Up => b.isub(lane, operand),
                    Down => b.iadd(lane, operand),
                    Butterfly => b.xor(lane, operand),
                };
                let is_in_bounds = if mode == Up { b.sle(limit, wanted) } else { b.ule(wanted, limit) };
                let source = b.select(is_in_bounds, wanted, lane);
                let result = if stays_in_quad { self.in_quad_lane(value, source) } else { b.shuffle(value, source) };
                (result, is_in_bounds)
            }
        };
        self.write_predicate(inst.predicate(Field::PredDst), is_in_bounds);
        self.set_result(inst, result);
    }

    /// Returns the value in the lane of this quad that the low two bits of `lane` name.
    fn in_quad_lane(&self, value: Value, lane: Value) -> Value {
        let b = self.b;
        if let Some(lane) = self.known(lane) {
            return b.quad_broadcast(value, lane as u8 % 4);
        }
        let [upper_left, upper_right, lower_left, lower_right] = [0, 1, 2, 3].map(|lane| b.quad_broadcast(value, lane));
        let is_left = b.ieq(b.and(lane, u32::from(RIGHT)), 0);
        let is_upper = b.ieq(b.and(lane, u32::from(BELOW)), 0);
        let upper = b.select(is_left, upper_left, upper_right);
        let lower = b.select(is_left, lower_left, lower_right);
        b.select(is_upper, upper, lower)
    }

    pub(super) fn vote(&mut self, inst: &Instruction) {
        let b = self.b;
        let holds = self.predicate(inst, Field::PredC);
        // Compilers for Ampere vote on a uniform condition just to move it to a uniform predicate.
        let is_unanimous = self.is_plainly_uniform(holds);
        self.set_predicate(inst, Field::PredDst, || match inst.choice(Field::Mode) {
            VoteMode::All | VoteMode::Any if is_unanimous => holds,
            VoteMode::All => b.vote_all(holds),
            VoteMode::Any => b.vote_any(holds),
            VoteMode::AllEqual => b.or(b.vote_all(holds), b.not(b.vote_any(holds))),
        });
        if !inst.register(Field::Dst).is_zero() {
            self.set_result(inst, b.ballot(Type::I32, holds));
        }
    }

    /// Returns FSWZADD's operation in each lane. Each takes two bits, and the first lane's are the highest.
    fn lane_ops(&self, inst: &Instruction) -> [LaneOp; 4] {
        let ops = [6, 4, 2, 0].map(|start| match inst.get(Field::Mode) >> start & 0b11 {
            0 => LaneOp::Add,
            1 => LaneOp::SecondMinusFirst,
            2 => LaneOp::FirstMinusSecond,
            _ => LaneOp::MoveSecond,
        });
        if self.shader.generation().swaps_swizzle_subtractions { ops.map(LaneOp::commuted) } else { ops }
    }

    /// Lifts FSWZADD, which does something else in each lane of a quad.
    pub(super) fn swizzled_add(&mut self, inst: &Instruction) {
        let ops = self.lane_ops(inst);
        let [first, second] = [Src::A, Src::B].map(|src| self.source(inst, src, Type::F32));
        let result = if let Some(derivative) = self.derivative(first, second, ops) {
            derivative
        } else if let Some(derivative) = self.derivative(second, first, ops.map(LaneOp::commuted)) {
            derivative
        } else {
            self.add_by_lane(inst, first, second, ops)
        };
        self.set_float_result(inst, result);
    }

    fn add_by_lane(&self, inst: &Instruction, first: Value, second: Value, ops: [LaneOp; 4]) -> Value {
        let b = self.b;
        let [first, second] = [first, second].map(|value| self.flush_if_ftz(inst, value));
        // This returns whether this lane has the operation, or `None` if no lane has.
        let lane_has = |op: LaneOp| {
            let lanes: u32 = (0..4).filter(|&lane| ops[lane] == op).map(|lane| 1 << lane).sum();
            if lanes == 0 {
                return None;
            }
            let own_bit = b.and(b.shr_u(lanes, b.system(System::QuadLane)), 1);
            Some(b.ine(own_bit, 0))
        };
        let negated_for = |op: LaneOp, value: Value| match lane_has(op) {
            Some(negates) => b.select(negates, b.fneg(value), value),
            None => value,
        };
        let terms = [negated_for(LaneOp::SecondMinusFirst, first), negated_for(LaneOp::FirstMinusSecond, second)];
        let sum = b.rounded(Op::FAdd, &terms, inst.rounding());
        match lane_has(LaneOp::MoveSecond) {
            Some(moves) => b.select(moves, second, sum),
            None => sum,
        }
    }

    /// Returns the derivative of `own`, if `other` is its neighbour's value and `ops` subtract the two.
    fn derivative(&self, other: Value, own: Value, ops: [LaneOp; 4]) -> Option<Value> {
        use LaneOp::{FirstMinusSecond as FromOther, SecondMinusFirst as FromOwn};
        let b = self.b;
        let swap = b.def(self.without_cast(other));
        if !self.is_fragment() || swap.op != Op::QuadSwap || self.without_cast(swap.arg(0)) != self.without_cast(own) {
            return None;
        }
        match (swap.immediate, ops) {
            (Immediate::Index(RIGHT), [FromOther, FromOwn, FromOther, FromOwn]) => Some(b.deriv_x(own)),
            (Immediate::Index(RIGHT), [FromOwn, FromOther, FromOwn, FromOther]) => Some(b.fneg(b.deriv_x(own))),
            (Immediate::Index(BELOW), [FromOther, FromOther, FromOwn, FromOwn]) => Some(b.deriv_y(own)),
            (Immediate::Index(BELOW), [FromOwn, FromOwn, FromOther, FromOther]) => Some(b.fneg(b.deriv_y(own))),
            _ => None,
        }
    }
}
