//! The warp's active lanes: BMOV, which reads and changes them, and MATCH and REDUX, which range over them alone.
//!
//! The IR has nothing like those two, so they are built from ballots and shuffles. A shuffle from an idle lane is undefined,
//! so the general case is a loop over the bits of a ballot.

use shaderlift_ir::{Type, Value};

use crate::Error;
use crate::nvidia::ampere::modifiers::WarpReduction;
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::lift::{LiftResult, Lifter};

// The states that BMOV can name. The convergence barriers come first.
const BARRIERS: u32 = 16;
const ACTIVE_LANES: u32 = 0x1a;

impl Lifter<'_> {
    fn active_lanes(&self) -> Value {
        self.b.ballot(Type::I32, self.b.bool(true))
    }

    /// Lifts BMOV.
    ///
    /// Code saves the active lanes, sets them again with PQUAD, and later restores them. That is Maxwell's SAM and RAM.
    pub(super) fn move_warp_state(&mut self, inst: &Instruction) -> LiftResult {
        match (inst.get(Field::Barrier), inst.flag(Field::Output)) {
            // A barrier's state is only ever moved back into a barrier.
            (..BARRIERS, _) => self.set_result(inst, self.b.i32(0)),
            (ACTIVE_LANES, false) => self.set_result(inst, self.active_lanes()),
            (ACTIVE_LANES, true) if inst.flag(Field::WholeQuads) => self.wake_quad(),
            (ACTIVE_LANES, true) => self.restore_quad(),
            _ => return Err(Error::unsupported("hosts have nothing like this state of a warp")),
        }
        Ok(())
    }

    /// Builds a loop over the active lanes, which all of them run together.
    ///
    /// `step` gets the result so far and the lowest lane that is left. It returns the new result, and the mask of the
    /// lanes that it has dealt with.
    fn for_active_lanes(&self, start: Value, step: impl FnOnce(Value, Value) -> (Value, Value)) -> Value {
        let b = self.b;
        let accumulator = b.variables(2);
        let remaining = accumulator.nth(1);
        b.set(accumulator, start);
        b.set(remaining, self.active_lanes());
        b.begin_loop();
        let lanes = b.get(remaining, Type::I32);
        let (result, done) = step(b.get(accumulator, Type::I32), b.find_lsb(lanes));
        let lanes = b.and(lanes, b.not(done));
        b.break_when(b.ieq(lanes, 0));
        b.set(accumulator, result);
        b.set(remaining, lanes);
        b.end_loop();
        b.release(accumulator);
        result
    }

    /// Lifts MATCH. With `.ANY` each lane gets the mask of those that have its value.
    pub(super) fn match_lanes(&mut self, inst: &Instruction) {
        let b = self.b;
        let first = inst.register(Field::RegA);
        let last_word = inst.get(Field::Long);
        let words: Vec<Value> = (0..=last_word).map(|word| self.read(first.plus(word), Type::I32)).collect();
        let equals = |in_other_lane: &dyn Fn(Value) -> Value| {
            let mut is_equal = b.bool(true);
            for &word in &words {
                is_equal = b.and(is_equal, b.ieq(word, in_other_lane(word)));
            }
            is_equal
        };
        let all_match = || b.vote_all(equals(&|word| b.read_first(word)));
        let is_any = inst.flag(Field::Mode);
        let mask = if is_any {
            self.for_active_lanes(b.i32(0), |mask, lane| {
                let matches = equals(&|word| b.shuffle(word, lane));
                let matching = b.ballot(Type::I32, matches);
                (b.select(matches, matching, mask), matching)
            })
        } else {
            b.select(all_match(), self.active_lanes(), 0)
        };
        self.set_predicate(inst, Field::PredDst, all_match);
        self.set_result(inst, mask);
    }

    /// Lifts REDUX.
    pub(super) fn reduce(&mut self, inst: &Instruction) {
        let b = self.b;
        let reduction = inst.choice(Field::Mode);
        let signed = inst.flag(Field::Signed);
        let value = self.read(inst.register(Field::RegA), Type::I32);
        let combine = |x: Value, y: Value| match reduction {
            WarpReduction::And => b.and(x, y),
            WarpReduction::Or => b.or(x, y),
            WarpReduction::Xor => b.xor(x, y),
            WarpReduction::Sum => b.iadd(x, y),
            WarpReduction::Min => self.integer_min(signed, x, y),
            WarpReduction::Max => self.integer_max(signed, x, y),
        };
        // A whole warp halves the work at each step. Any other goes lane by lane.
        let whole_warp = || {
            let mut result = value;
            for distance in [1, 2, 4, 8, 16] {
                result = combine(result, b.shuffle(result, b.xor(self.lane(), distance)));
            }
            result
        };
        let partial_warp = || {
            // The other reductions can start from the lane's own value, since it does no harm to count that twice.
            let start = if matches!(reduction, WarpReduction::Xor | WarpReduction::Sum) { b.i32(0) } else { value };
            self.for_active_lanes(start, |result, lane| (combine(result, b.shuffle(value, lane)), b.shl(1, lane)))
        };
        let is_whole = b.ieq(self.active_lanes(), u32::MAX);
        self.set_result(inst, b.branch(is_whole, whole_warp, partial_warp));
    }
}
