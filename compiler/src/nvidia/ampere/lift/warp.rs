//! MATCH and REDUX, which range over the active lanes alone.

use shaderlift_ir::{Type, Value};

use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::lift::Lifter;

impl Lifter<'_> {
    /// Folds over the active lanes in a loop that all of them run together. `step` gets the result so far and the
    /// lowest lane that is left, and gives the new result and the lanes that it has dealt with.
    fn fold_lanes(&self, start: Value, step: impl FnOnce(Value, Value) -> (Value, Value)) -> Value {
        let b = self.b;
        let state = self.b.variables(2);
        b.set(state, start);
        b.set(state.nth(1), b.ballot(Type::I32, b.bool(true)));
        b.begin_loop();
        let left = b.get(state.nth(1), Type::I32);
        let (result, done) = step(b.get(state, Type::I32), b.find_lsb(left));
        let left = b.and(left, b.not(done));
        b.break_when(b.ieq(left, 0));
        b.set(state, result);
        b.set(state.nth(1), left);
        b.end_loop();
        b.release(state);
        result
    }

    pub(super) fn match_lanes(&mut self, i: &Instruction) {
        let b = self.b;
        let first = i.register(Field::RegA);
        let words = [0, i.get(Field::Long)].map(|word| self.read(first.plus(word), Type::I32));
        let words = &words[..=i.get(Field::Long) as usize];
        let equals = |other: &dyn Fn(Value) -> Value| {
            words.iter().fold(b.bool(true), |all, &word| b.and(all, b.ieq(word, other(word))))
        };
        let all_match = || b.vote_all(equals(&|word| b.read_first(word)));
        let mask = if i.flag(Field::Mode) {
            self.fold_lanes(b.i32(0), |mask, lane| {
                let matches = equals(&|word| b.shuffle(word, lane));
                let matching = b.ballot(Type::I32, matches);
                (b.select(matches, matching, mask), matching)
            })
        } else {
            b.select(all_match(), b.ballot(Type::I32, b.bool(true)), 0)
        };
        self.set_predicate(i, Field::PredDst, all_match);
        self.set_result(i, mask);
    }

    pub(super) fn reduce(&mut self, i: &Instruction) {
        let b = self.b;
        let mode = i.get(Field::Mode);
        let signed = i.flag(Field::Signed);
        let value = self.read(i.register(Field::RegA), Type::I32);
        let combine = |x: Value, y: Value| match mode {
            0..3 => self.combine(mode, x, y),
            3 => b.iadd(x, y),
            4 => self.least(signed, x, y),
            _ => self.greatest(signed, x, y),
        };
        // A whole warp halves the work at each step. Any other goes lane by lane.
        let whole = || {
            [1, 2, 4, 8, 16]
                .into_iter()
                .fold(value, |part, distance| combine(part, b.shuffle(part, b.xor(self.lane(), distance))))
        };
        let partial = || {
            let neutral = if matches!(mode, 2 | 3) { b.i32(0) } else { value };
            self.fold_lanes(neutral, |result, lane| (combine(result, b.shuffle(value, lane)), b.shl(1, lane)))
        };
        let result = b.branch(b.ieq(b.ballot(Type::I32, b.bool(true)), u32::MAX), whole, partial);
        self.set_result(i, result);
    }
}
