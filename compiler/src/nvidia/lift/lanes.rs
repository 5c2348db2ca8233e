//! Instructions that look at other lanes. Each becomes the narrowest operation that serves.

use shaderlift_ir::{Immediate, Op, System, Type, Value};

use super::Lifter;
use super::float::rounding;
use crate::nvidia::encoding::{Field, Instruction, Src};

const INDEX: u32 = 0;
const UP: u32 = 1;
const DOWN: u32 = 2;
const BUTTERFLY: u32 = 3;

/// The lane bits that SHFL holds fixed to stay within a quad.
const QUAD_SEGMENTS: u32 = 0x1c;

impl Lifter<'_> {
    pub(super) fn shuffle(&mut self, i: &Instruction) {
        let b = self.b;
        let mode = i.get(Field::Mode);
        let value = self.source_any(i, Src::A);
        let operand = b.and(self.integer(i, Src::B), 31);
        let bounds = self.integer(i, Src::C);
        let clamp = b.and(bounds, 31);
        let segments = b.extract_u(bounds, 8, 5);
        // The segments' mask, if the clamp leaves each segment whole.
        let whole = self.known(segments).filter(|mask| self.known(clamp).is_some_and(|clamp| clamp | mask == 31));
        let (result, is_in_bounds) = match (mode, self.known(operand), whole) {
            (BUTTERFLY, Some(xor @ 0..4), Some(mask)) if mask & xor == 0 => {
                (b.quad_swap(value, xor as u8), b.bool(true))
            }
            (INDEX, _, Some(QUAD_SEGMENTS)) => (self.in_quad_lane(value, operand), b.bool(true)),
            (INDEX, _, Some(0)) => (b.shuffle(value, operand), b.bool(true)),
            _ => {
                let in_quad =
                    self.known(segments) == Some(QUAD_SEGMENTS) && (mode != BUTTERFLY || b.upper_bound(operand) < 4);
                let lane = if in_quad { b.system(System::QuadLane) } else { self.lane() };
                let first = b.and(lane, segments);
                let limit = b.or(first, b.and(clamp, b.not(segments)));
                let other = match mode {
                    INDEX => b.or(first, b.and(operand, b.not(segments))),
                    UP => b.isub(lane, operand),
                    DOWN => b.iadd(lane, operand),
                    _ => b.xor(lane, operand),
                };
                let is_in_bounds = if mode == UP { b.sle(limit, other) } else { b.ule(other, limit) };
                let other = b.select(is_in_bounds, other, lane);
                (if in_quad { self.in_quad_lane(value, other) } else { b.shuffle(value, other) }, is_in_bounds)
            }
        };
        self.write_predicate(i.predicate(Field::PredDst), is_in_bounds);
        self.set_result(i, result);
    }

    /// The value in the lane of this quad that the low two bits of `lane` name.
    fn in_quad_lane(&self, value: Value, lane: Value) -> Value {
        let b = self.b;
        if let Some(lane) = self.known(lane) {
            return b.quad_broadcast(value, lane as u8 & 3);
        }
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|lane| b.quad_broadcast(value, lane));
        let is_left = b.ieq(b.and(lane, 1), 0);
        let is_upper = b.ieq(b.and(lane, 2), 0);
        b.select(is_upper, b.select(is_left, first, second), b.select(is_left, third, fourth))
    }

    pub(super) fn vote(&mut self, i: &Instruction) {
        let b = self.b;
        let holds = self.predicate(i, Field::PredC);
        self.set_predicate(i, Field::PredDst, || match i.get(Field::Mode) {
            0 => b.vote_all(holds),
            1 => b.vote_any(holds),
            _ => b.or(b.vote_all(holds), b.not(b.vote_any(holds))),
        });
        if !i.register(Field::Dst).is_zero() {
            self.set_result(i, b.ballot(Type::I32, holds));
        }
    }

    /// FSWZADD. Two bits for each lane, the first lane's on top, choose a + b, b - a, a - b or b.
    /// Ampere numbers the two subtractions the other way round.
    pub(super) fn swizzled_add(&mut self, i: &Instruction) {
        let b = self.b;
        let mut operations = i.get(Field::Mode);
        if self.shader.generation().swaps_swizzle_subtractions {
            operations = (operations & 0x55) << 1 | (operations >> 1) & 0x55;
        }
        let [first, second] = [Src::A, Src::B].map(|src| self.source(i, src, Type::F32));
        // Exchanging the operands exchanges the two subtractions.
        let derivative =
            self.derivative(first, second, operations).or_else(|| self.derivative(second, first, !operations & 0xff));
        let result = derivative.unwrap_or_else(|| {
            let [first, second] = [first, second].map(|value| self.flushed(i, value));
            let in_lanes_of = |code: u32| {
                let lanes: u32 =
                    (0..4).filter(|lane| operations >> (6 - 2 * lane) & 3 == code).map(|lane| 1 << lane).sum();
                (lanes != 0).then(|| b.ine(b.and(b.shr_u(lanes, b.system(System::QuadLane)), 1), 0))
            };
            let negated_in = |value: Value, code: u32| {
                in_lanes_of(code).map_or(value, |negates| b.select(negates, b.fneg(value), value))
            };
            let sum = b.rounded(Op::FAdd, &[negated_in(first, 1), negated_in(second, 2)], rounding(i));
            in_lanes_of(3).map_or(sum, |moves| b.select(moves, second, sum))
        });
        self.set_float_result(i, result);
    }

    /// The derivative of `own`, if `other` is its neighbour's value and `operations` subtract the two.
    fn derivative(&self, other: Value, own: Value, operations: u32) -> Option<Value> {
        let b = self.b;
        let swap = self.b.def(self.uncast(other));
        if !self.is_fragment() || swap.op != Op::QuadSwap || self.uncast(swap.arg(0)) != self.uncast(own) {
            return None;
        }
        match (swap.immediate, operations) {
            (Immediate::Index(1), 0x99) => Some(b.deriv_x(own)),
            (Immediate::Index(1), 0x66) => Some(b.fneg(b.deriv_x(own))),
            (Immediate::Index(2), 0xa5) => Some(b.deriv_y(own)),
            (Immediate::Index(2), 0x5a) => Some(b.fneg(b.deriv_y(own))),
            _ => None,
        }
    }
}
